//! Puts traces of -O3 into a map, and reads them back to find where two maps' runs diverge.

use std::fmt::Write;

use passmap_map::model::{Map, ModuleTrace, Step};

use crate::trace::{self, Divergence, FunctionOutline, Mark, Outline, State, Total, Totals};

/// What [`trace::outline`] gave for one module.
#[derive(Clone, Debug)]
pub struct Traced {
    pub program: String,
    pub module: String,
    pub outline: Result<Outline, String>,
}

/// Stores the traces, notes the modules that have none, and [tallies](tally_traces) them.
pub fn add_traces(map: &mut Map, traced: impl IntoIterator<Item = Traced>) {
    for Traced { program, module, outline } in traced {
        let mut saved = ModuleTrace { program, module, ..ModuleTrace::default() };
        match outline {
            Ok(outline) => {
                map.traces.pipeline = outline.pipeline;
                for (name, function) in outline.functions {
                    saved.functions.insert(name.clone(), encode(&function));
                    saved.calls.extend((!function.calls.is_empty()).then_some((name, function.calls)));
                }
            }
            Err(reason) => {
                map.notes.push(format!("-O3 was not traced on `{}`: {reason}.", saved.module));
                saved.skipped = Some(reason);
            }
        }
        map.traces.modules.push(saved);
    }
    tally_traces(map);
}

/// Sorts the stored traces, and sets what each step of the pipeline `O3` changed over all of them.
pub fn tally_traces(map: &mut Map) {
    let traces = &mut map.traces;
    traces.modules.sort_by(|a, b| (&a.program, &a.module).cmp(&(&b.program, &b.module)));
    let Some(pipeline) = map.pipelines.iter_mut().find(|it| it.name == "O3" && it.text == traces.pipeline)
    else {
        return;
    };
    let mut totals = Totals::new();
    for (name, text) in traces.modules.iter().flat_map(|module| &module.functions) {
        decode(text).iter().for_each(|function| function.add_to(&mut totals, name));
    }
    let Ok(parsed) = passmap_llvm::Pipeline::parse(&traces.pipeline) else { return };
    // The steps are the leaves in order, though some leaves may be left out.
    let mut leaves = parsed.positions();
    for step in &mut pipeline.steps {
        if let Some((position, _)) = leaves.find(|(_, leaf)| leaf.pass.head() == step.text) {
            set_total(step, totals.get(&position).copied());
        }
    }
}

/// `None` for a step that changed nothing.
pub(super) fn set_total(step: &mut Step, total: Option<Total>) {
    let Total { functions, distance } = total.unwrap_or_default();
    // It changed the module in some way that neither number counts, so it must not pass for idle.
    let is_uncounted = total == Some(Total::default());
    (step.functions_changed, step.distance) = (Some(functions), (!is_uncounted).then_some(distance));
}

/// The states of the functions in a module's stored trace, unless it was skipped or is damaged.
pub fn saved_outline(map: &Map, program: &str, module: &str) -> Option<Outline> {
    let saved = map.traces.modules.iter().find(|it| it.program == program && it.module == module)?;
    let function = |(name, text): (&String, &String)| {
        let calls = saved.calls.get(name).cloned().unwrap_or_default();
        Some((name.clone(), FunctionOutline { calls, ..decode(text)? }))
    };
    let functions = saved.functions.iter().map(function).collect::<Option<_>>()?;
    saved
        .skipped
        .is_none()
        .then(|| Outline { pipeline: map.traces.pipeline.clone(), functions }.without_other_changes())
}

/// The functions of a program that -O3 leaves differently in two maps, each with the name of its module,
/// the earliest cause first. Modules that either map did not trace are passed over.
pub fn program_divergences(baseline: &Map, candidate: &Map, program: &str) -> Vec<(String, Divergence)> {
    let mut found = Vec::new();
    for saved in candidate.traces.modules.iter().filter(|saved| saved.program == program) {
        let outlines = [baseline, candidate].map(|map| saved_outline(map, program, &saved.module));
        if let [Some(old), Some(new)] = outlines {
            let lasting = trace::divergences(&old, &new).into_iter().filter(|it| it.lasting.is_some());
            found.extend(lasting.map(|divergence| (saved.module.clone(), divergence)));
        }
    }
    found.sort_by_key(|(_, divergence)| divergence.order());
    found
}

fn encode(function: &FunctionOutline) -> String {
    let mut text = format!("{:x}:{}", function.start.fingerprint, function.start.size);
    for Mark { position, lap, outside, unlisted, after, distance } in &function.marks {
        let lap = if *lap == 0 { String::new() } else { format!(".{lap}") };
        let outside = if *outside { "^" } else { "" };
        let _ = write!(text, " {outside}{position}{lap}:{:x}:{}:{distance}", after.fingerprint, after.size);
        text.extend(unlisted.iter().map(|pass| format!(":{}", pass.replace(' ', ""))));
    }
    text
}

fn decode(text: &str) -> Option<FunctionOutline> {
    let state = |fingerprint: &str, size: &str| {
        Some(State { fingerprint: u64::from_str_radix(fingerprint, 16).ok()?, size: size.parse().ok()? })
    };
    let mark = |word: &str| {
        let mut fields = word.splitn(5, ':');
        let place = fields.next()?;
        let (position, lap) = place.split_once('.').unwrap_or((place, "0"));
        Some(Mark {
            position: position.trim_start_matches('^').parse().ok()?,
            outside: position.starts_with('^'),
            lap: lap.parse().ok()?,
            after: state(fields.next()?, fields.next()?)?,
            distance: fields.next()?.parse().ok()?,
            unlisted: fields.next().map(str::to_owned),
        })
    };
    let mut words = text.split(' ');
    let (fingerprint, size) = words.next()?.split_once(':')?;
    let marks = words.map(mark).collect::<Option<_>>()?;
    Some(FunctionOutline { calls: Vec::new(), start: state(fingerprint, size)?, marks })
}

#[cfg(test)]
mod tests {
    use passmap_map::model::Pipeline;

    use super::*;

    const PIPELINE: &str = "require<x>,function(sroa,loop(licm),sroa)";
    const SAVED: &str = "a1:9 1:b2:7:2 2:c3:8:1:lcssa 2:d4:8:3 2.1:e5:8:1 ^3:0:0:1";

    #[test]
    fn a_saved_trace_reads_back_and_is_tallied_by_position() {
        let function = FunctionOutline { calls: vec!["g".into()], ..decode(SAVED).unwrap() };
        assert_eq!((function.marks[3].lap, function.marks[1].unlisted.as_deref()), (1, Some("lcssa")));
        let outline = Outline { pipeline: PIPELINE.into(), functions: [("f".into(), function)].into() };
        let steps = ["sroa", "licm", "sroa"].map(|text| Step { text: text.into(), ..Step::default() }).into();
        let pipelines = vec![Pipeline { name: "O3".into(), text: PIPELINE.into(), steps }];
        let mut map = Map { pipelines, ..Map::default() };
        let traced = |module: &str, outline| Traced { program: "p".into(), module: module.into(), outline };
        add_traces(&mut map, [traced("b.c", Err("it crashed".into())), traced("a.c", Ok(outline.clone()))]);

        assert_eq!(map.traces.modules[0].functions["f"], SAVED);
        assert_eq!(saved_outline(&map, "p", "a.c"), Some(outline));
        assert_eq!(saved_outline(&map, "p", "b.c"), None);
        assert_eq!(map.notes, ["-O3 was not traced on `b.c`: it crashed."]);
        let totals: Vec<_> =
            map.pipelines[0].steps.iter().map(|it| it.functions_changed.zip(it.distance)).collect();
        assert_eq!(totals, [Some((1, 2)), Some((1, 4)), Some((1, 1))]);
        assert_eq!(decode("a1:9 1:b2"), None);
    }

    #[test]
    fn a_step_that_changed_no_function_s_state_is_not_idle() {
        let text = "inferattrs,globaldce,reassociate,globalopt,dce";
        let saved =
            [("f", "a1:9 2:a1:9:0"), ("puts", "0:0 0:0:0:1"), (Outline::GLOBALS, "0:0 1:0:0:2 3:0:0:0")];
        let functions = saved.map(|(name, text)| (name.to_owned(), decode(text).unwrap())).into();
        let steps = text.split(',').map(|text| Step { text: text.into(), ..Step::default() }).collect();
        let pipelines = vec![Pipeline { name: "O3".into(), text: text.into(), steps }];
        let mut map = Map { pipelines, ..Map::default() };
        let outline = Ok(Outline { pipeline: text.into(), functions });
        add_traces(&mut map, [Traced { program: "p".into(), module: "a.c".into(), outline }]);

        let row = |step: &Step| (step.functions_changed.unwrap(), step.distance, step.is_idle());
        assert_eq!(
            map.pipelines[0].steps.iter().map(row).collect::<Vec<_>>(),
            [
                (1, Some(1), false),
                (0, Some(2), false),
                (1, Some(0), false),
                (0, None, false),
                (0, Some(0), true)
            ]
        );
        // A map from before such marks compares as equal.
        let states = saved_outline(&map, "p", "a.c").unwrap().functions;
        assert_eq!(states, [("f".to_owned(), decode("a1:9").unwrap())].into());
    }
}
