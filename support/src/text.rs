//! Turns bytes into text, however an editor saved it.

use std::borrow::Cow;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// UTF-8, or UTF-16 after a byte-order mark, without that mark; and the first line that is not valid.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<u32>) {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let bad_line = is_malformed.then(|| text.lines().take_while(|line| !line.contains('\u{fffd}')).count());
    (text, bad_line.map(|index| index as u32 + 1))
}

/// For text that a shell has read from a file, as in `--passes "$(cat list)"`.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}

/// Bytes in any encoding without a byte-order mark or carriage returns, so that a checkout on Windows
/// compares as equal.
pub fn comparable(bytes: &[u8]) -> Vec<u8> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes);
    bytes.iter().copied().filter(|&byte| byte != b'\r').collect()
}
