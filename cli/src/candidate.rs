//! The options that make a candidate out of the baseline.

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
    /// Edit the candidate's pipeline: `skip:36`, `add:indvars@67`, `move:36@41` or `skip:instcombine#3`; may be repeated
    #[arg(long, value_name = "EDIT")]
    candidate_edit: Vec<String>,
}

impl CandidateArgs {
    pub fn change(&self) -> CandidateChange {
        let Self { candidate_llvm, candidate_plugin, candidate_opt_flag, candidate_edit } = self.clone();
        let mut change = CandidateChange::new(candidate_llvm, candidate_plugin, candidate_opt_flag);
        change.edits = candidate_edit;
        change
    }
}
