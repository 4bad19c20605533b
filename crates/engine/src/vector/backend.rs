//! Finding out which vector instructions this CPU has.

use fearless_simd::Level;

use crate::text::Quoted;
use crate::{Result, error};

/// One instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Backend {
    name: &'static str,
    pub(super) level: Level,
}

impl Backend {
    /// All back ends that this CPU can run, the fastest first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            ("avx512", best.as_avx512().map(Level::Avx512)),
            ("avx2", best.as_avx2().map(Level::Avx2)),
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ];
        #[cfg(target_arch = "aarch64")]
        let levels = [("neon", best.as_neon().map(Level::Neon))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let levels: [(&str, Option<Level>); 0] = [];
        let levels = levels.into_iter().chain([("portable", Some(Level::baseline()))]);
        levels.filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// The fastest back end that this CPU can run.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Reads `auto`, or the name of an available back end.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let all = Self::available();
        let named = |name: &str| text.eq_ignore_ascii_case(name.as_bytes());
        all.iter().copied().find(|backend| named("auto") || named(backend.name)).ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|backend| backend.name).collect();
            error!("{} is not a back end that this CPU has; use auto, {}", Quoted(text), names.join(", "))
        })
    }

    /// The name that settings and `INFO` use.
    pub fn name(self) -> &'static str {
        self.name
    }
}
