//! Small sources, and what is read from them.
//!
//! An edge prints as `Class@line`, then `?` if conditional, `~` if cached only, and its helper.

use std::fmt::Write;
use std::path::Path;

use expect_test::{Expect, expect};
use passmap_extractor::{Edge, Error, Extraction, Manager, Options, extract, llvm_version};

type Files<'a> = &'a [(&'a str, &'a str)];

fn tree(files: Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn read(files: Files, sources: &[&str], manager: Option<Manager>) -> Result<Extraction, Error> {
    let folder = tree(files);
    let sources: Vec<_> = sources.iter().map(|source| folder.path().join(source)).collect();
    extract(&sources, &Options { manager })
}

fn summary(extraction: &Extraction) -> String {
    let edge = |edge: &Edge| {
        let marks =
            [(edge.conditional, "?"), (edge.cached_only, "~")].map(|(on, mark)| if on { mark } else { "" });
        let via = edge.via.as_ref().map(|via| format!("({via})")).unwrap_or_default();
        format!(" {}@{}{}{via}", edge.class, edge.line.unwrap(), marks.concat())
    };
    let mut text = String::new();
    for (key, pass) in &extraction.passes {
        let kind = if pass.analysis { " analysis" } else { "" };
        writeln!(text, "{key}: {} {}{kind}", pass.arg.as_deref().unwrap_or("-"), pass.level).unwrap();
        let words = |list: &[String]| list.iter().map(|word| format!(" {word}")).collect::<String>();
        let lines = [
            ("parameters", words(&pass.parameters)),
            ("sets", words(&pass.sets)),
            ("requires", pass.requires.iter().map(edge).collect()),
            ("preserves", pass.preserves.iter().map(edge).collect()),
            ("abandons", words(&pass.abandons)),
        ];
        for (label, items) in lines.iter().filter(|(_, items)| !items.is_empty()) {
            writeln!(text, "  {label}{items}").unwrap();
        }
    }
    for list in &extraction.pipelines {
        writeln!(text, "{} = {}", list.name, list.passes.join(" ")).unwrap();
    }
    for entry in &extraction.unresolved {
        writeln!(text, "! {}:{}: {}", entry.file, entry.line, entry.message).unwrap();
    }
    text
}

/// Also compares the result with that of the same files with a byte-order mark and CRLF.
fn check(files: Files, sources: &[&str], expected: Expect) {
    let extraction = read(files, sources, None).unwrap();
    expected.assert_eq(&summary(&extraction));
    let texts: Vec<String> =
        files.iter().map(|(_, text)| format!("\u{feff}{}", text.replace('\n', "\r\n"))).collect();
    let windows: Vec<_> = files.iter().zip(&texts).map(|((name, _), text)| (*name, text.as_str())).collect();
    assert_eq!(read(&windows, sources, None).unwrap(), extraction);
}

const LLVM: Files = &[
    ("project/cmake/Modules/LLVMVersion.cmake", "  set(LLVM_VERSION_MAJOR 22)"),
    (
        "project/llvm/lib/Passes/PassRegistry.def",
        r#"#define LOOP_PASS(NAME, CREATE_PASS)
FUNCTION_ANALYSIS("domtree", DominatorTreeAnalysis())
FUNCTION_PASS("hello", llvm::Hello(*TM));
LOOP_PASS_WITH_PARAMS("hoist", "Hoist", [](Options O) { return Hoist(O); }, parse, "eager;" "lazy")"#,
    ),
    (
        "project/llvm/include/llvm/Passes.h",
        "class LLVM_ABI Tree { LLVM_ABI bool invalidate(Function &, const PreservedAnalyses &); };
class DominatorTreeAnalysis : public AnalysisInfoMixin<DominatorTreeAnalysis> {
public:
  using Result = Tree;
  Tree run(Function &F, FunctionAnalysisManager &) { return {}; }
};
struct Hello final : PassInfoMixin<Hello> {
  PreservedAnalyses run(Function &, FunctionAnalysisManager &) { return PreservedAnalyses::all(); }
};
struct Hoist : PassInfoMixin<Hoist> {};",
    ),
    (
        "project/llvm/lib/Hoist.cpp",
        "bool Tree::invalidate(Function &, const PreservedAnalyses &PA) { return !PA.preservedSet<CFGAnalyses>(); }
PreservedAnalyses llvm::getLoopPassPreservedAnalyses() {
  PreservedAnalyses PA; PA.preserve<DominatorTreeAnalysis>(); return PA;
}
PreservedAnalyses Hoist::run(Loop &L, LoopAnalysisManager &, LoopStandardAnalysisResults &AR, LPMUpdater &) {
  if (!hoist(L, AR.DT)) return PreservedAnalyses::all();
  return getLoopPassPreservedAnalyses().preserveSet<CFGAnalyses>();
}",
    ),
];

#[test]
fn an_llvm_tree_is_read_from_any_of_its_folders() {
    check(
        LLVM,
        &["project"],
        expect![[r#"
        DominatorTreeAnalysis: domtree function analysis
          sets CFGAnalyses
        Hello: hello function
          preserves all@8
        Hoist: hoist loop
          parameters eager lazy
          requires DominatorTreeAnalysis@6(LoopStandardAnalysisResults)
          preserves DominatorTreeAnalysis@3(getLoopPassPreservedAnalyses) CFGAnalyses@7
    "#]],
    );
    assert_eq!(read(LLVM, &["project/llvm"], None).unwrap(), read(LLVM, &["project"], None).unwrap());
    let one_file = read(LLVM, &["project/llvm/lib/Hoist.cpp"], None).unwrap();
    assert_eq!(Vec::from_iter(one_file.passes.keys()), ["DominatorTreeAnalysis", "Hoist"]);
    assert_eq!(one_file.passes["Hoist"].file.as_deref(), Some("lib/Hoist.cpp"));
    assert_eq!(llvm_version(&tree(LLVM).path().join("project")), Some(22));
}

/// The files that the passes of `sources` were found in, once `links` are made, and the warnings.
fn behind_links(files: Files, links: Files, sources: &[&str]) -> (Vec<String>, Vec<String>) {
    let folder = tree(files);
    for (link, target) in links {
        let link = folder.path().join(link);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(folder.path().join(target), link).unwrap();
    }
    let sources: Vec<_> = sources.iter().map(|source| folder.path().join(source)).collect();
    let extraction = extract(&sources, &Options::default()).unwrap();
    let passes = extraction.passes.iter().filter(|(_, pass)| !pass.analysis);
    let found = passes.map(|(key, pass)| format!("{key} in {}", pass.file.as_ref().unwrap())).collect();
    (found, extraction.warnings)
}

#[test]
fn sources_behind_links_are_read_once() {
    let pass = |name| {
        format!(
            "struct {name} : PassInfoMixin<{name}> {{ PreservedAnalyses run(Function &, \
             FunctionAnalysisManager &) {{ return PreservedAnalyses::all(); }} }};"
        )
    };
    let (one, two) = (pass("One"), pass("Two"));
    let files = [("real/One.cpp", one.as_str()), ("store/0a1b", &two)];
    let found = |links, sources| behind_links(&files, links, sources).0;
    assert_eq!(found(&[("p/Two.cpp", "store/0a1b")], &["p/Two.cpp"]), ["Two in Two.cpp"]);
    assert_eq!(found(&[("p/current", "real/One.cpp")], &["p"]), ["One in current"]);
    assert_eq!(found(&[("p/a", "real"), ("p/b", "real")], &["p"]), ["One in a/One.cpp"]);
    assert_eq!(found(&[("p/a", "real")], &["real", "p"]), ["One in One.cpp"]);

    let loops = [("p/Two.cpp", "store/0a1b"), ("p/up", ""), ("p/again", "p")];
    let (found, warnings) = behind_links(&files, &loops, &["p"]);
    assert_eq!(found, ["Two in Two.cpp"]);
    assert_eq!(warnings.iter().filter(|warning| warning.contains("symlink loop")).count(), 2);
}

#[test]
fn links_into_and_out_of_an_llvm_tree_keep_their_passes() {
    let inward = [("project/llvm/lib/Mine/Link.cpp", "project/llvm/lib/Hoist.cpp")];
    assert_eq!(behind_links(LLVM, &inward, &["project/llvm/lib/Mine"]).0, ["Hoist in lib/Hoist.cpp"]);

    let moved = |&(name, text): &(&'static str, &'static str)| {
        (if name.ends_with("/Hoist.cpp") { "elsewhere/Hoist.cpp" } else { name }, text)
    };
    let (files, outward) = (Vec::from_iter(LLVM.iter().map(moved)), [("project/llvm/lib/Mine", "elsewhere")]);
    assert_eq!(behind_links(&files, &outward, &["project/llvm/lib/Mine"]).0, ["Hoist in lib/Mine/Hoist.cpp"]);
}

#[test]
fn a_plugin_joins_llvm_and_keeps_its_own_classes() {
    let plugin = r#"#define NAME "my-hello"
struct Count : AnalysisInfoMixin<Count> { int run(Function &, FunctionAnalysisManager &) { return 1; } };
struct Hello : PassInfoMixin<Hello> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &AM) {
    AM.getResult<Count>(F);
    return llvm::getLoopPassPreservedAnalyses();
  }
};
void enrol(PassBuilder &PB) {
  PB.registerPipelineParsingCallback([](StringRef Name, FunctionPassManager &PM, auto) {
    if (parseAnalysisUtilityPasses<Count>("count", Name, PM)) return true;
    if (Name != NAME) return false;
    PM.addPass(LoopSimplifyPass());
    PM.addPass(Hello());
    return true;
  });
}"#;
    check(
        &[LLVM, &[("plugin/Hello.cpp", plugin)]].concat(),
        &["plugin", "project"],
        expect![[r#"
        Count: count function analysis
        DominatorTreeAnalysis: domtree function analysis
          sets CFGAnalyses
        Hello: hello function
          preserves all@8
        Hello#2: my-hello function
          requires Count@5
          preserves DominatorTreeAnalysis@3(getLoopPassPreservedAnalyses)
        Hoist: hoist loop
          parameters eager lazy
          requires DominatorTreeAnalysis@6(LoopStandardAnalysisResults)
          preserves DominatorTreeAnalysis@3(getLoopPassPreservedAnalyses) CFGAnalyses@7
    "#]],
    );
}

#[test]
fn requests_are_followed_through_helpers_lambdas_and_fields() {
    let source = "static void helper(Function &F, FunctionAnalysisManager &AM) { AM.getResult<Helped>(F); }
static void unused(Function &F, FunctionAnalysisManager &AM) { AM.getResult<Unused>(F); }
class Worker {
  FunctionAnalysisManager *FAM;
  template <typename A> auto &fetch(Function &F) { return FAM->template getResult<A>(F); }
public:
  Worker(FunctionAnalysisManager &AM) : FAM{&AM} {}
  void later(Function &F) { FAM->getResult<Kept>(F); }
};
struct P : PassInfoMixin<P> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    auto &Inner = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    auto Get = [&](Function &F) { return Inner.getResult<llvm::Lazy>(F); };
    auto *C = MAM.getCachedResult<Cached>(M);
    auto *B = Flag ? &MAM.getResult<Branch>(M) : nullptr;
    helper(*M.begin(), Inner);
    Worker W(Inner);
    elsewhere(MAM);
    return PreservedAnalyses::none();
  }
};";
    check(
        &[("p.cpp", source)],
        &["."],
        expect![[r#"
        P: - module
          requires Lazy@13? Cached@14~ Branch@15? Helped@1(helper) Kept@8?(Worker::later)
        ! p.cpp:18: `elsewhere` is handed the analyses, but its definition is not known
    "#]],
    );
}

#[test]
fn promises_follow_the_paths_that_changed_something() {
    let source = "void keepMore(PreservedAnalyses &Out) { Out.preserve<Lent>(); }
struct Paths : PassInfoMixin<Paths> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    auto Nested = [] { return PreservedAnalyses::none(); };
    if (F.empty()) return PreservedAnalyses::all();
    PreservedAnalyses PA;
    PA.preserve<Always>();
    if (!CFGChanged) PA.preserveSet<CFGAnalyses>();
    if (A) PA.preserve<Both>(); else PA.preserve<Both>();
    keepMore(PA);
    return Changed ? PA : PreservedAnalyses::all();
  }
};
struct AllBut : PassInfoMixin<AllBut> {
  auto run(Module &, ModuleAnalysisManager &) -> PreservedAnalyses {
    auto PA = PreservedAnalyses::all();
    PA.abandon<GlobalsAA>();
    return PA;
  }
};
struct Opaque : PassInfoMixin<Opaque> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) { return decide(F); }
};";
    check(
        &[("p.cpp", source)],
        &["p.cpp"],
        expect![[r#"
        AllBut: - module
          preserves all@16
          abandons GlobalsAA
        Opaque: - function
        Paths: - function
          preserves Always@7 CFGAnalyses@8? Both@9 Lent@1(keepMore)
        ! p.cpp:22: cannot tell what `decide(F)` preserves
    "#]],
    );
}

#[test]
fn dead_text_makes_no_edge() {
    let source = r#"struct P : PassInfoMixin<P> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &AM) {
    // AM.getResult<Comment>(F); \
    AM.getResult<Continued>(F);
    /* AM.getResult<Block>(F); } */
    log("AM.getResult<String>(F) \" }", R"x(" AM.getResult<Raw>(F) )" )x", '"', 1'000);
#  if 0
    it's dead: AM.getResult<Zero>(F); {
#    ifdef ANY
#    else
    AM.getResult<Nested>(F);
#    endif
#  else
    AM.getResult<Live>(F);
#  endif
#ifdef CHECKS
    AM.getResult<Maybe>(F);
#endif
    return PreservedAnalyses::none();
  }
};"#;
    check(
        &[("p.cpp", source)],
        &["."],
        expect![[r#"
        P: - function
          requires Live@14 Maybe@17?
    "#]],
    );
}

#[test]
fn legacy_passes_inherit_and_call_helpers() {
    let source = r#"#define DEBUG_TYPE "rotate"
static const char Title[] = "Rotate loops";
struct Simplify : FunctionPass { static char ID; };
char &llvm::SimplifyID = Simplify::ID;
static RegisterPass<Simplify> X("simplify", "Simplify");
struct Tree : public FunctionPass {
  void getAnalysisUsage(AnalysisUsage &AU) const override { AU.setPreservesAll(); }
};
INITIALIZE_PASS(Tree, "tree", "Tree", true, true)
void llvm::getLoopAnalysisUsage(AnalysisUsage &U) { U.addRequiredID(SimplifyID).addPreserved<Tree>(); }
struct Base : LoopPass { void getAnalysisUsage(AnalysisUsage &AU) const override; };
void Base::getAnalysisUsage(AnalysisUsage &AU) const { getLoopAnalysisUsage(AU); }
struct Rotate : Base {
  void getAnalysisUsage(AnalysisUsage &AU) const override {
    if (Flag) AU.addRequiredTransitive<Tree>();
    AU.addPreservedID(Custom);
    AU.setPreservesCFG();
    Base::getAnalysisUsage(AU);
  }
};
INITIALIZE_PASS_BEGIN(Rotate, DEBUG_TYPE, Title, false, false)
INITIALIZE_PASS_END(Rotate, DEBUG_TYPE, Title, false, false)"#;
    let files = [("p.cpp", source)];
    check(
        &files,
        &["."],
        expect![[r#"
        Rotate: rotate loop
          requires Tree@15? Simplify@10(getLoopAnalysisUsage)
          preserves CFGAnalyses@17 Tree@10(getLoopAnalysisUsage)
        Simplify: simplify function
        Tree: tree function analysis
          sets CFGAnalyses
          preserves all@7
        ! p.cpp:16: cannot tell which pass `addPreservedID(Custom)` means
    "#]],
    );
    assert!(matches!(read(&files, &["."], Some(Manager::New)), Err(Error::NoPasses { .. })));
}

#[test]
fn rust_plugins_are_named_by_their_callbacks() {
    let source = r#"fn enrol(builder: &mut PassBuilder) {
    builder.add_function_pipeline_parsing_callback(|name, manager| match name {
        "show" => { manager.add_pass(Show); PipelineParsing::Parsed }
        _ => PipelineParsing::NotParsed,
    });
}
impl LlvmFunctionAnalysis for Count { fn run_analysis(&self) {} }
impl LlvmFunctionPass for Show {
    fn run_pass(&self, function: &mut FunctionValue, manager: &FunctionAnalysisManager) -> PreservedAnalyses {
        // manager.get_result::<Comment>(function);
        println!("{}", manager.get_result::<Count>(function));
        PreservedAnalyses::All
    }
}"#;
    check(
        &[("src/lib.rs", source)],
        &["."],
        expect![[r#"
        Count: - function analysis
        Show: show function
          requires Count@11
          preserves all@12
    "#]],
    );
}

#[test]
fn mir_passes_have_analyses_and_an_order() {
    let files = [
        (
            "compiler/rustc_mir_transform/src/lib.rs",
            "fn optimise() { let last = tidy::Tidy::Final; run_passes(&[&o1(fold::Fold), &tidy::Early, &last]); }",
        ),
        (
            "compiler/rustc_mir_transform/src/fold.rs",
            "impl<'tcx> MirPass<'tcx> for Fold { fn run_pass(&self) { live(body); body.basic_blocks.as_mut_preserves_cfg(); } }
fn live(body: &Body) { Live::new().iterate_to_fixpoint(); if big { body.basic_blocks.dominators(); } }",
        ),
        (
            "compiler/rustc_mir_transform/src/tidy.rs",
            "enum Tidy { Early, Final }
impl<'tcx> crate::MirPass<'tcx> for Tidy { fn run_pass(&self) { body.basic_blocks_mut().pop(); } }",
        ),
        ("compiler/rustc_mir_dataflow/src/live.rs", "impl<'tcx> Analysis<'tcx> for Live {}"),
    ];
    check(
        &files,
        &["."],
        expect![[r#"
        Dominators: - mir analysis
          sets CFGAnalyses
        Fold: Fold mir
          requires Live@2(live) Dominators@2?(live)
          preserves CFGAnalyses@1
        Live: - mir analysis
        Tidy: Tidy mir
          parameters Early Final
        optimise = Fold Tidy::Early Tidy::Final
    "#]],
    );
}

#[test]
fn the_first_version_of_passes_yaml_reads_and_writes_back() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/passes-1.yaml");
    let extraction = extract(std::slice::from_ref(&path), &Options::default()).unwrap();
    assert_eq!(extraction.passes["Hoist"].preserves[0].file.as_deref(), Some("Hoist.cpp"));
    assert_eq!(extraction.to_yaml(), std::fs::read_to_string(path).unwrap());
}

#[test]
fn the_version_of_passes_yaml_may_be_in_quotes() {
    let read_with = |version: &str| {
        let sample = include_str!("samples/passes-1.yaml");
        let text = sample.replace("format_version: 1", &format!("format_version: {version}"));
        read(&[("passes.yaml", &text)], &["passes.yaml"], None)
            .map(|extraction| extraction.to_yaml() == sample)
    };
    assert!(read_with("'1'").unwrap());
    assert!(read_with("'2'").unwrap_err().to_string().contains("upgrade passmap"));
    assert!(read_with("one").unwrap_err().to_string().contains("`one` is no version"));
}

#[test]
fn broken_sources_never_panic() {
    let whole: String = LLVM.iter().skip(1).map(|(_, text)| format!("{text}\n")).collect();
    let deep = |open: &str, close: &str| {
        let code = format!("{} PreservedAnalyses::all() {}", open.repeat(3000), close.repeat(3000));
        format!("struct P : PassInfoMixin<P> {{ PreservedAnalyses run(Function &) {{ return {code}; }} }};")
    };
    let cut = (0..whole.len()).step_by(7).flat_map(|at| {
        [
            whole[..at].to_owned(),
            whole[at..].to_owned(),
            format!("{}{}", &whole[..at], whole.get(at + 9..).unwrap_or("")),
        ]
    });
    for text in cut.chain([deep("(", ")"), deep("{", "}"), deep("a ? b : ", "")]) {
        let result = read(&[("p.cpp", &text)], &["."], None);
        assert!(matches!(result, Ok(_) | Err(Error::NoPasses { .. })), "{text}");
    }
}

/// Either input would take hours if its cost were not bounded.
#[test]
fn generated_tables_and_branching_helpers_are_got_through() {
    let table = "{\"row\", AnalysisManager},\n".repeat(50_000);
    let helper = |n: u32| format!("PreservedAnalyses f{n}() {{ return c ? f{0}() : f{0}(); }}\n", n + 1);
    let source = (0..30).map(helper).collect::<String>()
        + "struct P : PassInfoMixin<P> { PreservedAnalyses run(Function &) { return f0(); } };";
    let extraction = read(&[("table.inc", &table), ("p.cpp", &source)], &["."], None).unwrap();
    assert_eq!(Vec::from_iter(extraction.passes.keys()), ["P"]);
    assert!(!extraction.unresolved.is_empty());
}
