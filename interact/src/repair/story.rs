//! Tells through which steps an edit makes its difference, from the forms that a function takes with and without it.

use std::collections::BTreeMap;
use std::sync::Arc;

use passmap_ir::Function;
use passmap_llvm::follow::{Orders, Run};
use passmap_llvm::{Author, Fault, PipelineEdit, Position};

use super::edits::Edits;
use super::lab::{Lab, follow};
use super::wording::{difference, is_substantial};
use crate::pairs::parse;

/// Every change to the code of a function and to those cut out with it, in one run.
pub struct Film(Vec<Frame>);

struct Frame {
    author: Author,
    position: Position,
    before: Arc<Function>,
    after: Arc<Function>,
}

pub struct Story<'a> {
    pub lab: &'a Lab,
    pub function: &'a str,
    pub real: &'a Film,
    pub edited: &'a Film,
}

impl Film {
    pub fn of(lab: &Lab, module: &[u8], functions: &[String], edits: &Edits) -> Result<Self, Fault> {
        let mut orders = Orders::default();
        (orders.pauses_at_each_change, orders.functions) = (true, Some(functions.to_vec()));
        let read = |run: &mut Run, names: &[String]| {
            let module = parse(run.excerpt(&Vec::from_iter(names.iter().map(String::as_str)))?)?;
            let known =
                names.iter().filter_map(|name| Some((name.clone(), Arc::clone(module.function(name)?))));
            Ok(BTreeMap::from_iter(known))
        };
        follow(&mut lab.opt.session(module), &edits.applied_to(&lab.subject), |run| {
            let (mut latest, mut frames) = (read(run, functions)?, Vec::new());
            run.finish_visiting(&orders, |run, pause| {
                for (name, after) in read(run, &pause.functions)? {
                    let before = latest.insert(name, Arc::clone(&after));
                    let before = before.filter(|before| {
                        before.fingerprint() != after.fingerprint() && is_substantial(before, &after)
                    });
                    let (author, position) = (pause.author, pause.position);
                    frames.extend(before.map(|before| Frame { author, position, before, after }));
                }
                Ok(())
            })?;
            Ok(Self(frames))
        })
    }

    /// The steps that changed the function.
    fn steps(&self, function: &str) -> impl Iterator<Item = Position> {
        self.of_function(function).filter_map(|frame| frame.author.step())
    }

    fn of_function(&self, function: &str) -> impl DoubleEndedIterator<Item = &Frame> {
        self.0.iter().filter(move |frame| frame.after.name() == function)
    }

    /// The turn of a pass that did most, on the function itself if it did anything there.
    fn work_of(&self, function: &str, is_its: impl Fn(&Frame) -> bool) -> Option<&Frame> {
        let frames = self.0.iter().rev().filter(|frame| is_its(frame));
        frames.max_by_key(|frame| (frame.after.name() == function, frame.shrinkage().abs()))
    }

    /// `None` if the step never changed the function.
    fn shrinkage(&self, function: &str, step: Position) -> Option<i64> {
        let frames = self.of_function(function).filter(|frame| frame.author == Author::Step(step));
        frames.map(Frame::shrinkage).reduce(|all, own| all + own)
    }
}

impl Frame {
    fn shrinkage(&self) -> i64 {
        self.before.instruction_count() as i64 - self.after.instruction_count() as i64
    }
}

impl Story<'_> {
    /// `alike` are all the edits that lead to this end.
    pub fn tell(&self, edits: &Edits, alike: &[Edits]) -> Vec<String> {
        let mut lines = Vec::new();
        for (index, edit) in edits.0.iter().enumerate() {
            match *edit {
                PipelineEdit::Skip(step) => {
                    let done = self.done(self.real, step).map(|done| format!("{done}; the edit skips it."));
                    lines.push(done.unwrap_or_else(|| format!("The edit skips {}.", self.step(step))));
                }
                PipelineEdit::Add { ref pass, after } => {
                    let (name, is_alone) = (pass.bare_name(), edits.0.len() == 1);
                    lines.extend(is_alone.then(|| self.missed(name, after, alike)).flatten().map(|it| it.0));
                    let is_its = |frame: &Frame| frame.author == Author::Added && frame.position == after;
                    // Of two passes after one step, each has its own frame.
                    let is_second =
                        index > 0 && matches!(edits.0[0], PipelineEdit::Add { after: it, .. } if it == after);
                    let frame =
                        match (is_alone, self.edited.of_function(self.function).filter(|it| is_its(it))) {
                            (true, _) => self.edited.work_of(self.function, is_its),
                            (false, mut own) if is_second => own.next_back(),
                            (false, mut own) => own.next(),
                        };
                    let done =
                        frame.map_or("changes only globals or declarations".to_owned(), |it| self.did(it));
                    lines.push(format!("Added after {after}, `{name}` {done}."));
                }
                PipelineEdit::Move { step, after } => {
                    lines.extend(self.done(self.real, step).map(|done| format!("{done}.")));
                    let frame =
                        self.edited.work_of(self.function, |frame| frame.author == Author::Step(step));
                    let done = frame.map_or("does nothing".to_owned(), |it| self.did(it));
                    lines.push(format!("Moved after {}, it {done}.", self.step(after)));
                }
                _ => {}
            }
        }
        let (gainers, loser) = (self.gainers(edits), self.loser(edits));
        lines.extend(
            gainers.iter().filter_map(|&step| self.done(self.edited, step)).map(|it| format!("Then {it}.")),
        );
        lines.extend(
            loser
                .and_then(|step| self.done(self.real, step))
                .map(|it| format!("Only without the edit, {it}.")),
        );
        lines
    }

    /// The steps that it tells of, besides those that are edited.
    pub fn cast(&self, edits: &Edits) -> Vec<Position> {
        let culprit = match &edits.0[..] {
            [PipelineEdit::Add { pass, after }] => {
                self.missed(pass.bare_name(), *after, &[]).and_then(|it| it.1)
            }
            _ => None,
        };
        self.gainers(edits).into_iter().chain(self.loser(edits)).chain(culprit).collect()
    }

    /// The two steps that gain most by the edit, in their order. Work that a step otherwise lacks counts most.
    fn gainers(&self, edits: &Edits) -> Vec<Position> {
        let gain = |step| {
            let (real, edited) =
                (self.real.shrinkage(self.function, step), self.edited.shrinkage(self.function, step)?);
            let gain = real.map_or(2 * edited.abs() + 1, |real| (edited - real.max(0)).min(edited));
            (gain > 0).then_some((gain, step))
        };
        let mut gainers = Vec::from_iter(self.later(edits).filter_map(gain));
        gainers.sort_by_key(|&(gain, step)| (-gain, step));
        let mut gainers = Vec::from_iter(gainers.into_iter().take(2).map(|(_, step)| step));
        gainers.sort();
        gainers
    }

    /// The step that adds most without the edit, and does nothing with it.
    fn loser(&self, edits: &Edits) -> Option<Position> {
        let idle = self.later(edits).filter(|&step| self.edited.shrinkage(self.function, step).is_none());
        let growths = idle.filter_map(|step| Some((self.real.shrinkage(self.function, step)?, step)));
        growths.min().filter(|&(shrinkage, _)| shrinkage < -1).map(|(_, step)| step)
    }

    fn later(&self, edits: &Edits) -> impl Iterator<Item = Position> {
        let is_edited = |step| {
            edits.0.iter().any(|it| matches!(*it, PipelineEdit::Skip(own) | PipelineEdit::Move { step: own, .. } if own == step))
        };
        let first = edits.span().0;
        self.lab.positions().filter(move |&step| step >= first && !is_edited(step))
    }

    /// Why the pipeline's own runs of a pass miss the work that it finds after this step, and the step to blame.
    fn missed(&self, pass: &str, after: Position, alike: &[Edits]) -> Option<(String, Option<Position>)> {
        let runs = Vec::from_iter(self.lab.positions().filter(|&step| self.lab.pass_at(step) == pass));
        let (earlier, later) =
            (runs.iter().rfind(|&&run| run <= after), runs.iter().find(|&&run| run > after));
        let added = self.edited.work_of(self.function, |frame| frame.author == Author::Added);
        let own =
            later.and_then(|&run| self.real.work_of(self.function, |it| it.author == Author::Step(run)));
        if let Some((_, own)) = added.zip(own).filter(|(added, own)| self.did(added) == self.did(own)) {
            return Some((
                format!("`{pass}` does the same at {}, too late for the steps before it.", own.position),
                None,
            ));
        }
        let places = alike.iter().filter_map(|edits| match &edits.0[..] {
            [PipelineEdit::Add { pass: own, after }] if own.bare_name() == pass => Some(*after),
            _ => None,
        });
        let last_chance =
            places.filter(|place| later.is_none_or(|later| place < later)).max().unwrap_or(after);
        let changes = Vec::from_iter(self.real.steps(self.function));
        let opener = changes.iter().filter(|&step| *step <= after && Some(step) > earlier).max();
        let spoiler = changes.iter().filter(|&step| *step > last_chance && Some(step) < later).min();
        let done = |step: Option<&Position>| self.done(self.real, *step?).map(|done| (done, step.copied()));
        match (earlier.zip(done(opener)), later.zip(done(spoiler))) {
            (Some((run, (opener, step))), None) => {
                let again =
                    later.map_or("never again".to_owned(), |later| format!("not again before {later}"));
                Some((format!("`{pass}` runs at {run}, and {again}. Only after {run}, {opener}."), step))
            }
            (_, Some((run, (spoiler, step)))) => {
                Some((format!("`{pass}` comes too late at {run}: before that, {spoiler}."), step))
            }
            (None, None) if runs.is_empty() => Some((format!("The pipeline never runs `{pass}`."), None)),
            (None, None) => None,
        }
    }

    fn done(&self, film: &Film, step: Position) -> Option<String> {
        let frame = film.work_of(self.function, |frame| frame.author == Author::Step(step))?;
        Some(format!("{} {}", self.step(step), self.did(frame)))
    }

    fn did(&self, frame: &Frame) -> String {
        let done = difference(&frame.before, &frame.after);
        match frame.after.name() {
            name if name == self.function => done,
            other => format!("{done} in the function `{}`", other.replace('`', "'")),
        }
    }

    fn step(&self, step: Position) -> String {
        format!("`{}` at {step}", self.lab.pass_at(step))
    }
}
