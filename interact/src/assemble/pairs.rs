//! Puts the study of pairs into a map that has the nodes of LLVM's passes.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use passmap_map::model::{Effect, Failure, Interaction, Map, Pass, Program, Relation, Witness};

use crate::pairs::{self, Edge, EdgePrograms, Study, Tally};

/// `programs` counts those in which each edge showed, unless a shard is too old to say.
pub fn add(map: &mut Map, study: &Study, programs: Option<&EdgePrograms>) {
    let ids: Vec<String> =
        study.passes.iter().map(|pass| Pass::id_for(pass.level.name(), false, &pass.name)).collect();
    map.programs = study.programs.iter().map(program).collect();
    for (index, id) in ids.iter().enumerate() {
        add_pass(map, study, index, id);
    }
    map.passes.sort_by(|a, b| a.id.cmp(&b.id));
    map.effects.sort_by(|a, b| (&a.pass, &a.program).cmp(&(&b.pass, &b.program)));
    add_interactions(map, study, &ids, programs);
    super::steps::credit_variants(map, &study.passes);
    map.failures.extend(study.failures.iter().map(|failure| Failure {
        kind: failure.kind.saved(),
        program: failure.program.clone(),
        pass: failure.pass.map(|pass| ids[pass].clone()),
        after: failure.after.map(|pass| ids[pass].clone()),
        message: failure.message.clone(),
        commands: failure.commands.clone(),
    }));
}

fn program((name, program): (&String, &pairs::ProgramStudy)) -> Program {
    let modules = || program.modules.values().flatten();
    Program {
        name: name.clone(),
        digest: program.digest.clone(),
        functions: modules().map(|module| module.functions).sum(),
        size: modules().map(|module| module.size).sum(),
        ..Program::default()
    }
}

fn add_pass(map: &mut Map, study: &Study, index: usize, id: &str) {
    let studied = &study.passes[index];
    let mut node = match map.passes.iter().position(|pass| pass.id == id) {
        Some(place) => map.passes.remove(place),
        None => {
            // A second set of parameters is another node with the same source.
            let bare = Pass::id_for(studied.level.name(), false, studied.bare_name());
            let twin = map.passes.iter().find(|pass| pass.id == bare).cloned().unwrap_or_default();
            let Pass { class, file, line, description, .. } = twin;
            let (id, name, level) = (id.to_owned(), studied.name.clone(), studied.level.name().to_owned());
            Pass { id, name, level, class, file, line, description, ..Pass::default() }
        }
    };
    node.pipeline = Some(studied.pipeline.clone());
    let mut total: Option<pairs::Effect> = None;
    for (name, program) in &study.programs {
        let mut sum: Option<pairs::Effect> = None;
        for (module, findings) in &program.modules {
            let prefix = if program.modules.len() > 1 { format!("{module}:") } else { String::new() };
            if let Some(effect) = findings.as_ref().and_then(|findings| findings.effects.get(index)?.as_ref())
            {
                sum.get_or_insert_default().add(effect, &prefix);
            }
        }
        let Some(sum) = sum else { continue };
        total.get_or_insert_default().add(&sum, &format!("{name}:"));
        map.effects.push(Effect {
            pass: id.to_owned(),
            program: name.clone(),
            distance: Some(sum.distance),
            size_change: Some(sum.size_change),
            functions: sum.functions,
            ..Effect::default()
        });
    }
    if let Some(total) = total {
        node.functions_changed = Some(total.functions.len() as u64);
        node.idempotent = total.idempotent;
        node.edit_kinds = total.kinds;
    }
    map.passes.push(node);
}

fn add_interactions(map: &mut Map, study: &Study, ids: &[String], programs: Option<&EdgePrograms>) {
    let unordered = |a: usize, b: usize| (a.min(b), a.max(b));
    let shown = || study.edges.iter().filter(|(_, tally)| tally.functions > 0);
    // A pair that failed in one order was not seen to be independent.
    let failed = study.failures.iter().filter_map(|failure| Some(unordered(failure.pass?, failure.after?)));
    let related = shown().filter(|(edge, _)| edge.relation != pairs::Relation::Meets);
    let entangled: BTreeSet<_> =
        related.map(|(edge, _)| unordered(edge.from, edge.to)).chain(failed).collect();
    let mut sorted = BTreeMap::new();
    for (edge, tally) in shown() {
        if edge.relation != pairs::Relation::Meets || !entangled.contains(&unordered(edge.from, edge.to)) {
            let interaction = interaction(study, ids, edge, tally);
            sorted.insert(
                (interaction.relation, interaction.from.clone(), interaction.to.clone()),
                (edge, interaction),
            );
        }
    }
    for (edge, mut interaction) in sorted.into_values() {
        if let Some(found) = study.witnesses.get(edge) {
            let id = format!("{} {} {}", interaction.from, interaction.relation.name(), interaction.to);
            map.witnesses.push(witness(id.clone(), found));
            interaction.witness = Some(id);
        }
        map.interactions.push(interaction);
        map.interaction_programs.extend(programs.map(|counts| counts.get(edge).copied().unwrap_or(0)));
    }
    let needs_one = |edge: &&Interaction| edge.witness.is_none() && edge.relation != Relation::IndependentOf;
    match map.interactions.iter().filter(needs_one).count() {
        0 => {}
        edges => map.notes.push(format!(
            "No witness was found for {edges} of the edges: they did not show again in a module that stands alone."
        )),
    }
}

fn interaction(study: &Study, ids: &[String], edge: &Edge, tally: &Tally) -> Interaction {
    let relation = match edge.relation {
        pairs::Relation::Enables => Relation::Enables,
        pairs::Relation::Undoes => Relation::Undoes,
        pairs::Relation::Subsumes => Relation::Subsumes,
        pairs::Relation::Blocks => Relation::Blocks,
        pairs::Relation::Conflicts => Relation::Conflicts,
        pairs::Relation::OrderMatters => Relation::OrderMatters,
        pairs::Relation::Meets => Relation::IndependentOf,
    };
    let mut ends = [&ids[edge.from], &ids[edge.to]];
    if relation.is_symmetric() {
        ends.sort();
    }
    let better_first = match tally.advantage.cmp(&0) {
        Ordering::Greater => Some(edge.from),
        Ordering::Less => Some(edge.to),
        Ordering::Equal => None,
    };
    Interaction {
        relation,
        from: ends[0].clone(),
        to: ends[1].clone(),
        amount: tally.amount,
        functions: tally.functions,
        of: tally.of.max(tally.functions),
        better_first: better_first.map(|pass| study.passes[pass].name.clone()),
        witness: None,
    }
}

fn witness(id: String, found: &pairs::PairWitness) -> Witness {
    Witness {
        id,
        file: found.file.clone(),
        program: found.example.program.clone(),
        function: found.example.function.clone(),
        size: found.example.size,
        commands: found.commands.clone(),
        views: found.views.iter().cloned().map(pairs::View::saved).collect(),
    }
}
