//! Finds the place in a pipeline of each pass that the log of `opt` names.
//!
//! `opt` logs classes, and pipelines are written in names. One run on a tiny module ties the two. The
//! log then moves a cursor through each open adaptor, which starts over for every function or loop.

use std::collections::BTreeMap;

use passmap_llvm::events::bare_class;
use passmap_llvm::{Level, Opt, PassEvent, Pipeline, Position};
use passmap_support::process;

use crate::trace::plan::{Node, Place, Plan, Slot, canonicaliser};

/// Every level of pass finds something to run on here.
const SPECIMEN: &str = "declare i1 @more()\ndefine void @f() {\nentry:\n  br label %loop\nloop:\n  \
                     %again = call i1 @more()\n  br i1 %again, label %loop, label %exit\nexit:\n  ret void\n}\n";

/// A plan with the class of each of its passes.
pub(in crate::trace) struct Route<'a> {
    pub plan: &'a Plan,
    classes: Vec<String>,
    root: Vec<Node>,
}

/// Follows a run through its plan.
pub(super) struct Cursor<'a> {
    route: &'a Route<'a>,
    frames: Vec<Frame<'a>>,
}

struct Frame<'a> {
    nodes: &'a [Node],
    level: Level,
    next: usize,
    lap: u32,
    position: usize,
}

impl<'a> Route<'a> {
    pub fn new(opt: &Opt, plan: &'a Plan) -> Self {
        let written = Pipeline::parse(&plan.text).unwrap_or_default();
        Self { plan, classes: classes(opt, &written, &plan.slots), root: plan.nesting() }
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        let frame = Frame { nodes: &self.root, level: Level::Module, next: 0, lap: 0, position: 0 };
        Cursor { route: self, frames: vec![frame] }
    }

    fn name_of(&self, class: &str) -> String {
        let listed = self.classes.iter().position(|known| known == class);
        canonicaliser(class)
            .or(listed.map(|at| self.plan.slots[at].pass.name.as_str()))
            .unwrap_or(class)
            .to_owned()
    }
}

impl Cursor<'_> {
    pub fn enter(&mut self, level: Level) {
        let Some(frame) = self.frames.last_mut() else { return };
        let (nodes, position) =
            match frame.advance(|node| matches!(node, Node::Adaptor { level: own, .. } if *own == level)) {
                Some(Node::Adaptor { inner, first, .. }) => (inner.as_slice(), *first),
                _ => (&[][..], frame.position),
            };
        self.frames.push(Frame { nodes, level, next: 0, lap: 0, position });
    }

    pub fn leave(&mut self) {
        if self.frames.len() > 1 {
            self.frames.pop();
        }
    }

    pub fn place(&mut self, class: &str) -> Place {
        let (route, top) = (self.route, self.frames.len() - 1);
        let frame = &mut self.frames[top];
        let found = frame.advance(|node| matches!(node, Node::Pass(at) if route.classes[*at] == class));
        let (pass, listed) = match found {
            Some(&Node::Pass(at)) => {
                frame.position = at;
                (route.plan.slots[at].pass.name.clone(), true)
            }
            _ => (route.name_of(class), false),
        };
        let level = if frame.level == Level::Loop && canonicaliser(class).is_some() {
            Level::Function
        } else {
            frame.level
        };
        let lap = if level == Level::Loop { frame.lap } else { 0 };
        Place { pass, position: Position::new(frame.position), lap, level, listed }
    }
}

impl<'a> Frame<'a> {
    fn advance(&mut self, is_wanted: impl Fn(&Node) -> bool) -> Option<&'a Node> {
        let at = (self.next..self.nodes.len()).chain(0..self.next).find(|&at| is_wanted(&self.nodes[at]))?;
        self.lap += u32::from(at < self.next);
        self.next = at + 1;
        Some(&self.nodes[at])
    }
}

/// The level that an adaptor's class leads to.
pub(super) fn adaptor_level(class: &str) -> Option<Level> {
    let levels = [
        ("CGSCCPassAdaptor", Level::Cgscc),
        ("ToFunctionPassAdaptor", Level::Function),
        ("ToLoopPassAdaptor", Level::Loop),
    ];
    levels.into_iter().find(|(ending, _)| class.ends_with(ending)).map(|(_, level)| level)
}

/// Whether a class only runs other passes, or is `opt`'s own reading and writing.
pub(super) fn is_scaffolding(class: &str) -> bool {
    const ENDINGS: [&str; 8] = [
        "PassManager",
        "PassAdaptor",
        "RepeatedPass",
        "ModuleInlinerWrapperPass",
        "CoroConditionalWrapper",
        "VerifierPass",
        "PrintModulePass",
        "BitcodeWriterPass",
    ];
    ENDINGS.iter().any(|ending| bare_class(class).ends_with(ending))
}

/// The class of each slot. A pass that `opt` printed by its class, for want of a name, is its own answer.
fn classes(opt: &Opt, written: &Pipeline, slots: &[Slot]) -> Vec<String> {
    let written = written.leaves();
    let has_name = |slot: &&Slot| {
        let name = slot.pass.name.as_str();
        matches!(name, "require" | "invalidate")
            || opt.catalog().passes_named(name).next().is_some()
            || written.iter().any(|leaf| leaf.pass.name == name)
    };
    let mut asked: Vec<String> = slots.iter().filter(has_name).map(Slot::alone).collect();
    asked.sort();
    asked.dedup();
    let mut known = BTreeMap::new();
    ask_classes(opt, &asked, &mut known);
    slots.iter().map(|slot| known.get(&slot.alone()).unwrap_or(&slot.pass.name).clone()).collect()
}

/// Asks for all at once, and halves the list where `opt` refuses or crashes.
fn ask_classes(opt: &Opt, passes: &[String], known: &mut BTreeMap<String, String>) {
    const SEPARATOR: (&str, &str) = ("no-op-module", "NoOpModulePass");
    let pipeline: Vec<&str> = passes.iter().flat_map(|pass| [SEPARATOR.0, pass]).collect();
    let mut command = opt.command();
    command.arg(format!("-passes={}", pipeline.join(",")));
    command.args(["-debug-pass-manager", "-opt-bisect-limit=0", "-disable-output"]);
    let Ok(finished) = process::run(&mut command, SPECIMEN.as_bytes(), opt.settings().limits) else { return };
    let events = PassEvent::all_of(&finished);
    let ran: Vec<&str> = events
        .iter()
        .filter_map(|event| match event {
            PassEvent::Began { class, .. } | PassEvent::Skipped { class, .. } => Some(class.as_str()),
            _ => None,
        })
        .filter(|class| !is_scaffolding(class))
        .collect();
    let answers: Vec<&[&str]> = ran.split(|class| *class == SEPARATOR.1).skip(1).collect();
    if passes.len() > 1 && !(finished.succeeded() && answers.len() == passes.len()) {
        let (front, back) = passes.split_at(passes.len() / 2);
        ask_classes(opt, front, known);
        return ask_classes(opt, back, known);
    }
    for (pass, classes) in passes.iter().zip(answers) {
        let in_loop = pass.starts_with("function(loop(") || pass.starts_with("function(loop-mssa(");
        let own = classes.iter().find(|class| !(in_loop && canonicaliser(class).is_some()));
        known.extend(own.map(|class| (pass.clone(), (*class).to_owned())));
    }
}
