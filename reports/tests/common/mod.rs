//! Maps for the tests, made from a seed.
#![allow(dead_code)]

use passmap_map::model::*;

pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)>";

/// A linear congruential generator: the same numbers on every machine.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

pub fn pass(name: &str, analysis: bool) -> Pass {
    Pass {
        id: Pass::id_for("function", analysis, name),
        name: name.to_owned(),
        level: "function".to_owned(),
        analysis,
        pipeline: (!analysis).then(|| name.to_owned()),
        ..Pass::default()
    }
}

pub fn interaction(relation: Relation, from: &Pass, to: &Pass, functions: u64) -> Interaction {
    let (from, to) = (from.id.clone(), to.id.clone());
    Interaction {
        relation,
        from,
        to,
        amount: functions * 3,
        functions,
        of: 500,
        better_first: None,
        witness: None,
    }
}

pub fn requires(from: &Pass, to: &Pass) -> Dependency {
    Dependency {
        kind: DependencyKind::Requires,
        from: from.id.clone(),
        to: to.id.clone(),
        declared: Some(true),
        observed: None,
        cached_only: None,
        conditional: None,
        via: None,
        file: None,
        line: None,
    }
}

/// 60 transformations that enable and conflict with many others, and 90 that need the same analyses.
pub fn dense_map(seed: u64) -> Map {
    let mut random = Random(seed);
    let mut map = Map::default();
    let passes: Vec<_> = (0..150).map(|number| pass(&format!("pass-{number:03}"), false)).collect();
    let analyses: Vec<_> = (0..12).map(|number| pass(&format!("analysis-{number}"), true)).collect();
    for (a, first) in passes.iter().enumerate().take(60) {
        for (b, second) in passes.iter().enumerate().take(60).filter(|&(b, _)| a != b) {
            let relation = [Relation::Enables, Relation::Conflicts][random.below(2)];
            if random.below(a + b + 4) < 12 && (a < b || !relation.is_symmetric()) {
                map.interactions.push(interaction(relation, first, second, 1 + random.below(400) as u64));
            }
        }
        map.dependencies.push(requires(first, &analyses[random.below(12)]));
    }
    for alike in &passes[60..] {
        map.dependencies.extend(analyses[..3].iter().map(|analysis| requires(alike, analysis)));
    }
    map.passes = [passes, analyses].concat();
    map
}

/// One block of the JSON that the page's script reads.
pub fn block(page: &str, name: &str) -> serde_json::Value {
    let (_, rest) = page.split_once(&format!(r#"id="data-{name}">"#)).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// All text of an SVG file, which must be well formed and hold nothing but shapes.
#[track_caller]
pub fn svg_text(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap_or_else(|error| panic!("{error} in {svg}"));
    let known = [
        "svg", "style", "defs", "marker", "g", "title", "text", "rect", "circle", "line", "polyline", "path",
    ];
    for element in document.descendants().filter(roxmltree::Node::is_element) {
        assert_eq!(element.tag_name().namespace(), Some("http://www.w3.org/2000/svg"));
        assert!(known.contains(&element.tag_name().name()), "{element:?}");
        assert!(element.attributes().all(|attribute| !attribute.value().contains("NaN")), "{element:?}");
    }
    let texts = document.descendants().filter(|node| node.has_tag_name("text") || node.has_tag_name("title"));
    texts.map(|node| node.text().unwrap_or_default().trim().to_owned()).collect()
}

/// Boxes are `[x, y, width, height]`.
#[track_caller]
pub fn assert_apart_and_inside(boxes: &[[f64; 4]], size: [f64; 2]) {
    for (index, a) in boxes.iter().enumerate() {
        assert!((0..2).all(|axis| a[axis] > 0.0 && a[axis] + a[axis + 2] < size[axis]), "{a:?} in {size:?}");
        for b in &boxes[..index] {
            let overlap =
                (0..2).all(|axis| a[axis] < b[axis] + b[axis + 2] && b[axis] < a[axis] + a[axis + 2]);
            assert!(!overlap, "{a:?} overlaps {b:?}");
        }
    }
}
