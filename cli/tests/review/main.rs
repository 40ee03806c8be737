//! `passmap compare` as a review of one change, on changes that are planted in the real LLVM.

#[path = "../common/mod.rs"]
mod common;
mod groups;
mod output;
mod reduce;
mod work;

use std::path::Path;
use std::sync::OnceLock;

use common::{Run, Scratch, fixture};
use serde_json::Value;

/// `scale` is inlined into `twice`, which also multiplies by itself. `sum` needs its `nsw` to widen its counter.
const WORK: &str = r#"int printf(const char *, ...);
static int scale(int x) { return x * 8; }
int twice(int a, unsigned b) { return scale(a) / 4 + b * 2; }
unsigned area(unsigned w, unsigned h) { return w * 4 - h * 16; }
long sum(int *p, int from, int to) {
  long s = 0;
  for (int i = from; i <= to; i += 1) s ^= p[i + 1];
  return s;
}
__attribute__((noinline)) int mask(int a, int b) { return a ^ b; }
int main(int count, char **words) { printf("%d %u\n", mask(count, 3), area(9, count)); }"#;

fn with_work() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("work.c", WORK);
    scratch
}

fn plugin() -> &'static str {
    static BUILT: OnceLock<String> = OnceLock::new();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("change.so");
    BUILT.get_or_init(|| Scratch::new().plugin(&fixture("review/change.cpp"), path.to_str().unwrap(), &[]))
}

fn passmap(scratch: &Scratch, arguments: &str) -> Run {
    scratch.passmap(&Vec::from_iter(arguments.split(' ')))
}

/// The arguments that give the candidate a change of the plugin.
fn planted(change: &str) -> String {
    format!("--candidate-plugin {} --candidate-opt-flag=-change={change}", plugin())
}

fn review(scratch: &Scratch, arguments: &str) -> Value {
    let run = passmap(scratch, &format!("compare O3 O3 --llvm 19 --no-measure --format json {arguments}"));
    assert!(run.code < 2, "{run:?}");
    run.json()
}

fn items<'a>(json: &'a Value, key: &str) -> &'a [Value] {
    json[key].as_array().unwrap_or_else(|| panic!("no {key} in {json:#}"))
}

#[track_caller]
fn group<'a>(review: &'a Value, summary: &str) -> &'a Value {
    let found = items(review, "groups").iter().find(|it| it["summary"] == summary);
    found.unwrap_or_else(|| panic!("no {summary} in {:#}", review["groups"]))
}
