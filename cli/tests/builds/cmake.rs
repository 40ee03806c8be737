//! A project of CMake with libraries and CTest tests, configured and never built.

use std::process::Command;

use serde_json::json;

use crate::common::{Run, Scratch, fixture};
use crate::{column, compare, measured, passmap, program, run_in};

fn configured() -> Scratch {
    let scratch = Scratch::new();
    run_in(&scratch, "cp", &["-r", fixture("builds/shapes").to_str().unwrap(), "my shapes"]);
    run_in(&scratch, "cmake", &["-S", "my shapes", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
    scratch
}

/// Any second run of CMake rewrites `Makefile.cmake`, its list of the files that it read, and may reorder `Makefile2`.
fn contents(scratch: &Scratch) -> String {
    let script =
        "find build 'my shapes' -type f ! -path '*/.cmake/*' ! -name 'Makefile?*' -exec md5sum {} + | sort";
    Run::of(Command::new("sh").args(["-c", script]).current_dir(scratch.path(""))).exits(0).stdout
}

#[test]
fn each_test_is_measured_with_its_libraries_and_the_build_stays_as_it_was() {
    let scratch = configured();
    let before = contents(&scratch);
    let import = passmap(&scratch, "import build -o lists/all.yaml --format json").exits(0).json();
    assert_eq!(import["programs"], json!(["from a file", "quick", "usage"]));
    assert_eq!(import["libraries"], json!(["area", "count"]));
    assert_eq!(column(&import["left_out"], "name"), ["late", "off", "script", "spare"]);
    for (reason, word) in
        column(&import["left_out"], "reason").iter().zip(["generated", "disabled", "cmake", "library"])
    {
        assert!(reason.contains(word), "{reason}");
    }

    let run = compare(&scratch, "none O2 build --cache cache").exits(1);
    assert!(run.stderr.contains("4 programs of") && run.stderr.contains("left out"), "{}", run.stderr);
    let direct = run.json();
    assert_eq!(measured(&direct), ["from a file", "quick", "usage"], "{direct}");
    assert!(program(&direct, "from a file")["speedup"].as_f64().unwrap() > 1.5);
    // Two executables and four files of libraries, though three programs have them.
    assert_eq!(direct["total"], 6);
    let triangles = column(&direct["largest"], "function").into_iter().filter(|it| it.contains("triangle"));
    assert_eq!(triangles.count(), 1);

    let saved = compare(&scratch, "none O2 lists/all.yaml --cache cache").exits(1).json();
    assert_eq!(saved["programs"], direct["programs"]);
    assert_eq!(contents(&scratch), before);

    let text = passmap(&scratch, "compare none O2 build --llvm 19 --no-measure --only q*").exits(1).stdout;
    assert!(text.contains("geo::triangle(int)") && text.contains(" of 4 files"), "{text}");
    passmap(&scratch, "compare none O2 build --only quikc").refuses(&["no program matches", "`quick`"]);
}

#[test]
fn a_map_counts_shared_code_once_and_measures_it_in_every_program() {
    let scratch = configured();
    let map = "map build --llvm 19 --skip usage --passes instcombine --pipeline P=sroa,instcombine --counter blocks --no-trace";
    passmap(&scratch, &format!("{map} -o whole")).exits(0);
    let read = |folder: &str| {
        serde_json::from_str::<serde_json::Value>(&scratch.read(&format!("{folder}/map.json"))).unwrap()
    };
    let whole = read("whole");
    assert_eq!(whole["provenance"]["counter"], "blocks");
    let names = column(&whole["steps"]["functions"], "name");
    assert_eq!(names.iter().filter(|name| name.contains("triangle")).count(), 1, "{names:?}");
    // `quick` owns only its `main`, and gains from `sroa` in the code that it borrows.
    assert_eq!(whole["programs"][1]["functions"], 1);
    assert!(
        whole["steps"]["pipelines"][0]["steps"][0]["programs"]["quick"]["ablation"].as_f64().unwrap() > 1.2
    );

    for shard in 1..=2 {
        passmap(&scratch, &format!("{map} --shard {shard}/2 -o {shard}")).exits(0);
    }
    passmap(&scratch, "merge 1 2 -o merged").exits(0);
    assert_eq!(column(&read("merged")["steps"]["functions"], "name"), names);
    passmap(&scratch, "check whole").exits(0);
}

#[test]
fn mistakes_are_refused_and_edits_are_kept() {
    let scratch = configured();
    Run::of(&mut scratch.command(&["import", "my shapes"])).refuses(&["no CMakeCache.txt", "cmake -S"]);
    passmap(&scratch, "import build -o list.txt").refuses(&[".yaml"]);
    for _ in 0..2 {
        passmap(&scratch, "import build").exits(0);
    }
    let edited = scratch.read("corpus.yaml").replace("- area\n", "- aera\n");
    scratch.write("corpus.yaml", &edited);
    passmap(&scratch, "import build").refuses(&["corpus.yaml", "--force"]);
    assert_eq!(scratch.read("corpus.yaml"), edited);
    compare(&scratch, "none O2 corpus.yaml").refuses(&[
        "corpus.yaml:",
        "no library is named `aera`",
        "`area`",
    ]);
    scratch.write(
        "bad.yaml",
        "libraries:\n- name: l\n  sources: build/factor.c\n  args: x\nprograms: [{name: p, uses: l}]",
    );
    compare(&scratch, "none O2 bad.yaml").refuses(&["bad.yaml:4", "`args` belongs to a program"]);
    std::fs::rename(scratch.path("build"), scratch.path("moved")).unwrap();
    passmap(&scratch, "import moved -o other.yaml").refuses(&["configure it again"]);
}

#[test]
fn a_function_goes_by_its_demangled_name() {
    let scratch = Scratch::new();
    let source = fixture("builds/shapes/lib/area.cpp");
    let trace = |name| {
        scratch.passmap(&["trace", "O1", source.to_str().unwrap(), "--llvm", "19", "--function", name])
    };
    for name in ["geo::triangle", "geo::triangle(int)", "_ZN3geo8triangleEi"] {
        let text = trace(name).exits(0).stdout;
        assert!(text.contains("geo::triangle(int)") && !text.contains("geo::area"), "{text}");
    }
    trace("triangle").refuses(&["geo::triangle(int)"]);
    let module =
        |body| format!("define i32 @_ZN1a1fEv() {{ ret i32 {body} }}\ndefine i32 @g() {{ ret i32 {body} }}");
    scratch.write("a.ll", module(1));
    scratch.write("b.ll", module(2));
    let text = passmap(&scratch, "diff a.ll b.ll --function a::f").exits(1).stdout;
    assert!(text.contains("@_ZN1a1fEv (a::f())") && !text.contains("@g"), "{text}");
}
