use crate::common::{Run, Scratch};
use crate::{case, items, saved};

fn map(scratch: &Scratch, log: Option<&str>, more: &[&str]) -> String {
    let input = case("repeated-sum.ll");
    let arguments =
        ["map", &input, "--llvm=19", "--no-measure", "--no-trace", "--passes=gvn,dce", "-o", "out"];
    let mut command = scratch.command(&[&arguments, more].concat());
    command.env_remove("RUST_LOG").envs(log.map(|log| ("RUST_LOG", log)));
    Run::of(&mut command).exits(0).stderr
}

#[test]
fn a_slower_path_is_said_once_and_saved_even_from_the_cache() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        let said = map(&scratch, None, &["--opt-flag=-aa-pipeline=basic-aa"]);
        assert_eq!(said.matches("warning: each run of a pass starts `opt`").count(), 1, "{said}");
        let map = saved(&scratch, "out");
        let [fallback] = items(&map, "fallbacks") else { panic!("{}", map["fallbacks"]) };
        assert!(said.contains(fallback.as_str().unwrap()) && said.contains("--opt-flag"), "{said}");
    }
    assert!(!map(&scratch, None, &[]).contains("warning"));
    assert!(saved(&scratch, "out")["fallbacks"].as_array().is_none_or(Vec::is_empty));
}

#[test]
fn verbose_and_rust_log_choose_what_is_logged() {
    let scratch = Scratch::new();
    let logged = |log, more| {
        let said = map(&scratch, log, more);
        [said.contains("found LLVM version=\"19."), said.contains("passmap_support::process] running ")]
    };
    assert_eq!(logged(None, &[]), [false, false]);
    assert_eq!(logged(None, &["-v"]), [true, false]);
    assert_eq!(logged(None, &["-vv"]), [true, true]);
    assert_eq!(logged(Some("debug"), &[]), [true, true]);
    assert_eq!(logged(Some("passmap_support=debug"), &[]), [false, true]);
    assert!(map(&scratch, Some("passmap=loud"), &[]).contains("RUST_LOG is ignored"));
}
