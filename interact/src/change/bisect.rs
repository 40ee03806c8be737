//! Narrows a miscompile or a crash down to a module, a run of a step, and a function.
//!
//! The step is the first after which the program misbehaves. It may only draw on a wrong fact that an earlier one left.

use std::cell::RefCell;
use std::collections::HashMap;

use passmap_differ::{Options, Script, SymbolDiff, diff};
use passmap_ir::Module;
use passmap_llvm::{Fault, Pipeline};
use passmap_map::model::View;
use passmap_measure::{Bench, ProblemKind};
use passmap_programs::Compiled;
use passmap_support::Digest;
use serde::{Deserialize, Serialize};

use super::Arm;
use crate::pairs::view;
use crate::trace::{FailingStep, failing_step, plan};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Culprit {
    pub program: String,
    /// Whether it is the program that fails, and not `opt`.
    pub is_miscompile: bool,
    pub module: Option<String>,
    pub pass: Option<String>,
    pub position: Option<usize>,
    /// The least `-opt-bisect-limit` with which the program misbehaves.
    pub bisect_limit: Option<u64>,
    pub function: Option<String>,
    /// What that run of the step did to the function, or else to the module.
    pub diff: Option<View>,
    /// Where that function first differs between the sides: the pass and the pattern.
    pub first_difference: Option<(String, String)>,
    /// They write the module as it is just before that run, and just after it.
    pub commands: Vec<String>,
    /// Why it was narrowed no further.
    pub obstacle: Option<String>,
}

struct Search<'a> {
    bench: &'a Bench<'a>,
    verdicts: RefCell<HashMap<Digest, bool>>,
}

/// `good` is the other side, if its build is right. Otherwise the untouched modules stand in for it.
pub(crate) fn bisect(bench: &Bench, program: &str, bad: &Arm, good: Option<&Arm>) -> Culprit {
    let mut culprit = Culprit { program: program.to_owned(), is_miscompile: true, ..Culprit::default() };
    culprit.obstacle = Search { bench, verdicts: RefCell::default() }.narrow(bad, good, &mut culprit).err();
    culprit
}

/// The step at which plain `opt` crashes on a module, or after which the IR is invalid.
pub(crate) fn of_crash(arm: &Arm, input: &[u8], [program, module]: [&String; 2]) -> Option<Culprit> {
    let (opt, pipeline) =
        (arm.opt.with_flags(arm.pipeline.flags()).ok()?, Pipeline::parse(arm.pipeline.text()).ok()?);
    let FailingStep { position, pass, function } = failing_step(&opt, &pipeline, input).ok()??;
    Some(Culprit {
        program: program.clone(),
        module: Some(module.clone()),
        position: arm.step_at(position.index()).filter(|(name, _)| *name == pass).and_then(|it| it.1),
        pass: Some(pass),
        function,
        ..Culprit::default()
    })
}

impl Search<'_> {
    fn narrow(&self, bad: &Arm, good: Option<&Arm>, culprit: &mut Culprit) -> Result<(), String> {
        let inputs = self.bench.inputs(&bad.pipeline).ok_or("its modules cannot be compiled")?;
        let texts = |run: &dyn Fn(&[u8]) -> Result<String, Fault>| {
            inputs
                .iter()
                .map(|(_, it)| run(&it.bitcode))
                .collect::<Result<Vec<_>, _>>()
                .map_err(|it| it.message)
        };
        let after = |arm: &Arm| texts(&|module| Ok(arm.opt.session(module).edited_text(&arm.pipeline)?.0));
        let is_alike = |good: &&Arm| good.opt.toolchain().major() == bad.opt.toolchain().major();
        let (bads, goods) = (after(bad)?, good.filter(is_alike).map(after).and_then(Result::ok));
        let goods = goods.map_or_else(|| texts(&|module| bad.opt.session(module).text("")), Ok)?;
        let mixed =
            |count: usize| Vec::from_iter(bads[..count].iter().chain(&goods[count..]).map(String::as_str));
        if !self.fails(&mixed(bads.len()))? {
            return Err("it does not fail again, so it may depend on chance or on the counter".to_owned());
        }
        let index = first_failing(bads.len() as u64, |count| self.fails(&mixed(count as usize)))?.ok_or(
            "it fails without these passes too, so suspect `llc`, or undefined behaviour in the program",
        )? as usize
            - 1;
        culprit.module = Some(inputs[index].0.to_owned());
        let fails_with = |text: &str| {
            let mut modules = mixed(index);
            modules[index] = text;
            self.fails(&modules)
        };
        let [before, after] = find_step(bad, &inputs[index].1, &fails_with, culprit)?;
        let [before, after] =
            [before, after].map(|text| passmap_ir::parse(text).map_err(|it| it.to_string()));
        let (before, after) = (before?, after?);
        let function = find_function(&before, &after, &fails_with);
        culprit.function = function.clone().ok();
        let mut edits = diff(&before, &after, &Options::default());
        edits.retain(|it| function.as_ref().ok().is_none_or(|name| it.symbol().name() == name));
        culprit.diff = Some(view::of_module(String::new(), &before, &edits, "").saved());
        function.map(drop)
    }

    fn fails(&self, modules: &[&str]) -> Result<bool, String> {
        let key = modules.iter().fold(Digest::default(), Digest::and);
        if let Some(&known) = self.verdicts.borrow().get(&key) {
            return Ok(known);
        }
        let fails = match self.bench.check(modules) {
            Ok(()) => false,
            Err(problem) if problem.kind == ProblemKind::Miscompile => true,
            Err(problem) => {
                return Err(format!("a program between the two does not build: {}", problem.message));
            }
        };
        self.verdicts.borrow_mut().insert(key, fails);
        Ok(fails)
    }
}

type Test<'a> = &'a dyn Fn(&str) -> Result<bool, String>;

/// Returns the module without that run of the step, and with it.
fn find_step(
    arm: &Arm,
    input: &Compiled,
    fails_with: Test,
    culprit: &mut Culprit,
) -> Result<[String; 2], String> {
    let until = |limit| {
        let output = arm.run_until(&input.bitcode, limit).map_err(|fault| fault.message)?;
        let followed = output.and_then(|it| Some((it.text, it.journal?)));
        followed.ok_or_else(|| {
            "its step cannot be found without the probe; `passmap doctor` says what that lacks".to_owned()
        })
    };
    let limit = first_failing(until(u64::MAX)?.1.runs, |limit| fails_with(&until(limit)?.0))?
        .ok_or("it fails with the required passes alone, so suspect those, `llc`, or undefined behaviour")?;
    let ((before, _), (after, journal)) = (until(limit - 1)?, until(limit)?);
    let (step, class) = (arm.step_at(journal.last_run.0), journal.last_run.1);
    culprit.position = step.as_ref().and_then(|it| it.1);
    let unlisted = class.as_deref().map(|class| plan::canonicaliser(class).unwrap_or(class).to_owned());
    (culprit.pass, culprit.bisect_limit) = (unlisted.or(step.map(|it| it.0)), Some(limit));
    let command = |limit: u64, output: &str| {
        let flags = [arm.pipeline.flags(), &[format!("-opt-bisect-limit={limit}")]].concat();
        arm.opt.shell_text_with_flags(arm.pipeline.text(), &flags, "input.bc", output) + " 2>/dev/null"
    };
    culprit.commands =
        vec![input.shell_text("input.bc"), command(limit - 1, "good.ll"), command(limit, "bad.ll")];
    Ok([before, after])
}

/// Gives the module one changed symbol after another. A function with a new signature and its callers must go together.
fn find_function(before: &Module, after: &Module, fails_with: Test) -> Result<String, String> {
    let whole = diff(before, after, &Options::default());
    let pairs = Vec::from_iter(whole.symbols.iter().filter_map(|it| match it {
        SymbolDiff::Changed { before, after, .. } => Some([before, after]),
        _ => None,
    }));
    let mut functions = pairs.iter().map(|it| it[0]).filter(|it| it.has_body());
    if let (Some(only), None) = (functions.next(), functions.next()) {
        return Ok(only.name().to_owned());
    }
    let respelt =
        Vec::from_iter(pairs.iter().filter(|[old, new]| old.argument_count() != new.argument_count()));
    let is_tied = |symbol: &passmap_ir::Symbol| {
        let used = before.referenced_by(symbol);
        respelt.iter().any(|[old, _]| old.id() == symbol.id() || used.iter().any(|it| it.id() == old.id()))
    };
    let free = Vec::from_iter(pairs.iter().map(|it| it[0]).filter(|it| !is_tied(it)));
    let with_first = |count: u64| {
        let mut edits = diff(before, after, &Options::default());
        edits.retain(|it| match it {
            SymbolDiff::Changed { before, .. } => {
                free[count as usize..].iter().all(|later| later.id() != before.id())
            }
            other => matches!(other, SymbolDiff::Added(_)),
        });
        fails_with(&Script::new(before, after, &edits).apply(before).map_err(|error| error.to_string())?)
    };
    let together = "the step changes several functions, and they do not fail one by one".to_owned();
    if !with_first(free.len() as u64)? {
        return Err(together);
    }
    Ok(free[first_failing(free.len() as u64, with_first)?.ok_or(together)? as usize - 1].name().to_owned())
}

/// A number up to `last`, which fails, whose predecessor does not. `None` if 0 fails too.
fn first_failing(last: u64, fails: impl Fn(u64) -> Result<bool, String>) -> Result<Option<u64>, String> {
    if last == 0 || fails(0)? {
        return Ok(None);
    }
    let (mut good, mut bad) = (0, last);
    while good + 1 < bad {
        let middle = good.midpoint(bad);
        *(if fails(middle)? { &mut bad } else { &mut good }) = middle;
    }
    Ok(Some(bad))
}
