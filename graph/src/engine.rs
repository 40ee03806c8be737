//! What the two back ends have in common.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::cypher::Query;
use crate::error::QueryError;
use crate::value::{Table, Value};

/// How long a query may run unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(7);

/// The most rows that a query may return.
pub(crate) const MAX_ROWS: usize = 200_000;

/// Answers read-only Cypher about one map.
pub trait Engine {
    fn run(&self, query: &Query) -> Result<Table, QueryError>;
}

impl QueryError {
    pub(crate) fn stopped(query: &Query, reason: impl Into<String>) -> Self {
        let hint = query.mistakes().into_iter().next().unwrap_or_else(|| {
            "name the edge type and bound each path, as in `[:requires*1..3]`, or add a LIMIT".to_owned()
        });
        Self::Stopped { reason: reason.into(), hint }
    }

    pub(crate) fn timed_out(query: &Query, limit: Duration) -> Self {
        Self::stopped(query, format!("it ran for more than {} s (--timeout)", limit.as_secs_f64()))
    }

    pub(crate) fn too_many_rows(query: &Query) -> Self {
        Self::stopped(query, format!("it returns more than {MAX_ROWS} rows"))
    }
}

/// Puts records in the order of `columns`, where `*` stands for all other keys in alphabetical order.
/// Keys that are not those of `columns`, such as a procedure's, are in alphabetical order too.
pub(crate) fn arrange(columns: &[String], records: impl Iterator<Item = BTreeMap<String, Value>>) -> Table {
    let mut records = records.peekable();
    let mut named: Vec<_> = columns.iter().filter(|column| *column != "*").cloned().collect();
    let mut columns = Vec::new();
    if let Some(first) = records.peek() {
        named.retain(|column| first.contains_key(column));
        columns.extend(first.keys().filter(|key| !named.contains(key)).cloned());
    }
    columns.extend(named);
    let row = |mut record: BTreeMap<String, Value>| {
        columns.iter().map(|column| record.remove(column).unwrap_or(Value::Null)).collect()
    };
    let rows = records.map(row).collect();
    Table { columns, rows }
}
