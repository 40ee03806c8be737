//! The runs that failed.

use maud::{Markup, html};
use passmap_map::findings::failure_verb;
use passmap_map::model::{Failure, FailureKind};

use super::index::Index;
use crate::html;
use crate::site::program_link;
use crate::text::count;

/// A pass that always crashes fails once for each program and partner; a page lists this many.
const MAX_FAILURES: usize = 200;

pub fn page(index: &Index<'_>) -> Markup {
    html! {
        h1 { "Failures" }
        @if index.map.failures.is_empty() { p { "No run failed." } } @else {
            p.muted { "Each of these runs gave no result. The commands repeat it from the map's folder." }
            (list(index, index.map.failures.iter()))
        }
    }
}

/// A line for each failure, miscompiles first, which opens to its message and commands.
pub fn list<'a>(index: &Index<'_>, failures: impl Iterator<Item = &'a Failure>) -> Markup {
    let mut failures = Vec::from_iter(failures);
    failures.sort_by_key(|failure| (failure.kind != FailureKind::Miscompile, failure.after.is_some()));
    html! {
        @for failure in failures.iter().take(MAX_FAILURES) {
            details.notice.bad open[failures.len() <= 3] {
                summary { (headline(index, failure)) }
                pre { (failure.message) }
                (html::commands(&failure.commands))
            }
        }
        @if failures.len() > MAX_FAILURES {
            p { code { "map.json" } " holds all " (count(failures.len() as u64, "failure")) "." }
        }
    }
}

fn headline(index: &Index<'_>, failure: &Failure) -> Markup {
    let (verb, program) = (failure_verb(failure.kind), program_link::link(index.map, &failure.program));
    html! {
        @if failure.kind == FailureKind::BadInput { (program) " " (verb) } @else {
            @match &failure.pass { Some(pass) => (index.link(pass)), None => "A pipeline" }
            @if let Some(after) = &failure.after { " after " (index.link(after)) }
            " " (verb) ", on " (program)
        }
    }
}
