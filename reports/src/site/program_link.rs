//! Which programs have a page, and links to them.

use maud::{Markup, html};
use passmap_map::model::{Map, Program};

use crate::text::link_segment;

/// With more programs than this, a page for each would outweigh the rest of the report.
const MAX_PAGES: usize = 300;

pub fn with_pages(map: &Map) -> &[Program] {
    if map.programs.len() <= MAX_PAGES { &map.programs } else { &[] }
}

pub fn link(map: &Map, name: &str) -> Markup {
    html! {
        @if with_pages(map).iter().any(|program| program.name == name) {
            a href={ "#/program/" (link_segment(name)) } { (name) }
        } @else { (name) }
    }
}
