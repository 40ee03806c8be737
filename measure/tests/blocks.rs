//! Counts real programs by their blocks, against Cachegrind.

#[path = "../../programs/tests/common/mod.rs"]
mod common;

use passmap_llvm::EditedPipeline;
use passmap_measure::{CounterChoice, Meter};
use passmap_programs::{FrontEnd, Goal, Program};
use passmap_support::Cache;

use common::{Project, assert_says, opt};

const O3: &str = "default<O3>";

fn meter(project: &Project, counter: CounterChoice) -> Meter {
    Meter::with_counter(&project.front(false), Some(counter), false).unwrap()
}

fn count(meter: &Meter, program: &Program) -> u64 {
    meter.bench(program).unwrap().measure(O3).unwrap().count.instructions
}

#[test]
fn each_function_is_counted_as_cachegrind_counts_it() {
    let project = Project::with(&[("a.cpp", include_str!("samples/control-flow.cpp"))]);
    let program = project.program("a.cpp");
    for (version, pipeline) in [("14", O3), ("19", O3), ("22", O3), ("19", "function(sroa)")] {
        let front = FrontEnd::new(&opt(version), Goal::Speed, false, &Cache::at(project.path(".cache")));
        let [(ours, size), (theirs, wanted_size)] =
            [CounterChoice::Blocks, CounterChoice::Cachegrind].map(|counter| {
                let meter = Meter::with_counter(&front, Some(counter), false).unwrap();
                let bench = meter.bench(&program).unwrap();
                let size = bench.measure(pipeline).unwrap().text_size;
                (bench.profile(&EditedPipeline::as_written(pipeline)).unwrap(), size)
            });
        assert_eq!(size, wanted_size);
        for name in ["main", "order", "dispatch", "threaded", "nest", "thrower", "jumper", "leaf"] {
            assert_eq!(ours[name], theirs[name], "{name} after {pipeline} in LLVM {version}");
        }
    }
}

#[test]
fn threads_lose_no_counts_and_children_add_none() {
    let source = r#"
        #include <cstdlib>
        #include <sys/wait.h>
        #include <thread>
        #include <unistd.h>
        #include <vector>
        extern "C" __attribute__((noinline)) void work() { for (volatile int i = 0; i < 3000000; i = i + 1) {} }
        int main(int, char **arguments) {
            for (int round = 0; round < 2; round++) {
                std::vector<std::thread> threads;
                for (int i = 0; i < atoi(arguments[1]); i++) threads.emplace_back(work);
                for (auto &thread : threads) thread.join();
            }
            if (fork() == 0) { work(); std::thread(work).join(); _exit(0); }
            work();
            wait(nullptr);
            _exit(0);
        }"#;
    let manifest = "programs:
  - {name: none, sources: a.cpp, args: 0}
  - {name: static, sources: a.cpp, args: 4}
  - {name: dynamic, sources: a.cpp, args: 4, dynamic: true}";
    let project = Project::with(&[("a.cpp", source), ("corpus.yaml", manifest)]);
    let meter = meter(&project, CounterChoice::Blocks);
    let of_work =
        |program| meter.bench(program).unwrap().profile(&EditedPipeline::as_written(O3)).unwrap()["work"];
    let [dynamic, none, linked] = &project.find(&[""]).unwrap()[..] else { panic!() };
    assert!((3_000_000..30_000_000).contains(&of_work(none)));
    assert_eq!([of_work(dynamic), of_work(linked)], [9 * of_work(none); 2]);
}

#[test]
fn no_binary_runs_twice_and_a_reference_output_spares_the_unoptimised_one() {
    let source = r#"#include <stdio.h>
        int main(int count, char **arguments) { fputc('.', fopen(arguments[1], "a")); puts("fine"); }"#;
    let project = Project::with(&[("a.c", source), ("reference", "fine\nexit 0\n")]);
    let entry = |name, more| {
        format!("{{name: {name}, sources: a.c, args: ['{}']{more}}}", project.path(name).display())
    };
    let entries = [entry("plain", ""), entry("verified", ", verify: {reference: reference}")];
    project.write("corpus.yaml", format!("programs: [{}]", entries.join(", ")));
    for program in project.find(&[""]).unwrap() {
        for pipeline in [O3, O3, "default<O2>"] {
            meter(&project, CounterChoice::Blocks).bench(&program).unwrap().measure(pipeline).unwrap();
        }
    }
    assert_eq!(["plain", "verified"].map(|name| std::fs::read(project.path(name)).unwrap().len()), [2, 1]);
}

#[test]
fn cachegrind_serves_where_blocks_cannot() {
    let project = Project::with(&[
        ("bytes.c", r#"int main(void) { __asm__ volatile(".byte 0x90"); }"#),
        (
            "threads.c",
            "#include <threads.h>\nvolatile int never;\nint main(void) { return never && thrd_create(0, 0, 0); }",
        ),
        ("plain.c", r#"int main(void) { __asm__ volatile("lock; orl $0, (%rsp); 1: pause"); }"#),
    ]);
    let meters = [CounterChoice::Blocks, CounterChoice::Cachegrind].map(|counter| meter(&project, counter));
    for name in ["bytes.c", "threads.c"] {
        assert_eq!(count(&meters[0], &project.program(name)), count(&meters[1], &project.program(name)));
    }
    assert_eq!(count(&meters[0], &project.program("plain.c")), 4);
    let warned = Vec::from_iter(passmap_support::fallback::taken()).join("\n");
    assert_says(warned, &["Cachegrind counts bytes", "raw bytes", "`thrd_create`"]);
}

#[test]
fn a_program_that_varies_is_not_taken_for_a_miscompile() {
    let project = Project::with(&[(
        "pid.c",
        "int getpid(void), printf(const char *, ...); int main(void) { printf(\"%d\", getpid()); }",
    )]);
    let (meter, program) = (meter(&project, CounterChoice::Blocks), project.program("pid.c"));
    let bench = meter.bench(&program).unwrap();
    assert_ne!(bench.measure(O3).unwrap_err().kind, passmap_measure::ProblemKind::Miscompile);
    assert_says(bench.fault_of_program().unwrap(), &["two runs of one build differ"]);
}
