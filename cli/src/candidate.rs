//! The options that make a second toolchain out of the first.

use std::path::PathBuf;

use passmap_study::CandidateChange;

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
    pub fn change(&self) -> CandidateChange {
        let Self { candidate_llvm, candidate_plugin, candidate_opt_flag } = self.clone();
        CandidateChange::new(candidate_llvm, candidate_plugin, candidate_opt_flag)
    }
}
