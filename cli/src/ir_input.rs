//! Reads the IR files of `diff`, `patch` and `conflicts`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use passmap_differ::Options;
use passmap_ir::{DebugInfo, MAX_SIZE, Module, SymbolKind, demangled, names_meant};

use crate::output;

#[derive(clap::Args)]
pub struct Reader {
    /// The LLVM that reads bitcode [default: the one that wrote it, or else the newest]
    #[arg(long, value_name = "VERSION|PATH")]
    llvm: Option<String>,
}

impl Reader {
    pub fn module(&self, path: &Path, debug_info: bool) -> anyhow::Result<Module> {
        let name = path.display();
        let text = self.text(path)?;
        let module =
            passmap_ir::parse_with(text, if debug_info { DebugInfo::Keep } else { DebugInfo::Ignore });
        module.map_err(|error| anyhow!("{name}:{error}"))
    }

    pub fn text(&self, path: &Path) -> anyhow::Result<String> {
        let text = || anyhow::Ok(passmap_llvm::ir_text(read(path)?, self.llvm.as_deref())?);
        text().map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
    }
}

/// What to compare.
#[derive(clap::Args)]
pub struct Scope {
    /// Compare only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Count debug locations, records and metadata
    #[arg(long)]
    pub debug_info: bool,
}

impl Scope {
    /// A name may also be spelt as in the IR, or be demangled.
    pub fn options(&self, known: &[String]) -> Options {
        let meant =
            self.functions.iter().flat_map(|name| names_meant(name, known.iter().map(String::as_str)));
        Options { functions: BTreeSet::from_iter(meant).into_iter().collect() }
    }

    pub fn is_whole(&self) -> bool {
        self.functions.is_empty()
    }

    /// The names that `options` and `check` need from a module.
    pub fn names_in(&self, module: &Module) -> Vec<String> {
        let functions = module.symbols().iter().filter(|symbol| symbol.kind() == SymbolKind::Function);
        functions.filter(|_| !self.functions.is_empty()).map(|function| function.name().to_owned()).collect()
    }

    /// Refuses a function that no input has, since it would pass for unchanged.
    pub fn check(&self, known: &[String]) -> anyhow::Result<()> {
        let Some(name) = self.options(known).functions.into_iter().find(|name| !known.contains(name)) else {
            return Ok(());
        };
        let shown = Vec::from_iter(known.iter().map(|name| demangled(name)));
        match passmap_support::suggest(
            &name,
            known.iter().map(String::as_str).chain(shown.iter().map(|it| &**it)),
        ) {
            Some(nearest) => bail!("no input has a function `{name}`; did you mean `{nearest}`?"),
            None => bail!(
                "no input has a function `{name}`; give the name as the IR has it, or demangled with its namespaces"
            ),
        }
    }
}

pub fn warn_of_undefined(path: &Path, module: &Module) {
    if let Some(name) = module.first_undefined() {
        let path = path.display();
        output::warning(format_args!(
            "{path} does not define `{name}`; what is undefined is not compared by content"
        ));
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let limit = MAX_SIZE as u64;
    let mut bytes = Vec::new();
    let mut size = 0;
    if path == Path::new("-") {
        std::io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        size = file.metadata()?.len();
        if size <= limit {
            bytes.reserve_exact(size as usize);
            file.take(limit + 1).read_to_end(&mut bytes)?;
        }
    }
    (size.max(bytes.len() as u64) <= limit).then_some(bytes).context("it is larger than the limit of 2 GiB")
}
