//! Learns the programs of a build by running its command.

mod cargo;
mod native;
mod products;
mod watch;

use std::path::Path;
use std::process::{Command, Stdio};

use super::import::Import;
use crate::Error;

pub(super) fn run(words: &[String], store: &Path) -> Result<Import, Error> {
    let Some((program, arguments)) = words.split_first() else {
        return Err(Error::CannotImport("give the build command after `--`, such as `-- make`".to_owned()));
    };
    if Path::new(program).ends_with("cargo") {
        return cargo::run(words, store);
    }
    let processes = watch::processes(Command::new(program).args(arguments), |command| {
        let status = command
            .stdin(Stdio::null())
            .stdout(std::io::stderr())
            .status()
            .map_err(Error::io("run", program))?;
        if status.success() { Ok(()) } else { Err(Error::build_failed(words, status)) }
    })?;
    let top = std::env::current_dir().map_err(Error::io("find", "."))?;
    native::describe(&processes, &top).finish(&format!(
        "`{}` linked no C or C++ program or library from its sources; if the build was up to date, clean it first, \
         or give make -B",
        shell_words::join(words)
    ))
}
