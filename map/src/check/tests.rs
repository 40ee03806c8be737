use serde_json::{Value, json};

use super::render::{self, Length};
use super::*;
use crate::model::{AuditFinding, AuditKind, Failure, FailureKind, Relation};

struct Traces(Vec<(&'static str, &'static str)>);

impl Tracer for Traces {
    fn divergences(&self, _: &str) -> Vec<Divergence> {
        let divergence = |(function, pass): &(&str, &str)| Divergence {
            function: function.to_string(),
            pass: Some(pass.to_string()),
        };
        self.0.iter().map(divergence).collect()
    }

    fn witness(&self, _: &str, divergence: &Divergence) -> Option<Evidence> {
        Some(Evidence { function: Some(divergence.function.clone()), ..Evidence::default() })
    }
}

/// Passes `a` and `b` on program `p`: `a` enables `b`, and preserves `tree`.
fn baseline() -> Map {
    let pass = |name: &str| json!({ "id": name, "name": name, "class": name.to_uppercase(), "pipeline": name, "file": "f.cpp" });
    let effect = |pass: &str| json!({ "pass": pass, "program": "p", "distance": 100, "functions": { "f": 100 }, "size_change": 0, "speedup": 1.5, "ablation": 1.2 });
    let map = json!({
        "provenance": { "stages": { "extract": true, "observe": true, "interact": true, "measure": true }, "counter": "cachegrind" },
        "passes": [pass("a"), pass("b"), { "id": "tree", "name": "tree", "analysis": true }],
        "dependencies": [{ "kind": "preserves", "from": "a", "to": "tree", "declared": true, "observed": true }],
        "interactions": [{ "relation": "enables", "from": "a", "to": "b", "amount": 9, "functions": 8, "of": 9 }],
        "programs": [{ "name": "p", "digest": "1", "size": 100, "o3": { "instructions": 1000, "text_size": 100 } }],
        "effects": [effect("a"), effect("b")],
    });
    serde_json::from_value(map).unwrap()
}

fn report_with(
    settings: Value,
    traces: Traces,
    only: &[String],
    change: impl Fn(&mut Map),
) -> Result<Report, ComparisonError> {
    let mut candidate = baseline();
    change(&mut candidate);
    Ok(Comparison::new(&baseline(), &candidate, serde_json::from_value(settings).unwrap(), only)?
        .run(&traces))
}

/// Each finding as `-` for a regression, `+` for an improvement or `=`, then its pass and summary.
fn lines(report: &Report) -> Vec<String> {
    let lists = [('-', &report.regressions), ('+', &report.improvements), ('=', &report.changes)];
    let line = |mark: char, it: &Finding| {
        format!("{mark}{}: {}", it.pass.as_deref().unwrap_or(""), it.summary.replace('`', ""))
    };
    lists.iter().flat_map(|(mark, list)| list.iter().map(|finding| line(*mark, finding))).collect()
}

#[track_caller]
fn finds(change: impl Fn(&mut Map), wanted: &[&str]) {
    assert_eq!(lines(&report_with(json!({}), Traces(vec![]), &[], change).unwrap()), wanted);
}

fn set_edits(map: &mut Map, effect: usize, edits: u64) {
    map.effects[effect].distance = Some(edits);
    map.effects[effect].functions.insert("f".into(), edits);
}

fn crash(pass: &str, message: &str) -> Failure {
    Failure {
        kind: FailureKind::Crash,
        program: "p".into(),
        pass: Some(pass.into()),
        after: None,
        message: message.into(),
        commands: vec![],
    }
}

#[test]
fn equal_maps_and_times_that_vary_give_no_finding() {
    finds(|map| map.programs[0].o3.as_mut().unwrap().compile_seconds = Some(9.0), &[]);
}

#[test]
fn lost_edits_are_a_regression_past_their_limit() {
    finds(|map| set_edits(map, 0, 94), &["-a: a makes 6.0% fewer edits in 1 program"]);
    finds(|map| set_edits(map, 0, 95), &["=a: a makes 5.0% fewer edits in 1 program"]);
    finds(|map| set_edits(map, 0, 150), &["=a: a makes 50% more edits in 1 program"]);
    finds(|map| drop(map.effects.remove(0)), &["-a: a loses all of its 100 edits in 1 program"]);
}

#[test]
fn the_limit_of_a_pass_comes_before_that_of_a_program() {
    let fails = |settings: Value| {
        !report_with(settings, Traces(vec![]), &[], |map| set_edits(map, 0, 80))
            .unwrap()
            .regressions
            .is_empty()
    };
    assert!(!fails(json!({ "limits": { "edits": "20 %" } })));
    assert!(!fails(json!({ "limits": { "edits": 0 }, "programs": { "p": { "edits": "off" } } })));
    assert!(fails(json!({ "programs": { "p": { "edits": "off" } }, "passes": { "a": { "edits": "19%" } } })));
    assert!(fails(json!({ "passes": { "b": { "edits": "off" } }, "expect": null })));
}

#[test]
fn unclear_limits_are_refused() {
    for limits in [
        json!({ "edits": 0.5 }),
        json!({ "edits": "-1%" }),
        json!({ "edits": "NaN%" }),
        json!({ "failures": "1%" }),
        json!({ "edit": "1%" }),
    ] {
        assert!(serde_json::from_value::<Settings>(json!({ "limits": limits })).is_err(), "{limits}");
    }
    let error = report_with(json!({ "programs": { "pp": {} } }), Traces(vec![]), &[], |_| {}).unwrap_err();
    assert!(error.to_string().ends_with("did you mean `p`?"), "{error}");
}

#[test]
fn an_edge_is_blamed_on_the_end_whose_edits_moved() {
    finds(|map| map.interactions.clear(), &["-a: a no longer enables b"]);
    finds(|map| map.interactions[0].functions = 4, &["-a: a enables b less often"]);
    finds(|map| map.interactions[0].functions = 5, &[]);
    finds(|map| map.interactions[0].functions = 16, &["+a: a enables b more often"]);
    let change = |map: &mut Map| {
        map.interactions[0].relation = Relation::Blocks;
        set_edits(map, 1, 99);
    };
    finds(
        change,
        &[
            "-b: a no longer enables b, and 1 more change in how b interacts",
            "=b: b makes 1.0% fewer edits in 1 program",
        ],
    );
}

#[test]
fn independence_is_lost_only_to_an_interaction() {
    let mut old = baseline();
    old.interactions[0].relation = Relation::IndependentOf;
    let regressions = |new: &Map| {
        Comparison::new(&old, new, Settings::default(), &[]).unwrap().run(&Traces(vec![])).regressions
    };
    assert_eq!(regressions(&baseline())[0].summary, "`a` is no longer independent of `b`");
    assert_eq!(regressions(&Map { interactions: vec![], ..baseline() }), []);
}

#[test]
fn a_crash_is_one_finding_and_not_also_its_consequences() {
    let change = |map: &mut Map| {
        map.failures.push(crash("a", "SIGSEGV"));
        map.effects.remove(0);
        map.interactions.clear();
    };
    finds(change, &["-a: a crashed in the candidate only, on 1 program"]);
}

#[test]
fn costs_count_beyond_their_limit_and_their_noise() {
    finds(
        |map| map.effects[0].speedup = Some(1.25),
        &["-a: a alone leaves 1 program running 20% more instructions"],
    );
    finds(
        |map| map.effects[0].speedup = Some(3.0),
        &["+a: a alone leaves 1 program running 50% fewer instructions"],
    );
    finds(|map| (map.effects[0].speedup, map.effects[0].spread) = (Some(1.47), Some(0.01)), &[]);
    finds(|map| map.effects[1].size_change = Some(30), &["-b: b alone leaves 1 program 30% larger"]);
    finds(
        |map| map.programs[0].o3.as_mut().unwrap().text_size = 106,
        &["-: -O3 leaves 1 program 6.0% larger"],
    );
}

#[test]
fn a_slower_pipeline_is_blamed_on_the_diverging_pass_that_lost_worth() {
    let blamed = |ablation| {
        let change = |map: &mut Map| {
            map.programs[0].o3.as_mut().unwrap().instructions = 1100;
            map.effects[1].ablation = Some(ablation);
        };
        let finding = report_with(json!({}), Traces(vec![("cold", "a"), ("hot", "b")]), &[], change)
            .unwrap()
            .regressions
            .remove(0);
        (finding.pass.unwrap(), finding.evidence.unwrap().function.unwrap())
    };
    assert_eq!(blamed(1.1), ("b".into(), "hot".into()));
    assert_eq!(blamed(1.2), ("a".into(), "cold".into()));
}

#[test]
fn declarations_and_the_audit_are_compared() {
    finds(
        |map| map.dependencies[0].declared = Some(false),
        &["-a: a no longer declares that it preserves tree"],
    );
    finds(|map| (map.dependencies[0].declared, map.passes[0].file) = (None, None), &[]);
    let invalidates = |map: &mut Map| {
        let edge = crate::model::Dependency {
            kind: crate::model::DependencyKind::Invalidates,
            declared: None,
            ..map.dependencies[0].clone()
        };
        map.dependencies.push(edge);
    };
    finds(invalidates, &["-a: a now throws away tree"]);
    let finding = AuditFinding {
        kind: AuditKind::FalsePreserve,
        pass: "b".into(),
        analysis: None,
        recomputations: None,
        detail: String::new(),
    };
    finds(|map| map.audit.push(finding.clone()), &["-b: b now claims to preserve what it changes"]);
}

#[test]
fn a_renamed_pass_is_compared_under_its_new_name() {
    let rename = |map: &mut Map| {
        *map = serde_json::from_str(&serde_json::to_string(map).unwrap().replace("\"a\"", "\"z\"")).unwrap();
        set_edits(map, 0, 50);
    };
    finds(rename, &["-z: z makes 50% fewer edits in 1 program", "=z: 1 pass was renamed: z"]);
    let replace = |map: &mut Map| {
        rename(map);
        map.passes[0].class = None;
    };
    finds(replace, &["=a: 1 pass was removed: a", "=z: 1 pass was added: z"]);
    let stated = report_with(json!({ "renamed": { "a": "z" } }), Traces(vec![]), &[], replace).unwrap();
    assert_eq!(stated.changes[0].details, ["`a` is now `z`"]);
}

#[test]
fn only_keeps_to_one_pass() {
    let change = |map: &mut Map| {
        set_edits(map, 0, 1);
        map.interactions.clear();
    };
    let report = report_with(json!({}), Traces(vec![]), &["b".into()], change).unwrap();
    assert_eq!(lines(&report), ["-a: a no longer enables b"]);
}

#[test]
fn counts_of_another_method_are_no_change() {
    let change = |map: &mut Map| {
        map.provenance.counter = Some("cachegrind --vex-guest-chase=no".into());
        map.effects[0].speedup = Some(1.0);
        let o3 = map.programs[0].o3.as_mut().unwrap();
        (o3.instructions, o3.text_size) = (750, 200);
    };
    let report = report_with(json!({}), Traces(vec![]), &[], change).unwrap();
    assert_eq!(lines(&report), ["-: -O3 leaves 1 program 100% larger"]);
    assert!(report.notes.iter().any(|note| note.contains("counter is `cachegrind`")), "{report:?}");
}

#[test]
fn edits_of_an_earlier_method_count_only_where_other_functions_change() {
    let report = |change: fn(&mut Map)| {
        let change = |map: &mut Map| {
            map.provenance.passmap_version = "0.1.0".into();
            map.interactions.clear();
            change(map);
        };
        report_with(json!({}), Traces(vec![]), &[], change).unwrap()
    };
    let recounted = report(|map| set_edits(map, 0, 50));
    assert!(lines(&recounted).is_empty() && recounted.notes.iter().any(|note| note.contains("0.1.0")));
    let idle = report(|map| (map.effects[0].distance, map.effects[0].functions) = (Some(0), [].into()));
    assert_eq!(lines(&idle), ["-a: a loses all of its 100 edits in 1 program"]);
}

#[test]
fn a_program_that_is_measured_no_more_is_named() {
    let change = |map: &mut Map| map.programs[0].not_measured = Some("it exited with status 1".into());
    let report = report_with(json!({}), Traces(vec![]), &[], change).unwrap();
    assert!(report.notes.contains(&"`p` was measured in the baseline only: it exited with status 1".into()));
}

#[test]
fn maps_of_another_experiment_are_refused() {
    let refuses = |change: fn(&mut Map), words: &str| {
        let error = report_with(json!({}), Traces(vec![]), &[], change).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    };
    refuses(|map| map.provenance.base = "none".into(), "base pipeline");
    refuses(|map| map.provenance.counter = Some("perf".into()), "counter is cachegrind");
    refuses(|map| map.programs[0].digest = "2".into(), "`p` has changed");
    refuses(|map| map.programs.clear(), "only the baseline has `p`");
    refuses(|map| map.provenance.shard = Some("1/2".into()), "passmap merge");
}

#[test]
fn text_from_a_pass_stays_text() {
    let message = "<img src=x> [a](b) @someone \x1b[2J `odd";
    let report =
        report_with(json!({}), Traces(vec![]), &[], |map| map.failures.push(crash("a", message))).unwrap();
    let markdown = render::markdown(&report, Length::Short);
    assert!(markdown.contains("\\<img src=x\\> \\[a\\](b) @\u{200b}someone"), "{markdown}");
    assert!(render::junit(&report).contains("&#60;img src=x&#62;"));
    for output in [markdown, render::junit(&report), render::text(&report, Length::Full)] {
        assert!(!output.contains("\x1b[2J"), "{output}");
    }
}
