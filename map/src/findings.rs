//! What a map shows, as sentences. The report's overview and the last lines of `passmap map` print
//! the same ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use passmap_support::words::{count, grouped};

use crate::model::{AuditKind, DependencyKind, Effect, FailureKind, Interaction, Map, Pass, Relation};

/// A speedup within this share of 1 is reported as neither a gain nor a loss.
pub const NEGLIGIBLE: f64 = 0.001;

/// Findings that one topic may have.
const PER_TOPIC: usize = 4;

/// One sentence about a map. `Display` gives it as plain text.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub topic: Topic,
    pub parts: Vec<Part>,
    /// The edge that it is about: its relation and the ids of its ends.
    pub edge: Option<(Relation, String, String)>,
}

/// A stretch of a sentence, kept apart so that a page can link to what it names.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Pass { id: String, name: String },
    Program(String),
}

/// In the order in which a reader should hear of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Failures,
    Enablers,
    Blockers,
    Worth,
    Slowdowns,
    Audit,
    LeastWorth,
    Order,
    Analyses,
}

/// All findings, by topic, and the strongest of each topic first.
pub fn findings(map: &Map) -> Vec<Finding> {
    let mut writer =
        Writer { map, passes: map.passes.iter().map(|pass| (&*pass.id, pass)).collect(), found: Vec::new() };
    writer.failures();
    writer.strongest(Topic::Enablers, Relation::Enables, PER_TOPIC);
    writer.strongest(Topic::Blockers, Relation::Blocks, PER_TOPIC);
    writer.worth();
    writer.slowdowns();
    writer.audit();
    writer.least_worth();
    writer.strongest(Topic::Order, Relation::OrderMatters, PER_TOPIC / 2);
    writer.strongest(Topic::Order, Relation::Undoes, PER_TOPIC / 2);
    writer.analyses();
    writer.found
}

/// The first finding of each topic, at most `limit` of them, as plain text.
pub fn headlines(map: &Map, limit: usize) -> Vec<String> {
    let mut all = findings(map);
    all.dedup_by_key(|finding| finding.topic);
    all.iter().take(limit).map(Finding::to_string).collect()
}

/// An edge as a sentence, given the names of its ends.
pub fn describe(edge: &Interaction, from: &str, to: &str) -> String {
    let (verb, rest) = wording(edge);
    format!("{from}{verb}{to}{rest}")
}

/// What a failed run did, to follow the name of its pass.
pub fn failure_verb(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::Crash => "crashed",
        FailureKind::Timeout => "ran out of time",
        FailureKind::OutOfMemory => "ran out of memory",
        FailureKind::InvalidIr => "left invalid IR",
        FailureKind::Nondeterministic => "gave two outputs for one input",
        FailureKind::Miscompile => "caused a miscompile",
        FailureKind::BadInput => "could not be used",
    }
}

impl Topic {
    pub fn title(self) -> &'static str {
        match self {
            Self::Failures => "Failures",
            Self::Enablers => "Strongest enablers",
            Self::Blockers => "Strongest blockers",
            Self::Worth => "Worth most",
            Self::Slowdowns => "Slowdowns",
            Self::Audit => "Declared against observed",
            Self::Order => "Order",
            Self::LeastWorth => "Worth least",
            Self::Analyses => "Analyses",
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(
            |(Part::Text(text) | Part::Program(text) | Part::Pass { name: text, .. })| out.write_str(text),
        )
    }
}

struct Writer<'a> {
    map: &'a Map,
    passes: BTreeMap<&'a str, &'a Pass>,
    found: Vec<Finding>,
}

impl Writer<'_> {
    fn failures(&mut self) {
        let mut programs = BTreeMap::<_, BTreeSet<&str>>::new();
        for failure in &self.map.failures {
            let key = (failure.kind != FailureKind::Miscompile, failure.kind, failure.pass.as_deref());
            programs.entry(key).or_default().insert(&failure.program);
        }
        for (&(_, kind, pass), programs) in programs.iter().take(PER_TOPIC) {
            let place = match programs.first() {
                Some(only) if programs.len() == 1 => Part::Program((*only).to_owned()),
                _ => text(count(programs.len() as u64, "program")),
            };
            let verb = failure_verb(kind);
            let parts = match pass {
                _ if kind == FailureKind::BadInput => vec![place, text(format!(" {verb}."))],
                Some(id) => vec![self.pass(id), text(format!(" {verb}, on ")), place, text(".")],
                None => vec![text(format!("A pipeline {verb}, on ")), place, text(".")],
            };
            self.say(Topic::Failures, parts);
        }
        if programs.len() > PER_TOPIC {
            let total = count(self.map.failures.len() as u64, "run");
            self.say(Topic::Failures, vec![text(format!("In all, {total} failed."))]);
        }
    }

    fn strongest(&mut self, topic: Topic, relation: Relation, limit: usize) {
        let mut edges: Vec<_> = self.map.interactions.iter().filter(|e| e.relation == relation).collect();
        edges.sort_by_key(|edge| (Reverse((edge.functions, edge.amount)), &edge.from, &edge.to));
        // One busy pass would otherwise fill the topic.
        let mut mentions = BTreeMap::<&str, usize>::new();
        let varied = edges.into_iter().filter(|edge| {
            let ends = [&*edge.from, &*edge.to];
            let fresh = ends.iter().all(|end| mentions.get(end).is_none_or(|&times| times < 2));
            if fresh {
                ends.into_iter().for_each(|end| *mentions.entry(end).or_default() += 1);
            }
            fresh
        });
        for edge in varied.take(limit) {
            let (verb, rest) = wording(edge);
            let parts = vec![self.pass(&edge.from), text(verb), self.pass(&edge.to), text(rest)];
            self.found.push(Finding {
                topic,
                parts,
                edge: Some((relation, edge.from.clone(), edge.to.clone())),
            });
        }
    }

    fn worth(&mut self) {
        let (ablations, speedups) = (self.ranked(|pass| pass.ablation), self.ranked(|pass| pass.speedup));
        let gains = |(_, ratio): &(String, f64)| *ratio > 1.0 + NEGLIGIBLE;
        for (id, ratio) in ablations.into_iter().filter(gains).take(PER_TOPIC - 1) {
            let rest = format!(", -O3's code executes {} instructions.", more(ratio));
            self.say(Topic::Worth, vec![text("Without "), self.pass(&id), text(rest)]);
        }
        if let Some((id, ratio)) = speedups.into_iter().find(gains) {
            let rest = format!(" does most on its own: a speedup of {ratio:.3} in executed instructions.");
            self.say(Topic::Worth, vec![self.pass(&id), text(rest)]);
        }
    }

    fn slowdowns(&mut self) {
        let alone = (" alone makes ", losses(self.map, |effect| effect.speedup));
        let in_o3 = (" in -O3 makes ", losses(self.map, |effect| effect.ablation));
        for (verb, losses) in [alone, in_o3] {
            for (effect, ratio) in losses {
                let (pass, program) = (self.pass(&effect.pass), Part::Program(effect.program.clone()));
                let rest = format!(" execute {} instructions.", more(1.0 / ratio));
                self.say(Topic::Slowdowns, vec![pass, text(verb), program, text(rest)]);
            }
        }
    }

    fn audit(&mut self) {
        let map = self.map;
        let of_kind = |kind| map.audit.iter().filter(move |finding| finding.kind == kind);
        let liars: BTreeSet<&str> = of_kind(AuditKind::FalsePreserve).map(|finding| &*finding.pass).collect();
        if !liars.is_empty() {
            let mut parts = self.list(&Vec::from_iter(liars));
            parts.push(text(" claimed to preserve analyses of code that had changed."));
            self.say(Topic::Audit, parts);
        }
        let mut wasteful: Vec<_> = of_kind(AuditKind::CouldPreserve)
            .filter_map(|f| Some((Reverse(f.recomputations?), &f.pass)))
            .collect();
        wasteful.sort();
        for (Reverse(runs), pass) in wasteful.into_iter().filter(|(runs, _)| runs.0 > 0).take(2) {
            let rest = format!(
                " never changed the CFG, yet throws CFG analyses away: {} in -O3.",
                count(runs, "recomputation")
            );
            self.say(Topic::Audit, vec![self.pass(pass), text(rest)]);
        }
        let [undeclared, unseen] =
            [AuditKind::SeenNotDeclared, AuditKind::DeclaredNotSeen].map(|kind| of_kind(kind).count() as u64);
        if undeclared + unseen > 0 {
            let (undeclared, unseen) = (count(undeclared, "request"), count(unseen, "edge"));
            let sentence = format!("{undeclared} seen but not declared; {unseen} declared but never seen.");
            self.say(Topic::Audit, vec![text(sentence)]);
        }
    }

    fn least_worth(&mut self) {
        let harmful = self.ranked(|pass| pass.ablation).into_iter().rev();
        for (id, ratio) in harmful.filter(|(_, ratio)| *ratio < 1.0 - NEGLIGIBLE).take(2) {
            let rest = format!(", -O3's code executes {} fewer instructions.", percent(1.0 - ratio));
            self.say(Topic::LeastWorth, vec![text("Without "), self.pass(&id), text(rest)]);
        }
        let spare = |pass: &Pass| {
            pass.functions_changed.is_some_and(|functions| functions > 0)
                && pass.ablation.is_some_and(|ratio| (ratio - 1.0).abs() <= NEGLIGIBLE)
        };
        let negligible = format!(" changed code, but moved -O3's mean by under {}.", percent(NEGLIGIBLE));
        self.say_of_all(Topic::LeastWorth, spare, &negligible);
        let map = self.map;
        let idle = |pass: &Pass| pass.functions_changed == Some(0) && pass.edit_kinds.is_empty();
        for (in_base, predicate) in [
            (false, " changed nothing when run alone."),
            (true, " already ran in the base, and changed nothing more."),
        ] {
            self.say_of_all(
                Topic::LeastWorth,
                |pass| idle(pass) && map.is_in_base(pass) == in_base,
                predicate,
            );
        }
    }

    fn analyses(&mut self) {
        let kinds = [
            (DependencyKind::Requires, "required", 2),
            (DependencyKind::Preserves, "preserved", 1),
            (DependencyKind::Invalidates, "invalidated", 1),
        ];
        for (kind, participle, limit) in kinds {
            let mut users = BTreeMap::<&str, u64>::new();
            for edge in self.map.dependencies.iter().filter(|edge| edge.kind == kind) {
                *users.entry(&edge.to).or_default() += 1;
            }
            let mut users = Vec::from_iter(users);
            users.sort_by_key(|&(_, users)| Reverse(users));
            for (rank, (id, users)) in users.into_iter().take(limit).enumerate() {
                let most = if rank == 0 { " most," } else { "" };
                let rest = format!(" is {participle}{most} by {}.", count(users, "pass"));
                self.say(Topic::Analyses, vec![self.pass(id), text(rest)]);
            }
        }
    }

    /// The passes that have the figure, the highest first.
    fn ranked(&self, figure: impl Fn(&Pass) -> Option<f64>) -> Vec<(String, f64)> {
        let mut ranked: Vec<_> =
            self.passes.values().filter_map(|pass| Some((pass.id.clone(), figure(pass)?))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    fn say_of_all(&mut self, topic: Topic, chosen: impl Fn(&Pass) -> bool, predicate: &str) {
        let mut passes: Vec<&Pass> = self.passes.values().copied().filter(|pass| chosen(pass)).collect();
        passes.sort_by_key(|pass| Reverse(pass.functions_changed));
        if !passes.is_empty() {
            let mut parts = self.list(&passes.iter().map(|pass| &*pass.id).collect::<Vec<_>>());
            parts.push(text(predicate));
            self.say(topic, parts);
        }
    }

    /// `a, b, c and 7 more passes`.
    fn list(&self, ids: &[&str]) -> Vec<Part> {
        let named = if ids.len() > 4 { 3 } else { ids.len() };
        let mut parts = Vec::new();
        for (index, id) in ids[..named].iter().enumerate() {
            if index > 0 {
                parts.push(text(if index + 1 == ids.len() { " and " } else { ", " }));
            }
            parts.push(self.pass(id));
        }
        if named < ids.len() {
            parts.push(text(format!(" and {} more passes", ids.len() - named)));
        }
        parts
    }

    fn pass(&self, id: &str) -> Part {
        let name = self.passes.get(id).map_or(id, |pass| &pass.name);
        Part::Pass { id: id.to_owned(), name: name.to_owned() }
    }

    fn say(&mut self, topic: Topic, parts: Vec<Part>) {
        self.found.push(Finding { topic, parts, edge: None });
    }
}

/// The words between the names of an edge's ends, and those after them.
fn wording(edge: &Interaction) -> (&'static str, String) {
    let place = format!("{} of {}", grouped(edge.functions), count(edge.of, "function"));
    let edits = count(edge.amount, "edit");
    match edge.relation {
        Relation::Enables => (" enables ", format!(": {edits} gained in {place}.")),
        Relation::Blocks => (" blocks ", format!(": {edits} lost in {place}.")),
        Relation::Undoes => (" undoes ", format!(": {edits} reverted in {place}.")),
        Relation::Subsumes => (" subsumes ", format!(": {edits} made needless in {place}.")),
        Relation::Conflicts => {
            (" conflicts with ", format!(" over {} in {place}.", count(edge.amount, "instruction")))
        }
        Relation::OrderMatters => {
            let better = edge.better_first.as_ref().map(|name| format!("; {name} first leaves less IR"));
            (" and ", format!(" do not commute in {place}, by {edits}{}.", better.unwrap_or_default()))
        }
        Relation::IndependentOf => (
            " is independent of ",
            format!(" in the {} that both change.", count(edge.functions, "function")),
        ),
    }
}

/// The worst ratios that are clear of their noise, each of another pass.
fn losses(map: &Map, figure: impl Fn(&Effect) -> Option<f64>) -> Vec<(&Effect, f64)> {
    let is_loss = |&(effect, ratio): &(&Effect, f64)| {
        ratio > 0.0 && ratio < 1.0 - NEGLIGIBLE.max(2.0 * effect.spread.unwrap_or(0.0))
    };
    let mut losses: Vec<_> =
        map.effects.iter().filter_map(|effect| Some((effect, figure(effect)?))).filter(is_loss).collect();
    losses.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut seen = BTreeSet::new();
    losses.into_iter().filter(|(effect, _)| seen.insert(&effect.pass)).take(PER_TOPIC / 2).collect()
}

fn more(ratio: f64) -> String {
    if ratio < 2.0 { format!("{} more", percent(ratio - 1.0)) } else { format!("{ratio:.1} times as many") }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn text(text: impl Into<String>) -> Part {
    Part::Text(text.into())
}
