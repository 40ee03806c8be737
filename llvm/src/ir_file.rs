//! Turns the bytes of an IR file, text or bitcode, into text.

use std::process::Command;
use std::str::Utf8Chunk;

use passmap_support::process::{self, Limits};
use passmap_support::text;

use crate::{Error, Toolchain};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// Text is returned with no need of LLVM. Bitcode is printed by the toolchain that `request` names, or
/// else by the one that wrote it if that is installed, since a newer one would upgrade the IR.
pub fn ir_text(bytes: Vec<u8>, request: Option<&str>) -> Result<String, IrFileError> {
    let Some(stream) = bitstream(&bytes) else { return Ok(decode(&bytes)) };
    let toolchain = Toolchain::find(request, producer(stream))?;
    let mut command = Command::new(toolchain.opt());
    command.args(["-S", "-disable-verify", "-"]);
    let unreadable =
        |message: String| IrFileError::Bitcode { version: toolchain.version().to_owned(), message };
    let finished = process::run(&mut command, &bytes, Limits::default())
        .map_err(|error| unreadable(error.to_string()))?;
    if !finished.succeeded() {
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let first = stderr.lines().next().unwrap_or("opt failed");
        return Err(unreadable(first.rsplit("error: ").next().unwrap_or(first).to_owned()));
    }
    Ok(decode(&finished.stdout))
}

#[derive(Debug, thiserror::Error)]
pub enum IrFileError {
    #[error("it is bitcode, which takes LLVM to read: {0}")]
    Toolchain(#[from] Error),
    #[error(
        "LLVM {version} cannot read this bitcode: {message}; if it is from a newer LLVM, name that with --llvm"
    )]
    Bitcode { version: String, message: String },
}

/// Whether the bytes begin as bitcode, bare or in Apple's wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

fn bitstream(bytes: &[u8]) -> Option<&[u8]> {
    // The wrapper is five words long.
    bytes.get(if bytes.starts_with(WRAPPER_MAGIC) { 20 } else { 0 }..).filter(|_| is_bitcode(bytes))
}

/// The major version in the identification string, which every writer puts at byte 16: a length, then
/// `LLVM19.1.7`, all in six-bit units.
fn producer(stream: &[u8]) -> Option<u32> {
    const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    let bits = u64::from_le_bytes(*stream.get(16..)?.first_chunk()?);
    let name: String =
        (1..10).map(|unit| char::from(CHARACTERS[(bits >> (6 * unit)) as usize % 64])).collect();
    name.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}

/// LLVM reads bytes, not UTF-8. Other bytes can only be in strings and comments, so they become escapes.
fn decode(bytes: &[u8]) -> String {
    let escaped = |chunk: Utf8Chunk| {
        chunk.invalid().iter().fold(chunk.valid().to_owned(), |text, byte| format!("{text}\\{byte:02X}"))
    };
    match text::decode(bytes) {
        (text, None) => text.into_owned(),
        _ => bytes.utf8_chunks().map(escaped).collect(),
    }
}
