//! `passmap diff`.

mod folders;
mod git;
mod show;

use std::path::{Path, PathBuf};

use anyhow::bail;
use passmap_differ::{Diff, Script};
use rayon::prelude::*;

use crate::ir_input::{Reader, Scope, warn_of_undefined};
use crate::{Status, output};
pub use git::mark_git_operands;

#[derive(clap::Args)]
pub struct Args {
    /// Two .ll or .bc files, or two folders of them; `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show only the number of edits in each function
    #[arg(long)]
    stat: bool,
    /// Say what the edits amount to: hoisted, folded, inlined and so on
    #[arg(long)]
    explain: bool,
    /// Unchanged lines to show around each change
    #[arg(long, short = 'U', value_name = "LINES", default_value_t = 3)]
    context: usize,
    /// Take the arguments that Git gives an external diff driver, and exit with 0 on a difference
    #[arg(long)]
    git: bool,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    reader: Reader,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// The edits, which `passmap patch` can replay
    Json,
    /// A side-by-side page
    Html,
}

/// Two files to compare. A missing one counts as an empty module.
struct Pair {
    /// The path below two folders, or in a repository.
    name: Option<String>,
    files: [Option<PathBuf>; 2],
    /// What the output calls the files.
    labels: [String; 2],
}

impl Pair {
    fn new(name: Option<String>, files: [Option<PathBuf>; 2]) -> Self {
        let label =
            |file: &Option<PathBuf>| file.as_ref().map_or("/dev/null".into(), |it| it.display().to_string());
        Self { name, labels: files.each_ref().map(label), files }
    }
}

struct Compared {
    pair: Pair,
    diff: Diff,
    script: Option<Script>,
    functions: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    if args.git {
        return git::run(&args).map(|()| Status::Fine);
    }
    let (pairs, are_folders) = match &args.paths[..] {
        [before, after] if before.is_dir() && after.is_dir() => (folders::pairs(before, after)?, true),
        [before, after] => (vec![file_pair(before, after)?], false),
        paths => bail!("expected two files or two folders, and got {}", paths.len()),
    };
    let results: Vec<_> = pairs.into_par_iter().map(|pair| compare(pair, &args, are_folders)).collect();
    let mut compared = Vec::new();
    let mut unreadable = 0;
    for result in results {
        match result {
            Ok(file) => compared.push(file),
            Err(error) if are_folders => {
                output::error(format_args!("{error:#}"));
                unreadable += 1;
            }
            Err(error) => return Err(error),
        }
    }
    if unreadable == 0 {
        args.scope.check(
            &compared.iter_mut().flat_map(|file| std::mem::take(&mut file.functions)).collect::<Vec<_>>(),
        )?;
    }
    // The process ends with the output, and freeing large modules takes a while.
    let compared = &*compared.leak();
    show::all(compared, &args, are_folders)?;
    if unreadable > 0 {
        bail!("{unreadable} of {} files could not be compared", unreadable + compared.len());
    }
    let differs = |file: &Compared| !file.diff.is_empty() || file.pair.files.contains(&None);
    Ok(if compared.iter().any(differs) { Status::Found } else { Status::Fine })
}

/// As with diff(1), a folder beside a file stands for its file of that name.
fn file_pair(before: &Path, after: &Path) -> anyhow::Result<Pair> {
    if before == Path::new("-") && after == Path::new("-") {
        bail!("only one of the two files can be standard input");
    }
    let within = |path: &Path, other: &Path| match other.file_name() {
        Some(name) if path.is_dir() => Some(path.join(name)),
        _ => Some(path.to_owned()),
    };
    Ok(Pair::new(None, [within(before, after), within(after, before)]))
}

fn compare(pair: Pair, args: &Args, are_folders: bool) -> anyhow::Result<Compared> {
    let load = |file: &Option<PathBuf>| {
        let Some(path) = file else { return anyhow::Ok(passmap_ir::parse("")?) };
        args.reader.module(path, args.scope.debug_info)
    };
    let (before, after) = rayon::join(|| load(&pair.files[0]), || load(&pair.files[1]));
    let (before, after) = (before?, after?);
    for (file, module) in pair.files.iter().zip([&before, &after]) {
        file.iter().for_each(|path| warn_of_undefined(path, module));
    }
    let functions: Vec<_> =
        [&before, &after].into_iter().flat_map(|module| args.scope.names_in(module)).collect();
    let diff = passmap_differ::diff(&before, &after, &args.scope.options(&functions));
    let needs_script = args.format == Format::Json && !(are_folders && diff.is_empty());
    let script = needs_script.then(|| Script::new(&before, &after, &diff));
    Ok(Compared { pair, diff, script, functions })
}
