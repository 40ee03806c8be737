//! Sorts a build's compiler flags into those that shape the IR and those that do not.

use std::path::{Path, PathBuf};

use passmap_support::files;

use crate::language::Language;
use crate::triple;

const MAX_RESPONSE_BYTES: u64 = 1 << 30;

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
const KEPT: [&str; 15] = [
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
    "-nostdlibinc",
    "-EB",
    "-EL",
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
pub(crate) struct Kept {
    pub flags: Vec<String>,
    /// Set where `-x` or the compiler's name overrules the file's extension.
    pub language: Option<Language>,
}

/// Reads a GCC or Clang command. `place` rewrites each path in it.
pub(crate) fn keep(words: &[String], place: impl Fn(&str) -> String) -> Kept {
    let mut kept = Kept::default();
    // Launchers such as ccache stand before the compiler.
    let tools: Vec<&Path> = words.iter().take_while(|word| !word.starts_with('-')).map(Path::new).collect();
    let is_fast = ends_with_ofast(words);
    if tools
        .iter()
        .filter_map(|tool| tool.file_name())
        .any(|name| name.to_string_lossy().contains("++") && Language::of(Path::new(name)).is_none())
    {
        kept.language = Some(Language::Cxx);
    }
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let mut value =
            |joined: &str| if joined.is_empty() { words.next().unwrap_or("") } else { joined }.to_owned();
        if DROPPED_WITH_VALUE.contains(&word) {
            value("");
        } else if word == "--target" {
            kept.flags.push(format!("--target={}", value("")));
        } else if word == "-arch" && !cfg!(target_os = "macos") {
            // It stands first, so that a target that is spelt out overrules it.
            kept.flags.insert(0, format!("--target={}-apple-darwin", value("")));
        } else if word == "-Ofast" && is_fast {
            kept.flags.push(word.to_owned());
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
    kept.flags.splice(..0, cross_flags(&tools, &kept.flags, place));
    kept
}

/// What a cross compiler among `tools` takes for granted, and `flags` do not say.
fn cross_flags(tools: &[&Path], flags: &[String], place: impl Fn(&str) -> String) -> Vec<String> {
    let found = tools.iter().find_map(|tool| Some((tool, triple::of_cross_compiler(tool)?)));
    let Some((compiler, triple)) = found else { return Vec::new() };
    let sysroot =
        triple::sysroot_beside(compiler, &triple).filter(|_| !flags.iter().any(|f| f == "--sysroot"));
    let sysroot =
        sysroot.into_iter().flat_map(|path| ["--sysroot".to_owned(), place(&path.to_string_lossy())]);
    [format!("--target={triple}")].into_iter().chain(sysroot).collect()
}

/// The flags with what `-Ofast` implies spelt out, since passmap overrules the level itself.
pub(crate) fn with_fast_math(flags: &[String]) -> impl Iterator<Item = &str> {
    let is_fast = ends_with_ofast(flags);
    flags.iter().map(move |flag| if is_fast && flag == "-Ofast" { "-ffast-math" } else { flag })
}

/// Only the last level counts.
fn ends_with_ofast(flags: &[String]) -> bool {
    flags
        .iter()
        .rfind(|flag| flag.starts_with("-O") && !flag.starts_with("-ObjC"))
        .is_some_and(|f| f == "-Ofast")
}

/// The flag that turns link-time optimisation on, for the compiler or the linker, if one does.
pub(crate) fn lto_flag(flags: &[String]) -> Option<&String> {
    let turns_on = |word: &str| {
        let name = word.split('=').next().unwrap_or(word);
        let tunes = ["--lto-", "-plugin-opt", "--plugin-opt", "--thinlto-", "-fthinlto-index"];
        ["-flto", "--lto"].contains(&name) || tunes.iter().any(|start| name.starts_with(start))
    };
    let mut in_force = flags.iter().rev().take_while(|flag| *flag != "-fno-lto");
    in_force
        .find(|flag| flag.strip_prefix("-Wl,").map_or(turns_on(flag), |list| list.split(',').any(turns_on)))
}

/// A compiler's arguments with each value joined to its flag, so that every other word is an input.
pub(crate) fn joined(arguments: &[String]) -> Vec<String> {
    const OTHERS: [&str; 7] = ["-x", "-l", "-u", "-z", "-T", "-e", "--target"];
    let takes_value = |word| {
        WITH_PATH
            .iter()
            .chain(&KEPT_WITH_VALUE)
            .chain(&DROPPED_WITH_VALUE)
            .chain(&OTHERS)
            .any(|it| *it == word)
    };
    let mut words = arguments.iter().map(String::as_str);
    let next = || {
        let word = words.next()?;
        let value = if takes_value(word) { words.next().unwrap_or_default() } else { "" };
        Some(format!("{}{value}", if word == "-Xlinker" { "-Wl," } else { word }))
    };
    std::iter::from_fn(next).collect()
}

/// Whether a flag of a link step matters to a program that passmap links itself. A library passes on only what it
/// needs, and not how it was linked.
pub(crate) fn matters_to_link(flag: &str, is_library: bool) -> bool {
    const NEEDS: [&str; 5] = ["-l", "-L", "-pthread", "-fopenmp", "-stdlib="];
    const WAYS: [&str; 9] = [
        "-rdynamic",
        "-flto",
        "-Wl,-E",
        "-Wl,--export-dynamic",
        "-Wl,--wrap",
        "-Wl,--defsym",
        "-Wl,--gc-sections",
        "-Wl,--allow-multiple-definition",
        "-Wl,-z,muldefs",
    ];
    NEEDS.iter().chain(WAYS.iter().filter(|_| !is_library)).any(|start| flag.starts_with(start))
}

/// The words with response files read in. One that the build has not made yet, such as a module map
/// of CMake's, adds nothing.
pub(crate) fn expanded(words: &[String], directory: &Path) -> Vec<String> {
    let response = |word: &str| {
        let text = files::read_text(&directory.join(word.strip_prefix('@')?), MAX_RESPONSE_BYTES).ok()?;
        shell_words::split(&text).ok()
    };
    words.iter().flat_map(|word| response(word).unwrap_or_else(|| vec![word.clone()])).collect()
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
    // After any other flag, `=` stands for the sysroot.
    let joined = word.strip_prefix("--sysroot=").map(|path| ("--sysroot", path));
    joined.or_else(|| WITH_PATH.into_iter().find_map(|flag| Some((flag, word.strip_prefix(flag)?))))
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
    fn link_time_optimisation_is_seen_in_any_spelling() {
        let finds = |flags| lto_flag(&shell_words::split(flags).unwrap()).is_some();
        for flags in [
            "-flto",
            "-flto=thin",
            "-fno-lto -flto=8",
            "-Xclang -flto=full",
            "-Wl,-s,--lto-O3",
            "-Xlinker -flto",
        ] {
            assert!(finds(flags), "{flags}");
        }
        for flags in ["-flto=auto -fno-lto", "-flto-jobs=2", "-DFLAGS=-flto", "-llto"] {
            assert!(!finds(flags), "{flags}");
        }
    }

    #[test]
    fn the_compiler_and_dash_x_choose_the_language() {
        check("/usr/bin/g++-12 -c a.c", "", Some(Language::Cxx));
        check("g++ -x c -c a.inc", "", Some(Language::C));
        check("/opt/c++/bin/gcc -c a.c", "", None);
    }
}
