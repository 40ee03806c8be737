//! Writes lit tests for the groups and regressions of a review.

use std::path::Path;

use passmap_programs::Program;
use passmap_support::files::FileError;
use passmap_support::words::{count, printable};
use passmap_support::{Progress, files};
use rayon::prelude::*;

use super::{Request, Review, Scope, Sides};
use crate::change::{self, Aim};
use crate::reducer::ReduceError;

/// Unless they are chosen, so many of the largest groups get a test, and the worst regression.
const GROUPS: usize = 3;

/// What to reduce.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reducing {
    /// By their numbers, from 1.
    pub groups: Vec<usize>,
    /// Among the regressions, by their symbols or demangled.
    pub functions: Vec<String>,
}

#[derive(Clone, Copy)]
enum Subject {
    Group(usize),
    Regression(usize),
}

impl Review {
    /// Notes each file in its group or regression.
    pub fn reduce<E: From<ReduceError> + From<FileError> + From<passmap_programs::Error>>(
        &mut self,
        request: &Request,
        scope: Scope,
        wanted: &Reducing,
        folder: &Path,
        progress: &dyn Progress,
    ) -> Result<(), E> {
        let (sides, subjects) = (Sides::new(request, scope.edits)?, self.subjects(wanted, progress));
        progress.stage("reducing", subjects.len() as u64);
        let reduce = |&subject: &Subject| {
            let test = self.source(subject).and_then(|([program, module, function], aim)| {
                let program: &Program = scope.programs.iter().find(|it| it.name == *program)?;
                let unit = sides.units(program).into_iter().find(|it| it.modules[0].name == *module)?;
                let majors = unit.arms.map(|arm| arm.opt.toolchain().major());
                let input = &sides.compile(&unit).ok()?[usize::from(majors[1] < majors[0])];
                change::reduce(unit.arms, &input.bitcode, function, &aim).transpose()
            });
            progress.advance(1);
            test.transpose()
        };
        let tests = subjects.par_iter().with_max_len(1).map(reduce).collect::<Result<Vec<_>, _>>()?;
        for (subject, test) in subjects.into_iter().zip(tests) {
            let (name, file) = match subject {
                Subject::Group(index) => (format!("group-{}", index + 1), &mut self.groups[index].test),
                Subject::Regression(index) => {
                    (format!("regression-{}", index + 1), &mut self.regressions[index].test)
                }
            };
            let Some(test) = test else {
                progress.warn(&format!(
                    "{} gets no test: alone, its function does not show it",
                    name.replace('-', " ")
                ));
                continue;
            };
            let path = folder.join(name).with_extension("ll");
            files::write_atomic(&path, test.text)?;
            *file = Some(path.display().to_string());
        }
        Ok(())
    }

    fn subjects(&self, wanted: &Reducing, progress: &dyn Progress) -> Vec<Subject> {
        let mut subjects = Vec::new();
        if wanted.groups.is_empty() && wanted.functions.is_empty() {
            let mut largest = Vec::from_iter(0..self.groups.len());
            largest.sort_by_key(|&index| std::cmp::Reverse(self.groups[index].totals.places));
            subjects.extend(largest.into_iter().take(GROUPS).map(Subject::Group));
            subjects.extend(self.regressions.first().map(|_| Subject::Regression(0)));
        }
        for &number in &wanted.groups {
            match number.checked_sub(1).filter(|&index| index < self.groups.len()) {
                Some(index) => subjects.push(Subject::Group(index)),
                None => progress.warn(&format!(
                    "there is no group {number} among {}",
                    count(self.groups.len() as u64, "group")
                )),
            }
        }
        for name in &wanted.functions {
            let meant = passmap_ir::names_meant(name, self.regressions.iter().map(|it| it.function.as_str()));
            match self.regressions.iter().position(|it| meant.contains(&it.function)) {
                Some(index) => subjects.push(Subject::Regression(index)),
                None => {
                    progress.warn(&format!("`{}` is not among the functions that got worse", printable(name)))
                }
            }
        }
        subjects
    }

    /// The program, the module and the function.
    fn source(&self, subject: Subject) -> Option<([&String; 3], Aim)> {
        Some(match subject {
            Subject::Group(index) => {
                let it = self.groups[index].example.as_ref()?;
                ([&it.program, &it.module, &it.function], Aim::Pattern(it.pattern.clone()))
            }
            Subject::Regression(index) => {
                let it = &self.regressions[index];
                ([&it.program, &it.module, &it.function], Aim::Regression)
            }
        })
    }
}
