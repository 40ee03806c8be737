//! What an edit is, and what the marks of a diff mean. Any view may be the first that a reader opens.

use maud::{Markup, html};

pub fn edit() -> Markup {
    html! {
        p.definition {
            "An " dfn { "edit" } " is one instruction inserted, deleted, modified or moved, or one change to a \
             block, function or global. A new name or number is no edit."
        }
    }
}

/// `with_notes` adds the mark of the edits that an edge is about.
pub fn diff(with_notes: bool) -> Markup {
    html! {
        ul.marks aria-label="Legend" {
            li { span.deleted { "deleted" } }
            li { span.inserted { "inserted" } }
            li { span.before { "modified, " mark { "old" } } span.after { mark { "new" } } }
            li { span.moved.away {} span.moved.here {} }
            @if with_notes {
                li { span.note { "boxed" } " an edit that this edge is about; its note says what became of it" }
            }
        }
    }
}
