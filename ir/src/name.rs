//! The names of symbols, plain and as IR spells them.

use crate::lexer::unescape;

/// The name that `@name` or `@"name"` stands for. The `@` may be left out.
pub fn global_name(spelling: &str) -> String {
    plain_name(&format!("@{}", spelling.strip_prefix('@').unwrap_or(spelling))).into()
}

/// A function or variable as IR names it: `@main`, or `@"\01a b"`. It holds no control character.
pub fn global_spelling(name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || "-$._".contains(c)) {
        return format!("@{name}");
    }
    let mut spelling = String::from("@\"");
    for character in name.chars() {
        if character.is_control() || "\"\\".contains(character) {
            spelling.extend(character.to_string().bytes().map(|byte| format!("\\{byte:02X}")));
        } else {
            spelling.push(character);
        }
    }
    spelling + "\""
}

pub(crate) fn plain_name(spelling: &str) -> Box<str> {
    let name = spelling.strip_prefix(['@', '$', '!']).unwrap_or(spelling);
    match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(quoted) => std::str::from_utf8(&unescape(quoted.as_bytes())).unwrap_or(quoted).into(),
        None if name.len() == spelling.len() => name.split_whitespace().collect::<Vec<_>>().join(" ").into(),
        None => name.into(),
    }
}
