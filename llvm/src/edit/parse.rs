//! Reads pipeline edits, such as `skip:36` and `add:indvars@instcombine#3`.

use passmap_support::suggest;

use super::{PipelineEdit, Steps};
use crate::{Error, Opt, Pipeline, Position};

const FORMS: &str = "an edit is `skip:STEP`, `add:PASS@STEP` or `move:STEP@STEP`, where a step is a position such as \
                     36, or a pass and its occurrence such as `instcombine#3`";

impl Steps {
    pub fn parse_edits(&self, opt: &Opt, texts: &[String]) -> Result<Vec<PipelineEdit>, Error> {
        texts.iter().map(|text| self.parse_edit(opt, text)).collect()
    }

    fn parse_edit(&self, opt: &Opt, text: &str) -> Result<PipelineEdit, Error> {
        let bad = |reason: String| Error::BadPass { text: text.to_owned(), reason };
        let step = |name: &str| self.position_of(name.trim()).map_err(bad);
        let (verb, rest) = text.split_once(':').unwrap_or_default();
        match (&*verb.trim().to_lowercase(), rest.rsplit_once('@')) {
            ("skip", None) => Ok(PipelineEdit::Skip(step(rest)?)),
            ("move", Some((moved, after))) => {
                Ok(PipelineEdit::Move { step: step(moved)?, after: step(after)? })
            }
            ("add", Some((pass, after))) => {
                let is_one = matches!(&Pipeline::parse(pass)?.0[..], [only] if only.inner.is_none());
                match <[_; 1]>::try_from(opt.passes(Some(pass))?) {
                    Ok([pass]) if is_one => Ok(PipelineEdit::Add { pass, after: step(after)? }),
                    _ => Err(bad("`add` takes one pass without adaptors; give an edit for each".to_owned())),
                }
            }
            _ => Err(bad(FORMS.to_owned())),
        }
    }

    /// A pass that runs once needs no occurrence.
    fn position_of(&self, step: &str) -> Result<Position, String> {
        let leaves = self.spelt_out.leaves();
        if let Ok(index) = step.parse::<usize>() {
            return (index < leaves.len()).then(|| Position::new(index)).ok_or_else(|| self.extent());
        }
        let (name, occurrence) =
            step.split_once('#').map_or((step, None), |(name, it)| (name.trim(), Some(it)));
        let is_named =
            |pass: &crate::Element| [&pass.name, &pass.head()].iter().any(|it| it.eq_ignore_ascii_case(name));
        let runs = self.spelt_out.positions().filter(|(_, leaf)| is_named(leaf.pass));
        let runs = Vec::from_iter(runs.map(|(position, _)| position));
        let chosen = match occurrence {
            Some(number) => number.trim().parse::<usize>().ok().and_then(|it| runs.get(it.checked_sub(1)?)),
            None => runs.first().filter(|_| runs.len() == 1),
        };
        chosen.copied().ok_or_else(|| {
            match suggest(name, leaves.iter().map(|leaf| leaf.pass.name.as_str())) {
                _ if name.is_empty() => FORMS.to_owned(),
                _ if !runs.is_empty() => {
                    let listed = runs
                        .iter()
                        .zip(1..)
                        .map(|(position, number)| format!("`{name}#{number}` at {position}"));
                    format!("the pipeline has {}; name one of them", Vec::from_iter(listed).join(", "))
                }
                Some(nearest) => format!("the pipeline does not run `{name}`; did you mean `{nearest}`?"),
                None => format!("the pipeline does not run `{name}`; {}", self.extent()),
            }
        })
    }
}
