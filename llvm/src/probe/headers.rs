//! Finds the flags that compile C++ against one build of LLVM.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use passmap_support::process::{self, Limits};

use crate::Toolchain;

/// `None` without headers. Those of another build are never borrowed, as its classes may be laid out otherwise.
pub fn flags(toolchain: &Toolchain) -> Option<Vec<String>> {
    let mut flags =
        from_llvm_config(toolchain).or_else(|| from_build_tree(toolchain.opt().parent()?.parent()?))?;
    let has_headers = |flag: &String| {
        flag.strip_prefix("-I")
            .is_some_and(|folder| Path::new(folder).join("llvm/Passes/PassBuilder.h").is_file())
    };
    flags.iter().any(has_headers).then_some(())?;
    // LLVM 14 and 15 ask for less than the probe needs.
    flags.retain(|flag| !flag.ends_with("++14"));
    flags.insert(0, "-std=c++17".to_owned());
    // `llvm-config` leaves this out, though some of LLVM's classes have other members without it.
    let has_assertions = output(Command::new(toolchain.opt()).arg("--version"))?.contains("with assertions");
    flags.extend((!has_assertions).then(|| "-DNDEBUG".to_owned()));
    Some(flags)
}

fn from_llvm_config(toolchain: &Toolchain) -> Option<Vec<String>> {
    // In a shared folder such as /usr/bin, the plain name may be another version's.
    let is_of_this_version = |tool: &PathBuf| {
        output(Command::new(tool).arg("--version")).is_some_and(|it| it.trim() == toolchain.version())
    };
    let plain = || Some(toolchain.opt().with_file_name("llvm-config")).filter(is_of_this_version);
    let printed = output(Command::new(toolchain.sibling("llvm-config").or_else(plain)?).arg("--cxxflags"))?;
    // It does not quote its folders, so only a space before a dash ends a flag.
    Some(format!(" {printed}").split(" -").skip(1).map(|flag| format!("-{}", flag.trim())).collect())
}

/// `ninja opt` builds no `llvm-config`.
fn from_build_tree(build: &Path) -> Option<Vec<String>> {
    let cache = fs::read_to_string(build.join("CMakeCache.txt")).ok()?;
    let value = |name: &str| {
        cache.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.split_once('=')?.1))
    };
    let is_on =
        |name| value(name).is_some_and(|it| ["ON", "TRUE", "YES", "1"].contains(&&*it.to_uppercase()));
    let folders = [Path::new(value("LLVM_SOURCE_DIR")?), build];
    let mut flags = Vec::from(folders.map(|folder| format!("-I{}", folder.join("include").display())));
    flags.push("-fno-exceptions".to_owned());
    flags.extend((!is_on("LLVM_ENABLE_RTTI")).then(|| "-fno-rtti".to_owned()));
    flags.extend(is_on("LLVM_ENABLE_LIBCXX").then(|| "-stdlib=libc++".to_owned()));
    Some(flags)
}

fn output(command: &mut Command) -> Option<String> {
    let finished = process::run(command, b"", Limits::default()).ok().filter(|run| run.succeeded())?;
    Some(String::from_utf8_lossy(&finished.stdout).into_owned())
}
