//! The probe against plain `opt`, on a seeded sample. `scripts/check-probe` takes a large one of real programs.

mod sample;

use std::process::Command;

use fastrand::Rng;
use passmap_interact::pairs::in_loop_form;
use passmap_llvm::{Opt, OptSettings, PipelineEdit, Position, Toolchain};
use passmap_support::Cache;

use crate::common::{Run, fixture};

fn opt(version: &str) -> Opt {
    let opt = Opt::new(Toolchain::find(Some(version), None).unwrap(), OptSettings::default()).unwrap();
    opt.probe().unwrap();
    opt
}

fn compiled(version: &str, source: &str) -> Vec<u8> {
    let mut clang = Command::new(format!("clang-{version}"));
    clang.args(["-O3", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"]);
    Run::of(clang.arg(fixture(source))).exits(0).stdout.into_bytes()
}

fn agree(version: &str) {
    let (opt, random) = (opt(version), &mut Rng::with_seed(version.parse().unwrap()));
    let mut passes = in_loop_form(&opt, &Cache::none(), &opt.passes(None).unwrap());
    let mut misses = Vec::new();
    for source in ["../../corpus/interpreter.c", "../../corpus/exceptions.cpp"] {
        let module = compiled(version, source);
        misses.extend(sample::cells(&opt, &passes, &module, 12, random));
        let printed = opt.standard_pipeline("O3").unwrap();
        misses.extend((0..5).filter_map(|_| sample::edits(&opt, &passes, &printed, &module, random)));
    }
    // These rewrite constant expressions and globals in place.
    passes.retain(|pass| {
        ["globalopt", "constmerge", "globaldce", "ipsccp", "instcombine"].contains(&&*pass.name)
    });
    let tables = compiled(version, "map/programs/tab.c");
    misses.extend((0..3).flat_map(|_| sample::cells(&opt, &passes, &tables, passes.len(), random)));
    assert_eq!(misses, [""; 0]);
}

#[test]
fn cells_and_edits_agree_in_llvm_14() {
    agree("14");
}

#[test]
fn cells_and_edits_agree_in_llvm_19() {
    agree("19");
}

#[test]
fn cells_and_edits_agree_in_llvm_22() {
    agree("22");
}

#[test]
fn an_edit_keeps_the_thresholds_that_the_printed_pipeline_loses() {
    let (opt, module) = (opt("19"), compiled("19", "map/programs/o3-threshold-run.c"));
    let steps = opt.steps(&opt.nest("O3").unwrap()).unwrap();
    let calls = |text: &str| text.matches("call i32 @stir").count();
    let after =
        |edits: &[_]| calls(&opt.session(&module[..]).edited_text(&steps.edited(edits).unwrap()).unwrap().0);
    let inline = steps.spelt_out().positions().find(|(_, leaf)| leaf.pass.name == "inline").unwrap().0;
    assert_eq!(calls(&opt.text(&module, &steps.spelt_out().to_string()).unwrap()), 1);
    assert_eq!(after(&[PipelineEdit::Skip(Position::new(36))]), 0);
    assert_eq!(after(&[PipelineEdit::Move { step: inline, after: Position::new(inline.index() + 1) }]), 0);
    assert_eq!(after(&[PipelineEdit::Skip(inline)]), 1);
    assert_eq!((steps.flags().len(), opt.steps(steps.spelt_out()).unwrap().flags().len()), (3, 0));
}

#[test]
fn an_edit_splits_only_the_adaptors_that_its_pass_cannot_run_in() {
    let opt = opt("19");
    let steps = opt.steps(&opt.nest("function(sroa,loop(indvars,loop-deletion),gvn)").unwrap()).unwrap();
    let (at, pass) = (Position::new, |name| opt.passes(Some(name)).unwrap().remove(0));
    let add = |name, after| PipelineEdit::Add { pass: pass(name), after: at(after) };
    for (edits, expected) in [
        (vec![add("loop-idiom", 1)], "function(sroa,loop(indvars,loop-idiom,loop-deletion),gvn)"),
        (vec![add("licm", 1)], "function(sroa,loop(indvars),loop-mssa(licm),loop(loop-deletion),gvn)"),
        (vec![add("dce", 2), add("dse", 2)], "function(sroa,loop(indvars,loop-deletion),dce,dse,gvn)"),
        (
            vec![add("globaldce", 1)],
            "function(sroa,loop(indvars)),globaldce,function(loop(loop-deletion),gvn)",
        ),
        (
            vec![PipelineEdit::Move { step: at(1), after: at(3) }],
            "function(sroa,loop(loop-deletion),gvn,loop(indvars))",
        ),
        (vec![PipelineEdit::Skip(at(1)), PipelineEdit::Skip(at(2))], "function(sroa,loop(no-op-loop),gvn)"),
    ] {
        assert_eq!(steps.edited(&edits).unwrap().text(), expected);
    }
    let refused = steps.edited(&[PipelineEdit::Skip(at(4))]).unwrap_err().to_string();
    assert!(refused.contains("skip:4") && refused.contains("4 steps"), "{refused}");
}
