//! `passmap conflicts`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use passmap_differ::{ModuleConflicts, ShownConflict, module_conflicts};
use passmap_support::words::count;
use serde_json::{Value, json};

use crate::Status;
use crate::ir_input::{Reader, Scope, warn_of_undefined};
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// The module that both sides started from
    #[arg(id = "BASE")]
    base: PathBuf,
    /// One changed version of it
    left: PathBuf,
    /// The other
    right: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    reader: Reader,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let load = |path| {
        args.reader.module(path, args.scope.debug_info).inspect(|module| warn_of_undefined(path, module))
    };
    let modules = [load(&args.base)?, load(&args.left)?, load(&args.right)?];
    let known: Vec<_> = modules.iter().flat_map(|module| args.scope.names_in(module)).collect();
    args.scope.check(&known)?;
    let found = module_conflicts(&modules[0], &modules[1], &modules[2], &args.scope.options(&known));
    match args.format {
        Format::Text => output::print(&text(&found, &args.base))?,
        Format::Json => {
            let conflicts: Vec<Value> = found.list.iter().map(conflict_json).collect();
            output::print_json(&json!({"size": found.size, "shared": found.shared, "conflicts": conflicts}))?;
        }
    }
    Ok(if found.list.is_empty() { Status::Fine } else { Status::Found })
}

fn conflict_json(conflict: &ShownConflict) -> Value {
    let [base, left, right] = &conflict.code;
    json!({
        "function": conflict.name, "rule": conflict.rule.number(), "rule_name": conflict.rule.name(),
        "size": conflict.size, "block": conflict.block, "line": conflict.line,
        "base": base, "left": left, "right": right,
    })
}

fn text(found: &ModuleConflicts, base: &Path) -> String {
    let bold = Style::new().bold();
    let sides = [
        ("base", Style::new(), "(nothing)"),
        ("left", AnsiColor::Yellow.on_default(), "(removed)"),
        ("right", AnsiColor::Cyan.on_default(), "(removed)"),
    ];
    let printable = |text: &str| output::printable(&text.replace('\t', " "));
    let mut out = String::new();
    for conflict in &found.list {
        let place = conflict.line.map(|line| format!("{}:{line}: ", base.display())).unwrap_or_default();
        let block = conflict.block.as_ref().map(|block| format!(", block {block}")).unwrap_or_default();
        let (name, rule) = (printable(&format!("{}{block}", conflict.spelling)), conflict.rule);
        let _ = writeln!(
            out,
            "{bold}{place}{name}: {}{bold:#} (rule {}, size {})",
            rule.phrase(),
            rule.number(),
            conflict.size
        );
        for ((side, style, absent), lines) in sides.iter().zip(&conflict.code) {
            if lines.is_empty() {
                let _ = writeln!(out, "  {style}{side:5} | {absent}{style:#}");
            }
            for line in lines {
                let _ = writeln!(out, "  {style}{side:5} | {}{style:#}", printable(line));
            }
        }
        out.push('\n');
    }
    let verdict = match found.list.len() {
        0 => "no conflict".to_owned(),
        number => format!("{} of size {}", count(number as u64, "conflict"), found.size),
    };
    out + &format!("{verdict}; {} shared\n", count(found.shared as u64, "edit"))
}
