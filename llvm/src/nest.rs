//! Turns what a user writes into what `opt` runs: checks the names and adds the adaptors.
//!
//! Each pass is put in the adaptors of its own level, so `instcombine,inline` runs one over the whole
//! module and then the other. Neighbours that need the same adaptor share it, as they do in `opt`.

use std::collections::BTreeSet;

use passmap_support::suggest;

use crate::pipeline::is_alias;
use crate::{Element, Error, Leaf, Level, Opt, Pass, Pipeline};

/// Steps of a standard pipeline that transform nothing.
const BOOKKEEPING: [&str; 3] = ["require", "invalidate", "verify"];

/// Loop passes that abort without MemorySSA, or that -O3 runs with it.
const WITH_MEMORY_SSA: [&str; 5] =
    ["licm", "lnicm", "loop-instsimplify", "loop-simplifycfg", "simple-loop-unswitch"];

impl Opt {
    /// The user's pipeline with its adaptors, checked by `opt`. `none` is the empty pipeline, and `O3`
    /// or `-O3` is short for `default<O3>`.
    pub fn nest(&self, text: &str) -> Result<Pipeline, Error> {
        if text.trim().eq_ignore_ascii_case("none") {
            return Ok(Pipeline::default());
        }
        let nested = self.nest_at(&Pipeline::parse(text)?, Level::Module)?;
        let refused = |reason| {
            self.toolchain()
                .missing_level(&nested.to_string())
                .unwrap_or(Error::BadPass { text: text.to_owned(), reason })
        };
        self.check(&nested.to_string()).map_err(refused)?;
        Ok(nested)
    }

    /// The passes of a `--passes` list. Without one: the distinct passes of `default<O3>`, each with
    /// the parameters of its first appearance. In a list, `default<O3>` stands for those too.
    pub fn passes(&self, list: Option<&str>) -> Result<Vec<Pass>, Error> {
        self.listed_passes(list.unwrap_or("default<O3>"), |pass| pass.name.clone())
    }

    /// As [`Self::passes`], but a standard pipeline stands for each set of parameters that it uses.
    pub fn pass_variants(&self, list: &str) -> Result<Vec<Pass>, Error> {
        self.listed_passes(list, Element::head)
    }

    /// Of the passes of a standard pipeline that have one `key`, the first is taken.
    fn listed_passes(&self, text: &str, key: fn(&Element) -> String) -> Result<Vec<Pass>, Error> {
        let mut passes = Vec::new();
        for leaf in Pipeline::parse(text)?.leaves() {
            let element = with_shorthand(leaf.pass);
            let is_standard = is_alias(&element);
            let listed = match is_standard {
                true => self.distinct_passes(&self.expand(&element.head())?, key),
                false => vec![self.pass(&element, leaf.adaptors.last().copied())?],
            };
            for mut pass in listed {
                if passes.iter().all(|earlier: &Pass| earlier.pipeline != pass.pipeline) {
                    if let Some(first) =
                        passes.iter().find(|it| it.name == pass.name && it.level == pass.level)
                    {
                        let is_free = |name: &String| is_standard && passes.iter().all(|it| it.name != *name);
                        let whole = if pass.text == pass.name {
                            format!("{}<>", pass.name)
                        } else {
                            pass.text.clone()
                        };
                        pass.name = short_name(&pass, first).filter(is_free).unwrap_or(whole);
                    }
                    // A short name gives way to a pass that is written just so.
                    for earlier in
                        passes.iter_mut().filter(|it| (&it.name, it.level) == (&pass.name, pass.level))
                    {
                        earlier.name.clone_from(&earlier.text);
                    }
                    passes.push(pass);
                }
            }
        }
        let bad = |text: &str, reason| Error::BadPass { text: text.to_owned(), reason };
        if passes.is_empty() {
            return Err(bad(text, "it names no pass; give a list such as `sroa,licm`".to_owned()));
        }
        let all: Vec<&str> = passes.iter().map(|pass| pass.pipeline.as_str()).collect();
        if self.check(&all.join(",")).is_err() {
            for pass in &passes {
                self.check(&pass.pipeline)
                    .map_err(|reason| bad(&pass.text, reason + &self.parameter_hint(pass)))?;
            }
        }
        Ok(passes)
    }

    /// One pass in its adaptors. A pass that LLVM does not list costs a few runs of `opt` to find its level.
    pub fn pass(&self, element: &Element, adaptor: Option<&Element>) -> Result<Pass, Error> {
        let context = adaptor.and_then(Element::inner_level).unwrap_or(Level::Module);
        let level = self.level_of(element, context)?;
        let element = self.with_safe_defaults(element);
        let loop_adaptor = adaptor.filter(|_| context == Level::Loop).map(|adaptor| adaptor.name.as_str());
        let mut nested = Vec::new();
        append(
            &mut nested,
            &adaptors(Level::Module, level, loop_adaptor.unwrap_or(loop_adaptor_of(&element))),
            &element,
        );
        Ok(Pass {
            name: element.name.clone(),
            text: element.head(),
            level,
            pipeline: Pipeline(nested).to_string(),
        })
    }

    fn distinct_passes(&self, pipeline: &Pipeline, key: fn(&Element) -> String) -> Vec<Pass> {
        let mut seen = BTreeSet::new();
        let is_new =
            |leaf: &&Leaf| !BOOKKEEPING.contains(&leaf.pass.name.as_str()) && seen.insert(key(leaf.pass));
        // A step that is printed by its class cannot be run alone.
        let alone = |leaf: &Leaf| self.pass(leaf.pass, leaf.adaptors.last().copied()).ok();
        pipeline.leaves().iter().filter(is_new).filter_map(alone).collect()
    }

    fn nest_at(&self, pipeline: &Pipeline, context: Level) -> Result<Pipeline, Error> {
        let mut nested = Vec::new();
        // Only adaptors that are added here are shared: the user's own stay as they were written.
        let mut loose = Vec::new();
        for element in &pipeline.0 {
            let element = with_shorthand(element);
            let (level, element) = match (&element.inner, element.inner_level()) {
                (None, _) => (self.level_of(&element, context)?, self.with_safe_defaults(&element)),
                (Some(inner), Some(inside)) => {
                    let host = match (element.name.as_str(), inside) {
                        ("devirt", _) => Level::Cgscc,
                        (_, Level::Loop) => Level::Function.max(context),
                        _ => context,
                    };
                    (host, element.around(self.nest_at(inner, inside)?))
                }
                (Some(inner), None) => (context, element.around(self.nest_at(inner, context)?)),
            };
            match adaptors(context, level, loop_adaptor_of(&element)).as_slice() {
                [] => nested.extend(loose.drain(..).chain([element])),
                path => append(&mut loose, path, &element),
            }
        }
        nested.append(&mut loose);
        Ok(Pipeline(nested))
    }

    /// The largest level, no larger than `context`, at which LLVM or a plugin knows the pass.
    fn level_of(&self, element: &Element, context: Level) -> Result<Level, Error> {
        let (catalog, head) = (self.catalog(), element.head());
        let listed: Vec<Level> = match element.name.as_str() {
            _ if is_alias(element) => vec![Level::Module],
            "require" | "invalidate" if head != "invalidate<all>" => {
                let named = |entry: &&crate::Entry| {
                    entry.analysis && Some(&entry.name) == element.parameters.as_ref()
                };
                catalog.entries().iter().filter(named).map(|entry| entry.level).collect()
            }
            name => catalog
                .passes_named(&head)
                .chain(catalog.passes_named(name))
                .map(|entry| entry.level)
                .collect(),
        };
        if let Some(&level) = listed.iter().find(|&&level| level >= context) {
            return Ok(level);
        }
        if let Some(level) = listed.first() {
            let reason = format!("it is a {} pass; move it out of `{}(...)`", level.name(), context.name());
            return Err(Error::BadPass { text: head, reason });
        }
        // An adaptor also takes the passes of smaller levels, so the smallest that accepts it is its own.
        let accepts = |level: &Level| {
            let mut probe = Vec::new();
            append(&mut probe, &adaptors(Level::Module, *level, "loop"), element);
            self.check(&format!("module({})", Pipeline(probe))).is_ok()
        };
        Level::ALL.into_iter().rev().find(accepts).ok_or_else(|| self.unknown(element))
    }

    /// Alone, `instcombine` aborts where one iteration reaches no fixpoint: a check meant for LLVM's tests.
    fn with_safe_defaults(&self, element: &Element) -> Element {
        const RELAXED: &str = "no-verify-fixpoint";
        let given = element.parameters.as_deref().unwrap_or_default();
        let checks =
            self.catalog().passes_named(&element.name).any(|e| e.parameters.iter().any(|p| p == RELAXED));
        if !checks || given.contains("verify-fixpoint") {
            return element.clone();
        }
        let parameters: Vec<&str> = given.split(';').filter(|p| !p.is_empty()).chain([RELAXED]).collect();
        Element { parameters: Some(parameters.join(";")), ..element.clone() }
    }

    fn unknown(&self, element: &Element) -> Error {
        let entries = self.catalog().entries();
        let passes = entries.iter().filter(|entry| !entry.analysis).map(|entry| entry.name.as_str());
        let hint = if entries.iter().any(|entry| entry.analysis && entry.name == element.name) {
            "that is an analysis, which passes ask for by themselves".to_owned()
        } else if let Some(nearest) = suggest(&element.name, passes) {
            format!("did you mean `{nearest}`?")
        } else {
            format!(
                "`{} -print-passes` lists them, and a plugin's needs --plugin",
                self.toolchain().opt().display()
            )
        };
        Error::UnknownPass { name: element.head(), version: self.toolchain().version().to_owned(), hint }
    }

    fn parameter_hint(&self, pass: &Pass) -> String {
        match self.catalog().passes_named(pass.bare_name()).find(|entry| entry.level == pass.level) {
            Some(entry) if entry.parameters.is_empty() => "; it takes no parameters".to_owned(),
            Some(entry) => format!("; it takes {}", entry.parameters.join(", ")),
            None => String::new(),
        }
    }
}

/// A variant's name with only the parameters that the `first` lacks, as `simplifycfg` has a dozen.
fn short_name(variant: &Pass, first: &Pass) -> Option<String> {
    let parameters =
        |pass: &Pass| Some(Pipeline::parse(&pass.text).ok()?.0.pop()?.parameters.unwrap_or_default());
    let (own, others) = (parameters(variant)?, parameters(first)?);
    let new = Vec::from_iter(
        own.split(';').filter(|it| !it.is_empty() && others.split(';').all(|other| other != *it)),
    );
    (!new.is_empty()).then(|| format!("{}<{}>", variant.name, new.join(";")))
}

fn with_shorthand(element: &Element) -> Element {
    match element.name.trim_start_matches('-') {
        level @ ("O0" | "O1" | "O2" | "O3" | "Os" | "Oz") => {
            Element { name: "default".to_owned(), parameters: Some(level.to_owned()), inner: None }
        }
        _ => element.clone(),
    }
}

pub(crate) fn loop_adaptor_of(pass: &Element) -> &'static str {
    if WITH_MEMORY_SSA.contains(&pass.name.as_str()) { "loop-mssa" } else { "loop" }
}

/// The adaptors that lead from one level down to another.
pub(crate) fn adaptors(from: Level, to: Level, loop_adaptor: &str) -> Vec<&str> {
    match to {
        _ if to <= from => vec![],
        Level::Loop if from < Level::Function => vec!["function", loop_adaptor],
        Level::Loop => vec![loop_adaptor],
        _ => vec![to.name()],
    }
}

/// Adds `element` inside the adaptors `path`, sharing those at the end of `sequence`.
fn append(sequence: &mut Vec<Element>, path: &[&str], element: &Element) {
    let Some((&adaptor, rest)) = path.split_first() else {
        return sequence.push(element.clone());
    };
    if sequence.last().is_none_or(|last| last.name != adaptor) {
        sequence.push(Element::adaptor(adaptor, Vec::new()));
    }
    if let Some(Element { inner: Some(inner), .. }) = sequence.last_mut() {
        append(&mut inner.0, rest, element);
    }
}
