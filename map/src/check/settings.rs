//! How much may change before it is a regression.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    pub limits: Limits,
    pub passes: BTreeMap<String, Limits>,
    pub programs: BTreeMap<String, Limits>,
    /// From the baseline's name of a pass to the candidate's.
    pub renamed: BTreeMap<String, String>,
}

/// As `passmap.yaml` writes them, such as `instructions: 1%`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    instructions: Option<Limit<true>>,
    size: Option<Limit<true>>,
    edits: Option<Limit<true>>,
    interactions: Option<Limit<false>>,
    steps: Option<Limit<false>>,
    metadata: Option<Limit<false>>,
    failures: Option<Limit<false>>,
}

/// What a limit is on.
#[derive(Clone, Copy)]
pub(super) enum Measure {
    Instructions,
    Size,
    Edits,
    Interactions,
    Steps,
    Metadata,
    Failures,
}

/// A share of 1, or else a count. `off` is infinity.
#[derive(Clone, Copy, Debug)]
struct Limit<const SHARE: bool>(f64);

impl Settings {
    /// The most that is not a regression. A pass's limit comes before a program's.
    pub(super) fn limit(&self, measure: Measure, pass: Option<&str>, program: Option<&str>) -> f64 {
        let specific =
            [pass.and_then(|name| self.passes.get(name)), program.and_then(|name| self.programs.get(name))];
        let set = specific.into_iter().flatten().chain([&self.limits]).find_map(|limits| limits.get(measure));
        set.unwrap_or(measure.default_limit())
    }
}

impl Measure {
    pub fn default_limit(self) -> f64 {
        match self {
            Self::Instructions => 0.005,
            Self::Size | Self::Edits => 0.05,
            Self::Interactions | Self::Metadata | Self::Failures => 0.0,
            // A step also loses its use when an earlier pass has learnt to do its work.
            Self::Steps => f64::INFINITY,
        }
    }
}

impl Limits {
    fn get(&self, measure: Measure) -> Option<f64> {
        match measure {
            Measure::Instructions => self.instructions.map(|limit| limit.0),
            Measure::Size => self.size.map(|limit| limit.0),
            Measure::Edits => self.edits.map(|limit| limit.0),
            Measure::Interactions => self.interactions.map(|limit| limit.0),
            Measure::Steps => self.steps.map(|limit| limit.0),
            Measure::Metadata => self.metadata.map(|limit| limit.0),
            Measure::Failures => self.failures.map(|limit| limit.0),
        }
    }
}

impl<'de, const SHARE: bool> Deserialize<'de> for Limit<SHARE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(0.0))
    }
}

impl<const SHARE: bool> Visitor<'_> for Limit<SHARE> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if SHARE { "a percentage such as 2%, or off" } else { "a whole number, or off" })
    }

    fn visit_bool<E: Error>(self, is_on: bool) -> Result<Self, E> {
        self.visit_str(if is_on { "true" } else { "off" })
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        self.visit_str(&number.to_string())
    }

    /// A share needs its percent sign: a bare 0.5 could mean either.
    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        let limit = match text.trim().to_lowercase().as_str() {
            "off" => Some(f64::INFINITY),
            "0" => Some(0.0),
            text if SHARE => text
                .strip_suffix('%')
                .and_then(|number| number.trim().parse().ok())
                .map(|percent: f64| percent / 100.0),
            text => text.parse::<u32>().ok().map(f64::from),
        };
        let limit = limit.filter(|limit| *limit >= 0.0);
        limit
            .map(Self)
            .ok_or_else(|| E::invalid_value(serde::de::Unexpected::Other(&format!("`{text}`")), &self))
    }
}
