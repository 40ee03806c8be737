//! Shrinks a function that a change fires in, or makes worse, to a lit test that only the candidate passes.

use heck::ToKebabCase;
use passmap_ir::Module;
use passmap_llvm::follow::Verdict;
use passmap_llvm::{EditedPipeline, Fault};
use passmap_support::Cache;

use super::arm::{Output, below};
use super::causes::{Cause, root};
use super::{Arm, Firing, Runs, diff_outputs};
use crate::reducer::hazards::Hazards;
use crate::reducer::lit::{self, Invocation};
use crate::reducer::{self, ReduceError};

/// What the test has to show.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aim {
    Pattern(String),
    /// The most frequent pattern of the function, or of the one that it follows.
    Cause,
    /// That the function ends worse.
    Regression,
}

#[non_exhaustive]
pub struct LitTest {
    pub function: String,
    pub text: String,
    /// Of the module in it.
    pub instructions: usize,
}

/// Two arms on one input.
struct Trial {
    outputs: [Output; 2],
    modules: [Module; 2],
}

struct Claim<'a> {
    arms: [Arm; 2],
    function: &'a str,
    /// `None` for a regression.
    pattern: Option<&'a str>,
}

/// `None` if the function does not show it alone, or not in a way that FileCheck can see. Both sides must read `module`.
pub fn reduce(
    arms: [&Arm; 2],
    module: &[u8],
    function: &str,
    aim: &Aim,
) -> Result<Option<LitTest>, ReduceError> {
    let Some(trial) = Trial::of(arms, module) else { return Ok(None) };
    let (causes, firings) =
        trial.inspect(arms, module, |runs| (runs.causes(), runs.firings().unwrap_or_default().0));
    let cause = causes.get(function).map(|own| if *aim == Aim::Cause { root(&causes, own) } else { own });
    let function = cause.map_or(function, |it| &it.function);
    let pattern = match aim {
        Aim::Pattern(pattern) => Some(pattern.as_str()),
        Aim::Regression => None,
        Aim::Cause => {
            match firings.iter().find(|it| it.function == function).and_then(|it| it.patterns.first()) {
                Some((pattern, _)) => Some(pattern.as_str()),
                None => return Ok(None),
            }
        }
    };
    let mut starts = Vec::new();
    if let Some(cause) = cause.filter(|_| pattern.is_some()) {
        let start = trial.at_step(arms, module, cause).ok().flatten();
        let pipelines = alone(arms, cause).into_iter().chain([arms.map(Arm::clone)]);
        starts.extend(pipelines.filter_map(|arms| Some((arms, start.clone()?))));
    }
    let start = trial.cutout(arms[0], module, function).ok().flatten();
    starts.extend(start.into_iter().chain([module.to_vec()]).map(|start| (arms.map(Arm::clone), start)));
    for (arms, start) in starts {
        if let Some(test) = (Claim { arms, function, pattern }).reduce(&start)? {
            return Ok(Some(test));
        }
    }
    Ok(None)
}

/// The arms that run only the step, as they are and with the flags that stand in for the pipeline's thresholds.
fn alone(arms: [&Arm; 2], cause: &Cause) -> Vec<[Arm; 2]> {
    let arm = |side: usize, is_flagged: bool| {
        let flags = if is_flagged { arms[side].stepped.flags() } else { &[] };
        let opt = arms[side].opt.with_flags(flags).ok()?;
        let text = match &cause.slots[side] {
            Some(slot) => {
                opt.nest(&slot.alone()).or_else(|_| opt.nest(&likely_name(&slot.pass.name))).ok()?.to_string()
            }
            None => String::new(),
        };
        Some(Arm::new(&opt, EditedPipeline::as_written(&text)))
    };
    [false, true]
        .into_iter()
        .filter_map(|is_flagged| Some([arm(0, is_flagged)?, arm(1, is_flagged)?]))
        .collect()
}

/// A plugin's pass in a standard pipeline goes by its class, such as `ns::LatePeepholePass` for `late-peephole`.
fn likely_name(class: &str) -> String {
    let class = class.rsplit("::").next().unwrap_or(class);
    class.strip_suffix("Pass").unwrap_or(class).to_kebab_case()
}

impl Trial {
    fn of(arms: [&Arm; 2], module: &[u8]) -> Option<Self> {
        let run = |side: usize| arms[side].run(module, false, None, &Cache::none()).ok();
        let outputs = [run(0)?, run(1)?];
        let [old, new] = outputs.each_ref().map(|it| passmap_ir::parse(it.text.as_str()).ok());
        Some(Self { modules: [old?, new?], outputs })
    }

    fn inspect<T>(&self, arms: [&Arm; 2], module: &[u8], ask: impl FnOnce(Runs) -> T) -> T {
        ask(Runs {
            arms,
            inputs: [module; 2],
            journals: self.outputs.each_ref().map(|it| it.journal.as_ref()),
            caches: [&Cache::none(); 2],
            outputs: Some((&self.modules, &diff_outputs(&self.modules))),
            is_of_a_build: false,
            weighs: false,
        })
    }

    /// The function just before its step, with its callees if the step looks at them.
    fn at_step(&self, arms: [&Arm; 2], module: &[u8], cause: &Cause) -> Result<Option<Vec<u8>>, Fault> {
        let ((side, moment), mut found) = (cause.before(), None);
        let Some(journal) = &self.outputs[side].journal else { return Ok(None) };
        let mut names = below(journal, [cause.function.as_str()].into_iter());
        names.truncate(if cause.is_interprocedural() { usize::MAX } else { 1 });
        arms[side].visit(module, journal, [moment].into(), None, |run, _| {
            run.isolate(&Vec::from_iter(names.iter().map(String::as_str))).map(|it| found = Some(it))
        })?;
        Ok(found)
    }

    /// The untouched function with all that it reaches.
    fn cutout(&self, arm: &Arm, module: &[u8], function: &str) -> Result<Option<Vec<u8>>, Fault> {
        let Some(journal) = &self.outputs[0].journal else { return Ok(None) };
        let names = below(journal, [function].into_iter());
        let names = Vec::from_iter(names.iter().map(String::as_str));
        arm.opt.session(module).follow(&EditedPipeline::as_written(""), |run| run.isolate(&names))
    }
}

impl Claim<'_> {
    fn reduce(&self, start: &[u8]) -> Result<Option<LitTest>, ReduceError> {
        // Only the older LLVM writes what both can read.
        let majors = self.arms.each_ref().map(|arm| arm.opt.toolchain().major());
        let opt = &self.arms[usize::from(majors[1] < majors[0])].opt;
        let Ok(whole) = opt.session(start).text("") else { return Ok(None) };
        let Some(most) = self.hazards_if_shown(&whole) else { return Ok(None) };
        let holds = |module: &str| {
            self.hazards_if_shown(module)
                .is_some_and(|own| own.iter().zip(most).all(|(own, most)| own.are_within(most)))
        };
        Ok(reducer::smaller_first(opt, whole, holds)?.into_iter().find_map(|module| self.written_up(module)))
    }

    /// Those of the module and of both outputs.
    fn hazards_if_shown(&self, text: &str) -> Option<[Hazards; 3]> {
        let (arms, input) = (self.arms.each_ref(), passmap_ir::parse(text).ok()?);
        input.function(self.function)?;
        let trial = Trial::of(arms, text.as_bytes())?;
        let [old, new] = trial.modules.each_ref().map(|it| it.function(self.function));
        (old?.fingerprint() != new?.fingerprint()).then_some(())?;
        let (firings, _) = trial
            .inspect(arms, text.as_bytes(), |runs| Runs { weighs: self.pattern.is_none(), ..runs }.firings())
            .ok()?;
        firings
            .iter()
            .any(|it| self.is_shown_by(it))
            .then(|| [&input, &trial.modules[0], &trial.modules[1]].map(Hazards::of))
    }

    fn is_shown_by(&self, firing: &Firing) -> bool {
        match self.pattern {
            Some(pattern) => {
                firing.function == self.function && firing.patterns.iter().any(|it| it.0 == pattern)
            }
            None => (firing.ends.iter().filter(|end| end.function == self.function))
                .any(|end| end.weights.is_some_and(|[old, new]| new.against(old) == Verdict::Worse)),
        }
    }

    /// From what plain `opt` makes of the module. The baseline gets a RUN line if the candidate's `opt` can stand for it.
    fn written_up(&self, module: String) -> Option<LitTest> {
        let input = passmap_ir::parse(module.as_str()).ok()?;
        let spelling = input.function(self.function)?.spelling();
        let [old, new] = self.arms.each_ref().map(|Arm { opt, pipeline, .. }| {
            let text = opt.text_with_flags(module.as_bytes(), pipeline.text(), pipeline.flags()).ok()?;
            let passes = Some(pipeline.text()).filter(|it| !it.is_empty()).unwrap_or("verify");
            Some((
                [&opt.arguments()[..], pipeline.flags()].concat(),
                passes,
                lit::definition_with_attributes(&text, spelling),
            ))
        });
        let ran = [("CHECK", new?), ("BASELINE", old?)];
        let mut runs = ran.each_ref().map(|(prefix, (flags, pipeline, printed))| Invocation {
            prefix,
            flags,
            pipeline,
            printed,
            is_strict: false,
        });
        let tell_apart = |runs: &[Invocation; 2]| lit::tell_apart(runs, spelling);
        if !tell_apart(&runs) {
            runs.iter_mut().for_each(|run| run.is_strict = true);
            tell_apart(&runs).then_some(())?;
        }
        let has_one_build = self.arms[0].opt.build() == self.arms[1].opt.build();
        let comment = match self.pattern {
            Some(pattern) => format!("Against the baseline: {pattern}."),
            None => {
                "The candidate leaves this function larger or more costly than the baseline does.".to_owned()
            }
        };
        Some(LitTest {
            function: self.function.to_owned(),
            text: lit::test(&module, spelling, &[comment], &runs[..1 + usize::from(has_one_build)]),
            instructions: input.instruction_count(),
        })
    }
}
