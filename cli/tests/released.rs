//! Version 0.1.0's public items, by their old paths: this file compiles only while they all exist.
//!
//! `cargo semver-checks` cannot follow an item that is hidden from the docs or re-exported from another crate.
//! So this names every item of the four crates that have such items, and the members of each type that moved.

#![allow(unused_imports)]

/// `| _` follows the variants of an enum that was released as `#[non_exhaustive]`.
macro_rules! members {
    (
        $type:ident
        $(, fields: $($field:ident)+)?
        $(, variants: $($variant:ident)+ $(| $others:tt)?)?
        $(, items: $($item:ident)+)?
    ) => {
        const _: fn(&$type) = |_value| {
            $($(let _ = &_value.$field;)+)?
            $(match _value { $($type::$variant { .. } => {})+ $($others => {})? })?
            $($(let _ = $type::$item;)+)?
        };
    };
}

mod llvm {
    use passmap_llvm::{
        BARRIER, Backend, Cache, Catalog, Changes, Digest, Element, Entry, Error, Fault, FaultKind,
        IrFileError, Leaf, Level, Opt, OptSettings, Pass, Pipeline, Progress, Session, Silent, Step,
        Toolchain, ir_text, serve_if_worker, suggest,
    };

    members!(Cache, items: none get_bytes put_bytes);
    members!(Digest, items: of_file of_passmap with);
    members!(Session, items: text_after sizes_after text bitcode sizes changes);
    members!(Step, variants: Run Focus);
}

mod llvm_files {
    use passmap_llvm::files::{TEMPORARY_PREFIX, read_text, write_atomic, write_derived};
}

mod llvm_observe {
    use passmap_llvm::observe::{
        CFG_ANALYSES, Listed, ModuleObservation, StandardPipeline, StandardStep, Survey, Watched,
        recomputations, survey, watch,
    };
}

mod llvm_process {
    use passmap_llvm::process::{Ending, Finished, Limits, quote, run, run_logged, shell_text};

    members!(Ending, variants: Exit Signal TimedOut);
    members!(Finished, fields: ending stdout stderr wall cpu peak_memory, items: succeeded);
    members!(Limits, fields: time memory output);
}

mod measure {
    use passmap_measure::{
        BadModule, Bench, CodeGen, Compiled, Cost, Costs, Count, CounterKind, Error, Extreme, FrontEnd, Goal,
        Meter, MeterSettings, Module, NotMeasured, PassWorth, Problem, ProblemKind, Program, ProgramWorth,
        Spent, Summary, WallTime, find_programs, geometric_mean, worth, write_corpus,
    };

    members!(BadModule, fields: message commands);
    members!(Compiled, fields: bitcode, items: shell_text);
    members!(Error, variants: Llvm Io UnknownInput NoModules BadList NoUsableModule CannotMeasure | _);
    members!(FrontEnd, items: new opt cache compile compile_all);
    members!(Goal, variants: Speed Size);
    members!(Module, fields: name, items: path);
    members!(Program, fields: name digest weight modules);
}

mod interact {
    use passmap_interact::Shard;
}

mod interact_audit {
    use passmap_interact::audit::{observe, survey};
}

mod interact_compare {
    use passmap_interact::compare::{
        Comparison, Dependent, Dependents, EditChange, Failure, FunctionChange, PassChange,
        ProgramComparison, Request, Setup, Side, SideName, compare, observe_dependents, weakened_analysis,
    };
}

mod interact_pairs {
    use passmap_interact::pairs::{
        Edge, Effect, Example, Experiment, Failure, FailureKind, ModuleStudy, ProgramStudy, ReduceError,
        Reduced, Relation, Study, Tally, View, Witness, base_of, outputs_after, reduce,
    };

    members!(Witness, fields: example file commands views is_fresh);
}

mod interact_trace {
    use passmap_interact::trace::{
        Contrast, Divergence, Error, Failure, FunctionOutline, FunctionTotal, Mark, Minimized, Options,
        Outline, Parting, PassTotal, State, Step, Trace, Undoing, Witness, contrast, divergences, minimize,
        outline, trace, witness,
    };

    members!(Parting, fields: pass baseline_position candidate_position baseline_distance
        candidate_distance);
    members!(Step, fields: number pass position listed function distance explanation size_before size_after
        with undone_by rows, items: label);
    members!(Witness, fields: function module pipeline);
}

mod graph {
    use passmap_graph::{
        DEFAULT_TIMEOUT, Edge, Engine, FolderError, MapFolder, Node, Parameter, Properties, PropertyGraph,
        Query, QueryError, SavedQuery, Subgraph, Table, Value,
    };

    members!(FolderError, variants: NoMap Damaged TooNew Occupied Busy Unusable File | _);
    members!(MapFolder, items: load claim path cache save files);
}

mod graph_assemble {
    use passmap_graph::assemble::{Evidence, MixedCounters, ModuleEvidence, ShardError, add_worth};

    members!(Evidence, fields: identity provenance study survey modules worth, items: FILE to_map save
        merge);
    members!(ModuleEvidence, fields: name observation outline);
    members!(ShardError, variants: NotAShard Damaged TooNew Mismatch Incomplete File | _);
}

mod graph_assemble_metadata {
    use passmap_graph::assemble::metadata::{Observation, fill};

    members!(Observation, fields: survey modules);
}

mod graph_assemble_traces {
    use passmap_graph::assemble::traces::{
        Traced, add_traces, program_divergences, saved_outline, tally_traces,
    };

    members!(Traced, fields: program module outline);
}

mod graph_check {
    use passmap_graph::check::{
        Category, Check, CheckError, Divergence, Evidence, Expectation, Finding, Report, Settings, Side,
        Tracer, same_corpus,
    };

    members!(Category, variants: Miscompile Failure Audit Expectation Instructions Passes Edits Size
        Interaction Metadata Pipeline);
    members!(Divergence, fields: function pass);
    members!(Evidence, fields: in_baseline folder file function commands views, items: script witness);
    members!(Finding, fields: category pass summary details evidence);
    members!(Report, fields: baseline candidate passes programs regressions improvements changes
        expectations_met expectations_failed notes, items: locate headline regressions_by_pass);
    members!(Side, fields: llvm build plugins opt_flags);
}

mod graph_check_render {
    use passmap_graph::check::render::{Length, junit, markdown, text};

    members!(Length, variants: Short Full);
}

mod graph_embedded {
    use passmap_graph::embedded::{Embedded, serve};
}

mod graph_export {
    use passmap_graph::export::{ImportFiles, csv, cypher, dot, graphml};
}

mod graph_findings {
    use passmap_graph::findings::{
        Finding, NEGLIGIBLE, Part, Topic, count, describe, failure_verb, findings, grouped, headlines,
    };

    members!(Finding, fields: topic parts edge);
    members!(Part, variants: Text Pass Program);
    members!(Topic, variants: Failures Enablers Blockers Worth Slowdowns Audit LeastWorth Order Analyses,
        items: title);
}

mod graph_model {
    use passmap_graph::model::{
        AuditFinding, AuditKind, Cost, Dependency, DependencyKind, Effect, FORMAT_VERSION, Failure,
        FailureKind, FileRecord, Interaction, Map, ModuleTrace, Pass, Pipeline, Program, Provenance,
        Relation, Stages, Step, ToolchainRecord, Traces, Unresolved, View, ViewRow, Witness,
    };

    members!(AuditFinding, fields: kind pass analysis recomputations detail);
    members!(AuditKind, variants: FalsePreserve SeenNotDeclared DeclaredNotSeen CouldPreserve);
    members!(Cost, fields: instructions spread cycles ir_size text_size compile_seconds peak_memory
        wall_seconds wall_interval);
    members!(Dependency, fields: kind from to declared observed cached_only conditional via file line);
    members!(DependencyKind, variants: Requires Preserves Invalidates);
    members!(Effect, fields: pass program distance functions size_change speedup ablation spread payback
        alone ablated);
    members!(Failure, fields: kind program pass after message commands);
    members!(FailureKind, variants: Crash Timeout OutOfMemory InvalidIr Nondeterministic Miscompile
        BadInput);
    members!(FileRecord, fields: path digest);
    members!(Interaction, fields: relation from to amount functions of better_first witness);
    members!(Map, fields: format_version provenance passes dependencies interactions witnesses programs
        effects pipelines traces failures audit unresolved notes, items: dependents);
    members!(ModuleTrace, fields: program module skipped functions calls);
    members!(Pass, fields: id name class level analysis file line description pipeline functions_changed
        idempotent edit_kinds speedup ablation, items: id_for);
    members!(Pipeline, fields: name text steps);
    members!(Program, fields: name digest functions size base o3 not_measured);
    members!(Provenance, fields: passmap_version stages toolchain plugins opt_flags base passes inputs
        strip_optnone sources counter shard);
    members!(Relation, variants: Enables Undoes Subsumes Blocks Conflicts OrderMatters IndependentOf, items:
        ALL name amount_name is_symmetric);
    members!(Stages, fields: extract observe interact measure);
    members!(Step, fields: pass text adaptors functions_changed distance);
    members!(ToolchainRecord, fields: version opt build);
    members!(Traces, fields: pipeline modules);
    members!(Unresolved, fields: file line message);
    members!(View, fields: title distance edit_kinds rows omitted);
    members!(Witness, fields: id file program function size commands views);
}

mod graph_neo4j {
    use passmap_graph::neo4j::{DEFAULT_NAME, Loaded, Login, Neo4j, Neo4jError, Remote};
}

mod graph_pair {
    use passmap_graph::pair::{Alone, PairFacts, Related, kinds_sentence};

    members!(Alone, fields: id name functions_changed edits edit_kinds idempotent sentence);
    members!(PairFacts, fields: passes relations failures, items: of);
    members!(Related, fields: relation from to amount functions of better_first sentence witness);
}

mod graph_schema {
    use passmap_graph::schema::{EDGES, Kind, NODES, PASS_LABELS, describe};
}

#[test]
fn the_cache_and_files_work_by_their_old_paths() {
    use passmap_llvm::{Cache, Digest, Error, files};

    let folder = tempfile::tempdir().unwrap();
    let (cache, key) = (Cache::at(folder.path().join("cache")), Digest::of("a").and("b"));
    cache.put(key, &7u32);
    assert_eq!(cache.get::<u32>(key), Some(7));
    assert_eq!(cache.get_or(key, || Err::<u32, _>("computed again")), Ok(7));

    let path = folder.path().join("note.txt");
    files::write_atomic(&path, "four").unwrap();
    assert_eq!(files::read_text(&path, 4).unwrap(), "four");
    let too_long: Result<String, Error> = files::read_text(&path, 3);
    assert!(too_long.unwrap_err().to_string().contains("note.txt"));
}
