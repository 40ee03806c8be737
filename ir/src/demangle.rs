//! The names of C++ and Rust functions as their sources have them.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

use crate::global_name;

/// As in `geo::area(int)`, or for Rust without its hash. Any other name stays as it is.
pub fn demangled(name: &str) -> Cow<'_, str> {
    with(name, &DemangleOptions::new().no_return_type()).map_or(name.into(), Cow::Owned)
}

/// The names among `known` that a user means by `given`. It may be a name itself, or be spelt as in the IR, or be
/// demangled. Without parameters or template arguments it stands for every overload and instance.
///
/// If it means none, the one result is its plain form.
pub fn names_meant<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let (known, plain) = (Vec::from_iter(known), global_name(given));
    if let Some(name) = [given, &plain].into_iter().find(|name| known.contains(name)) {
        return vec![name.to_owned()];
    }
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    let (wanted, bare) = (squeezed(given), DemangleOptions::new().no_return_type().no_params());
    let is_meant = |name: &&str| {
        let Some(short) = with(name, &bare) else { return false };
        let whole = with(name, &DemangleOptions::new()).unwrap_or_default();
        [&*demangled(name), &whole, &without_arguments(&short), &short]
            .into_iter()
            .any(|form| squeezed(form) == wanted)
    };
    let meant = Vec::from_iter(known.into_iter().filter(is_meant).map(str::to_owned));
    if meant.is_empty() { vec![plain] } else { meant }
}

fn with(name: &str, options: &DemangleOptions) -> Option<String> {
    match rustc_demangle::try_demangle(name) {
        Ok(rust) if name.starts_with('_') => Some(format!("{rust:#}")),
        // A bare `f` would pass for the type `float`.
        _ => Symbol::new(Some(name).filter(|it| it.starts_with("_Z"))?).ok()?.demangle(options).ok(),
    }
}

/// Without what stands in angle brackets.
fn without_arguments(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&character: &char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0 && character != '>'
    };
    name.chars().filter(is_outside).collect::<String>().trim_end_matches("::").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: [&str; 5] =
        ["f", "_ZN3geo4areaEi", "_ZN3geo4areaEdd", "_Z3sumIiET_S0_", "_ZN5tiles4cost17h086b0cfd890a8ea9E"];

    #[test]
    fn names_are_shown_as_in_the_source() {
        assert_eq!(
            KNOWN.map(demangled),
            ["f", "geo::area(int)", "geo::area(double, double)", "sum<int>(int)", "tiles::cost"]
        );
    }

    #[test]
    fn a_demangled_name_finds_its_symbols() {
        for (given, meant) in [
            ("@f", &KNOWN[..1]),
            ("geo::area", &KNOWN[1..3]),
            ("geo::area(double,double)", &KNOWN[2..3]),
            ("sum", &KNOWN[3..4]),
            ("int sum<int>(int)", &KNOWN[3..4]),
            ("tiles::cost", &KNOWN[4..]),
            ("area", &["area"]),
        ] {
            assert_eq!(names_meant(given, KNOWN), meant);
        }
    }
}
