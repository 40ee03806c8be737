//! Shrinks a function that an edit repairs to a small test, with the same cause and no new undefined behaviour.

use std::sync::Arc;

use passmap_llvm::follow::{Orders, Verdict, Weighed, Weight};
use passmap_llvm::{Author, EditedPipeline, Fault, Pipeline, Position, Session};
use passmap_map::repairs::FunctionRepairs;
use passmap_support::{Progress, Silent};
use rayon::prelude::*;

use super::Error;
use super::confirm::Plain;
use super::cutout::Cutout;
use super::edits::Edits;
use super::lab::{Lab, follow};
use super::ranking::{comparable, verdict};
use super::story::{Film, Story};
use super::why::Found;
use super::wording::difference;
use crate::pairs::parse;
use crate::reducer::hazards::Hazards;
use crate::reducer::lit::{self, Invocation};
use crate::reducer::{BEFORE, smaller_first};
use crate::trace;

#[non_exhaustive]
pub struct Reduction {
    pub llvm: String,
    pub pipeline: String,
    pub function: String,
    pub edit: String,
    /// The edit in words.
    pub description: String,
    pub module: String,
    /// The module with RUN and CHECK lines.
    pub test: String,
    pub story: Vec<String>,
    /// Without the edit and with it: the function, its weight, and the arguments of `opt` that give it.
    pub ends: [(String, Weight, Vec<String>); 2],
}

/// What has to stay true of a smaller module.
struct Claim<'a> {
    lab: &'a Lab,
    function: &'a str,
    edits: &'a Edits,
    /// The steps of the story.
    cast: Vec<Position>,
}

/// What a module shows.
struct Showing {
    weights: [Weight; 2],
    /// Without the edit and with it: whether each step of the cast changes the function.
    roles: [Vec<bool>; 2],
    /// Of the module itself, of that without stack slots, and of the two ends.
    hazards: [Hazards; 4],
}

impl Found {
    /// For each of the `most` functions with the largest gains, by its best edit. `save` writes one out, and returns
    /// the files.
    pub fn reduce<E: From<Error>>(
        &mut self,
        lab: &Lab,
        most: usize,
        progress: &dyn Progress,
        mut save: impl FnMut(&Reduction) -> Result<Vec<String>, E>,
    ) -> Result<(), E> {
        let mut chosen = self.best_first();
        chosen.retain(|&index| !self.diagnosis.functions[index].edits.is_empty());
        if chosen.len() > most {
            progress.note(&format!(
                "Only the first {most} functions are reduced; choose others with --function."
            ));
            chosen.truncate(most);
        }
        progress.stage("reducing", chosen.len() as u64);
        let reduce = |&index: &usize| {
            let function: &FunctionRepairs = &self.diagnosis.functions[index];
            let edits = function.edits.iter().filter_map(|repair| self.edits_named(&repair.edit));
            let reduction = edits.map(|it| reduce(lab, &self.cutouts[index], it)).find_map(Result::transpose);
            progress.advance(1);
            reduction.transpose()
        };
        let reductions = chosen.par_iter().with_max_len(1).map(reduce).collect::<Result<Vec<_>, Error>>()?;
        for (index, reduction) in chosen.into_iter().zip(reductions) {
            let function = &mut self.diagnosis.functions[index];
            match reduction {
                Some(reduction) => function.reduced = save(&reduction)?,
                None => progress
                    .warn(&format!("`{}` gets no test: alone, it does not show the fault", function.name)),
            }
        }
        Ok(())
    }
}

/// `None` if plain `opt` does not show the fault on the cutout.
fn reduce(lab: &Lab, cutout: &Cutout, edits: &Edits) -> Result<Option<Reduction>, Error> {
    let films = |module: &[u8]| -> Result<_, Fault> {
        Ok([
            Film::of(lab, module, &cutout.functions, &Edits::default())?,
            Film::of(lab, module, &cutout.functions, edits)?,
        ])
    };
    let (function, [real, edited]) = (cutout.function(), films(&cutout.module)?);
    let claim = Claim {
        lab,
        function,
        edits,
        cast: Story { lab, function, real: &real, edited: &edited }.cast(edits),
    };
    let whole = lab.opt.session(Arc::clone(&cutout.module)).text("")?;
    let Some(first) = claim.showing(&whole).filter(|it| it.is_as(it)) else { return Ok(None) };
    let holds = |module: &str| claim.showing(module).is_some_and(|it| it.is_as(&first));
    for module in smaller_first(&lab.opt, whole, holds)? {
        let [real, edited] = films(module.as_bytes())?;
        let story = Story { lab, function, real: &real, edited: &edited }.tell(edits, &[]);
        if let Some(reduction) = claim.written_up(module, story)? {
            return Ok(Some(reduction));
        }
    }
    Ok(None)
}

impl Claim<'_> {
    fn showing(&self, module: &str) -> Option<Showing> {
        let mut session = self.lab.opt.session(module.as_bytes());
        let real = self.run(&mut session, &Edits::default(), None)?;
        let edited = self.run(&mut session, self.edits, Some(&real.0))?;
        let mut after = |pipeline| Some(Hazards::of(&parse(session.text(pipeline).ok()?).ok()?));
        let hazards = [after("")?, after(BEFORE[0])?, real.2, edited.2];
        Some(Showing {
            weights: [real.0.weight, comparable(&real.0, &edited.0)?],
            roles: [real.1, edited.1],
            hazards,
        })
    }

    fn run(
        &self,
        session: &mut Session,
        edits: &Edits,
        real: Option<&Weighed>,
    ) -> Option<(Weighed, Vec<bool>, Hazards)> {
        let ran = follow(session, &edits.applied_to(&self.lab.subject), |run| {
            let outcome = run.finish(&Orders::default())?;
            let marks = &outcome.course(self.function).marks;
            let roles =
                self.cast.iter().map(|&step| marks.iter().any(|mark| mark.author == Author::Step(step)));
            let hazards = Hazards::of(&parse(run.excerpt(&[self.function])?)?);
            let mut ends = match real {
                Some(real) => run.reweigh(&[real])?,
                None => run.weigh_with_callees(&[self.function])?,
            };
            Ok(ends.remove(self.function).map(|weight| (weight, roles.collect(), hazards)))
        });
        ran.ok().flatten()
    }

    /// From what plain `opt` makes of the module; `None` if that shows no gain.
    fn written_up(&self, module: String, mut story: Vec<String>) -> Result<Option<Reduction>, Error> {
        let (opt, subject, bytes) = (&self.lab.opt, &self.lab.subject, module.as_bytes());
        let edited = self.edits.applied_to(subject);
        // A short pipeline outlives more changes to LLVM than the whole one.
        let (flagged, text) = (opt.with_flags(edited.flags())?, Pipeline::parse(edited.text())?);
        let short = trace::minimize(&flagged, &text, bytes, &[self.function.to_owned()], &Silent)?.pipeline;
        let run = |opt, pipeline: &str| {
            let plain = Plain::of(opt, bytes, &EditedPipeline::as_written(pipeline), None)?;
            let function = plain
                .module
                .function(self.function)
                .cloned()
                .zip(plain.weights.get(self.function).map(|it| it.weight));
            Ok::<_, Fault>(
                function
                    .map(|(it, weight)| (lit::definition(plain.module.text(), it.spelling()), weight, it)),
            )
        };
        let written = subject.steps().written();
        let (Some(real), Some(with_flags)) = (run(opt, written)?, run(&flagged, &short)?) else {
            return Ok(None);
        };
        let (repaired, flags) = match run(opt, &short)?.filter(|it| it.0 == with_flags.0) {
            Some(without_flags) => (without_flags, opt.arguments()),
            None => (with_flags, flagged.arguments()),
        };
        if repaired.1.against(real.1) != Verdict::Better {
            return Ok(None);
        }
        story.push(format!("In all, the edit {}.", difference(&real.2, &repaired.2)));
        let description = self.edits.describe(subject);
        let comment = [format!("{written} misses what it gets with {} ({description}).", self.edits)];
        let runs = [
            Invocation {
                prefix: "CHECK",
                flags: &opt.arguments(),
                pipeline: written,
                printed: &real.0,
                is_strict: false,
            },
            Invocation {
                prefix: "REPAIRED",
                flags: &flags,
                pipeline: &short,
                printed: &repaired.0,
                is_strict: false,
            },
        ];
        let test = lit::test(&module, real.2.spelling(), &[&comment[..], &story].concat(), &runs);
        let end = |run: &Invocation, weight| {
            (run.printed.to_owned(), weight, [run.flags, &[format!("-passes={}", run.pipeline)]].concat())
        };
        Ok(Some(Reduction {
            llvm: opt.toolchain().version().to_owned(),
            pipeline: written.to_owned(),
            function: self.function.to_owned(),
            edit: self.edits.to_string(),
            ends: [end(&runs[0], real.1), end(&runs[1], repaired.1)],
            description,
            module,
            test,
            story,
        }))
    }
}

impl Showing {
    /// Whether the edit still gains, through the same steps, and in size if it did so at `first`. The end must not have grown.
    fn is_as(&self, first: &Self) -> bool {
        let shrinks = |it: &Self| it.weights[1].size < it.weights[0].size;
        verdict(self.weights[0], self.weights[1]) == Verdict::Better
            && self.weights[0].size <= first.weights[0].size
            && shrinks(self) >= shrinks(first)
            && self.roles == first.roles
            && self.hazards.iter().zip(first.hazards).all(|(own, most)| own.are_within(most))
    }
}
