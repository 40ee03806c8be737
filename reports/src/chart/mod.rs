//! Charts, drawn by `plotters` in colours for white paper. A page's style sheet recolours them for
//! the dark theme by matching these colours, so one SVG serves both uses.

mod curve;
mod heat;
mod xy;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::text;

pub use curve::Speedup;
pub(crate) use heat::{HeatMap, SHADES, shade_colours};
pub use xy::{Axes, Point, Series};

/// A finished chart. Values that are not finite are left out of it.
#[derive(Clone, Debug)]
pub struct Chart {
    name: String,
    svg: String,
}

impl Chart {
    /// The chart as a stand-alone SVG file.
    pub fn svg(&self) -> &str {
        &self.svg
    }

    /// A name for its file, without the extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    /// Draws the title, and hands the whole area to `paint`.
    fn draw(title: &str, size: (u32, u32), paint: impl FnOnce(&Area<'_>) -> Painted) -> Self {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let heading = text::label(title, size.0 as usize / 7);
        let style = font(SANS, 13.0).style(FontStyle::Bold).color(&INK);
        area.fill(&PAPER)
            .and_then(|()| area.draw_text(&heading, &style, (8, 10)))
            .and_then(|()| paint(&area))
            .and_then(|()| area.present())
            .expect("drawing into a string does no I/O and loads no font");
        drop(area);
        let escaped_title = maud::html! { (text::printable(title)) }.into_string();
        let root = format!(r#"<svg role="img" aria-label="{escaped_title}" "#);
        Self { name: text::slug(title), svg: svg.replacen("<svg ", &root, 1) }
    }
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Painted = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The room that the title takes.
const TITLE_HEIGHT: u32 = 36;

const SANS: &str = "Helvetica, Arial, sans-serif";
const MONO: &str = "Menlo, Consolas, DejaVu Sans Mono, monospace";

const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);
const INK: RGBColor = RGBColor(0x1c, 0x21, 0x28);
const MUTED: RGBColor = RGBColor(0x5c, 0x66, 0x72);
const RULE: RGBColor = RGBColor(0xe3, 0xe6, 0xea);

// From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const VERMILION: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const SERIES: [RGBColor; 6] = [
    BLUE,
    VERMILION,
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    INK,
];

fn font(family: &'static str, pixels: f64) -> FontDesc<'static> {
    // The SVG back end divides every size by this.
    FontDesc::new(FontFamily::Name(family), pixels * 1.24, FontStyle::Normal)
}

/// Small type, centred on its line.
fn small(family: &'static str, colour: RGBColor, align: HPos) -> TextStyle<'static> {
    font(family, 11.0).color(&colour).pos(Pos::new(align, VPos::Center))
}

/// The range of the values with a margin at each end; never empty.
fn padded(values: impl Iterator<Item = f64>, least_margin: f64) -> std::ops::Range<f64> {
    let (low, high) =
        values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    if low > high {
        return 0.0..1.0;
    }
    let margin = ((high - low) * 0.05).max(least_margin).max(high.abs() * 1e-6);
    low - margin..high + margin
}
