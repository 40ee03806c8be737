//! The passes that a search may use, and the preferences that it starts with.
//!
//! The list names what is allowed, so a pass that a later LLVM adds stays out until someone has read
//! it. Left out is all that changes behaviour or the module's interface (`internalize`, `lower-invoke`,
//! `lower-atomic`, `strip`, sanitizers, profiling), assumes the whole program (`lto<..>`,
//! `wholeprogramdevirt`), or belongs to a back end. What a toolchain lacks is dropped when a search starts.
//!
//! A search is drawn to miscompiles, as they often shrink code, so passes that break real programs stay out
//! too. Those are `attributor`, `attributor-cgscc` and `unify-loop-exits`; `docs/review.md` has their faults.
//! `fix-irreducible` is written for GPU back ends.

use crate::Objective;

/// Whole standard pipelines, and the halves that have names: `thinlto-pre-link` stops before the
/// vectorisers and the unroller, and `function-simplification` is what follows each inlining.
pub const PIPELINES: &str = "
    default<O1> default<O2> default<O3> default<Os> default<Oz>
    thinlto-pre-link<O3> thinlto-pre-link<Oz> scc-oz-module-inliner
    function(function-simplification<O1>) function(function-simplification<O3>)
    function(function-simplification<Oz>)";

/// Transformations that are meant to keep behaviour when run alone, with their useful parameters.
pub const PASSES: &str = "
    always-inline attributor-light called-value-propagation constmerge deadargelim
    elim-avail-extern globaldce globalopt hotcoldsplit inferattrs ipsccp ipsccp<no-func-spec> iroutliner
    loop-extract mergefunc module-inline partial-inliner rel-lookup-table-converter rpo-function-attrs
    strip-dead-prototypes

    argpromotion function-attrs inline

    adce aggressive-instcombine alignment-from-assumptions assume-simplify bdce break-crit-edges
    callsite-splitting chr consthoist constraint-elimination correlated-propagation dce dfa-jump-threading
    div-rem-pairs dse early-cse early-cse<memssa> expand-memcmp flatten-cfg flattencfg
    float2int gvn gvn<no-pre> gvn<no-pre;no-load-pre> gvn<split-backedge-load-pre> gvn-hoist gvn-sink
    infer-alignment instcombine instcombine<max-iterations=4> instsimplify irce jump-table-to-switch
    jump-threading lcssa libcalls-shrinkwrap load-store-vectorizer loop-distribute loop-fusion
    loop-load-elim loop-simplify loop-sink loop-versioning lower-constant-intrinsics lower-expect
    lower-switch lowerswitch mem2reg memcpyopt mergeicmps mergereturn mldst-motion
    mldst-motion<split-footer-bb> move-auto-init nary-reassociate newgvn partially-inline-libcalls
    reassociate reg2mem scalarizer sccp separate-const-offset-from-gep
    separate-const-offset-from-gep<lower-gep> sink slp-vectorizer slsr speculative-execution sroa
    sroa<preserve-cfg> tailcallelim vector-combine

    simplifycfg
    simplifycfg<hoist-common-insts>
    simplifycfg<sink-common-insts>
    simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts>
    simplifycfg<no-keep-loops;forward-switch-cond;switch-range-to-icmp;switch-to-lookup>
    simplifycfg<no-keep-loops;no-speculate-blocks;bonus-inst-threshold=0>
    simplifycfg<no-keep-loops;bonus-inst-threshold=4>
    simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts;bonus-inst-threshold=16>

    loop-unroll<O3> loop-unroll<O3;runtime;partial;upperbound> loop-unroll<O3;no-runtime;partial>
    loop-unroll<O3;no-runtime;no-partial> loop-vectorize loop-vectorize<interleave-forced-only>

    canon-freeze indvars licm licm<no-allowspeculation> lnicm loop-bound-split loop-deletion loop-flatten
    loop-idiom loop-instsimplify loop-interchange loop-predication loop-reduce loop-rotate
    loop-rotate<no-header-duplication> loop-simplifycfg loop-unroll-and-jam loop-unroll-full
    loop-versioning-licm simple-loop-unswitch simple-loop-unswitch<nontrivial>";

/// A word of the preferences, and the step that it stands for.
pub const TIDY: (&str, &str) = ("tidy", "simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts>");

/// What tends to pay for an objective. Each phrase is a few of the steps above.
pub struct Preferences {
    /// Whole candidates for the first population.
    pub openings: &'static [&'static str],
    /// Drawn far more often than the other passes.
    pub favourites: &'static [&'static str],
    /// What often follows a new pass, so that its gain shows.
    pub cleanups: &'static [&'static str],
}

impl Preferences {
    pub fn of(objective: Objective) -> &'static Self {
        if objective == Objective::Instructions { &FOR_SPEED } else { &FOR_SIZE }
    }
}

/// The openings without `default<Oz>` leave out passes that trade instructions for speed, such as
/// `indvars`, and merge repeated code while its copies are still alike.
const FOR_SIZE: Preferences = Preferences {
    openings: &[
        "default<Oz> mergefunc iroutliner speculative-execution early-cse gvn-hoist newgvn gvn-sink \
         instcombine tidy",
        "lower-expect sroa early-cse instcombine tidy inferattrs ipsccp globalopt mergefunc iroutliner \
         gvn-sink gvn-hoist inline function-attrs sroa early-cse<memssa> correlated-propagation instcombine \
         tidy jump-threading gvn dse instcombine tidy deadargelim globaldce",
        "lower-expect sroa early-cse instcombine tidy mergefunc iroutliner gvn-sink gvn-hoist default<Oz> \
         gvn-hoist newgvn tidy",
        "lower-expect simplifycfg sroa early-cse ipsccp globalopt instcombine simplifycfg inline \
         function-attrs argpromotion sroa jump-threading correlated-propagation reassociate licm memcpyopt \
         gvn dse instcombine tidy deadargelim globaldce iroutliner gvn-hoist newgvn gvn-sink instcombine tidy",
        "mergefunc iroutliner tidy gvn-hoist gvn-sink default<Oz> newgvn tidy",
    ],
    favourites: &[
        "tidy",
        "gvn",
        "gvn<no-pre;no-load-pre>",
        "gvn-hoist",
        "gvn-sink",
        "newgvn",
        "inline",
        "instcombine",
        "iroutliner",
        "jump-threading",
        "correlated-propagation",
        "reassociate",
        "slp-vectorizer",
        "load-store-vectorizer instcombine",
        "speculative-execution early-cse",
        "break-crit-edges speculative-execution gvn-hoist early-cse",
        "mergereturn gvn-sink",
        "reg2mem gvn-sink tidy gvn-hoist sroa",
        "licm early-cse<memssa>",
        "loop-rotate",
        "simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts;bonus-inst-threshold=16>",
    ],
    cleanups: &["tidy", "instcombine tidy", "early-cse<memssa> instcombine tidy", "newgvn tidy"],
};

const FOR_SPEED: Preferences = Preferences {
    openings: &[
        "default<O3> default<O3>",
        "default<O3> loop-unroll<O3;runtime;partial;upperbound>",
        "thinlto-pre-link<O3> loop-unroll<O3;runtime;partial;upperbound> default<O3>",
        "thinlto-pre-link<O3> dfa-jump-threading default<O3>",
        "default<Oz> default<O3>",
        "module-inline default<O3>",
    ],
    favourites: &[
        "default<O3>",
        "loop-unroll<O3;runtime;partial;upperbound>",
        "loop-unroll<O3;no-runtime;partial>",
        "loop-rotate loop-vectorize instcombine",
        "loop-interchange loop-flatten loop-fusion",
        "dfa-jump-threading",
        "slp-vectorizer vector-combine",
        "separate-const-offset-from-gep slsr nary-reassociate early-cse",
        "loop-reduce",
        "sink",
        "gvn licm",
    ],
    cleanups: &["default<O3>", "instcombine simplifycfg", "early-cse<memssa> instcombine licm"],
};

#[cfg(test)]
mod tests {
    use super::*;

    /// A misspelt step would be dropped in silence, as one that the toolchain lacks is.
    #[test]
    fn moves_use_only_listed_steps() {
        let listed: Vec<&str> =
            [PIPELINES, PASSES, TIDY.0].into_iter().flat_map(str::split_whitespace).collect();
        let phrases = [FOR_SIZE, FOR_SPEED]
            .map(|preferences| [preferences.openings, preferences.favourites, preferences.cleanups]);
        for step in phrases.as_flattened().concat().iter().flat_map(|phrase| phrase.split_whitespace()) {
            assert!(listed.contains(&step), "{step}");
        }
        assert!(listed.contains(&TIDY.1));
    }
}
