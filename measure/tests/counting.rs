//! Builds, checks and counts real programs under Cachegrind.

#[path = "../../programs/tests/common/mod.rs"]
mod common;

use std::process::Command;
use std::time::Duration;

use passmap_measure::{CounterKind, Meter, MeterSettings, ProblemKind, worth};
use passmap_programs::find_programs;
use passmap_support::Silent;

use common::{OPT, Project, assert_says};

fn main_of(body: &str) -> String {
    format!("declare i32 @putchar(i32)\ndefine i32 @main() {{\n{body}\n}}\n")
}

impl Project {
    fn meter(&self) -> Meter {
        Meter::new(
            &self.front(false),
            MeterSettings { counter: Some(CounterKind::Cachegrind), wall_time: false },
        )
        .unwrap()
    }
}

#[test]
fn a_program_of_known_length_is_counted_exactly() {
    let source = r#"
        #ifdef __x86_64__
        __asm__(".globl _start\n_start: mov $50000, %ecx\n1: dec %ecx\njnz 1b\nmov $60, %eax\nxor %edi, %edi\nsyscall");
        #else
        __asm__(".globl _start\n_start: mov w1, 50000\n1: subs w1, w1, 1\nb.ne 1b\nmov x8, 93\nmov x0, 0\nsvc 0");
        #endif"#;
    let manifest = "programs: [{name: loop, sources: loop.c, ldflags: -nostdlib}]";
    let project = Project::with(&[("loop.c", source), ("corpus.yaml", manifest)]);
    let cost = project.meter().bench(&project.program("")).unwrap().measure("").unwrap();
    assert_eq!(cost.count.instructions, 1 + 2 * 50_000 + 3);
    assert!(cost.peak_memory < 4 << 20, "{} bytes are not the program's own", cost.peak_memory);
}

#[test]
fn instructions_that_are_jumped_over_are_not_counted() {
    let project = Project::with(&[("a.c", include_str!("samples/skipped-block.c"))]);
    let cost = project.meter().bench(&project.program("a.c")).unwrap().measure("default<O3>").unwrap();
    // A million rounds of six instructions, and the C library's start.
    assert!((6_000_000..6_100_000).contains(&cost.count.instructions), "{cost:?}");
}

#[test]
fn standard_error_is_compared_unless_the_manifest_says_no() {
    let prints = |letter: u8| {
        format!(
            "@text = constant i8 {letter}\ndeclare i64 @write(i32, ptr, i64)\n{}",
            main_of("call i64 @write(i32 2, ptr @text, i64 1)\nret i32 0")
        )
    };
    let manifest = "programs: [{name: muted, sources: a.ll, compare_stderr: false}]";
    let project = Project::with(&[("a.ll", &prints(b'A')), ("corpus.yaml", manifest)]);
    let (meter, lone, muted) = (project.meter(), project.program("a.ll"), project.program("corpus.yaml"));
    let bench = meter.bench(&lone).unwrap();
    assert!(bench.count(&[prints(b'A')]).is_ok());
    let problem = bench.count(&[prints(b'B')]).unwrap_err();
    assert_eq!(problem.kind, ProblemKind::Miscompile);
    assert_says(problem, &[r#"standard error is "B", not "A""#, "compare_stderr: false"]);

    assert!(meter.bench(&muted).unwrap().count(&[prints(b'B')]).is_ok());
    meter.warn_of_silent_programs(&project);
    assert_says(project.warned(), &["no output to check in muted:"]);
}

#[test]
fn no_process_outlives_its_run() {
    // The lock is free only when every process that shares it is gone.
    let source = r#"
        #include <fcntl.h>
        #include <sys/file.h>
        #include <unistd.h>
        int main(int count, char **arguments) {
          int ready[2];
          char byte;
          if (flock(open(arguments[1], O_RDONLY), LOCK_EX | LOCK_NB) || pipe(ready)) return 1;
          if (!fork()) { setsid(); if (!fork()) { setsid(); write(ready[1], "", 1); } sleep(600); }
          read(ready[0], &byte, 1);
          if (count > 2) { setsid(); sleep(600); }
        }"#;
    let project = Project::with(&[("daemon.c", source), ("lock", "")]);
    let (meter, lock) = (project.meter(), project.path("lock"));
    for (more, is_measured) in [("]", true), (", hang], time_limit: 0.3", false)] {
        project.write(
            "corpus.yaml",
            format!("programs: [{{name: d, sources: daemon.c, args: [{lock:?}{more}}}]"),
        );
        match meter.bench(&project.program("corpus.yaml")) {
            Ok(bench) => assert!(is_measured && bench.measure("").is_ok()),
            Err(reason) => assert!(!is_measured && reason.reason.contains("time limit"), "{reason}"),
        }
        std::fs::File::open(&lock).unwrap().try_lock().unwrap();
    }
}

#[test]
fn every_key_of_a_manifest_takes_effect() {
    let main = r#"
        #include <stdio.h>
        #include <stdlib.h>
        double scale(double);
        int main(int count, char **arguments) {
          double weight, a, b;
          if (fscanf(fopen(arguments[1], "r"), "%lf", &weight) + scanf("%lf %lf", &a, &b) != 3) return 1;
          remove(arguments[1]);
          fputs("done", fopen("log.txt", "wx"));
          printf("%s %.8f %s %d\n", arguments[2], scale(weight * (a + b) / 3 + OFFSET), getenv("UNIT"), !getenv("CARGO"));
          return 3;
        }"#;
    let project = Project::with(&[
        ("corpus.yaml", include_str!("samples/corpus.yaml")),
        ("average/main.c", main),
        ("average/unused.c", "not C"),
        ("average/scale.cpp", r#"extern "C" double scale(double x) { return *new double(x) * FACTOR; }"#),
        ("average/numbers.txt", "1 3"),
        ("average/weights/first.txt", "2"),
        ("average/expected.txt", "0.50 7.3333 metres 1\r\n"),
    ]);
    let meter = project.meter();
    let cost = meter.bench(&project.program("")).unwrap().measure_and_time("default<O2>").unwrap();
    assert!(
        cost.wall.unwrap().seconds > 0.0
            && cost.text_size > 0
            && project.path("average/weights/first.txt").exists()
    );

    project.write("average/expected.txt", "0.50 7.34 metres 1\n");
    let failure = meter.bench(&project.program("")).err().unwrap();
    assert_says(&failure, &["without optimisation", "line 1", "7.34"]);
    let mut shell = Command::new("sh");
    let repeated =
        shell.args(["-ec", &failure.commands.unwrap().join("\n")]).env("TMPDIR", project.path("")).output();
    assert_eq!(
        String::from_utf8(repeated.unwrap().stdout).unwrap(),
        "0.50 7.33333333 metres 1\nexit status 3\n"
    );
}

#[test]
fn a_shared_library_is_found_and_a_rebuilt_one_is_seen() {
    let project = Project::with(&[
        ("main.c", "int work(void); int main(void) { return work(); }"),
        ("lib/work.c", "int work(void) { for (volatile int i = 0; i < N; i++) {} return 0; }"),
        ("corpus.yaml", "programs: [{name: p, sources: main.c, ldflags: -Llib, libraries: work}]"),
    ]);
    let meter = project.meter();
    let [short, long] = ["-DN=1", "-DN=100000"].map(|rounds| {
        let mut clang = Command::new("clang-19");
        clang
            .args([rounds, "-shared", "-fPIC", "work.c", "-o", "libwork.so"])
            .current_dir(project.path("lib"));
        assert!(clang.status().unwrap().success());
        meter.bench(&project.program("")).unwrap().measure("").unwrap().count.instructions
    });
    assert!(long > short + 100_000);
}

#[test]
fn each_way_to_go_wrong_is_a_miscompile() {
    let right = main_of("call i32 @putchar(i32 65)\nret i32 0");
    let project = Project::with(&[("a.ll", &right)]);
    let (meter, program) = (project.meter(), project.program("a.ll"));
    let bench = meter.bench(&program).unwrap();
    assert!(bench.count(&[&right]).is_ok());
    for (body, said) in [
        ("call i32 @putchar(i32 66)\nret i32 0", r#"is "B", not "A""#),
        ("call i32 @putchar(i32 65)\nret i32 1", "status 1, not 0"),
        ("store volatile i32 0, ptr inttoptr (i64 8 to ptr)\nret i32 0", "segmentation fault"),
        ("br label %again\nagain: br label %again", "time limit"),
    ] {
        let problem = bench.count(&[main_of(body)]).unwrap_err();
        assert_eq!(problem.kind, ProblemKind::Miscompile);
        assert_says(problem, &[said]);
    }
    assert_eq!(bench.count(&["not IR"]).unwrap_err().kind, ProblemKind::Crash);
}

#[test]
fn programs_that_cannot_be_measured_say_why() {
    let project = Project::with(&[
        ("library.c", "int f(void) { return 1; }"),
        ("part.c", "int elsewhere(void); int main(void) { return elsewhere(); }"),
        ("crash.c", "int main(void) { __builtin_abort(); }"),
        (
            "pid.c",
            "int getpid(void), printf(const char *, ...); int main(void) { printf(\"%d\", getpid()); }",
        ),
        ("hang.c", "int fork(void), pause(void); int main(void) { fork(); pause(); }"),
        ("corpus.yaml", "programs: [{name: hang, sources: hang.c, time_limit: 0.3}]"),
        ("usage.c", "int puts(const char *); int main(void) { puts(\"usage: x FILE\"); return 2; }"),
        ("usage.yaml", "programs: [{name: usage, sources: usage.c}]"),
        (
            "noisy.c",
            "int getpid(void), dprintf(int, const char *, ...); int main(void) { dprintf(2, \"%d\", getpid()); }",
        ),
        ("cross.json", r#"[{"file": "usage.c", "command": "riscv32-unknown-elf-gcc -c usage.c"}]"#),
    ]);
    let meter = project.meter();
    for (input, said, is_failure) in [
        ("library.c", "no `main`", false),
        ("part.c", "elsewhere", false),
        ("crash.c", "aborted", true),
        ("pid.c", "two runs", true),
        ("corpus.yaml", "time limit", true),
        ("usage.c", "status 2, not 0 (it said: usage: x FILE); in a corpus.yaml", false),
        ("usage.yaml", "`exit_status: 2`", true),
        ("noisy.c", "compare_stderr: false", false),
        ("cross.json", "built for riscv32", false),
    ] {
        let not_measured = meter.bench(&project.program(input)).err().unwrap();
        assert_says(&not_measured, &[said]);
        assert_eq!(not_measured.commands.is_some(), is_failure, "{input}");
    }
}

#[test]
fn worth_holds_each_pass_against_its_own_baseline_and_resumes() {
    let project = Project::with(&[]);
    let mut programs = find_programs(&[], &Silent).unwrap();
    programs.retain(|program| program.name == "idioms");
    let passes = OPT.passes(Some("licm,loop-unroll,inline,coro-elide,break-crit-edges")).unwrap();
    let measure = |meter| worth(meter, &programs, "function(sroa)", &passes, &Silent).unwrap();
    let (cold, warm) = (project.meter(), project.meter());
    let results = measure(&cold);
    let costs = results[0].costs.as_ref().unwrap();
    let (base, o3) = (costs.base.as_ref().unwrap(), costs.o3.as_ref().unwrap());
    let [licm, unroll, inline, idle, outsider] = &costs.passes[..] else { panic!("{costs:?}") };
    assert_eq!(costs.before(&licm.pass), costs.loop_adaptor.as_ref().unwrap().as_ref().ok());
    assert!(unroll.alone.clone().unwrap().unwrap().speedup_over(base) > 1.5);
    assert!(o3.speedup_over(&inline.ablated.clone().unwrap().unwrap()) > 1.05);
    assert_eq!(idle.alone.clone().unwrap().unwrap().count, base.count);
    assert_eq!(idle.ablated.clone().unwrap().unwrap().count, o3.count);
    assert!(outsider.alone.is_some() && outsider.ablated.is_none());

    assert_eq!(measure(&warm), results);
    assert!(cold.spent().counting > Duration::ZERO);
    assert_eq!(warm.spent().counting + warm.spent().code_generation, Duration::ZERO);
}
