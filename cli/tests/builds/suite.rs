//! A build in the format of LLVM's test suite.

use crate::common::{Scratch, fixture};
use crate::{column, compare, measured, passmap, program, run_in};

/// Prints to both streams, seeks there, reads standard input and a file that no argument names, and exits with 3.
const SOURCE: &str = r#"#include <stdio.h>
int main(int count, char **arguments) {
  int given, kept;
  if (scanf("%d", &given) != 1 || fscanf(fopen("inputs/kept.txt", "r"), "%d", &kept) != 1) return 1;
  if (!fopen("Output/log", "w") || fputs("erased", stderr) < 0 || fseek(stderr, 0, SEEK_SET)) return 2;
  fprintf(stderr, "%8.4f\n", (given ^ kept) / 7.0);
  printf("%s\n", arguments[1]);
  return 3;
}"#;

const RUN: &str = "RUN: cd %S ; %S/@ \\\nRUN: 'two words' < %S/given.txt\n";

/// Each program with its checks and its reference.
const PROGRAMS: [(&str, &str, &str); 8] = [
    ("exact", "VERIFY: %b/fpcmp-target %o %S/@.reference_output", "  0.7143\r\ntwo words\r\nexit 3\r\n"),
    (
        "hashed",
        "VERIFY: %b/HashProgramOutput.sh %o\nVERIFY: %b/fpcmp-target %o %S/@.reference_output",
        "HASH\n",
    ),
    ("near", "VERIFY: %b/fpcmp-target -r 0.001 %o %S/@.reference_output", "7.1428D-01\ntwo words\nexit 3\n"),
    ("spelt", "VERIFY: %b/fpcmp-target -a 0.0 -i %o %S/@.reference_output", "7.143e-1 twowords exit 3"),
    ("stale", "VERIFY: %b/fpcmp-target -a 0.001 %o %S/@.reference_output", "  0.7243\ntwo words\nexit 3\n"),
    ("status", "VERIFY: %b/fpcmp-target %o %S/@.reference_output", "  0.7143\ntwo words\nexit 0\n"),
    ("prepared", "PREPARE: touch x", ""),
    ("unknown", "VERIFY: %b/other-check %o", ""),
];

fn configured() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("output", "  0.7143\ntwo words\nexit 3\n");
    run_in(&scratch, "sh", &["-c", "md5sum < output | cut -d' ' -f1 > hash"]);
    let mut list = "add_executable(helper a.c)\n".to_owned();
    for (name, checks, reference) in PROGRAMS {
        scratch.write(&format!("suite/Group/{name}.script"), format!("{RUN}{checks}\n").replace('@', name));
        scratch.write(
            &format!("suite/Group/{name}.reference_output"),
            reference.replace("HASH\n", &scratch.read("hash")),
        );
        list += &format!("add_executable({name} a.c)\nconfigure_file({name}.script {name}.test COPYONLY)\n");
    }
    scratch.write(
        "suite/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(suite C)\nadd_subdirectory(Group)",
    );
    for (name, content) in
        [("CMakeLists.txt", &*list), ("a.c", SOURCE), ("../data/given.txt", "6"), ("inputs/kept.txt", "3")]
    {
        scratch.write(&format!("suite/Group/{name}"), content);
    }
    run_in(&scratch, "cmake", &["-S", "suite", "-B", "build"]);
    scratch
}

#[test]
fn outputs_are_checked_as_the_test_files_say() {
    let scratch = configured();
    let import = passmap(&scratch, "import build --format json").exits(0).json();
    assert_eq!(column(&import["left_out"], "name"), ["Group/prepared", "Group/unknown"]);
    let good = ["Group/exact", "Group/hashed", "Group/near", "Group/spelt"];
    let json = compare(&scratch, "O1 O2 corpus.yaml").json();
    assert_eq!(measured(&json), good, "{json}");
    // A reference that the unoptimised program misses too is no miscompile.
    assert_eq!(column(&json["failures"], "kind"), ["", ""]);
    for (name, said) in [("Group/stale", "line 1 of its output"), ("Group/status", "\"exit 3\"")] {
        assert!(program(&json, name)["not_measured"].as_str().unwrap().contains(said), "{json}");
    }

    let plugin = scratch.plugin(&fixture("compare/wrong.cpp"), "wrong.so", &[]);
    let sides = format!("sroa sroa,wrong build --skip sta* --plugin {plugin}");
    let json = compare(&scratch, &sides).exits(1).json();
    assert_eq!(column(&json["failures"], "program"), good);
    assert_eq!(column(&json["failures"], "kind"), ["miscompile"; 4]);
    assert_eq!(column(&json["failures"], "side"), ["candidate"; 4]);
    let json =
        passmap(&scratch, &format!("compare {sides} --only hashed --llvm 19 --format json")).exits(1).json();
    assert!(
        json["programs"][0]["baseline"].is_number()
            && column(&json["failures"], "message")[0].contains("MD5")
    );
}
