//! The functions on strings. Places and lengths count code points.

use super::{Outcome, mismatch, numbers};
use crate::embedded::datum::{Datum, only_neo4j};
use crate::embedded::invalid;
use crate::embedded::signatures::Function;
use crate::embedded::types::Type;

pub fn of_scalar(value: &Datum) -> Outcome<String> {
    match value {
        Datum::Text(text) => Ok(text.to_string()),
        Datum::Bool(truth) => Ok(truth.to_string()),
        Datum::Int(number) => Ok(number.to_string()),
        Datum::Float(number) => numbers::float_text(*number),
        other => Err(mismatch(other, Type::SCALAR)),
    }
}

/// `None` if the function takes no such arguments after a string.
pub fn call(function: Function, text: &str, rest: &[Datum]) -> Outcome<Option<Datum>> {
    use Datum::{Int, Text};
    use Function as F;
    let part =
        |skip: usize, take: usize| Datum::text(&text.chars().skip(skip).take(take).collect::<String>());
    Ok(Some(match (function, rest) {
        (F::Size, []) => Int(text.chars().count() as i64),
        (F::IsEmpty, []) => Datum::Bool(text.is_empty()),
        (F::Reverse, []) => Datum::text(&text.chars().rev().collect::<String>()),
        (F::ToLower, []) => Datum::text(&text.to_lowercase()),
        (F::ToUpper, []) => Datum::text(&text.to_uppercase()),
        (F::Trim, []) => Datum::text(text.trim_matches(is_blank)),
        (F::LeftTrim, []) => Datum::text(text.trim_start_matches(is_blank)),
        (F::RightTrim, []) => Datum::text(text.trim_end_matches(is_blank)),
        (F::Left, [Int(length)]) => part(0, count(*length)?),
        (F::Right, [Int(length)]) => part(text.chars().count().saturating_sub(count(*length)?), usize::MAX),
        (F::Substring, [Int(start)]) => part(count(*start)?, usize::MAX),
        (F::Substring, [Int(start), Int(length)]) => part(count(*start)?, count(*length)?),
        (F::Replace, [Text(old), Text(_)]) if old.is_empty() => {
            return Err(only_neo4j("`replace()` of an empty string"));
        }
        (F::Replace, [Text(old), Text(new)]) => Datum::text(&text.replace(&**old, new)),
        (F::Split, [Text(by)]) if by.is_empty() && !text.is_empty() => {
            if !text.is_ascii() {
                return Err(only_neo4j("`split()` into characters that are not ASCII"));
            }
            Datum::List((0..text.len()).map(|at| Datum::text(&text[at..=at])).collect())
        }
        (F::Split, [Text(_)]) if text.is_empty() => Datum::List([Datum::text("")].into()),
        (F::Split, [Text(by)]) => Datum::List(text.split(&**by).map(Datum::text).collect()),
        (F::ToBoolean, []) => Datum::truth(text.trim_matches(is_blank).to_ascii_lowercase().parse().ok()),
        (F::ToFloat, []) => match numbers::parse(text)? {
            Datum::Null => Datum::Null,
            _ => Datum::Float(text.parse().map_err(invalid)?),
        },
        (F::ToInteger, []) => match numbers::parse(text)? {
            // Neo4j reads all the digits, of which a float holds only 15.
            Datum::Float(number) if text.len() > 15 || number.abs() > 1e15 => {
                return Err(only_neo4j(format!("`toInteger()` of {text:?}")));
            }
            Datum::Float(number) => numbers::truncate(number)?,
            other => other,
        },
        _ => return Ok(None),
    }))
}

fn count(number: i64) -> Outcome<usize> {
    usize::try_from(numbers::small(number)?)
        .map_err(|_| invalid("a place or length in a string cannot be negative"))
}

/// Java's `Character.isWhitespace`.
fn is_blank(character: char) -> bool {
    matches!(character, '\u{1c}'..='\u{1f}')
        || (character.is_whitespace() && !matches!(character, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}'))
}
