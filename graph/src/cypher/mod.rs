//! Reads as much of a Cypher query as it takes to make two engines give one answer.
//!
//! This is no parser: each engine judges the syntax. From the tokens alone it finds the columns and
//! their order, confines a query to one of the maps in a shared database, and spots silent mistakes.

mod hints;
mod patterns;
pub(crate) mod tokens;

use std::collections::BTreeSet;
use std::ops::Range;

use passmap_support::text::without_bom;

use crate::error::QueryError;
use crate::schema::OWNER;
use crate::value::{Properties, Value};
use tokens::{Class, Tokens};

/// The longest query that is accepted, in bytes.
const MAX_LENGTH: usize = 100_000;

/// One read-only statement with its parameters.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    parameters: Properties,
}

impl Query {
    /// Cypher allows no parameter as the bound of a path, so those of `*1..$depth` are written in.
    pub fn new(text: &str, parameters: Properties) -> Result<Self, QueryError> {
        if text.len() > MAX_LENGTH {
            return Err(QueryError::Invalid(format!(
                "the query has {} bytes and the limit is {MAX_LENGTH}; pass long lists with --param",
                text.len()
            )));
        }
        let text = one_statement(without_bom(text))?;
        let tokens = Tokens::of(text);
        if writes(&tokens) {
            return Err(QueryError::Writes);
        }
        if tokens.is_keyword(0, &["explain"]) {
            return Err(QueryError::Invalid(
                "passmap cannot show a plan; run EXPLAIN in Neo4j Browser".to_owned(),
            ));
        }
        let mut edits = Vec::new();
        for index in tokens.indices().filter(|&index| tokens.at(index).class == Class::Parameter) {
            let (token, name) = (tokens.at(index), tokens.at(index).name());
            match parameters.get(&name) {
                None => return Err(QueryError::MissingParameter(name)),
                Some(_) if !is_path_bound(&tokens, index) => {}
                Some(Value::Int(bound @ 0..)) => edits.push((token.start..token.end(), bound.to_string())),
                Some(other) => {
                    let problem = format!("`{name}` is a number of steps, so it cannot be {other}");
                    return Err(QueryError::Invalid(problem));
                }
            }
        }
        let query = Self { text: edit(text, edits), parameters };
        let mut seen = BTreeSet::new();
        match query.columns().into_iter().find(|column| !seen.insert(column.clone())) {
            Some(twice) => {
                Err(QueryError::Invalid(format!("two columns are called `{twice}`; rename one with AS")))
            }
            None => Ok(query),
        }
    }

    /// Patterns that are valid but cannot mean what was intended, each as a sentence.
    pub fn mistakes(&self) -> Vec<String> {
        hints::mistakes(&Tokens::of(&self.text))
    }

    /// The query with its parameters written in, to paste into another client.
    pub fn stand_alone(&self) -> String {
        let tokens = Tokens::of(&self.text);
        let uses =
            tokens.indices().map(|index| tokens.at(index)).filter(|token| token.class == Class::Parameter);
        let edits = uses.map(|token| (token.start..token.end(), self.parameters[&token.name()].to_string()));
        edit(&self.text, edits.collect())
    }

    /// Makes every node pattern ask for the map called `name`, unless it names a map itself.
    pub fn confined_to(&self, name: &str) -> Self {
        let tokens = Tokens::of(&self.text);
        let owner = format!("{OWNER}: {}", Value::from(name));
        let mut edits = Vec::new();
        for node in patterns::nodes(&tokens) {
            let rest = tokens.at(node.rest);
            if rest.text != "{" {
                let space = if tokens.before(node.rest, 1).text == "(" { "" } else { " " };
                edits.push((rest.start..rest.start, format!("{space}{{{owner}}}")));
            } else if let Some(close) = tokens.closing(node.rest)
                && !(node.rest..close)
                    .any(|key| tokens.at(key).name() == OWNER && tokens.at(key + 1).text == ":")
            {
                let comma = if close == node.rest + 1 { "" } else { ", " };
                edits.push((rest.end()..rest.end(), format!("{owner}{comma}")));
            }
        }
        // The map's name is no property of the map itself.
        let calls_keys = |&index: &usize| {
            tokens.at(index).text.eq_ignore_ascii_case("keys")
                && tokens.at(index + 1).text == "("
                && tokens.before(index, 1).text != "."
        };
        for index in tokens.indices().filter(calls_keys) {
            if let Some(close) = tokens.closing(index + 1) {
                let (start, end) = (tokens.at(index).start, tokens.at(close).end());
                edits.push((start..start, format!("[{OWNER}_key IN ")));
                edits.push((end..end, format!(" WHERE {OWNER}_key <> '{OWNER}']")));
            }
        }
        Self { text: edit(&self.text, edits), parameters: self.parameters.clone() }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn parameters(&self) -> &Properties {
        &self.parameters
    }

    pub(crate) fn neo4j_only(&self) -> Option<String> {
        hints::neo4j_only(&Tokens::of(&self.text))
    }

    /// The edge types that the query names.
    pub(crate) fn edge_types(&self) -> BTreeSet<String> {
        let tokens = Tokens::of(&self.text);
        patterns::edges(&tokens)
            .into_iter()
            .flat_map(|edge| edge.names)
            .map(|name| tokens.at(name).name())
            .collect()
    }

    /// The items of the first outermost `RETURN` as Neo4j names them: by alias, or else as typed.
    /// A `*` is an item too.
    pub(crate) fn columns(&self) -> Vec<String> {
        let tokens = Tokens::of(&self.text);
        let outermost =
            |index: usize, words: &[&str]| tokens.at(index).depth == 0 && tokens.is_keyword(index, words);
        let Some(keyword) = tokens.indices().find(|&index| outermost(index, &["return"])) else {
            return Vec::new();
        };
        let first = keyword + 1 + usize::from(tokens.is_keyword(keyword + 1, &["distinct"]));
        let ends_clause = |index: usize| {
            outermost(index, &["order", "skip", "offset", "limit", "union"])
                && tokens.before(index, 1).text != ","
        };
        let end = (first + 1..tokens.indices().end)
            .find(|&index| ends_clause(index))
            .unwrap_or(tokens.indices().end);
        let indices: Vec<_> = (first..end).collect();
        let items = indices.split(|&index| tokens.at(index).depth == 0 && tokens.at(index).text == ",");
        items
            .filter_map(|item| {
                let (&first, &last) = (item.first()?, item.last()?);
                let is_name = first == last && tokens.at(last).class == Class::Word;
                Some(if is_name || tokens.before(last, 1).text.eq_ignore_ascii_case("as") {
                    tokens.at(last).name()
                } else {
                    self.text[tokens.at(first).start..tokens.at(last).end()].to_owned()
                })
            })
            .collect()
    }
}

/// The text up to its last token, without closing semicolons.
fn one_statement(text: &str) -> Result<&str, QueryError> {
    let tokens = Tokens::of(text);
    let Some(last) = tokens.indices().rev().find(|&index| tokens.at(index).text != ";") else {
        return Err(QueryError::Invalid("the query is empty".to_owned()));
    };
    if (0..last).any(|index| tokens.at(index).text == ";") {
        return Err(QueryError::Invalid("the text holds several statements; give one at a time".to_owned()));
    }
    Ok(&text[..tokens.at(last).end()])
}

/// Both engines also refuse to write. This gives one message for both, and covers the commands that
/// administer a server.
fn writes(tokens: &Tokens) -> bool {
    const WRITING: &[&str] = &[
        "create",
        "insert",
        "merge",
        "set",
        "delete",
        "remove",
        "foreach",
        "drop",
        "alter",
        "rename",
        "grant",
        "deny",
        "revoke",
        "terminate",
    ];
    // What follows a variable that happens to have such a name.
    const OPERATORS: &[&str] = &[
        "as", "in", "is", "and", "or", "xor", "then", "else", "end", "when", "starts", "ends", "contains",
        "where", "with", "match", "optional", "unwind", "return", "order", "asc", "desc", "skip", "limit",
    ];
    tokens.indices().any(|index| {
        let next = tokens.at(index + 1);
        tokens.is_keyword(index, WRITING)
            && (next.text == "(" || (next.class == Class::Word && !tokens.is_keyword(index + 1, OPERATORS)))
    })
}

fn is_path_bound(tokens: &Tokens, index: usize) -> bool {
    let is_part = |index: usize| {
        let token = tokens.at(index);
        matches!(token.class, Class::Literal | Class::Parameter) || token.text == "."
    };
    let star = (0..index).rev().find(|&before| !is_part(before));
    star.is_some_and(|star| {
        tokens.at(star).text == "*" && patterns::edges(tokens).iter().any(|edge| edge.rest == star)
    })
}

fn edit(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut text = text.to_owned();
    for (range, replacement) in edits {
        text.replace_range(range, &replacement);
    }
    text
}

#[cfg(test)]
mod tests;
