//! Spots the mistakes that Cypher accepts in silence, and what the embedded engine lacks.

use passmap_support::suggest;

use super::patterns;
use super::tokens::{Class, Tokens};
use crate::schema::{EDGES, NODES, OWNER, PASS_LABELS};

/// Functions of Neo4j 5 that the embedded engine does not have.
const NEO4J_FUNCTIONS: &[&str] = &["reduce", "elementId", "valueType", "point", "randomUUID"];

/// Patterns that are valid but cannot mean what was intended.
pub fn mistakes(tokens: &Tokens) -> Vec<String> {
    let labels: Vec<_> = NODES.iter().map(|kind| kind.name).chain(PASS_LABELS).collect();
    let types: Vec<_> = EDGES.iter().map(|kind| kind.name).collect();
    let mut hints = Vec::new();
    let mut variables = Vec::new();
    let mut keys = Vec::new();
    for (patterns, what, known) in
        [(patterns::nodes(tokens), "label", &labels), (patterns::edges(tokens), "edge type", &types)]
    {
        for pattern in patterns {
            let variable = pattern.variable.map(|index| tokens.at(index).name());
            let forgot_colon = pattern.names.is_empty();
            if let Some(name) =
                variable.as_ref().filter(|name| forgot_colon && known.contains(&name.as_str()))
            {
                hints.push(format!(
                    "`{name}` without a colon is a variable, and matches every {what}; write `:{name}`"
                ));
            }
            for name in pattern.names.iter().map(|&index| tokens.at(index).name()) {
                let nearest = suggest(&name, known.iter().copied());
                // Other levels have labels too, such as `MachineFunctionPass`.
                let is_level =
                    name.ends_with("Pass") && nearest.is_none_or(|it| it.len().abs_diff(name.len()) > 2);
                if !known.contains(&name.as_str()) && !is_level {
                    hints.push(unknown(what, &name, nearest));
                }
            }
            variables.extend(variable);
            keys.extend(inline_keys(tokens, pattern.rest));
        }
    }
    // A variable can be bound again, to a map that the query builds.
    let own_keys: Vec<_> = tokens
        .indices()
        .filter(|&index| tokens.at(index + 1).text == ":" && !keys.contains(&index))
        .filter(|&index| matches!(tokens.before(index, 1).text, "{" | ","))
        .map(|index| tokens.at(index).name())
        .collect();
    keys.extend(tokens.indices().filter(|&index| {
        tokens.before(index, 1).text == "."
            && tokens.at(index).class == Class::Word
            && !own_keys.contains(&tokens.at(index).name())
            && variables.contains(&tokens.before(index, 2).name())
    }));
    hints.extend(unknown_properties(tokens, &keys));
    let mut seen = std::collections::HashSet::new();
    hints.retain(|hint| seen.insert(hint.clone()));
    hints
}

/// The first construct of the query that only Neo4j runs.
pub fn neo4j_only(tokens: &Tokens) -> Option<String> {
    let by_keyword = tokens.indices().find_map(|index| {
        let (word, next) = (tokens.at(index).text, tokens.at(index + 1).text);
        let is = |words: &[&str]| tokens.is_keyword(index, words);
        if is(&["count", "collect", "call"]) && next == "{" || is(&["call"]) && next == "(" {
            Some(format!("`{} {{ }}` subqueries", word.to_uppercase()))
        } else if is(NEO4J_FUNCTIONS) && next == "(" {
            Some(format!("`{word}()`"))
        } else if matches!(word, "apoc" | "gds" | "dbms") && next == "." {
            Some(format!("the `{word}` procedures"))
        } else if is(&["load"]) && next.eq_ignore_ascii_case("csv") {
            Some("`LOAD CSV`".to_owned())
        } else if index == 0 && is(&["show", "use", "profile", "cypher"]) {
            Some(format!("`{}`", word.to_uppercase()))
        } else if word == "{" && is_map_projection(tokens, index) {
            Some("map projections, such as `p {.name}`".to_owned())
        } else if matches!(word, "{" | "+") && is_quantifier(tokens, index) {
            Some("quantified paths (`*1..3` works on both)".to_owned())
        } else {
            None
        }
    });
    by_keyword.or_else(|| newer_pattern(tokens))
}

fn unknown(what: &str, name: &str, nearest: Option<&str>) -> String {
    match nearest {
        Some(nearest) => format!("a map has no {what} `{name}`; did you mean `{nearest}`?"),
        None => format!("a map has no {what} `{name}`; `passmap query --schema` lists them"),
    }
}

fn inline_keys(tokens: &Tokens, open: usize) -> Vec<usize> {
    let close = tokens.closing(open).filter(|_| tokens.at(open).text == "{").unwrap_or(open);
    let is_key = |index: usize| {
        tokens.at(index).depth == tokens.at(open).depth + 1 && tokens.at(index + 1).text == ":"
    };
    (open..close).filter(|&index| is_key(index)).collect()
}

fn unknown_properties(tokens: &Tokens, keys: &[usize]) -> Vec<String> {
    let known: Vec<_> =
        NODES.iter().chain(EDGES).flat_map(|kind| kind.properties).copied().chain([OWNER]).collect();
    let names = keys.iter().map(|&index| tokens.at(index).name());
    names
        .filter(|name| !known.contains(&name.as_str()))
        .map(|name| unknown("property", &name, suggest(&name, known.iter().copied())))
        .collect()
}

fn is_map_projection(tokens: &Tokens, open: usize) -> bool {
    let close = tokens.closing(open).unwrap_or(open);
    let is_selector =
        |index: usize| tokens.at(index).text == "." && matches!(tokens.before(index, 1).text, "{" | ",");
    tokens.before(open, 1).class == Class::Word
        && (open..close).any(|index| is_selector(index) && tokens.at(index + 1).class != Class::Literal)
}

fn is_quantifier(tokens: &Tokens, index: usize) -> bool {
    let next = tokens.at(index + 1);
    let follows_arrow = tokens.before(index, 2).text == "-" && tokens.before(index, 1).text == ">";
    let holds_bounds = next.text == "," || next.text.starts_with(|first: char| first.is_ascii_digit());
    follows_arrow || (tokens.at(index).text == "{" && holds_bounds)
}

fn newer_pattern(tokens: &Tokens) -> Option<String> {
    patterns::nodes(tokens).iter().find_map(|node| {
        let first = node.names.first().copied().unwrap_or(node.rest + 1);
        if tokens.is_keyword(node.rest, &["where"]) {
            Some("`WHERE` inside a pattern".to_owned())
        } else if (first - 1..node.rest).any(|index| matches!(tokens.at(index).text, "|" | "&" | "!")) {
            Some("label expressions (`WHERE p:A OR p:B` works on both)".to_owned())
        } else {
            None
        }
    })
}
