//! The three forms of a diff's output.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::Style;
use passmap_differ::{
    Explanation, SCRIPT_VERSION, Script, SymbolDiff, SymbolScript, render_function, render_rows,
};
use passmap_reports::FileDiff;
use passmap_support::words::count;
use serde::Serialize;

use super::{Args, Compared, Format, Pair};
use crate::output;

pub fn all(files: &[Compared], args: &Args, are_folders: bool) -> anyhow::Result<()> {
    match args.format {
        Format::Text => text(files, args),
        Format::Json => json(files, args, are_folders),
        Format::Html => output::print_data(&html(files, args.context)),
    }
}

/// The two lines that name the files.
pub fn header(pair: &Pair) -> String {
    let bold = bold(has_colour());
    let [before, after] = pair.labels.each_ref().map(|label| output::printable(label));
    format!("{bold}--- {before}{bold:#}\n{bold}+++ {after}{bold:#}\n")
}

/// Like diff(1), it is empty where nothing differs, unless a summary was asked for.
fn text(files: &[Compared], args: &Args) -> anyhow::Result<()> {
    const PIECE: usize = 1 << 16;
    let colour = has_colour();
    let bold = bold(colour);
    let mut out = String::new();
    for file in files.iter().filter(|file| !file.diff.is_empty() || file.pair.files.contains(&None)) {
        if !args.stat || file.pair.name.is_some() {
            out += &header(&file.pair);
        }
        for names in file.diff.renames() {
            let [old, new] = names.each_ref().map(|it| output::printable(it.spelling()));
            let _ = writeln!(out, "renamed {old} to {new}");
        }
        if args.stat {
            stat(&file.diff.symbols, &mut out);
        } else {
            for symbol in &file.diff.symbols {
                if out.len() > PIECE {
                    output::print(&out)?;
                    out.clear();
                }
                symbol_text(symbol, args, colour, &mut out);
            }
        }
        out.push('\n');
    }
    let symbols = || files.iter().flat_map(|file| &file.diff.symbols);
    if args.explain {
        for (change, tally) in explanation(files).iter() {
            let _ = writeln!(out, "{} ({})", change.sentence(tally.count), count(tally.edits as u64, "edit"));
        }
    }
    if !out.is_empty() || args.stat || args.explain {
        let is_function = |symbol: &&SymbolDiff| symbol.symbol().kind() == passmap_ir::SymbolKind::Function;
        let functions = symbols().filter(is_function).count();
        let places = [(functions, "function"), (symbols().count() - functions, "global")];
        let places: Vec<_> =
            places.iter().filter(|(number, _)| *number > 0).map(|&(n, noun)| count(n as u64, noun)).collect();
        let places = if places.is_empty() { String::new() } else { format!(" in {}", places.join(" and ")) };
        let renames = files.iter().map(|file| file.diff.renames().len() as u64).sum();
        let renames =
            if renames == 0 { String::new() } else { format!(", counting {}", count(renames, "new name")) };
        let distance = files.iter().map(|file| file.diff.distance()).sum::<usize>();
        let _ = writeln!(out, "{bold}distance {distance}{bold:#}{places}{renames}");
    }
    output::print(&out)
}

fn json(files: &[Compared], args: &Args, are_folders: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Explained<T> {
        #[serde(flatten)]
        diff: T,
        #[serde(skip_serializing_if = "Option::is_none")]
        explanation: Option<Vec<serde_json::Value>>,
    }
    let explanation = args.explain.then(|| {
        let entry = |(change, tally): (passmap_differ::Change, passmap_differ::Tally)| {
            serde_json::json!({"kind": change.name(), "phrase": change.phrase(), "count": tally.count, "edits": tally.edits})
        };
        explanation(files).iter().map(entry).collect()
    });
    match files {
        [file] if !are_folders => output::print_json(&Explained { diff: &file.script, explanation }),
        _ => output::print_json(&Explained { diff: Folders::new(files), explanation }),
    }
}

fn html(files: &[Compared], context: usize) -> String {
    let shown = files.iter().filter(|file| files.len() == 1 || !file.diff.is_empty());
    let labelled: Vec<_> = shown.map(|file| (&file.pair.labels, &file.diff)).collect();
    let files: Vec<_> =
        labelled.iter().map(|([before, after], diff)| FileDiff { before, after, diff }).collect();
    passmap_reports::diff_page(&files, context)
}

fn explanation(files: &[Compared]) -> Explanation {
    let mut sum = Explanation::default();
    files.iter().for_each(|file| sum.add(&file.diff.explain()));
    sum
}

fn symbol_text(symbol: &SymbolDiff, args: &Args, colour: bool, out: &mut String) {
    let bold = bold(colour);
    let lines = match symbol {
        SymbolDiff::Changed { before, after, .. } => format!("-{} +{}", before.line(), after.line()),
        SymbolDiff::Removed(symbol) => format!("-{}", symbol.line()),
        SymbolDiff::Added(symbol) => format!("+{}", symbol.line()),
    };
    let _ = writeln!(out, "\n{bold}@@ {lines} @@ {}: {}{bold:#}", title(symbol), symbol.summary());
    if args.explain && matches!(symbol, SymbolDiff::Changed { .. }) {
        let _ = writeln!(out, "   ; {}", symbol.explain());
    }
    out.push_str(&match symbol {
        SymbolDiff::Changed { before, after, diff } => {
            render_function(before, after, diff, passmap_differ::Style { context: args.context, colour })
        }
        _ => render_rows(&symbol.rows(args.context), colour),
    });
}

fn has_colour() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// Text with no escape at all is printed faster.
fn bold(colour: bool) -> Style {
    if colour { Style::new().bold() } else { Style::new() }
}

fn stat(symbols: &[SymbolDiff], out: &mut String) {
    const WIDEST: usize = 48;
    let width =
        symbols.iter().map(|symbol| title(symbol).chars().count()).max().unwrap_or_default().min(WIDEST);
    for symbol in symbols {
        let detail = match symbol {
            SymbolDiff::Changed { diff, .. } => {
                let mut kinds = BTreeMap::<_, usize>::new();
                diff.edits.iter().for_each(|edit| *kinds.entry(edit.kind()).or_default() += 1);
                let mut parts: Vec<_> =
                    kinds.iter().map(|(kind, number)| format!("{number} {kind}")).collect();
                parts
                    .extend((diff.precision != passmap_differ::Precision::Full).then(|| "coarse".to_owned()));
                parts.join(", ")
            }
            _ => symbol.summary(),
        };
        let _ = writeln!(out, "{:width$} {:>6}  {detail}", title(symbol), symbol.distance());
    }
}

fn title(symbol: &SymbolDiff) -> String {
    let (name, shown) = (symbol.symbol().name(), passmap_ir::demangled(symbol.symbol().name()));
    let path = if shown == name { String::new() } else { format!(" ({shown})") };
    output::printable(&format!("{}{path}", symbol.symbol().spelling()))
}

/// The JSON for two folders. It is a report, and cannot be replayed.
#[derive(Serialize)]
struct Folders<'a> {
    format_version: u32,
    distance: usize,
    files: Vec<File<'a>>,
    functions: Vec<InFile<'a>>,
    globals: Vec<InFile<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a Option<String>,
    status: &'static str,
    distance: usize,
}

#[derive(Serialize)]
struct InFile<'a> {
    file: &'a Option<String>,
    #[serde(flatten)]
    symbol: &'a SymbolScript,
}

impl<'a> Folders<'a> {
    fn new(files: &'a [Compared]) -> Self {
        let gather = |part: fn(&Script) -> &Vec<SymbolScript>| {
            let of_file = |file: &'a Compared| {
                file.script.iter().flat_map(part).map(|symbol| InFile { file: &file.pair.name, symbol })
            };
            files.iter().flat_map(of_file).collect()
        };
        let entry = |file: &'a Compared| {
            let status = match file.pair.files {
                [None, _] => "added",
                [_, None] => "removed",
                _ if file.diff.is_empty() => "equivalent",
                _ => "changed",
            };
            File { path: &file.pair.name, status, distance: file.diff.distance() }
        };
        Self {
            format_version: SCRIPT_VERSION,
            distance: files.iter().map(|file| file.diff.distance()).sum(),
            files: files.iter().map(entry).collect(),
            functions: gather(|script| &script.functions),
            globals: gather(|script| &script.globals),
        }
    }
}
