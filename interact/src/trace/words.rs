//! The phrases that the terminal and the page share. `Backticks` mark code.

use super::contrast::Contrast;
use super::diverge::{Divergence, DivergencePoint};
use super::steps::{PassRun, Trace};

impl Trace {
    /// The pipeline and what ran it.
    pub fn setting(&self) -> String {
        let pipeline = if self.pipeline.is_empty() { "none" } else { &self.pipeline };
        let flags =
            if self.flags.is_empty() { String::new() } else { format!(" and `{}`", self.flags.join(" ")) };
        format!("`{pipeline}` with LLVM {}{flags}", self.llvm)
    }

    /// What the trace could not see.
    pub fn caveat(&self) -> Option<&'static str> {
        (!self.exact).then_some(
            "Without the probe, changes to the content of metadata and to calls' attributes are not seen in a large \
             module; `--exact` sees them, slowly. With it, a pass changed code far from its own unit, and that edit \
             may stand at a later step.",
        )
    }

    /// As in `undone by step 14 (instcombine)`.
    pub fn undoing_of(&self, step: &PassRun) -> Option<String> {
        let undoers = step.undone_by.iter().filter_map(|number| self.steps.get(number - 1));
        let undoers: Vec<String> = undoers.map(|it| format!("step {} ({})", it.number, it.pass)).collect();
        (!undoers.is_empty()).then(|| format!("undone by {}", undoers.join(", ")))
    }
}

impl PassRun {
    pub fn label(&self) -> String {
        let with: String = self.with.iter().map(|pass| format!(" + {pass}")).collect();
        format!("{}{}{with}", self.pass, if self.listed { "" } else { "*" })
    }
}

impl Contrast {
    pub fn verdict(&self) -> String {
        let total = self.baseline.functions.iter().chain(&self.candidate.functions).map(|it| &it.name);
        let total = total.collect::<std::collections::BTreeSet<_>>().len();
        let lasting = self.divergences.iter().filter(|it| it.lasting.is_some()).count();
        match (self.failures().next(), lasting, self.divergences.len()) {
            (Some((side, message)), ..) => format!("In the {side}, {message}"),
            (None, _, 0) => "The two runs take every function through the same states.".to_owned(),
            (None, 0, _) => "The two runs diverge on the way, but every function ends alike.".to_owned(),
            (None, 1, _) if total == 1 => "The function ends differently.".to_owned(),
            (None, 1, _) => format!("1 of {total} functions ends differently."),
            _ => format!("{lasting} of {total} functions end differently."),
        }
    }

    pub fn caveat(&self) -> Option<&'static str> {
        let by_structure = "The two runs spell the input differently, so only blocks, opcodes and \
                            uses were compared: not types, constants, flags or attributes.";
        self.baseline
            .outline
            .is_spelt_unlike(&self.candidate.outline)
            .then_some(by_structure)
            .or(self.baseline.caveat())
    }
}

impl Divergence {
    /// What followed the first divergence, if it is not simply the cause.
    pub fn sequel(&self) -> Option<String> {
        let again = match &self.lasting {
            None => return Some("They meet again, and end alike.".to_owned()),
            Some(lasting) => {
                (*lasting != self.first).then(|| format!("They meet again, and part for good {lasting}."))
            }
        };
        let inherited = self.inherited.as_ref().map(|(callee, point)| {
            format!("The inliner brought that in from `{callee}`, where they diverge {point}.")
        });
        [again, inherited].into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
    }
}

/// As in ``at `licm` (position 40)``.
impl std::fmt::Display for DivergencePoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(pass) = &self.pass else { return out.write_str("before the first step") };
        let place = match (self.baseline_position, self.candidate_position) {
            (Some(old), Some(new)) if old == new => format!("position {old}"),
            (Some(old), Some(new)) => format!("positions {old} and {new}"),
            (Some(old), None) => format!("position {old}, only in the baseline"),
            (None, new) => format!("position {}, only in the candidate", new.unwrap_or_default()),
        };
        write!(out, "at `{pass}` ({place})")
    }
}
