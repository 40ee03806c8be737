//! `passmap diff`, `patch` and `conflicts`.

mod common;

use std::process::Command;

use common::{Run, Scratch, fixture};

const CASES: [(&str, &[&str]); 10] = [
    ("renamed-and-reordered", &[]),
    ("renumbered-metadata", &[]),
    ("swapped-operands", &["modify"]),
    ("added-flag", &["modify"]),
    ("alloca-type", &["modify"]),
    ("linkage", &["header"]),
    ("function-attribute", &["header"]),
    ("global-initializer", &["header"]),
    ("hoisted", &["move"]),
    ("change-behind-new-branch", &["modify", "modify"]),
];

fn sample(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("ir/{name}"))).unwrap()
}

/// A scratch folder with a case as a.ll and b.ll.
fn case(name: &str) -> Scratch {
    let scratch = Scratch::new();
    for file in ["a.ll", "b.ll"] {
        scratch.write(file, sample(&format!("diff/{name}/{file}")));
    }
    scratch
}

fn tool(scratch: &Scratch, program: &str, args: &[&str]) -> Run {
    Run::of(Command::new(program).args(args).current_dir(scratch.path(""))).exits(0)
}

#[test]
fn known_cases_have_their_edits_and_replay() {
    for (name, expected) in CASES {
        let scratch = case(name);
        let run = scratch
            .passmap(&["diff", "--format", "json", "a.ll", "b.ll"])
            .exits((!expected.is_empty()).into());
        let json = run.json();
        let symbols = ["functions", "globals"].into_iter().flat_map(|list| json[list].as_array().unwrap());
        let kinds: Vec<_> = symbols
            .flat_map(|symbol| symbol["edits"].as_array().unwrap())
            .map(|edit| &edit["kind"])
            .collect();
        assert_eq!(kinds, expected, "{name}");
        assert_eq!(json["distance"], expected.len());
        scratch.write("edits.json", format!("\u{feff}{}", run.stdout.replace('\n', "\r\n")));
        scratch.passmap(&["patch", "a.ll", "edits.json", "-o", "c.ll"]).exits(0);
        tool(&scratch, "opt-19", &["-passes=verify", "-disable-output", "c.ll"]);
        assert_eq!(scratch.passmap(&["diff", "c.ll", "b.ll"]).exits(0).stdout, "");
    }
}

#[test]
fn known_conflicts_are_found() {
    for (name, rules, shared) in [
        ("apart", &[][..], 0),
        ("same-edit", &[], 1),
        ("two-rewrites", &[2], 0),
        ("two-insertions", &[3], 0),
        ("deleted-and-modified", &[2], 0),
    ] {
        let files = ["base", "left", "right"]
            .map(|side| fixture(&format!("ir/conflicts/{name}/{side}.ll")).display().to_string());
        let run = |format| {
            Scratch::new().passmap(&["conflicts", "--format", format, &files[0], &files[1], &files[2]])
        };
        let json = run("json").exits(rules.len() as i32).json();
        let found: Vec<_> =
            json["conflicts"].as_array().unwrap().iter().map(|conflict| &conflict["rule"]).collect();
        assert_eq!(found, rules, "{name}");
        assert_eq!(json["shared"], shared, "{name}");
        assert_eq!(run("text").stdout.contains("right | %x = add i32 %a, %a"), name == "two-rewrites");
    }
}

#[test]
fn text_is_explained_counted_and_coloured() {
    let scratch = case("hoisted");
    let text = scratch.passmap(&["diff", "--explain", "a.ll", "b.ll"]).exits(1).stdout;
    assert!(
        text.contains("1 instruction hoisted out of a loop")
            && text.contains(">    %step = mul")
            && !text.contains('\x1b')
    );
    assert_eq!(
        scratch.passmap(&["diff", "--stat", "a.ll", "b.ll"]).stdout,
        "@sum      1  1 move\n\ndistance 1 in 1 function\n"
    );
    let json = scratch.passmap(&["diff", "--explain", "--format=json", "a.ll", "b.ll"]).json();
    assert_eq!(json["explanation"][0]["kind"], "hoisted");
    let flagged = case("added-flag");
    let coloured =
        Run::of(flagged.command(&["diff", "a.ll", "b.ll"]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"));
    assert!(coloured.stdout.contains("\x1b[7mnsw\x1b[27m"), "{coloured:?}");
}

#[test]
fn html_marks_tokens_and_keeps_text_as_text() {
    let scratch = Scratch::new();
    scratch.write("a.ll", "@\"<script>\" = global i8 1");
    scratch.write("b.ll", "@\"<script>\" = global i8 2");
    let page = scratch.passmap(&["diff", "--format=html", "a.ll", "b.ll"]).exits(1).stdout;
    assert!(page.contains("<mark>2</mark>") && page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn one_function_can_be_chosen() {
    let scratch = case("global-initializer");
    scratch.passmap(&["diff", "--function", "@read", "a.ll", "b.ll"]).exits(0);
    scratch.passmap(&["diff", "--function", "reed", "a.ll", "b.ll"]).refuses(&["`reed`", "`read`"]);
}

#[test]
fn bitcode_is_read_by_the_llvm_that_wrote_it() {
    let scratch = Scratch::new();
    // LLVM 22 would print this attribute as `captures(none)`.
    scratch.write("a.ll", "declare void @f(ptr nocapture)");
    tool(&scratch, "llvm-as-19", &["a.ll"]);
    scratch.passmap(&["diff", "a.ll", "a.bc"]).exits(0);
    scratch.passmap(&["diff", "--llvm", "22", "a.ll", "a.bc"]).exits(1);
    scratch.write("cut.bc", &std::fs::read(scratch.path("a.bc")).unwrap()[..100]);
    scratch.passmap(&["diff", "a.ll", "cut.bc"]).refuses(&["cut.bc", "bitcode"]);
}

#[test]
fn text_is_read_however_it_was_saved() {
    let scratch = Scratch::new();
    scratch.write("a.ll", "@s = constant [1 x i8] c\"\\E9\"\n");
    scratch.write("latin.ll", b"; caf\xe9\r\n@s = constant [1 x i8] c\"\xe9\"");
    scratch.write(
        "wide.ll",
        format!("\u{feff}{}", scratch.read("a.ll"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    scratch.passmap(&["diff", "a.ll", "latin.ll"]).exits(0);
    scratch.passmap(&["diff", "a.ll", "wide.ll"]).exits(0);
    for (file, value) in [("one.ll", 1), ("two.ll", 2)] {
        scratch.write(file, format!("; ModuleID = a\rdefine i32 @f() {{\r ret i32 {value}\r}}\r"));
    }
    assert!(
        scratch.passmap(&["diff", "one.ll", "two.ll"]).exits(1).stdout.contains("@@ -2 +2 @@ @f: 1 edit")
    );
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let scratch = case("hoisted");
    scratch.write("cut.ll", &scratch.read("a.ll")[..100]);
    scratch.passmap(&["diff", "a.ll", "cut.ll"]).refuses(&["cut.ll:5:", "truncated"]);
    scratch.passmap(&["diff", "a.ll", "none.ll"]).refuses(&["none.ll"]);
    scratch.passmap(&["diff", "a.ll"]).refuses(&["two files"]);
    std::fs::File::create(scratch.path("huge.ll")).unwrap().set_len(3 << 30).unwrap();
    scratch.passmap(&["diff", "a.ll", "huge.ll"]).refuses(&["huge.ll", "2 GiB"]);
}

#[test]
fn a_patch_for_another_base_is_refused_with_the_place() {
    let scratch = case("added-flag");
    let json = scratch.passmap(&["diff", "--format=json", "a.ll", "b.ll"]).stdout;
    assert!(!json.contains("shl"), "the script holds the edits alone");
    scratch.write("edits.json", &json);
    scratch.passmap(&["patch", "b.ll", "edits.json", "-o", "c.ll"]).refuses(&["b.ll:5:", "@mix", "add nsw"]);
    assert!(!scratch.path("c.ll").exists());
    scratch.write("more.ll", scratch.read("a.ll") + "@g = global i8 0\n");
    scratch.passmap(&["patch", "more.ll", "edits.json"]).refuses(&["more.ll:9:", "@g"]);
    for (from, to, complaint) in [
        ("nsw", "nuw", "damaged"),
        ("\"format_version\": 1", "\"format_version\": 2", "newer"),
        ("edits", "", "not the JSON"),
    ] {
        scratch.write("edits.json", json.replace(from, to));
        scratch.passmap(&["patch", "a.ll", "edits.json"]).refuses(&["edits.json", complaint]);
    }
}

#[test]
fn a_script_of_version_1_still_replays() {
    let scratch = Scratch::new();
    let [base, edits, target] = ["a.ll", "edits.json", "b.ll"]
        .map(|name| fixture(&format!("ir/script-v1/{name}")).display().to_string());
    scratch.passmap(&["patch", &base, &edits, "-o", "c.ll"]).exits(0);
    scratch.passmap(&["diff", "c.ll", &target]).exits(0);
}

#[test]
fn folders_are_compared_file_by_file() {
    let scratch = Scratch::new();
    for (file, content) in [
        ("a/x/f.ll", "hoisted/a"),
        ("b/x/f.ll", "hoisted/b"),
        ("a/same.ll", "linkage/a"),
        ("b/same.ll", "linkage/a"),
        ("b/new.ll", "linkage/a"),
    ] {
        scratch.write(file, sample(&format!("diff/{content}.ll")));
    }
    let json = scratch.passmap(&["diff", "--format=json", "a", "b"]).exits(1).json();
    let statuses: Vec<_> = json["files"].as_array().unwrap().iter().map(|file| &file["status"]).collect();
    assert_eq!(statuses, ["added", "equivalent", "changed"]);
    assert_eq!((&json["distance"], &json["functions"][1]["file"]), (&2.into(), &"x/f.ll".into()));
    scratch.write("a/new.ll", "nonsense");
    let run = scratch.passmap(&["diff", "a", "b"]);
    assert!(run.stdout.contains("@sum"));
    run.refuses(&["a/new.ll:1:1", "1 of 3 files"]);
}

#[test]
fn git_can_call_it() {
    let scratch = case("hoisted");
    let passmap = format!("'{}' diff", env!("CARGO_BIN_EXE_passmap"));
    tool(&scratch, "git", &["init", "-q"]);
    tool(&scratch, "git", &["add", "a.ll"]);
    scratch.write("a.ll", scratch.read("b.ll"));
    scratch.write(".gitattributes", "*.ll diff=llvm");
    let driven = tool(&scratch, "git", &["-c", &format!("diff.llvm.command={passmap} --git"), "diff"]).stdout;
    assert!(driven.contains("--- a/a.ll") && driven.contains("@sum: 1 edit"), "{driven}");
    assert!(tool(&scratch, "git", &["difftool", "-y", "-x", &passmap]).stdout.contains("@sum: 1 edit"));
}

#[test]
fn git_is_shown_every_change_of_every_file() {
    let module =
        |check: &str, value: u8| format!("; CHECK: {check}\ndefine i8 @f() {{\n  ret i8 {value}\n}}\n");
    let changes = [
        ("-", module("x", 1), module("x", 3), "~+   ret i8 3"),
        ("--help.ll", module("x", 1), module("x", 2), "~+   ret i8 2"),
        ("a-broken.ll", "nonsense\n".to_owned(), module("x", 1), "\n-nonsense\n"),
        ("both.ll", module("old", 1), module("both", 4), "\n+; CHECK: both\n"),
        ("comment.ll", module("old", 1), module("new\x1b[2J", 1), "\n-; CHECK: old\n+; CHECK: new\\1B[2J\n"),
        ("layout.ll", module("x", 1), module("x", 1).replace("  ", "\t"), "\n+\tret i8 1\n"),
    ];
    let scratch = Scratch::new();
    scratch.write(".gitattributes", "* diff=llvm");
    changes.iter().for_each(|(name, old, ..)| drop(scratch.write(name, old)));
    tool(&scratch, "git", &["init", "-q"]);
    tool(&scratch, "git", &["add", "."]);
    changes.iter().for_each(|(name, _, new, _)| drop(scratch.write(name, new)));
    let driver = format!("diff.llvm.command='{}' diff --git --explain", env!("CARGO_BIN_EXE_passmap"));
    let run = tool(&scratch, "git", &["-c", &driver, "diff"]);
    let shown: Vec<&str> = run.stdout.split("--- a/").skip(1).collect();
    assert_eq!(shown.len(), changes.len(), "{run:?}");
    for (text, (name, .., expected)) in shown.iter().zip(&changes) {
        assert!(text.starts_with(&format!("{name}\n")) && text.contains(expected), "{name}: {text}");
    }
    assert!(shown[3].contains("~+   ret i8 4") && run.stderr.contains("a/a-broken.ll:1:1"), "{run:?}");
}

#[test]
fn a_patched_program_keeps_its_type_ids() {
    let scratch = Scratch::new();
    for file in ["before.ll", "after.ll"] {
        scratch.write(file, sample(&format!("cfi/{file}")));
    }
    scratch.write(
        "edits.json",
        scratch.passmap(&["diff", "--format=json", "before.ll", "after.ll"]).exits(1).stdout,
    );
    scratch.passmap(&["patch", "before.ll", "edits.json", "-o", "patched.ll"]).exits(0);
    scratch.passmap(&["diff", "patched.ll", "after.ll"]).exits(0);
    tool(&scratch, "opt-19", &["-passes=lowertypetests", "patched.ll", "-o", "lowered.bc"]);
    tool(&scratch, "clang++-19", &["lowered.bc", "-o", "program"]);
    Run::of(&mut Command::new(scratch.path("program"))).exits(2);

    let after = scratch.read("after.ll");
    scratch.write("apart.ll", after.replace("metadata !1)", "metadata !99)") + "!99 = distinct !{}\n");
    let text = scratch.passmap(&["diff", "after.ll", "apart.ll"]).exits(1).stdout;
    assert!(text.contains("@main: 1 edit") && text.ends_with("distance 1 in 1 function\n"), "{text}");
}

#[test]
fn an_old_script_replays_unless_it_may_have_lost_a_shared_node() {
    let [base, sound, lossy] = ["shared.ll", "shared-sound.json", "shared-lossy.json"]
        .map(|name| fixture(&format!("ir/script-v1/{name}")).display().to_string());
    assert!(Scratch::new().passmap(&["patch", &base, &sound]).exits(0).stdout.contains("ret i1 false"));
    Scratch::new().passmap(&["patch", &base, &lossy]).refuses(&["older passmap", "diff again"]);
}

#[test]
fn a_rust_function_is_shown_by_its_path() {
    let scratch = Scratch::new();
    for (file, hash, value) in [("a.ll", "0123456789abcdef", 7), ("b.ll", "fedcba9876543210", 9)] {
        scratch.write(file, format!("define i8 @_ZN5tiles4cost17h{hash}E() {{ ret i8 {value} }}"));
    }
    let run = scratch.passmap(&["diff", "a.ll", "b.ll"]).exits(1);
    assert!(
        run.stdout.contains("(tiles::cost): 1 edit")
            && run.stdout.contains("distance 2 in 1 function, counting 1 new name"),
        "{run:?}"
    );
}

#[test]
fn a_patch_keeps_equal_subprograms_apart() {
    let module = |clones: &[(&str, u32)]| {
        let mut text = r#"source_filename = "twins.c"
            !llvm.dbg.cu = !{!0}
            !llvm.module.flags = !{!2}
            !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
            !1 = !DIFile(filename: "twins.c", directory: "")
            !2 = !{i32 2, !"Debug Info Version", i32 3}
        "#
        .to_owned();
        for (scope, (name, value)) in (10..).step_by(2).zip(clones) {
            let place = scope + 1;
            text += &format!(
                "define i32 @{name}() !dbg !{scope} {{ ret i32 {value}, !dbg !{place} }}
                !{scope} = distinct !DISubprogram(name: \"f\", spFlags: DISPFlagDefinition, unit: !0)
                !{place} = !DILocation(line: 1, scope: !{scope})\n"
            );
        }
        text
    };
    let scratch = Scratch::new();
    scratch.write("a.ll", module(&[("f", 1), ("edited", 1)]));
    scratch.write("b.ll", module(&[("f", 1), ("edited", 2), ("added", 3)]));
    let script = scratch.passmap(&["diff", "--debug-info", "--format=json", "a.ll", "b.ll"]).exits(1).stdout;
    scratch.write("edits.json", script);
    scratch.passmap(&["patch", "a.ll", "edits.json", "-o", "c.ll"]).exits(0);
    let verified = Run::of(Command::new("opt-19").arg("-disable-output").arg(scratch.path("c.ll"))).exits(0);
    assert_eq!(verified.stderr, "");
}
