//! Chooses programs by their names.

use glob::Pattern;

use crate::Error;

/// Shell patterns. One matches a name, or some of its parts between slashes: `Polybench` takes all in that folder.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// None takes all.
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl Selection {
    pub fn new(only: Vec<String>, skip: Vec<String>) -> Self {
        Self { only, skip }
    }

    /// Just the programs of these names.
    pub fn of_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(names.into_iter().map(|name| format!("/{}", Pattern::escape(name))).collect(), Vec::new())
    }

    pub fn is_everything(&self) -> bool {
        self.only.is_empty() && self.skip.is_empty()
    }

    pub(crate) fn takes(&self, name: &str) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        (self.only.is_empty() || any(&self.only)) && !any(&self.skip)
    }

    /// A pattern of `only` that matches nothing is an error, as it is likely misspelt.
    pub(crate) fn apply<T>(&self, items: &mut Vec<T>, name: impl Fn(&T) -> &str) -> Result<(), Error> {
        let is_idle = |pattern: &&String| !items.iter().any(|item| matches(pattern, name(item)));
        if let Some(pattern) = self.only.iter().find(is_idle) {
            let parts = items.iter().flat_map(|item| name(item).split('/'));
            let hint = match passmap_support::suggest(pattern, parts) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("the names are such as `{}`", items.first().map_or("", &name)),
            };
            return Err(Error::CannotImport(format!("no program matches `{pattern}`; {hint}")));
        }
        items.retain(|item| self.takes(name(item)));
        match items.is_empty() && !self.is_everything() {
            true => Err(Error::CannotImport("--skip leaves no program; give a narrower pattern".to_owned())),
            false => Ok(()),
        }
    }
}

/// After a leading slash, a pattern must match the whole name.
fn matches(pattern: &str, name: &str) -> bool {
    let is_match = |pattern: &str, name: &str| Pattern::new(pattern).is_ok_and(|it| it.matches(name));
    pattern == name
        || match pattern.strip_prefix('/') {
            Some(whole) => is_match(whole, name),
            None => is_match(&format!("*/{}/*", pattern.trim_end_matches('/')), &format!("/{name}/")),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_parts() {
        for pattern in ["Poly", "Poly/", "Single/Poly", "gem*", "*mm", "/Single/*", "Single/Poly/gemm"] {
            assert!(matches(pattern, "Single/Poly/gemm"), "{pattern}");
        }
        for pattern in ["Pol", "emm", "/Poly", "/Single", "["] {
            assert!(!matches(pattern, "Single/Poly/gemm"), "{pattern}");
        }
        assert!(Selection::of_names(["a[1]*"]).takes("a[1]*") && !Selection::of_names(["a"]).takes("b/a"));
    }
}
