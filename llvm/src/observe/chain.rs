//! Runs many passes in one `opt`, and tells their parts of the log apart.
//!
//! Each pass becomes `SET-UP, no-op-module, PASS, no-op-module`. Inside its adaptor it is followed by
//! that level's `no-op` too, so that what the adaptor asks for next is not charged to it.

use super::Watched;
use super::log::{Cached, Subject};
use super::window::Window;
use crate::events::bare_class;
use crate::{Level, Opt, Pass, PassEvent};

/// With what they need, these are the analyses that passes commonly keep. The first two show what
/// a pass claims: see [`Window`].
const COMMON_ANALYSES: [&str; 7] = [
    "no-op-function",
    "domfrontier",
    "memoryssa",
    "scalar-evolution",
    "block-freq",
    "lazy-value-info",
    "memdep",
];

pub(super) struct Chain {
    warm: bool,
    flags: Vec<String>,
}

impl Chain {
    /// Each pass starts with no analysis cached.
    pub fn cold() -> Self {
        Self { warm: false, flags: Vec::new() }
    }

    /// Each pass starts with the common analyses cached, and its changes are printed.
    pub fn warm(opt: &Opt, known: &[Watched]) -> Self {
        let mut flags = vec!["-print-changed=quiet".to_owned(), "-print-before-changed".to_owned()];
        // The filter saves printing around every `require`. It goes by class in LLVM 14 and by name
        // later, when it cannot match a plugin's pass.
        if known.iter().all(|pass| opt.catalog().passes_named(&pass.name).next().is_some()) {
            let names =
                known.iter().flat_map(|pass| [Some(pass.name.as_str()), pass.class.as_deref()]).flatten();
            flags.push(format!("-filter-passes={}", names.collect::<Vec<_>>().join(",")));
        }
        Self { warm: true, flags }
    }

    /// One result for each pass. After a crash the remaining passes start over on the module.
    pub fn run(&self, subject: &mut Subject, passes: &[Pass]) -> Vec<Watched> {
        let blank = |pass: &Pass| Watched {
            name: pass.bare_name().to_owned(),
            level: pass.level.name().to_owned(),
            ..Watched::default()
        };
        let mut watched: Vec<Watched> = passes.iter().map(blank).collect();
        self.fill(subject, passes, &mut watched);
        watched
    }

    fn fill(&self, subject: &mut Subject, passes: &[Pass], watched: &mut [Watched]) {
        if passes.is_empty() {
            return;
        }
        let steps: Vec<String> = passes.iter().map(|pass| self.step(pass)).collect();
        let (events, succeeded) = subject.record(&steps.join(","), self.warm.then_some(&self.flags));
        let marks = self.read(&events, passes, watched);
        let resume = match marks {
            _ if succeeded => return,
            // Nothing ran, so some pass does not parse.
            0 if passes.len() > 1 => {
                let half = passes.len() / 2;
                self.fill(subject, &passes[..half], &mut watched[..half]);
                half
            }
            // In a set-up, the fault lies with what an earlier pass left behind.
            _ if marks > 0 && marks.is_multiple_of(2) => marks / 2,
            _ => marks / 2 + 1,
        };
        let resume = resume.min(passes.len());
        self.fill(subject, &passes[resume..], &mut watched[resume..]);
    }

    fn step(&self, pass: &Pass) -> String {
        let required = COMMON_ANALYSES.map(|name| format!("require<{name}>")).join(",");
        let set_up = match pass.level {
            _ if !self.warm => "invalidate<all>".to_owned(),
            Level::Module => format!("require<callgraph>,require<lcg>,function({required})"),
            Level::Loop => format!("function(loop-simplify,lcssa,{required})"),
            _ => format!("function({required})"),
        };
        let marked = match (pass.level, pass.pipeline.strip_suffix(')')) {
            (Level::Module, _) | (_, None) => pass.pipeline.clone(),
            (Level::Function | Level::Loop, Some(open)) => format!("{open},no-op-function)"),
            (_, Some(open)) => format!("{open},no-op-cgscc)"),
        };
        format!("{set_up},no-op-module,{marked},no-op-module")
    }

    /// Returns how many `no-op-module` marks the log has.
    fn read(&self, events: &[PassEvent], passes: &[Pass], watched: &mut [Watched]) -> usize {
        let mut cached = Cached::default();
        let mut window: Option<Window> = None;
        let mut marks = 0;
        for event in events {
            let dropped = cached.apply(event);
            let (Some(pass), Some(watched)) = (passes.get(marks / 2), watched.get_mut(marks / 2)) else {
                break;
            };
            let began = match event {
                PassEvent::Began { class, unit, .. } => Some((bare_class(class), unit)),
                _ => None,
            };
            match (began, &mut window) {
                (Some((mark @ ("NoOpModulePass" | "NoOpCGSCCPass" | "NoOpFunctionPass"), unit)), _) => {
                    match window.take() {
                        Some(window) if self.warm => window.record_effects(unit, &cached, watched),
                        Some(window) => window.record_requests(watched),
                        None => {}
                    }
                    marks += usize::from(mark == "NoOpModulePass");
                }
                _ if marks.is_multiple_of(2) => {}
                (_, Some(window)) => window.add(event, dropped),
                (Some(("LoopSimplifyPass" | "LCSSAPass", _)), None) if pass.level == Level::Loop => {}
                (Some((class, _)), None)
                    if class != "RequireAnalysisPass" || pass.text.starts_with("require<") =>
                {
                    watched.class.get_or_insert_with(|| class.to_owned());
                    window = Some(Window::default());
                }
                _ => {
                    if let (PassEvent::Computed { class, .. }, false) = (event, self.warm) {
                        watched.handed.insert(class.clone());
                    }
                }
            }
        }
        marks
    }
}
