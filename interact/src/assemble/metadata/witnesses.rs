//! Gives the audit's findings about code their witnesses.

use passmap_llvm::observe::Mismatch;
use passmap_map::model::{AuditFinding, AuditKind, AuditWitness, Map, Pass, Witness};
use passmap_support::words::count;

use crate::audit;

pub(in crate::assemble) fn add_witnesses(map: &mut Map, witnesses: &[audit::MismatchWitness]) {
    let mut missing = 0;
    for finding in &map.audit {
        let mismatches: &[Mismatch] = match finding.kind {
            AuditKind::FalsePreserve => &[Mismatch::PreservesChangedCfg, Mismatch::PreservesAllAfterChange],
            AuditKind::CouldPreserve => &[Mismatch::InvalidatesUnchangedCfg],
            AuditKind::SeenNotDeclared | AuditKind::DeclaredNotSeen => continue,
        };
        let shows_it = |found: &&audit::MismatchWitness| {
            mismatches.contains(&found.mismatch)
                && Pass::id_for(&found.level, false, &found.pass) == finding.pass
        };
        match witnesses.iter().filter(shows_it).min_by_key(|found| found.mismatch) {
            Some(found) => map.audit_witnesses.push(AuditWitness::new(
                finding,
                found.mismatch.explanation().to_owned(),
                witness(format!("{} {}", finding.pass, finding.kind.name()), found),
            )),
            None => missing += 1,
        }
    }
    if missing > 0 {
        map.notes.push(format!(
            "The audit has {} about code without a witness. To look again, name the pass alone in `--passes`.",
            count(missing, "finding")
        ));
    }
    add_stale(map, witnesses);
}

/// A pass that falsely claims to keep the CFG, or everything, leaves much stale for that one reason.
fn add_stale(map: &mut Map, witnesses: &[audit::MismatchWitness]) {
    let mut stale = Vec::new();
    for found in witnesses {
        let (Mismatch::Stale(analysis), pass) =
            (found.mismatch, Pass::id_for(&found.level, false, &found.pass))
        else {
            continue;
        };
        if map.audit.iter().any(|known| known.kind == AuditKind::FalsePreserve && known.pass == pass) {
            continue;
        }
        let detail = format!(
            "{} claims to keep {}, but leaves a stale {} in {}.",
            found.pass,
            analysis.name(),
            analysis.noun(),
            found.function
        );
        let id = format!("{pass} {}", found.mismatch.name());
        let analysis = Some(Pass::id_for("function", true, analysis.name()));
        let finding =
            AuditFinding { kind: AuditKind::FalsePreserve, pass, analysis, recomputations: None, detail };
        stale.push((
            found.mismatch,
            AuditWitness::new(&finding, found.mismatch.explanation().to_owned(), witness(id, found)),
            finding,
        ));
    }
    stale.sort_by(|a, b| (a.0, &a.2.pass).cmp(&(b.0, &b.2.pass)));
    let place = map.audit.partition_point(|known| known.kind == AuditKind::FalsePreserve);
    let (witnesses, findings): (Vec<_>, Vec<_>) =
        stale.into_iter().map(|(_, witness, finding)| (witness, finding)).unzip();
    map.audit.splice(place..place, findings);
    map.audit_witnesses.extend(witnesses);
}

fn witness(id: String, found: &audit::MismatchWitness) -> Witness {
    Witness {
        id,
        file: found.file(),
        program: found.program.clone(),
        function: found.function.clone(),
        size: found.size,
        commands: found.commands.clone(),
        views: vec![found.view.clone().saved()],
    }
}
