//! Shows one relation in one function by whole pipelines, just as `opt -passes=` runs them.

use std::collections::HashMap;
use std::sync::Arc;

use passmap_differ::{Mark, diff_functions, explain, rows};
use passmap_ir::{Module, Symbol, SymbolKind};
use passmap_llvm::process::quote;
use passmap_llvm::{BARRIER, Opt, Pass, Session};
use serde::{Deserialize, Serialize};

use super::judge::{Corners, Judge, Version, share};
use super::overlay::parse;
use super::tally::{Edge, Relation, kinds_of};
use super::witness::View;

const CONTEXT: usize = 2;
const MOST_ROWS: usize = 60;
const LONGEST_LINE: usize = 200;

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

/// The result of a pipeline, and the name of the file that a witness's commands write it to.
#[derive(Clone)]
struct Stop {
    file: &'static str,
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
        for (_, from, to) in self.comparisons() {
            for stop in [&from, &to].into_iter().filter(|stop| !stop.pipeline.is_empty()) {
                let run = opt.shell_text(&stop.pipeline, file, stop.file);
                if !runs.contains(&run) {
                    runs.push(run);
                }
            }
            diffs.push(format!("passmap diff {} {} {only}", path(&from), path(&to)));
        }
        if self.relation == Relation::Conflicts {
            diffs = vec![format!("passmap conflicts {} first.ll second.ll", quote(file))];
        }
        [runs, diffs].concat()
    }

    /// The diffs that show it, each with a title.
    fn comparisons(&self) -> Vec<(String, Stop, Stop)> {
        let (a, b) = (&self.first, &self.second);
        let separator = if self.is_fresh { BARRIER } else { "," };
        let stop = |file, steps: &[Option<&str>]| Stop {
            file,
            pipeline: steps.iter().flatten().copied().collect::<Vec<_>>().join(separator),
        };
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
                let after = (
                    format!("{} after {}", b.name, a.name),
                    between.clone(),
                    stop("both.ll", &[first, second]),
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
    kept_bytes: usize,
}

impl Replay {
    pub fn new(opt: &Opt, module: &str) -> Self {
        Self { session: opt.session(module.as_bytes()), results: HashMap::new(), kept_bytes: 0 }
    }

    /// The relation's amount; `None` if a run fails.
    pub fn amount(&mut self, claim: &Claim) -> Option<usize> {
        let modules = self.modules(claim)?;
        let versions: Vec<[Version; 2]> = modules.iter().map(|ends| versions(ends, claim)).collect();
        let judge = Judge::default();
        Some(match versions[..] {
            [[one, other]] => judge.distance(one, other),
            [[base, left], [_, right]] => judge.conflicts(base, left, right),
            [[base, after_first], [_, after_second], [_, after_both]] => share(
                judge.contribution(Corners { base, after_second, after_first, after_both }),
                claim.relation,
            ),
            _ => 0,
        })
    }

    pub fn views(&mut self, claim: &Claim) -> Vec<View> {
        let titles = claim.comparisons().into_iter().map(|(title, ..)| title);
        titles
            .zip(self.modules(claim).unwrap_or_default())
            .map(|(title, ends)| view(title, shown(&ends, claim)))
            .collect()
    }

    /// The function's instructions before any pass.
    pub fn size(&mut self, function: &str) -> usize {
        self.result("").and_then(|start| Some(start.function(function)?.instruction_count())).unwrap_or(0)
    }

    fn modules(&mut self, claim: &Claim) -> Option<Vec<[Arc<Module>; 2]>> {
        const MOST_KEPT: usize = 64 << 20;
        let comparisons = claim.comparisons();
        if self.kept_bytes > MOST_KEPT {
            let is_needed = |pipeline: &String| {
                comparisons.iter().any(|(_, a, b)| [a, b].iter().any(|s| s.pipeline == *pipeline))
            };
            self.results.retain(|pipeline, _| is_needed(pipeline));
            self.kept_bytes = 0;
        }
        comparisons
            .iter()
            .map(|(_, from, to)| Some([self.result(&from.pipeline)?, self.result(&to.pipeline)?]))
            .collect()
    }

    fn result(&mut self, pipeline: &str) -> Option<Arc<Module>> {
        if !self.results.contains_key(pipeline) {
            let module = self.session.text(pipeline).and_then(parse).ok();
            self.kept_bytes += module.as_ref().map_or(0, |module| module.text().len());
            self.results.insert(pipeline.to_owned(), module.map(Arc::new));
        }
        self.results.get(pipeline)?.clone()
    }
}

fn versions<'a>(ends: &'a [Arc<Module>; 2], claim: &Claim) -> [Version<'a>; 2] {
    ends.each_ref().map(|module| module.function(&claim.function).map(Arc::as_ref))
}

/// As `passmap diff --function` sees them, to which a function that has lost its body is still there.
fn shown<'a>(ends: &'a [Arc<Module>; 2], claim: &Claim) -> [Version<'a>; 2] {
    let is_named =
        |symbol: &&Symbol| symbol.kind() == SymbolKind::Function && symbol.name() == claim.function;
    ends.each_ref().map(|module| module.symbols().iter().map(Arc::as_ref).find(is_named))
}

fn view(title: String, versions: [Version; 2]) -> View {
    let clip = |line: &str| match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    };
    let mut view = View { title, ..View::default() };
    match versions {
        [Some(before), Some(after)] if before.fingerprint() != after.fingerprint() => {
            let edits = diff_functions(before, after);
            let all = rows(before, after, &edits, CONTEXT);
            view.distance = edits.distance() as u64;
            view.kinds = kinds_of(&explain(before, after, &edits));
            view.omitted = all.len().saturating_sub(MOST_ROWS) as u64;
            for row in all.iter().take(MOST_ROWS) {
                let right = if row.mark == Mark::Same && row.left == row.right { "" } else { &row.right };
                view.rows.push((row.mark.symbol(), clip(&row.left), clip(right)));
            }
        }
        [Some(only), None] | [None, Some(only)] => {
            let header = clip(&only.header_text(&mut |_| None));
            view.distance = 1;
            view.rows.push(match versions[0] {
                Some(_) => (Mark::Deleted.symbol(), header, String::new()),
                None => (Mark::Inserted.symbol(), String::new(), header),
            });
        }
        _ => {}
    }
    view
}
