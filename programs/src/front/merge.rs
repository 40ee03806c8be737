//! Links the modules of a program into one, as a linker does for link-time optimisation.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use passmap_support::Digest;
use passmap_support::shell::{quote, quote_path};
use rayon::prelude::*;

use super::members::Symbols;
use super::{BadModule, Compiled, FrontEnd};
use crate::Link;
use crate::language::Language;
use crate::module::Merge;

/// What the C and C++ libraries call, or let a program replace, and what code generation may call.
const RUNTIME: [&str; 14] = [
    "main",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "memalign",
    "posix_memalign",
    "aligned_alloc",
    "malloc_usable_size",
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "bcmp",
];

/// The beginnings of `operator new`, `operator delete`, and the names that `--wrap` binds.
const RUNTIME_FAMILIES: [&str; 5] = ["_Znw", "_Zna", "_Zdl", "_Zda", "__wrap_"];

pub(super) fn compile(front: &FrontEnd, merge: &Merge) -> Result<Compiled, BadModule> {
    let mut parts = Vec::from_iter(front.linked(&merge.parts)?.into_iter().map(|(_, compiled)| compiled));
    let mut defined = BTreeSet::new();
    for part in parts.iter().filter(|_| merge.link.is_some()) {
        defined.extend(Symbols::of(front, &part.bitcode)?.defined);
    }
    if let ([only], Some(_)) = (&merge.parts[..], &merge.link)
        && (only.language == Language::Ir || !defined.contains("main"))
    {
        return parts.pop().map_or_else(|| front.compile(only), Ok);
    }
    let visible = merge.link.as_ref().map(|link| visible(front, link, &defined)).transpose()?.flatten();
    let internalize = visible.map(|names| format!("-internalize-public-api-list={}", names.join(",")));
    let command = shell_text(front, &parts, &merge.pre_link, internalize.as_deref())?;
    let key = front.opt.identity_for(&merge.pre_link).and(format!("merged {internalize:?}"));
    let key = parts.iter().fold(key, |key, part| key.and(&part.bitcode));
    let bitcode = match front.cache.get_bytes(key) {
        Some(bitcode) => bitcode,
        None => link(front, &parts, &merge.pre_link, internalize.as_deref())
            .inspect(|bitcode| front.cache.put_bytes(key, bitcode))
            .map_err(|bad| BadModule { commands: vec![format!("{command} > module.bc")], ..bad })?,
    };
    let (optnone, dropped) =
        (parts.iter().map(|it| it.optnone).sum(), parts.into_iter().flat_map(|it| it.dropped));
    Ok(Compiled { bitcode, optnone, dropped: dropped.collect(), command })
}

/// The symbols that code outside the modules may use; `None` for all.
fn visible(
    front: &FrontEnd,
    link: &Link,
    defined: &BTreeSet<String>,
) -> Result<Option<Vec<String>>, BadModule> {
    let extension = |flag: &str| Path::new(flag).extension().and_then(OsStr::to_str).map(str::to_owned);
    let exposes_all = |flag: &String| {
        ["-rdynamic", "-Wl,-E", "-Wl,--export-dynamic"].contains(&flag.as_str())
            || matches!(extension(flag).as_deref(), Some("s" | "S"))
    };
    if !defined.contains("main") || link.flags.iter().any(exposes_all) {
        return Ok(None);
    }
    let mut needed = BTreeSet::new();
    for file in
        link.flags.iter().filter(|flag| matches!(extension(flag).as_deref(), Some("o" | "a" | "rlib")))
    {
        let content =
            fs::read(file).map_err(|error| BadModule::new(format!("cannot read {file}: {error}")))?;
        needed.extend(Symbols::of(front, &content)?.needed);
    }
    let is_visible = |name: &&String| {
        needed.contains(*name)
            || RUNTIME.contains(&name.as_str())
            || RUNTIME_FAMILIES.iter().any(|start| name.starts_with(start))
    };
    Ok(Some(defined.iter().filter(is_visible).cloned().collect()))
}

fn link(
    front: &FrontEnd,
    parts: &[Compiled],
    pre_link: &str,
    internalize: Option<&str>,
) -> Result<Vec<u8>, BadModule> {
    let folder = tempfile::tempdir().map_err(BadModule::new)?;
    let prepare = |(index, part): (usize, &Compiled)| {
        let key = front.opt.identity_for(pre_link).with(Digest::of(&part.bitcode)).and("before linking");
        let bitcode = front.cache.get_or(key, || front.opt.bitcode(&part.bitcode, pre_link));
        let bitcode =
            bitcode.map_err(|fault| BadModule::new(format!("`{pre_link}` fails before linking: {fault}")))?;
        let path = folder.path().join(format!("{index}.bc"));
        fs::write(&path, bitcode).map(|()| path).map_err(BadModule::new)
    };
    let files = parts.par_iter().enumerate().map(prepare).collect::<Result<Vec<_>, _>>()?;
    let merged = front.run_tool("llvm-link", &Vec::from_iter(files.iter().map(|it| it.as_os_str())), b"")?;
    match internalize {
        Some(list) => front.run_tool("opt", &["-passes=internalize", list].map(OsStr::new), &merged),
        None => Ok(merged),
    }
}

fn shell_text(
    front: &FrontEnd,
    parts: &[Compiled],
    pre_link: &str,
    internalize: Option<&str>,
) -> Result<String, BadModule> {
    let toolchain = front.opt.toolchain();
    let files = Vec::from_iter((0..parts.len()).map(|index| format!("{index}.ll")));
    let mut steps = vec![r#"cd "$(mktemp -d)""#.to_owned()];
    for (part, file) in parts.iter().zip(&files) {
        let flags = ["-preserve-ll-uselistorder".to_owned()];
        steps.extend([
            part.shell_text("part.bc"),
            front.opt.shell_text_with_flags(pre_link, &flags, "part.bc", file),
        ]);
    }
    let last = internalize
        .map(|list| format!(" | {} -passes=internalize {}", quote_path(toolchain.opt()), quote(list)));
    let linker = quote_path(&toolchain.tool("llvm-link").map_err(BadModule::new)?);
    Ok(format!("({} && {linker} {}{})", steps.join(" && "), files.join(" "), last.unwrap_or_default()))
}
