//! No text may make the parser panic, nor anything that works on what it accepts.
#![no_main]

use std::sync::LazyLock;

use passmap_differ::{Options, Script, diff, module_conflicts};
use passmap_ir::{DebugInfo, Module, parse, parse_with};

static SAMPLE: LazyLock<Module> =
    LazyLock::new(|| parse(include_str!("../../tests/cases/everything.ll")).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = parse_with(text, DebugInfo::Keep).map(|module| module.print());
    let Ok(module) = parse(text) else { return };
    module.extract(module.functions().take(1).map(|function| function.name()));
    let options = Options::default();
    assert!(diff(&module, &module, &options).is_empty());
    let found = diff(&SAMPLE, &module, &options);
    assert_eq!(found.distance(), diff(&module, &SAMPLE, &options).distance());
    found.explain();
    found.symbols.iter().for_each(|symbol| drop(symbol.rows(1)));
    let _ = Script::new(&SAMPLE, &module, &found).apply(&SAMPLE);
    module_conflicts(&SAMPLE, &module, &module, &options);
});
