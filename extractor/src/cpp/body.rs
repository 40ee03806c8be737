//! The control flow of one function, from tree-sitter's C++ grammar.

use tree_sitter::{Node, Parser};

use super::tokens::{Span, Tokens};

/// Deeper statements are taken as flat text, which bounds the recursion of all that reads them.
const MAX_NESTING: usize = 48;

#[derive(Default)]
pub(super) struct Body {
    pub statements: Vec<Statement>,
    /// Code that may or may not run: branches, loop bodies and lambdas.
    conditional: Vec<Span>,
}

pub(super) enum Statement {
    /// A declaration or an expression, without its semicolon.
    Simple(Span),
    /// The returned expression.
    Return(Span),
    /// One of the two runs. A loop or a `case` is a choice between its body and nothing.
    Either(Vec<Statement>, Vec<Statement>),
}

impl Body {
    pub fn parse(tokens: &Tokens, span: Span) -> Self {
        let reader = Reader::new(tokens, span.clone());
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).expect("the grammar matches the library");
        let Some(tree) = parser.parse(&reader.text, None) else { return Self::default() };

        let mut body = Self { statements: Vec::new(), conditional: reader.conditional(tree.root_node()) };
        let uncertain = tokens
            .uncertain
            .iter()
            .filter(|branch| span.contains(&branch.start) && branch.start > span.start);
        body.conditional.extend(uncertain.cloned());
        reader.statement(tree.root_node(), 0, &mut body.statements);
        body
    }

    pub fn is_conditional(&self, at: usize) -> bool {
        self.conditional.iter().any(|span| span.contains(&at))
    }
}

struct Reader<'t, 'a> {
    tokens: &'t Tokens<'a>,
    /// The tokens alone, as a function for the grammar.
    text: String,
    /// Where each token starts in `text`.
    offsets: Vec<usize>,
    first: usize,
}

impl<'t, 'a> Reader<'t, 'a> {
    fn new(tokens: &'t Tokens<'a>, span: Span) -> Self {
        let mut text = String::from("void f()");
        let mut offsets = Vec::new();
        for at in span.clone() {
            // Operators of several tokens, such as `|=`, must stay in one piece.
            let touches = tokens.before(at, 1).as_bytes().as_ptr_range().end == tokens.word(at).as_ptr();
            if !touches {
                text.push(' ');
            }
            offsets.push(text.len());
            text.push_str(tokens.word(at));
        }
        Self { tokens, text, offsets, first: span.start }
    }

    fn span(&self, node: Node) -> Span {
        let position = |byte| self.first + self.offsets.partition_point(|&offset| offset < byte);
        position(node.start_byte())..position(node.end_byte())
    }

    fn conditional(&self, root: Node) -> Vec<Span> {
        let mut spans = Vec::new();
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            let operator = node.child_by_field_name("operator").map(|operator| operator.kind());
            let fields: &[&str] = match node.kind() {
                "if_statement" | "conditional_expression" => &["consequence", "alternative"],
                "for_statement" | "for_range_loop" | "while_statement" | "switch_statement"
                | "lambda_expression" => &["body"],
                "binary_expression" if matches!(operator, Some("&&" | "||")) => &["right"],
                _ => &[],
            };
            spans.extend(
                fields.iter().filter_map(|field| node.child_by_field_name(field)).map(|part| self.span(part)),
            );
            pending.extend(node.named_children(&mut node.walk()));
        }
        spans
    }

    fn statement(&self, node: Node, depth: usize, out: &mut Vec<Statement>) {
        let part = |field| {
            let mut statements = Vec::new();
            if let Some(child) = node.child_by_field_name(field) {
                self.statement(child, depth + 1, &mut statements);
            }
            statements
        };
        let children = |out: &mut Vec<Statement>| {
            node.named_children(&mut node.walk()).for_each(|child| self.statement(child, depth + 1, out));
        };
        let mut span = self.span(node);
        if !span.is_empty() && self.tokens.word(span.end - 1) == ";" {
            span.end -= 1;
        }
        match node.kind() {
            _ if depth > MAX_NESTING => out.push(Statement::Simple(span)),
            "translation_unit"
            | "compound_statement"
            | "else_clause"
            | "labeled_statement"
            | "ERROR"
            | "try_statement"
            | "attributed_statement" => children(out),
            "function_definition" | "do_statement" | "switch_statement" => out.extend(part("body")),
            "if_statement" => {
                out.extend(part("condition"));
                out.push(Statement::Either(part("consequence"), part("alternative")));
            }
            "for_statement" | "for_range_loop" | "while_statement" => {
                out.push(Statement::Either(part("body"), Vec::new()));
            }
            "case_statement" => {
                let mut statements = Vec::new();
                children(&mut statements);
                out.push(Statement::Either(statements, Vec::new()));
            }
            "return_statement" => out.push(Statement::Return(span.start + 1..span.end)),
            _ => out.push(Statement::Simple(span)),
        }
    }
}
