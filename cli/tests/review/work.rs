//! Compile cost, and the work that a comparison spares.

use crate::common::{Run, Scratch};
use crate::{items, passmap, planted, plugin, review, with_work};

#[test]
fn compile_cost_sees_a_planted_cost_in_its_pass_and_none_in_the_others() {
    let scratch = Scratch::new();
    scratch.write("one.ll", "define i32 @f(i32 %a) {\n%x = add i32 %a, 0\nret i32 %x\n}");
    let rounds = "--opt-flag=-change=burn --candidate-opt-flag=-burn-rounds=10000";
    let json = review(&scratch, &format!("one.ll --full-compile-cost --plugin {} {rounds}", plugin()));
    let rise = |it: &serde_json::Value| it["candidate"].as_f64().unwrap() - it["baseline"].as_f64().unwrap();
    let (cost, passes) = (&json["compile"], items(&json["compile"], "passes"));
    assert!(passes[0]["name"].as_str().unwrap().contains("ChangePass"), "{cost:#}");
    // A round of the unoptimised loop is a handful of instructions.
    assert!((4e4..1.2e5).contains(&rise(&passes[0])), "{cost:#}");
    assert!((rise(cost) - rise(&passes[0])).abs() < 0.005 * cost["baseline"].as_f64().unwrap(), "{cost:#}");
    assert_eq!(cost["baseline"], passes.iter().map(|it| it["baseline"].as_u64().unwrap()).sum::<u64>());
    assert!(passes.iter().any(|it| it["name"] == "instcombine" && it["baseline"].as_u64() > Some(1000)));
}

#[test]
fn without_the_probe_there_is_no_compile_cost_and_it_says_so() {
    let json = review(&with_work(), "work.c --full-compile-cost --backend opt");
    assert!(json["compile"].is_null() && json["caveats"].to_string().contains("compile cost is not counted"));
}

#[test]
fn each_pass_runs_alone_only_on_request() {
    let (scratch, flag) = (with_work(), "work.c --candidate-opt-flag=-inline-threshold=-1000");
    assert!(items(&review(&scratch, flag), "passes").is_empty());
    assert_eq!(review(&scratch, &format!("{flag} --each-pass"))["passes"][0]["name"], "inline");
}

#[test]
fn the_baseline_is_kept_until_its_input_changes() {
    let scratch = with_work();
    // The tests share the user's cache, so this one has its own, with the probes of that.
    passmap(&scratch, "doctor --llvm 19");
    let probes = passmap_support::machine::cache_folder().join("probes");
    std::os::unix::fs::symlink(probes, scratch.write("home/passmap/empty", "").with_file_name("probes"))
        .unwrap();
    let compiles = |change: &str, more: &str| {
        let line = format!("compare O3 O3 work.c --llvm 19 --no-measure -vv {}{more}", planted(change));
        let mut command = scratch.command(&Vec::from_iter(line.split(' ')));
        Run::of(command.env("XDG_CACHE_HOME", scratch.path("home")))
            .exits(1)
            .stderr
            .contains("-disable-llvm-passes")
    };
    assert!(compiles("shift", "") && !compiles("drop-flag", "") && compiles("drop-flag", " --fresh"));
    scratch.write("work.c", scratch.read("work.c") + "\nint more;");
    assert!(compiles("drop-flag", ""));
}
