//! Gives the audit's findings about code their witnesses.

use passmap_interact::audit;
use passmap_llvm::observe::Mismatch;

use crate::findings::count;
use crate::model::{AuditKind, AuditWitness, Map, Pass, View, ViewRow, Witness};

pub(in crate::assemble) fn add_witnesses(map: &mut Map, witnesses: &[audit::Witness]) {
    let mut missing = 0;
    for finding in &map.audit {
        let mismatches: &[Mismatch] = match finding.kind {
            AuditKind::FalsePreserve => &[Mismatch::PreservesChangedCfg, Mismatch::PreservesAllAfterChange],
            AuditKind::CouldPreserve => &[Mismatch::InvalidatesUnchangedCfg],
            AuditKind::SeenNotDeclared | AuditKind::DeclaredNotSeen => continue,
        };
        let shows_it = |found: &&audit::Witness| {
            mismatches.contains(&found.mismatch)
                && Pass::id_for(&found.level, false, &found.pass) == finding.pass
        };
        match witnesses.iter().filter(shows_it).min_by_key(|found| found.mismatch) {
            Some(found) => map.audit_witnesses.push(AuditWitness {
                kind: finding.kind,
                pass: finding.pass.clone(),
                explanation: found.mismatch.explanation().to_owned(),
                witness: witness(format!("{} {}", finding.pass, finding.kind.name()), found),
            }),
            None => missing += 1,
        }
    }
    if missing > 0 {
        map.notes.push(format!(
            "The audit has {} about code without a witness. To look again, name the pass alone in `--passes`.",
            count(missing, "finding")
        ));
    }
}

fn witness(id: String, found: &audit::Witness) -> Witness {
    let view = found.view.clone();
    Witness {
        id,
        file: found.file(),
        program: found.program.clone(),
        function: found.function.clone(),
        size: found.size,
        commands: found.commands.clone(),
        views: vec![View {
            title: view.title,
            distance: view.distance,
            edit_kinds: view.kinds,
            rows: view.rows.into_iter().map(|(mark, left, right)| ViewRow(mark, left, right)).collect(),
            omitted: view.omitted,
        }],
    }
}
