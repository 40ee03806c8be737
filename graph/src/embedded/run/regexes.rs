//! `=~`, for the part of Java's regular expressions that has an exact twin in the `regex` crate.

use std::collections::HashMap;

use regex::Regex;

use super::Outcome;
use crate::embedded::datum::only_neo4j;

#[derive(Default)]
pub struct Regexes(HashMap<String, Regex>);

impl Regexes {
    pub fn matches(&mut self, text: &str, pattern: &str) -> Outcome<bool> {
        let refusal = || only_neo4j(format!("the regular expression {pattern:?}, if it is one"));
        if !self.0.contains_key(pattern) {
            let regex = translate(pattern).and_then(|twin| Regex::new(&twin).ok()).ok_or_else(refusal)?;
            self.0.insert(pattern.to_owned(), regex);
        }
        // Java ignores the case of ASCII alone, and the crate takes these two for `k` and `s`.
        if pattern.starts_with("(?i)") && text.contains(['\u{212a}', '\u{17f}']) {
            return Err(refusal());
        }
        Ok(self.0[pattern].is_match(text))
    }
}

fn translate(pattern: &str) -> Option<String> {
    let (flags, body) = pattern.strip_prefix("(?i)").map_or(("", pattern), |body| ("(?i)", body));
    if !flags.is_empty() && !body.is_ascii() {
        return None;
    }
    let (mut twin, mut in_class, mut depth, mut follows_repeat) = (String::new(), false, 0_usize, false);
    let mut characters = body.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let is_repeat = !in_class && matches!(character, '*' | '+' | '?' | '}');
        match character {
            '\\' => twin.push_str(&escape(characters.next()?)?),
            // Classes within classes, and operations on them.
            '[' if in_class || rest.starts_with(']') || rest.starts_with("^]") => return None,
            '&' | '-' | '~' if in_class && rest.starts_with(character) => return None,
            '[' | ']' => {
                in_class = character == '[';
                twin.push(character);
            }
            _ if in_class => twin.push(character),
            '.' => twin.push_str("[^\\n\\r\u{85}\u{2028}\u{2029}]"),
            // To Java, `a*+` is possessive.
            '*' | '+' | '{' if follows_repeat => return None,
            '{' if !rest
                .split_once('}')?
                .0
                .chars()
                .all(|inside| inside.is_ascii_digit() || inside == ',') =>
            {
                return None;
            }
            // In Java, `$` also fits before a last line break.
            '$' if !(rest.is_empty() || (depth == 0 && rest.starts_with('|'))) => return None,
            '(' if rest.starts_with('?') && !rest.starts_with("?:") => return None,
            '(' | ')' => {
                depth = depth.checked_add_signed(if character == '(' { 1 } else { -1 })?;
                twin.push(character);
            }
            _ => twin.push(character),
        }
        follows_repeat = is_repeat;
    }
    Some(format!("{flags}^(?:{twin})$"))
}

fn escape(character: char) -> Option<String> {
    let class = match character.to_ascii_lowercase() {
        'd' => "0-9",
        'w' => "0-9A-Za-z_",
        's' => " \\t\\n\\x0B\\f\\r",
        _ if character.is_ascii_punctuation() || character == ' ' => {
            return Some(format!("\\x{:02x}", character as u8));
        }
        _ => return matches!(character, 'n' | 'r' | 't').then(|| format!("\\{character}")),
    };
    Some(format!("[{}{class}]", if character.is_ascii_uppercase() { "^" } else { "" }))
}
