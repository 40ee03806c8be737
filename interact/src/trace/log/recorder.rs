//! Records a run from the dumps in the log of `opt`.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::{Level, Opt};
use passmap_support::{Digest, StoredText};

use super::{Entry, Route, Watch, dump, follow};
use crate::trace::plan::Plan;
use crate::trace::record::{Budget, GlobalChange, Moment, Recording, Run, START};
use crate::trace::{Error, Extent, parse};

const END: Moment = (usize::MAX, false);

struct Recorder<'a> {
    recording: Recording,
    /// The whole module before and after each module pass that changed it. In an exact recording, also
    /// around other passes, but there only its globals and declarations are sure to be current.
    modules: BTreeMap<Moment, StoredText>,
    /// The runs that removed their loop or SCC.
    vanished: BTreeSet<usize>,
    wanted: &'a [String],
}

impl Recording {
    pub(in crate::trace) fn logged(
        opt: &Opt,
        plan: &Plan,
        module: &[u8],
        extent: &Extent,
        wanted: &[String],
        budget: Budget,
    ) -> Result<Self, Error> {
        let (names, instructions) = (&extent.functions, extent.instructions);
        let functions = if wanted.is_empty() { names.len() } else { wanted.len() } as u64;
        if functions * instructions > budget.most {
            return Err(Error::TooLarge { functions, instructions });
        }
        let (exact, route) = (functions * instructions <= budget.exact, &Route::new(opt, plan));
        let recording = Self::empty(extent, exact);
        let mut recorder =
            Recorder { recording, modules: BTreeMap::new(), vanished: BTreeSet::new(), wanted };
        let watch = Watch { whole_module: exact, functions: wanted.to_vec(), passes: Vec::new() };
        recorder.recording.stop =
            follow(opt, route, module, names, &watch, &mut |entry| recorder.note(entry))?;
        if let Some(watch) = recorder.second_look() {
            follow(opt, route, module, names, &watch, &mut |entry| recorder.note_loop(entry))?;
        }
        let Recorder { mut recording, modules, .. } = recorder;
        for &run in recording.changes.keys() {
            let texts = [false, true].map(|ended| modules.get(&(run, ended)).copied());
            if !texts.contains(&None) && texts[0] != texts[1] {
                recording.globals.insert(run, vec![GlobalChange { symbol: None, texts }]);
            }
        }
        Ok(recording)
    }
}

impl Recorder<'_> {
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
                    self.recording.quiet.insert(run.number, run.clone());
                }
                Ok(())
            }
        }
    }

    fn note_change(&mut self, run: &Run, seen: bool) {
        self.recording.changes.insert(run.number, run.clone());
        for function in run.functions.iter().filter(|_| !seen) {
            self.recording.unseen.entry(function.clone()).or_default().insert(run.number);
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
        for (function, snapshots) in self.recording.snapshots.iter().filter(|_| !self.recording.exact) {
            for (&from, &to) in snapshots.keys().zip(snapshots.keys().skip(1)) {
                let runs: Vec<&Run> = self.recording.unseen_between(function, from, to).collect();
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
        if self.recording.exact {
            let module = parse(from_module_header(text))?;
            if run.is_some_and(|run| run.place.level != Level::Module) && self.wanted.is_empty() {
                let globals = module.symbols().iter().filter(|symbol| !symbol.has_body());
                let key =
                    globals.fold(Digest::of("globals"), |key, it| key.and(it.fingerprint().to_le_bytes()));
                self.modules.insert(moment, self.recording.texts.put_as(key, || module.text())?);
            }
            for function in module.functions().filter(|function| is_wanted(function.name())) {
                let key = Digest::of(function.fingerprint().to_le_bytes()).and(function.name());
                let text = self.recording.texts.put_as(key, || module.extract([function.name()]))?;
                found.insert(function.name().to_owned(), text);
            }
        } else {
            for cut in dump::cut(text).filter(|cut| is_wanted(&cut.name)) {
                found.insert(cut.name.clone(), self.recording.texts.put(&cut.portable())?);
            }
        }
        if run.is_none_or(|run| run.place.level == Level::Module) {
            for snapshots in self.recording.snapshots.values_mut() {
                snapshots.insert(moment, None);
            }
            if run.is_some() && self.wanted.is_empty() {
                self.modules.insert(moment, self.recording.texts.put(text)?);
            }
        }
        let any = !found.is_empty();
        for (name, text) in found {
            // A function that a pass made was absent until then.
            let snapshots =
                self.recording.snapshots.entry(name).or_insert_with(|| BTreeMap::from([(START, None)]));
            snapshots.insert(moment, Some(text));
        }
        Ok(any)
    }
}

/// A dump of a module for a loop pass starts with the loop's name.
pub(in crate::trace) fn from_module_header(text: &str) -> &str {
    text.find("; ModuleID").map_or(text, |start| &text[start..])
}
