//! Turns the bytes of an IR file, text or bitcode, into text.

use std::process::Command;

use crate::process::{self, Limits};
use crate::{Error, Toolchain};

/// Text is returned with no need of LLVM. Bitcode is printed by the toolchain that `request` names, or
/// else by the one that wrote it if that is installed, since a newer one would upgrade the IR.
pub fn ir_text(bytes: Vec<u8>, request: Option<&str>) -> Result<String, IrFileError> {
    let Some(stream) = bitstream(&bytes) else { return Ok(decode(bytes)) };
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
    Ok(decode(finished.stdout))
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

fn bitstream(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [b'B', b'C', 0xc0, 0xde, ..] => Some(bytes),
        // Darwin's wrapper, of five words.
        [0xde, 0xc0, 0x17, 0x0b, ..] => bytes.get(20..),
        _ => None,
    }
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
fn decode(bytes: Vec<u8>) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => return utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => return utf16(rest, u16::from_be_bytes),
        _ => {}
    }
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let mut text = String::new();
        for chunk in error.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:02X}")));
        }
        text
    })
}
