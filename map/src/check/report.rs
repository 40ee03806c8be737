//! The result of a check, as plain data. It is also the JSON that `check` prints.

use passmap_support::markdown::code;
use passmap_support::words::count;
use serde::Serialize;

use crate::model::{Map, View};

/// In all sentences, `backticks` mark names.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub baseline: Side,
    pub candidate: Side,
    /// The names of the passes that were compared.
    pub passes: Vec<String>,
    pub programs: u64,
    /// Each list has the gravest finding first.
    pub regressions: Vec<Finding>,
    pub improvements: Vec<Finding>,
    /// Differences that are within their limit, or neither good nor bad.
    pub changes: Vec<Finding>,
    /// The names of the expectations. One that fails is also a regression.
    pub expectations_met: Vec<String>,
    pub expectations_failed: Vec<String>,
    /// What was not compared, and why.
    pub notes: Vec<String>,
}

/// What made one of the maps.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Side {
    pub llvm: Option<String>,
    /// The first digits of the digest of `opt` and its library.
    pub build: Option<String>,
    /// Each as its file name and the first digits of its digest.
    pub plugins: Vec<String>,
    pub opt_flags: Vec<String>,
}

/// All differences of one kind that are blamed on one pass.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub category: Category,
    /// The name of the pass to blame, if there is one.
    pub pass: Option<String>,
    /// A whole sentence without its full stop.
    pub summary: String,
    /// One line for each program, edge or analysis, the gravest first.
    pub details: Vec<String>,
    pub evidence: Option<Evidence>,
    /// Orders the findings of one category.
    #[serde(skip)]
    pub(super) weight: f64,
}

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Miscompile,
    Failure,
    Audit,
    Expectation,
    Instructions,
    Passes,
    Edits,
    Size,
    Interaction,
    Metadata,
    Pipeline,
}

/// How to see a finding for oneself.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Evidence {
    /// Whether `file` and `commands` are relative to the baseline's folder, rather than the candidate's.
    pub in_baseline: bool,
    /// That folder; see [`Report::locate`].
    pub folder: String,
    /// A stand-alone module, and the function to look at in it.
    pub file: Option<String>,
    pub function: Option<String>,
    pub commands: Vec<String>,
    #[serde(skip)]
    pub views: Vec<View>,
}

impl Report {
    /// Tells all evidence where the two maps are.
    pub fn locate(&mut self, baseline: &str, candidate: &str) {
        let all = self.regressions.iter_mut().chain(&mut self.improvements).chain(&mut self.changes);
        for evidence in all.filter_map(|finding| finding.evidence.as_mut()) {
            evidence.folder = if evidence.in_baseline { baseline } else { candidate }.to_owned();
        }
    }

    /// Records an expectation that failed; `outcome` is a clause, and `details` has a line for each row.
    pub fn add_failed_expectation(&mut self, name: &str, outcome: &str, details: Vec<String>) {
        self.expectations_failed.push(name.to_owned());
        self.regressions.push(Finding {
            category: Category::Expectation,
            pass: None,
            summary: format!("The expectation \"{name}\" fails: {outcome}"),
            details,
            evidence: None,
            weight: 0.0,
        });
        self.sort();
    }

    /// The outcome in a sentence.
    pub fn headline(&self) -> String {
        let lists = [
            (&self.regressions, "regression"),
            (&self.improvements, "improvement"),
            (&self.changes, "other change"),
        ];
        let [regressions, improvements, changes] = lists.map(|(list, noun)| match list.len() {
            0 => format!("no {noun}"),
            length => count(length as u64, noun),
        });
        let outcome = match lists.iter().all(|(list, _)| list.is_empty()) {
            true => "No finding".to_owned(),
            false => format!("{}, {improvements} and {changes}", regressions.replacen("no", "No", 1)),
        };
        let passes = count(self.passes.len() as u64, "pass");
        match self.programs {
            0 => format!("{outcome} in {passes}."),
            programs => format!("{outcome} in {passes} on {}.", count(programs, "program")),
        }
    }

    /// The regressions of each pass, the pass with the gravest one first.
    pub fn regressions_by_pass(&self) -> Vec<(Option<&str>, Vec<&Finding>)> {
        let mut groups: Vec<(Option<&str>, Vec<&Finding>)> = Vec::new();
        for finding in &self.regressions {
            match groups.iter_mut().find(|(pass, _)| *pass == finding.pass.as_deref()) {
                Some((_, findings)) => findings.push(finding),
                None => groups.push((finding.pass.as_deref(), vec![finding])),
            }
        }
        groups
    }

    pub(super) fn sort(&mut self) {
        for list in [&mut self.regressions, &mut self.improvements, &mut self.changes] {
            list.sort_by(|a, b| a.category.cmp(&b.category).then(b.weight.total_cmp(&a.weight)));
        }
    }
}

impl Side {
    pub(super) fn of(map: &Map) -> Self {
        let short = |digest: &str| digest.chars().take(8).collect::<String>();
        let toolchain = map.provenance.toolchain.as_ref();
        let plugins = map.provenance.plugins.iter().map(|plugin| {
            format!("{} ({})", plugin.path.rsplit('/').next().unwrap_or_default(), short(&plugin.digest))
        });
        Self {
            llvm: toolchain.map(|toolchain| toolchain.version.clone()),
            build: toolchain.map(|toolchain| short(&toolchain.build)),
            plugins: plugins.collect(),
            opt_flags: map.provenance.opt_flags.clone(),
        }
    }
}

impl std::fmt::Display for Side {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let toolchain = match (&self.llvm, &self.build) {
            (Some(llvm), Some(build)) => format!("LLVM {llvm} ({build})"),
            _ => "sources alone".to_owned(),
        };
        let parts: Vec<_> =
            [&toolchain].into_iter().chain(&self.plugins).chain(&self.opt_flags).cloned().collect();
        out.write_str(&parts.join(", "))
    }
}

impl Evidence {
    pub(super) fn of_witness(map: &Map, id: Option<&str>, in_baseline: bool) -> Option<Self> {
        let witness = map.witnesses.iter().find(|witness| Some(&*witness.id) == id)?;
        Some(Self {
            in_baseline,
            file: Some(witness.file.clone()),
            function: Some(witness.function.clone()),
            commands: witness.commands.clone(),
            views: witness.views.clone(),
            ..Self::default()
        })
    }

    /// The commands, after one that enters their folder.
    pub fn script(&self) -> Vec<String> {
        let folder = passmap_support::shell::quote(&self.folder);
        let enter = (!self.commands.is_empty()).then(|| format!("cd {folder}"));
        enter.into_iter().chain(self.commands.iter().cloned()).collect()
    }

    /// The witness as a sentence, if there is one.
    pub fn witness(&self) -> Option<String> {
        let path = std::path::Path::new(&self.folder).join(self.file.as_ref()?);
        let function = self.function.as_ref().map(|name| format!("{} in ", code(name))).unwrap_or_default();
        Some(format!("witness: {function}{}", code(&path.to_string_lossy())))
    }
}
