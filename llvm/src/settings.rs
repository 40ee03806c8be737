//! What the user chose about how `opt` runs.

use std::path::PathBuf;
use std::time::Duration;

use passmap_support::process::Limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OptSettings {
    pub plugins: Vec<PathBuf>,
    pub flags: Vec<String>,
    /// For each run of a pass or pipeline.
    pub limits: Limits,
    pub backend: Backend,
}

impl Default for OptSettings {
    fn default() -> Self {
        let limits = Limits { time: Duration::from_secs(120), memory: Some(8 << 30), ..Limits::default() };
        Self { plugins: Vec::new(), flags: Vec::new(), limits, backend: Backend::Auto }
    }
}

/// Where a [`crate::Session`] runs passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// In the probe, if it can be compiled.
    #[default]
    Auto,
    /// In a new process of `opt` for each call.
    Opt,
}

impl OptSettings {
    /// Whether one of the flags sets what `flag` sets.
    pub fn has_flag_like(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| flag_name(own) == flag_name(flag))
    }

    /// They replace those of the same names, as `opt` refuses some flags when they are given twice.
    pub fn add_flags(&mut self, flags: &[String]) {
        self.flags.retain(|own| flags.iter().all(|flag| flag_name(own) != flag_name(flag)));
        self.flags.extend_from_slice(flags);
    }
}

fn flag_name(flag: &str) -> Option<&str> {
    flag.trim_start_matches('-').split('=').next()
}
