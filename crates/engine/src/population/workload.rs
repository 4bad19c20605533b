//! A query's description of its own work, from which the size of blocks and the number of threads are chosen.

use super::audience::{Audience, AudienceShape};
use super::block::MAX_BLOCK;
use crate::source::Input;

/// For a query that reads each byte once, one block of all its inputs together should be about this many bytes.
const SINGLE_READ_BYTES: usize = 1 << 20;
/// However many inputs such a query has, it reads at least this many bytes of each at a time.
const MIN_SINGLE_READ_BLOCK: usize = 32 << 10;
/// The block size for a query that reads its inputs several times. A month or two of rosters then fit in the CPU's
/// second-level cache.
pub(super) const REREADING_BLOCK: usize = 16 << 10;

/// What a query does with each block.
#[derive(Clone)]
pub(super) struct Workload {
    /// The strings that it may read.
    pub inputs: Vec<Input>,
    /// The shape of the audience whose bitmaps follow the rosters among the inputs.
    pub audience_shape: AudienceShape,
    /// How many bytes at the start of the rosters can hold a user who counts. The rest is never read.
    pub extent: usize,
    /// The size of a block, in bytes, that suits the query's use of the cache.
    pub preferred_block: usize,
    /// The most sets that it has built and holds at one time.
    pub sets_held: usize,
    /// The most times that it goes over a block.
    pub passes: usize,
    /// How many more passes it takes for each further group of a split.
    pub passes_a_group: usize,
    /// Whether it can't finish without reading all its inputs.
    pub reads_all: bool,
    /// The size of one thread's tally.
    pub tally_bytes: usize,
}

impl Workload {
    /// The workload of a query that reads each of `rosters` once. Other queries adjust it.
    pub fn new(rosters: &[Input], audience: &Audience) -> Self {
        let inputs: Vec<_> = rosters.iter().chain(audience.inputs()).copied().collect();
        Self {
            extent: longest(rosters).min(audience.extent().unwrap_or(usize::MAX)),
            preferred_block: (SINGLE_READ_BYTES / inputs.len().max(1)).clamp(MIN_SINGLE_READ_BLOCK, MAX_BLOCK),
            sets_held: 0,
            passes: inputs.len(),
            passes_a_group: 1,
            reads_all: true,
            tally_bytes: 0,
            audience_shape: audience.shape(),
            inputs,
        }
    }

    /// The inputs, each at the index of its ID.
    pub fn inputs_by_id(&self) -> Vec<Option<Input>> {
        let mut inputs = vec![None; self.inputs.iter().map(|input| input.id + 1).max().unwrap_or(0)];
        self.inputs.iter().for_each(|input| inputs[input.id] = Some(*input));
        inputs
    }
}

/// The length in bytes of the longest of `inputs`, or 0 if there are none.
pub(super) fn longest(inputs: &[Input]) -> usize {
    inputs.iter().map(|input| input.len).max().unwrap_or(0)
}
