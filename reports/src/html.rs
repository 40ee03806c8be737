//! The frame of every page, and the pieces that pages share. All text goes through `maud`, which
//! escapes it.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;

use crate::chart::Chart;
use crate::text::grouped;

/// The script of a [`crate::Document`]; the report adds its own modules.
pub const SHARED_SCRIPT: [&str; 3] = [
    include_str!("../assets/script/dom.js"),
    include_str!("../assets/script/diff.js"),
    include_str!("../assets/script/widgets.js"),
];

const THEME_SCRIPT: &str = include_str!("../assets/script/theme.js");
const STYLES: [&str; 2] = [include_str!("../assets/page.css"), include_str!("../assets/diff.css")];

/// The browser itself then refuses any request that a page might make.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Cpath d='M1 1h6v6H1zM9 9h6v6H9z' fill='%230072b2'/%3E%3Ccircle cx='12' cy='4' r='3' fill='%23e69f00'/%3E%3C/svg%3E";

/// A whole page. `bar` follows the product's name at the top.
pub fn page(title: &str, bar: Markup, body: Markup, styles: &[&str], modules: &[&str]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href=(ICON);
                title { (title) }
                @for style in STYLES.iter().chain(styles) { style { (PreEscaped(style)) } }
                script { (PreEscaped(THEME_SCRIPT)) }
            }
            body {
                header.bar {
                    span.brand { "passmap" }
                    (bar)
                    button #theme type="button" title="Switch between light and dark"
                        aria-label="Switch between light and dark" { "◐" }
                }
                (body)
                script type="module" { (PreEscaped(bundle(modules))) }
            }
        }
    };
    page.into_string()
}

/// A sentence in which `backticks` mark code.
pub fn prose(sentence: &str) -> Markup {
    let paired = sentence.matches('`').count().is_multiple_of(2);
    html! {
        @if paired {
            @for (index, piece) in sentence.split('`').enumerate() {
                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        } @else { (sentence) }
    }
}

pub fn commands(lines: &[impl AsRef<str>]) -> Markup {
    let text = lines.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("\n");
    html! {
        @if !lines.is_empty() {
            div.commands { pre { (text) } button type="button" data-action="copy" { "Copy" } }
        }
    }
}

pub fn figure(chart: &Chart) -> Markup {
    html! {
        figure.chart data-name=(chart.name()) {
            (PreEscaped(chart.svg()))
            button.quiet type="button" data-action="save-svg" { "Save SVG" }
        }
    }
}

/// A table that sorts by any column. A heading that starts with `#` is that of a column of numbers.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.table {
            div.scroll {
                table {
                    thead { tr {
                        @for heading in headings {
                            th.number[heading.starts_with('#')] {
                                button type="button" data-action="sort" { (heading.trim_start_matches('#')) }
                            }
                        }
                    } }
                    tbody { (rows) }
                }
            }
            button.quiet type="button" data-action="save-csv" { "Save CSV" }
        }
    }
}

/// A cell with a count and, behind it, a bar of its share of `most`.
pub fn bar_cell(value: Option<u64>, most: u64) -> Markup {
    html! {
        @if let Some(value) = value {
            td.number.share style=(share(value, most)) {
                (grouped(value))
            }
        } @else { td {} }
    }
}

/// The style that sets the length of a bar.
pub fn share(value: u64, most: u64) -> String {
    format!("--share:{}%", (value as f64 * 100.0 / most.max(1) as f64).ceil())
}

/// A row of large figures, each a value and what it is.
pub fn figures(figures: &[(String, &str)]) -> Markup {
    html! { @if !figures.is_empty() { ul.figures { @for (value, name) in figures { li { b { (value) } (name) } } } } }
}

pub fn facts(facts: &[(&str, String)]) -> Markup {
    html! { dl.facts { @for (name, value) in facts { dt { (name) } dd { code { (value) } } } } }
}

/// HTML that the browser does not parse until the script asks for it. Escaped text holds no `<`, so
/// nothing in it can end the element.
pub fn deferred(name: &str, title: &str, content: Markup) -> Markup {
    html! { script type="text/html" data-name=(name) data-title=(title) { (content) } }
}

/// JSON that is safe as the content of a `<script>` element: no tag or comment can start in it.
pub fn script_json(value: &impl Serialize) -> Markup {
    let json = serde_json::to_string(value).expect("the page's data has only strings for keys");
    PreEscaped(json.replace('<', "\\u003c"))
}

/// Joins modules into one. A page that opens from disk cannot import, so they share one scope; each
/// must come after those whose values it needs while it loads.
fn bundle(modules: &[&str]) -> String {
    let mut in_import = false;
    let lines = modules.iter().flat_map(|module| module.lines()).filter(|line| {
        let dropped = in_import || line.starts_with("import ");
        in_import = dropped && !line.ends_with(';');
        !dropped
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}
