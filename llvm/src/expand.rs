//! Spells out aliases such as `default<O3>`, and gives plugins' passes in them their names.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::pipeline::is_alias;
use crate::{Element, Error, Leaf, Opt, Pass, Pipeline};

/// How Clang and GCC write the namespace of a class that is local to its file.
const ANONYMOUS: [&str; 2] = ["(anonymous namespace)::", "{anonymous}::"];

impl Opt {
    /// A standard pipeline as `opt` prints it; `level` is `O1`, `O2`, `O3`, `Os` or `Oz`.
    pub fn standard_pipeline(&self, level: &str) -> Result<Pipeline, Error> {
        self.expand(&format!("default<{level}>"))
    }

    /// A nested pipeline with `default<...>` spelt out, as `opt` prints it. A plugin's pass goes by its class,
    /// unless the plugin or [`Self::naming`] gives it a name.
    pub fn expand(&self, pipeline: &str) -> Result<Pipeline, Error> {
        self.expand_with(pipeline, &[])
    }

    /// As [`Self::expand`], leaving all but the aliases as they were written.
    pub fn spell_out(&self, pipeline: &Pipeline) -> Result<Pipeline, Error> {
        let mut elements = Vec::new();
        for element in &pipeline.0 {
            match &element.inner {
                Some(inner) => elements.push(element.around(self.spell_out(inner)?)),
                None if is_alias(element) => elements.extend(self.expand(&element.head())?.0),
                None => elements.push(element.clone()),
            }
        }
        Ok(Pipeline(elements))
    }

    /// This `opt`, knowing those of `passes` that are a plugin's where it adds them to a standard pipeline. A
    /// class that has several of the names gets none.
    pub fn naming(&self, passes: &[Pass]) -> Self {
        let mut names = BTreeMap::<String, Vec<&str>>::new();
        for pass in passes.iter().filter(|pass| self.needs_plugins(&pass.pipeline)) {
            let printed = self.expand(&pass.pipeline).unwrap_or_default();
            if let [only] = &printed.leaves()[..]
                && self.catalog().passes_named(&only.pass.name).next().is_none()
            {
                names.entry(only.pass.name.clone()).or_default().push(pass.bare_name());
            }
        }
        names.retain(|_, names| names.iter().all(|name| *name == names[0]));
        let mut named = self.clone();
        named.pass_names =
            Arc::new(names.into_iter().map(|(class, names)| (class, names[0].to_owned())).collect());
        named
    }

    /// The passes that a target adds to a nested pipeline, by their place among all that then run. Positions leave
    /// them out, so that they mean the same in every module.
    pub(crate) fn passes_of_target(&self, pipeline: &str, triple: &str) -> Vec<usize> {
        self.target_passes()
            .entry([pipeline, triple].map(str::to_owned))
            .or_insert_with(|| {
                let [common, all] = [&[][..], &[&*format!("-mtriple={triple}")]]
                    .map(|flags| self.expand_with(pipeline, flags).unwrap_or_default());
                let mut common = common.leaves().into_iter().peekable();
                let is_foreign = |leaf: &Leaf| {
                    common
                        .next_if(|own| own.pass == leaf.pass && own.adaptors.len() == leaf.adaptors.len())
                        .is_none()
                };
                all.leaves()
                    .iter()
                    .map(is_foreign)
                    .zip(0..)
                    .filter_map(|(is_foreign, place)| is_foreign.then_some(place))
                    .collect()
            })
            .clone()
    }

    pub(crate) fn expand_with(&self, pipeline: &str, flags: &[&str]) -> Result<Pipeline, Error> {
        let passes = format!("-passes={pipeline}");
        let arguments =
            [&[&passes, "-print-pipeline-passes", "-disable-output", "-disable-verify"], flags].concat();
        // `opt` fails after printing where a pass has no name on the command line, as a plugin's may not.
        let printed = self.ask(&arguments, true);
        let printed = printed.map_err(|error| self.toolchain().missing_level(pipeline).unwrap_or(error))?;
        let mut expanded =
            Pipeline::parse(&ANONYMOUS.iter().fold(printed, |text, space| text.replace(space, "")))?;
        self.rename(&mut expanded);
        Ok(expanded)
    }

    fn rename(&self, pipeline: &mut Pipeline) {
        for Element { name, inner, .. } in &mut pipeline.0 {
            match (inner, self.pass_names.get(name)) {
                (Some(inner), _) => self.rename(inner),
                (None, Some(known)) => name.clone_from(known),
                (None, None) => {}
            }
        }
    }
}
