//! A pipeline spelt out, and the places in it.

use passmap_llvm::{EditedPipeline, Element, Level, Opt, Pipeline, Position};

use super::Error;

/// What a loop adaptor runs before its passes, by class and by name.
const CANONICALISERS: [(&str, &str); 2] = [("LoopSimplifyPass", "loop-simplify"), ("LCSSAPass", "lcssa")];

pub(super) struct Plan {
    /// What `opt` is given, which may be empty. A standard pipeline does a little more than its printed form says.
    pub text: String,
    pub expanded: Pipeline,
    pub slots: Vec<Slot>,
    /// What the probe runs in the place of the text. The slots are then its passes.
    pub edited: Option<EditedPipeline>,
}

/// A leaf of a pipeline. Its index is its position.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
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

/// A pipeline's nesting, with a position for each pass.
pub(super) enum Node {
    Pass(usize),
    Adaptor { level: Level, first: usize, inner: Vec<Node> },
}

impl Plan {
    pub fn new(opt: &Opt, pipeline: &Pipeline) -> Result<Self, Error> {
        let expanded = opt.spell_out(pipeline)?;
        Ok(Self { text: pipeline.to_string(), slots: slots(&expanded), expanded, edited: None })
    }

    pub fn of_edited(edited: EditedPipeline) -> Self {
        let expanded = edited.spelt_out().clone();
        Self { text: edited.text().to_owned(), slots: slots(&expanded), expanded, edited: Some(edited) }
    }

    pub fn nesting(&self) -> Vec<Node> {
        build(&self.expanded, Level::Module, &mut Vec::new(), 0, &mut Vec::new())
    }
}

/// The name of a pass that loop adaptors run, by its class.
pub(crate) fn canonicaliser(class: &str) -> Option<&'static str> {
    CANONICALISERS.iter().find(|(known, _)| *known == class).map(|(_, name)| *name)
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

/// The leaves of a pipeline that is already spelt out.
pub(crate) fn slots(expanded: &Pipeline) -> Vec<Slot> {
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
