//! The options of every command that runs LLVM.

use std::path::PathBuf;
use std::time::Duration;

use passmap_llvm::{Backend, OptSettings};
use passmap_study::ToolchainChoice;
use passmap_support::process::Limits;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Toolchain")]
pub struct ToolchainArgs {
    /// The LLVM to use: a version, an install or a build tree [default: the newest complete one]
    #[arg(long, value_name = "VERSION|PATH")]
    pub llvm: Option<String>,
    /// Load a pass plugin; may be repeated
    #[arg(long, value_name = "FILE")]
    pub plugin: Vec<PathBuf>,
    /// Give a flag to `opt`, such as -unroll-threshold=0; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    pub opt_flag: Vec<String>,
    /// Give up on one run of a pass or pipeline after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// The memory that one run may take; 0 for no limit, which a build with sanitizers needs
    #[arg(long, value_name = "MIB", default_value_t = 8192)]
    pub memory_limit: u32,
    /// Where passes run
    #[arg(long, value_enum, default_value_t = BackendArg::Auto)]
    pub backend: BackendArg,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BackendArg {
    /// In the probe, a plugin that passmap compiles for your `opt`
    Auto,
    /// In a new process of `opt` for each run
    Opt,
}

impl ToolchainArgs {
    pub fn choice(&self) -> ToolchainChoice {
        ToolchainChoice::new(self.llvm.clone(), self.settings())
    }

    fn settings(&self) -> OptSettings {
        OptSettings {
            plugins: self.plugin.clone(),
            flags: self.opt_flag.clone(),
            limits: Limits {
                time: Duration::from_secs(self.timeout.into()),
                memory: (self.memory_limit != 0).then_some(u64::from(self.memory_limit) << 20),
                ..Limits::default()
            },
            backend: match self.backend {
                BackendArg::Auto => Backend::Auto,
                BackendArg::Opt => Backend::Opt,
            },
        }
    }
}
