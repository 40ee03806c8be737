//! Sorts a build's compiler flags into those that shape the IR and those that do not.

use std::path::{Path, PathBuf};

use crate::program::Language;

/// Flags whose value is a path, given as the next word or joined on.
const WITH_PATH: [&str; 9] =
    ["-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot", "--sysroot", "-I", "-L"];

/// Other flags that may take the next word, and that shape the IR.
const KEPT_WITH_VALUE: [&str; 6] = ["-D", "-U", "-target", "-arch", "-Xclang", "-Xpreprocessor"];

const DROPPED_WITH_VALUE: [&str; 12] = [
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "--param",
    "-mllvm",
    "-Xlinker",
    "-Xassembler",
    "-include-pch",
    "-aux-info",
    "--serialize-diagnostics",
];

/// Beginnings of the flags that shape the IR.
const KEPT: [&str; 12] = [
    "-D",
    "-U",
    "-f",
    "-m",
    "-std",
    "--std",
    "-ansi",
    "-pthread",
    "-nostdinc",
    "--target",
    "-trigraphs",
    "--gcc-",
];

/// The exceptions: instrumentation, link-time optimisation, and flags that name or write other files.
const DROPPED: [&str; 19] = [
    "-flto",
    "-ffat-lto",
    "-fwhole-program",
    "-fprofile",
    "-fcoverage",
    "-ftest-coverage",
    "-fsanitize",
    "-fplugin",
    "-fpass-plugin",
    "-fdump",
    "-fsyntax-only",
    "-ftime-",
    "-fstack-usage",
    "-fsave-optimization",
    "-fdiagnostics",
    "-fcolor",
    "-fdeps",
    "-fmodule-mapper",
    "-fmodules-ts",
];

/// What matters of one compiler command.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Kept {
    pub flags: Vec<String>,
    /// Set where `-x` or the compiler's name overrules the file's extension.
    pub language: Option<Language>,
}

/// Reads a GCC or Clang command. `place` rewrites each path in it.
pub(super) fn keep(words: &[String], place: impl Fn(&str) -> String) -> Kept {
    let mut kept = Kept::default();
    // Launchers such as ccache stand before the compiler.
    let mut tools =
        words.iter().take_while(|word| !word.starts_with('-')).filter_map(|w| Path::new(w).file_name());
    if tools.any(|name| name.to_string_lossy().contains("++") && Language::of(Path::new(name)).is_none()) {
        kept.language = Some(Language::Cxx);
    }
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let mut value =
            |joined: &str| if joined.is_empty() { words.next().unwrap_or("") } else { joined }.to_owned();
        if DROPPED_WITH_VALUE.contains(&word) {
            value("");
        } else if KEPT_WITH_VALUE.contains(&word) {
            let value = value("");
            // A precompiled header belongs to the compiler that made it; CMake includes its source as well.
            if value == "-include-pch" {
                words.nth(1);
            } else if value != "-emit-pch" {
                kept.flags.extend([word.to_owned(), value]);
            }
        } else if let Some((flag, joined)) = split_path_flag(word) {
            kept.flags.extend([flag.to_owned(), place(&value(joined))]);
        } else if let Some(joined) = word.strip_prefix("-x") {
            kept.language = match value(joined).as_str() {
                "c" => Some(Language::C),
                "c++" => Some(Language::Cxx),
                _ => None,
            };
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            kept.flags.extend(
                list.split(',').filter(|f| f.starts_with("-D") || f.starts_with("-U")).map(Into::into),
            );
        } else if KEPT.iter().any(|start| word.starts_with(start))
            && !DROPPED.iter().any(|s| word.starts_with(s))
        {
            kept.flags.push(word.to_owned());
        }
    }
    kept
}

/// The folders that `flags` add to the search for a project's own headers.
pub(crate) fn include_folders(flags: &[String], directory: &Path) -> Vec<PathBuf> {
    let paths =
        classified(flags).filter_map(|(flag, path)| path.filter(|_| matches!(flag, "-I" | "-iquote")));
    paths.map(|path| directory.join(path)).collect()
}

/// The flags less those that name a path, which differs from machine to machine.
pub(crate) fn without_paths(flags: &[String]) -> Vec<&str> {
    classified(flags)
        .filter(|(flag, path)| path.is_none() && !flag.starts_with('/'))
        .map(|(flag, _)| flag)
        .collect()
}

/// Each flag, with the path that it takes if it takes one.
pub(crate) fn classified(flags: &[String]) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut words = flags.iter().map(String::as_str);
    std::iter::from_fn(move || {
        let word = words.next()?;
        Some(match split_path_flag(word) {
            Some((flag, "")) => (flag, words.next()),
            Some((flag, path)) => (flag, Some(path)),
            None => (word, None),
        })
    })
}

fn split_path_flag(word: &str) -> Option<(&'static str, &str)> {
    WITH_PATH.into_iter().find_map(|flag| Some((flag, word.strip_prefix(flag)?.trim_start_matches('='))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(command: &str, flags: &str, language: Option<Language>) {
        let kept = keep(&shell_words::split(command).unwrap(), |path| format!("<{path}>"));
        assert_eq!((kept.flags.join(" ").as_str(), kept.language), (flags, language));
    }

    #[test]
    fn what_shapes_the_ir_is_kept() {
        check(
            "cc -DA=1 -D B -Iinc -I other -isystem /s a.c",
            "-DA=1 -D B -I <inc> -I <other> -isystem </s>",
            None,
        );
        check(
            "cc -std=c99 -fwrapv -march=x86-64 -Wp,-D_F=2,-MD,x.d a.c",
            "-std=c99 -fwrapv -march=x86-64 -D_F=2",
            None,
        );
    }

    #[test]
    fn outputs_levels_warnings_and_instrumentation_are_dropped() {
        check(
            "ccache gcc -O0 -g -Wall -Werror -MD -MF -fa.d -o -fa.o -c a.c -flto=auto -fsanitize=address",
            "",
            None,
        );
        check(
            "cc -Xclang -include-pch -Xclang a.pch -Xclang -include -Xclang a.h",
            "-Xclang -include -Xclang a.h",
            None,
        );
    }

    #[test]
    fn the_compiler_and_dash_x_choose_the_language() {
        check("/usr/bin/g++-12 -c a.c", "", Some(Language::Cxx));
        check("g++ -x c -c a.inc", "", Some(Language::C));
        check("/opt/c++/bin/gcc -c a.c", "", None);
    }
}
