//! A build as targets, libraries, link steps and tests. Each kind of build is read into this model, and
//! nothing outside `builds` knows the kinds.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::module::{Binding, Module};
use crate::program::Program;
use crate::run::{Link, Run};

#[derive(Clone, Debug, Default)]
pub struct Project {
    targets: Vec<Target>,
}

/// A target of one project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetId(usize);

/// An executable, a library, or a lone file that may be either.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Target {
    pub name: String,
    pub modules: Vec<Module>,
    /// The project's libraries that it links.
    pub libraries: Vec<TargetId>,
    pub link: Link,
    pub tests: Vec<Test>,
    pub(crate) binding: Binding,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Test {
    pub name: String,
    pub run: Run,
}

impl Target {
    pub fn new(name: String, modules: Vec<Module>) -> Self {
        Self {
            name,
            modules,
            libraries: Vec::new(),
            link: Link::default(),
            tests: Vec::new(),
            binding: Binding::Whole,
        }
    }
}

impl Test {
    pub fn new(name: String, run: Run) -> Self {
        Self { name, run }
    }
}

impl Project {
    pub fn add(&mut self, target: Target) -> TargetId {
        self.targets.push(target);
        TargetId(self.targets.len() - 1)
    }

    /// The id of the target that is added after so many others.
    pub(crate) fn id_after(&self, others: usize) -> TargetId {
        TargetId(self.targets.len() + others)
    }

    /// A program for each test, and one for each target that has none and that no other links. A program has
    /// the modules and the link flags of its libraries too.
    pub fn programs(&self) -> Vec<Program> {
        let linked: BTreeSet<TargetId> = self.targets.iter().flat_map(|it| &it.libraries).copied().collect();
        let mut runs = Vec::new();
        for (index, target) in self.targets.iter().enumerate() {
            let id = TargetId(index);
            runs.extend(target.tests.iter().map(|test| (id, &test.name, test.run.clone())));
            runs.extend(
                (target.tests.is_empty() && !linked.contains(&id))
                    .then(|| (id, &target.name, Run::default())),
            );
        }
        let programs = runs.into_par_iter().map(|(id, name, run)| self.program(id, name, run));
        programs.filter(|program| !program.modules.is_empty()).collect()
    }

    fn program(&self, id: TargetId, name: &str, run: Run) -> Program {
        let (mut modules, mut link) = (Vec::new(), Link::default());
        let mut names = BTreeSet::new();
        for (index, (target, binding)) in self.with_libraries(id).into_iter().enumerate() {
            for module in &target.modules {
                let is_new = names.insert(module.name.clone());
                let name =
                    if is_new { module.name.clone() } else { format!("{}/{}", target.name, module.name) };
                let may_be_shared = index > 0 || module.foreign_flags || target.tests.len() > 1;
                modules.push(Module { name, binding, may_be_shared, ..module.clone() });
            }
            link.flags.extend(target.link.flags.iter().cloned());
            link.dynamic |= target.link.dynamic;
            link.lto_flag = link.lto_flag.or_else(|| target.link.lto_flag.clone());
        }
        Program::new(name.to_owned(), modules, link, run)
    }

    /// The target, and then all that it links directly or not, each once. Objects that go into a library are
    /// linked as that is.
    fn with_libraries(&self, id: TargetId) -> Vec<(&Target, Binding)> {
        let (mut found, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), vec![(id, Binding::Whole)]);
        while let Some((id, outer)) = pending.pop() {
            if let Some(target) = self.targets.get(id.0).filter(|_| seen.insert(id)) {
                let binding = if target.binding == Binding::Whole { outer } else { target.binding };
                found.push((target, binding));
                pending.extend(target.libraries.iter().rev().map(|&library| (library, binding)));
            }
        }
        found
    }
}

impl FromIterator<Target> for Project {
    fn from_iter<I: IntoIterator<Item = Target>>(targets: I) -> Self {
        Self { targets: targets.into_iter().collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::Language;

    fn target(name: &str, libraries: &[TargetId], tests: &[&str]) -> Target {
        let module = Module::lone(format!("/absent/{name}.c").as_ref(), Language::C);
        Target {
            libraries: libraries.to_vec(),
            link: Link { flags: vec![format!("-l{name}-needs")], ..Link::default() },
            tests: tests.iter().map(|&test| Test::new(test.to_owned(), Run::default())).collect(),
            ..Target::new(name.to_owned(), vec![module])
        }
    }

    #[test]
    fn each_test_is_a_program_with_its_libraries_once() {
        let mut project = Project::default();
        let base = project.add(target("base", &[], &[]));
        let parser = project.add(target("parser", &[base], &[]));
        project.add(target("tool", &[parser, base], &["short", "long"]));
        project.add(target("unused", &[], &[]));
        let programs = project.programs();
        let describe = |program: &Program| {
            let modules: Vec<&str> = program.modules.iter().map(|module| module.name.as_str()).collect();
            format!("{}: {}", program.name, modules.join(" "))
        };
        assert_eq!(
            programs.iter().map(describe).collect::<Vec<_>>(),
            ["short: tool.c parser.c base.c", "long: tool.c parser.c base.c", "unused: unused.c"]
        );
        assert_eq!(programs[0].link.flags, ["-ltool-needs", "-lparser-needs", "-lbase-needs"]);
    }
}
