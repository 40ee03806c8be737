//! Target triples: which one a cross compiler builds for, and whether its programs run here.

use std::env::consts;
use std::path::{Path, PathBuf};

/// Parts of a triple that no wrapper such as `afl-gcc` or `musl-gcc` has in its name, by their beginnings.
const BARE_SYSTEMS: [&str; 4] = ["none", "elf", "eabi", "unknown"];
const SYSTEMS: [&str; 21] = [
    "linux",
    "darwin",
    "macos",
    "ios",
    "tvos",
    "watchos",
    "windows",
    "win32",
    "mingw",
    "cygwin",
    "freebsd",
    "netbsd",
    "openbsd",
    "solaris",
    "fuchsia",
    "haiku",
    "rtems",
    "nto",
    "uefi",
    "wasi",
    "emscripten",
];
/// Targets whose compilers are named by the processor alone.
const LONE_PROCESSORS: [&str; 2] = ["avr", "msp430"];

/// The triple in a name such as `arm-none-eabi-gcc-12`, unless it is this machine's own.
pub(crate) fn of_cross_compiler(compiler: &Path) -> Option<String> {
    let name = compiler.file_name()?.to_str()?;
    let parts: Vec<&str> = name.strip_suffix(".exe").unwrap_or(name).split('-').collect();
    let tool =
        parts.iter().position(|part| ["gcc", "g++", "cc", "c++", "clang", "clang++"].contains(part))?;
    let is_triple = match parts[..tool] {
        [] => false,
        [processor] => LONE_PROCESSORS.contains(&processor),
        [_, ref rest @ ..] => rest.iter().any(|part| begins(part, &SYSTEMS) || begins(part, &BARE_SYSTEMS)),
    };
    let triple = parts[..tool].join("-");
    let is_native = runs_here(&triple) && parts[..tool].iter().any(|part| is_this_system(part));
    (is_triple && !is_native).then_some(triple)
}

/// Where a GNU cross toolchain keeps the C library that its compiler finds without being told.
pub(crate) fn sysroot_beside(compiler: &Path, triple: &str) -> Option<PathBuf> {
    let own = compiler.parent().filter(|_| compiler.is_absolute())?.parent()?.join(triple);
    let whole =
        ["libc", "sysroot"].into_iter().map(|name| own.join(name)).find(|root| root.join("usr").is_dir());
    // Clang finds a distribution's `/usr/TRIPLE` for Linux by itself, with the C++ library.
    whole.or_else(|| (!triple.contains("linux") && own.join("include").is_dir()).then_some(own))
}

/// Whether code for `triple` can be linked and run on this machine.
pub(crate) fn runs_here(triple: &str) -> bool {
    let mut parts = triple.split('-');
    let processor = match parts.next().unwrap_or_default() {
        "amd64" | "x86_64h" => "x86_64",
        "i386" | "i486" | "i586" | "i686" => "x86",
        "arm64" => "aarch64",
        "powerpc64le" | "ppc64le" | "ppc64" => "powerpc64",
        "riscv64gc" => "riscv64",
        name if name.starts_with("armv") || name.starts_with("thumbv") => "arm",
        name => name,
    };
    let is_foreign = |part: &str| {
        begins(part, &SYSTEMS) && !is_this_system(part)
            || part.starts_with("android")
            || part.ends_with("x32")
    };
    processor == consts::ARCH && !parts.any(is_foreign)
}

/// The triple of a module's text, if it has one.
pub(crate) fn of_module(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.strip_prefix("target triple = \"")?.strip_suffix('"'))
}

fn is_this_system(part: &str) -> bool {
    part.starts_with(consts::OS) || consts::OS == "macos" && part.starts_with("darwin")
}

fn begins(part: &str, names: &[&str]) -> bool {
    names.iter().any(|name| part.starts_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_s_name_gives_its_triple() {
        let native = format!("{}-{}-gnu-gcc-12", consts::ARCH, consts::OS);
        for (name, triple) in [
            ("/opt/x-tools/bin/arm-none-eabi-gcc-12.2.1", Some("arm-none-eabi")),
            ("x86_64-w64-mingw32-g++-posix", Some("x86_64-w64-mingw32")),
            ("x86_64-linux-android21-clang++.exe", Some("x86_64-linux-android21")),
            ("avr-gcc", Some("avr")),
            ("gcc-12", None),
            ("afl-clang-fast", None),
            ("musl-gcc", None),
            ("my-own-cc", None),
            (&native, None),
        ] {
            assert_eq!(of_cross_compiler(Path::new(name)).as_deref(), triple, "{name}");
        }
    }
}
