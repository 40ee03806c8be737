//! The `passmap` command: arguments, settings, progress and exit codes. Holds no analysis of its own.

mod commands;
mod inputs;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// Maps how LLVM's passes bear on one another.
#[derive(Parser)]
#[command(name = "passmap", version)]
pub struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// How a command that met no error ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Fine,
    /// A difference, conflict or regression was found.
    Found,
}

fn main() -> ExitCode {
    match Cli::parse().command.run() {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::Found) => ExitCode::from(1),
        Err(error) => {
            output::error(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
