//! Inputs as users have them.

mod common;

use passmap_programs::{FrontEnd, Goal, Program, find_programs, write_corpus};
use passmap_support::{Cache, Silent};

use common::{OPT, Project, assert_says};

const IR: &str = "define i32 @f() {\n  ret i32 1\n}\n";

fn names(programs: &[Program]) -> Vec<&str> {
    programs.iter().map(|program| program.name.as_str()).collect()
}

fn text(front: &FrontEnd, program: &Program) -> String {
    OPT.text(&front.compile(&program.modules[0]).unwrap().bitcode, "").unwrap()
}

#[test]
fn the_built_in_corpus_is_the_same_once_written_out() {
    let built_in = find_programs(&[], &Silent).unwrap();
    let project = Project::with(&[]);
    write_corpus(&project.path("out")).unwrap();
    let written = project.find(&["out"]).unwrap();
    assert!(built_in.len() >= 24);
    assert!(built_in.iter().map(|p| (&p.name, p.digest)).eq(written.iter().map(|p| (&p.name, p.digest))));
    let bitcode = |program: &Program| project.front(false).compile(&program.modules[0]).unwrap().bitcode;
    assert!(bitcode(&built_in[0]) == bitcode(&written[0]));

    project.write("out/tree.c", "mine");
    assert_says(write_corpus(&project.path("out")).unwrap_err(), &["tree.c", "other content"]);
}

#[test]
fn the_corpus_compiles_with_the_oldest_and_the_newest_clang() {
    for version in ["14", "22"] {
        let front = FrontEnd::new(&common::opt(version), Goal::Speed, false, &Cache::none());
        assert_eq!(front.compile_all(&find_programs(&[], &Silent).unwrap(), &Silent).unwrap(), []);
    }
}

#[test]
fn names_are_unique_and_do_not_depend_on_the_order() {
    let files =
        ["a/x.ll", "a/x.c", "a/deep/y.ll", "a/.hidden/z.ll", "a/old/map.json", "a/old/w.ll", "b/x.ll"];
    let project = Project::with(&files.map(|name| (name, "")));
    assert_eq!(names(&project.find(&["a", "a/deep/y.ll"]).unwrap()), ["deep/y", "x.c", "x.ll"]);
    for inputs in [["a/x.ll", "b"], ["b", "a/x.ll"]] {
        assert_eq!(names(&project.find(&inputs).unwrap()), ["a/x.ll", "b/x.ll"]);
    }
}

#[test]
fn what_is_no_input_is_refused() {
    let project = Project::with(&[("notes/a.txt", "hello"), ("map.json", "{}"), ("empty.json", "[]")]);
    assert_says(project.find(&["notes/a.txt"]).unwrap_err(), &["a.txt is not LLVM IR"]);
    assert_says(project.find(&["notes"]).unwrap_err(), &["has no .ll"]);
    assert_says(project.find(&["gone.c"]).unwrap_err(), &["cannot read", "gone.c"]);
    assert_says(project.find(&["map.json"]).unwrap_err(), &["map.json:1", "list of compiler commands"]);
    assert_says(project.find(&["empty.json"]).unwrap_err(), &["has no .ll"]);
}

#[test]
fn a_database_of_a_gcc_build_compiles_alike_wherever_it_lies() {
    let compiled = |project: &Project| {
        let root = project.path("").display().to_string();
        let database = format!(
            r#"[{{"directory": "{root}build", "file": "{root}src/a.c", "command":
                 "ccache gcc -I{root}include '-DNAME=\"a b\"' -O0 -g -Werror -fconserve-stack -mno-fancy-math-387 -mtune=intel --param x=1 -MD -MF a.d -o a.o -c {root}src/a.c"}},
                {{"directory": ".", "file": "../src/sub/b.c", "arguments": ["g++", "@flags.rsp", "-c", "../src/sub/b.c"]}},
                {{"directory": ".", "file": "../src/sub/b.c", "arguments": ["g++", "-fPIC", "-c", "../src/sub/b.c"]}},
                {{"directory": ".", "file": "../src/start.S", "command": "gcc -c ../src/start.S"}}]"#
        );
        project.write("build/compile_commands.json", format!("\u{feff}{database}"));
        let programs = project.find(&["build"]).unwrap();
        assert_eq!(names(&programs), ["a", "sub/b"]);
        assert_says(project.warned(), &["compile a file again"]);
        programs
            .iter()
            .map(|program| (program.digest, text(&project.front(false), program)))
            .collect::<Vec<_>>()
    };
    let files = [
        ("include/a.h", "const char *header = __FILE__;"),
        ("src/a.c", "#include <a.h>\nconst char *name = NAME, *file = __FILE__; int f(void) { return 1; }"),
        ("src/sub/b.c", "int g(int) { return VALUE; }"),
        ("build/flags.rsp", "-DVALUE=42\n"),
    ];
    let project = Project::with(&files);
    let first = compiled(&project);
    assert_says(&first[0].1, &["a b", "../src/a.c"]);
    assert!(!first[0].1.contains("optnone") && !project.path("build/a.d").exists());
    assert_says(&first[1].1, &["@_Z1gi", "ret i32 42"]);
    assert_eq!(first, compiled(&Project::with(&files)));
}

/// The IR of `a.c` by one command of a compile_commands.json.
fn compiled_by(project: &Project, command: &str) -> Result<String, String> {
    project.write("compile_commands.json", format!(r#"[{{"file": "a.c", "command": "{command} -c a.c"}}]"#));
    let programs = project.find(&[""]).unwrap();
    project.front(false).compile_all(&programs, project).map_err(|error| error.to_string())?;
    Ok(text(&project.front(false), &programs[0]))
}

#[test]
fn a_cross_build_is_compiled_for_its_target() {
    let project = Project::with(&[("a.c", "int f(void) { return sizeof(long); }")]);
    let cases: [(&str, &[&str]); 7] = [
        ("ccache aarch64-linux-gnu-gcc-12 -mcpu=cortex-a53", &["triple = \"aarch64-", "cortex-a53"]),
        ("arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 --specs=nano.specs", &["thumbv7em", "ret i32 4"]),
        ("i686-w64-mingw32-gcc -m64", &["x86_64-w64-windows-gnu", "ret i32 4"]),
        ("x86_64-linux-gnu-gcc -m32", &["triple = \"i386-", "ret i32 4"]),
        ("avr-gcc --target wasm32", &["triple = \"wasm32"]),
        ("clang --target=riscv64-linux-gnu -fconserve-stack", &["triple = \"riscv64-"]),
        ("cc -arch arm64", &["triple = \"arm64-apple-"]),
    ];
    for (command, words) in cases {
        assert_says(compiled_by(&project, command).unwrap(), words);
    }
    assert_eq!(project.warned(), "");
    assert_says(compiled_by(&project, "clang -target x86_64-linux-gnu -mcpu=power9").unwrap(), &["x86_64-"]);
    assert_says(project.warned(), &["without -mcpu=power9", "--target"]);
    for command in ["nios2-elf-gcc", "clang -target nios2-elf"] {
        assert_says(compiled_by(&project, command).unwrap_err(), &["unknown target triple"]);
    }
}

#[test]
fn a_cross_build_gets_the_headers_of_its_target() {
    let project = Project::with(&[
        ("a.c", "#include <stdio.h>\nint f(void) { return ORIGIN; }"),
        ("kit/arm-none-eabi/include/stdio.h", "#define ORIGIN 1"),
        ("root/usr/include/stdio.h", "#define ORIGIN 2"),
        ("root/more/stdio.h", "#define ORIGIN 3"),
    ]);
    let compiler = project.path("kit/bin/arm-none-eabi-gcc").display().to_string();
    let with_root = "s390x-linux-gnu-gcc --sysroot=root";
    for (command, origin) in [(&*compiler, 1), (with_root, 2), (&format!("{with_root} -I=/more"), 3)] {
        assert_says(compiled_by(&project, command).unwrap(), &[&format!("ret i32 {origin}")]);
    }
}

#[test]
fn ofast_keeps_its_fast_math() {
    let project = Project::with(&[("a.c", "float f(float x) { return x + x; }")]);
    for (flags, is_fast) in
        [("-O2 -Ofast", true), ("-Ofast -O2", false), ("-Ofast -fno-fast-math", false), ("-O3", false)]
    {
        project.write("list.yaml", format!("programs: [{{name: p, sources: a.c, cflags: {flags}}}]"));
        let by_manifest = text(&project.front(false), &project.program("list.yaml"));
        for text in [by_manifest, compiled_by(&project, &format!("gcc {flags}")).unwrap()] {
            assert_eq!(text.contains("fadd fast"), is_fast, "{flags}");
        }
    }
}

#[test]
fn a_changed_or_a_new_header_is_seen() {
    let manifest = "programs: [{name: p, sources: a.c, cflags: -Ifirst -I 'last one'}]";
    let source = "#include \"n.h\"\nint f(void) { return N; }";
    let project = Project::with(&[("corpus.yaml", manifest), ("a.c", source), ("first/other.h", "")]);
    let mut digests = Vec::new();
    for (header, value) in [("last one/n.h", 1), ("last one/n.h", 2), ("first/n.h", 3)] {
        project.write(header, format!("#define N {value}"));
        let program = project.program("corpus.yaml");
        assert_says(text(&project.front(false), &program), &[&format!("ret i32 {value}")]);
        assert!(!digests.contains(&program.digest));
        digests.push(program.digest);
    }
}

#[test]
fn optnone_is_reported_or_stripped() {
    let module = "define void @f() noinline optnone {\n  ret void\n}\ndefine void @g() noinline cold {\n  ret void\n}\n";
    let project = Project::with(&[("a.ll", module)]);
    let programs = project.find(&["a.ll"]).unwrap();
    project.front(true).compile_all(&programs, &project).unwrap();
    assert_eq!(project.warned(), "");
    let stripped = text(&project.front(true), &programs[0]);
    assert_eq!((stripped.matches("optnone").count(), stripped.matches("noinline }").count()), (0, 1));

    let compiled = project.front(true).compile(&programs[0].modules[0]).unwrap();
    let mut shell = std::process::Command::new("sh");
    assert!(
        shell
            .args(["-c", &compiled.shell_text("a.bc")])
            .current_dir(project.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert!(std::fs::read(project.path("a.bc")).unwrap() == compiled.bitcode);

    project.front(false).compile_all(&programs, &project).unwrap();
    assert_says(project.warned(), &["1 function marked optnone in a.ll", "--strip-optnone"]);
}

#[test]
fn bad_modules_are_reported_and_the_rest_go_on() {
    let project = Project::with(&[
        ("good.ll", &format!("\u{feff}{}", IR.replace('\n', "\r\n"))),
        ("newer.ll", "define void @f(ptr captures(none) %p) {\n  ret void\n}\n"),
        ("newest.ll", "teleport\n!0 = !{!\"clang version 99.0.0\"}\n"),
        ("prose.ll", "\nDear reader,"),
        ("syntax.c", "int f( {"),
        ("unsound.ll", "define i32 @f() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}\n"),
    ]);
    let bad = project.front(false).compile_all(&project.find(&[""]).unwrap(), &project).unwrap();
    let expected: [&[&str]; 5] = [
        &["newer.ll is IR from a newer LLVM", "--llvm 2"],
        &["from LLVM 99"],
        &["prose.ll is not valid LLVM IR: line 2"],
        &["syntax.c does not compile", "syntax.c:1"],
        &["not valid LLVM IR", "own value"],
    ];
    assert_eq!(bad.len(), expected.len());
    bad.iter().zip(expected).for_each(|((_, module), words)| assert_says(module, words));
    let alone = project.front(false).compile_all(&project.find(&["prose.ll"]).unwrap(), &project);
    assert_says(alone.unwrap_err(), &["prose.ll is not valid"]);
}

#[test]
fn a_manifest_s_version_may_be_in_quotes() {
    let manifest = "version: \"1\"\nprograms:\n  - {name: one, sources: a.ll}\n";
    let programs = Project::with(&[("a.ll", IR), ("corpus.yaml", manifest)]).find(&[""]).unwrap();
    assert_eq!(names(&programs), ["one"]);
}

#[test]
fn mistakes_in_a_manifest_come_with_their_line() {
    let cases: [(&str, &[&str]); 12] = [
        ("    cflag: -g", &["yaml:4:", "unknown key `cflag`", "`cflags`?"]),
        ("    data: [gone.txt]", &["yaml:4:", "matches gone.txt"]),
        ("    stdin: 1 2 3", &["yaml:4:", "stdin_text"]),
        ("    time_limit: -1", &["yaml:4:", "seconds"]),
        ("    tolerance: .nan", &["yaml:4:", "tolerance"]),
        ("\targs: a", &["yaml:4:", "tab"]),
        ("    exclude: *.c", &["yaml:4:", "in quotes"]),
        ("    output_files: ../x", &["yaml:4:", "must lie in"]),
        ("  - {name: one, sources: a.ll}", &["yaml:4:", "two programs"]),
        ("novelty: 1\nversion: 2", &["version 2", "upgrade"]),
        ("version: '2'", &["version 2", "upgrade"]),
        ("version: one", &["yaml:4:", "`one`", "`version: 1`"]),
    ];
    for (line, words) in cases {
        let manifest = format!("programs:\n  - name: one\n    sources: [a.ll]\n{line}\n");
        assert_says(
            Project::with(&[("a.ll", IR), ("corpus.yaml", &manifest)]).find(&[""]).unwrap_err(),
            words,
        );
    }
}
