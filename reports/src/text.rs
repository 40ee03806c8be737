//! Numbers and names as a reader sees them.

pub use passmap_support::words::{count, grouped};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The width of a character of monospace type, as a share of the font's size.
const ADVANCE: f64 = 0.602;

/// `950`, `1.2k`, `34k`, `5.6M`: at most four characters below a thousand million.
pub fn compact(number: u64) -> String {
    let scaled = |unit: f64, suffix| match number as f64 / unit {
        small @ ..9.95 => format!("{small:.1}{suffix}"),
        large => format!("{large:.0}{suffix}"),
    };
    match number {
        0..1000 => number.to_string(),
        1000..999_500 => scaled(1e3, "k"),
        999_500..999_500_000 => scaled(1e6, "M"),
        _ => scaled(1e9, "G"),
    }
}

pub fn ratio(value: f64) -> String {
    format!("{value:.3}")
}

pub fn signed(number: i64) -> String {
    let sign = ["−", "", "+"][(number.signum() + 1) as usize];
    format!("{sign}{}", grouped(number.unsigned_abs()))
}

/// The text cut to `columns`, without the characters that XML forbids even when escaped.
pub fn label(text: &str, columns: usize) -> String {
    let text = printable(text);
    if text.width() <= columns {
        return text;
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// The pixels that the text takes in monospace type.
pub fn width(text: &str, font_size: f64) -> f64 {
    (text.width() as f64 * ADVANCE * font_size).ceil()
}

/// A part of a file name that is safe on every file system.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase().chars().take(80).collect()
}

/// The text as one word of a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,+".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// The text as one segment of a link.
pub fn link_segment(text: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b':' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compact_numbers_fit_a_matrix_cell() {
        let numbers = [999, 1000, 9949, 9950, 999_499, 999_500, 12_000_000_000];
        assert_eq!(numbers.map(compact), ["999", "1.0k", "9.9k", "10k", "999k", "1.0M", "12G"]);
    }

    #[test]
    fn labels_are_cut_by_width_and_hold_no_control_characters() {
        assert_eq!(label("loop-rotate", 11), "loop-rotate");
        assert_eq!(label("loop-rotate", 6), "loop-…");
        assert_eq!(label("最適化パス", 6), "最適…");
        assert_eq!(label("a\u{1}b", 6), "a\u{fffd}b");
    }
}
