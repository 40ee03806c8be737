//! Names that mean something to Markdown, a terminal or a shell, and files that are too large.

mod common;

use std::process::Command;

use common::{Run, Scratch, fixture};

/// Each file under `ir/names`, with the name of its function and that name in a report.
const NAMES: [(&str, &str, &str); 3] = [
    ("name-at.ll", "@at", "`@at`"),
    ("name-backtick.ll", "back`touch PWN`tick", "``back`touch PWN`tick``"),
    ("name-control.ll", "ctl\x01\x1b[31m", r"`ctl\u{1}\u{1b}[31m`"),
];

fn input(file: &str) -> String {
    fixture("ir/names").join(file).display().to_string()
}

#[test]
fn a_pair_s_commands_run_and_its_csv_has_the_whole_name() {
    for (file, name, _) in NAMES {
        let scratch = Scratch::new();
        let text =
            scratch.passmap(&["pair", "gvn", "instcombine", &input(file), "--llvm", "19"]).exits(0).stdout;
        assert!(text.contains(&format!("\n{} in ", passmap_ir::global_spelling(name))), "{text}");
        let commands = text.split("To repeat it, in passmap-pair:\n").skip(1);
        let commands = commands.flat_map(|rest| rest.lines().map_while(|line| line.strip_prefix("  ")));
        let mut diffs = 0;
        for command in commands {
            let script = format!("passmap() {{ \"$PASSMAP\" \"$@\"; }}; {command}");
            let mut shell = Command::new("sh");
            shell.args(["-c", &script]).env("PASSMAP", env!("CARGO_BIN_EXE_passmap"));
            let run = Run::of(shell.current_dir(scratch.path("passmap-pair")));
            assert!(run.code < 2 && run.stderr.is_empty(), "{command}: {run:?}");
            diffs += usize::from(command.contains("--function") && run.code == 1);
        }
        assert!(diffs > 0 && !scratch.path("passmap-pair/PWN").exists(), "{text}");

        let query =
            "MATCH ()-[r]->() WHERE r.witness_function IS NOT NULL RETURN DISTINCT r.witness_function AS f";
        let csv =
            scratch.passmap(&["query", query, "--map", "passmap-pair", "--format", "csv"]).exits(0).stdout;
        let guard = if name.starts_with('@') { "'" } else { "" };
        assert_eq!(csv, format!("f\n{guard}{name}\n"));
    }
}

#[test]
fn a_check_s_markdown_has_each_name_as_code() {
    let scratch = Scratch::new();
    let folder = input("");
    let flags = ["--llvm", "19", "--no-measure", "--no-trace", "--passes", "instcombine", "-o", "old"];
    scratch.passmap(&[&["map", &folder], &flags[..]].concat()).exits(0);
    let mut map: serde_json::Value = serde_json::from_str(&scratch.read("old/map.json")).unwrap();
    for effect in map["effects"].as_array_mut().unwrap() {
        (effect["distance"], effect["functions"]) = (0.into(), serde_json::json!({}));
    }
    scratch.write("new/map.json", map.to_string());
    let run = scratch.passmap(&["check", "old", "new", "--format", "markdown", "--all"]);
    for (.., shown) in NAMES {
        assert!(run.stdout.contains(&format!(" in {shown}")), "{shown}: {run:?}");
    }
}

#[test]
fn a_function_is_chosen_by_its_name_or_its_spelling() {
    let scratch = Scratch::new();
    let names = ["at", "@at", "ctl\x01\x1b[31m", "two\nlines", "\"q\""];
    let module = |value: &str| -> String {
        let function =
            |name| format!("define i8 {}(i8 %x) {{ {value} }}\n", passmap_ir::global_spelling(name));
        names.map(function).concat()
    };
    scratch.write("a.ll", module("%y = add i8 %x, 0 ret i8 %y"));
    scratch.write("b.ll", module("ret i8 %x"));
    for name in names {
        let spelling = passmap_ir::global_spelling(name);
        // `@at` is the name of one function, which comes before the spelling of another.
        for given in [name, &spelling].into_iter().filter(|given| (name, *given) != ("at", "@at")) {
            let json =
                scratch.passmap(&["diff", "a.ll", "b.ll", "--format=json", "--function", given]).json();
            assert_eq!((&json["functions"][0]["name"], &json["distance"]), (&name.into(), &2.into()));
            let trace = ["trace", "instsimplify", "a.ll", "--llvm", "19", "--function", given];
            let text = scratch.passmap(&trace).exits(0).stdout;
            let shown = name.replace('\x01', "\\01").replace('\x1b', "\\1B").replace('\n', "\\0A");
            assert!(
                text.contains(&format!("instsimplify  {shown} ")) && text.contains("in 1 step"),
                "{text}"
            );
        }
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let scratch = Scratch::new();
    let huge = std::fs::File::create(scratch.path("huge.ll")).unwrap();
    huge.set_len(3 << 30).unwrap();
    for command in [
        &["map", "huge.ll", "--passes", "gvn", "--no-measure"][..],
        &["pair", "gvn", "dce", "huge.ll"],
        &["trace", "gvn", "huge.ll"],
        &["compare", "gvn", "dce", "huge.ll"],
    ] {
        let mut passmap = scratch.command(&[command, &["--llvm", "19"]].concat());
        let finished = passmap_support::process::run(&mut passmap, b"", Default::default()).unwrap();
        let said = String::from_utf8_lossy(&finished.stderr);
        assert!(!finished.succeeded() && said.contains("larger than the limit"), "{command:?}: {said}");
        assert!(finished.peak_memory < 1 << 30, "{command:?} took {} bytes", finished.peak_memory);
    }
}
