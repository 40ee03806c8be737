//! One relation as a heat map, with like rows and like columns side by side.

use std::collections::BTreeMap;

use passmap_map::model::{Dependency, Interaction, Pass, Relation};
use serde::Serialize;

use super::cluster::{Ends, Tree};
use super::relation::{Edge, Kind, Record};
use crate::chart::{Chart, HeatMap, SHADES, shade_colours};
use crate::diagram::LABEL_COLUMNS;
use crate::text::{self, compact};

#[derive(Serialize)]
pub struct Matrix {
    /// These two are for the picture that the page saves.
    title: String,
    shades: [[String; 2]; SHADES],
    /// Positions in `map.passes`. A pass with no edge at that end has no row, or no column.
    rows: Vec<usize>,
    columns: Vec<usize>,
    /// A row, a column and the id of their edge.
    cells: Vec<[usize; 3]>,
    measures: Vec<Measure>,
}

/// One way to fill the cells.
#[derive(Serialize)]
struct Measure {
    name: &'static str,
    caption: &'static str,
    /// What each shade in use stands for.
    legend: Vec<(String, usize)>,
    /// The text and the shade of each cell.
    values: Vec<(String, usize)>,
}

impl Matrix {
    pub fn new(passes: &[Pass], kind: Kind, edges: &[Edge<'_>]) -> Self {
        let ends = if kind.is_directed() { [Ends::Outgoing, Ends::Incoming] } else { [Ends::Both; 2] };
        let [rows, columns] = ends.map(|ends| Tree::new(passes, edges, ends).order().to_vec());
        let [row_of, column_of] = [&rows, &columns].map(|order| BTreeMap::from_iter(order.iter().zip(0..)));
        let (mut cells, mut interactions, mut dependencies) = (Vec::new(), Vec::new(), Vec::new());
        for edge in edges {
            let mirror = (!kind.is_directed()).then_some((edge.to, edge.from));
            for (from, to) in [(edge.from, edge.to)].into_iter().chain(mirror) {
                cells.push([row_of[&from], column_of[&to], edge.id]);
                match edge.record {
                    Record::Interaction(edge) => interactions.push(edge),
                    Record::Dependency(edge) => dependencies.push(edge),
                }
            }
        }
        let measures = match kind {
            Kind::Interaction(relation) => strengths(relation, &interactions),
            Kind::Dependency(_) => vec![evidence(&dependencies)],
        };
        let relation = kind.meaning().split(':').next().unwrap_or_default();
        let title = format!("{relation}, for A in the row and B in the column");
        Self { title, shades: shade_colours(), rows, columns, cells, measures }
    }

    /// Its first measure as a chart.
    pub fn chart(&self, passes: &[Pass], kind: Kind) -> Chart {
        let names = |order: &[usize]| {
            order.iter().map(|&pass| text::label(&passes[pass].name, LABEL_COLUMNS)).collect()
        };
        let measure = &self.measures[0];
        let cells = self.cells.iter().zip(&measure.values);
        let heat_map = HeatMap {
            title: self.title.clone(),
            caption: measure.caption,
            rows: names(&self.rows),
            columns: names(&self.columns),
            cells: cells.map(|(&[row, column, _], (text, shade))| (row, column, &**text, *shade)).collect(),
            legend: &measure.legend,
        };
        heat_map.draw().named(format!("matrix-{}", kind.name()))
    }
}

fn strengths(relation: Relation, edges: &[&Interaction]) -> Vec<Measure> {
    let values = |value: fn(&Interaction) -> u64| edges.iter().map(|edge| value(edge)).collect::<Vec<_>>();
    let Some(amount) = relation.amount_name() else {
        return vec![counts(
            "functions",
            "functions that both passes change",
            &values(|edge| edge.functions),
        )];
    };
    let caption = match relation {
        Relation::Conflicts => "instructions in conflict",
        Relation::OrderMatters => "edits between the two orders",
        _ => "edits, over all functions",
    };
    let percent = values(|edge| (edge.functions as f64 * 100.0 / edge.of.max(1) as f64).ceil() as u64);
    vec![
        counts("functions", "functions in which it shows", &values(|edge| edge.functions)),
        binned(
            "share",
            "per cent of the functions in which it could show",
            &percent,
            &[1, 5, 10, 25, 50, 75],
        ),
        counts(amount, caption, &values(|edge| edge.amount)),
    ]
}

/// Shades at round numbers, about evenly apart on a logarithmic scale.
fn counts(name: &'static str, caption: &'static str, values: &[u64]) -> Measure {
    let most = values.iter().copied().max().unwrap_or(0).max(1);
    let round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let round: Vec<_> = round.take_while(|&number| number <= most).collect();
    let mut floors: Vec<_> =
        (0..SHADES).map(|shade| round[(shade * round.len()).div_ceil(SHADES).min(round.len() - 1)]).collect();
    floors.dedup();
    binned(name, caption, values, &floors)
}

fn binned(name: &'static str, caption: &'static str, values: &[u64], floors: &[u64]) -> Measure {
    let shade = |bin: usize| bin * (SHADES - 1) / (floors.len() - 1).max(1);
    let label = |bin: usize| match (floors[bin], floors.get(bin + 1)) {
        (floor, Some(&next)) if next == floor + 1 => floor.to_string(),
        (floor, Some(&next)) if next <= 1000 => format!("{floor}–{}", next - 1),
        (floor, Some(&next)) => format!("{}–{}", compact(floor), compact(next)),
        (floor, None) => format!("{} or more", compact(floor)),
    };
    let value = |&value: &u64| {
        (compact(value), shade(floors.partition_point(|&floor| floor <= value).saturating_sub(1)))
    };
    let legend = (0..floors.len()).map(|bin| (label(bin), shade(bin))).collect();
    Measure { name, caption, legend, values: values.iter().map(value).collect() }
}

fn evidence(edges: &[&Dependency]) -> Measure {
    let kinds = [("d", "declared", 1), ("o", "observed", 3), ("●", "both", 5)];
    let kind_of = |edge: &&Dependency| match (edge.declared, edge.observed) {
        (Some(true), Some(true)) => kinds[2],
        (_, Some(true)) => kinds[1],
        _ => kinds[0],
    };
    Measure {
        name: "evidence",
        caption: "how the edge is known",
        legend: kinds.iter().map(|(sign, meaning, shade)| (format!("{sign} {meaning}"), *shade)).collect(),
        values: edges.iter().map(kind_of).map(|(sign, _, shade)| (sign.to_owned(), shade)).collect(),
    }
}
