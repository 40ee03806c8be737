//! The view of what `why`, `place` and `advise` found.

use maud::{Markup, html};
use passmap_map::repairs::Repairs;

use crate::html::prose;
use crate::pages::{diagnosis_article, ranking_article};

/// `None` if none of them was run with this map.
pub fn page(repairs: &Repairs) -> Option<Markup> {
    let rankings = repairs.advise.iter().chain(&repairs.place).map(ranking_article);
    let articles = Vec::from_iter(rankings.chain(repairs.why.iter().map(diagnosis_article)));
    (!articles.is_empty())
        .then(|| html! { @for article in &articles { h1 { (prose(&article.title)) } (article.markup()) } })
}
