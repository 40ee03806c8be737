//! Arithmetic, rounding and the text of numbers, as Neo4j has them from Java.

use super::{Outcome, mismatch};
use crate::embedded::datum::{Datum, only_neo4j};
use crate::embedded::invalid;
use crate::embedded::types::Type;

/// Past this, Java 17 and Java 21 print some floats differently.
const LARGEST_PRINTED: f64 = 1e15;

pub fn float(value: &Datum) -> Outcome<f64> {
    value.as_float().ok_or_else(|| mismatch(value, Type::NUMBER))
}

/// An index or a length, which Neo4j keeps in 32 bits.
pub fn small(number: i64) -> Outcome<i64> {
    i32::try_from(number)
        .map(i64::from)
        .map_err(|_| invalid(format!("{number} is too large for an index or length")))
}

pub fn arithmetic(sign: char, left: &Datum, right: &Datum) -> Outcome<Datum> {
    if let (&Datum::Int(left), &Datum::Int(right), false) = (left, right, sign == '^') {
        let result = match sign {
            '+' => left.checked_add(right),
            '-' => left.checked_sub(right),
            '*' => left.checked_mul(right),
            _ if right == 0 => return Err(invalid("division by zero")),
            '/' => left.checked_div(right),
            _ => left.checked_rem(right),
        };
        return result.map(Datum::Int).ok_or_else(|| invalid(format!("{left} {sign} {right} overflows")));
    }
    let (left, right) = (float(left)?, float(right)?);
    Ok(Datum::Float(match sign {
        '+' => left + right,
        '-' => left - right,
        '*' => left * right,
        '/' => left / right,
        '%' => left % right,
        // C gives 1 for these, and Java NaN.
        _ if left.abs() == 1.0 && !right.is_finite() => f64::NAN,
        _ => left.powf(right),
    }))
}

/// A tie goes towards positive infinity: -2.5 becomes -2.
pub fn round(number: f64) -> f64 {
    if !number.is_finite() {
        return number;
    }
    let floor = number.floor();
    (if number - floor >= 0.5 { floor + 1.0 } else { floor }) as i64 as f64
}

/// Rounds the number as it is printed, and a tie away from zero: 1.005 becomes 1.01.
pub fn round_to(number: f64, places: i64) -> Outcome<f64> {
    let places =
        usize::try_from(small(places)?).map_err(|_| invalid("`round()` takes no negative precision"))?;
    if places == 0 || !number.is_finite() {
        return Ok(round(number));
    }
    let text = number.abs().to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    if fraction.len() <= places {
        return Ok(number + 0.0);
    }
    let kept = format!("{whole}{}", &fraction[..places]).parse::<u64>().map_err(invalid)?;
    let rounded = kept + u64::from(fraction.as_bytes()[places] >= b'5');
    Ok(format!("{rounded}e-{places}").parse::<f64>().map_err(invalid)?.copysign(number) + 0.0)
}

pub fn truncate(number: f64) -> Outcome<Datum> {
    match number.abs() < i64::MAX as f64 {
        true => Ok(Datum::Int(number as i64)),
        false => Err(only_neo4j(format!("`toInteger()` of {number:?}"))),
    }
}

pub fn float_text(number: f64) -> Outcome<String> {
    Ok(match number.abs() {
        size if size.is_nan() => "NaN".to_owned(),
        f64::INFINITY => number.to_string().replace("inf", "Infinity"),
        0.0 | 1e-3..1e7 => format!("{number:?}"),
        LARGEST_PRINTED.. => return Err(only_neo4j(format!("the text of floats as large as {number:?}"))),
        _ => match format!("{number:E}") {
            text if text.contains('.') => text,
            text => text.replace('E', ".0E"),
        },
    })
}

/// What `toInteger` or `toFloat` reads: null for a word, and no answer for Java's rarer forms.
pub fn parse(text: &str) -> Outcome<Datum> {
    let is_plain = text.chars().all(|character| matches!(character, '0'..='9' | '+' | '-' | '.' | 'e' | 'E'));
    if is_plain {
        return Ok(text
            .parse()
            .map(Datum::Int)
            .or_else(|_| text.parse().map(Datum::Float))
            .unwrap_or(Datum::Null));
    }
    let could_be_number = |character: char| {
        character.is_ascii_hexdigit()
            || character.is_numeric()
            || character <= ' '
            || "+-.xXpP".contains(character)
    };
    let has_digit = text.contains(char::is_numeric) && !text.starts_with(char::is_alphabetic);
    match (has_digit && text.chars().all(could_be_number))
        || text.contains("NaN")
        || text.contains("Infinity")
    {
        true => Err(only_neo4j(format!("a conversion of {text:?} to a number"))),
        false => Ok(Datum::Null),
    }
}
