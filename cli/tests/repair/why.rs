use super::*;

/// One of the first three edits must be as small as the known repair, and its story must have the words.
#[track_caller]
fn check(llvm: &str, name: &str, sizes: [u64; 2], words: &[&str]) {
    let (scratch, input) = (Scratch::new(), case(name));
    let found = json(&scratch, &["why", &input, "--llvm", llvm, "--budget", "10m"]);
    let function = &found["functions"][0];
    assert_eq!(function["size"], sizes[0]);
    let best = items(&function["edits"]).iter().take(3).min_by_key(|edit| edit["size"].as_u64()).unwrap();
    assert!(best["size"].as_u64().unwrap() <= sizes[1] && best["cost"].as_f64() <= function["cost"].as_f64());
    assert_eq!(replayed_size(&scratch, llvm, &input, best, text(&function["name"])), best["size"]);
    for word in words {
        assert!(text(&best["explanation"]).contains(word), "no {word:?} in {}", best["explanation"]);
    }
}

#[test]
fn a_pass_that_comes_too_late_is_added_earlier() {
    check("19", "bit-count.ll", [14, 3], &["too late at 32", "`instcombine` at 15", "`llvm.ctpop`"]);
    check("19", "reassoc-drops-nsw.c", [17, 11], &["`reassociate` at 36 drops `nsw`", "`llvm.memcpy`"]);
}

#[test]
fn a_step_that_hides_a_fact_is_skipped() {
    check("19", "range-then-shift.c", [8, 6], &["`simplifycfg` at 6", "`ipsccp` at 11"]);
}

#[test]
fn a_pass_that_has_had_its_last_run_is_added_again() {
    check("19", "sum-after-gvn.c", [30, 3], &["`indvars` runs at 47, and never again", "`gvn` at 54"]);
    check("19", "store-then-test.c", [70, 64], &["`loop-unroll` at 93", "removes `call @fail`"]);
}

#[test]
fn the_oldest_and_the_newest_llvm_are_searched_too() {
    for llvm in ["14", "22"] {
        let scratch = Scratch::new();
        scratch.write(
            "in.ll",
            "define i32 @f(i32 %a) {\n%z = sub i32 %a, %a\n%r = add i32 %z, %a\nret i32 %r\n}",
        );
        let found = json(&scratch, &["why", "in.ll", "--pipeline", "adce", "--llvm", llvm]);
        let best = &found["functions"][0]["edits"][0];
        assert_eq!([&found["functions"][0]["size"], &best["size"]], [3, 1]);
        assert_eq!(replayed_size(&scratch, llvm, "in.ll", best, "f"), 1);
    }
}

#[test]
fn the_control_gets_no_edit_and_the_effort_is_told() {
    let run = passmap(&Scratch::new(), &["why", &case("control-clamp.c"), "--budget", "10m"]).exits(0);
    assert!(run.stdout.contains("No edit that was tried makes it better."), "{run:?}");
    assert!(run.stdout.contains(" pairs), and ruled out ") && !run.stdout.contains("Trades"), "{run:?}");
}

#[test]
fn two_edits_are_found_where_no_single_one_helps() {
    let scratch = Scratch::new();
    // `reassociate` makes the two products alike, and only then can another pass drop one.
    scratch.write(
        "in.ll",
        "define void @f(i32 %a, i32 %b, i32 %c, ptr %p, ptr %q) {\n%ab = mul i32 %a, %b\n%x = mul i32 %ab, %c\n\
         %cb = mul i32 %c, %b\n%y = mul i32 %cb, %a\nstore i32 %x, ptr %p\nstore i32 %y, ptr %q\nret void\n}",
    );
    let found = json(&scratch, &["why", "in.ll", "--pipeline", "sroa,adce", "--budget", "10m"]);
    let best = &found["functions"][0]["edits"][0];
    assert!(
        text(&best["edit"]).starts_with("add:reassociate@") && text(&best["edit"]).contains(" add:"),
        "{best}"
    );
    assert_eq!(replayed_size(&scratch, "19", "in.ll", best, "f"), 5);
}

#[test]
fn less_inlining_is_no_gain_and_a_fault_in_a_callee_is_found() {
    let scratch = Scratch::new();
    let callee =
        std::fs::read_to_string(case("bit-count.ll")).unwrap().replace("define ", "define internal ");
    let caller = "define i32 @caller(i32 %a) {\n%r = call i32 @live_slots(i32 %a)\nret i32 %r\n}";
    scratch.write("in.ll", callee + caller);
    let found = json(&scratch, &["why", "in.ll", "--function", "@caller", "--budget", "10m"]);
    let edits = items(&found["functions"][0]["edits"]);
    assert_eq!((edits.len(), &edits[0]["size"]), (1, &3.into()), "{found}");
    assert!(text(&edits[0]["explanation"]).contains("in the function `live_slots`"), "{found}");
    passmap(&scratch, &["why", "in.ll", "--function", "live_slots"])
        .refuses(&["deletes `live_slots`", "callers"]);
}

#[test]
fn a_local_function_gains_from_what_its_callers_pass() {
    let (scratch, input) = (Scratch::new(), sample("reports/111672.c"));
    let found = json(&scratch, &["why", &input, "--function", "blocks_for", "--budget", "10m"]);
    let best = &found["functions"][0]["edits"][0];
    assert!(text(&best["edit"]).starts_with("add:ipsccp@"), "{best}");
    assert_eq!(replayed_size(&scratch, "19", &input, best, "blocks_for"), 3);
}

#[test]
fn a_callee_is_simplified_in_time_to_be_inlined() {
    let (scratch, input) = (Scratch::new(), sample("history/158242.c"));
    let found = json(&scratch, &["why", &input, "--function", "slot_is_aligned", "--budget", "10m"]);
    assert_eq!(
        replayed_size(&scratch, "19", &input, &found["functions"][0]["edits"][0], "slot_is_aligned"),
        1
    );
}

#[test]
fn not_unrolling_is_a_trade_even_beside_a_dear_call() {
    let scratch = Scratch::new();
    scratch.write(
        "in.c",
        "void tick(void);\n\
         __attribute__((noinline)) void nest(int n) {\n\
         for (int a = 0; a < n; a++) for (int b = 0; b < n; b++) for (int c = 0; c < n; c++) tick(); }\n\
         void f(volatile int *p, int n) { nest(n); for (int i = 0; i < n; i++) *p = i; }",
    );
    let pipeline = "sroa,simplifycfg,loop-rotate,loop-unroll";
    let found =
        json(&scratch, &["why", "in.c", "--function", "f", "--pipeline", pipeline, "--budget", "10m"]);
    let has_skip = |list: &str| items(&found["functions"][0][list]).iter().any(|it| it["edit"] == "skip:3");
    assert_eq!([has_skip("edits"), has_skip("trades")], [false, true], "{found}");
}

#[test]
fn work_that_moves_to_the_callers_is_no_gain() {
    let scratch = Scratch::new();
    scratch.write(
        "in.ll",
        "define internal i32 @f(ptr %p) noinline {\n%v = load i32, ptr %p\nret i32 %v\n}\n\
         define i32 @g(ptr %p) {\n%r = call i32 @f(ptr %p)\nret i32 %r\n}",
    );
    let found = json(&scratch, &["why", "in.ll", "--function", "f", "--pipeline", "adce", "--budget", "10m"]);
    let function = &found["functions"][0];
    assert_eq!((items(&function["edits"]).len(), &function["tried"]["refuted"]), (0, &1.into()), "{found}");
}

#[test]
fn a_reduced_test_passes_filecheck_and_keeps_its_cause() {
    let scratch = Scratch::new();
    let found =
        json(&scratch, &["why", &case("range-then-shift.c"), "--reduce", "-o", "out", "--budget", "10m"]);
    let files = Vec::from_iter(items(&found["functions"][0]["reduced"]).iter().map(text));
    let (test, report) = (scratch.read(files[0]), scratch.read(files[1]));
    assert!(!test.contains("undef ") && !test.contains("poison") && !test.contains("alloca"), "{test}");
    assert!(report.contains("`simplifycfg` at 6") && report.contains("```llvm"), "{report}");
    let lit = |command: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &command.replace("%s", files[0])]).current_dir(scratch.path(""));
        Run::of(shell.env("PATH", "/usr/lib/llvm-19/bin:/usr/bin:/bin"))
    };
    let [unedited, repaired] = Vec::from_iter(test.lines().filter_map(|it| it.strip_prefix("; RUN: ")))[..]
    else {
        panic!("{test}")
    };
    lit(unedited).exits(0);
    lit(repaired).exits(0);
    lit(&format!("{unedited} --check-prefix=REPAIRED")).exits(1);
}

#[test]
fn a_function_s_name_stays_text() {
    let scratch = Scratch::new();
    let name = "\"<b>|`\\1B[31m\"";
    scratch.write("in.ll", format!("define i32 @{name}(i32 %a) {{\n%r = add i32 %a, 0\nret i32 %r\n}}"));
    let show = |format| {
        passmap(&scratch, &["why", "in.ll", "--pipeline", "adce", "--format", format]).exits(0).stdout
    };
    assert!(!show("html").contains("<b>|") && !show("text").contains('\x1b'));
    assert!(show("markdown").contains("## ``<b>|`\\u{1b}[31m``: 2 instructions"));
}

#[test]
fn bad_requests_are_refused() {
    let (scratch, input) = (Scratch::new(), case("bit-count.ll"));
    let why = |more: &[&str]| passmap(&scratch, &[&["why", &input], more].concat());
    why(&["--function", "live_slot"]).refuses(&["no function `live_slot`", "did you mean `live_slots`"]);
    why(&["--backend", "opt"]).refuses(&["only the probe", "--backend opt"]);
    why(&["--budget", "soon"]).refuses(&["such as 90s"]);
    why(&["--add-passes", "gnv"]).refuses(&["gnv", "gvn"]);
    why(&["--map", "nowhere"]).refuses(&["no map in nowhere"]);
}
