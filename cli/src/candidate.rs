//! The options that make a second toolchain out of the first.

use std::path::PathBuf;

use anyhow::Context;
use passmap_llvm::{Opt, Toolchain};

#[derive(Clone, clap::Args)]
pub struct CandidateArgs {
    /// The candidate's LLVM, in place of --llvm
    #[arg(long, value_name = "VERSION|PATH")]
    candidate_llvm: Option<String>,
    /// The candidate's plugin, in place of those of --plugin; may be repeated
    #[arg(long, value_name = "FILE")]
    candidate_plugin: Vec<PathBuf>,
    /// A flag for the candidate's `opt`, besides those of --opt-flag; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    candidate_opt_flag: Vec<String>,
}

impl CandidateArgs {
    pub fn is_given(&self) -> bool {
        self.candidate_llvm.is_some()
            || !self.candidate_plugin.is_empty()
            || !self.candidate_opt_flag.is_empty()
    }

    pub fn opt(&self, baseline: &Opt) -> anyhow::Result<Opt> {
        if !self.is_given() {
            return Ok(baseline.clone());
        }
        let mut settings = baseline.settings().clone();
        if !self.candidate_plugin.is_empty() {
            settings.plugins.clone_from(&self.candidate_plugin);
        }
        // `opt` refuses some flags when they are given twice.
        let name = |flag: &str| flag.trim_start_matches('-').split('=').next().map(str::to_owned);
        settings.flags.retain(|flag| self.candidate_opt_flag.iter().all(|own| name(own) != name(flag)));
        settings.flags.extend_from_slice(&self.candidate_opt_flag);
        let toolchain = match &self.candidate_llvm {
            Some(request) => Toolchain::find(Some(request), None).context("for the candidate")?,
            None => baseline.toolchain().clone(),
        };
        Opt::new(toolchain, settings).context("for the candidate")
    }
}
