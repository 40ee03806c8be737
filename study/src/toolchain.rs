//! The toolchain that the user chose, and a second one that differs from it.

use std::path::PathBuf;

use passmap_llvm::{Opt, OptSettings, Toolchain};

use crate::error::Error;

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ToolchainChoice {
    /// A version or a path; `None` for the newest complete one.
    pub llvm: Option<String>,
    pub settings: OptSettings,
}

/// How a candidate's toolchain differs from the baseline's.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CandidateChange {
    pub llvm: Option<String>,
    /// If there are any, they replace the baseline's.
    pub plugins: Vec<PathBuf>,
    /// They join the baseline's, and replace those of the same names.
    pub flags: Vec<String>,
}

impl ToolchainChoice {
    pub fn new(llvm: Option<String>, settings: OptSettings) -> Self {
        Self { llvm, settings }
    }

    pub fn opt(&self) -> Result<Opt, Error> {
        self.opt_preferring(None)
    }

    /// Where the user chose no LLVM, takes version `major` if it is installed.
    pub fn opt_preferring(&self, major: Option<u32>) -> Result<Opt, Error> {
        Ok(Opt::new(Toolchain::find(self.llvm.as_deref(), major)?, self.settings.clone())?)
    }
}

impl CandidateChange {
    pub fn new(llvm: Option<String>, plugins: Vec<PathBuf>, flags: Vec<String>) -> Self {
        Self { llvm, plugins, flags }
    }

    pub fn is_empty(&self) -> bool {
        self.llvm.is_none() && self.plugins.is_empty() && self.flags.is_empty()
    }

    pub fn apply_to(&self, baseline: &Opt) -> Result<Opt, Error> {
        if self.is_empty() {
            return Ok(baseline.clone());
        }
        let mut settings = baseline.settings().clone();
        if !self.plugins.is_empty() {
            settings.plugins.clone_from(&self.plugins);
        }
        // `opt` refuses some flags when they are given twice.
        let name = |flag: &str| flag.trim_start_matches('-').split('=').next().map(str::to_owned);
        settings.flags.retain(|flag| self.flags.iter().all(|own| name(own) != name(flag)));
        settings.flags.extend_from_slice(&self.flags);
        let toolchain = match &self.llvm {
            Some(request) => Toolchain::find(Some(request), None).map_err(Error::Candidate)?,
            None => baseline.toolchain().clone(),
        };
        Opt::new(toolchain, settings).map_err(Error::Candidate)
    }
}
