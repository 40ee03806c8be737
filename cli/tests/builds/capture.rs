//! `passmap capture` around make and Cargo.

use serde_json::json;

use crate::common::{Run, Scratch};
use crate::{column, compare, measured, passmap, program};

const MAKEFILE: &str = "all: sum
check: sum
\t./sum 1000 < numbers.txt
\t./sum 5 < numbers.txt || true
\techo 1 | ./sum 1
sum: main.o libadd.a
\t/usr/bin/cc main.o -L. -ladd -o $@
libadd.a: add.o
\tar rcs $@ $^
add.o: src/add.c
\tcd src && $(CC) -O2 -DSTEP=2 -c add.c -o ../temporary.o
\tmv temporary.o $@
";

#[test]
fn a_make_build_gives_its_programs_with_the_runs_that_it_made() {
    let scratch = Scratch::new();
    scratch.write("Makefile", MAKEFILE);
    scratch.write("numbers.txt", "7");
    scratch.write("src/add.c", "int add(int a, int b) { return a + b * STEP; }");
    scratch.write(
        "main.c",
        r#"#include <stdio.h>
        #include <stdlib.h>
        int add(int, int);
        int main(int count, char **arguments) {
          int sum, rounds = atoi(arguments[1]);
          if (scanf("%d", &sum) != 1) abort();
          for (int i = 0; i < rounds; i++) sum = add(sum, i);
          printf("%d\n", sum);
          return rounds == 5;
        }"#,
    );
    let import = passmap(&scratch, "capture --format json -- make check").exits(0).json();
    assert_eq!(
        [&import["programs"], &import["libraries"]],
        [&json!(["sum/1", "sum/2"]), &json!(["libadd.a"])]
    );
    assert_eq!(column(&import["left_out"], "name"), ["./sum 1"]);
    let json = compare(&scratch, "none O2 .").exits(1).json();
    assert_eq!((measured(&json), &json["total"]), (vec!["sum/1", "sum/2"], &json!(2)));
    assert!(program(&json, "sum/1")["candidate"].as_u64() > Some(5000));

    let manifest = scratch.read("corpus.yaml");
    passmap(&scratch, "capture -- make").refuses(&["up to date", "-B"]);
    passmap(&scratch, "capture -- make absent").refuses(&["`make absent` failed"]);
    assert_eq!(scratch.read("corpus.yaml"), manifest);
}

#[test]
fn a_cargo_project_gives_its_binaries_tests_and_examples() {
    let scratch = Scratch::new();
    let package = "[package]\nname = 'tiles'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n[profile.dev]\nlto = true";
    scratch.write("Cargo.toml", package);
    scratch.write("build.rs", "fn main() {}");
    scratch.write(
        "src/lib.rs",
        "#[inline(never)] pub fn cost(sides: &[u32]) -> u32 { sides.iter().map(|side| side ^ 5).sum() }
         #[test] fn is_right() { assert_eq!(cost(&[1, 2]), 11); }",
    );
    let main = r#"fn main() { println!("{}", tiles::cost(&Vec::from_iter(0..1000))); }"#;
    scratch.write("src/main.rs", main);
    scratch.write("examples/show.rs", main);
    scratch.write("tests/empty_floor.rs", "#[test] fn costs_nothing() { assert_eq!(tiles::cost(&[]), 0); }");
    let names = ["examples/show", "tests/empty_floor", "tiles", "unit-tests/tiles"];
    // The second time, Cargo compiles nothing.
    for _ in 0..2 {
        let import = passmap(&scratch, "capture --format json -- cargo build --offline").exits(0).json();
        assert_eq!([&import["programs"], &import["libraries"]], [&json!(names), &json!(["tiles"])]);
    }
    assert!(!scratch.path("target").exists());

    // The tests' LLVM reads the IR of every rustc that can build them, or of a newer one says what to install.
    let wanted: u32 = scratch.read("corpus.yaml").split("llvm: ").nth(1).unwrap()[..2].parse().unwrap();
    let mut without_it = scratch.command(&["compare", "O1", "O3", "."]);
    Run::of(without_it.env("PASSMAP_LLVM_PATH", "/usr/lib/llvm-14/bin"))
        .refuses(&[&format!("apt install llvm-{wanted}")]);
    let llvm = if wanted == 22 { "" } else { " --llvm 22" };
    let json =
        passmap(&scratch, &format!("compare O0 O3 . --counter blocks --format json{llvm}")).exits(1).json();
    assert_eq!(measured(&json), names, "{json}");
    assert!(program(&json, "tiles")["speedup"].as_f64().unwrap() > 5.0);
    let json =
        passmap(&scratch, &format!("compare O3 lto<O3> . --only /tiles --format json{llvm}")).exits(1).json();
    assert_eq!(measured(&json), ["tiles"], "{json}");
    passmap(&scratch, "capture -- cargo run").refuses(&["capture `build`"]);
}
