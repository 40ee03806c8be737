use passmap_map::MapFolder;

use crate::case;
use crate::common::{Run, Scratch};

fn map(scratch: &Scratch, arguments: &[&str]) -> Run {
    scratch.passmap(&[&["map", "--no-measure", "--llvm", "19"], arguments].concat())
}

#[test]
fn bad_arguments_are_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    scratch.write("notes.ll", "Dear diary\n");
    let input = case("repeated-sum.ll");
    for (arguments, words) in [
        (&[&input, "--passes", "gvn,lcim"][..], &["`lcim`", "did you mean `licm`?"][..]),
        (&[&input, "--passes", "domtree"], &["that is an analysis"]),
        (&[&input, "--passes", "gvn<fast>"], &["gvn<fast>", "no-pre"]),
        (&[&input, "--passes", ""], &["names no pass"]),
        (&[&input, "--base", "function(sroa"], &["`)` is missing at character 14"]),
        (&[&input, "--base", "function(inline)"], &["cgscc pass"]),
        (&[&input, "--plugin", "absent.so"], &["absent.so"]),
        (&[&input, "--plugin", "notes.ll"], &["notes.ll", "--plugin"]),
        (&[&input, "--opt-flag", "-no-such-flag"], &["-no-such-flag"]),
        (&[&input, "--shard", "5/4"], &["I from 1 to N"]),
        (&["notes.ll", "--passes", "gvn"], &["notes.ll"]),
    ] {
        map(&scratch, arguments).refuses(words);
        assert!(!scratch.path("passmap-out").exists(), "{arguments:?}");
    }
}

#[test]
fn without_llvm_map_says_what_to_install_and_doctor_still_answers() {
    let scratch = Scratch::new();
    let without = |arguments| Run::of(scratch.command(arguments).env("PASSMAP_LLVM_PATH", scratch.path("")));
    without(&["map"]).refuses(&["no LLVM was found", "apt install"]);
    let checks = without(&["doctor", "--format", "json"]).exits(0).json();
    assert_eq!((&checks[0]["name"], &checks[0]["usable"]), (&"LLVM".into(), &false.into()));
    scratch.passmap(&["map", "--llvm", "7"]).refuses(&["LLVM 7 was not found", "19."]);
    scratch.passmap(&["map", "--llvm", "./nowhere"]).refuses(&["nowhere", "does not exist"]);
}

#[test]
fn every_supported_llvm_gets_resident_workers() {
    for llvm in ["14", "19", "22"] {
        let checks = Scratch::new().passmap(&["doctor", "--llvm", llvm, "--format", "json"]).exits(0).json();
        assert!(checks[0]["detail"].as_str().unwrap().starts_with(llvm));
        assert_eq!((&checks[2]["name"], &checks[2]["usable"]), (&"probe".into(), &true.into()));
    }
}

#[test]
fn a_folder_that_holds_something_else_is_left_alone() {
    for (file, content, words) in [
        ("thesis.tex", "years of work", "thesis.tex"),
        ("map.json", r#"{"tiles": []}"#, "map.json"),
        ("map.json", r#"{"format_version": 99, "provenance": {}}"#, "upgrade passmap"),
    ] {
        let scratch = Scratch::new();
        scratch.write(&format!("out/{file}"), content);
        map(&scratch, &[&case("repeated-sum.ll"), "--passes", "gvn", "-o", "out"]).refuses(&[words]);
        assert_eq!(scratch.read(&format!("out/{file}")), content);
        assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 1);
    }
}

#[test]
fn a_second_run_on_one_folder_is_refused() {
    let scratch = Scratch::new();
    let _first = MapFolder::claim(&scratch.path("out")).unwrap();
    map(&scratch, &[&case("repeated-sum.ll"), "--passes", "gvn", "-o", "out"])
        .refuses(&["another passmap is writing"]);
}
