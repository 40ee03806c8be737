//! The step at which each function goes another way, and the functions that only follow another there.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::Level;
use passmap_llvm::journal::{FunctionChange, FunctionJournal, Journal};

use super::Arm;
use super::arm::Moment;
use crate::trace::plan::{self, Slot};
use crate::trace::{
    DELETION, DivergencePoint, FunctionOutline, LastDivergence, Mark, Outline, State, last_divergences,
};

pub(super) struct Cause {
    pub function: String,
    pub pass: String,
    pub position: Option<usize>,
    /// The step in each pipeline that has it.
    pub slots: [Option<Slot>; 2],
    /// Whether each side changed the function there.
    pub acts: [bool; 2],
    /// The form that both sides had before the step, and that of each after it.
    before: u64,
    after: [u64; 2],
    rank: usize,
    /// The function whose change this one follows from.
    pub leader: Option<String>,
    /// A callee in which the inliner had already gone another way. This one follows it, unless it has a choice of its own.
    pub inlined: Option<String>,
    /// A step of its own, after which the runs met again.
    pub earlier: Option<Box<Self>>,
}

impl Cause {
    /// A run that has the function as it was before the step, and the moment. The baseline's excerpts are kept.
    pub fn before(&self) -> (usize, Moment) {
        (0, (self.function.clone(), self.before))
    }

    /// Likewise, as a side had it after the step.
    pub fn after(&self, side: usize) -> (usize, Moment) {
        if self.acts[side] { (side, (self.function.clone(), self.after[side])) } else { self.before() }
    }

    pub fn is_inliner(&self) -> bool {
        ["inline", "always-inline", "module-inline"].contains(&self.pass.as_str())
    }

    pub fn is_interprocedural(&self) -> bool {
        self.slots.iter().flatten().any(|slot| slot.level < Level::Function)
    }
}

/// By function. `new_headers` are the functions that end with other attributes or another signature.
pub(super) fn causes(
    arms: [&Arm; 2],
    journals: [&Journal; 2],
    new_headers: &BTreeSet<&str>,
) -> BTreeMap<String, Cause> {
    let outlines = [0, 1].map(|side| outline(arms[side], journals[side]));
    let slots = arms.map(|arm| plan::slots(arm.stepped.spelt_out()));
    let cause_at = |function: &String, point: DivergencePoint| {
        let (old, new) = (outlines[0].functions.get(function)?, outlines[1].functions.get(function)?);
        let places = [point.baseline_position, point.candidate_position];
        Some(Cause {
            function: function.clone(),
            pass: point.pass?,
            position: [1, 0].into_iter().find_map(|side| arms[side].step_at(places[side]?)?.1),
            slots: [0, 1].map(|side| slots[side].get(places[side]?).cloned()),
            acts: [point.baseline_distance > 0, point.candidate_distance > 0],
            before: old.state_after(point.steps[0]).fingerprint,
            after: [old.state_after(point.steps[0] + 1), new.state_after(point.steps[1] + 1)]
                .map(|it| it.fingerprint),
            rank: point.rank,
            leader: None,
            inlined: None,
            earlier: None,
        })
    };
    let (mut causes, last_divergences) = (BTreeMap::new(), last_divergences(&outlines[0], &outlines[1]));
    let diverged = BTreeSet::from_iter(
        last_divergences.iter().filter(|it| it.point.pass.is_some()).map(|it| it.function.clone()),
    );
    for LastDivergence { function, point, origin, earlier } in last_divergences {
        let Some(mut cause) = cause_at(&function, point) else { continue };
        (cause.leader, cause.inlined) = match origin.filter(|(callee, _)| diverged.contains(callee)) {
            Some((callee, there)) if there.pass.as_ref() == Some(&cause.pass) => (None, Some(callee)),
            origin => (origin.map(|(callee, _)| callee), None),
        };
        cause.earlier = earlier.and_then(|point| cause_at(&function, point)).map(Box::new);
        causes.insert(function, cause);
    }
    let leaders = Vec::from_iter(
        causes.values().map(|cause| neighbour_followed(cause, &causes, &outlines[1], new_headers)),
    );
    for (cause, leader) in causes.values_mut().zip(leaders) {
        cause.leader = cause.leader.take().or(leader);
    }
    causes
}

/// The last of a chain of leaders.
pub(super) fn root<'a>(causes: &'a BTreeMap<String, Cause>, cause: &'a Cause) -> &'a Cause {
    leaders(causes, cause).last().unwrap_or(cause)
}

/// Those that must stand for themselves after all: the first by name of each cycle of leaders, and those whose leader
/// leads nowhere and did not fire.
pub(super) fn orphans(
    causes: &BTreeMap<String, Cause>,
    has_fired: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let is_orphan = |cause: &&Cause| match leaders(causes, cause).next() {
        Some(leader) if leader.leader.is_none() => !has_fired(&leader.function),
        _ => leaders(causes, cause).map(|it| &it.function).min() == Some(&cause.function),
    };
    causes.values().filter(is_orphan).map(|it| it.function.clone()).collect()
}

/// It goes round a cycle at least once.
fn leaders<'a>(causes: &'a BTreeMap<String, Cause>, cause: &'a Cause) -> impl Iterator<Item = &'a Cause> {
    std::iter::successors(Some(cause), |it| causes.get(it.leader.as_ref()?)).skip(1).take(causes.len())
}

/// Another pass has changed a neighbour, in a way that this step can see: any pass sees a callee's attributes, one on an
/// SCC its body too, and one on the module also the callers.
fn neighbour_followed(
    cause: &Cause,
    causes: &BTreeMap<String, Cause>,
    outline: &Outline,
    new_headers: &BTreeSet<&str>,
) -> Option<String> {
    let callees = |name: &str| outline.functions.get(name).map_or(&[][..], |it| &it.calls);
    let is_on_module = cause.slots.iter().flatten().any(|slot| slot.level == Level::Module);
    let is_seen = |callee: &&Cause| {
        new_headers.contains(callee.function.as_str())
            || cause.is_interprocedural() && callee.rank < cause.rank
    };
    let below = callees(&cause.function).iter().filter_map(|name| causes.get(name)).filter(is_seen);
    let above = causes.values().take_while(|_| is_on_module);
    let above = above.filter(|it| it.rank < cause.rank && callees(&it.function).contains(&cause.function));
    let leader = below.chain(above).filter(|other| other.pass != cause.pass).min_by_key(|it| it.rank)?;
    Some(leader.function.clone())
}

fn outline(arm: &Arm, journal: &Journal) -> Outline {
    let state = |(fingerprint, size): (u64, u64)| State { fingerprint, size: size as u32 };
    let mark = |change: &FunctionChange| Mark {
        position: change.place,
        lap: change.lap,
        outside: change.is_outside,
        unlisted: change
            .unlisted
            .as_deref()
            .map(|class| plan::canonicaliser(class).unwrap_or(class).to_owned()),
        after: state((change.form, change.size)),
        distance: 1,
    };
    let function = |own: &FunctionJournal| {
        let deletion = own.deleted_after.map(|position| Mark {
            position,
            unlisted: Some(DELETION.to_owned()),
            distance: 1,
            ..Mark::default()
        });
        FunctionOutline {
            calls: own.callees.clone(),
            start: own.start.map(state).unwrap_or_default(),
            marks: own.changes.iter().map(mark).chain(deletion).collect(),
        }
    };
    Outline {
        pipeline: arm.stepped.spelt_out().to_string(),
        functions: journal.functions.iter().map(|(name, own)| (name.clone(), function(own))).collect(),
    }
}
