//! A whole `passmap check`: the comparison of two maps, and the user's expectations in Cypher.

mod expectation;

use std::collections::BTreeMap;

use passmap_map::check::{self as compare, Comparison, ComparisonError, Limits};
use passmap_map::model::Map;
use serde::{Deserialize, Deserializer};

pub use self::expectation::Expectation;
#[doc(hidden)]
pub use crate::released::in_check::*;
use crate::{Engine, QueryError};

/// The `check:` section of `passmap.yaml`. Keys other than [`Settings::KEYS`] are ignored, as the section
/// holds the command's flags too.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(deserialize_with = "or_empty")]
    limits: Limits,
    #[serde(deserialize_with = "or_empty")]
    passes: BTreeMap<String, Limits>,
    #[serde(deserialize_with = "or_empty")]
    programs: BTreeMap<String, Limits>,
    /// From the baseline's name of a pass to the candidate's.
    #[serde(deserialize_with = "or_empty")]
    pub renamed: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_empty")]
    pub expect: Vec<Expectation>,
}

/// Two maps that can be compared.
pub struct Check<'a> {
    comparison: Comparison<'a>,
    expectations: &'a [Expectation],
}

#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("{}", ComparisonError::Incomparable(.0.clone()))]
    Incomparable(String),
    #[error("{}", ComparisonError::Unknown { place, noun, name: name.clone(), nearest: nearest.clone() })]
    Unknown { place: &'static str, noun: &'static str, name: String, nearest: Option<String> },
    #[error("the expectation \"{name}\" is faulty: {cause}")]
    Expectation { name: String, cause: QueryError },
}

impl Settings {
    pub const KEYS: [&str; 5] = ["limits", "passes", "programs", "renamed", "expect"];
}

impl<'a> Check<'a> {
    /// `only` has the names of the passes to report on; none stands for all.
    pub fn new(
        baseline: &Map,
        candidate: &'a Map,
        settings: &'a Settings,
        only: &[String],
    ) -> Result<Self, CheckError> {
        let mut limits = compare::Settings::default();
        let Settings { limits: all, passes, programs, renamed, .. } = settings.clone();
        (limits.limits, limits.passes, limits.programs, limits.renamed) = (all, passes, programs, renamed);
        Ok(Self {
            comparison: Comparison::new(baseline, candidate, limits, only)?,
            expectations: &settings.expect,
        })
    }

    /// The map that expectations are about: see [`Comparison::subject`].
    pub fn subject(&self) -> Map {
        self.comparison.subject()
    }

    /// `engine` holds [`Check::subject`]; it is needed only if the settings have expectations.
    pub fn run(
        &self,
        tracer: &dyn compare::Tracer,
        engine: Option<&dyn Engine>,
    ) -> Result<compare::Report, CheckError> {
        let mut report = self.comparison.run(tracer);
        if let Some(engine) = engine {
            expectation::test(self.expectations, engine, &mut report)?;
        }
        Ok(report)
    }
}

impl From<ComparisonError> for CheckError {
    fn from(error: ComparisonError) -> Self {
        match error {
            ComparisonError::Unknown { place, noun, name, nearest } => {
                Self::Unknown { place, noun, name, nearest }
            }
            ComparisonError::Incomparable(reason) => Self::Incomparable(reason),
            other => Self::Incomparable(other.to_string()),
        }
    }
}

/// A key whose entries are all commented out has the value null.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}
