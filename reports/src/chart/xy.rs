//! Charts of two quantities: lines, and a scatter with its Pareto front.

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{Area, BLUE, Chart, INK, MUTED, Painted, RULE, SANS, SERIES, TITLE_HEIGHT, font, padded, small};
use crate::text;

/// What the axes measure.
#[derive(Clone, Copy, Debug)]
pub struct Axes<'a> {
    pub x: &'a str,
    pub y: &'a str,
}

/// One line of a chart.
#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

/// One point of a scatter chart.
#[derive(Clone, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub on_front: bool,
    /// Makes it a landmark, such as the baseline.
    pub label: Option<String>,
}

const SIZE: (u32, u32) = (590, 340);
const LEGEND_ROW: u32 = 16;
const LEGEND_COLUMNS: usize = 3;

type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

impl Chart {
    /// A line for each series, and a dashed level for `reference`, such as the baseline's score.
    pub fn lines(title: &str, axes: Axes<'_>, series: &[Series], reference: Option<(&str, f64)>) -> Self {
        let reference = reference.filter(|(_, level)| level.is_finite());
        let legend_rows = if series.len() > 1 { series.len().div_ceil(LEGEND_COLUMNS) as u32 } else { 0 };
        Self::draw(title, (SIZE.0, SIZE.1 + legend_rows * LEGEND_ROW), |area| {
            let mut extent: Vec<_> = series.iter().flat_map(|line| finite(&line.points)).collect();
            extent.extend(extent.first().zip(reference).map(|(&(x, _), (_, level))| (x, level)));
            let mut plot = frame(area, axes, &extent)?;
            if let Some((name, level)) = reference {
                let ends = [(plot.x_range().start, level), (plot.x_range().end, level)];
                plot.draw_series(DashedLineSeries::new(ends, 5, 4, MUTED.into()))?;
                let (x, y) = plot.backend_coord(&ends[1]);
                area.draw_text(&text::label(name, 40), &small(SANS, MUTED, HPos::Right), (x, y - 8))?;
            }
            for (index, line) in series.iter().enumerate() {
                let style = SERIES[index % SERIES.len()].stroke_width(2);
                // Dashes tell apart the lines that share a colour.
                let dashed = index / SERIES.len() % 2 == 1;
                if dashed {
                    plot.draw_series(DashedLineSeries::new(finite(&line.points), 6, 4, style))?;
                } else {
                    plot.draw_series(LineSeries::new(finite(&line.points), style))?;
                }
                plot.draw_series(finite(&line.points).last().map(|end| Circle::new(end, 3, style.filled())))?;
                if legend_rows > 0 {
                    legend_entry(area, index, &line.name, style, dashed)?;
                }
            }
            Ok(())
        })
    }

    /// A scatter chart with its front joined by steps, for two quantities of which less is better.
    pub fn scatter(title: &str, axes: Axes<'_>, points: &[Point]) -> Self {
        let points: Vec<_> =
            points.iter().filter(|point| point.x.is_finite() && point.y.is_finite()).collect();
        let place = |point: &&Point| (point.x, point.y);
        let mut front: Vec<_> = points.iter().filter(|point| point.on_front).map(place).collect();
        front.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self::draw(title, SIZE, |area| {
            let mut plot = frame(area, axes, &points.iter().map(place).collect::<Vec<_>>())?;
            let others = points.iter().filter(|point| !point.on_front).map(place);
            plot.draw_series(others.map(|at| Circle::new(at, 2, MUTED.mix(0.45).filled())))?;
            let steps = front.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]);
            plot.draw_series(LineSeries::new(steps, BLUE.stroke_width(2)))?;
            plot.draw_series(front.iter().map(|&at| Circle::new(at, 4, BLUE.filled())))?;
            let mut taken: Vec<(i32, i32)> = Vec::new();
            for (point, label) in points.iter().filter_map(|point| Some((point, point.label.as_ref()?))) {
                plot.draw_series([Circle::new(place(point), 6, INK)])?;
                let (x, mut y) = plot.backend_coord(&place(point));
                while taken.iter().any(|other| (other.0 - x).abs() < 48 && (other.1 - y).abs() < 12) {
                    y -= 1;
                }
                taken.push((x, y));
                let (align, shift) = if x > SIZE.0 as i32 / 2 { (HPos::Right, -9) } else { (HPos::Left, 9) };
                area.draw_text(&text::label(label, 30), &small(SANS, INK, align), (x + shift, y - 9))?;
            }
            Ok(())
        })
    }
}

fn frame<'a, 'b>(
    area: &'a Area<'b>,
    axes: Axes<'_>,
    extent: &[(f64, f64)],
) -> Result<Plot<'a, 'b>, DrawingAreaErrorKind<std::io::Error>> {
    let range = |coordinate: fn(&(f64, f64)) -> f64| {
        let flat = extent.iter().all(|point| coordinate(point) == coordinate(&extent[0]));
        let margin =
            extent.first().filter(|_| flat).map_or(0.0, |only| (coordinate(only).abs() * 0.01).max(1.0));
        padded(extent.iter().map(coordinate), margin)
    };
    let (x_range, y_range) = (range(|point| point.0), range(|point| point.1));
    let widest_tick = tick(&y_range.end.round()).len().max(5) as u32;
    let mut plot = ChartBuilder::on(area)
        .margin_top(TITLE_HEIGHT)
        .margin_right(24)
        .margin_left(6)
        .margin_bottom(area.dim_in_pixel().1 - SIZE.1 + 6)
        .x_label_area_size(38)
        .y_label_area_size(30 + widest_tick * 6)
        .build_cartesian_2d(x_range, y_range)?;
    plot.configure_mesh()
        .x_labels(6)
        .y_labels(7)
        .max_light_lines(0)
        .bold_line_style(RULE)
        .axis_style(MUTED)
        .label_style(font(SANS, 11.0).color(&MUTED))
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .x_desc(text::label(axes.x, 80))
        .y_desc(text::label(axes.y, 46))
        .draw()?;
    Ok(plot)
}

fn legend_entry(area: &Area<'_>, index: usize, name: &str, style: ShapeStyle, dashed: bool) -> Painted {
    let x = 16 + (index % LEGEND_COLUMNS) as i32 * 190;
    let y = (SIZE.1 + (index / LEGEND_COLUMNS) as u32 * LEGEND_ROW) as i32 + 6;
    let strokes: &[(i32, i32)] = if dashed { &[(0, 6), (10, 16)] } else { &[(0, 16)] };
    for (start, end) in strokes {
        area.draw(&PathElement::new([(x + start, y), (x + end, y)], style))?;
    }
    area.draw_text(&text::label(name, 25), &small(SANS, INK, HPos::Left), (x + 22, y))
}

fn finite(points: &[(f64, f64)]) -> impl Iterator<Item = (f64, f64)> + Clone {
    points.iter().copied().filter(|(x, y)| x.is_finite() && y.is_finite())
}

fn tick(value: &f64) -> String {
    if value.abs() >= 1000.0 && value.fract() == 0.0 {
        return format!("{}{}", if *value < 0.0 { "-" } else { "" }, text::grouped(value.abs() as u64));
    }
    // Adding zero turns -0 into 0.
    ((value * 1e6).round() / 1e6 + 0.0).to_string()
}
