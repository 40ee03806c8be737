//! What a miscompile or a crash was bisected to.

use passmap_interact::change::Culprit;
use passmap_support::markdown::code;

use super::words::name;
use crate::Block;

pub(super) fn culprit_sentence(it: &Culprit) -> String {
    let mut places = Vec::from_iter(it.module.iter().map(|module| format!("module {}", code(module))));
    let position = it.position.map(|position| format!(" (step {position})")).unwrap_or_default();
    places.extend(it.pass.iter().map(|pass| format!("pass {}{position}", code(pass))));
    places.extend(it.function.iter().map(|function| format!("function {}", name(function))));
    let found = if places.is_empty() {
        "was not bisected".to_owned()
    } else {
        format!("is bisected to {}", places.join(", "))
    };
    let obstacle = it.obstacle.iter().map(|why| format!(" It goes no further, as {why}."));
    let earlier = it.first_difference.iter().filter(|(pass, _)| Some(pass) != it.pass.as_ref());
    let earlier = earlier.map(|(pass, pattern)| {
        format!(
            " That pass may only draw on a wrong fact: the function first differs at {}, where {pattern}.",
            code(pass)
        )
    });
    let failure = if it.is_miscompile { "miscompile of" } else { "failure on" };
    format!("The {failure} {} {found}.{}", code(&it.program), String::from_iter(obstacle.chain(earlier)))
}

pub(super) fn culprit(it: &Culprit) -> Vec<Block> {
    let Some((pass, diff)) = it.pass.as_ref().zip(it.diff.clone()) else { return Vec::new() };
    let heading = Block::Heading(format!("What {} did to {}", code(pass), code(&it.program)));
    vec![heading, Block::Diff(diff), Block::Commands(it.commands.clone())]
}
