//! The passes that one pass affects, and those that affect it.

use std::cmp::Reverse;

use maud::{Markup, html};
use passmap_map::model::{Interaction, Pass, Relation};

use crate::site::index::{Index, pair_route};
use crate::site::stage::Stage;
use crate::text::{grouped, link_segment};

/// Partners shown before the rest fold away.
const SHOWN: usize = 6;

pub fn section(index: &Index<'_>, pass: &Pass) -> Markup {
    let all = index.interactions.get(&pass.id);
    let most = all.iter().map(|edge| edge.functions).max().unwrap_or(0);
    html! {
        h2 { "Partners " small { "and the functions in which it shows; each opens its witness" } }
        (Stage::Interact.notice(index.map))
        @if all.is_empty() && index.map.provenance.stages.interact {
            p { "It affected no other pass in these programs, and none affected it." }
        }
        div.partners {
            @for (title, relation, outward) in roles() {
                @let plays = |edge: &&Interaction| {
                    edge.relation == relation && outward.is_none_or(|outward| outward == (edge.from == pass.id))
                };
                (card(index, pass, title, all.iter().copied().filter(plays).collect(), most))
            }
        }
    }
}

/// A title, a relation, and whether the pass is at the edge's start; `None` for either end.
fn roles() -> impl Iterator<Item = (&'static str, Relation, Option<bool>)> {
    Relation::by_rank().flat_map(|relation| {
        let role = move |(&title, outward)| (title, relation, (!relation.is_symmetric()).then_some(outward));
        relation.info().roles.iter().zip([true, false]).map(role)
    })
}

fn card(index: &Index<'_>, pass: &Pass, title: &str, mut edges: Vec<&Interaction>, most: u64) -> Markup {
    edges.sort_by_key(|edge| Reverse((edge.functions, edge.amount)));
    let Some(relation) = edges.first().map(|edge| edge.relation.name()) else { return html! {} };
    let (shown, rest) = edges.split_at(if edges.len() > SHOWN + 1 { SHOWN } else { edges.len() });
    let rows = |edges: &[&Interaction]| {
        html! {
            @for edge in edges {
                a.partner href=(pair_route(relation, &edge.from, &edge.to)) style=(crate::html::share(edge.functions, most)) {
                    code { (index.name(if edge.from == pass.id { &edge.to } else { &edge.from })) }
                    (grouped(edge.functions))
                }
            }
        }
    };
    html! {
        section.card {
            header { h3 { (title) } a href={ "#/map/" (relation) "?pass=" (link_segment(&pass.id)) } { "map →" } }
            (rows(shown))
            @if !rest.is_empty() { details { summary { (rest.len()) " more" } (rows(rest)) } }
        }
    }
}
