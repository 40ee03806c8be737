//! The Pareto front of two objectives.

use super::Row;
use crate::FrontPoint;
use crate::pareto::undominated;
use crate::program::Subject;
use crate::result::mean_ratio;

/// The pipelines that work on every program, by their first ratio.
pub(super) fn points(subjects: &[Subject], rows: Vec<Row>) -> Vec<FrontPoint> {
    let point = |row: Row| {
        let scores: Vec<Vec<u64>> = row.scores.into_iter().collect::<Option<_>>()?;
        let pairs =
            |i: usize| scores.iter().zip(subjects).map(move |(own, subject)| (own[i], subject.baseline[i]));
        let ratios = [0, 1].map(|objective| mean_ratio(pairs(objective)).unwrap_or(1.0));
        Some(FrontPoint { pipeline: row.pipeline, ratios, on_front: false })
    };
    let mut points: Vec<FrontPoint> = rows.into_iter().filter_map(point).collect();
    for index in undominated(&points.iter().map(|point| point.ratios).collect::<Vec<_>>()) {
        points[index].on_front = true;
    }
    points.sort_by(|a, b| a.ratios[0].total_cmp(&b.ratios[0]));
    points
}
