//! Shows one relation in one function by whole pipelines, just as `opt -passes=` runs them.

use std::collections::HashMap;
use std::sync::Arc;

use passmap_differ::{Diff, Difference, Options, diff_functions, diff_recorded, diff_recorded_functions};
use passmap_ir::Module;
use passmap_llvm::{Analyses, BARRIER, Opt, Pass, Session, SessionStep};
use passmap_support::shell::quote;
use serde::{Deserialize, Serialize};

use super::judge::{Corners, Judge, Version, share};
use super::overlay::parse;
use super::tally::{Edge, Relation};
use super::view::{self, Noted, View};

/// That `relation` shows in `function` when `first` runs before `second`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub relation: Relation,
    pub first: Pass,
    pub second: Pass,
    pub function: String,
    /// Whether each pass gets fresh analyses, as in the matrix, and not those that the one before it kept.
    pub is_fresh: bool,
}

/// The result of some steps, and the name of the file that a witness's commands write it to.
#[derive(Clone)]
struct Stop {
    file: &'static str,
    steps: Vec<SessionStep>,
    analyses: Analyses,
    /// The steps as one pipeline for `opt`.
    pipeline: String,
}

impl Claim {
    pub fn of(edge: Edge, passes: &[Pass], function: &str) -> Self {
        let (first, second) = edge.in_running_order();
        let (first, second) = (passes[first].clone(), passes[second].clone());
        Self { relation: edge.relation, first, second, function: function.to_owned(), is_fresh: false }
    }

    pub fn has_loop_pass(&self) -> bool {
        self.first.adaptor().or(self.second.adaptor()).is_some()
    }

    /// The commands that repeat it on the module in `file`.
    pub fn commands(&self, opt: &Opt, file: &str) -> Vec<String> {
        let path = |stop: &Stop| if stop.pipeline.is_empty() { quote(file) } else { stop.file.to_owned() };
        let only = quote(&format!("--function={}", self.function));
        let (mut runs, mut diffs) = (Vec::new(), Vec::new());
        for (index, (_, from, to)) in self.comparisons().into_iter().enumerate() {
            for stop in [&from, &to].into_iter().filter(|stop| !stop.pipeline.is_empty()) {
                let run = opt.shell_text(&stop.pipeline, file, stop.file);
                if !runs.contains(&run) {
                    runs.push(run);
                }
            }
            let whole = format!("passmap diff {} {}", path(&from), path(&to));
            diffs.push(if self.shows_whole_module(index) { whole } else { format!("{whole} {only}") });
        }
        if self.relation == Relation::Conflicts {
            diffs = vec![format!("passmap conflicts {} first.ll second.ll", quote(file))];
        }
        [runs, diffs].concat()
    }

    /// The class of edit that it is about, which of the comparisons shows those edits, and a note for them.
    fn difference(&self) -> Option<(Difference, usize, String)> {
        let (difference, comparison, note) = match self.relation {
            Relation::Blocks => (Difference::Blocked, 1, "lost after"),
            Relation::Subsumes => (Difference::Subsumed, 1, "not needed after"),
            Relation::Enables => (Difference::Enabled, 2, "only after"),
            Relation::Undoes => (Difference::Undone, 2, "reverts"),
            Relation::Conflicts | Relation::OrderMatters | Relation::Meets => return None,
        };
        Some((difference, comparison, format!("{note} {}", self.first.name)))
    }

    /// The first pass may act through a declaration, a global or a callee, so all that it did is shown.
    fn shows_whole_module(&self, comparison: usize) -> bool {
        comparison == 0 && self.difference().is_some()
    }

    fn stop(&self, file: &'static str, steps: &[Option<&str>]) -> Stop {
        let (analyses, joint) =
            if self.is_fresh { (Analyses::Fresh, BARRIER) } else { (Analyses::Kept, ",") };
        let steps = Vec::from_iter(steps.iter().flatten().copied());
        Stop {
            file,
            steps: steps.iter().map(|&step| SessionStep::Run(step.to_owned())).collect(),
            analyses,
            pipeline: steps.join(joint),
        }
    }

    /// The diffs that show it, each with a title.
    fn comparisons(&self) -> Vec<(String, Stop, Stop)> {
        let (a, b) = (&self.first, &self.second);
        let stop = |file, steps: &[Option<&str>]| self.stop(file, steps);
        let (first, second) = (Some(a.pipeline.as_str()), Some(b.pipeline.as_str()));
        let start = stop("", &[]);
        let second_alone = (format!("{} alone", b.name), start.clone(), stop("second.ll", &[second]));
        match self.relation {
            Relation::Conflicts | Relation::Meets => {
                vec![(format!("{} alone", a.name), start, stop("first.ll", &[first])), second_alone]
            }
            Relation::OrderMatters => {
                let settle = a.adaptor().or(b.adaptor());
                let title = format!("{0} then {1}, against {1} then {0}", a.name, b.name);
                vec![(
                    title,
                    stop("both.ll", &[first, second, settle]),
                    stop("swapped.ll", &[second, first, settle]),
                )]
            }
            _ => {
                let between = stop("first.ll", &[first, b.adaptor()]);
                let title = format!(
                    "{} {}",
                    a.name,
                    if b.adaptor().is_some() { "and the loop adaptor" } else { "alone" }
                );
                // The adaptor is a step of its own here too, so that what it makes has the same tags.
                let own = b.pipeline.strip_prefix(Pass::LOOP_ADAPTOR).and_then(|rest| rest.strip_prefix(','));
                let after = (
                    format!("{} after {}", b.name, a.name),
                    between.clone(),
                    stop("both.ll", &[first, b.adaptor(), own.or(second)]),
                );
                vec![(title, start, between), second_alone, after]
            }
        }
    }
}

/// A module on which claims are tried. It runs each pipeline once.
pub struct Replay {
    session: Session,
    /// `None` where the run failed.
    results: HashMap<String, Option<Arc<Module>>>,
    /// From the module as it is given to the result of a pipeline.
    diffs: HashMap<String, Diff>,
    kept_bytes: usize,
}

impl Replay {
    pub fn new(opt: &Opt, module: &str) -> Self {
        Self {
            session: opt.session(module.as_bytes()),
            results: HashMap::new(),
            diffs: HashMap::new(),
            kept_bytes: 0,
        }
    }

    /// The relation's amount; `None` if a run fails.
    pub fn amount(&mut self, claim: &Claim) -> Option<usize> {
        let modules = self.modules(claim)?;
        let judge = Judge::default();
        if claim.difference().is_some() {
            let swapped = self.swapped(claim);
            return Some(share(
                judge.contribution(corners(&modules, swapped.as_deref(), claim)),
                claim.relation,
            ));
        }
        let versions: Vec<[Version; 2]> = modules.iter().map(|ends| versions(ends, claim)).collect();
        Some(match versions[..] {
            [[one, other]] => judge.distance(one, other),
            [[base, left], [_, right]] => judge.conflicts(base, left, right),
            _ => 0,
        })
    }

    pub fn views(&mut self, claim: &Claim) -> Vec<View> {
        let Some(modules) = self.modules(claim) else { return Vec::new() };
        let noted = claim.difference().map(|(wanted, comparison, note)| {
            let swapped = self.swapped(claim);
            let found = Judge::default().differences(corners(&modules, swapped.as_deref(), claim));
            let edits =
                found.into_iter().flatten().filter(|(class, _)| *class == wanted).map(|(_, edit)| edit);
            (comparison, Noted { edits: edits.collect(), note })
        });
        let mut views = Vec::new();
        for (index, ((title, _, to), [before, after])) in
            claim.comparisons().into_iter().zip(&modules).enumerate()
        {
            views.push(if claim.shows_whole_module(index) {
                let edits = self
                    .diffs
                    .entry(to.pipeline)
                    .or_insert_with(|| diff_recorded(before, after, &Options::default()));
                view::of_module(title, before, edits, &claim.function)
            } else {
                let noted = noted.as_ref().filter(|(comparison, _)| *comparison == index);
                let compare = if claim.relation == Relation::OrderMatters {
                    diff_functions
                } else {
                    diff_recorded_functions
                };
                view::of_function(
                    title,
                    [before, after],
                    compare,
                    &claim.function,
                    noted.map(|(_, noted)| noted),
                )
            });
        }
        views
    }

    /// The function's instructions before any pass.
    pub fn size(&mut self, function: &str) -> usize {
        self.result(&Stop { file: "", steps: Vec::new(), analyses: Analyses::Kept, pipeline: String::new() })
            .and_then(|start| Some(start.function(function)?.instruction_count()))
            .unwrap_or(0)
    }

    fn modules(&mut self, claim: &Claim) -> Option<Vec<[Arc<Module>; 2]>> {
        const MOST_KEPT: usize = 64 << 20;
        let comparisons = claim.comparisons();
        if self.kept_bytes > MOST_KEPT {
            let is_needed = |pipeline: &String| {
                comparisons.iter().any(|(_, a, b)| [a, b].iter().any(|s| s.pipeline == *pipeline))
            };
            self.results.retain(|pipeline, _| is_needed(pipeline));
            self.diffs.clear();
            self.kept_bytes = 0;
        }
        comparisons.iter().map(|(_, from, to)| Some([self.result(from)?, self.result(to)?])).collect()
    }

    fn swapped(&mut self, claim: &Claim) -> Option<Arc<Module>> {
        self.result(&claim.stop("", &[Some(&claim.second.pipeline), Some(&claim.first.pipeline)]))
    }

    fn result(&mut self, Stop { steps, analyses, pipeline, .. }: &Stop) -> Option<Arc<Module>> {
        if !self.results.contains_key(pipeline) {
            let module = self.session.recorded_text(steps, *analyses).and_then(parse).ok();
            self.kept_bytes += module.as_ref().map_or(0, |module| module.text().len());
            self.results.insert(pipeline.to_owned(), module.map(Arc::new));
        }
        self.results.get(pipeline)?.clone()
    }
}

fn versions<'a>(ends: &'a [Arc<Module>; 2], claim: &Claim) -> [Version<'a>; 2] {
    ends.each_ref().map(|module| module.function(&claim.function).map(Arc::as_ref))
}

/// `modules` are the ends of the three comparisons of a claim about the second pass's edits.
fn corners<'a>(modules: &'a [[Arc<Module>; 2]], swapped: Option<&'a Module>, claim: &Claim) -> Corners<'a> {
    let [[base, after_first], [_, after_second], [_, after_both]] =
        [0, 1, 2].map(|i| versions(&modules[i], claim));
    let swapped = swapped.and_then(|module| module.function(&claim.function)).map(Arc::as_ref);
    Corners { base, after_second, after_first, after_both, swapped }
}
