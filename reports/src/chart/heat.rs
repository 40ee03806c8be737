//! A heat map with a number in each cell.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{Area, Chart, INK, MONO, MUTED, PAPER, Painted, RULE, SANS, TITLE_HEIGHT, small};
use crate::text;

/// The number of shades, from light to dark.
pub const SHADES: usize = 6;

/// One hue that only darkens, so it also reads in grey. `explorer.css` has the same steps.
const RAMP: [RGBColor; SHADES] = [
    RGBColor(0xe6, 0xf0, 0xf9),
    RGBColor(0xc2, 0xdc, 0xf0),
    RGBColor(0x92, 0xc1, 0xe4),
    RGBColor(0x5c, 0xa2, 0xd3),
    RGBColor(0x1f, 0x70, 0xb0),
    RGBColor(0x0b, 0x41, 0x75),
];
const FIRST_DARK_SHADE: usize = 4;
const CELL: (i32, i32) = (27, 17);
const LEGEND_ENTRY: i32 = 92;

pub struct HeatMap<'a> {
    pub title: String,
    pub caption: &'a str,
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    /// A row, a column, the cell's text and its shade.
    pub cells: Vec<(usize, usize, &'a str, usize)>,
    /// What each shade in use stands for.
    pub legend: &'a [(String, usize)],
}

/// The colours of each shade and of the text on it, for CSS.
pub fn shade_colours() -> [[String; 2]; SHADES] {
    let css = |RGBColor(red, green, blue)| format!("#{red:02x}{green:02x}{blue:02x}");
    std::array::from_fn(|shade| [RAMP[shade], ink(shade)].map(css))
}

fn ink(shade: usize) -> RGBColor {
    if shade < FIRST_DARK_SHADE { INK } else { PAPER }
}

impl HeatMap<'_> {
    pub fn draw(&self) -> Chart {
        let longest =
            |names: &[String]| names.iter().map(|name| text::width(name, 11.0) as i32).max().unwrap_or(0);
        let corner = (longest(&self.rows) + 16, TITLE_HEIGHT as i32 + 44 + longest(&self.columns));
        let end = (corner.0 + self.columns.len() as i32 * CELL.0, corner.1 + self.rows.len() as i32 * CELL.1);
        let size = (end.0.max(SHADES as i32 * LEGEND_ENTRY) as u32 + 12, end.1 as u32 + 12);
        Chart::draw(&self.title, size, |area| {
            self.key(area)?;
            self.grid(area, corner, end)?;
            self.fill(area, corner)
        })
    }

    fn key(&self, area: &Area<'_>) -> Painted {
        let y = TITLE_HEIGHT as i32;
        area.draw_text(self.caption, &small(SANS, MUTED, HPos::Left), (8, y))?;
        for ((label, shade), x) in self.legend.iter().zip((8..).step_by(LEGEND_ENTRY as usize)) {
            area.draw(&Rectangle::new([(x, y + 12), (x + 14, y + 24)], RAMP[*shade].filled()))?;
            area.draw_text(label, &small(SANS, INK, HPos::Left), (x + 19, y + 18))?;
        }
        Ok(())
    }

    fn grid(&self, area: &Area<'_>, corner: (i32, i32), end: (i32, i32)) -> Painted {
        for (name, y) in self.rows.iter().zip((corner.1..).step_by(CELL.1 as usize)) {
            area.draw_text(name, &small(MONO, INK, HPos::Right), (corner.0 - 6, y + CELL.1 / 2))?;
            area.draw(&PathElement::new([(corner.0, y + CELL.1), (end.0, y + CELL.1)], RULE))?;
        }
        let upright = small(MONO, INK, HPos::Left).transform(FontTransform::Rotate270);
        for (name, x) in self.columns.iter().zip((corner.0..).step_by(CELL.0 as usize)) {
            area.draw_text(name, &upright, (x + CELL.0 / 2, corner.1 - 6))?;
            area.draw(&PathElement::new([(x + CELL.0, corner.1), (x + CELL.0, end.1)], RULE))?;
        }
        area.draw(&Rectangle::new([corner, end], RULE))
    }

    fn fill(&self, area: &Area<'_>, corner: (i32, i32)) -> Painted {
        for &(row, column, text, shade) in &self.cells {
            let (x, y) = (corner.0 + column as i32 * CELL.0, corner.1 + row as i32 * CELL.1);
            area.draw(&Rectangle::new([(x, y), (x + CELL.0, y + CELL.1)], RAMP[shade].filled()))?;
            area.draw_text(text, &small(SANS, ink(shade), HPos::Center), (x + CELL.0 / 2, y + CELL.1 / 2))?;
        }
        Ok(())
    }
}
