//! Charts and drawn graphs as stand-alone SVG.

mod common;

use common::{HOSTILE, Random, assert_apart_and_inside, svg_text};
use passmap_reports::{Axes, Chart, Edge, Node, NodeKind, Point, Series, Speedup, draw_graph};

fn speedup(program: &str, ratio: f64) -> Speedup {
    Speedup { program: program.to_owned(), ratio, spread: None }
}

fn node(label: &str) -> Node {
    Node { label: label.to_owned(), kind: NodeKind::Transformation }
}

fn edge(from: usize, to: usize) -> Edge {
    Edge { from, to, label: "enables".to_owned(), directed: true }
}

/// The given attributes of every element with the tag.
fn numbers<const N: usize>(svg: &str, tag: &str, attributes: [&str; N]) -> Vec<[f64; N]> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let elements =
        document.descendants().filter(|node| node.has_tag_name(tag) && node.has_attribute(attributes[0]));
    elements.map(|node| attributes.map(|name| node.attribute(name).unwrap().parse().unwrap())).collect()
}

#[test]
fn a_curve_sorts_its_programs_around_one() {
    let rows = [speedup("same", 1.0), speedup("slower", 0.5), speedup("faster", 2.0)];
    let chart = Chart::speedup_curve("licm alone", "speedup", &rows);
    let text = svg_text(chart.svg());
    assert!(text.join(" ").ends_with("faster 2.000 same 1.000 slower 0.500"), "{text:?}");
    assert!(text.contains(&"1.0".to_owned()) && text.contains(&"speedup; geometric mean 1.000".to_owned()));
    let [[faster], [same], [slower]] = numbers(chart.svg(), "circle", ["cx"])[..] else {
        panic!("{chart:?}")
    };
    assert!(faster > same + 100.0 && ((faster - same) - (same - slower)).abs() <= 1.0);
    assert_eq!(chart.name(), "licm-alone");
}

#[test]
fn a_spread_is_drawn_only_where_there_is_one() {
    let whiskers = |spread| {
        let chart = Chart::speedup_curve("t", "a", &[Speedup { spread, ..speedup("p", 1.1) }]);
        numbers(chart.svg(), "line", ["x1", "x2"]).iter().filter(|[left, right]| left != right).count()
    };
    assert_eq!([whiskers(None), whiskers(Some(0.02))], [0, 1]);
}

#[test]
fn any_numbers_make_a_chart() {
    let odd = [0.0, -3.0, 1.0, 1e-9, 1e15, f64::NAN, f64::INFINITY];
    let axes = Axes { x: "x", y: "y" };
    let sets = (0..=odd.len()).map(|end| &odd[..end]).chain(odd.chunks(1));
    for values in sets {
        let rows: Vec<_> =
            values.iter().map(|&ratio| Speedup { spread: Some(ratio), ..speedup("p", ratio) }).collect();
        let line =
            Series { name: "line".into(), points: values.iter().map(|&value| (value, value)).collect() };
        let points: Vec<_> = values.iter().map(|&x| Point { x, y: x, on_front: true, label: None }).collect();
        let reference = values.last().map(|&level| ("baseline", level));
        for chart in [
            Chart::speedup_curve("title", "axis", &rows),
            Chart::lines("title", axes, &[line], reference),
            Chart::scatter("title", axes, &points),
        ] {
            assert_eq!(svg_text(chart.svg())[0], "title");
        }
    }
}

#[test]
fn names_stay_text() {
    let name = "<img/onerror=\"&'>\u{1}";
    let axes = Axes { x: name, y: name };
    let line = Series { name: name.into(), points: vec![(0.0, 1.0), (1.0, 2.0)] };
    let point = Point { x: 1.0, y: 1.0, on_front: true, label: Some(name.into()) };
    let graph =
        draw_graph(&[node(HOSTILE), node(name)], &[Edge { label: name.into(), ..edge(0, 1) }]).unwrap();
    for svg in [
        Chart::speedup_curve(HOSTILE, name, &[speedup(name, 1.5)]).svg(),
        Chart::lines(HOSTILE, axes, &[line.clone(), line], Some((name, 1.0))).svg(),
        Chart::scatter(HOSTILE, axes, &[point]).svg(),
        &graph,
    ] {
        let text = svg_text(svg);
        assert!(
            text.contains(&HOSTILE.to_owned()) && text.contains(&name.replace('\u{1}', "\u{fffd}")),
            "{text:?}"
        );
    }
}

#[test]
fn a_chain_is_drawn_from_left_to_right() {
    let svg = draw_graph(&["c", "a", "b"].map(node), &[edge(1, 2), edge(2, 0), edge(1, 0)]).unwrap();
    let [[c], [a], [b]] = numbers(&svg, "rect", ["x"])[..] else { panic!("{svg}") };
    assert!(a < b && b < c);
}

#[test]
fn no_boxes_overlap_in_any_graph() {
    for seed in 0..120 {
        let mut random = Random(seed);
        let count = 1 + random.below(30);
        let nodes: Vec<_> = (0..count).map(|_| node(&"x".repeat(random.below(50)))).collect();
        let edges: Vec<_> =
            (0..random.below(60)).map(|_| edge(random.below(count), random.below(count))).collect();
        let svg = draw_graph(&nodes, &edges).unwrap();
        assert_eq!(svg, draw_graph(&nodes, &edges).unwrap(), "seed {seed}");
        assert_eq!(svg.matches("marker-end").count(), edges.len());
        let boxes = numbers(&svg, "rect", ["x", "y", "width", "height"]);
        assert_eq!(boxes.len(), count);
        assert_apart_and_inside(&boxes, numbers(&svg, "svg", ["width", "height"])[0]);
    }
}

#[test]
fn an_empty_graph_is_drawn_and_a_huge_one_refused() {
    assert!(svg_text(&draw_graph(&[], &[edge(0, 1)]).unwrap()).is_empty());
    let error = draw_graph(&vec![node("a"); 201], &[]).unwrap_err().to_string();
    assert!(error.contains("201 nodes") && error.contains("LIMIT"), "{error}");
}
