//! A function's snapshots as steps, each with the pass that made it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passmap_ir::{Function, Opcode};
use passmap_llvm::Level;
use passmap_support::StoredText;

use super::Error;
use super::log::dump;
use super::record::{Moment, Recording, Run, between};

/// Passes on SCCs that edit no function outside their own.
const STAY_INSIDE: [&str; 2] = ["inline", "function-attrs"];

/// A function through a pipeline. A state is `None` where it is not defined.
pub(super) struct History<'a> {
    pub start: Option<Arc<Function>>,
    /// See [`Recording::exact`].
    pub exact: bool,
    pub steps: Vec<Transition<'a>>,
}

pub(super) struct Transition<'a> {
    pub run: &'a Run,
    /// Later runs whose edits `opt` printed only together with this one's.
    pub with: Vec<&'a Run>,
    pub before: Option<Arc<Function>>,
    pub after: Option<Arc<Function>>,
}

/// For each function, the traced functions that it names before or during inlining.
pub(super) type Calls = BTreeMap<String, BTreeSet<String>>;

impl History<'_> {
    /// Newer inliners empty a dead function at once, and erase it only after the last SCC.
    fn join_deletion(&mut self) {
        if let [.., emptied, erased] = &mut self.steps[..]
            && erased.after.is_none()
            && emptied.run.place.level == Level::Cgscc
            && emptied
                .after
                .as_ref()
                .is_some_and(|it| it.insts().all(|inst| it.inst(inst).opcode == Opcode::Unreachable))
        {
            emptied.after = None;
            self.steps.pop();
        }
    }
}

impl Recording {
    pub fn calls(&self) -> Result<Calls, Error> {
        let mut calls = Calls::new();
        for (name, snapshots) in &self.snapshots {
            let is_telling = |moment: &Moment| {
                moment.0 == 0
                    || self.changes.get(&moment.0).is_some_and(|run| run.place.level == Level::Cgscc)
            };
            let callees = calls.entry(name.clone()).or_default();
            for text in
                snapshots.iter().filter(|(moment, _)| is_telling(moment)).filter_map(|(_, text)| *text)
            {
                let text = self.texts.get(text)?;
                callees
                    .extend(dump::globals(&text).filter(|it| it != name && self.snapshots.contains_key(it)));
            }
        }
        Ok(calls)
    }

    pub fn history(&self, name: &str, calls: &Calls) -> Result<History<'_>, Error> {
        let mut snapshots =
            self.snapshots.get(name).into_iter().flatten().map(|(&moment, &text)| (moment, text));
        let (mut since, mut text) = snapshots.next().unwrap_or_default();
        let mut state = self.state(name, text)?;
        let mut history = History { start: state.clone(), exact: self.exact, steps: Vec::new() };
        for (moment, next_text) in snapshots {
            if next_text != text {
                let after = self.state(name, next_text)?;
                let fingerprint = |state: &Option<Arc<Function>>| state.as_ref().map(|it| it.fingerprint());
                if fingerprint(&after) != fingerprint(&state) {
                    let runs = self.authors(name, (since, moment), (&state, &after), calls);
                    if let Some((&run, with)) = runs.split_first() {
                        let (with, before) = (with.to_vec(), state);
                        history.steps.push(Transition { run, with, before, after: after.clone() });
                    }
                }
                state = after;
            }
            (since, text) = (moment, next_text);
        }
        history.join_deletion();
        Ok(history)
    }

    pub fn state(&self, name: &str, text: Option<StoredText>) -> Result<Option<Arc<Function>>, Error> {
        let Some(text) = text else { return Ok(None) };
        let module = super::parse(self.texts.get(text)?)?;
        // A function that has only a number gets another in a module of its own.
        Ok(module.function(name).filter(|_| !super::is_number(name)).or(module.functions().next()).cloned())
    }

    /// The runs that changed a function between two snapshots.
    fn authors(
        &self,
        name: &str,
        (from, to): (Moment, Moment),
        (before, after): (&Option<Arc<Function>>, &Option<Arc<Function>>),
        calls: &Calls,
    ) -> Vec<&Run> {
        let unseen: Vec<&Run> = self.unseen_between(name, from, to).collect();
        let witnessed = self.changes.get(&to.0).filter(|_| to.1);
        if witnessed.is_some() && (from.0 == to.0 || before.is_none()) {
            return Vec::from_iter(witnessed);
        }
        if !unseen.is_empty() && after.is_some() {
            return unseen;
        }
        // What is left happened outside the SCC that was printed: the inliner deleted a function after
        // its last call, or a pass changed a callee's signature and so its callers.
        let on_sccs = |runs| between(runs, from, to).filter(|run| run.place.level == Level::Cgscc);
        let suspects = || on_sccs(&self.changes).chain(on_sccs(&self.quiet));
        let likeliest = match (before, after) {
            (Some(_), None) => {
                let calls_it =
                    |caller: &String| calls.get(caller).is_some_and(|callees| callees.contains(name));
                let inliners = || suspects().filter(|run| run.place.pass == "inline");
                inliners().find(|run| run.functions.iter().any(calls_it)).or_else(|| inliners().next())
            }
            _ => {
                let named =
                    before.as_ref().map(|it| dump::mentioned(&it.text(&mut |_| None))).unwrap_or_default();
                let on_callee = |run: &&Run| run.functions.iter().any(|function| named.contains(function));
                let reaches_out = |run: &&Run| !STAY_INSIDE.contains(&run.place.pass.as_str());
                let promotes = |run: &&Run| run.place.pass == "argpromotion";
                (on_sccs(&self.changes).filter(reaches_out).find(on_callee))
                    .or_else(|| suspects().filter(promotes).find(on_callee))
            }
        };
        let latest = || suspects().next().or_else(|| between(&self.changes, from, to).next());
        Vec::from_iter(likeliest.or(witnessed).or_else(latest))
    }
}
