//! A result in plain blocks, which can be shown as HTML, as Markdown or in a terminal.

use maud::{Markup, html};
use passmap_map::model::{View, ViewRow};
use passmap_support::markdown::{block, line};

use crate::diff::Diff;
use crate::{Cell, Document, Tone};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Article {
    pub title: String,
    pub blocks: Vec<Block>,
}

/// In all but commands and listings, `backticks` mark code.
#[derive(Clone, Debug)]
pub enum Block {
    Section(String),
    Heading(String),
    Sentence(String),
    Warning(String),
    List(Vec<String>),
    /// A heading that starts with `>` is that of a column of numbers.
    Table(Vec<&'static str>, Vec<Vec<String>>),
    Commands(Vec<String>),
    Ir(String),
    Diff(View),
    /// What a terminal leaves out, and a page shows on a click.
    Folded(String, Vec<Block>),
}

impl Article {
    /// The most characters that GitHub takes in a comment.
    pub const LONGEST_COMMENT: usize = 65_536;

    pub fn new(title: &str, blocks: Vec<Block>) -> Self {
        Self { title: title.to_owned(), blocks }
    }

    /// As [`Self::markdown`], in at most so many bytes. Folded parts go first, from the end, and it says so.
    pub fn markdown_within(&self, most: usize) -> String {
        const NOTE: &str = "\nSome parts are left out for length; the HTML page and the JSON have them.\n";
        let (mut article, whole) = (self.clone(), self.markdown());
        if whole.len() <= most {
            return whole;
        }
        while article.markdown().len() + NOTE.len() > most && !article.blocks.is_empty() {
            let last = article.blocks.iter().rposition(|block| matches!(block, Block::Folded(..)));
            article.blocks.remove(last.unwrap_or(article.blocks.len() - 1));
        }
        article.markdown() + NOTE
    }

    pub fn html(&self) -> String {
        let mut page = Document::new(&self.title);
        fill(&mut page, &self.blocks);
        page.html()
    }

    /// As GitHub reads it.
    pub fn markdown(&self) -> String {
        format!("# {}\n\n{}\n", line(&self.title), markdown(&self.blocks))
    }

    pub(crate) fn markup(&self) -> Markup {
        let mut page = Document::new(&self.title);
        fill(&mut page, &self.blocks);
        page.body()
    }
}

pub(crate) fn fill(page: &mut Document, blocks: &[Block]) {
    for block in blocks {
        match block {
            Block::Section(title) => page.section(&title.replace('`', "")),
            Block::Heading(title) => page.heading(title),
            Block::Sentence(sentence) => page.sentence(sentence),
            Block::Warning(sentence) => page.verdict(Tone::Bad, sentence),
            Block::List(items) => page.list(items),
            Block::Table(headings, rows) => {
                let cell = |(text, heading): (&String, &&str)| match heading.starts_with('>') {
                    true => Cell::number(text),
                    false => Cell::text(text),
                };
                let titles = Vec::from_iter(headings.iter().map(|heading| heading.trim_start_matches('>')));
                page.table(&titles, rows.iter().map(|row| row.iter().zip(headings).map(cell).collect()))
            }
            Block::Commands(commands) => page.commands(commands),
            Block::Ir(text) => page.preformatted(text),
            Block::Diff(view) => {
                let diff = serde_json::json!(Diff::of(view, |row| row));
                page.push(html! { div data-diff=(diff) {} })
            }
            Block::Folded(summary, inside) => page.folded(summary, |page| fill(page, inside)),
        };
    }
}

fn markdown(blocks: &[Block]) -> String {
    // In a table, a bar ends the cell even inside code.
    let cell = |text: &String| line(text).replace("\\|", "|").replace('|', "\\|");
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let one = |each: &Block| match each {
        Block::Section(title) => format!("## {}", line(title)),
        Block::Heading(title) => format!("### {}", line(title)),
        Block::Sentence(sentence) => line(sentence),
        Block::Warning(sentence) => format!("> {}", line(sentence)),
        Block::List(items) => Vec::from_iter(items.iter().map(|item| format!("- {}", line(item)))).join("\n"),
        Block::Table(headings, rows) => {
            let titles = headings.iter().map(|it| it.trim_start_matches('>').to_owned()).collect();
            let rules = headings
                .iter()
                .map(|it| if it.starts_with('>') { "---:" } else { "---" }.to_owned())
                .collect();
            let rows = rows.iter().map(|cells| cells.iter().map(cell).collect());
            Vec::from_iter([titles, rules].into_iter().chain(rows).map(row)).join("\n")
        }
        Block::Commands(commands) => block("sh", &commands.join("\n")),
        Block::Ir(text) => block("llvm", text),
        Block::Diff(view) => block("diff", &unified(view)),
        Block::Folded(summary, inside) => {
            format!(
                "<details><summary>\n\n{}\n\n</summary>\n\n{}\n\n</details>",
                line(summary),
                markdown(inside)
            )
        }
    };
    Vec::from_iter(blocks.iter().map(one).filter(|text| !text.is_empty())).join("\n\n")
}

fn unified(view: &View) -> String {
    let lines = view.rows.iter().map(|ViewRow(mark, left, right)| match mark {
        '-' | '<' => format!("- {left}\n"),
        '+' | '>' => format!("+ {right}\n"),
        '~' => format!("- {left}\n+ {right}\n"),
        '.' | '!' => format!("@@ {left} @@\n"),
        _ => format!("  {}\n", if right.is_empty() { left } else { right }),
    });
    lines.chain((view.omitted > 0).then(|| format!("@@ {} more lines @@\n", view.omitted))).collect()
}
