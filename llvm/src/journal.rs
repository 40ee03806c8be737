//! What a run did to each function, in enough detail to line it up with another run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::probe::protocol;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Journal {
    /// Each that has a name and ever had a body.
    pub functions: BTreeMap<String, FunctionJournal>,
    /// The runs of optional passes that came up, as `-opt-bisect-limit` counts them.
    pub runs: u64,
    /// The place of the last of them that ran, and its class if the pipeline does not list it.
    pub last_run: (usize, Option<String>),
    /// By `pass.Name`, and ` (missed)` after those of that kind.
    pub remarks: BTreeMap<String, u64>,
    /// Those that this build of LLVM and its plugins keep.
    pub statistics: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionJournal {
    /// Its [form](crate::follow::Course) and its size before the first step, if it was defined then.
    pub start: Option<(u64, u64)>,
    pub changes: Vec<FunctionChange>,
    /// The functions that it named in any of its forms.
    pub callees: Vec<String>,
    /// If the pipeline deleted it: the place of the last pass that saw it.
    pub deleted_after: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionChange {
    /// It counts the passes of the pipeline as it was edited.
    pub place: usize,
    /// The class of a pass that the pipeline does not list.
    pub unlisted: Option<String>,
    /// For a loop pass: how many loops its adaptor had finished.
    pub lap: u32,
    /// Whether the pass ran on an SCC that the function is not in.
    pub is_outside: bool,
    pub form: u64,
    pub size: u64,
}

impl Journal {
    /// Each that a function ever had.
    pub fn forms(&self) -> impl Iterator<Item = u64> {
        let starts = self.functions.values().filter_map(|it| Some(it.start?.0));
        starts.chain(self.functions.values().flat_map(|it| &it.changes).map(|change| change.form))
    }

    /// The IR instructions of its functions at the end.
    pub fn size(&self) -> u64 {
        let left = self.functions.values().filter(|it| it.deleted_after.is_none());
        left.filter_map(|it| it.changes.last().map(|change| change.size).or(it.start.map(|(_, size)| size)))
            .sum()
    }
}

impl From<protocol::Journal> for Journal {
    fn from(sent: protocol::Journal) -> Self {
        let class = |name: protocol::Name| Some(String::from(name)).filter(|it| !it.is_empty());
        let change = |(place, unlisted, lap, is_outside, form, size)| FunctionChange {
            place,
            unlisted: class(unlisted),
            lap,
            is_outside,
            form,
            size,
        };
        let function = |it: protocol::FunctionJournal| {
            let mut callees = Vec::from_iter(it.callees.into_iter().map(String::from));
            callees.sort();
            let changes = it.changes.into_iter().map(change).collect();
            (
                it.name.into(),
                FunctionJournal { start: it.start, changes, callees, deleted_after: it.deleted_after },
            )
        };
        Self {
            functions: sent.functions.into_iter().map(function).collect(),
            runs: sent.runs,
            last_run: (sent.last_run.0, class(sent.last_run.1)),
            remarks: sent.remarks.into_iter().map(|(name, count)| (name.into(), count)).collect(),
            statistics: statistics(&String::from(sent.statistics)),
        }
    }
}

/// LLVM's JSON has one on each line. A name may come twice, and timers are among them.
fn statistics(json: &str) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for (name, value) in json.lines().filter_map(|line| line.trim().strip_prefix('"')?.rsplit_once("\": ")) {
        if let Ok(value) = value.trim_end_matches(',').parse::<u64>()
            && !name.starts_with("time.")
        {
            *sums.entry(name.to_owned()).or_default() += value;
        }
    }
    sums
}
