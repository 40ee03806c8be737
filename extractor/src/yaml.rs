//! `passes.yaml`: an [`Extraction`] in a form that people can edit.
//!
//! The edges are plain lists of classes. Their places stand apart under `evidence`, so adding or
//! removing an edge takes one line.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use passmap_support::{text, version};
use serde::de::{self, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Declaration, Edge, Error, Extraction, Manager, Registration};

const FORMAT_VERSION: u32 = 1;
const LEVELS: [&str; 10] = [
    "module",
    "cgscc",
    "function",
    "loop",
    "machine-module",
    "machine-function",
    "region",
    "basic-block",
    "immutable",
    "mir",
];

impl Extraction {
    /// The text of `passes.yaml`.
    pub fn to_yaml(&self) -> String {
        serde_yaml::to_string(&Saving(self)).expect("strings, numbers and lists always serialise")
    }
}

pub(crate) fn read(path: &Path) -> Result<Extraction, Error> {
    let invalid = |message: String| Error::Yaml { path: path.to_owned(), message };
    let bytes = std::fs::read(path).map_err(|source| Error::Read { path: path.to_owned(), source })?;
    let (text, bad_line) = text::decode(&bytes);
    if let Some(line) = bad_line {
        return Err(invalid(format!("line {line} is not UTF-8; save the file as UTF-8")));
    }
    version::check_yaml(&text, &["format_version"], FORMAT_VERSION)
        .map_err(|bad| invalid(format!("line {}: {bad}", bad.line)))?;
    let Loaded(extraction) = serde_yaml::from_str(&text).map_err(|error| invalid(error.to_string()))?;
    if extraction.passes.is_empty() {
        return Err(invalid("it lists no passes; `passmap extract` writes a file to start from".into()));
    }
    Ok(extraction)
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a pass, with keys such as `arg` and `requires`")]
struct Entry {
    analysis: bool,
    arg: Option<String>,
    #[serde(deserialize_with = "level")]
    level: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also: Vec<Registration>,
    #[serde(skip_serializing_if = "is_default")]
    manager: Manager,
    parent: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parameters: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    description: Option<String>,
    file: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sets: Vec<String>,
    requires: Option<Vec<String>>,
    preserves: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    abandons: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    evidence: Evidence,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Evidence {
    #[serde(skip_serializing_if = "is_default")]
    requires: BTreeMap<String, Place>,
    #[serde(skip_serializing_if = "is_default")]
    preserves: BTreeMap<String, Place>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Place {
    /// Left out where it is the pass's own file.
    #[serde(skip_serializing_if = "is_default")]
    file: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    via: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    conditional: bool,
    #[serde(skip_serializing_if = "is_default")]
    cached_only: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn level<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(deserializer)?.map(|level| level.trim().to_lowercase()) {
        Some(level) if !LEVELS.contains(&level.as_str()) => Err(de::Error::unknown_variant(&level, &LEVELS)),
        level => Ok(level),
    }
}

impl From<&Declaration> for Entry {
    fn from(pass: &Declaration) -> Self {
        let classes = |edges: &[Edge]| Some(edges.iter().map(|edge| edge.class.clone()).collect());
        let place = |edge: &Edge| Place {
            file: edge.file.clone().filter(|_| edge.file != pass.file),
            line: edge.line,
            via: edge.via.clone(),
            conditional: edge.conditional,
            cached_only: edge.cached_only,
        };
        let places = |edges: &[Edge]| {
            let places = edges.iter().map(|edge| (edge.class.clone(), place(edge)));
            places.filter(|(_, place)| !is_default(place)).collect()
        };
        Self {
            analysis: pass.analysis,
            arg: pass.arg.clone(),
            level: Some(pass.level.clone()),
            also: pass.also.clone(),
            manager: pass.manager,
            parent: pass.parent.clone(),
            parameters: pass.parameters.clone(),
            description: pass.description.clone(),
            file: pass.file.clone(),
            line: pass.line,
            sets: pass.sets.clone(),
            requires: classes(&pass.requires),
            preserves: classes(&pass.preserves),
            abandons: pass.abandons.clone(),
            evidence: Evidence { requires: places(&pass.requires), preserves: places(&pass.preserves) },
        }
    }
}

impl From<Entry> for Declaration {
    fn from(entry: Entry) -> Self {
        let edges = |classes: Option<Vec<String>>, places: &BTreeMap<String, Place>| {
            let mut edges = Vec::new();
            for class in classes.unwrap_or_default() {
                let class = class.trim().to_owned();
                let Place { file, line, via, conditional, cached_only } =
                    places.get(&class).cloned().unwrap_or_default();
                let file = file.or_else(|| line.and(entry.file.clone()));
                Edge { class, cached_only, conditional, via, file, line }.add_to(&mut edges);
            }
            edges
        };
        let implied = entry.parent.as_deref().and_then(crate::cpp::legacy_level);
        Self {
            requires: edges(entry.requires, &entry.evidence.requires),
            preserves: edges(entry.preserves, &entry.evidence.preserves),
            arg: entry.arg.map(|arg| arg.trim().to_owned()).filter(|arg| !arg.is_empty()),
            level: entry.level.unwrap_or_else(|| implied.unwrap_or("function").to_owned()),
            also: entry.also,
            analysis: entry.analysis,
            manager: entry.manager,
            parent: entry.parent,
            parameters: entry.parameters,
            description: entry.description,
            file: entry.file,
            line: entry.line,
            sets: entry.sets,
            abandons: entry.abandons,
        }
    }
}

struct Saving<'a>(&'a Extraction);

impl Serialize for Saving<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Extraction { llvm_version, passes, pipelines, unresolved, .. } = self.0;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("format_version", &FORMAT_VERSION)?;
        if let Some(version) = llvm_version {
            map.serialize_entry("llvm_version", version)?;
        }
        for (class, pass) in passes {
            map.serialize_entry(class, &Entry::from(pass))?;
        }
        if !pipelines.is_empty() {
            map.serialize_entry("pipelines", pipelines)?;
        }
        if !unresolved.is_empty() {
            map.serialize_entry("unresolved", unresolved)?;
        }
        map.end()
    }
}

/// Read key by key, and not with `serde(flatten)`, so that errors keep their line.
#[derive(Default)]
struct Loaded(Extraction);

impl<'de> Deserialize<'de> for Loaded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Loaded {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("passes keyed by class")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "format_version" => _ = map.next_value::<de::IgnoredAny>()?,
                "llvm_version" => self.0.llvm_version = map.next_value()?,
                "pipelines" => self.0.pipelines = map.next_value()?,
                "unresolved" => self.0.unresolved = map.next_value()?,
                class => {
                    let entry = map.next_value::<Option<Entry>>()?.unwrap_or_default();
                    if self.0.passes.insert(class.trim().to_owned(), entry.into()).is_some() {
                        return Err(de::Error::custom(format!("`{class}` is listed twice; keep one entry")));
                    }
                }
            }
        }
        Ok(self)
    }
}
