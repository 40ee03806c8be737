use std::process::Command;

use crate::common::{Run, Scratch};
use crate::{case, items, saved};

fn command(scratch: &Scratch, more: &[&str]) -> Command {
    let input = case("repeated-sum.ll");
    let arguments =
        ["map", &input, "--llvm=19", "--no-measure", "--no-trace", "--passes=gvn,dce", "-o", "out"];
    let mut command = scratch.command(&[&arguments, more].concat());
    command.env_remove("RUST_LOG");
    command
}

fn map(scratch: &Scratch, log: Option<&str>, more: &[&str]) -> String {
    Run::of(command(scratch, more).envs(log.map(|log| ("RUST_LOG", log)))).exits(0).stderr
}

#[test]
fn a_slower_path_is_said_once_and_saved_even_from_the_cache() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        let bare = [("XDG_CACHE_HOME", scratch.path("empty")), ("CXX", "no-such-compiler".into())];
        let said = Run::of(command(&scratch, &[]).envs(bare)).exits(0).stderr;
        assert_eq!(said.matches("warning: each run of a pass starts `opt`").count(), 1, "{said}");
        let map = saved(&scratch, "out");
        let [fallback] = items(&map, "fallbacks") else { panic!("{}", map["fallbacks"]) };
        assert!(said.contains(fallback.as_str().unwrap()) && said.contains("apt install g++"), "{said}");
    }
    assert!(!map(&scratch, None, &[]).contains("warning"));
    assert!(saved(&scratch, "out")["fallbacks"].as_array().is_none_or(Vec::is_empty));
}

#[test]
fn verbose_and_rust_log_choose_what_is_logged() {
    let scratch = Scratch::new();
    let logged = |log, more| {
        let said = map(&scratch, log, more);
        [said.contains("found LLVM version=\"19."), said.contains("passmap_llvm::probe::worker] starting ")]
    };
    assert_eq!(logged(None, &[]), [false, false]);
    assert_eq!(logged(None, &["-v"]), [true, false]);
    assert_eq!(logged(None, &["-vv"]), [true, true]);
    assert_eq!(logged(Some("debug"), &[]), [true, true]);
    assert_eq!(logged(Some("passmap_llvm=debug"), &[]), [false, true]);
    assert!(map(&scratch, Some("passmap=loud"), &[]).contains("RUST_LOG is ignored"));
}
