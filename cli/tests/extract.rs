//! `passmap extract`, and the observation and audit that `passmap map` adds to it.

mod common;

use passmap_extractor::{Extraction, Options};
use passmap_interact::assemble::metadata::{self, Observation};
use passmap_interact::audit;
use passmap_llvm::{Opt, OptSettings, Toolchain};
use passmap_map::model::{AuditKind, Dependency, DependencyKind, Map};
use passmap_support::Cache;
use serde_json::json;

use common::{Scratch, fixture};

const PROGRAM: &str = "
define i32 @sum(i32 %n, i32 %m) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %step = mul i32 %m, %m
  %same = add i32 %i, 0
  br label %latch
latch:
  %next = add i32 %same, %step
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %result = phi i32 [ %next, %latch ]
  ret i32 %result
}
";

const EDITED: &str = "\
# My own notes.
Hoist:
  arg: hoist
  requires: [Loops]
  preserves: [CFGAnalyses]
Loops:
  arg: loops
  analysis: true
  sets: [CFGAnalyses]
  requires: [Dominators]
Dominators: {arg: domtree, analysis: true, sets: [CFGAnalyses]}
";

fn observed(version: &str, settings: OptSettings, passes: &str, extraction: Option<&Extraction>) -> Map {
    let opt = Opt::new(Toolchain::find(Some(version), None).unwrap(), settings).unwrap();
    let (program, cache) = (PROGRAM.as_bytes(), Cache::none());
    let modules = [audit::observe(&opt, &opt.passes(Some(passes)).unwrap(), program, program, &cache)];
    let mut map = Map::default();
    metadata::fill(
        &mut map,
        extraction,
        Some(Observation { survey: &audit::survey(&opt, &cache), modules: &modules }),
    );
    map
}

fn edge<'m>(map: &'m Map, from: &str, kind: DependencyKind, to: &str) -> Option<&'m Dependency> {
    let to = format!("function-analysis:{to}");
    map.dependencies.iter().find(|edge| edge.from == from && edge.kind == kind && edge.to == to)
}

#[test]
fn a_map_without_sources_has_observed_edges_in_every_version() {
    use DependencyKind::{Invalidates, Preserves, Requires};
    for version in ["14", "19", "22"] {
        let crash = if version == "19" { "trigger-crash-function," } else { "" };
        let passes = format!("licm,{crash}instsimplify,bdce,function-attrs,globalopt,simplifycfg");
        let map = observed(version, OptSettings::default(), &passes, None);
        for (from, kind, to) in [
            ("loop:licm", Requires, "memoryssa"),
            ("loop:licm", Preserves, "memoryssa"),
            ("function:bdce", Requires, "demanded-bits"),
            ("function:instsimplify", Preserves, "loops"),
            ("function:instsimplify", Invalidates, "scalar-evolution"),
            ("function:simplifycfg", Invalidates, "loops"),
            ("cgscc:function-attrs", Requires, "aa"),
            ("function-analysis:loops", Requires, "domtree"),
            ("function-analysis:aa", Requires, "basic-aa"),
        ] {
            let seen = edge(&map, from, kind, to).map(|edge| (edge.declared, edge.observed));
            assert_eq!(seen, Some((None, Some(true))), "LLVM {version}: {from} {kind:?} {to}");
        }
        assert_eq!(edge(&map, "function:bdce", Requires, "domtree"), None, "demanded-bits asks for it");
        assert!(map.audit.iter().all(|finding| finding.kind != AuditKind::FalsePreserve), "{:?}", map.audit);
        let summary = map.passes.iter().find(|pass| pass.class.as_deref() == Some("ProfileSummaryAnalysis"));
        assert_eq!(summary.unwrap().id, "module-analysis:profile-summary", "LLVM {version}");
        let o3 = map.pipelines.iter().find(|pipeline| pipeline.name == "O3").unwrap();
        assert!(o3.steps.iter().any(|step| step.pass == "loop:licm"));
    }
}

#[test]
fn the_audit_catches_a_careless_plugin() {
    let scratch = Scratch::new();
    let source = fixture("extract/Careless.cpp");
    let plugins = vec![scratch.plugin(&source, "careless.so", &[]).into()];
    let extraction = passmap_extractor::extract(&[source], &Options::default()).unwrap();
    let settings = OptSettings { plugins, ..OptSettings::default() };
    let map = observed("19", settings, "split-silently,split-honestly,timid", Some(&extraction));

    let findings: Vec<_> =
        map.audit.iter().map(|found| (found.kind, found.pass.as_str(), found.analysis.as_deref())).collect();
    assert_eq!(
        findings,
        [
            (AuditKind::FalsePreserve, "function:split-silently", None),
            (AuditKind::SeenNotDeclared, "function:split-honestly", Some("function-analysis:postdomtree")),
            (AuditKind::DeclaredNotSeen, "function:split-honestly", Some("function-analysis:loops")),
            (AuditKind::CouldPreserve, "function:timid", None),
        ]
    );
    assert!(map.audit[0].detail.ends_with("changed the CFG in 1 function, such as sum."));
}

#[test]
fn an_edited_passes_yaml_makes_a_map_and_is_left_alone() {
    let scratch = Scratch::new();
    let source = fixture("extract/Careless.cpp");
    let summary = scratch.passmap(&["extract", source.to_str().unwrap(), "--format", "json"]).exits(0).json();
    assert_eq!(summary["transformations"], 3);
    assert!(scratch.read("passmap-out/passes.yaml").contains("arg: split-silently"));

    scratch.write("passmap-out/passes.yaml", EDITED);
    scratch.passmap(&["extract", "passmap-out/passes.yaml"]).exits(0);
    assert_eq!(scratch.read("passmap-out/passes.yaml"), EDITED);
    let names = |pattern: &str| {
        let query = format!("match (p {{name: 'hoist'}})-{pattern}->(q) return q.name as name order by name");
        scratch.passmap(&["query", &query, "--format", "json"]).exits(0).json()
    };
    let both = json!([{"name": "domtree"}, {"name": "loops"}]);
    assert_eq!(names("[:requires*1..2]"), both);
    assert_eq!(names("[:preserves {via: 'CFGAnalyses'}]"), both);
}

#[test]
fn odd_files_cost_a_warning() {
    let scratch = Scratch::new();
    let source = std::fs::read(fixture("extract/Careless.cpp")).unwrap();
    scratch.write("plugin/Careless.cpp", [b"\n// caf\xe9\n", source.as_slice()].concat());
    std::os::unix::fs::symlink(scratch.path("plugin"), scratch.path("plugin/again")).unwrap();
    let run = scratch.passmap(&["extract", "plugin"]).exits(0);
    assert!(run.stdout.starts_with("3 transformations"), "{}", run.stdout);
    assert!(run.stderr.contains("Careless.cpp:2: the file is not UTF-8"), "{}", run.stderr);
    assert!(run.stderr.contains("again: skipped: a symlink loop"), "{}", run.stderr);
}

#[test]
fn bad_sources_are_refused_and_nothing_is_written() {
    let scratch = Scratch::new();
    scratch.write("plain/main.cpp", "int main() {}");
    scratch.write("typo.yaml", "Hoist:\n  arg: hoist\n  require: [Loops]\n");
    scratch.write("newer.yaml", "format_version: 2\nHoist: 7\n");
    scratch.write("latin.yaml", b"Hoist:\n  arg: caf\xe9\n");
    scratch.write("twice.yaml", "Hoist:\nHoist:\n");
    scratch.passmap(&["extract", "plain"]).refuses(&["no passes were found in plain"]);
    scratch.passmap(&["extract", "absent"]).refuses(&["cannot read the source absent"]);
    scratch.passmap(&["extract", "typo.yaml"]).refuses(&["typo.yaml", "`require`", "line 3"]);
    scratch.passmap(&["extract", "newer.yaml"]).refuses(&["format_version 2", "upgrade"]);
    scratch.passmap(&["extract", "latin.yaml"]).refuses(&["line 2 is not UTF-8"]);
    scratch.passmap(&["extract", "twice.yaml"]).refuses(&["Hoist"]);
    assert!(!scratch.path("passmap-out").exists());
}
