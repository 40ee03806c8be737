//! `passmap diff --git`, as Git's external diff driver.
//!
//! Git stops at the first driver that fails, and shows nothing that the driver does not. So what a diff of
//! IR cannot show is shown as a diff of lines.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::bail;
use similar::{ChangeTag, TextDiff};

use super::{Args, Format, Pair, compare, show};
use crate::output::{self, printable, printable_lines};

/// Past this, a diff of lines is still correct, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(5);

/// How the comments that LLVM writes itself begin. They only repeat what the IR says.
const GENERATED: [&str; 3] = ["; preds = ", "; Function Attrs: ", "; ModuleID = "];

/// Puts `--` before the arguments that Git appends, of which any path may start with `-`.
pub fn mark_git_operands(arguments: &mut Vec<OsString>) {
    let Some(flag) = arguments.iter().position(|word| word == "--git") else { return };
    let is_id = |word: &OsStr| word == "." || word.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
    // The path, then a file, its hash and its mode for each side; after a rename, one or two more.
    let mut starts = (7..=9).filter_map(|count| arguments.len().checked_sub(count));
    let start =
        starts.find(|&at| at > flag && [2, 3, 5, 6].iter().all(|field| is_id(&arguments[at + field])));
    // For an unmerged path there is only the path.
    let unmerged =
        std::env::var_os("GIT_DIFF_PATH_TOTAL").map(|_| arguments.len() - 1).filter(|&at| at > flag);
    if let Some(start) = start.or(unmerged).filter(|&at| !arguments[..at].contains(&"--".into())) {
        arguments.insert(start, "--".into());
    }
}

pub(super) fn run(args: &Args) -> anyhow::Result<()> {
    let (name, files, modes, new_name) = match &args.paths[..] {
        [name] => return output::print(&format!("* Unmerged path {}\n", printable(&name.to_string_lossy()))),
        [name, before, _, old_mode, after, _, new_mode, rest @ ..] => {
            (name, [before, after], [old_mode, new_mode], rest.first().unwrap_or(name))
        }
        _ => bail!("--git is for Git to call: git config diff.llvm.command 'passmap diff --git'"),
    };
    // A file that is called `-` is not standard input.
    let files = files.map(|file| if file == Path::new("-") { PathBuf::from("./-") } else { file.clone() });
    let labels = [("a", name), ("b", new_name)].map(|(side, name)| format!("{side}/{}", name.display()));
    let pair = Pair { name: Some(name.display().to_string()), labels, files: files.clone().map(Some) };
    let header = show::header(&pair);
    let labels = pair.labels.clone();
    let compared = compare(pair, args, false).inspect_err(|error| {
        // Git's copies have names that the user never sees.
        let rename = |message: String, (file, label): (&PathBuf, &String)| {
            if file.is_absolute() { message.replace(&*file.to_string_lossy(), label) } else { message }
        };
        let message = files.iter().zip(&labels).fold(format!("{error:#}"), rename);
        output::warning(format_args!("{message}; this file is not compared as IR"));
    });
    let has_edits = compared.as_ref().is_ok_and(|file| !file.diff.is_empty());
    let is_compared = compared.is_ok();
    let shows_rest = args.format == Format::Text && (args.scope.is_whole() || !is_compared);
    if let Some(file) = compared.ok().filter(|_| has_edits || !shows_rest) {
        show::all(&[file], args, false)?;
    }
    if !shows_rest {
        return Ok(());
    }

    let mut rest = String::new();
    if modes[0] != modes[1] && !modes.contains(&&".".into()) {
        let _ = writeln!(rest, "old mode {}\nnew mode {}", modes[0].display(), modes[1].display());
    }
    match files.each_ref().map(|file| args.reader.text(file)) {
        [Ok(old), Ok(new)] if has_edits => rest += &lines("Comments", &comments(&old), &comments(&new), args),
        [Ok(old), Ok(new)] if is_compared => {
            rest += &lines("The IR is equivalent. Its text", &old, &new, args)
        }
        [Ok(old), Ok(new)] => rest += &lines("The text", &old, &new, args),
        _ => rest += "The files cannot be read as text.\n",
    }
    let needs_header = !has_edits && (!rest.is_empty() || name != new_name);
    output::print(&if needs_header { header + &rest } else { rest })
}

/// The comments that a person wrote, one to a line.
fn comments(text: &str) -> String {
    let mut found = String::new();
    let mut end = 0;
    for token in passmap_ir::tokens(text).chain(std::iter::once(text.len()..text.len())) {
        let lines = text[end..token.start].split(['\n', '\r']).map(str::trim);
        for line in lines.filter(|line| !line.is_empty() && !GENERATED.iter().any(|it| line.starts_with(it)))
        {
            found.extend([line, "\n"]);
        }
        end = token.end;
    }
    found
}

/// A diff of lines under a title, or nothing if there is no difference.
fn lines(subject: &str, old: &str, new: &str, args: &Args) -> String {
    if old == new {
        return String::new();
    }
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
    let (removed, added) = (count(ChangeTag::Delete), count(ChangeTag::Insert));
    let bold = Style::new().bold();
    let mut out = format!("{bold}{subject} changed, in lines: -{removed} +{added}{bold:#}\n");
    for hunk in diff.unified_diff().context_radius(args.context.min(old.len() + new.len())).iter_hunks() {
        if args.stat {
            break;
        }
        let _ = writeln!(out, "{bold}{}{bold:#}", hunk.header());
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Delete => AnsiColor::Red.on_default(),
                ChangeTag::Insert => AnsiColor::Green.on_default(),
                ChangeTag::Equal => Style::new(),
            };
            let line = printable_lines(change.value().trim_end_matches('\n'));
            let _ = writeln!(out, "{style}{}{line}{style:#}", change.tag());
        }
    }
    out + "\n"
}
