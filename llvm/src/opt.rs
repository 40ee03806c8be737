//! A toolchain with its plugins, flags and limits: all that decides what a pass does.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use passmap_support::process::{self, Limits};
use passmap_support::{Digest, shell};

use crate::toolchain::single_library;
use crate::worker::Pool;
use crate::{Catalog, Error, Fault, OptSettings, Toolchain};

/// Runs passes. Clones are cheap and share their workers.
#[derive(Clone)]
pub struct Opt(Arc<Shared>);

struct Shared {
    toolchain: Toolchain,
    settings: OptSettings,
    catalog: OnceLock<Catalog>,
    build: Digest,
    plugin_digests: Vec<Digest>,
    pool: Pool,
    pass_nanoseconds: AtomicU64,
    idle_times: Mutex<HashMap<Digest, Duration>>,
}

impl Opt {
    /// Fails if `opt` cannot load a plugin or does not know a flag.
    pub fn new(toolchain: Toolchain, mut settings: OptSettings) -> Result<Self, Error> {
        for plugin in &mut settings.plugins {
            // Given a bare file name, `opt` would search the library path.
            *plugin = std::path::absolute(&*plugin).map_err(Error::io("find the plugin", &*plugin))?;
        }
        let digest = |action, path: &Path| Digest::of_file(path).map_err(Error::io(action, path));
        let plugin_digests =
            settings.plugins.iter().map(|p| digest("read the plugin", p)).collect::<Result<_, _>>()?;
        let libraries = toolchain.linked_libraries();
        let mut build = digest("read", toolchain.opt())?;
        for library in &libraries {
            build = build.with(digest("read", library)?);
        }
        let pool = Pool::new(single_library(&libraries), &settings);
        let (catalog, pass_nanoseconds, idle_times) = Default::default();
        let opt = Self(Arc::new(Shared {
            toolchain,
            settings,
            catalog,
            build,
            plugin_digests,
            pool,
            pass_nanoseconds,
            idle_times,
        }));
        let catalog = Catalog::parse(&opt.ask(opt.command().arg("-print-passes"), false)?);
        opt.0.catalog.get_or_init(|| catalog);
        if !(opt.settings().plugins.is_empty() && opt.settings().flags.is_empty()) {
            // Plugins are loaded, and some flags read, only when there is a pipeline to build.
            opt.ask(opt.command().args(["-passes=verify", "-disable-output"]), false)?;
        }
        Ok(opt)
    }

    pub fn toolchain(&self) -> &Toolchain {
        &self.0.toolchain
    }

    pub fn settings(&self) -> &OptSettings {
        &self.0.settings
    }

    pub fn catalog(&self) -> &Catalog {
        self.0.catalog.get_or_init(Catalog::default)
    }

    /// The content of `opt` and of LLVM's libraries.
    pub fn build(&self) -> Digest {
        self.0.build
    }

    /// The content of each plugin.
    pub fn plugin_digests(&self) -> &[Digest] {
        &self.0.plugin_digests
    }

    /// The cache key of the build, the flags, the limits and the plugins.
    pub fn identity(&self) -> Digest {
        self.plugin_digests().iter().fold(self.identity_without_plugins(), |key, &plugin| key.with(plugin))
    }

    /// The cache key of running `pipeline`. Plugins count only where it may run one of their passes,
    /// so rebuilding a plugin keeps the results of LLVM's own.
    pub fn identity_for(&self, pipeline: &str) -> Digest {
        if self.needs_plugins(pipeline) { self.identity() } else { self.identity_without_plugins() }
            .and(pipeline)
    }

    /// `opt` with the plugins and flags.
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.toolchain().opt());
        for plugin in &self.settings().plugins {
            if self.toolchain().major() < 15 {
                // LLVM 14 registers a plugin's own options only when it is loaded the old way too.
                command.arg(format!("-load={}", plugin.display()));
            }
            command.arg(format!("-load-pass-plugin={}", plugin.display()));
        }
        // Symbolising the stack dump of a crash takes far longer than the run.
        command.args(&self.settings().flags).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    /// Runs a nested pipeline, which may be empty, on bitcode or text in a process of `opt`. The
    /// bitcode that it returns keeps the order of use lists, which some passes depend on.
    pub fn bitcode(&self, module: &[u8], pipeline: &str) -> Result<Vec<u8>, Fault> {
        self.run(module, pipeline, &["-preserve-bc-uselistorder"])
    }

    /// As [`Self::bitcode`], giving text.
    pub fn text(&self, module: &[u8], pipeline: &str) -> Result<String, Fault> {
        self.run(module, pipeline, &["-S"]).map(into_text)
    }

    /// As [`Self::text`], with the order of use lists: passes do to it just what they do to the bitcode.
    pub fn exact_text(&self, module: &[u8], pipeline: &str) -> Result<String, Fault> {
        self.run(module, pipeline, &["-S", "-preserve-ll-uselistorder"]).map(into_text)
    }

    /// A shell command that runs `pipeline` on the file `input` and writes the text to `output`.
    pub fn shell_text(&self, pipeline: &str, input: &str, output: &str) -> String {
        shell::shell_text(self.command().args([&passes_flag(pipeline), "-S", input, "-o", output]))
    }

    /// Whether sessions keep LLVM resident. They do not where `opt` has no shared library, or a flag
    /// is one of `opt`'s own.
    pub fn is_resident(&self) -> bool {
        self.pool().take().map(|worker| self.pool().give_back(worker)).is_some()
    }

    /// The CPU time that resident workers have spent inside LLVM's pass manager so far.
    pub fn time_in_passes(&self) -> Duration {
        Duration::from_nanos(self.0.pass_nanoseconds.load(Ordering::Relaxed))
    }

    pub(crate) fn add_time_in_passes(&self, nanoseconds: u64) {
        self.0.pass_nanoseconds.fetch_add(nanoseconds, Ordering::Relaxed);
    }

    /// How long `opt` takes to start, read `module` and print it.
    pub(crate) fn idle_time(&self, module: &[u8]) -> Result<Duration, Fault> {
        let (known, key) =
            (|| self.0.idle_times.lock().unwrap_or_else(PoisonError::into_inner), Digest::of(module));
        if let Some(&time) = known().get(&key) {
            return Ok(time);
        }
        let start = Instant::now();
        self.text(module, "")?;
        let time = start.elapsed();
        Ok(*known().entry(key).or_insert(time))
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Plugins can add passes to `default<...>`, which the catalogue does not list either.
    pub fn needs_plugins(&self, pipeline: &str) -> bool {
        let unlisted = |pass: &crate::Element| {
            [pass.name.clone(), pass.head()]
                .iter()
                .all(|name| self.catalog().passes_named(name).next().is_none())
        };
        !self.settings().plugins.is_empty()
            && crate::Pipeline::parse(pipeline)
                .map_or(true, |p| p.leaves().iter().any(|leaf| unlisted(leaf.pass)))
    }

    /// Whether `opt` can build the pipeline, or else why not.
    pub(crate) fn check(&self, pipeline: &str) -> Result<(), String> {
        match self.run(b"", pipeline, &["-disable-output"]) {
            // Only a refusal counts: a pass that fails on the empty module is still a pass.
            Err(fault) => {
                match fault.message.split_once(&format!("{}: ", self.toolchain().opt().display())) {
                    Some((_, reason)) => Err(reason.trim().to_owned()),
                    None => Ok(()),
                }
            }
            Ok(_) => Ok(()),
        }
    }

    /// What `command` prints. With `output_suffices`, it may fail after printing.
    pub(crate) fn ask(&self, command: &mut Command, output_suffices: bool) -> Result<String, Error> {
        let finished = process::run(command, b"", Limits::default())
            .map_err(Error::io("run", self.toolchain().opt()))?;
        let ignored_plugin = String::from_utf8_lossy(&finished.stderr).contains("Request ignored");
        if !ignored_plugin && (finished.succeeded() || (output_suffices && !finished.stdout.is_empty())) {
            return Ok(into_text(finished.stdout));
        }
        Err(Error::OptFailed { command: shell::shell_text(command), message: Fault::of(&finished).message })
    }

    fn identity_without_plugins(&self) -> Digest {
        let OptSettings { flags, limits, backend, .. } = self.settings();
        self.build().and(format!("{flags:?} {limits:?} {backend:?}"))
    }

    fn run(&self, module: &[u8], pipeline: &str, arguments: &[&str]) -> Result<Vec<u8>, Fault> {
        let mut command = self.command();
        command.arg(passes_flag(pipeline)).args(arguments);
        let finished =
            process::run(&mut command, module, self.settings().limits).map_err(Fault::interrupted)?;
        if finished.succeeded() { Ok(finished.stdout) } else { Err(Fault::of(&finished)) }
    }
}

fn passes_flag(pipeline: &str) -> String {
    format!("-passes={}", if pipeline.is_empty() { "verify" } else { pipeline })
}

pub(crate) fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}
