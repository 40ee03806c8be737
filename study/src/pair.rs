//! A study of two passes, and what a map knows of two.

use std::path::Path;

use passmap_map::MapFolder;
use passmap_map::model::{Map, Pass};
use passmap_map::pair::PairFacts;
use passmap_support::{Progress, suggest};

use crate::error::{Error, refuse};
use crate::experiment::{Plan, with_fallbacks};
use crate::save;

/// Runs only the pairs of a plan of two passes, and saves them as a small map in `output`.
pub fn study_pair(plan: &Plan, reduce: bool, output: &Path, progress: &dyn Progress) -> Result<Map, Error> {
    if plan.passes.len() > 2 {
        refuse!("P and Q must be one pass each; `passmap compare` takes two pipelines");
    }
    let folder = MapFolder::claim(output)?;
    let (mut evidence, _) = plan.study_pairs(&plan.front_end(&folder.cache()), progress)?;
    if reduce {
        evidence.study.reduce_witnesses(&plan.opt, progress)?;
    }
    save::map(&folder, &with_fallbacks(evidence, Vec::new()), None)
}

/// What `map` knows of `first` and `second`. Without a `second`, the map is of two passes alone.
pub fn pair_facts<'a>(map: &'a Map, first: &str, second: Option<&str>) -> Result<PairFacts<'a>, Error> {
    let mut passes = match second {
        Some(second) => vec![find(map, first)?, find(map, second)?],
        None => studied(map).collect(),
    };
    passes.dedup_by_key(|pass| &pass.id);
    passes.sort_by_key(|pass| Some(pass.name.as_str()) != first.split('<').next());
    Ok(PairFacts::of(map, &passes))
}

fn studied(map: &Map) -> impl Iterator<Item = &Pass> {
    map.passes.iter().filter(|pass| pass.pipeline.is_some())
}

fn find<'a>(map: &'a Map, text: &str) -> Result<&'a Pass, Error> {
    let by_name = |pass: &&Pass| pass.name == text || pass.id == text;
    let by_text = |pass: &&Pass| pass.pipeline.as_ref().is_some_and(|it| it.contains(&format!("({text})")));
    if let Some(pass) = studied(map).find(by_name).or_else(|| studied(map).find(by_text)) {
        return Ok(pass);
    }
    match suggest(text, studied(map).map(|pass| pass.name.as_str())) {
        Some(nearest) => refuse!("the map has not studied `{text}`; did you mean `{nearest}`?"),
        None => refuse!("the map has not studied `{text}`; leave out --map to study it now"),
    }
}
