//! The pictures of the map view, laid out and ready for the page's script to draw.

use std::collections::BTreeMap;

use passmap_map::model::Pass;
use serde::Serialize;

use super::cluster::{Ends, Tree};
use super::fold::{self, Cut};
use super::relation::{Edge, Kind, Level, Record};
use crate::diagram::geometry::{Link, Size};
use crate::diagram::layout::{self, Layout};
use crate::diagram::{FONT_SIZE, LABEL_COLUMNS, node_size};
use crate::text::{self, count, grouped};

/// Every picture of one relation at one setting of the strength filter.
#[derive(Serialize)]
pub struct Scenes {
    key: String,
    label: String,
    edges: usize,
    whole: Scene,
    /// By the number of the group that is open.
    groups: BTreeMap<usize, Scene>,
    /// By the position of the pass in the middle. A busy one has several pages, the strongest edges first.
    neighbourhoods: BTreeMap<usize, Vec<Scene>>,
}

#[derive(Default, Serialize)]
struct Scene {
    size: [u32; 2],
    nodes: Vec<Node>,
    lines: Vec<Line>,
    /// The passes of the open group, and the group that it opens from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
}

/// A box with one pass, or with a group of them.
#[derive(Default, Serialize)]
struct Node {
    at: [u32; 4],
    passes: Vec<usize>,
    /// For a group: its heading, and then the names that it shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    text: Vec<String>,
    /// For a group: its number, or in a neighbourhood the page that shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    opens: Option<usize>,
    /// For a neighbour: the strength of its edge.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// The nodes at its ends, its path, its thickness, and the edges that it stands for: how many, and the strongest.
#[derive(Serialize)]
struct Line(usize, usize, String, f32, usize, usize);

/// The names that a closed group shows, and the height of each.
const GROUP_NAMES: usize = 4;
const LINE_HEIGHT: f64 = 15.0;

/// The boxes at one side of a neighbourhood.
const PER_SIDE: usize = 20;

impl Scenes {
    pub fn new(passes: &[Pass], kind: Kind, level: &Level<'_>) -> Self {
        let painter = Painter { passes, directed: kind.is_directed() };
        let tree = Tree::new(passes, &level.edges, Ends::Both);
        let (mut whole, mut groups) = (Scene::default(), BTreeMap::new());
        for cut in fold::cuts(passes, &tree, &level.edges) {
            let scene = painter.folded(&tree, &cut);
            match cut.open {
                Some(group) => drop(groups.insert(group, scene)),
                None => whole = scene,
            }
        }
        let mut incident = BTreeMap::<usize, Vec<Edge<'_>>>::new();
        for edge in level.edges.iter().filter(|edge| edge.from != edge.to) {
            [edge.from, edge.to].into_iter().for_each(|pass| incident.entry(pass).or_default().push(*edge));
        }
        let neighbourhoods =
            incident.into_iter().map(|(pass, edges)| (pass, painter.pages(pass, edges))).collect();
        Self {
            key: level.key.clone(),
            label: level.label.clone(),
            edges: level.edges.len(),
            whole,
            groups,
            neighbourhoods,
        }
    }
}

struct Painter<'a> {
    passes: &'a [Pass],
    directed: bool,
}

/// A line before it is laid out.
struct Draft {
    link: Link,
    strength: u64,
    edges: usize,
    strongest: usize,
}

impl Painter<'_> {
    fn folded(&self, tree: &Tree, cut: &Cut<'_>) -> Scene {
        let node = |&cluster: &usize| match &*tree.clusters[cluster].members {
            &[pass] => Node { passes: vec![pass], ..Node::default() },
            members if cut.open == Some(cluster) => self.group(members, " like", fold::MAX_NODES, None),
            members => self.group(members, "", GROUP_NAMES, Some(cluster)),
        };
        let nodes: Vec<_> = cut.clusters.iter().map(node).collect();
        let position = |cluster| cut.clusters.partition_point(|&other| other < cluster);
        let drafts: Vec<_> = cut
            .bundles
            .iter()
            .map(|bundle| self.draft(position(bundle.from), position(bundle.to), &bundle.edges))
            .collect();
        let layout = layout::layered(&self.sizes(&nodes), &links(&drafts));
        Scene {
            members: cut.open.map(|group| tree.clusters[group].members.clone()).unwrap_or_default(),
            parent: cut.parent,
            omitted: (cut.omitted > 0).then_some(cut.omitted),
            ..scene(nodes, &drafts, layout)
        }
    }

    /// Edges that arrive are on the left and those that leave on the right. Many of one sort share both sides.
    fn pages(&self, centre: usize, mut edges: Vec<Edge<'_>>) -> Vec<Scene> {
        let mut pages = Vec::new();
        while !edges.is_empty() {
            let (mut left, mut right): (Vec<_>, Vec<_>) = edges.iter().partition(|edge| edge.to == centre);
            let one_sort = !self.directed || left.is_empty() || right.is_empty();
            if !self.directed || (one_sort && edges.len() > PER_SIDE) {
                let half = edges.len().div_ceil(2).min(PER_SIDE);
                (left, right) = (edges[..half].to_vec(), edges[half..].to_vec());
            }
            let rest = [&mut left, &mut right]
                .map(|side| side.split_off(if side.len() > PER_SIDE { PER_SIDE - 1 } else { side.len() }));
            pages.push(self.star(centre, [&left, &right], &rest, pages.len() + 1));
            edges = rest.concat();
        }
        pages
    }

    fn star(
        &self,
        centre: usize,
        sides: [&[Edge<'_>]; 2],
        rest: &[Vec<Edge<'_>>; 2],
        next_page: usize,
    ) -> Scene {
        let far_end = |edge: &Edge<'_>| if edge.from == centre { edge.to } else { edge.from };
        let mut nodes = vec![Node { passes: vec![centre], ..Node::default() }];
        let mut drafts = Vec::new();
        let mut add = |node, edges: &[Edge<'_>]| {
            let (from, to) = if edges[0].from == centre { (0, nodes.len()) } else { (nodes.len(), 0) };
            // A fold is drawn as thin as its strongest edge, since it holds the weakest.
            drafts.push(Draft { strength: edges[0].strength(), ..self.draft(from, to, edges) });
            nodes.push(node);
        };
        for (side, rest) in sides.into_iter().zip(rest) {
            for edge in side {
                add(Node { passes: vec![far_end(edge)], note: note(edge), ..Node::default() }, &[*edge]);
            }
            if !rest.is_empty() {
                add(self.group(&Vec::from_iter(rest.iter().map(far_end)), " more", 0, Some(next_page)), rest);
            }
        }
        let mut sizes = self.sizes(&nodes);
        sizes[0] = Size {
            width: sizes[0].width + 24.0,
            height: (sides[0].len().max(sides[1].len()) as f64 * 8.0 + 6.0).max(36.0),
        };
        let on_the_left = sides[0].len() + usize::from(!rest[0].is_empty());
        let layout = layout::star(&sizes, on_the_left, &links(&drafts));
        scene(nodes, &drafts, layout)
    }

    fn group(&self, members: &[usize], remark: &str, names: usize, opens: Option<usize>) -> Node {
        let noun = if members.iter().all(|&pass| self.passes[pass].analysis) { "analysis" } else { "pass" };
        let mut text = vec![count(members.len() as u64, noun).replacen(' ', &format!("{remark} "), 1)];
        let mut shown = members.to_vec();
        // The names that a reader knows best stand for the group.
        shown.sort_by_key(|&pass| std::cmp::Reverse(self.passes[pass].functions_changed));
        text.extend(shown.iter().take(names).map(|&pass| text::label(&self.passes[pass].name, 24)));
        if members.len() > names && names > 0 {
            text[names] = "…".to_owned();
        }
        Node { passes: members.to_vec(), text, opens, ..Node::default() }
    }

    fn draft(&self, from: usize, to: usize, edges: &[Edge<'_>]) -> Draft {
        let strength = edges.iter().map(Edge::strength).fold(0, u64::saturating_add);
        Draft {
            link: Link { from, to, directed: self.directed },
            strength,
            edges: edges.len(),
            strongest: edges[0].id,
        }
    }

    fn sizes(&self, nodes: &[Node]) -> Vec<Size> {
        let size =
            |node: &Node| match node.text.iter().map(|line| text::width(line, FONT_SIZE)).reduce(f64::max) {
                Some(width) => {
                    Size { width: width + 20.0, height: node.text.len() as f64 * LINE_HEIGHT + 10.0 }
                }
                None => {
                    let size = node_size(&text::label(&self.passes[node.passes[0]].name, LABEL_COLUMNS));
                    let note = node.note.as_ref().map_or(0.0, |note| text::width(note, FONT_SIZE) + 10.0);
                    Size { width: size.width + note, ..size }
                }
            };
        nodes.iter().map(size).collect()
    }
}

fn note(edge: &Edge<'_>) -> Option<String> {
    match edge.record {
        Record::Interaction(edge) => Some(grouped(edge.functions)),
        Record::Dependency(edge) => (edge.observed == Some(true)).then(|| "seen".to_owned()),
    }
}

fn links(drafts: &[Draft]) -> Vec<Link> {
    drafts.iter().map(|draft| draft.link).collect()
}

fn scene(mut nodes: Vec<Node>, drafts: &[Draft], layout: Layout) -> Scene {
    for (node, place) in nodes.iter_mut().zip(&layout.boxes) {
        node.at = [place.x, place.y, place.width, place.height].map(|pixels| pixels as u32);
    }
    let strongest = drafts.iter().map(|draft| draft.strength).max().unwrap_or(0).max(8) as f32;
    let line = |(draft, path): (&Draft, String)| {
        let thickness = ((0.8 + 3.4 * (draft.strength as f32 / strongest).powf(0.75)) * 10.0).round() / 10.0;
        Line(draft.link.from, draft.link.to, path, thickness, draft.edges, draft.strongest)
    };
    let lines = drafts.iter().zip(layout.paths).map(line).collect();
    Scene { size: [layout.size.width as u32, layout.size.height as u32], nodes, lines, ..Scene::default() }
}
