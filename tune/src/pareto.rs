//! The points that no other beats in both objectives.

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
