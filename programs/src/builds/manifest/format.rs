//! The keys of `corpus.yaml`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::{self, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_yaml::{Mapping, Value};

use crate::module::Binding;

pub(super) const VERSION: u32 = 1;

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a `programs:` list")]
pub struct Manifest {
    #[serde(default, rename = "version")]
    _version: IgnoredAny,
    #[serde(default)]
    pub llvm: Option<u32>,
    #[serde(default)]
    pub libraries: Vec<Entry>,
    pub programs: Vec<Entry>,
}

/// A program, or a library, which has only the keys up to `link`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a program with `name` and `sources`")]
pub struct Entry {
    pub name: String,
    pub directory: PathBuf,
    pub sources: Words,
    pub exclude: Words,
    pub cflags: Words,
    pub cxxflags: Words,
    pub c_as_cxx: bool,
    pub foreign_flags: bool,
    pub uses: Words,
    pub ldflags: Words,
    pub libraries: Words,
    pub dynamic: bool,
    pub link: Option<Binding>,
    pub args: Words,
    pub environment: BTreeMap<String, String>,
    pub data_directory: PathBuf,
    pub stdin: Option<String>,
    pub stdin_text: Option<String>,
    pub data: Words,
    pub output_files: Words,
    pub expected_output: Option<String>,
    pub expected_text: Option<String>,
    pub expected_pattern: Option<String>,
    pub forbidden_pattern: Option<String>,
    pub verify: Option<VerifyEntry>,
    pub exit_status: u8,
    pub any_exit_status: bool,
    pub compare_stderr: Option<bool>,
    pub self_checking: bool,
    pub may_fail: bool,
    pub tolerance: f64,
    pub time_limit: Option<f64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `reference`")]
pub struct VerifyEntry {
    pub reference: String,
    pub md5: bool,
    pub relative_tolerance: Option<f64>,
    pub absolute_tolerance: Option<f64>,
    pub ignore_whitespace: bool,
}

/// A list, or one string that is split as a shell would.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Words(pub Vec<String>);

impl Manifest {
    /// Without the keys that have their defaults.
    pub fn to_yaml(&self) -> Result<String, serde_yaml::Error> {
        let defaults = serde_yaml::to_value(Entry { verify: Some(Default::default()), ..Entry::default() })?;
        let mut top = Mapping::from_iter([("version".into(), VERSION.into())]);
        top.extend(self.llvm.map(|major| ("llvm".into(), major.into())));
        for (key, entries) in [("libraries", &self.libraries), ("programs", &self.programs)] {
            let brief = |entry| serde_yaml::to_value(entry).map(|value| without(value, &defaults));
            let entries = entries.iter().map(brief).collect::<Result<Vec<_>, _>>()?;
            top.extend((!entries.is_empty()).then(|| (key.into(), entries.into())));
        }
        serde_yaml::to_string(&top)
    }
}

impl Entry {
    /// A key that says how to run it, if it has one.
    pub(super) fn key_of_a_run(&self) -> Option<String> {
        let brief = without(serde_yaml::to_value(self).ok()?, &serde_yaml::to_value(Self::default()).ok()?);
        let all = serde_yaml::to_value(self).ok()?;
        let mut of_runs = all.as_mapping()?.keys().skip_while(|key| key.as_str() != Some("args"));
        of_runs.find(|key| brief.get(key).is_some())?.as_str().map(str::to_owned)
    }
}

fn without(value: Value, defaults: &Value) -> Value {
    let Value::Mapping(mapping) = value else { return value };
    let set = mapping.into_iter().filter(|(key, value)| !value.is_null() && *value != defaults[key]);
    Value::Mapping(set.map(|(key, value)| (key.clone(), without(value, &defaults[key]))).collect())
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Words::default())
    }
}

impl<'de> Visitor<'de> for Words {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, or words in quotes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        shell_words::split(text).map(Self).map_err(E::custom)
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self(vec![number.to_string()]))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(vec![number.to_string()]))
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(word) = items.next_element()? {
            self.0.push(word);
        }
        Ok(self)
    }
}
