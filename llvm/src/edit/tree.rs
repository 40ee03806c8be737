//! A pipeline under edit, which remembers where each of its elements came from.

use std::collections::BTreeSet;

use super::{Author, PipelineEdit};
use crate::nest::{adaptors, loop_adaptor_of};
use crate::probe::protocol::Insertion;
use crate::{Element, Level, Pipeline, Position};

/// With a position as its parameter, the probe takes this for the pass that is there.
const BORROWED: &str = "passmap-step";

pub struct Tree<'a> {
    original: &'a Pipeline,
    nodes: Vec<Node>,
}

#[derive(Clone)]
struct Node {
    /// Without what it runs.
    head: Element,
    /// What an adaptor runs.
    inner: Option<Vec<Node>>,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// A pass or an adaptor of the unedited pipeline, with the position of its last pass if it has any.
    Listed(Option<Position>),
    /// Where the pass of that position was. Edits can still be placed after it.
    Vacated(Position),
    Moved(Position),
    Added,
    /// The second half of an adaptor that was split.
    Rest,
}

/// A pass to insert.
struct Guest {
    node: Node,
    level: Level,
    /// The loop adaptors that it can run in, the best first.
    loop_adaptors: Vec<String>,
}

impl<'a> Tree<'a> {
    pub fn of(original: &'a Pipeline) -> Self {
        Self { original, nodes: Node::all_of(original, &mut 0) }
    }

    /// `None` if a position is past the end.
    pub fn apply(&mut self, edit: &PipelineEdit) -> Option<()> {
        let (guest, after) = match *edit {
            PipelineEdit::Skip(step) => return vacate(&mut self.nodes, step),
            PipelineEdit::Add { ref pass, after } => {
                let head = Pipeline::parse(&pass.text).ok()?.0.pop()?;
                (self.guest(head, pass.level, Origin::Added), after)
            }
            PipelineEdit::Move { step, after } => {
                let leaf = self.original.leaves().get(step.index())?.clone();
                vacate(&mut self.nodes, step)?;
                (self.guest(leaf.pass.clone(), leaf.level(), Origin::Moved(step)), after)
            }
        };
        insert(&mut self.nodes, Level::Module, None, false, after, &guest).map(drop)
    }

    pub fn text(&self) -> Pipeline {
        Pipeline(self.nodes.iter().filter_map(|node| node.element(Level::Module, false)).collect())
    }

    /// For each pass of [`Self::text`].
    pub fn authors(&self) -> Vec<Author> {
        let author = |pass: &Element| match pass.parameters.as_deref().and_then(|it| it.parse().ok()) {
            Some(index) if pass.name == BORROWED => Author::Step(Position::new(index)),
            _ => Author::Added,
        };
        let borrowing =
            Pipeline(self.nodes.iter().filter_map(|node| node.element(Level::Module, true)).collect());
        borrowing.leaves().iter().map(|leaf| author(leaf.pass)).collect()
    }

    /// What turns the pipeline that LLVM builds, of so many passes, into this one.
    pub fn changes(&self, length: usize) -> (Vec<Position>, Vec<Insertion>) {
        let (mut kept, mut insertions) = (BTreeSet::new(), Vec::new());
        collect(&self.nodes, Level::Module, &mut kept, &mut insertions);
        ((0..length).map(Position::new).filter(|position| !kept.contains(position)).collect(), insertions)
    }

    fn guest(&self, head: Element, level: Level, origin: Origin) -> Guest {
        let leaves = self.original.leaves();
        let namesakes =
            leaves.iter().filter(|leaf| leaf.pass.name == head.name && leaf.level() == Level::Loop);
        let proven = namesakes.filter_map(|leaf| leaf.adaptors.last()).map(|adaptor| adaptor.name.as_str());
        let loop_adaptors = [loop_adaptor_of(&head)].into_iter().chain(proven).map(str::to_owned).collect();
        Guest { node: Node { head, inner: None, origin }, level, loop_adaptors }
    }
}

impl Node {
    fn all_of(pipeline: &Pipeline, count: &mut usize) -> Vec<Self> {
        let node = |element: &Element| {
            let first = *count;
            let inner = element.inner.as_ref().map(|inner| Self::all_of(inner, count));
            *count += usize::from(inner.is_none());
            let last = (*count > first).then(|| Position::new(*count - 1));
            Self { head: Element { inner: None, ..element.clone() }, inner, origin: Origin::Listed(last) }
        };
        pipeline.0.iter().map(node).collect()
    }

    fn is_pass_at(&self, position: Position) -> bool {
        self.inner.is_none()
            && [Origin::Listed(Some(position)), Origin::Vacated(position)].contains(&self.origin)
    }

    fn is_guest(&self) -> bool {
        matches!(self.origin, Origin::Added | Origin::Moved(_))
    }

    fn runs_a_pass(&self) -> bool {
        match &self.inner {
            Some(inner) => inner.iter().any(|node| node.inner.is_some() || node.runs_a_pass()),
            None => !matches!(self.origin, Origin::Vacated(_)),
        }
    }

    /// With `borrows`, a pass of the unedited pipeline is named by its position.
    fn element(&self, level: Level, borrows: bool) -> Option<Element> {
        match (&self.inner, self.origin) {
            (None, Origin::Vacated(_)) => None,
            (None, Origin::Listed(Some(step)) | Origin::Moved(step)) if borrows => {
                Some(Element { name: BORROWED.to_owned(), parameters: Some(step.to_string()), inner: None })
            }
            (None, _) => Some(self.head.clone()),
            (Some(_), Origin::Rest) if !self.runs_a_pass() => None,
            (Some(inner), _) => {
                let inside = self.head.inner_level().unwrap_or(level);
                let mut elements: Vec<_> =
                    inner.iter().filter_map(|node| node.element(inside, borrows)).collect();
                if elements.is_empty() {
                    elements.push(no_op(inside));
                }
                Some(self.head.around(Pipeline(elements)))
            }
        }
    }
}

fn no_op(level: Level) -> Element {
    Element { name: format!("no-op-{}", level.name()), parameters: None, inner: None }
}

fn vacate(nodes: &mut [Node], step: Position) -> Option<()> {
    nodes.iter_mut().find_map(|node| match node.is_pass_at(step) {
        true => {
            node.origin = Origin::Vacated(step);
            Some(())
        }
        false => vacate(node.inner.as_mut()?, step),
    })
}

/// `None` if `after` is not among the nodes. Where the guest cannot run here, returns what has to follow it, which
/// is taken out; otherwise the inner `None`. With `is_followed`, an earlier guest comes right after these nodes.
fn insert(
    nodes: &mut Vec<Node>,
    level: Level,
    adaptor: Option<&str>,
    is_followed: bool,
    after: Position,
    guest: &Guest,
) -> Option<Option<Vec<Node>>> {
    let are_followed = Vec::from_iter(nodes.iter().skip(1).map(Node::is_guest).chain([is_followed]));
    let holds_it = |(index, node): (usize, &mut Node)| match &mut node.inner {
        Some(inner) => {
            let inside = node.head.inner_level().unwrap_or(level);
            Some((index, insert(inner, inside, Some(&node.head.name), are_followed[index], after, guest)?))
        }
        None => node.is_pass_at(after).then(|| (index, Some(Vec::new()))),
    };
    let (index, unplaced) = nodes.iter_mut().enumerate().find_map(holds_it)?;
    let Some(rest) = unplaced else { return Some(None) };
    let mut place = index + 1;
    if rest.is_empty() {
        // Passes that follow one step keep the order of their edits.
        place += nodes[place..].iter().take_while(|node| node.is_guest()).count();
    } else {
        nodes
            .insert(place, Node { head: nodes[index].head.clone(), inner: Some(rest), origin: Origin::Rest });
    }
    let suits_adaptor =
        level != Level::Loop || guest.loop_adaptors.iter().any(|name| Some(name.as_str()) == adaptor);
    if guest.level < level || !suits_adaptor || is_followed && place == nodes.len() {
        return Some(Some(nodes.split_off(place)));
    }
    let wrap = |node, name: &&str| Node {
        head: Element { name: (*name).to_owned(), parameters: None, inner: None },
        inner: Some(vec![node]),
        origin: Origin::Added,
    };
    nodes.insert(
        place,
        adaptors(level, guest.level, &guest.loop_adaptors[0]).iter().rfold(guest.node.clone(), wrap),
    );
    Some(None)
}

/// Notes the passes that stay where LLVM put them, and all else as insertions.
fn collect(nodes: &[Node], level: Level, kept: &mut BTreeSet<Position>, insertions: &mut Vec<Insertion>) {
    let mut after = Position::default();
    for node in nodes {
        match (node.origin, &node.inner) {
            (Origin::Listed(None), _) => {}
            (Origin::Vacated(step), _) => after = step,
            (Origin::Listed(Some(step)), None) => {
                kept.insert(step);
                after = step;
            }
            (Origin::Listed(Some(last)), Some(inner)) => {
                let inside = node.head.inner_level().unwrap_or(level);
                collect(inner, inside, kept, insertions);
                if let (false, Some(Origin::Vacated(step))) =
                    (node.runs_a_pass(), inner.first().map(|it| it.origin))
                {
                    insertions.push(Insertion {
                        after: step,
                        within: inside,
                        text: no_op(inside).to_string(),
                    });
                }
                after = last;
            }
            _ => insertions.extend(node.element(level, true).map(|it| Insertion {
                after,
                within: level,
                text: it.to_string(),
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pass;

    #[test]
    fn passes_after_one_step_keep_their_order_at_any_level() {
        let original = Pipeline::parse("a,cgscc(b,function(c,loop(d,e),f,loop(g))),function(h)").unwrap();
        let levels = [Level::Module, Level::Cgscc, Level::Function, Level::Loop];
        for (step, choice) in (0..8).flat_map(|step| (0..64).map(move |choice| (step, choice))) {
            let mut tree = Tree::of(&original);
            for (name, digit) in [("x", 1), ("y", 4), ("z", 16)] {
                let (level, [name, text, pipeline]) =
                    (levels[choice / digit % 4], [name; 3].map(str::to_owned));
                let pass = Pass { name, text, level, pipeline };
                tree.apply(&PipelineEdit::Add { pass, after: Position::new(step) }).unwrap();
            }
            let (edited, (before, after)) = (tree.text(), "abcdefgh".split_at(step + 1));
            let names = String::from_iter(edited.leaves().iter().map(|leaf| &*leaf.pass.name));
            assert_eq!(names, format!("{before}xyz{after}"), "{edited}");
        }
    }
}
