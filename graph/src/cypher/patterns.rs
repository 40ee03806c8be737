//! Finds the node and edge patterns of a query.

use super::tokens::{Class, Tokens};

/// `(variable:Label {key: value} WHERE ...)` or `[variable:type*1..2 {key: value}]`, as token indices.
pub struct Pattern {
    pub variable: Option<usize>,
    /// The labels or edge types.
    pub names: Vec<usize>,
    /// The first token after the variable and the names.
    pub rest: usize,
}

const CLAUSES: &[&str] = &["match", "where", "with", "return", "unwind", "call", "order", "using"];

pub fn nodes(tokens: &Tokens) -> Vec<Pattern> {
    let parentheses = tokens.indices().filter(|&open| tokens.at(open).text == "(");
    parentheses
        .filter_map(|open| {
            let pattern = read(tokens, open);
            let fits = matches!(tokens.at(pattern.rest).text, ")" | "{")
                || tokens.is_keyword(pattern.rest, &["where"]);
            (fits && (touches_edge(tokens, open) || starts_match(tokens, open))).then_some(pattern)
        })
        .collect()
}

pub fn edges(tokens: &Tokens) -> Vec<Pattern> {
    let is_edge = |open: usize| {
        tokens.at(open).text == "["
            && tokens.before(open, 1).text == "-"
            && matches!(tokens.before(open, 2).text, ")" | "<")
    };
    tokens.indices().filter(|&open| is_edge(open)).map(|open| read(tokens, open)).collect()
}

fn read(tokens: &Tokens, open: usize) -> Pattern {
    let is_word = |index| tokens.at(index).class == Class::Word && !tokens.is_keyword(index, &["where"]);
    let variable = Some(open + 1).filter(|&index| is_word(index));
    let mut rest = variable.unwrap_or(open) + 1;
    let mut names = Vec::new();
    if tokens.at(rest).text == ":" || tokens.is_keyword(rest, &["is"]) {
        rest += 1;
        // A label expression may hold parentheses of its own.
        while tokens.at(rest).depth > tokens.at(open).depth
            && (is_word(rest) || matches!(tokens.at(rest).text, ":" | "|" | "&" | "!" | "%" | "(" | ")"))
        {
            names.extend(is_word(rest).then_some(rest));
            rest += 1;
        }
    }
    Pattern { variable, names, rest }
}

fn touches_edge(tokens: &Tokens, open: usize) -> bool {
    let Some(close) = tokens.closing(open) else { return false };
    let before = [3, 2, 1].map(|steps| tokens.before(open, steps).text);
    let after = [1, 2, 3].map(|steps| tokens.at(close + steps).text);
    // In `list[0] - (x)` the bracket is not an edge's.
    let follows_bracket = matches!(before, [_, "]", "-"]) && {
        let depth = tokens.at(open).depth;
        let bracket = (0..open - 2).rev().find(|&index| tokens.at(index).depth == depth);
        bracket.is_some_and(|bracket| tokens.before(bracket, 1).text == "-")
    };
    follows_bracket
        || matches!(before, [_, "-", ">"] | [")" | "<", "-", "-"])
        || matches!(after, ["-", "[", _] | ["-", "-", "(" | ">"] | ["<", "-", "[" | "-"])
}

/// Whether a path starts here: after `MATCH`, `EXISTS {`, or a comma or `path =` that follows one.
fn starts_match(tokens: &Tokens, open: usize) -> bool {
    if !matches!(tokens.before(open, 1).text, "," | "=" | "{") {
        return tokens.is_keyword(open.wrapping_sub(1), &["match"]);
    }
    let depth = tokens.at(open).depth;
    let head = (0..open).rev().find(|&index| {
        let token = tokens.at(index);
        token.depth < depth || (token.depth == depth && tokens.is_keyword(index, CLAUSES))
    });
    head.is_some_and(|head| {
        tokens.is_keyword(head, &["match"])
            || (tokens.at(head).text == "{" && tokens.is_keyword(head.wrapping_sub(1), &["exists", "count"]))
    })
}
