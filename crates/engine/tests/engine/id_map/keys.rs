//! The keys of one map in memory, and the calls that a server would make on them.

use std::collections::{BTreeMap, HashMap};

use signin_engine::Result;
use signin_engine::ids::{Change, Edit, IdMap, Seed, Store, Witness};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapKeys {
    pub name: Vec<u8>,
    pub seed: Seed,
    pub hash: HashMap<Vec<u8>, Vec<u8>>,
    pub parts: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Store for MapKeys {
    fn name(&self) -> &[u8] {
        &self.name
    }

    fn field_count(&self) -> u64 {
        self.hash.len() as u64
    }

    fn field<R>(&self, field: &[u8], read: impl FnOnce(&[u8]) -> R) -> Option<R> {
        self.hash.get(field).map(|value| read(value))
    }

    fn part(&self, name: &[u8]) -> Result<Option<&[u8]>> {
        Ok(self.parts.get(name).map(Vec::as_slice))
    }

    fn random_seed(&self) -> Seed {
        self.seed
    }
}

impl MapKeys {
    /// No keys yet. The name has a hash tag, so its parts are `{m}@head@idpart` and so on.
    pub fn new() -> Self {
        Self { name: b"{m}".into(), seed: *b"0123456789abcdef", hash: HashMap::new(), parts: BTreeMap::new() }
    }

    pub fn of(texts: &[impl AsRef<[u8]>]) -> Self {
        let mut keys = Self::new();
        texts.chunks(4000).for_each(|batch| drop(keys.assign(batch).unwrap()));
        keys
    }

    /// The hash of format 1, written here from its description.
    pub fn of_format_1(texts: &[impl AsRef<[u8]>]) -> Self {
        let mut keys = Self::new();
        keys.hash.insert(b"format".into(), b"1".into());
        keys.hash.insert(b"count".into(), texts.len().to_string().into());
        for (bit, text) in texts.iter().map(AsRef::as_ref).enumerate() {
            keys.hash.insert([b"u:", text].concat(), bit.to_string().into());
            let number = String::from_utf8_lossy(text).parse::<u64>().ok();
            let packed = match number.filter(|number| number.to_string().as_bytes() == text) {
                Some(number) => [&[0xff][..], &number.to_be_bytes()].concat(),
                None => [&(text.len() as u16).to_be_bytes(), text].concat(),
            };
            keys.hash.entry(format!("b:{}", bit / 32).into()).or_default().extend(packed);
        }
        keys
    }

    pub fn open(&self) -> Result<IdMap<'_, Self>> {
        IdMap::open(self, 100)
    }

    pub fn part_mut(&mut self, part: &str) -> &mut Vec<u8> {
        self.parts.get_mut(format!("{{m}}@{part}@idpart").as_bytes()).unwrap()
    }

    pub fn apply(&mut self, changes: Vec<Change>) {
        for change in changes {
            match change {
                Change::SetFields(fields) => {
                    self.hash.extend(fields.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())))
                }
                Change::RemoveField(field) => drop(self.hash.remove(&field).unwrap()),
                Change::DeleteHash => self.hash.clear(),
                Change::Replace { part, bytes } => drop(self.parts.insert(part, bytes)),
                Change::Patch { part, patches } => {
                    let stored = self.parts.get_mut(&part).unwrap();
                    patches
                        .iter()
                        .for_each(|patch| stored[patch.at..][..patch.bytes.len()].copy_from_slice(&patch.bytes));
                }
                Change::SetBit { part, bit } => {
                    let stored = self.parts.entry(part).or_default();
                    stored.resize(stored.len().max(bit as usize / 8 + 1), 0);
                    stored[bit as usize / 8] |= 0x80 >> (bit % 8);
                }
            }
        }
    }

    pub fn plan(&self, texts: &[impl AsRef<[u8]>]) -> Result<(Vec<u64>, Vec<Change>)> {
        let mut bits = vec![0; texts.len()];
        let changes = Edit::assign(&self.open()?, texts.iter().map(AsRef::as_ref), &mut bits)?.into_changes();
        Ok((bits, changes))
    }

    pub fn assign(&mut self, texts: &[impl AsRef<[u8]>]) -> Result<Vec<u64>> {
        let (bits, changes) = self.plan(texts)?;
        self.apply(changes);
        Ok(bits)
    }

    /// Assigns a bit to `text` as a check-in to `pattern` would, and returns the witness for its record.
    pub fn assign_for(&mut self, pattern: &str, text: &str) -> Witness {
        let map = self.open().unwrap();
        let mut edit = Edit::assign(&map, [text.as_bytes()].into_iter(), &mut [0]).unwrap();
        let witness = edit.witness(pattern.as_bytes(), None).unwrap();
        let changes = edit.into_changes();
        self.apply(changes);
        witness
    }

    pub fn forget(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        let changes = Edit::forget(&self.open()?, text.as_ref())?.into_changes();
        self.apply(changes);
        Ok(())
    }

    /// Returns how many users are left to convert.
    pub fn convert(&mut self, users: usize) -> Result<u64> {
        let map = self.open()?;
        let edit = Edit::convert(&map, users)?;
        let left = edit.unconverted();
        let changes = edit.into_changes();
        self.apply(changes);
        Ok(left)
    }

    pub fn text(&self, bit: usize) -> Result<Option<Vec<u8>>> {
        Ok(self.open()?.text(bit as u64)?.map(|text| text.to_vec()))
    }

    /// Asserts that the map has these users and no others, in both directions. `None` is a forgotten one.
    #[track_caller]
    pub fn assert_holds<T: AsRef<[u8]>>(&self, users: impl IntoIterator<Item = Option<T>>) {
        let users: Vec<_> = users.into_iter().collect();
        let map = self.open().unwrap();
        assert_eq!(map.users(), users.len() as u64);
        let mut expected = Vec::new();
        for (user, bit) in users.iter().zip(0..) {
            let user = user.as_ref().map(AsRef::as_ref);
            assert_eq!(map.text(bit).unwrap().as_deref(), user);
            if let Some(text) = user {
                assert_eq!(map.bit(text), Ok(Some(bit)));
                expected.push(Some(bit));
            }
        }
        let mut found = Vec::new();
        let texts = users.iter().flatten().map(AsRef::as_ref).chain([&b"somebody else"[..]]);
        map.bits(texts, |bit| found.push(bit)).unwrap();
        assert_eq!(found.pop(), Some(None));
        assert_eq!(found, expected);
    }

    pub fn contains(&self, trace: &[u8]) -> bool {
        let mut all = self.hash.iter().chain(&self.parts).flat_map(|(name, value)| [name, value]);
        all.any(|bytes| bytes.windows(trace.len()).any(|window| window == trace))
    }
}

/// Scattered 64-bit numbers, all different.
pub fn number(index: usize) -> String {
    (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_string()
}

pub fn uuid(index: usize) -> String {
    let digits = format!("{:032x}", (index as u128 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835));
    [&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-")
}

/// Numbers, UUIDs and other texts in turn.
pub fn mixed(index: usize) -> String {
    match index % 3 {
        0 => number(index),
        1 => uuid(index),
        _ => format!("user{index}@example.com"),
    }
}

pub fn texts(count: usize, text: fn(usize) -> String) -> Vec<String> {
    (0..count).map(text).collect()
}
