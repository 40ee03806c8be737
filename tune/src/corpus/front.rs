//! The Pareto front of two objectives.

use super::Row;
use crate::FrontPoint;
use crate::program::Subject;
use crate::run::mean_ratio;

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

/// The indices of the points that no other beats, by their first coordinate. Of equal points, the first.
pub fn undominated(points: &[[f64; 2]]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by(|&a, &b| points[a][0].total_cmp(&points[b][0]).then(points[a][1].total_cmp(&points[b][1])));
    let mut lowest = f64::INFINITY;
    order.retain(|&index| {
        let is_lower = points[index][1] < lowest;
        lowest = lowest.min(points[index][1]);
        is_lower
    });
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_front_drops_beaten_points_and_twins() {
        let points = [[2.0, 2.0], [1.0, 3.0], [2.0, 2.0], [1.0, 4.0], [3.0, 2.0], [4.0, 1.0]];
        assert_eq!(undominated(&points), [1, 0, 5]);
    }
}
