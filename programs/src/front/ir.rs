//! Reads IR files: checks them, says why one cannot be read, and finds or strips `optnone`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use passmap_llvm::{Toolchain, is_bitcode};
use passmap_support::process::{self, Finished};
use passmap_support::shell::quote_path;
use passmap_support::{Digest, files};

use super::{BadModule, Compiled, FrontEnd};
use crate::module::{MAX_IR_BYTES, Module};

/// What [`stripped`] does, for a shell.
const STRIP_SCRIPT: &str =
    r#"/^attributes #.* optnone /{s/ (noinline|optnone)//g;s/[{] [}]/{ "stripped" }/;}"#;

pub(super) fn read(front: &FrontEnd, module: &Module) -> Result<Compiled, BadModule> {
    let path = module.path();
    let content = content(&path)?;
    let toolchain = front.opt.toolchain();
    let (opt_text, path_text) = (quote_path(toolchain.opt()), quote_path(&path));
    let mut command = format!("{opt_text} -passes=verify < {path_text}");
    let opt = |input: &[u8], arguments: &[&str]| {
        let finished = convert(front, toolchain, input, arguments).map_err(BadModule::new)?;
        if finished.succeeded() {
            return Ok(finished.stdout);
        }
        let commands = vec![format!("{command} > module.bc")];
        Err(BadModule { message: diagnose(front, &path, &content, &finished), commands })
    };
    let key = front.opt.build().with(Digest::of(&content)).and(format!("read {}", front.strip_optnone));
    let (optnone, bitcode) = match front.cache.get(key).zip(front.cache.get_bytes(key.and("bitcode"))) {
        Some(found) => found,
        None => {
            let suspect = is_bitcode(&content) || String::from_utf8_lossy(&content).contains("optnone");
            let text = if suspect { opt(&content, &["-S"])? } else { Vec::new() };
            let text = String::from_utf8_lossy(&text);
            let optnone = optnone_functions(&text);
            let strip = optnone > 0 && front.strip_optnone;
            let input = if strip { stripped(&text).into_bytes() } else { content.clone() };
            // A session is quicker, but would apply the user's flags, and cannot say what is wrong.
            let quick = front.opt.arguments().is_empty().then(|| front.opt.session(&input[..]).bitcode(""));
            let bitcode = quick.and_then(Result::ok).map_or_else(|| opt(&input, &[]), Ok)?;
            front.cache.put_bytes(key.and("bitcode"), &bitcode);
            front.cache.put(key, &optnone);
            (optnone, bitcode)
        }
    };
    if optnone > 0 && front.strip_optnone {
        command += &format!(" -S | sed -E '{STRIP_SCRIPT}' | {opt_text} -passes=verify");
    }
    Ok(Compiled {
        bitcode,
        optnone: if front.strip_optnone { 0 } else { optnone },
        dropped: Vec::new(),
        command,
    })
}

fn content(path: &Path) -> Result<Vec<u8>, BadModule> {
    let unreadable = |error| BadModule::new(format!("cannot read {}: {error}", path.display()));
    if fs::metadata(path).map_err(unreadable)?.len() > MAX_IR_BYTES {
        return Err(BadModule::new(format!(
            "{} is larger than the limit of 1 GiB; split it",
            path.display()
        )));
    }
    let bytes = fs::read(path).map_err(unreadable)?;
    if is_bitcode(&bytes) {
        return Ok(bytes);
    }
    // LLVM takes any bytes in comments and strings, but no byte-order mark.
    Ok(files::read_text(path, MAX_IR_BYTES).map_or(bytes, String::into_bytes))
}

/// The module comes on standard input, so that the bitcode does not hold its path.
fn convert(
    front: &FrontEnd,
    toolchain: &Toolchain,
    input: &[u8],
    arguments: &[&str],
) -> std::io::Result<Finished> {
    let mut command = Command::new(toolchain.opt());
    command.arg("-passes=verify").args(arguments).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    process::run(&mut command, input, front.limits())
}

fn diagnose(front: &FrontEnd, path: &Path, content: &[u8], finished: &Finished) -> String {
    let toolchain = front.opt.toolchain();
    let (path, ours) = (path.display(), toolchain.major());
    let said = finished.error_summary().replace(&format!("{}: ", toolchain.opt().display()), "");
    let said = said.replace("<stdin>:", "").replace("error: ", "");
    let mut newer = Toolchain::installed().iter().rev().filter(|other| other.major() > ours);
    let reader =
        newer.find(|other| convert(front, other, content, &["-disable-output"]).is_ok_and(|f| f.succeeded()));
    let producer = producer(&said, content).filter(|&major| major > ours);
    match (reader.map(Toolchain::major), producer) {
        (Some(major), _) => format!("{path} is IR from a newer LLVM than {ours}; it needs --llvm {major}"),
        (None, Some(major)) => {
            format!(
                "{path} is IR from LLVM {major}, which {ours} cannot read; install {major} and give --llvm {major}"
            )
        }
        (None, None) => {
            let stderr = String::from_utf8_lossy(&finished.stderr);
            // The verifier gives its reason first, and says only "broken" in its error.
            let reason = stderr.lines().next().filter(|_| said.contains("broken")).unwrap_or(said.trim());
            let place = if reason.starts_with(|c: char| c.is_ascii_digit()) { "line " } else { "" };
            format!("{path} is not valid LLVM IR: {place}{reason}")
        }
    }
}

/// The major version that wrote a module, from the bitcode reader's message or from Clang's signature.
fn producer(said: &str, content: &[u8]) -> Option<u32> {
    let text = String::from_utf8_lossy(content);
    let (_, version) = said.split_once("Producer: 'LLVM").or_else(|| text.split_once("clang version "))?;
    version.trim_start().split('.').next()?.parse().ok()
}

/// The attribute group that a line of `opt`'s output defines, if it holds `optnone`.
fn optnone_group(line: &str) -> Option<&str> {
    let (group, attributes) = line.strip_prefix("attributes ")?.split_once(" = ")?;
    attributes.contains(" optnone ").then_some(group)
}

fn optnone_functions(text: &str) -> usize {
    let groups: BTreeSet<&str> = text.lines().filter_map(optnone_group).collect();
    let definitions = text.lines().filter(|line| line.starts_with("define "));
    definitions.filter(|line| line.split(' ').any(|word| groups.contains(word))).count()
}

/// `noinline` goes too: `optnone` requires it, so -O0 put it on every function.
fn stripped(text: &str) -> String {
    let strip = |line: &str| match optnone_group(line) {
        // The parser refuses a group that is left empty.
        Some(_) => line.replace(" noinline", "").replace(" optnone", "").replace("{ }", "{ \"stripped\" }"),
        None => line.to_owned(),
    };
    text.split_inclusive('\n').map(strip).collect()
}
