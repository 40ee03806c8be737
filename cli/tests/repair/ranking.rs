use super::*;

const SHORT: &str = "function(sroa,instcombine,adce,aggressive-instcombine,dce)";

#[test]
fn positions_are_ranked_grouped_and_tied_to_extension_points() {
    let (scratch, input) = (Scratch::new(), case("bit-count.ll"));
    let found = json(&scratch, &["place", "aggressive-instcombine", &input]);
    let edits = items(&found["edits"]);
    assert_eq!([&edits[0]["better"], &edits[0]["worse"], &edits[0]["traded"]], [1, 0, 0]);
    assert!(edits[0]["speedup"].is_null() && edits[0]["compile_cost"].as_f64() > Some(0.0));
    assert_eq!(replayed_size(&scratch, "19", &input, &edits[0], "live_slots"), 3);
    let positions = |edit: &Value| 1 + items(&edit["alike"]).len();
    assert_eq!(edits.iter().map(positions).sum::<usize>(), 110);
    // It helps until `instcombine` at 15.
    assert_eq!(edits.iter().filter(|edit| edit["better"] == 1).map(positions).sum::<usize>(), 15);

    let point = |name: &str| {
        items(&found["extension_points"]).iter().find(|it| it["extension_point"]["name"] == name)
    };
    assert_eq!(point("PipelineEarlySimplification").unwrap()["better"], 1);
    assert_eq!(text(&point("Peephole").unwrap()["edit"]).matches("add:").count(), 4);
    assert!(point("LoopOptimizerEnd").is_none(), "a function pass cannot run among loop passes");
}

#[test]
fn the_step_that_undoes_a_pass_is_named() {
    let scratch = Scratch::new();
    scratch.write(
        "in.ll",
        "define i32 @f(i1 %c, i32 %a) {\ne:\nbr i1 %c, label %t, label %j\nt:\n%d = sdiv i32 1, %a\nbr label %j\n\
         j:\n%r = phi i32 [%d, %t], [0, %e]\nret i32 %r\n}",
    );
    let found = json(&scratch, &["place", "reg2mem", "in.ll", "--pipeline", "adce,mem2reg,dce,simplifycfg"]);
    let first = items(&found["edits"]).iter().find(|edit| edit["edit"] == "add:reg2mem@0").unwrap();
    assert_eq!(
        [&first["fired"], &first["changed"], &first["undone_by"][0]["functions"]],
        [1, 0, 1],
        "{first}"
    );
    assert_eq!(items(&found["edits"]).last().unwrap()["worse"], 1);
}

#[test]
fn passes_that_only_gain_together_are_placed_together() {
    let (scratch, input) = (Scratch::new(), sample("history/111853.c"));
    let place =
        |passes| ["place", passes, &input, "--pipeline", "sroa,adce,ipsccp,simplifycfg", "--no-measure"];
    let found = json(&scratch, &place("argpromotion,sroa"));
    let best = &found["edits"][0];
    assert_eq!(
        [&best["edit"], &best["alike"][0]],
        ["add:argpromotion@0 add:sroa@0", "add:argpromotion@1 add:sroa@1"]
    );
    assert_eq!(
        (text(&best["description"]), items(&best["alike"]).len()),
        ("argpromotion, sroa after sroa at 0", 1)
    );
    assert_eq!(replayed_size(&scratch, "19", &input, best, "convert"), 3);
    passmap(&scratch, &place("sroa,gvn,sroa")).refuses(&["repeats a pass"]);
}

#[test]
fn executed_instructions_outrank_the_estimate() {
    let arguments =
        ["place", "dfa-jump-threading", &sample("history/157646.c"), "--pipeline", "sroa,simplifycfg"];
    let run = passmap(&Scratch::new(), &arguments).exits(0);
    assert!(run.stdout.contains("Best is add:dfa-jump-threading@"), "{run:?}");
    assert!(run.stdout.contains("speedup") && !run.stdout.contains("extension point"), "{run:?}");
}

#[test]
fn a_miscompile_is_a_finding_and_never_a_gain() {
    let scratch = Scratch::new();
    scratch.plugin(&fixture("compare/wrong.cpp"), "wrong.so", &[]);
    // With `or` for `xor` it is smaller.
    scratch.write(
        "in.c",
        "int printf(const char *, ...);\nint main(int n, char **v) { printf(\"%d\\n\", (n ^ 3) & 1); }",
    );
    let common = ["in.c", "--plugin", "wrong.so", "--pipeline", "sroa,instcombine", "--format", "json"];
    let run = |command: &[&str], more: &[&str]| passmap(&scratch, &[command, &common, more].concat());
    let why = ["why", "--add-passes", "wrong"];
    assert_eq!(
        run(&why, &["--no-measure"]).exits(0).json()["functions"][0]["edits"][0]["edit"],
        "add:wrong@0"
    );

    let found = run(&why, &[]).exits(1).json();
    assert_eq!([&found["failures"][0]["edit"], &found["failures"][0]["kind"]], ["add:wrong@0", "miscompile"]);
    assert!(!found["functions"].to_string().contains("\"edit\":\"add:wrong"), "{found}");

    let found = run(&["place", "wrong"], &[]).exits(1).json();
    assert_eq!(found["failures"][0]["kind"], "miscompile");
    assert!(items(&found["edits"]).iter().all(|edit| edit["better"] == 0), "{found}");
}

#[test]
fn advice_is_confirmed_on_other_programs_and_resumes() {
    let scratch = Scratch::new();
    let module = std::fs::read_to_string(case("bit-count.ll")).unwrap();
    scratch.write("in/a.ll", &module);
    scratch.write("in/b.ll", module.replace("1048575", "262143") + "\n\n\n");
    let advise = |budget| json(&scratch, &["advise", "in", "--pipeline", SHORT, "--budget", budget]);
    let found = advise("10m");
    assert_eq!([&found["ranked_on"], &found["confirmed_on"]].map(|it| items(it).len()), [1, 1]);
    assert_ne!(found["ranked_on"], found["confirmed_on"]);
    let best = &found["edits"][0];
    assert_eq!((text(&best["advice"]), &best["confirmation"]["better"]), ("pays", &1.into()), "{found}");
    assert_eq!(replayed_size(&scratch, "19", "in/b.ll", best, "live_slots"), 3);
    let can_go =
        |edit: &str| items(&found["edits"]).iter().any(|it| it["edit"] == edit && it["advice"] == "can_go");
    assert!(can_go("skip:2") && can_go("skip:4"), "{found}");

    let place = |budget| passmap(&scratch, &["place", "gvn", "in", "--pipeline", SHORT, "--budget", budget]);
    place("1ms").refuses(&["budget ran out", "run it again"]);
    assert_eq!(place("10m").exits(0).stdout, place("1ms").exits(0).stdout);
}

#[test]
fn a_trade_that_speeds_the_program_up_is_advised_first() {
    let pipeline = "sroa,simplifycfg,instcombine,loop-rotate,indvars,loop-vectorize";
    let arguments = ["advise", &sample("history/81271.c"), "--pipeline", pipeline, "--budget", "10m"];
    let found = json(&Scratch::new(), &arguments);
    let best = &found["edits"][0];
    assert!(best["speedup"].as_f64() > Some(2.0) && best["traded"].as_u64() > Some(0), "{found}");
}

#[test]
fn results_are_kept_beside_a_map_and_the_first_format_opens() {
    let (scratch, input) = (Scratch::new(), case("bit-count.ll"));
    passmap(&scratch, &["map", &input, "--pipeline", SHORT, "--passes", "none", "--no-measure"]).exits(0);
    let map = scratch.read("passmap-out/map.json");
    scratch.write("passmap-out/repairs.json", std::fs::read(fixture("repair/repairs-1.json")).unwrap());
    passmap(&scratch, &["place", "gvn", &input, "--pipeline", SHORT, "--map", "passmap-out"]).exits(0);
    let [sample, kept] = [
        std::fs::read_to_string(fixture("repair/repairs-1.json")).unwrap(),
        scratch.read("passmap-out/repairs.json"),
    ]
    .map(|text| serde_json::from_str::<Value>(&text).unwrap());
    assert_eq!(
        [&kept["why"], &kept["advise"], &kept["place"][0]],
        [&sample["why"], &sample["advise"], &sample["place"][0]]
    );
    assert_eq!((text(&kept["place"][1]["pass"]), scratch.read("passmap-out/map.json")), ("gvn", map));
    assert!(scratch.read("passmap-out/report/index.html").contains("Where gvn belongs"));

    scratch.write("passmap-out/repairs.json", "{\"format_version\": 2}");
    scratch.passmap(&["report"]).refuses(&["repairs.json", "format version 2"]);
}
