//! Skips each step with a run of plain `opt`. That tells which functions need it, and no more.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::follow::Verdict;
use passmap_llvm::{Fault, Opt, Position};
use rayon::prelude::*;

use super::features;
use super::findings::{Consequence, Findings, is_equivalent, needed_among, unless_interrupted};
use super::subject::Subject;
use crate::pairs::parse;

/// `active` are the steps that change the module.
pub fn study(opt: &Opt, subject: &Subject, module: &[u8], active: &[Position]) -> Result<Findings, Fault> {
    let end = |skips: &[Position]| parse(opt.session(module).edited_text(&subject.without(skips))?.0);
    let real = end(&[])?;
    let consequences = |skips: &[Position]| {
        let other = end(skips)?;
        let names = BTreeSet::from_iter(real.functions().chain(other.functions()).map(|it| it.name()));
        let consequence = |name: &str| Consequence {
            function: name.to_owned(),
            ends_differently: true,
            verdict: Verdict::Even,
            links: Vec::new(),
        };
        Ok(Vec::from_iter(
            names.into_iter().filter(|name| !is_equivalent(&real, &other, name)).map(consequence),
        ))
    };
    let idle = Vec::from_iter(subject.positions().into_iter().filter(|step| !active.contains(step)));
    let suspects = needed_among(&idle, &mut |group| Ok(!consequences(group)?.is_empty()))?;
    let skip = |&step: &Position| Ok((step, unless_interrupted(consequences(&[step]))?));
    Ok(Findings {
        skips: active.par_iter().chain(&suspects).map(skip).collect::<Result<_, Fault>>()?,
        ends: features::of_ends(&real, &BTreeMap::new()),
        ..Findings::default()
    })
}
