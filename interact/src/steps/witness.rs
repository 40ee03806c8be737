//! Finds for each edge a module that stands alone and shows it.
//!
//! The functions that showed it are tried from the smallest up, each with all that it calls. The whole module of the
//! smallest is the last resort, as callers can matter too.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::Opt;
use passmap_map::model::Witness;
use passmap_map::steps::StepLink;
use passmap_programs::{FrontEnd, Program};
use passmap_support::{Digest, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::replay::Replay;
use super::study::Study;
use super::subject::Subject;
use crate::calls::{Calls, exporting};
use crate::pairs::{file_name, parse, whole_text};

/// How many functions are tried for an edge.
pub const EXAMPLES: usize = 3;

/// A cut with more instructions than this, and than a third of its module, is not tried. The whole module then serves
/// many edges with one run.
const LARGE: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Example {
    /// With all that it calls.
    pub size: u64,
    pub program: String,
    pub function: String,
    pub module: String,
}

type Claim<'a> = (StepLink, &'a Example);

/// Of one module.
#[derive(Default, Serialize, Deserialize)]
struct Found {
    witnesses: Vec<(StepLink, u64, Witness)>,
    files: BTreeMap<String, String>,
}

/// Gives witnesses to the edges of the pipeline that has this index in the study.
pub fn find(
    front: &FrontEnd,
    (index, subject): (usize, &Subject),
    programs: &[Program],
    examples: &BTreeMap<StepLink, Vec<Example>>,
    study: &mut Study,
    progress: &dyn Progress,
) {
    let Some(Ok(opt)) = (!examples.is_empty()).then(|| front.opt().with_flags(subject.steps().flags()))
    else {
        return;
    };
    let search = Search { front, replay: Replay::new(front.opt(), &opt, subject), opt: &opt, subject };
    let modules = programs
        .iter()
        .flat_map(|it| it.modules.iter().map(move |module| ((&it.name, &module.name), module)));
    let (modules, mut shown) = (BTreeMap::from_iter(modules), BTreeMap::new());
    for round in 0..=EXAMPLES {
        let mut groups = BTreeMap::<_, Vec<Claim>>::new();
        for (&link, examples) in examples.iter().filter(|(link, _)| !shown.contains_key(*link)) {
            for example in examples.get(round % EXAMPLES).into_iter() {
                groups.entry((&example.program, &example.module)).or_default().push((link, example));
            }
        }
        let in_module = |(name, claims): (_, Vec<Claim>)| {
            let found = search.in_module(
                &front.compile(modules.get(&name)?).ok()?.bitcode,
                &claims,
                round == EXAMPLES,
            )?;
            progress.advance(found.witnesses.len() as u64);
            Some(found)
        };
        for found in
            Vec::from_iter(groups).into_par_iter().with_max_len(1).filter_map(in_module).collect::<Vec<_>>()
        {
            study.files.extend(found.files);
            for (link, size, witness) in found.witnesses {
                shown.insert(link, witness.id.clone());
                study.witnesses.insert(witness.id.clone(), (size, witness));
            }
        }
    }
    for edge in &mut study.results.pipelines[index].edges {
        edge.witness = shown.remove(&edge.link);
    }
}

struct Search<'a> {
    front: &'a FrontEnd,
    /// With the pipeline's flags.
    opt: &'a Opt,
    subject: &'a Subject,
    replay: Replay<'a>,
}

impl Search<'_> {
    fn in_module(&self, bitcode: &[u8], claims: &[Claim], is_whole: bool) -> Option<Found> {
        let key = Digest::of_passmap()
            .and("step witnesses")
            .with(self.subject.real().identity(self.opt))
            .and(bitcode);
        // The commands hold paths.
        let key = key.and(format!("{} {claims:?} {is_whole} {:?}", self.subject.name(), self.opt.command()));
        let search = || match is_whole {
            true => Some(self.in_text(&claims[0].1.module, whole_text(self.opt, bitcode)?, claims, u64::MAX)),
            false => self.in_cuts(bitcode, claims),
        };
        self.front.cache().get_or(key, || search().ok_or(())).ok()
    }

    fn in_cuts(&self, bitcode: &[u8], claims: &[Claim]) -> Option<Found> {
        let module = self.opt.session(bitcode).text("").and_then(parse).ok()?;
        let calls = Calls::of(&module);
        let in_cut = |name: &str| {
            let function = module.function(name)?;
            let own = Vec::from_iter(claims.iter().copied().filter(|(_, example)| example.function == name));
            if own[0].1.size > LARGE.max(module.instruction_count() as u64 / 3) {
                return None;
            }
            let text = exporting(&module.extract(calls.below(function.name())), function);
            Some(self.in_text(name, text, &own, own[0].1.size))
        };
        let names = BTreeSet::from_iter(claims.iter().map(|(_, example)| example.function.as_str()));
        Some(names.into_par_iter().filter_map(in_cut).reduce(Found::default, |mut all, part| {
            all.witnesses.extend(part.witnesses);
            all.files.extend(part.files);
            all
        }))
    }

    /// Among the witnesses of shards, that of the lowest `rank` is kept.
    fn in_text(&self, stem: &str, text: String, claims: &[Claim], rank: u64) -> Found {
        let (file, mut found) = (file_name(stem, &text), Found::default());
        let wanted = Vec::from_iter(claims.iter().map(|&(link, example)| (link, example.function.as_str())));
        let module = passmap_ir::parse(text.as_str()).ok();
        for (&(link, example), shown) in claims.iter().zip(self.replay.show(&text, &file, &wanted)) {
            let Some(shown) = shown else { continue };
            let function = module.as_ref().and_then(|module| module.function(&example.function));
            let witness = Witness {
                id: format!("{} {} {} {}", self.subject.name(), link.from, link.relation.name(), link.to),
                file: file.clone(),
                program: example.program.clone(),
                function: example.function.clone(),
                size: function.map_or(0, |it| it.instruction_count() as u64),
                commands: shown.commands,
                views: shown.views,
            };
            found.witnesses.push((link, rank, witness));
            found.files.extend(shown.files);
        }
        found.files.extend((!found.witnesses.is_empty()).then_some((file, text)));
        found
    }
}
