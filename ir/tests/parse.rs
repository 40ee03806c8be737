//! What parses, what counts, and what is refused.

use std::io::Write;
use std::process::{Command, Stdio};

use passmap_ir::{Cfg, DebugInfo, MAX_NESTING, Module, Opcode, parse_with};

const EVERYTHING: &str = include_str!("cases/everything.ll");

fn parse(text: &str) -> Module {
    passmap_ir::parse(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn run(program: &str, arguments: &str, input: &str) -> String {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{program} is needed: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} refuses:\n{input}");
    String::from_utf8(output.stdout).unwrap()
}

/// Whether a replacement in the sample leaves it equivalent.
#[track_caller]
fn is_harmless(replacements: &[(&str, &str)]) -> bool {
    let changed = replacements.iter().fold(EVERYTHING.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "no {old}");
        text.replace(old, new)
    });
    parse(&changed).fingerprint() == parse(EVERYTHING).fingerprint()
}

#[test]
fn instructions_end_where_llvm_ends_them() {
    let (written, printed) = (parse(EVERYTHING), parse(&run("opt-19", "-S", EVERYTHING)));
    assert_eq!(written.instruction_count(), 22);
    for function in written.functions() {
        let other = printed.function(function.name()).unwrap();
        assert_eq!(function.opcode_counts(), other.opcode_counts());
        assert_eq!(function.cfg_fingerprint(), other.cfg_fingerprint());
        assert!(function.insts().all(|inst| function.operands(inst).len() == other.operands(inst).len()));
    }
}

#[test]
fn spelling_does_not_count() {
    assert!(is_harmless(&[("\n", "\r\n"), ("; One", "\u{feff}; One")]));
    assert!(is_harmless(&[(", ", "\t, ; why\n      "), ("  ret", "/* out */ ret")]));
    assert!(is_harmless(&[("%two", "%\"t\\77o\""), ("@text", "@.str"), ("pair<é>", "other")]));
    assert!(is_harmless(&[("(ptr) #0", "(ptr %named) \"key\"=\"value\" memory(argmem: read) cold")]));
    assert!(is_harmless(&[("  add i32", "  %3 = add i32"), (" comdat prefix", " comdat($shared) prefix")]));
    assert!(is_harmless(&[("!4", "!40"), ("everything.c", "other.c"), ("#0", "#7")]));
    assert!(is_harmless(&[(
        "[ zeroinitializer, %0 ], [ [i32 1, i32 2], %1 ]",
        "[ [i32 1, i32 2], %1 ], [ zeroinitializer, %0 ]"
    )]));
    assert!(is_harmless(&[("  ret i32 %4\n", "  ret i32 %4\n  uselistorder i32 %2, { 1, 0 }\n")]));
}

#[test]
fn a_line_may_end_with_cr_alone() {
    let clean = parse(EVERYTHING);
    let lines = |module: &Module| module.symbols().iter().map(|symbol| symbol.line()).collect::<Vec<_>>();
    for end in ["\r", "\r\n"] {
        let saved = parse(&EVERYTHING.replace('\n', end));
        assert_eq!((saved.fingerprint(), lines(&saved)), (clean.fingerprint(), lines(&clean)));
        assert_eq!(saved.print(), clean.print());
        let error = passmap_ir::parse(["; one", "", " nonsense"].join(end)).unwrap_err();
        assert_eq!((error.line, error.column), (3, 2));
    }
}

#[test]
fn a_name_is_read_back_from_its_spelling() {
    for name in ["main", "@at", "a \"b\"\\01", "\x01\x1b[31m\u{9b}é\n"] {
        let spelling = passmap_ir::global_spelling(name);
        assert!(!spelling.contains(char::is_control));
        assert_eq!(passmap_ir::global_name(&spelling), name);
        assert!(parse(&format!("define void {spelling}() {{ ret void }}")).function(name).is_some());
    }
}

#[test]
fn all_else_counts() {
    for replacement in [
        ("[2 x i16]", "[3 x i16]"),
        ("a;", "b;"),
        ("%1), ptr blockaddress(@jumps, %two", "%two), ptr blockaddress(@jumps, %1"),
        ("zeroinitializer, %0 ], [ [i32 1, i32 2], %1", "zeroinitializer, %1 ], [ [i32 1, i32 2], %0"),
        ("phi [2 x", "phi [4 x"),
        ("argmem: read", "argmem: write"),
        ("\"key\"=\"value\"", "\"value\"=\"key\""),
        ("mustprogress", "unroll.disable"),
        ("!4 = distinct !{!4}", "!4 = distinct !{!4, !1}"),
        ("comdat any", "comdat largest"),
        ("nop; nop", "nop"),
        ("i8 1, i8 2", "i8 2, i8 1"),
        ("          cleanup\n", ""),
        ("@targets", "@table"),
        ("add i32 %2", "add nuw i32 %2"),
        ("ret i32 %4", "ret i32 %3"),
    ] {
        assert!(!is_harmless(&[replacement]), "{replacement:?}");
    }
}

#[test]
fn twins_with_an_identity_are_told_apart() {
    let text = |second: u8| {
        format!(
            "define void @f(ptr %p) {{ store i8 0, ptr %p, !noalias !0 store i8 0, ptr %p, !noalias !{second} ret void }}
            !0 = !{{!2}} !1 = !{{!3}} !2 = distinct !{{!2}} !3 = distinct !{{!3}}"
        )
    };
    assert_ne!(parse(&text(0)).fingerprint(), parse(&text(1)).fingerprint());
}

#[test]
fn what_is_printed_or_extracted_is_valid_and_unchanged() {
    let module = parse(EVERYTHING);
    assert_eq!(parse(&module.print()).fingerprint(), module.fingerprint());
    assert_eq!(run("opt-19", "-S", &module.print()), run("opt-19", "-S", EVERYTHING));
    for function in module.functions() {
        let text = module.extract([function.name()]);
        run("opt-19", "-disable-output", &text);
        assert_eq!(parse(&text).function(function.name()).unwrap().fingerprint(), function.fingerprint());
        assert_eq!(text.contains("@text"), function.name() == "shared");
    }
}

#[test]
fn a_function_does_not_depend_on_the_bodies_of_others() {
    let start = EVERYTHING.find("define void @jumps").unwrap();
    let end = EVERYTHING.find("define void @throws").unwrap();
    let text =
        format!("{}declare internal void @jumps(ptr, i32)\n{}", &EVERYTHING[..start], &EVERYTHING[end..]);
    let fingerprint = |text: &str| {
        parse(&text.replace("internal constant", "private constant"))
            .function("throws")
            .unwrap()
            .fingerprint()
    };
    assert_eq!(fingerprint(&text), fingerprint(EVERYTHING));
}

#[test]
fn debug_info_counts_only_on_request() {
    let source = "struct s { int n; struct s *next; };\nint f(struct s *p) { int t = 0; for (; p; p = p->next) t += p->n; return t; }";
    for clang in ["clang-14", "clang-19", "clang-22"] {
        let compile =
            |flag: &str, source: &str| run(clang, &format!("-xc - -S -emit-llvm -o - {flag}"), source);
        let (with, moved) = (compile("-g", source), compile("-g", &format!("\n{source}")));
        assert_eq!(parse(&with).fingerprint(), parse(&compile("-g0", source)).fingerprint(), "{clang}");
        let kept = |text: &str| parse_with(text, DebugInfo::Keep).unwrap().fingerprint();
        assert_ne!(kept(&with), kept(&moved), "{clang}");
        run(&clang.replace("clang", "opt"), "-disable-output", &parse(&with).print());
    }
}

#[test]
fn a_dumped_function_and_a_future_opcode_parse() {
    let module = parse(
        "*** IR Dump After SROAPass on f ***
        define i32 @f(ptr %p) #3 {
          %a = load %struct.s, ptr @g, !tbaa !9
          %b = frobnicate nuw ptr %p, i32 1
          quux ptr %b
          ret i32 0
        }",
    );
    assert_eq!(module.function("f").unwrap().opcode_counts()[&Opcode::Other], 2);
    assert_eq!(module.first_undefined(), Some("#3"));
}

#[test]
fn errors_say_where_and_why() {
    let deep = format!("@g = global {}", "[".repeat(MAX_NESTING + 1));
    for (text, expected) in [
        ("int main() {}", "1:1: expected a definition or declaration, found `int`"),
        ("define void @f() {\n  ret i8 %é\n}", "2:10: expected an operand, found `%`"),
        ("define i8 @f() {\n  ret i8 %x\n}", "2:10: `%x` is not defined"),
        (
            "define void @f() {\n  fence acquire\n}",
            "3:1: expected a terminator such as `br` or `ret` to end the block, found `}`",
        ),
        ("define void @f() {\n  %x = add i8 1,\n  ret void\n}", "3:3: expected an operand, found `ret`"),
        ("define void @f() {\n  %x = add i8\n  ret void\n}", "2:8: this `add` lacks operands"),
        (
            "define void @f() {\n  ret void\n",
            "2:11: expected an instruction, found the end of the file; is it truncated?",
        ),
        ("@s = constant [1 x i8] c\"a\n", "1:25: expected an operand, found a string that never ends"),
        ("@g = global i8 0\n@g = global i8 1", "2:1: `@g` is defined twice"),
        (
            "source_filename = \"a\"\n@g = global i8 0, !a !7",
            "2:22: `!7` is not defined; is the file truncated?",
        ),
        (&deep, "1:10013: brackets nest deeper than the limit of 10000"),
    ] {
        assert_eq!(passmap_ir::parse(text).unwrap_err().to_string(), expected);
    }
}

#[test]
fn no_cut_or_gap_panics() {
    let places = || EVERYTHING.char_indices().map(|(place, _)| place);
    let cuts = places().map(|end| EVERYTHING[..end].to_owned());
    let gaps = places()
        .zip(places().skip(3))
        .map(|(start, end)| [&EVERYTHING[..start], &EVERYTHING[end..]].concat());
    let refused =
        cuts.chain(gaps).filter(|text| passmap_ir::parse(text).map(|module| module.print()).is_err());
    assert!(refused.count() > EVERYTHING.len());
}

#[test]
fn long_chains_do_not_overflow_the_stack() {
    let blocks: String = (0..50_000).map(|n| format!("b{n}: br label %b{}\n", n + 1)).collect();
    let nodes: String = (0..50_000).map(|n| format!("!{n} = !{{!{}}}\n", (n + 1) % 50_000)).collect();
    let module = parse(&format!("define void @f() {{ {blocks} b50000: br label %b1, !ring !0 }}\n{nodes}"));
    assert_eq!(Cfg::new(module.function("f").unwrap()).loops().count(), 1);
}

#[test]
fn loops_nest_and_an_inverted_branch_is_the_same_graph() {
    let text = |targets: &str| {
        format!(
            "define void @f(i1 %c) {{
            entry: br label %outer
            outer: br label %inner
            inner: br i1 %c, {targets}
            latch: br i1 %c, label %outer, label %exit
            exit: ret void }}"
        )
    };
    let modules = ["label %inner, label %latch", "label %latch, label %inner", "label %latch, label %latch"]
        .map(|t| parse(&text(t)));
    let [plain, inverted, other] = modules.each_ref().map(|module| Cfg::new(module.function("f").unwrap()));
    let depths: Vec<u32> =
        modules[0].function("f").unwrap().layout().iter().map(|&block| plain.loop_depth(block)).collect();
    assert_eq!(depths, [0, 1, 2, 1, 0]);
    assert_eq!(plain.fingerprint(), inverted.fingerprint());
    assert_ne!(plain.fingerprint(), other.fingerprint());
}
