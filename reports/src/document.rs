//! A page of sections in the report's look, for results other than a map.

use std::collections::BTreeSet;

use maud::{Markup, html};
use passmap_map::findings::NEGLIGIBLE;
use passmap_map::model::View;

use crate::chart::Chart;
use crate::diff::Diff;
use crate::{html, legend, text};

/// One stand-alone HTML page, written from top to bottom.
///
/// All text is escaped. In sentences, `backticks` mark code.
///
/// ```
/// use passmap_reports::{Cell, Document};
///
/// let mut page = Document::new("Two pipelines");
/// page.sentence("`licm` changed 3 files.").section("Files");
/// page.table(&["file", "distance"], [vec![Cell::code("a.ll"), Cell::count(12)]]);
/// assert!(page.html().contains("<code>licm</code>"));
/// ```
pub struct Document {
    title: String,
    blocks: Vec<Markup>,
    /// The anchor and the title of each section.
    sections: Vec<(String, String)>,
}

/// Whether news is good or bad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Bad,
}

/// A cell of a table.
#[derive(Clone, Debug)]
pub struct Cell {
    text: String,
    kind: CellKind,
    tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum CellKind {
    Text,
    Code,
    Number,
    Bar(u64),
}

impl Document {
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), blocks: Vec::new(), sections: Vec::new() }
    }

    /// Starts a section, which has a link of its own in the bar at the top.
    pub fn section(&mut self, title: &str) -> &mut Self {
        let taken: BTreeSet<&str> = self.sections.iter().map(|(anchor, _)| &**anchor).collect();
        let mut anchor = format!("section-{}", text::slug(title));
        while taken.contains(&*anchor) {
            anchor.push('_');
        }
        let heading = html! { h2 id=(anchor) { (title) } };
        self.sections.push((anchor, title.to_owned()));
        self.push(heading)
    }

    /// A heading inside a section.
    pub fn heading(&mut self, title: &str) -> &mut Self {
        self.push(html! { h3 { (html::prose(title)) } })
    }

    pub fn sentence(&mut self, sentence: &str) -> &mut Self {
        self.push(html! { p { (html::prose(sentence)) } })
    }

    /// A sentence that stands out: the page's verdict, or a warning.
    pub fn verdict(&mut self, tone: Tone, sentence: &str) -> &mut Self {
        self.push(html! { p class={ "notice " (tone.class()) } { (html::prose(sentence)) } })
    }

    /// With no sentences it is left out.
    pub fn list(&mut self, sentences: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        let sentences = Vec::from_iter(sentences);
        if sentences.is_empty() {
            return self;
        }
        self.push(html! { ul { @for sentence in sentences { li { (html::prose(sentence.as_ref())) } } } })
    }

    /// A row of large figures, each a value and what it is.
    pub fn figures(&mut self, figures: &[(String, &str)]) -> &mut Self {
        self.push(html::figures(figures))
    }

    /// Names with their values, such as the toolchain and the flags.
    pub fn facts(&mut self, facts: &[(&str, String)]) -> &mut Self {
        self.push(html::facts(facts))
    }

    /// A table that sorts by any column and can be saved as CSV. With no rows it is left out.
    pub fn table(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> &mut Self {
        let rows = Vec::from_iter(rows);
        if rows.is_empty() {
            return self;
        }
        let kinds = |column: usize| rows.iter().filter_map(move |row| Some(row.get(column)?.kind));
        let mut marked = Vec::new();
        let mut longest_bars = Vec::new();
        for (column, heading) in headings.iter().enumerate() {
            let numeric = kinds(column).any(|kind| matches!(kind, CellKind::Number | CellKind::Bar(_)));
            marked.push(format!("{}{heading}", if numeric { "#" } else { "" }));
            let bars = kinds(column).map(|kind| if let CellKind::Bar(value) = kind { value } else { 0 });
            longest_bars.push(bars.max().unwrap_or(0));
        }
        let body = html! {
            @for row in &rows { tr { @for (cell, &most) in row.iter().zip(&longest_bars) { (cell.markup(most)) } } }
        };
        self.push(html::table(&marked.iter().map(String::as_str).collect::<Vec<_>>(), body))
    }

    /// Shell commands or pipeline text, with a button that copies them.
    pub fn commands(&mut self, lines: &[impl AsRef<str>]) -> &mut Self {
        self.push(html::commands(lines))
    }

    /// Text whose layout matters, such as a tool's output.
    pub fn preformatted(&mut self, text: &str) -> &mut Self {
        self.push(html! { pre { (text) } })
    }

    /// A side-by-side diff.
    pub fn view(&mut self, view: &View) -> &mut Self {
        let diff = Diff::of(view, |row| row);
        self.push(html! { script.diff type="application/json" { (html::script_json(&diff)) } })
    }

    /// Charts that follow one another share a row where there is room.
    pub fn chart(&mut self, chart: &Chart) -> &mut Self {
        self.push(html::figure(chart))
    }

    /// Puts all that `fill` adds behind a line that opens on a click. If it adds nothing, the line is left out.
    pub fn folded(&mut self, summary: &str, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.blocks.len();
        fill(self);
        let inside = self.blocks.split_off(start);
        if inside.iter().all(|block| block.0.is_empty()) {
            return self;
        }
        self.push(html! { details { summary { (html::prose(summary)) } @for block in inside { (block) } } })
    }

    pub(crate) fn define_edit(&mut self) -> &mut Self {
        self.push(legend::edit())
    }

    pub(crate) fn diff_legend(&mut self, with_notes: bool) -> &mut Self {
        self.push(legend::diff(with_notes))
    }

    pub fn html(&self) -> String {
        let bar = html! {
            nav aria-label="Sections" { @for (anchor, title) in &self.sections { a href={ "#" (anchor) } { (title) } } }
        };
        let body = html! { main { h1 { (self.title) } (self.body()) } };
        html::page(&self.title, bar, body, &[], &html::SHARED_SCRIPT)
    }

    /// What is under the title, for a view of a map's report.
    pub(crate) fn body(&self) -> Markup {
        html! { @for block in &self.blocks { (block) } }
    }

    pub(crate) fn push(&mut self, block: Markup) -> &mut Self {
        self.blocks.push(block);
        self
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(text.into(), CellKind::Text)
    }

    /// A name, a path or pipeline text.
    pub fn code(text: impl Into<String>) -> Self {
        Self::new(text.into(), CellKind::Code)
    }

    /// A number as the caller writes it, such as `3.5%`.
    pub fn number(text: impl Into<String>) -> Self {
        Self::new(text.into(), CellKind::Number)
    }

    pub fn count(number: u64) -> Self {
        Self::number(text::grouped(number))
    }

    /// A count with a bar, in proportion to the largest of its column.
    pub fn bar(number: u64) -> Self {
        Self::new(String::new(), CellKind::Bar(number))
    }

    /// A number with its sign.
    pub fn change(number: i64) -> Self {
        Self::number(text::signed(number))
    }

    /// A ratio that is good above 1 and bad below; empty where it was not measured.
    pub fn speedup(ratio: Option<f64>) -> Self {
        let tone = match ratio {
            Some(ratio) if ratio > 1.0 + NEGLIGIBLE => Tone::Good,
            Some(ratio) if ratio < 1.0 - NEGLIGIBLE => Tone::Bad,
            _ => Tone::Plain,
        };
        Self::number(ratio.map(text::ratio).unwrap_or_default()).tone(tone)
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub(crate) fn markup(&self, longest_bar: u64) -> Markup {
        let tone = self.tone.class();
        html! {
            @match self.kind {
                CellKind::Text => td class=(tone) { (html::prose(&self.text)) },
                CellKind::Code => td class={ "code " (tone) } { code { (self.text) } },
                CellKind::Number => td class={ "number " (tone) } { (self.text) },
                CellKind::Bar(value) => (html::bar_cell(Some(value), longest_bar)),
            }
        }
    }

    fn new(text: String, kind: CellKind) -> Self {
        Self { text, kind, tone: Tone::Plain }
    }
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Good => "good",
            Self::Bad => "bad",
        }
    }
}

pub(crate) fn ratio_cell(ratio: Option<f64>) -> Markup {
    Cell::speedup(ratio).markup(0)
}
