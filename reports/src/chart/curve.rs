//! The speedup curve: one row for each program, sorted, on a logarithmic axis through 1.0.

use std::ops::Range;

use passmap_map::findings::NEGLIGIBLE;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{
    Area, BLUE, Chart, INK, MONO, MUTED, Painted, RULE, SANS, TITLE_HEIGHT, VERMILION, padded, small,
};
use crate::text;

/// One program on a speedup curve.
#[derive(Clone, Debug)]
pub struct Speedup {
    pub program: String,
    /// Baseline over candidate.
    pub ratio: f64,
    /// The relative standard deviation of `ratio`, drawn as a whisker to each side.
    pub spread: Option<f64>,
}

const WIDTH: u32 = 590;
const ROW_HEIGHT: u32 = 16;
const AXIS_HEIGHT: u32 = 44;
/// With more programs than this, the rows shrink and lose their names.
const NAMED_ROWS: usize = 60;

impl Chart {
    /// Programs sorted by speedup, with 1.0 marked. `axis` says what the ratio is of.
    pub fn speedup_curve(title: &str, axis: &str, speedups: &[Speedup]) -> Self {
        let logarithms: Vec<_> =
            speedups.iter().map(|row| row.ratio.ln()).filter(|log| log.is_finite()).collect();
        let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
        let caption = match logarithms.len() {
            0 => "no program was measured".to_owned(),
            _ => format!("{}; geometric mean {}", text::label(axis, 70), text::ratio(mean)),
        };
        Self::ratios(title, &caption, speedups)
    }

    /// The same curve for rows that are not programs, and so have no mean.
    pub(crate) fn ratios(title: &str, caption: &str, speedups: &[Speedup]) -> Self {
        let mut rows: Vec<_> =
            speedups.iter().filter(|row| row.ratio.is_finite() && row.ratio > 0.0).collect();
        rows.sort_by(|a, b| b.ratio.total_cmp(&a.ratio).then_with(|| a.program.cmp(&b.program)));
        let height = TITLE_HEIGHT + rows.len().clamp(1, NAMED_ROWS) as u32 * ROW_HEIGHT + AXIS_HEIGHT;
        Self::draw(title, (WIDTH, height), |area| paint(area, caption, &rows))
    }
}

impl Speedup {
    /// The logarithms of the whisker's ends.
    fn whisker(&self) -> [f64; 2] {
        let reach = self.spread.filter(|spread| spread.is_finite()).unwrap_or(0.0).abs().ln_1p();
        [self.ratio.ln() - reach, self.ratio.ln() + reach]
    }

    fn colour(&self) -> RGBColor {
        match self.ratio - 1.0 {
            gain if gain > NEGLIGIBLE => BLUE,
            gain if gain < -NEGLIGIBLE => VERMILION,
            _ => MUTED,
        }
    }
}

fn paint(area: &Area<'_>, caption: &str, rows: &[&Speedup]) -> Painted {
    let named = if rows.len() <= NAMED_ROWS { rows } else { &[] };
    let names: Vec<_> = named.iter().map(|row| text::label(&row.program, 26)).collect();
    let left = names.iter().map(|name| text::width(name, 11.0) as i32).max().unwrap_or(8) + 18;
    let (right, bottom) = (WIDTH as i32 - 58, (area.dim_in_pixel().1 - AXIS_HEIGHT) as i32);
    let range = padded(rows.iter().flat_map(|row| row.whisker()).chain([0.0]), 0.004);
    let last_row = rows.len().max(1) as f64 - 0.5;
    let mut chart = ChartBuilder::on(area)
        .margin_top(TITLE_HEIGHT)
        .margin_bottom(AXIS_HEIGHT)
        .margin_left(left)
        .margin_right(WIDTH as i32 - right)
        .build_cartesian_2d(range.clone(), last_row..-0.5)?;

    for (tick, label) in ticks(&range) {
        let colour = if tick == 0.0 { INK } else { RULE };
        chart.draw_series([PathElement::new([(tick, -0.5), (tick, last_row)], colour)])?;
        let x = chart.backend_coord(&(tick, 0.0)).0;
        area.draw_text(
            &label,
            &small(SANS, if tick == 0.0 { INK } else { MUTED }, HPos::Center),
            (x, bottom + 12),
        )?;
    }
    area.draw_text(caption, &small(SANS, MUTED, HPos::Center), (WIDTH as i32 / 2, bottom + 30))?;

    let points = rows.iter().zip(0..).map(|(row, index)| (row.ratio.ln(), f64::from(index)));
    chart.draw_series(LineSeries::new(points.clone(), MUTED.mix(0.5)))?;
    for (row, (x, y)) in rows.iter().zip(points.clone()) {
        if row.spread.is_some() {
            let [low, high] = row.whisker();
            chart.draw_series([ErrorBar::new_horizontal(y, low, x, high, row.colour(), 6)])?;
        }
        if !named.is_empty() && row.colour() != MUTED {
            chart.draw_series([PathElement::new(
                [(0.0, y), (x, y)],
                row.colour().mix(0.25).stroke_width(6),
            )])?;
        }
        chart.draw_series([Circle::new(
            (x, y),
            if named.is_empty() { 2 } else { 3 },
            row.colour().filled(),
        )])?;
    }
    for ((row, name), point) in named.iter().zip(&names).zip(points) {
        let y = chart.backend_coord(&point).1;
        area.draw_text(name, &small(MONO, INK, HPos::Right), (left - 10, y))?;
        area.draw_text(&text::ratio(row.ratio), &small(MONO, MUTED, HPos::Right), (WIDTH as i32 - 8, y))?;
    }
    Ok(())
}

/// Round ratios inside a range of logarithms, 1.0 among them, far enough apart to be read.
fn ticks(range: &Range<f64>) -> Vec<(f64, String)> {
    let least_gap = (range.end - range.start) / 8.0;
    let steps = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5];
    let (ratios, decimals): (Vec<f64>, _) = match steps.into_iter().find(|&step| step >= least_gap) {
        Some(step) if range.start > -0.7 && range.end < 1.1 => {
            let ratios = (-12..=12).map(|multiple| 1.0 + f64::from(multiple) * step);
            (ratios.filter(|&ratio| ratio > 0.0).collect(), Some((-step.log10()).ceil() as usize))
        }
        _ => (
            (-6..=6).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power))).collect(),
            None,
        ),
    };
    let mut inside: Vec<f64> = ratios.into_iter().filter(|ratio| range.contains(&ratio.ln())).collect();
    inside.sort_by(|a, b| a.ln().abs().total_cmp(&b.ln().abs()));
    let mut ticks: Vec<(f64, String)> = Vec::new();
    for ratio in inside {
        if ticks.iter().all(|(tick, _)| (tick - ratio.ln()).abs() >= least_gap * 0.8) {
            let decimals = decimals.unwrap_or((-ratio.log10()).ceil().max(1.0) as usize);
            ticks.push((ratio.ln(), format!("{ratio:.decimals$}")));
        }
    }
    ticks
}
