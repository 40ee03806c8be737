//! The study of steps, and pipeline edits.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Run, Scratch, fixture};
use crate::{items, make};

fn input(name: &str) -> String {
    fixture(name).display().to_string()
}

fn rows(scratch: &Scratch, arguments: &[&str]) -> Vec<String> {
    let csv = scratch.passmap(&[&["query", "--map=m", "--format=csv"], arguments].concat()).exits(0).stdout;
    csv.lines().skip(1).map(str::to_owned).collect()
}

fn steps(map: &Value) -> &[Value] {
    items(&map["steps"]["pipelines"][0], "steps")
}

fn needed(map: &Value) -> Vec<u64> {
    steps(map).iter().map(|step| step["needed"].as_u64().unwrap()).collect()
}

/// The exit status of each `passmap diff` among a witness's commands.
fn diffs(scratch: &Scratch, witness: &Value) -> Vec<i32> {
    let run = |command: &str| {
        let script = format!("passmap() {{ \"$0\" \"$@\"; }}\n{command}");
        let mut bash = Command::new("bash");
        let run =
            Run::of(bash.args(["-c", &script, env!("CARGO_BIN_EXE_passmap")]).current_dir(scratch.path("m")));
        let is_diff = command.starts_with("passmap");
        assert!(is_diff || run.code == 0, "{run:?}");
        is_diff.then_some(run.code)
    };
    items(witness, "commands").iter().filter_map(|command| run(command.as_str().unwrap())).collect()
}

fn witnesses_repeat_in_plain_opt(llvm: &str) {
    let scratch = Scratch::new();
    let sources = ["ordering/reassoc-drops-nsw.c", "map/programs/callers.c"].map(input);
    let map = make(
        &scratch,
        "m",
        &[&sources[0], &sources[1], "--passes", "none", "--pipeline", "O3", "--llvm", llvm],
    );
    let edges = items(&map["steps"]["pipelines"][0], "edges");
    let mut kinds = BTreeSet::new();
    // Edges that lead back to an earlier step come first: only the inliner's walk has them.
    let is_backward = |edge: &&Value| {
        edge["link"]["relation"] == "feeds" && edge["link"]["to"].as_u64() < edge["link"]["from"].as_u64()
    };
    for edge in edges
        .iter()
        .filter(is_backward)
        .take(1)
        .chain(edges)
        .filter(|edge| kinds.insert((is_backward(edge), edge["link"]["relation"].to_string())))
    {
        let witness = items(&map, "witnesses").iter().find(|it| it["id"] == edge["witness"]).unwrap();
        let expected: &[i32] = match edge["link"]["relation"].as_str().unwrap() {
            "starves" => &[1, 0, 1],
            "leaves_work_for" => &[1],
            _ => &[1, 0],
        };
        assert_eq!(diffs(&scratch, witness), expected, "{}", witness["commands"]);
    }
    assert!(kinds.len() >= 3, "{kinds:?}");
}

#[test]
fn witnesses_repeat_in_llvm_14() {
    witnesses_repeat_in_plain_opt("14");
}

#[test]
fn witnesses_repeat_in_llvm_19() {
    witnesses_repeat_in_plain_opt("19");
}

#[test]
fn witnesses_repeat_in_llvm_22() {
    witnesses_repeat_in_plain_opt("22");
}

#[test]
fn needed_is_what_plain_opt_gives() {
    let (scratch, source) = (Scratch::new(), input("map/programs/callers.c"));
    let with = |backend| {
        make(&scratch, backend, &[&source, "--passes", "none", "--pipeline", "O3", "--backend", backend])
    };
    let (probed, plain) = (with("auto"), with("opt"));
    assert_eq!(needed(&probed), needed(&plain));
    assert!(needed(&probed).iter().filter(|&&functions| functions > 0).count() > 8);
    assert!(steps(&plain)[0]["followed"].is_null() && plain["notes"].to_string().contains("no `helps`"));
}

#[test]
fn a_step_that_changes_nothing_can_be_needed_for_an_analysis() {
    let scratch = Scratch::new();
    let pipeline = "verify,strip-dead-prototypes,require<globals-aa>,function(dce,gvn,adce)";
    let map =
        make(&scratch, "m", &[&input("map/programs/cached.ll"), "--passes", "none", "--pipeline", pipeline]);
    assert_eq!(needed(&map), [0, 0, 1, 0, 1, 0]);
    let query =
        "match (a:Step)-[:feeds]->(b) return a.name, a.functions_changed, a.skippable, a.helps, b.alias";
    assert_eq!(rows(&scratch, &[query]), ["require<globals-aa>,0,false,1,gvn#1"]);
}

#[test]
fn known_faults_of_order_show_as_edges() {
    let scratch = Scratch::new();
    let arguments = ["--passes", "none", "--pipeline", "O3", "--pipeline", "early=indvars,gvn"];
    make(&scratch, "m", &[&[input("ordering").as_str()][..], &arguments].concat());
    assert!(
        rows(&scratch, &["run-after-blocker"])
            .iter()
            .any(|row| row.starts_with("loop-idiom,46,reassociate,36,1,"))
    );
    let harmed = rows(&scratch, &["match (s:Step {pipeline: 'O3'})-[:harms]->(f) return s.position, f.name"]);
    assert!(["6,bucket", "36,copy_row"].iter().all(|row| harmed.contains(&row.to_string())), "{harmed:?}");
    assert!(!harmed.iter().any(|row| row.ends_with("clamp_percent")));
    let vectorised = "match (s:Step {name: 'loop-vectorize'}) return s.harms, s.trades > 0";
    assert_eq!(rows(&scratch, &[vectorised]), ["0,true"]);
    let features = "match (f:Function {name: 'fill'}) return f.loops, f.depth, f.calls, f.memory_operations, \
                    f.vector_operations, f.optimized_vector_operations > 0, f.optimized_cost < f.cost";
    assert_eq!(rows(&scratch, &[features]), ["1,1,1,2,0,true,true"]);
    let shares = rows(
        &scratch,
        &["match (s:Step) return s.pipeline, count(s), round(sum(s.time_share), 6) order by s.pipeline"],
    );
    assert_eq!(shares, ["O3,110,1.0", "early,2,1.0"]);
}

#[test]
fn work_is_left_by_the_step_from_which_on_a_pass_would_help() {
    let scratch = Scratch::new();
    scratch.write("a.c", "int f(int x) { int a = x, b = x; return a - b + 2 * (x & 0); }");
    make(
        &scratch,
        "m",
        &["a.c", "--passes", "none", "--pipeline", "instsimplify,reassociate,mem2reg,tailcallelim,dce"],
    );
    let left = rows(
        &scratch,
        &["last-run-before-enabler", "-ppipeline=instsimplify,reassociate,mem2reg,tailcallelim,dce"],
    );
    assert!(left[0].starts_with("instsimplify,0,mem2reg,2,1,witnesses/"), "{left:?}");
}

#[test]
fn each_step_is_credited_to_the_variant_that_it_runs() {
    let scratch = Scratch::new();
    scratch.write("a.ll", "define void @f() {\n  ret void\n}\n");
    let map = make(
        &scratch,
        "m",
        &["a.ll", "--pipeline", "O3", "--passes", "O3,simplifycfg<switch-range-to-icmp>"],
    );
    let ids = BTreeSet::from_iter(items(&map, "passes").iter().map(|pass| pass["id"].as_str().unwrap()));
    assert_eq!(ids.iter().filter(|id| id.starts_with("function:simplifycfg")).count(), 6);
    assert!(ids.contains("function:simplifycfg<switch-range-to-icmp;speculate-unpredictables>"));
    let licm = "match (s:Step {name: 'licm'})-[:instance_of]->(p)<-[r:runs {position: s.position}]-({name: 'O3'}) \
                return p.name, p.pipeline contains s.text, count(*) order by p.name";
    assert_eq!(rows(&scratch, &[licm]), ["licm,true,1", "licm<allowspeculation>,true,3"]);
    let others = "match (s:Step)-[:instance_of]->(p) where not p.pipeline contains s.text return s.text";
    assert_eq!(rows(&scratch, &[others]), [""; 0]);
}

#[test]
fn a_pipeline_that_fails_without_a_step_is_a_failure_and_not_a_count() {
    let scratch = Scratch::new();
    let plugin = scratch.plugin(&fixture("map/plugin/Unruly.cpp"), "unruly.so", &[]);
    // `needs-twins` aborts on fewer than four instructions.
    scratch.write(
        "a.ll",
        "define void @f(ptr %p) {\n  store i8 0, ptr %p\n  store i8 1, ptr %p\n  ret void\n}\n",
    );
    let pipeline = "p=adds-slots,needs-twins,dse";
    let map = make(&scratch, "m", &["a.ll", "--passes", "none", "--plugin", &plugin, "--pipeline", pipeline]);
    assert_eq!((needed(&map), &steps(&map)[0]["failed"]), (vec![0, 0, 1], &json!(1)));
    assert!(
        map["failures"][0]["message"].to_string().contains("without adds-slots at 0"),
        "{}",
        map["failures"]
    );
    let spare = rows(&scratch, &["steps-that-could-go", "-ppipeline=p"]);
    assert!(spare.len() == 1 && spare[0].starts_with("1,needs-twins#1,0,"), "{spare:?}");

    let map =
        make(&scratch, "m", &["a.ll", "--passes", "none", "--plugin", &plugin, "--pipeline", "dse,crashes"]);
    assert!(
        items(&map["steps"], "pipelines").is_empty() && map["notes"].to_string().contains("`crashes` failed")
    );
}

#[test]
fn a_step_s_ablation_is_what_compare_measures() {
    let (scratch, source) = (Scratch::new(), input("map/programs/callers.c"));
    let pipeline = "function(sroa),cgscc(inline),function(instcombine,verify)";
    let given = format!("--pipeline=p={pipeline}");
    scratch.passmap(&["map", &source, "--llvm=19", "--passes=none", &given, "-o", "m"]).exits(0);
    let arguments = ["compare", pipeline, pipeline, &source, "--llvm=19", "--base=none", "--format=json"];
    let compared =
        scratch.passmap(&[&arguments[..], &["--candidate-edit", " Skip: inline "]].concat()).exits(1).json();
    assert!(compared["candidate"]["pipeline"].as_str().unwrap().ends_with(") with skip:1"));
    let [with, without] =
        ["baseline", "candidate"].map(|side| compared["programs"][0][side].as_f64().unwrap());
    let ablations =
        rows(&scratch, &["match (s:Step) where s.position in [1, 3] return s.ablation order by s.position"]);
    assert!(without > 1.1 * with && (ablations[0].parse::<f64>().unwrap() - without / with).abs() < 1e-9);
    assert_eq!(ablations[1], "1.0");
    let own = rows(&scratch, &["match (f:Function) return sum(f.instructions)"])[0].parse::<f64>().unwrap();
    assert!(own < with && own > 0.9 * with, "{own} of {with}");
}

#[test]
fn a_function_keeps_its_executed_instructions_beside_an_alias() {
    let scratch = Scratch::new();
    let source = "volatile int cell;\nvoid work(void) { for (int i = 0; i < 1000; i++) cell++; }\n\
                  void a(void) __attribute__((alias(\"work\")));\nvoid idle(void) {}\nint main(void) { work(); }";
    scratch.write("a.c", source);
    scratch.passmap(&["map", "a.c", "--llvm=19", "--passes=none", "--pipeline=sroa", "-o", "m"]).exits(0);
    let counts =
        rows(&scratch, &["match (f:Function) return f.name, f.instructions / 3000 > 0 order by f.name"]);
    assert_eq!(counts, ["idle,false", "main,false", "work,true"]);
}

#[test]
fn edits_work_in_compare_and_in_trace() {
    let scratch = Scratch::new();
    let (fill, row) = (input("ordering/store-then-test.c"), input("ordering/reassoc-drops-nsw.c"));
    let compare = |extra: &[&str]| {
        scratch.passmap(
            &[&["compare", "O3", "O3", &fill, "--llvm=19", "--no-measure", "--format=json"], extra].concat(),
        )
    };
    let size = |extra: &[&str]| compare(extra).exits(1).json()["programs"][0]["candidate_size"].clone();
    assert_eq!(size(&["--candidate-edit=add:gvn@loop-unroll"]), 64);
    assert_eq!(size(&["--candidate-edit=move:gvn@93", "--backend=opt"]), 64);
    // Positions do not count the base.
    assert_eq!(size(&["--candidate-edit=add:gvn@93", "--base=sroa,verify"]), 64);
    compare(&["--candidate-edit=skip:instcombine#5"]).exits(0);
    for (edit, words) in [
        ("skip:instcombine", "`instcombine#2` at 31"),
        ("skip:110", "has 110 steps"),
        ("skip:gvm", "did you mean `gvn`"),
        ("add:gvn", "`add:PASS@STEP`"),
        ("add:O3@4", "one pass"),
    ] {
        compare(&["--candidate-edit", edit]).refuses(&[edit, words]);
    }

    let first = |source: &str, edit: &str| {
        let traced =
            scratch.passmap(&["trace", "O3", source, "--llvm=19", "--format=json", "--candidate-edit", edit]);
        let point = traced.exits(1).json()["divergences"][0]["first"].clone();
        json!([point["pass"], point["baseline_position"], point["candidate_position"]])
    };
    assert_eq!(first(&row, "skip:36"), json!(["reassociate", 36, null]));
    assert_eq!(first(&fill, "add:gvn@93"), json!(["gvn", null, 94]));
}

#[test]
fn bad_pipelines_are_refused_before_any_work() {
    let scratch = Scratch::new();
    let map = |arguments: &[&str]| scratch.passmap(&[&["map", "--llvm=19"], arguments].concat());
    map(&["--pipeline=sroa,gvm"]).refuses(&["did you mean `gvn`"]);
    map(&["--pipeline=O3=sroa"]).refuses(&["one of LLVM's pipelines"]);
    map(&["--pipeline=a=sroa", "--pipeline=a=gvn"]).refuses(&["two pipelines are named `a`"]);
    map(&["--pipeline=a="]).refuses(&["no step"]);
    assert!(!scratch.path("passmap-out").exists());
}
