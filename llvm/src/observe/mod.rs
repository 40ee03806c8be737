//! Watches what passes really do with analyses.
//!
//! LLVM names an analysis only when it is computed or dropped. So each pass is run twice: with
//! nothing cached, to see what it asks for, and with the common analyses cached, to see which
//! survive. Many passes share one run of `opt`, one after another, with `no-op` passes as marks
//! between them. Analyses go by their classes here, as in the log.

mod chain;
mod log;
mod repeat;
mod shape;
mod stale;
mod window;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::events::bare_class;
use crate::{Leaf, Level, Opt, Pass, PassEvent, Pipeline};
use chain::Chain;
use log::Subject;
pub use repeat::{Mismatch, Repeated};
pub use stale::{Checked, stale};

/// Analyses that depend on the CFG alone, in every supported version.
pub const CFG_ANALYSES: [&str; 7] =
    ["domtree", "postdomtree", "domfrontier", "loops", "regions", "branch-prob", "block-freq"];

/// Has a loop, so that analyses of every level have something to run on.
const SPECIMEN: &str = "define void @f(i1 %c) {\nentry:\n  br label %loop\nloop:\n  \
                        br i1 %c, label %loop, label %exit\nexit:\n  ret void\n}\n";

/// What a toolchain says of itself, with no program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    pub passes: Vec<Listed>,
    pub pipelines: Vec<StandardPipeline>,
}

/// A pass or analysis of `opt -print-passes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub name: String,
    pub level: String,
    pub analysis: bool,
    /// For an analysis: its own class, then all that it caused to be computed, in order.
    pub computes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StandardPipeline {
    pub name: String,
    pub text: String,
    pub steps: Vec<StandardStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StandardStep {
    pub name: String,
    pub level: String,
    pub text: String,
    pub adaptors: Vec<String>,
}

/// What was seen on one module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleObservation {
    pub passes: Vec<Watched>,
    /// By the class of a pass and of an analysis: how often -O3 computed it again after the pass dropped it.
    pub recomputations: BTreeMap<String, BTreeMap<String, u64>>,
}

/// What one pass did. Counts are of functions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    pub name: String,
    pub level: String,
    /// `None` if it never ran, as a loop pass does not without a loop.
    pub class: Option<String>,
    /// Each distinct sequence of analyses that a run computed, with their own needs after them.
    pub requests: BTreeSet<Vec<String>>,
    /// What its adaptors computed before it ran; a loop pass is handed these.
    pub handed: BTreeSet<String>,
    /// Analyses that survived a change, and that did not.
    pub kept: BTreeMap<String, u64>,
    pub lost: BTreeMap<String, u64>,
    pub changed: u64,
    pub cfg_changed: u64,
    /// Times that it dropped the analyses of a CFG that it had not changed.
    pub cfg_dropped: u64,
    /// Functions whose CFG it changed while claiming to keep it.
    pub false_cfg: BTreeSet<String>,
    /// Functions whose code it changed while claiming to keep everything.
    pub false_all: BTreeSet<String>,
}

impl Watched {
    /// Adds what was seen of the same pass elsewhere.
    pub fn add(&mut self, other: &Self) {
        self.class = self.class.take().or_else(|| other.class.clone());
        self.requests.extend(other.requests.iter().cloned());
        self.handed.extend(other.handed.iter().cloned());
        for (own, others) in [(&mut self.kept, &other.kept), (&mut self.lost, &other.lost)] {
            for (analysis, count) in others {
                *own.entry(analysis.clone()).or_default() += count;
            }
        }
        self.changed += other.changed;
        self.cfg_changed += other.cfg_changed;
        self.cfg_dropped += other.cfg_dropped;
        self.false_cfg.extend(other.false_cfg.iter().cloned());
        self.false_all.extend(other.false_all.iter().cloned());
    }
}

/// Lists the passes, what each analysis needs, and the standard pipelines that this version has.
pub fn survey(opt: &Opt) -> Survey {
    let entries = opt.catalog().entries();
    let require = |name: &str, level: Level| {
        let text = format!("require<{name}>");
        let pipeline = match level {
            Level::Module => text.clone(),
            Level::Loop => format!("function(loop({text}))"),
            _ => format!("{}({text})", level.name()),
        };
        Pass { name: name.to_owned(), text, level, pipeline }
    };
    let requests: Vec<Pass> = entries
        .iter()
        .filter(|entry| entry.analysis)
        .map(|entry| require(&entry.name, entry.level))
        .collect();
    let (chain, subject) = (Chain::cold(), &mut Subject::new(opt, SPECIMEN.as_bytes()));
    let mut seen = chain.run(subject, &requests);
    // Some results, such as the profile summary, outlive `invalidate<all>`, so an earlier request may
    // have left them cached.
    for (request, seen) in requests.iter().zip(&mut seen) {
        if seen.requests.iter().all(Vec::is_empty) {
            *seen = chain.run(subject, std::slice::from_ref(request)).remove(0);
        }
    }
    let mut seen = seen.into_iter();
    let passes = entries.iter().map(|entry| Listed {
        name: entry.name.clone(),
        level: entry.level.name().to_owned(),
        analysis: entry.analysis,
        computes: entry.analysis.then(|| seen.next()?.requests.pop_first()).flatten().unwrap_or_default(),
    });
    let pipelines = ["O1", "O2", "O3", "Os", "Oz"].iter().filter_map(|name| standard_pipeline(opt, name));
    Survey { passes: passes.collect(), pipelines: pipelines.collect() }
}

/// Watches the passes, one after another, on bitcode or text. One that crashes costs only its own result.
pub fn watch(opt: &Opt, passes: &[Pass], module: &[u8]) -> Vec<Watched> {
    let passes: Vec<Pass> = passes.iter().filter(|pass| !pass.name.starts_with("no-op-")).cloned().collect();
    let subject = &mut Subject::new(opt, module);
    let mut watched = Chain::cold().run(subject, &passes);
    let warm = Chain::warm(opt, &watched).run(subject, &passes);
    for (watched, warm) in watched.iter_mut().zip(&warm) {
        watched.add(warm);
    }
    watched
}

/// See [`ModuleObservation::recomputations`]. If -O3 crashes, what came before counts.
pub fn recomputations(opt: &Opt, module: &[u8]) -> BTreeMap<String, BTreeMap<String, u64>> {
    let (events, _) = Subject::new(opt, module).record("default<O3>", None);
    let mut counts: BTreeMap<String, BTreeMap<String, u64>> = BTreeMap::new();
    let mut cached = log::Cached::default();
    let mut dropped_by = BTreeMap::new();
    let mut running = "";
    for event in &events {
        dropped_by.extend(cached.apply(event).into_iter().map(|result| (result, running)));
        match event {
            PassEvent::Began { class, .. } => running = bare_class(class),
            PassEvent::Computed { class, unit } => {
                if let Some(pass) = dropped_by.remove(&(unit.as_str(), class.as_str())) {
                    *counts.entry(pass.to_owned()).or_default().entry(class.to_owned()).or_default() += 1;
                }
            }
            _ => {}
        }
    }
    counts
}

fn standard_pipeline(opt: &Opt, name: &str) -> Option<StandardPipeline> {
    let pipeline = opt.standard_pipeline(name).ok().filter(|pipeline| !pipeline.0.is_empty())?;
    Some(StandardPipeline::new(name, &pipeline))
}

impl StandardPipeline {
    /// Of any pipeline that is spelt out.
    pub fn new(name: &str, pipeline: &Pipeline) -> Self {
        let steps = pipeline.leaves().iter().map(standard_step).collect();
        Self { name: name.to_owned(), text: pipeline.to_string(), steps }
    }
}

fn standard_step(leaf: &Leaf) -> StandardStep {
    let names_its_subject = matches!(leaf.pass.name.as_str(), "require" | "invalidate" | "print" | "verify");
    StandardStep {
        name: if names_its_subject { leaf.pass.head() } else { leaf.pass.name.clone() },
        level: leaf.level().name().to_owned(),
        text: leaf.pass.head(),
        adaptors: leaf.adaptors.iter().map(|adaptor| adaptor.head()).collect(),
    }
}
