//! Records a run from the probe's events, which say just what each pass changed.

use std::collections::HashMap;
use std::io;

use passmap_llvm::events::{Site, SymbolState, Watch, WatchEnd};
use passmap_llvm::{EditedPipeline, Level, Opt, PassEvent, Position, Session};
use passmap_support::{Digest, StoredText, fallback};

use super::plan::{Place, Plan};
use super::record::{GlobalChange, Moment, Recording, Run, START, Stop};
use super::{Error, Extent};

impl Recording {
    /// `None` where there is no probe.
    pub(super) fn probed(
        opt: &Opt,
        plan: &Plan,
        module: &[u8],
        extent: &Extent,
        wanted: &[String],
    ) -> Result<Option<Self>, Error> {
        let mut session = opt.session(module);
        let mut watch = Watch::default();
        (watch.pipeline, watch.length) = (&plan.text, Some(plan.slots.len()));
        watch.functions = Some(wanted).filter(|wanted| !wanted.is_empty());
        (watch.edited, watch.strips_debug_info) = (plan.edited.as_ref(), true);
        let Some((recording, had_debug_info)) = record(&mut session, &watch, plan, extent)? else {
            return Ok(None);
        };
        if !had_debug_info || recording.ends_like(&mut session, plan)? {
            return Ok(Some(recording));
        }
        fallback::report(
            "debug info changes what the pipeline does to a module, so it is traced with it, which is slow",
        );
        watch.strips_debug_info = false;
        Ok(record(&mut session, &watch, plan, extent)?.map(|(recording, _)| recording))
    }

    /// Whether each function ends as it does in a run with no one watching.
    fn ends_like(&self, session: &mut Session, plan: &Plan) -> Result<bool, Error> {
        let pipeline = plan.edited.clone().unwrap_or_else(|| EditedPipeline::as_written(&plan.text));
        let Ok((text, _)) = session.edited_text(&pipeline) else { return Ok(false) };
        let end = super::parse(text)?;
        for (name, snapshots) in self.snapshots.iter().filter(|(name, _)| !super::is_number(name)) {
            let last = self.state(name, snapshots.values().next_back().copied().flatten())?;
            if last.map(|it| it.fingerprint()) != end.function(name).map(|it| it.fingerprint()) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Also says whether the module had debug info that was taken out.
fn record(
    session: &mut Session,
    watch: &Watch,
    plan: &Plan,
    extent: &Extent,
) -> Result<Option<(Recording, bool)>, Error> {
    let recording = Recording::empty(extent, true);
    let mut reader = Reader {
        plan,
        recording,
        open: None,
        runs: 0,
        lap: None,
        symbols: HashMap::new(),
        comdats: HashMap::new(),
    };
    let mut outcome = Ok(());
    let end = session.watch(watch, &mut |event| {
        if outcome.is_ok() {
            outcome = reader.take_in(event);
        }
    })?;
    outcome?;
    let Reader { mut recording, open, .. } = reader;
    Ok(end.map(|end| {
        let had_debug_info = matches!(end, WatchEnd::Finished { had_debug_info: true });
        if let WatchEnd::Failed(fault) = end {
            recording.stop = Some(Stop { fault, during: open });
        }
        (recording, had_debug_info)
    }))
}

struct Reader<'a> {
    plan: &'a Plan,
    recording: Recording,
    open: Option<Run>,
    runs: usize,
    /// The position and the lap of the last run, if it was on a loop.
    lap: Option<(Position, u32)>,
    symbols: HashMap<String, Version>,
    /// How many symbols each has.
    comdats: HashMap<String, usize>,
}

struct Version {
    text: StoredText,
    /// Of the text without its record.
    digest: Digest,
    is_definition: bool,
    comdat: String,
    /// The run that made it; 0 for none.
    run: usize,
}

impl Reader<'_> {
    fn take_in(&mut self, event: PassEvent) -> io::Result<()> {
        match event {
            PassEvent::Began { class, site: Some(site), .. } => self.begin(class, site),
            PassEvent::Finished { .. } => self.open = None,
            PassEvent::Symbol { name, state, comdat, ir } => {
                let version = |text| Version {
                    text,
                    digest: Digest::of(passmap_ir::without_record(&ir)),
                    is_definition: state == SymbolState::Definition,
                    comdat,
                    run: self.open.as_ref().map_or(0, |run| run.number),
                };
                let text = (state != SymbolState::Gone).then(|| self.recording.texts.put(&ir)).transpose()?;
                self.replace(name, text.map(version))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn begin(&mut self, class: String, Site { position, is_listed, level, functions, .. }: Site) {
        let lap = |(last, lap): (Position, u32)| lap + u32::from(position <= last);
        self.lap = (level == Level::Loop).then(|| (position, self.lap.map_or(0, lap)));
        let pass = match self.plan.slots.get(position.index()).filter(|_| is_listed) {
            Some(slot) => slot.pass.name.clone(),
            None => super::plan::canonicaliser(&class).unwrap_or(&class).to_owned(),
        };
        self.runs += 1;
        let place =
            Place { pass, position, lap: self.lap.map_or(0, |(_, lap)| lap), level, listed: is_listed };
        self.open = Some(Run { number: self.runs, class, place, functions });
    }

    fn replace(&mut self, name: String, new: Option<Version>) -> io::Result<()> {
        let old = self.symbols.remove(&name);
        let versions = [old.as_ref(), new.as_ref()];
        let differs = versions[0].map(|it| it.digest) != versions[1].map(|it| it.digest);
        // An adaptor erases what its passes have left dead. Any other change outside a pass was seen too late.
        self.recording.is_complete &= self.open.is_some() || self.runs == 0 || new.is_none() || !differs;
        let author = match &self.open {
            Some(run) if differs => {
                Some(self.recording.changes.entry(run.number).or_insert_with(|| run.clone()).number)
            }
            Some(_) => None,
            None => old.as_ref().map(|it| it.run).filter(|&run| run > 0 && new.is_none()),
        };
        if versions.iter().flatten().any(|it| it.is_definition) {
            self.note_function(&name, versions.map(|it| it.filter(|it| it.is_definition).map(|it| it.text)));
        } else if let Some(run) = author.filter(|_| self.open.is_some()) {
            let symbol = Some(name.clone()).filter(|name| !name.is_empty());
            self.note_global(run, GlobalChange { symbol, texts: versions.map(|it| it.map(|it| it.text)) });
        }
        let comdats = versions.map(|it| it.map_or("", |it| it.comdat.as_str()));
        for (side, comdat) in
            comdats.into_iter().enumerate().filter(|(_, it)| !it.is_empty() && comdats[0] != comdats[1])
        {
            let users = self.comdats.entry(comdat.to_owned()).or_default();
            *users = if side == 0 { users.saturating_sub(1) } else { *users + 1 };
            if let Some(run) = author.filter(|_| *users == side) {
                let mut texts = [None, None];
                texts[side] = Some(self.recording.texts.put(comdat)?);
                self.note_global(run, GlobalChange { symbol: None, texts });
            }
        }
        self.symbols.extend(new.map(|new| (name, new)));
        Ok(())
    }

    fn note_function(&mut self, name: &str, [old, new]: [Option<StoredText>; 2]) {
        let snapshots =
            self.recording.snapshots.entry(name.to_owned()).or_insert_with(|| [(START, None)].into());
        let now: Moment = match &self.open {
            Some(run) => {
                snapshots.entry((run.number, false)).or_insert(old);
                (run.number, true)
            }
            None if self.runs == 0 => START,
            None => (self.runs + 1, false),
        };
        snapshots.insert(now, new);
    }

    fn note_global(&mut self, run: usize, change: GlobalChange) {
        self.recording.globals.entry(run).or_default().push(change);
    }
}
