//! The queries of `queries/`, which are built into the binary.
//!
//! A file opens with comments: a line of purpose, then a line for each parameter.
//!
//! ```text
//! // The analyses that a pass needs.
//! // $pass: the name of a pass
//! // $depth = 2: how many steps to follow
//! ```

use include_dir::{Dir, include_dir};
use passmap_map::model::without_parameters;
use passmap_support::suggest;
use passmap_support::text::without_bom;

use crate::cypher::Query;
use crate::engine::Engine;
use crate::error::QueryError;
use crate::value::{Properties, Value};

static QUERIES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../queries");

/// Parameters that name a node, with that node's label and what to call it.
const NAMING: [(&str, &str, &str); 6] = [
    ("pass", "Pass", "pass"),
    ("other", "Pass", "pass"),
    ("analysis", "AnalysisPass", "analysis"),
    ("program", "Program", "program"),
    ("pipeline", "Pipeline", "pipeline"),
    ("against", "Pipeline", "pipeline"),
];

#[derive(Clone, Debug)]
pub struct SavedQuery {
    pub name: String,
    pub purpose: String,
    pub parameters: Vec<Parameter>,
    text: String,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub default: Option<Value>,
    pub meaning: String,
}

impl SavedQuery {
    /// All built-in queries, by name.
    pub fn all() -> Vec<Self> {
        let parse = |file: &include_dir::File| {
            Some(Self::parse(file.path().file_stem()?.to_str()?, file.contents_utf8()?))
        };
        let mut all: Vec<_> = QUERIES.files().filter_map(parse).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    pub fn find(name: &str) -> Result<Self, QueryError> {
        let all = Self::all();
        let wanted = name.to_lowercase().replace('_', "-");
        all.iter().find(|saved| saved.name == wanted).cloned().ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|saved| saved.name.as_str()).collect();
            let guess = suggest(&wanted, names.iter().copied())
                .or_else(|| names.iter().copied().find(|name| name.contains(&wanted)));
            let cure = guess.map_or("`passmap query --list` shows them".to_owned(), |name| {
                format!("did you mean `{name}`?")
            });
            QueryError::Invalid(format!("there is no saved query or file `{name}`; {cure}"))
        })
    }

    /// Reads any Cypher text. Without the opening comments it has no purpose and declares no parameters.
    pub fn parse(name: &str, text: &str) -> Self {
        let text = without_bom(text);
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let header: Vec<_> = lines.map_while(|line| line.strip_prefix("//")).map(str::trim).collect();
        let parameter = |line: &&str| {
            let (head, meaning) = line.strip_prefix('$')?.split_once(": ")?;
            let (name, default) = match head.split_once('=') {
                Some((name, default)) => (name, Some(Value::parse(default.trim()))),
                None => (head, None),
            };
            Some(Parameter { name: name.trim().to_owned(), default, meaning: meaning.to_owned() })
        };
        Self {
            name: name.to_owned(),
            purpose: header.first().filter(|line| !line.starts_with('$')).unwrap_or(&"").to_string(),
            parameters: header.iter().filter_map(parameter).collect(),
            text: text.to_owned(),
        }
    }

    /// The query with `given` parameters, and defaults for the rest.
    pub fn bind(&self, given: Properties) -> Result<Query, QueryError> {
        self.bind_keeping(given, &[])
    }

    /// As [`Self::bind`], but a pass keeps its parameters if the map has a variant of that very name.
    pub fn bind_in(&self, given: Properties, engine: &dyn Engine) -> Result<Query, QueryError> {
        let has_parameters = given.values().filter_map(Value::as_text).any(|text| text.contains('<'));
        self.bind_keeping(given, &if has_parameters { names(engine, "Pass", "n.name")? } else { Vec::new() })
    }

    /// Why a query about steps found nothing, if the map lacks them.
    pub fn missing_steps(&self, query: &Query, engine: &dyn Engine) -> Result<Option<String>, QueryError> {
        if ![":Step", ":Function)", ":Function "].iter().any(|label| self.text.contains(label)) {
            return Ok(None);
        }
        let studied = names(engine, "Step", "n.pipeline")?;
        let mut wanted =
            ["pipeline", "against"].into_iter().filter_map(|it| query.parameters().get(it)?.as_text());
        let missing =
            wanted.find(|name| studied.iter().all(|it| it != name)).or(studied.is_empty().then_some("O3"));
        Ok(missing.map(|name| {
            format!("the steps of `{name}` are not in this map; `passmap map --pipeline` studies them")
        }))
    }

    fn bind_keeping(&self, mut given: Properties, variants: &[String]) -> Result<Query, QueryError> {
        if let Some(unused) = given.keys().find(|name| !self.text.contains(&format!("${name}"))) {
            let names: Vec<_> = self.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            let takes =
                if names.is_empty() { String::new() } else { format!("; it takes {}", names.join(", ")) };
            return Err(QueryError::Invalid(format!("the query has no parameter `{unused}`{takes}")));
        }
        for parameter in &self.parameters {
            let value = given.remove(&parameter.name).or_else(|| parameter.default.clone());
            let value = value.ok_or_else(|| QueryError::MissingParameter(parameter.name.clone()))?;
            let is_variant = value.as_text().is_some_and(|text| variants.iter().any(|name| name == text));
            given.insert(parameter.name.clone(), if is_variant { value } else { parameter.accept(value)? });
        }
        Query::new(&self.text, given)
    }

    /// Tells an empty result that means "none" from one that comes of a misspelt name.
    pub fn check_names(&self, query: &Query, engine: &dyn Engine) -> Result<(), QueryError> {
        for (parameter, label, noun) in NAMING {
            let is_declared = self.parameters.iter().any(|declared| declared.name == parameter);
            let Some(name) =
                query.parameters().get(parameter).and_then(Value::as_text).filter(|_| is_declared)
            else {
                continue;
            };
            check_name(name, noun, &names(engine, label, "n.name")?)?;
        }
        let Some(step) = query.parameters().get("step") else { return Ok(()) };
        let spellings = ["toString(n.position)", "n.alias", "n.name"].map(|key| names(engine, "Step", key));
        match spellings.into_iter().collect::<Result<Vec<_>, _>>()?.concat() {
            known if known.is_empty() || !self.text.contains(":Step") => Ok(()),
            known => check_name(&step.plain(), "step", &known),
        }
    }
}

/// The distinct values of a `key`, which is an expression of `n`, over the nodes with a label.
fn names(engine: &dyn Engine, label: &str, key: &str) -> Result<Vec<String>, QueryError> {
    let text = format!("MATCH (n:{label}) RETURN DISTINCT {key} AS name ORDER BY name");
    let table = engine.run(&Query::new(&text, Properties::new())?)?;
    Ok(table.rows.iter().flatten().filter_map(Value::as_text).map(str::to_owned).collect())
}

fn check_name(name: &str, noun: &str, known: &[String]) -> Result<(), QueryError> {
    if known.iter().any(|it| it == name) {
        return Ok(());
    }
    let guess =
        suggest(name, known.iter().map(String::as_str)).map(|name| format!("; did you mean `{name}`?"));
    Err(QueryError::Invalid(format!("the map has no {noun} `{name}`{}", guess.unwrap_or_default())))
}

impl Parameter {
    /// A value of the wrong type would match nothing, in silence.
    fn accept(&self, value: Value) -> Result<Value, QueryError> {
        let wrong =
            |wanted: &str| Err(QueryError::Invalid(format!("`{}` must be {wanted}, not {value}", self.name)));
        let is_name = NAMING.iter().any(|(name, ..)| *name == self.name);
        match (&self.default, &value) {
            (_, Value::Text(text)) if matches!(self.name.as_str(), "pass" | "other") => {
                Ok(without_parameters(text).into())
            }
            (_, Value::Int(_) | Value::Float(_) | Value::Bool(_)) if is_name => Ok(value.plain().into()),
            (Some(Value::Int(0..)), Value::Int(..0)) => wrong("0 or more"),
            (Some(Value::Int(_)), Value::Int(_))
            | (Some(Value::Float(_)), Value::Int(_) | Value::Float(_)) => Ok(value),
            (Some(Value::Int(_)), _) => wrong("a whole number"),
            (Some(Value::Float(_)), _) => wrong("a number"),
            _ => Ok(value),
        }
    }
}
