//! Fair samples of programs and modules, for work that cannot take them all.

use passmap_support::Digest;

use crate::{Module, Program};

/// In bytes of source: what starting the tools costs, and for C++ its headers.
const OVERHEAD_OF_C: u64 = 5_000;
const OVERHEAD_OF_CXX: u64 = 30_000;

impl Program {
    /// In an order that owes nothing to their folders or sizes, and is the same on every machine.
    pub fn shuffled(programs: &[Self]) -> Vec<&Self> {
        let mut shuffled = Vec::from_iter(programs);
        shuffled.sort_by_cached_key(|program| Digest::of(&program.name));
        shuffled
    }

    /// A program for each module to study, in such an order.
    pub fn shuffled_modules(programs: &[Self]) -> Vec<Self> {
        let alone = |program: &Self, module: &Module| {
            let (name, modules) = (program.name.clone(), vec![module.clone()]);
            let (link, run) = Default::default();
            Self { name, digest: program.digest, weight: module.weight(), modules, link, run }
        };
        let mut all = Vec::from_iter(
            programs.iter().flat_map(|it| it.own_modules().map(move |module| alone(it, module))),
        );
        all.sort_by_cached_key(|it| Digest::of(&it.name).and(&it.modules[0].name));
        all
    }

    /// Grows as the time to compile its own modules does, more nearly than [`Self::weight`].
    pub fn effort(&self) -> u64 {
        self.own_modules()
            .map(|it| it.weight() + if it.is_cxx() { OVERHEAD_OF_CXX } else { OVERHEAD_OF_C })
            .sum()
    }
}
