//! Checks a run as LLVM's test suite does.

use md5::{Digest as _, Md5};
use passmap_programs::Verify;
use passmap_support::process::Ending;
use passmap_support::text;

use crate::behaviour::{Behaviour, shown};

/// How a run, whose two streams were one, fails the check.
pub(crate) fn difference(got: &Behaviour, verify: &Verify) -> Option<String> {
    let Ending::Exit(status) = got.ending else { return Some(got.ending.to_string()) };
    let name = verify.reference.file_name().unwrap_or_default().display();
    let wanted = match std::fs::read(&verify.reference) {
        Ok(wanted) => wanted,
        Err(error) => return Some(format!("{name} cannot be read: {error}")),
    };
    let output = [&got.stdout, format!("exit {status}\n").as_bytes()].concat();
    if verify.md5 {
        let hash = String::from_iter(Md5::digest(&output).iter().map(|byte| format!("{byte:02x}")));
        let wanted = text::decode(&wanted).0.trim().to_lowercase();
        return (hash != wanted)
            .then(|| format!("the MD5 of its output is {hash}, and {name} has {:.32}", wanted));
    }
    // A reference may have been checked out with other line endings.
    mismatch(&output, &wanted, verify)?;
    let (output, wanted) = (text::comparable(&output), text::comparable(&wanted));
    let [at, wanted_at] = mismatch(&output, &wanted, verify)?;
    let line_at = |text: &[u8], at: usize| {
        let start = text[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        shown(text[start..].split(|&byte| byte == b'\n').next().filter(|_| at < text.len()), at - start)
    };
    let line = 1 + output[..at].iter().filter(|&&byte| byte == b'\n').count();
    Some(format!(
        "line {line} of its output is {}, and {name} has {}",
        line_at(&output, at),
        line_at(&wanted, wanted_at)
    ))
}

/// Where the two texts first differ by more than is allowed.
fn mismatch(got: &[u8], wanted: &[u8], verify: &Verify) -> Option<[usize; 2]> {
    let is_tolerant = verify.relative_tolerance.or(verify.absolute_tolerance).is_some();
    let (mut a, mut b) = Some((got, wanted)).filter(|_| got != wanted)?;
    loop {
        if verify.ignore_whitespace {
            (a, b) = (a.trim_ascii_start(), b.trim_ascii_start());
        }
        // A number may be padded to a width.
        let is_worth_reading =
            is_tolerant && !(a.first() == b.first() && a.first().is_some_and(u8::is_ascii_whitespace));
        (a, b) = match is_worth_reading.then(|| number(a).zip(number(b))).flatten() {
            Some(((x, a), (y, b))) if is_close(x, y, verify) => (a, b),
            None if a.is_empty() && b.is_empty() => return None,
            None if a.first() == b.first() => (&a[1..], &b[1..]),
            _ => return Some([got.len() - a.len(), wanted.len() - b.len()]),
        };
    }
}

fn is_close(got: f64, wanted: f64, verify: &Verify) -> bool {
    let relative = if wanted == 0.0 { 1.0 } else { (got / wanted - 1.0).abs() };
    let is_within = |error: f64, tolerance: Option<f64>| error <= tolerance.unwrap_or(0.0);
    got == wanted
        || is_within((got - wanted).abs(), verify.absolute_tolerance)
        || is_within(relative, verify.relative_tolerance)
}

/// The number after any white space, and what follows it. Fortran writes `d` for `e`.
fn number(text: &[u8]) -> Option<(f64, &[u8])> {
    let text = text.trim_ascii_start();
    let after =
        |at: usize, any_of: &[u8]| at + usize::from(text.get(at).is_some_and(|byte| any_of.contains(byte)));
    let digits = |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mantissa = digits(after(digits(after(0, b"+-")), b"."));
    let power = after(after(mantissa, b"eEdD"), b"+-");
    let end =
        if after(mantissa, b"eEdD") > mantissa && digits(power) > power { digits(power) } else { mantissa };
    let value = str::from_utf8(&text[..end]).ok()?.replace(['d', 'D'], "e").parse().ok()?;
    Some((value, &text[end..]))
}
