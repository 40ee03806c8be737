//! What the experiments work on: the modules of one executable, with one way to run it.

use std::collections::BTreeSet;
use std::sync::Arc;

use passmap_support::Digest;

use crate::module::{Merge, Module};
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
    /// With those of its libraries.
    pub modules: Vec<Module>,
    pub link: Link,
    pub run: Run,
}

impl Program {
    /// The modules to study. One that several programs share is the own of the first alone.
    pub fn own_modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| !module.is_borrowed)
    }

    /// Those of [`Self::own_modules`] that come from a build or a library.
    pub fn own_modules_of_builds(&mut self) -> impl Iterator<Item = &mut Module> {
        self.modules.iter_mut().filter(|module| module.may_be_shared && !module.is_borrowed)
    }

    /// Whether some of its code is studied as that of another module or program.
    pub fn borrows(&self) -> bool {
        self.modules.iter().any(|module| module.is_borrowed || !module.repeats.is_empty())
    }

    /// As a link-time pipeline gets it: one module, in which only what is needed from outside is visible. The nested
    /// pipeline `pre_link` runs on each module first. A lone file of IR, or one without `main`, stays as it is.
    pub fn for_link_time(&self, pre_link: &str) -> Self {
        self.merged(pre_link, Some(self.link.clone()))
    }

    /// One module that holds what a nested pipeline makes of each.
    pub fn linked_after(&self, pipeline: &str) -> Self {
        self.merged(pipeline, None)
    }

    /// The modules as the front end writes them, even if the program was merged.
    pub fn sources(&self) -> &[Module] {
        self.modules
            .first()
            .and_then(|first| first.merge.as_ref())
            .map_or(&self.modules, |merge| &merge.parts)
    }

    pub fn is_merged(&self) -> bool {
        self.modules.iter().any(|module| module.merge.is_some())
    }

    /// Leaves each shared module to the first program that has it.
    pub(crate) fn share_out(programs: &mut [Self]) {
        let mut seen = BTreeSet::new();
        for program in programs {
            for module in program.modules.iter_mut().filter(|module| module.may_be_shared) {
                module.is_borrowed = !seen.insert((module.path(), module.flags.clone()));
            }
            program.weight = program.own_modules().map(Module::weight).sum::<u64>().max(1);
        }
    }

    fn merged(&self, pre_link: &str, link: Option<Link>) -> Self {
        let Some(first) = self.modules.first().filter(|_| !self.is_merged()) else { return self.clone() };
        let merge = Merge { parts: self.modules.clone(), pre_link: pre_link.to_owned(), link };
        let module = Module {
            name: if self.modules.len() == 1 { first.name.clone() } else { "merged".to_owned() },
            is_borrowed: self.own_modules().next().is_none(),
            merge: Some(Arc::new(merge)),
            repeats: BTreeSet::new(),
            ..first.clone()
        };
        Self { modules: vec![module], ..self.clone() }
    }

    pub(crate) fn new(name: String, modules: Vec<Module>, link: Link, run: Run) -> Self {
        let digest = modules.iter().fold(run.digest(&link), |digest, module| digest.with(module.digest()));
        Self { name, digest, weight: modules.iter().map(Module::weight).sum(), modules, link, run }
    }
}
