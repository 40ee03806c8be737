//! Numbers, strings, the constants with names, and parameters.

use std::sync::LazyLock;

use regex::Regex;

use super::{Parsed, Parser};
use crate::cypher::tokens::Class;
use crate::embedded::datum::Datum;

/// All that could belong to a number, so that `1e` or `0b1` is refused whole.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[0-9]*(\.[0-9]+)?([eE][+-][0-9])?[0-9A-Za-z_]*").expect("the expression is valid")
});

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> Parsed<Option<Datum>> {
        if self.sees_number() {
            return self.number().map(Some);
        }
        let token = self.peek(0);
        let value = match (token.class, token.text.to_ascii_lowercase().as_str()) {
            (Class::Parameter, _) => Datum::of(&self.query.parameters()[&token.name()]),
            (Class::Literal, _) => match unquote(token.text) {
                Some(text) => Datum::text(&text),
                None => {
                    return Err(self.error("this string is not closed, or has an escape that is not known"));
                }
            },
            (_, "true") => Datum::Bool(true),
            (_, "false") => Datum::Bool(false),
            (_, "null") => Datum::Null,
            (_, "nan") => Datum::Float(f64::NAN),
            (_, "inf" | "infinity") => Datum::Float(f64::INFINITY),
            _ => return Ok(None),
        };
        self.next += 1;
        Ok(Some(value))
    }

    pub(super) fn sees_number(&self) -> bool {
        let first = self.peek(usize::from(self.sees("-")));
        let rest = &self.query.text()[first.start..];
        !first.text.is_empty()
            && rest.strip_prefix('.').unwrap_or(rest).starts_with(|it: char| it.is_ascii_digit())
    }

    fn number(&mut self) -> Parsed<Datum> {
        let sign = if self.eat("-") { "-" } else { "" };
        let start = self.peek(0).start;
        let digits = NUMBER.find(&self.query.text()[start..]).map_or("", |found| found.as_str());
        let integer =
            |digits: &str, radix| i64::from_str_radix(&format!("{sign}{digits}"), radix).ok().map(Datum::Int);
        let value = if let Some(digits) = digits.strip_prefix("0x") {
            integer(digits, 16)
        } else if let Some(digits) = digits.strip_prefix("0o") {
            integer(digits, 8)
        } else if digits.contains(['.', 'e', 'E']) {
            format!("{sign}{digits}").parse().ok().filter(|number: &f64| number.is_finite()).map(Datum::Float)
        } else {
            // A leading zero once meant octal.
            integer(digits, 10).filter(|_| digits == "0" || !digits.starts_with('0'))
        };
        let value = value.ok_or_else(|| self.error(&format!("`{digits}` is too large, or is no number")))?;
        while !self.at_end() && self.peek(0).end() <= start + digits.len() {
            self.next += 1;
        }
        Ok(value)
    }
}

fn unquote(literal: &str) -> Option<String> {
    let mut characters = literal.chars();
    let quote = characters.next()?;
    let mut text = String::new();
    loop {
        match characters.next()? {
            '\\' => match characters.next()? {
                'n' => text.push('\n'),
                'r' => text.push('\r'),
                't' => text.push('\t'),
                'b' => text.push('\u{8}'),
                'f' => text.push('\u{c}'),
                'u' => {
                    let digits: String =
                        characters.by_ref().take(4).filter(char::is_ascii_hexdigit).collect();
                    let character = char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?;
                    // Neo4j expands these first, and then takes them for the string's own syntax.
                    (digits.len() == 4 && character != quote && character != '\\')
                        .then(|| text.push(character))?;
                }
                plain @ ('\\' | '\'' | '"') => text.push(plain),
                other => text.extend(['\\', other]),
            },
            last if last == quote => return Some(text),
            other => text.push(other),
        }
    }
}
