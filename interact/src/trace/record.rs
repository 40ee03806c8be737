//! Every snapshot of every function during a run of a pipeline, and the passes that ran between them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use passmap_llvm::{Level, Opt};
use passmap_support::{Digest, StoredText, TextStore};

use super::log::{self, Entry, Run, Stop, Watch};
use super::plan::Plan;
use super::{Error, Extent, dump};

/// The number of a [`Run`], and whether it has ended.
pub(super) type Moment = (usize, bool);

const START: Moment = (0, true);
const END: Moment = (usize::MAX, false);

pub(super) struct Recording {
    pub texts: TextStore,
    /// `None` where the function is not defined.
    pub snapshots: BTreeMap<String, BTreeMap<Moment, Option<StoredText>>>,
    /// The runs that changed something, by number.
    pub changes: BTreeMap<usize, Run>,
    /// Runs on SCCs that showed no change. Where only some functions are watched, they may have made one.
    pub quiet: BTreeMap<usize, Run>,
    /// The whole module before and after each module pass that changed it. In an exact recording, also
    /// around other passes, but there only its globals and declarations are sure to be current.
    pub modules: BTreeMap<Moment, StoredText>,
    pub stop: Option<Stop>,
    /// For each function, the runs that changed it and left no dump of it.
    unseen: BTreeMap<String, BTreeSet<usize>>,
    /// The runs that removed their loop or SCC.
    vanished: BTreeSet<usize>,
    /// The functions that the input defines.
    defined: BTreeSet<String>,
    exact: bool,
    wanted: Vec<String>,
}

impl Recording {
    /// With `exact`, each snapshot is a stand-alone module; without, a [portable](dump) function.
    pub fn new(
        opt: &Opt,
        plan: &Plan,
        module: &[u8],
        extent: &Extent,
        exact: bool,
        wanted: &[String],
    ) -> Result<Self, Error> {
        let mut recording = Self {
            texts: TextStore::default(),
            snapshots: BTreeMap::new(),
            changes: BTreeMap::new(),
            quiet: BTreeMap::new(),
            modules: BTreeMap::new(),
            stop: None,
            unseen: BTreeMap::new(),
            vanished: BTreeSet::new(),
            defined: extent.functions.iter().cloned().collect(),
            exact,
            wanted: wanted.to_vec(),
        };
        let watch = Watch { whole_module: exact, functions: wanted.to_vec(), passes: Vec::new() };
        let names = &extent.functions;
        recording.stop = log::follow(opt, plan, module, names, &watch, &mut |entry| recording.note(entry))?;
        if let Some(watch) = recording.second_look() {
            log::follow(opt, plan, module, names, &watch, &mut |entry| recording.note_loop(entry))?;
        }
        Ok(recording)
    }

    /// A clone that a pass made may not have been watched, but is named after its original. A function that
    /// has only a number has another in each snapshot.
    pub fn had_body(&self, name: &str) -> bool {
        let mut originals = name.match_indices('.').map(|(end, _)| &name[..end]);
        self.defined.contains(name)
            || self.snapshots.contains_key(name)
            || originals.any(|original| self.defined.contains(original))
            || name.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// The runs between two moments that changed `function` and left no dump of it.
    pub fn unseen_between(&self, function: &str, from: Moment, to: Moment) -> impl Iterator<Item = &Run> {
        let numbers =
            self.unseen.get(function).into_iter().flat_map(move |unseen| {
                unseen.range(from.0..).take_while(move |&&number| (number, true) <= to)
            });
        numbers.filter(move |&&number| (number, true) > from).filter_map(|number| self.changes.get(number))
    }

    fn note(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::Start(text) => self.see(START, None, text).map(drop),
            Entry::End(text) => self.see(END, None, text).map(drop),
            Entry::Before(run, text) => self.see((run.number, false), Some(run), text).map(drop),
            Entry::After(run, text) => {
                let seen = self.see((run.number, true), Some(run), text)?;
                self.note_change(run, seen);
                Ok(())
            }
            Entry::Vanished(run) => {
                self.vanished.insert(run.number);
                self.note_change(run, false);
                Ok(())
            }
            Entry::Quiet(run) => {
                if run.place.level == Level::Cgscc {
                    self.quiet.insert(run.number, run.clone());
                }
                Ok(())
            }
        }
    }

    fn note_change(&mut self, run: &Run, seen: bool) {
        self.changes.insert(run.number, run.clone());
        for function in run.functions.iter().filter(|_| !seen) {
            self.unseen.entry(function.clone()).or_default().insert(run.number);
        }
    }

    fn note_loop(&mut self, entry: Entry) -> Result<(), Error> {
        match entry {
            Entry::Before(run, text) if run.place.level == Level::Loop => {
                self.see((run.number, false), Some(run), text)
            }
            Entry::After(run, text) if run.place.level == Level::Loop => {
                self.see((run.number, true), Some(run), text)
            }
            _ => Ok(false),
        }
        .map(drop)
    }

    /// Older versions print only the loop after a loop pass. Where several such changes come between two
    /// snapshots, a second run prints the whole module around those passes alone.
    fn second_look(&self) -> Option<Watch> {
        let (mut functions, mut passes) = (BTreeSet::new(), BTreeSet::new());
        for (function, snapshots) in self.snapshots.iter().filter(|_| !self.exact) {
            for (&from, &to) in snapshots.keys().zip(snapshots.keys().skip(1)) {
                let runs: Vec<&Run> = self.unseen_between(function, from, to).collect();
                for pair in runs.windows(2) {
                    // A pass that deleted its loop shows only in the dump before the next.
                    if let Some(run) = pair.iter().find(|run| !self.vanished.contains(&run.number)) {
                        functions.insert(function.clone());
                        passes.extend([run.place.pass.clone(), run.class.clone()]);
                    }
                }
            }
        }
        let (functions, passes) = (Vec::from_iter(functions), Vec::from_iter(passes));
        (!functions.is_empty()).then_some(Watch { whole_module: true, functions, passes })
    }

    /// Records the functions in a dump, and says whether there were any.
    fn see(&mut self, moment: Moment, run: Option<&Run>, text: &str) -> Result<bool, Error> {
        let own = run.filter(|run| run.place.level >= Level::Function).map(|run| &run.functions);
        let is_wanted = |name: &str| {
            // The log has no name for a function that has only a number.
            let is_own = |own: &Vec<String>| own.iter().any(|own| own == name || own.is_empty());
            own.is_none_or(is_own)
                && (self.wanted.is_empty() || self.wanted.iter().any(|wanted| wanted == name))
        };
        let mut found = BTreeMap::new();
        if self.exact {
            let module = super::parse(from_module_header(text))?;
            if run.is_some_and(|run| run.place.level != Level::Module) && self.wanted.is_empty() {
                let globals = module.symbols().iter().filter(|symbol| !symbol.has_body());
                let key =
                    globals.fold(Digest::of("globals"), |key, it| key.and(it.fingerprint().to_le_bytes()));
                self.modules.insert(moment, self.texts.put_as(key, || module.text())?);
            }
            for function in module.functions().filter(|function| is_wanted(function.name())) {
                let key = Digest::of(function.fingerprint().to_le_bytes()).and(function.name());
                let text = self.texts.put_as(key, || module.extract([function.name()]))?;
                found.insert(function.name().to_owned(), text);
            }
        } else {
            for cut in dump::cut(text).filter(|cut| is_wanted(&cut.name)) {
                found.insert(cut.name.clone(), self.texts.put(&cut.portable())?);
            }
        }
        if run.is_none_or(|run| run.place.level == Level::Module) {
            for snapshots in self.snapshots.values_mut() {
                snapshots.insert(moment, None);
            }
            if run.is_some() && self.wanted.is_empty() {
                self.modules.insert(moment, self.texts.put(text)?);
            }
        }
        let any = !found.is_empty();
        for (name, text) in found {
            // A function that a pass made was absent until then.
            let snapshots = self.snapshots.entry(name).or_insert_with(|| BTreeMap::from([(START, None)]));
            snapshots.insert(moment, Some(text));
        }
        Ok(any)
    }
}

/// The runs in `runs` that ended after `from` and by `to`, the latest first.
pub(super) fn between(runs: &BTreeMap<usize, Run>, from: Moment, to: Moment) -> impl Iterator<Item = &Run> {
    let upper = if to.1 { Bound::Included(to.0) } else { Bound::Excluded(to.0) };
    runs.range((Bound::Unbounded, upper))
        .rev()
        .map(|(_, run)| run)
        .take_while(move |run| (run.number, true) > from)
}

/// A dump of a module for a loop pass starts with the loop's name.
pub(super) fn from_module_header(text: &str) -> &str {
    text.find("; ModuleID").map_or(text, |start| &text[start..])
}
