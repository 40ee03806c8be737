//! `passmap import` and `passmap capture`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::bail;
use passmap_programs::Import;
use passmap_study::ToolchainChoice;
use passmap_support::words::count;
use passmap_support::{files, shell};

use crate::Status;
use crate::inputs::SelectionArgs;
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap import build
  passmap import test-suite-build --only Polybench -o polybench.yaml

Other commands also take the build folder itself as an INPUT.")]
pub struct ImportArgs {
    /// A folder that CMake has configured; it need not be built
    #[arg(value_name = "BUILD_DIR")]
    build: PathBuf,
    #[command(flatten)]
    manifest: ManifestArgs,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  passmap capture -- make -B all check
  passmap capture -- cargo build --release")]
pub struct CaptureArgs {
    #[command(flatten)]
    manifest: ManifestArgs,
    /// A command that builds from clean, and may run the tests
    #[arg(value_name = "COMMAND", last = true, required = true)]
    command: Vec<String>,
}

#[derive(clap::Args)]
struct ManifestArgs {
    /// The manifest to write
    #[arg(short, long, value_name = "FILE", default_value = "corpus.yaml")]
    output: PathBuf,
    /// Replace that file even if it was edited, or passmap did not write it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    /// How to print the summary
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn import(args: ImportArgs) -> anyhow::Result<Status> {
    args.manifest.check()?;
    args.manifest.write(Import::of_build(&args.build)?)
}

pub fn capture(args: CaptureArgs) -> anyhow::Result<Status> {
    args.manifest.check()?;
    args.manifest
        .write(Import::of_command(&args.command, &args.manifest.output.with_file_name("passmap-capture"))?)
}

impl ManifestArgs {
    fn check(&self) -> anyhow::Result<()> {
        let path = self.output.display();
        if !self
            .output
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
        {
            bail!("{path} would not be taken for a manifest; give -o a name that ends in .yaml");
        }
        files::check_writable(&self.output)?;
        if !self.force && !Import::may_replace(&self.output) {
            bail!("{path} holds edits that would be lost; name another file with -o, or give --force");
        }
        Ok(())
    }

    fn write(&self, mut import: Import) -> anyhow::Result<Status> {
        import.select(&self.selection.selection())?;
        import.save(&self.output)?;
        import.notes.iter().for_each(output::warning);
        if let Err(error) = ToolchainChoice::default().wanting(import.llvm()) {
            output::warning(error);
        }
        match self.format {
            Format::Text => output::print(&output::printable_lines(&summary(&import, &self.output)))?,
            Format::Json => output::print_json(&serde_json::json!({
                "manifest": self.output.display().to_string(),
                "programs": Vec::from_iter(import.programs()),
                "libraries": Vec::from_iter(import.libraries()),
                "llvm": import.llvm(),
                "left_out": import.left_out,
            }))?,
        }
        Ok(Status::Fine)
    }
}

fn summary(import: &Import, path: &Path) -> String {
    let mut reasons: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    import.left_out.iter().for_each(|it| reasons.entry(&it.reason).or_default().push(&it.name));
    let left_out = reasons.iter().map(|(reason, names)| format!("Left out {}: {reason}\n", names.join(", ")));
    let (programs, libraries) = (import.programs().count() as u64, import.libraries().count() as u64);
    format!(
        "{}Wrote {}: {} and {}{}\nNext: passmap compare O2 O3 {} --counter blocks\n",
        String::from_iter(left_out),
        path.display(),
        count(programs, "program"),
        count(libraries, "library"),
        import.llvm().map(|major| format!(", for LLVM {major}")).unwrap_or_default(),
        shell::quote_path(path)
    )
}
