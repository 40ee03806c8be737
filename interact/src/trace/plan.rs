//! A pipeline spelt out, and the place in it of each pass that `opt` says it runs.
//!
//! `opt` logs classes, and pipelines are written in names. One run on a tiny module ties the two. The
//! log then moves a cursor through each open adaptor, which starts over for every function or loop.

use std::collections::BTreeMap;

use passmap_llvm::events::bare_class;
use passmap_llvm::{Element, Level, Opt, PassEvent, Pipeline, Position};
use passmap_support::process;

use super::Error;

/// Elements that stand for a whole pipeline.
const ALIASES: [&str; 6] =
    ["default", "lto", "lto-pre-link", "thinlto", "thinlto-pre-link", "fatlto-pre-link"];

/// Every level of pass finds something to run on here.
const PROBE: &str = "declare i1 @more()\ndefine void @f() {\nentry:\n  br label %loop\nloop:\n  \
                     %again = call i1 @more()\n  br i1 %again, label %loop, label %exit\nexit:\n  ret void\n}\n";

/// What a loop adaptor runs before its passes.
const CANONICALISERS: [(&str, &str); 2] = [("LoopSimplifyPass", "loop-simplify"), ("LCSSAPass", "lcssa")];

pub(super) struct Plan {
    /// What `opt` is given. A standard pipeline does a little more than its printed form says.
    pub text: String,
    pub expanded: Pipeline,
    pub slots: Vec<Slot>,
    classes: Vec<String>,
    root: Vec<Node>,
}

/// A leaf of a pipeline. Its index is its position.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub pass: Element,
    pub level: Level,
    /// The adaptors that lead to it, outermost first.
    pub adaptors: Vec<String>,
    /// The position of the first pass in its adaptor.
    pub group: usize,
}

/// Where a pass that ran belongs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub pass: String,
    /// For a pass that the pipeline does not list: that of its nearest neighbour.
    pub position: Position,
    /// How many loops its adaptor had finished in this function.
    pub lap: u32,
    pub level: Level,
    pub listed: bool,
}

enum Node {
    Pass(usize),
    Adaptor { level: Level, first: usize, inner: Vec<Node> },
}

/// Follows a run through its plan.
pub(super) struct Cursor<'a> {
    plan: &'a Plan,
    frames: Vec<Frame<'a>>,
}

struct Frame<'a> {
    nodes: &'a [Node],
    level: Level,
    next: usize,
    lap: u32,
    position: usize,
}

impl Plan {
    pub fn new(opt: &Opt, pipeline: &Pipeline) -> Result<Self, Error> {
        let expanded = expand(opt, pipeline)?;
        let mut slots = Vec::new();
        let root = build(&expanded, Level::Module, &mut Vec::new(), 0, &mut slots);
        let classes = classes(opt, pipeline, &slots);
        let text = if pipeline.0.is_empty() { "verify".to_owned() } else { pipeline.to_string() };
        Ok(Self { text, expanded, slots, classes, root })
    }

    pub fn cursor(&self) -> Cursor<'_> {
        let frame = Frame { nodes: &self.root, level: Level::Module, next: 0, lap: 0, position: 0 };
        Cursor { plan: self, frames: vec![frame] }
    }

    fn name_of(&self, class: &str) -> String {
        let listed = self.classes.iter().position(|known| known == class);
        let canonicaliser = CANONICALISERS.iter().find(|(known, _)| *known == class).map(|(_, name)| *name);
        canonicaliser.or(listed.map(|at| self.slots[at].pass.name.as_str())).unwrap_or(class).to_owned()
    }
}

impl Slot {
    /// The pass in the fewest adaptors that run it.
    pub fn alone(&self) -> String {
        let pass = self.pass.head();
        match self.level {
            Level::Module => pass,
            Level::Loop => {
                format!("function({}({pass}))", self.adaptors.last().map_or("loop", String::as_str))
            }
            level => format!("{}({pass})", level.name()),
        }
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
        let (plan, top) = (self.plan, self.frames.len() - 1);
        let frame = &mut self.frames[top];
        let found = frame.advance(|node| matches!(node, Node::Pass(at) if plan.classes[*at] == class));
        let (pass, listed) = match found {
            Some(&Node::Pass(at)) => {
                frame.position = at;
                (plan.slots[at].pass.name.clone(), true)
            }
            _ => (plan.name_of(class), false),
        };
        let level =
            if frame.level == Level::Loop && is_canonicaliser(class) { Level::Function } else { frame.level };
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

/// The leaves of a pipeline that is already spelt out.
pub(super) fn slots(expanded: &Pipeline) -> Vec<Slot> {
    let mut slots = Vec::new();
    build(expanded, Level::Module, &mut Vec::new(), 0, &mut slots);
    slots
}

/// The order of what runs at one position: a loop adaptor's own passes, the listed pass, and any other.
pub(super) fn turn(unlisted: Option<&str>) -> u8 {
    match unlisted {
        Some("loop-simplify") => 0,
        Some("lcssa") => 1,
        None => 2,
        Some(_) => 3,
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

fn is_canonicaliser(class: &str) -> bool {
    CANONICALISERS.iter().any(|(known, _)| *known == class)
}

/// Only aliases go through `opt`, which would print a plugin's pass by its class.
fn expand(opt: &Opt, pipeline: &Pipeline) -> Result<Pipeline, Error> {
    let mut elements = Vec::new();
    for element in &pipeline.0 {
        match &element.inner {
            Some(inner) => elements.push(element.around(expand(opt, inner)?)),
            None if ALIASES.contains(&element.name.as_str()) => {
                elements.extend(opt.expand(&element.head())?.0)
            }
            None => elements.push(element.clone()),
        }
    }
    Ok(Pipeline(elements))
}

/// An adaptor that stays on its level, such as `devirt`, gets no node: its passes join their neighbours.
fn build(
    pipeline: &Pipeline,
    level: Level,
    adaptors: &mut Vec<String>,
    group: usize,
    slots: &mut Vec<Slot>,
) -> Vec<Node> {
    let mut nodes = Vec::new();
    for element in &pipeline.0 {
        let first = slots.len();
        let Some(inner) = &element.inner else {
            nodes.push(Node::Pass(first));
            slots.push(Slot { pass: element.clone(), level, adaptors: adaptors.clone(), group });
            continue;
        };
        let inside = match element.name.as_str() {
            "cgscc" => Level::Cgscc,
            "function" => Level::Function,
            "loop" | "loop-mssa" => Level::Loop,
            _ => level,
        };
        if inside == level {
            nodes.extend(build(inner, level, adaptors, group, slots));
        } else {
            adaptors.push(element.name.clone());
            nodes.push(Node::Adaptor {
                level: inside,
                first,
                inner: build(inner, inside, adaptors, first, slots),
            });
            adaptors.pop();
        }
    }
    nodes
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
    probe(opt, &asked, &mut known);
    slots.iter().map(|slot| known.get(&slot.alone()).unwrap_or(&slot.pass.name).clone()).collect()
}

/// Asks for all at once, and halves the list where `opt` refuses or crashes.
fn probe(opt: &Opt, passes: &[String], known: &mut BTreeMap<String, String>) {
    const SEPARATOR: (&str, &str) = ("no-op-module", "NoOpModulePass");
    let pipeline: Vec<&str> = passes.iter().flat_map(|pass| [SEPARATOR.0, pass]).collect();
    let mut command = opt.command();
    command.arg(format!("-passes={}", pipeline.join(",")));
    command.args(["-debug-pass-manager", "-opt-bisect-limit=0", "-disable-output"]);
    let Ok(finished) = process::run(&mut command, PROBE.as_bytes(), opt.settings().limits) else { return };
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
        probe(opt, front, known);
        return probe(opt, back, known);
    }
    for (pass, classes) in passes.iter().zip(answers) {
        let in_loop = pass.starts_with("function(loop(") || pass.starts_with("function(loop-mssa(");
        let own = classes.iter().find(|class| !(in_loop && is_canonicaliser(class)));
        known.extend(own.map(|class| (pass.clone(), (*class).to_owned())));
    }
}
