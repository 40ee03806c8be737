//! Facts about a map that its owner states in Cypher.

use std::collections::BTreeMap;

use passmap_map::check::Report;
use passmap_support::words::count;
use serde::Deserialize;

use super::CheckError;
use crate::cypher::Query;
use crate::engine::Engine;
use crate::error::QueryError;
use crate::saved::SavedQuery;
use crate::value::{Table, Value};

/// The most rows of a failed expectation that a report keeps.
const MAX_DETAILS: usize = 100;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    name: String,
    /// Cypher, or the name of a saved query.
    query: String,
    #[serde(default, deserialize_with = "super::or_empty")]
    params: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    rows: Rows,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rows {
    #[default]
    #[serde(alias = "Some")]
    Some,
    #[serde(alias = "None")]
    None,
}

impl Expectation {
    /// Finds the faults that need no map, before the long work of making one.
    pub fn validate(&self) -> Result<(), CheckError> {
        self.prepare().map(drop).map_err(|cause| self.fault(cause))
    }

    fn prepare(&self) -> Result<(SavedQuery, Query), QueryError> {
        let text = self.query.trim();
        let source = if text.contains(char::is_whitespace) {
            SavedQuery::parse("", text)
        } else {
            SavedQuery::find(text)?
        };
        let params = self.params.iter().map(|(name, value)| (name.clone(), Value::from_json(value.clone())));
        let query = source.bind(params.collect())?;
        // A misspelt edge type matches nothing, so `rows: none` would hold for ever.
        match query.mistakes().into_iter().next() {
            Some(mistake) => Err(QueryError::Invalid(mistake)),
            None => Ok((source, query)),
        }
    }

    fn ask(&self, engine: &dyn Engine) -> Result<Table, QueryError> {
        let (source, query) = self.prepare()?;
        let table = engine.run(&query)?;
        if table.rows.is_empty() && self.rows == Rows::None {
            source.check_names(&query, engine)?;
        }
        Ok(table)
    }

    fn fault(&self, cause: QueryError) -> CheckError {
        CheckError::Expectation { name: self.name.clone(), cause }
    }
}

pub(super) fn test(
    expectations: &[Expectation],
    engine: &dyn Engine,
    report: &mut Report,
) -> Result<(), CheckError> {
    for expectation in expectations {
        let table = expectation.ask(engine).map_err(|cause| expectation.fault(cause))?;
        let outcome = match (expectation.rows, table.rows.len()) {
            (Rows::Some, 0) => "no row".to_owned(),
            (Rows::None, rows @ 1..) => count(rows as u64, "row"),
            _ => {
                report.expectations_met.push(expectation.name.clone());
                continue;
            }
        };
        let line = |row: &Vec<Value>| {
            let cells =
                table.columns.iter().zip(row).map(|(column, cell)| format!("{column}: {}", cell.plain()));
            cells.collect::<Vec<_>>().join(", ")
        };
        let details = table.rows.iter().take(MAX_DETAILS).map(line).collect();
        report.add_failed_expectation(&expectation.name, &format!("its query returns {outcome}"), details);
    }
    Ok(())
}
