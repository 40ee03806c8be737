//! Means, spreads and summaries of speedups.

use serde::{Deserialize, Serialize};

/// The mean of repeated runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WallTime {
    pub seconds: f64,
    /// Half the width of the 95% confidence interval.
    pub interval: f64,
}

/// Speedups over a corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub geomean: f64,
    pub best: Extreme,
    pub worst: Extreme,
    pub measured: usize,
    /// Programs that changed by more than [`Summary::NEGLIGIBLE`].
    pub faster: usize,
    pub slowed: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extreme {
    pub program: String,
    pub speedup: f64,
}

impl Summary {
    /// Moving code or data changes a count by a little, through padding and alignment.
    pub const NEGLIGIBLE: f64 = 0.001;

    /// From each program's name and speedup; `None` if there are none.
    pub fn of(speedups: &[(&str, f64)]) -> Option<Self> {
        let extreme = |&(program, speedup): &(&str, f64)| Extreme { program: program.to_owned(), speedup };
        let values = || speedups.iter().map(|&(_, speedup)| speedup);
        Some(Self {
            geomean: geometric_mean(values())?,
            best: speedups.iter().min_by(|a, b| b.1.total_cmp(&a.1)).map(extreme)?,
            worst: speedups.iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(extreme)?,
            measured: speedups.len(),
            faster: values().filter(|&speedup| speedup > 1.0 + Self::NEGLIGIBLE).count(),
            slowed: values().filter(|&speedup| speedup < 1.0 - Self::NEGLIGIBLE).count(),
        })
    }
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| mean(&logarithms).exp())
}

pub(crate) fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// Of two samples or more.
pub(crate) fn standard_deviation(samples: &[f64]) -> f64 {
    let mean = mean(samples);
    (samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (samples.len() - 1) as f64).sqrt()
}

/// Of five samples or more.
pub(crate) fn confidence_interval(seconds: &[f64]) -> WallTime {
    let count = seconds.len() as f64;
    WallTime {
        seconds: mean(seconds),
        interval: student_t(count - 1.0) * standard_deviation(seconds) / count.sqrt(),
    }
}

/// The 97.5th percentile of Student's t, by its expansion about the normal's.
fn student_t(freedom: f64) -> f64 {
    1.959_964
        + 2.372_3 / freedom
        + 2.822_5 / freedom.powi(2)
        + 2.555_8 / freedom.powi(3)
        + 1.589_5 / freedom.powi(4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_names_the_extremes_and_ignores_noise() {
        let summary = Summary::of(&[("a", 8.0), ("b", 0.5), ("c", 4.0), ("d", 0.99999)]).unwrap();
        assert!((summary.geomean - 2.0).abs() < 1e-4);
        assert_eq!(
            (&*summary.best.program, &*summary.worst.program, summary.faster, summary.slowed),
            ("a", "b", 2, 1)
        );
        assert_eq!(Summary::of(&[]), None);
    }

    #[test]
    fn intervals_match_the_tables() {
        for (freedom, t) in [(4.0, 2.776), (9.0, 2.262), (29.0, 2.045)] {
            assert!((student_t(freedom) - t).abs() < 0.002);
        }
        let wall = confidence_interval(&[1.0, 2.0, 3.0, 4.0, 5.0]);
        assert!(wall.seconds == 3.0 && (wall.interval - 1.963).abs() < 0.002);
    }
}
