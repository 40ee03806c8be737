//! Numbers and users' text in messages and documents.

/// `1 function`, `12,345 functions`.
pub fn count(number: u64, noun: &str) -> String {
    let plural = match noun {
        _ if number == 1 => noun.to_owned(),
        "analysis" => "analyses".to_owned(),
        "library" => "libraries".to_owned(),
        "pass" => "passes".to_owned(),
        _ => format!("{noun}s"),
    };
    format!("{} {plural}", grouped(number))
}

/// `12,345`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Text on one line, with nothing that a terminal would obey.
pub fn printable(text: &str) -> String {
    let shown = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.to_string(),
    };
    text.chars().map(shown).collect()
}

/// Text as the content of an XML element or attribute. XML cannot hold most control characters at all,
/// so they are spelt out.
pub fn xml_escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\r' => escaped.push_str(&format!("&#{};", u32::from(character))),
            '\n' | '\t' => escaped.push(character),
            ..' ' | '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}
