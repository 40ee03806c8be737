//! `passmap trace`, against the real `opt`.

mod common;

use std::process::Command;

use common::{Run, Scratch, fixture};
use serde_json::{Value, json};

const HALVES: &str = "define i32 @a(i32 %x) {\n  %h = udiv i32 %x, 2\n  ret i32 %h\n}\n\
                      define i32 @b(i32 %x) {\n  %h = udiv i32 %x, 2\n  ret i32 %h\n}\n";

/// A scratch folder with `in.ll`, which Clang `version` made of loops.c.
fn loops(version: &str, flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let mut clang = Command::new(format!("clang-{version}"));
    clang.args(["-O3", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]).args(flags);
    Run::of(clang.arg(fixture("trace/loops.c")).arg("-o").arg(scratch.path("in.ll"))).exits(0);
    scratch
}

/// Adds enough idle functions that a trace without the probe no longer prints the whole module at each step.
fn enlarge(scratch: &Scratch) {
    let body = "  store volatile i32 0, i32* null\n".repeat(500);
    let idle = |index| format!("define void @idle{index}() noinline optnone {{\n{body}  ret void\n}}\n");
    scratch.write("in.ll", scratch.read("in.ll") + &(0..6).map(idle).collect::<String>());
}

fn trace(scratch: &Scratch, version: &str, args: &[&str]) -> Run {
    scratch.passmap(&[&["trace", "--llvm", version], args].concat())
}

fn json_of(scratch: &Scratch, version: &str, args: &[&str], code: i32) -> Value {
    trace(scratch, version, &[args, &["--format", "json"]].concat()).exits(code).json()
}

fn opt(scratch: &Scratch, version: &str, args: &[&str]) {
    Run::of(Command::new(format!("opt-{version}")).arg("-S").args(args).current_dir(scratch.path("")))
        .exits(0);
}

fn steps<'a>(trace: &'a Value, function: &str) -> Vec<&'a Value> {
    trace["steps"].as_array().unwrap().iter().filter(|step| step["function"] == function).collect()
}

fn passes<'a>(trace: &'a Value, function: &str) -> Vec<&'a str> {
    steps(trace, function).iter().map(|step| step["pass"].as_str().unwrap()).collect()
}

fn divergence<'a>(contrast: &'a Value, function: &str) -> &'a Value {
    let all = contrast["divergences"].as_array().unwrap();
    all.iter().find(|it| it["function"] == function).unwrap_or_else(|| panic!("no {function} in {all:#?}"))
}

#[test]
fn o3_is_followed_through_the_inliner_in_small_and_large_modules() {
    for version in ["14", "19", "22"] {
        let scratch = loops(version, &[]);
        let logged = || json_of(&scratch, version, &["O3", "in.ll", "--backend=opt"], 0);
        let exact = logged();
        enlarge(&scratch);
        let (light, probed) = (logged(), json_of(&scratch, version, &["O3", "in.ll"], 0));
        assert_eq!([&exact, &light, &probed].map(|trace| &trace["exact"]), [true, false, true]);
        for function in ["count", "top", "four", "sum", "next"] {
            let places = |trace| {
                let place = |step: &Value| json!([step["pass"], step["position"], step["size_after"]]);
                Vec::from_iter(steps(trace, function).into_iter().map(place))
            };
            assert_eq!(places(&probed), places(&exact), "LLVM {version}: {function}");
        }
        for trace in [&exact, &light, &probed] {
            let first = |function, pass: &str| {
                let found = steps(trace, function).into_iter().find(|step| step["pass"] == pass);
                found.unwrap_or_else(|| panic!("LLVM {version}: no {pass} in {:?}", passes(trace, function)))
            };
            let number = |function, pass| first(function, pass)["number"].as_u64();
            assert!(number("count", "licm") < number("top", "inline"), "callees come first");
            assert!(number("top", "argpromotion") < number("top", "inline"));
            assert!(number("four", "loop-unroll-full") < number("four", "loop-deletion"));
            assert_eq!(first("sum", "inline")["kinds"], json!({ "function-removed": 1 }));
            assert_eq!(passes(trace, "sum").last(), Some(&"inline"));
            assert_eq!(first("count", "lcssa")["listed"], false);
        }
        // Loop passes print only their loop, yet each must get its own share of the edits.
        let of_loop_passes = |trace: &Value| -> Vec<Value> {
            let is_loop_pass = |step: &&Value| {
                step["pass"].as_str().unwrap().starts_with("loop-") || step["pass"] == "indvars"
            };
            let row = |step: &Value| json!([step["pass"], step["position"], step["size_after"]]);
            steps(trace, "four").into_iter().filter(is_loop_pass).map(row).collect()
        };
        assert_eq!(of_loop_passes(&light), of_loop_passes(&exact), "LLVM {version}");
    }
}

#[test]
fn without_a_record_each_distance_is_that_of_diff_between_two_runs_of_opt() {
    let scratch = loops("19", &[]);
    let pipeline = ["sroa", "simplifycfg", "early-cse", "simplifycfg", "loop-simplify", "lcssa", "gvn"];
    let traced = json_of(&scratch, "19", &[&pipeline.join(","), "in.ll", "--backend=opt"], 0);
    opt(&scratch, "19", &["in.ll", "-o", "0.ll"]);
    for position in 0..pipeline.len() {
        let [before, after] = [position, position + 1].map(|index| format!("{index}.ll"));
        opt(
            &scratch,
            "19",
            &[&format!("-passes={}", pipeline[..=position].join(",")), "in.ll", "-o", &after],
        );
        let diff = scratch.passmap(&["diff", &before, &after, "--format", "json"]).json();
        let total = traced["passes"].as_array().unwrap().iter().find(|pass| pass["position"] == position);
        assert_eq!(total.map_or(&json!(0), |total| &total["distance"]), &diff["distance"], "{position}");
    }
}

#[test]
fn debug_info_changes_no_step() {
    let shape = |flags: &[&str], backend: &str| {
        let scratch = loops("19", flags);
        enlarge(&scratch);
        assert_eq!(scratch.read("in.ll").contains("#dbg_declare"), !flags.is_empty());
        let trace = json_of(&scratch, "19", &["O1", "in.ll", "--backend", backend], 0);
        assert_eq!(trace["exact"], backend == "auto");
        let step = |it: &&Value| json!([it["pass"], it["distance"], it["size_before"], it["size_after"]]);
        steps(&trace, "count").iter().map(step).collect::<Vec<_>>()
    };
    for backend in ["auto", "opt"] {
        let plain = shape(&[], backend);
        assert!(plain.len() >= 5, "{plain:?}");
        assert_eq!(shape(&["-g"], backend), plain);
    }
}

#[test]
fn a_step_that_a_later_one_undid_is_marked() {
    let scratch = loops("19", &[]);
    let args = ["sroa,lcssa,simplifycfg,instsimplify", "in.ll", "--function", "@sum"];
    let traced = json_of(&scratch, "19", &args, 0);
    let undone: Vec<_> =
        steps(&traced, "sum").iter().map(|it| json!([it["pass"], it["undone_by"]])).collect();
    assert_eq!(undone[..2], [json!(["sroa", []]), json!(["lcssa", [4]])]);
    let text = trace(&scratch, "19", &[&args[..], &["--diff"]].concat()).exits(0).stdout;
    assert!(text.contains("undone by step 4 (instsimplify)") && text.contains(".lcssa = phi"), "{text}");
}

#[test]
fn a_flag_is_blamed_on_its_pass_and_the_witness_shows_it() {
    let scratch = loops("19", &[]);
    for (large, backend) in [(false, "--backend=auto"), (true, "--backend=opt")] {
        if large {
            enlarge(&scratch);
        }
        for (flag, function, pass) in [
            ("-disable-licm-promotion", "count", "licm"),
            ("-unroll-threshold=0", "four", "loop-unroll-full"),
            ("-inline-threshold=-50", "top", "inline"),
        ] {
            let folder = format!("{pass}-{large}");
            let args = [
                "O3",
                "in.ll",
                "--candidate-opt-flag",
                flag,
                "--witnesses",
                &folder,
                "--format",
                "json",
                backend,
            ];
            let run = trace(&scratch, "19", &args).exits(1);
            let contrast = run.json();
            assert_eq!(divergence(&contrast, function)["first"]["pass"], pass);
            if function != "top" {
                let inherited = &divergence(&contrast, "top")["inherited"];
                assert_eq!((&inherited[0], &inherited[1]["pass"]), (&json!(function), &json!(pass)));
            }
            let command = run.stderr.lines().find(|line| line.contains(&format!("1-{function}.ll"))).unwrap();
            let output = |command: &str| {
                Run::of(Command::new("sh").args(["-c", command]).current_dir(scratch.path("")))
                    .exits(0)
                    .stdout
            };
            assert_ne!(output(command), output(&command.replace(flag, "")), "{command}");
        }
    }
}

#[test]
fn pipelines_that_differ_are_lined_up() {
    let scratch = loops("19", &[]);
    let contrast = json_of(&scratch, "19", &["O2", "in.ll", "--candidate", "O3"], 1);
    for function in ["next", "top"] {
        let first = &divergence(&contrast, function)["first"];
        assert_eq!((&first["pass"], &first["baseline_position"]), (&json!("argpromotion"), &Value::Null));
    }
    let healed =
        json_of(&scratch, "19", &["sroa,instsimplify", "in.ll", "--candidate", "sroa,lcssa,instsimplify"], 0);
    let sum = divergence(&healed, "sum");
    assert_eq!((&sum["first"]["pass"], &sum["lasting"]), (&json!("lcssa"), &Value::Null));
    assert_eq!(json_of(&scratch, "19", &["O3", "in.ll", "--candidate", "O3"], 0)["divergences"], json!([]));
}

#[test]
fn two_versions_are_compared_past_their_spelling() {
    let scratch = Scratch::new();
    let source = fixture("trace/loops.c");
    let contrast = json_of(&scratch, "22", &["O3", source.to_str().unwrap(), "--candidate-llvm", "19"], 0);
    let count = divergence(&contrast, "count");
    assert_eq!(count["by_structure"], true);
    assert_eq!(count["first"]["pass"], "loop-vectorize");
}

#[test]
fn a_plugin_is_traced_blamed_and_survived() {
    let scratch = Scratch::new();
    scratch.write("in.ll", HALVES);
    let source = fixture("trace/Halve.cpp");
    let [good, weak] = std::thread::scope(|scope| {
        let weak = scope.spawn(|| scratch.plugin(&source, "weak.so", &["-DWEAK"]));
        [scratch.plugin(&source, "good.so", &[]), weak.join().unwrap()]
    });
    let contrast =
        json_of(&scratch, "19", &["sroa,halve", "in.ll", "--plugin", &good, "--candidate-plugin", &weak], 1);
    let first = &divergence(&contrast, "a")["first"];
    assert_eq!((&first["pass"], &first["candidate_distance"]), (&json!("halve"), &json!(0)));

    // Inside a standard pipeline, `opt` knows the pass by its class alone.
    assert_eq!(passes(&json_of(&scratch, "19", &["O1", "in.ll", "--plugin", &good], 0), "a")[0], "Halve");

    let crashed =
        json_of(&scratch, "19", &["halve", "in.ll", "--plugin", &good, "--opt-flag=-halve-crash=b"], 1);
    assert_eq!(passes(&crashed, "a"), ["halve"]);
    assert_eq!(crashed["failure"]["message"], "`halve` failed on `b`: LLVM ERROR: halve gave up");
}

#[test]
fn a_minimal_pipeline_replays_and_has_no_pass_to_spare() {
    let scratch = loops("19", &[]);
    let shortest = trace(&scratch, "19", &["O3", "in.ll", "--minimize"]).exits(0).stdout;
    let is_equivalent = |pipeline: &str| {
        opt(&scratch, "19", &[&format!("-passes={pipeline}"), "in.ll", "-o", "short.ll"]);
        let run = scratch.passmap(&["diff", "full.ll", "short.ll"]);
        assert!(run.code < 2, "{run:?}");
        run.code == 0
    };
    opt(&scratch, "19", &["-passes=default<O3>", "in.ll", "-o", "full.ll"]);
    assert!(is_equivalent(shortest.trim()));
    let pipeline = passmap_llvm::Pipeline::parse(&shortest).unwrap();
    // Printing `default<O3>` back would replay too, and be one pass that cannot be left out.
    assert!((5..40).contains(&pipeline.leaves().len()) && !shortest.contains("default"), "{shortest}");
    for left_out in 0..pipeline.leaves().len() {
        let mut positions = 0..;
        assert!(!is_equivalent(&pipeline.filtered(&mut |_| positions.next() != Some(left_out)).to_string()));
    }

    let args = ["sroa,dse,sroa<modify-cfg>,licm,sroa", "in.ll", "--function", "next", "--minimize"];
    for jobs in ["1", "3"] {
        assert_eq!(
            trace(&scratch, "19", &[&args[..], &["-j", jobs]].concat()).exits(0).stdout,
            "function(sroa)\n"
        );
    }
}

#[test]
fn a_failing_pipeline_is_cut_down_to_what_fails() {
    let input = fixture("trace/freeze-in-loop.ll").display().to_string();
    let pipeline =
        "function(sroa,early-cse,simplifycfg,loop-mssa(licm,canon-freeze,loop-rotate),gvn,instcombine)";
    let run = trace(&Scratch::new(), "19", &[pipeline, &input, "--minimize"]).exits(1);
    assert_eq!(run.stdout, "function(loop-mssa(canon-freeze))\n");
    assert!(run.stderr.contains("fails at step 4, `canon-freeze`"), "{run:?}");
    assert!(
        run.stderr.contains("does not preserve MemorySSA") && run.stderr.contains("1 of 8 passes"),
        "{run:?}"
    );
}

#[test]
fn declarations_have_steps_and_their_calls_are_never_inlined() {
    let scratch = Scratch::new();
    scratch.write(
        "in.ll",
        "@text = private constant [3 x i8] c\"a\\0A\\00\"\n declare i32 @printf(ptr, ...)\n\
         define void @f() { call i32 (ptr, ...) @printf(ptr @text) fence seq_cst ret void }\n\
         define void @g() { call void @f() ret void }",
    );
    for (large, backend) in [(false, "opt"), (false, "auto"), (true, "opt")] {
        if large {
            enlarge(&scratch);
        }
        let pipeline = "inferattrs,function(instcombine),inline,globaldce";
        let traced = json_of(&scratch, "19", &[pipeline, "in.ll", "--backend", backend], 0);
        let all = traced["steps"].as_array().unwrap();
        let of_globals: Vec<_> =
            all.iter().filter(|it| it["function"].is_null()).map(|it| &it["pass"]).collect();
        let expected: &[&str] =
            if large { &["inferattrs", "globaldce"] } else { &["inferattrs", "instcombine", "globaldce"] };
        assert_eq!(of_globals, expected);
        let inliners = all.iter().filter(|it| !it["kinds"]["inlined"].is_null());
        assert_eq!(inliners.map(|it| &it["pass"]).collect::<Vec<_>>(), ["inline"], "{traced:#}");
    }
}

#[test]
fn odd_names_are_followed_and_stay_text() {
    let scratch = Scratch::new();
    let function = |name| format!("define i32 @{name}(i32 %x) {{\n  %y = add i32 %x, 0\n  ret i32 %y\n}}\n");
    scratch.write("in.ll", [r#""<img src=x>, on (1 node)""#, r#""q\22""#, "0"].map(function).concat());
    for (large, backend) in [(false, "opt"), (false, "auto"), (true, "opt")] {
        if large {
            enlarge(&scratch);
        }
        let traced =
            json_of(&scratch, "19", &["cgscc(function(instsimplify))", "in.ll", "--backend", backend], 0);
        for name in ["<img src=x>, on (1 node)", "q\"", "0"] {
            assert_eq!(passes(&traced, name), ["instsimplify"], "{name}");
        }
    }
    for more in [&[][..], &["--candidate", "none"]] {
        let page =
            trace(&scratch, "19", &[&["instsimplify", "in.ll", "--format", "html"], more].concat()).stdout;
        assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img"));
    }
}

#[test]
fn mistakes_are_named() {
    let scratch = loops("19", &[]);
    scratch.write("more/a.ll", HALVES);
    scratch.write("more/b.ll", HALVES);
    scratch.write("bad.ll", "define i32 @f( {");
    let body = "  store volatile i32 0, ptr null\n".repeat(5);
    scratch.write(
        "huge.ll",
        (0..4500).map(|n| format!("define void @f{n}() {{\n{body}  ret void\n}}\n")).collect::<String>(),
    );
    let refuses = |args: &[&str], words: &[&str]| trace(&scratch, "19", args).refuses(words);
    refuses(&["O3", "in.ll", "--function", "cuont"], &["no function `cuont`", "did you mean `count`"]);
    refuses(&["O3", "in.ll", "--function", "sum", "--minimize"], &["deletes `sum`"]);
    refuses(&["lcim", "in.ll"], &["did you mean `licm`"]);
    refuses(&["O3", "in.ll", "--candidate", "lcim"], &["for the candidate", "`licm`"]);
    refuses(&["O3", "in.ll", "--witnesses", "w"], &["needs a candidate"]);
    refuses(&["O3", "more"], &["2 modules", "a.ll"]);
    refuses(&["O3", "bad.ll"], &["bad.ll"]);
    refuses(&["O3", "huge.ll", "--backend=opt"], &["4500 functions", "--function"]);
}
