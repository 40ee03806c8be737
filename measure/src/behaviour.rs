//! What a run did, and how that differs from what it should have done.

use std::sync::LazyLock;

use passmap_support::process::Ending;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Behaviour {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    /// Empty where the manifest leaves it out.
    pub stderr: Vec<u8>,
    pub files: Vec<OutputFile>,
}

/// A name, and the content unless the file was not written.
type OutputFile = (String, Option<Vec<u8>>);

impl Behaviour {
    /// The first way in which this is not `wanted`.
    pub fn difference(&self, wanted: &Self, tolerance: f64) -> Option<String> {
        self.difference_outside_stderr(wanted, tolerance).or_else(|| {
            let how = difference("its standard error", &self.stderr, &wanted.stderr, tolerance)?;
            Some(format!(
                "{how} (if that may vary, as timings do, set `compare_stderr: false` in corpus.yaml)"
            ))
        })
    }

    /// With a mark in place of each number that a unit of time follows.
    pub fn without_timings(&self) -> Self {
        static TIMING: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"(?-u) *[0-9][0-9.e+-]* ?([mun]?s|m?secs?|(milli|micro)?seconds?)\b").ok()
        });
        let mask = |text: &[u8]| {
            TIMING.as_ref().map_or(text.into(), |it| it.replace_all(text, b" TIME")).into_owned()
        };
        Self {
            ending: self.ending,
            stdout: mask(&self.stdout),
            stderr: mask(&self.stderr),
            files: self.files.clone(),
        }
    }

    /// Whether a wrong result could show in nothing but the exit status.
    pub fn is_silent(&self) -> bool {
        let files = self.files.iter().filter_map(|(_, content)| content.as_ref());
        [&self.stdout, &self.stderr].into_iter().chain(files).all(|bytes| bytes.trim_ascii().is_empty())
    }

    pub fn difference_outside_stderr(&self, wanted: &Self, tolerance: f64) -> Option<String> {
        if self.ending != wanted.ending {
            return Some(match (self.ending, wanted.ending) {
                (Ending::Exit(got), Ending::Exit(wanted)) => {
                    format!("it exited with status {got}, not {wanted}")
                }
                (got, _) => got.to_string(),
            });
        }
        let of_file = |((name, got), (_, wanted)): (&OutputFile, &OutputFile)| match (got, wanted) {
            (Some(got), Some(wanted)) => difference(name, got, wanted, tolerance),
            _ => (got != wanted).then(|| format!("it did not write {name}")),
        };
        difference("its output", &self.stdout, &wanted.stdout, tolerance)
            .or_else(|| self.files.iter().zip(&wanted.files).find_map(of_file))
    }
}

/// The first line of `got` that is not as `wanted`, as a sentence about `subject`.
pub(crate) fn difference(subject: &str, got: &[u8], wanted: &[u8], tolerance: f64) -> Option<String> {
    let (mut got, mut wanted) = (got.split(|&byte| byte == b'\n'), wanted.split(|&byte| byte == b'\n'));
    let mut number = 0;
    loop {
        number += 1;
        match (got.next(), wanted.next()) {
            (None, None) => return None,
            (Some(a), Some(b)) if a == b || (tolerance > 0.0 && is_close(a, b, tolerance)) => {}
            (Some(a), Some(b)) if str::from_utf8(a).is_err() || str::from_utf8(b).is_err() => {
                return Some(format!("the bytes of {subject} differ"));
            }
            (a, b) => {
                let shared = a.zip(b).map_or(0, |(a, b)| a.iter().zip(b).take_while(|(a, b)| a == b).count());
                return Some(format!(
                    "line {number} of {subject} is {}, not {}",
                    shown(a, shared),
                    shown(b, shared)
                ));
            }
        }
    }
}

/// A line, cut to the part around `position`.
pub(crate) fn shown(line: Option<&[u8]>, position: usize) -> String {
    const AROUND: usize = 40;
    let Some(line) = line else { return "the end".to_owned() };
    let part = &line[position.saturating_sub(AROUND)..line.len().min(position + AROUND)];
    format!("{:?}", String::from_utf8_lossy(part))
}

/// Whether two lines differ only in floating-point numbers within the tolerance, and in their padding.
fn is_close(mut a: &[u8], mut b: &[u8], tolerance: f64) -> bool {
    loop {
        (a, b) = (a.trim_ascii_start(), b.trim_ascii_start());
        let lengths = match (number(a), number(b)) {
            (Some((x, left)), Some((y, right))) => {
                let is_float = a[..left].iter().chain(&b[..right]).any(|byte| b".eE".contains(byte));
                let near = is_float && (x - y).abs() <= tolerance * x.abs().max(y.abs()).max(1.0);
                (near || a[..left] == b[..right]).then_some((left, right))
            }
            _ if a.is_empty() || b.is_empty() => return a == b,
            _ => (a[0] == b[0]).then_some((1, 1)),
        };
        let Some((left, right)) = lengths else { return false };
        (a, b) = (&a[left..], &b[right..]);
    }
}

/// The finite decimal number that `text` begins with, and its length.
fn number(text: &[u8]) -> Option<(f64, usize)> {
    const LONGEST: usize = 400;
    let most = text.iter().take(LONGEST).take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
    let parsed = |length| Some((str::from_utf8(&text[..length]).ok()?.parse::<f64>().ok()?, length));
    (1..=most).rev().find_map(parsed).filter(|(value, _)| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(got: &str, wanted: &str, tolerance: f64) -> Option<String> {
        difference("it", got.as_bytes(), wanted.as_bytes(), tolerance)
    }

    #[test]
    fn the_first_wrong_line_is_shown() {
        assert_eq!(check("a\nb\n", "a\nb\n", 0.0), None);
        assert_eq!(check("a\nc\n", "a\nb\n", 0.0).unwrap(), r#"line 2 of it is "c", not "b""#);
        assert_eq!(check("a", "a\nb", 0.0).unwrap(), r#"line 2 of it is the end, not "b""#);
    }

    #[test]
    fn a_tolerance_covers_floats_alone() {
        for (got, wanted) in [("x=1.0000001,", "x=1,"), ("-0.0  e", " 1e-9 e"), ("2.000001e10", "2e10")] {
            assert_eq!(check(got, wanted, 1e-6), None);
            assert!(check(got, wanted, 0.0).is_some());
        }
        for (got, wanted) in
            [("1.01", "1.0"), ("100000001", "100000000"), ("nan", "1.0"), ("a 1.0", "b 1.0"), ("1 2", "12")]
        {
            assert!(check(got, wanted, 1e-6).is_some(), "{got} passed for {wanted}");
        }
    }
}
