//! What the experiments work on: the modules of one executable, with one way to run it.

use passmap_support::Digest;

use crate::module::Module;
use crate::run::{Link, Run};

/// One input: a module, or the modules of a `corpus.yaml` entry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// Unique among the inputs, and free of the machine's paths.
    pub name: String,
    /// Of its sources, its own headers, its flags and how it runs. It does not depend on the toolchain.
    pub digest: Digest,
    /// A guess at the work it takes, for sharing programs out: about its bytes of source.
    pub weight: u64,
    pub modules: Vec<Module>,
    pub link: Link,
    pub run: Run,
}

impl Program {
    pub(crate) fn new(name: String, modules: Vec<Module>, link: Link, run: Run) -> Self {
        let digest = modules.iter().fold(run.digest(&link), |digest, module| digest.with(module.digest()));
        Self { name, digest, weight: modules.iter().map(Module::weight).sum(), modules, link, run }
    }
}
