//! Replays a script onto the module that it was made for.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;

use passmap_ir::{BlockId, InstId, Module, Reference, Rename, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CHECK_DIGITS, Carried, Operation, PatchError, Place, Script, SymbolScript, check, hex, words};

impl Script {
    /// The patched module, as valid IR. `base` must be parsed with debug info exactly if the script has it.
    pub fn apply(&self, base: &Module) -> Result<String, PatchError> {
        let mut edited = self.find_symbols(base)?;
        let rename = &mut |reference| match reference {
            Reference::Symbol(id) => self.renamed.get(base.symbol(id).spelling()).cloned(),
            _ => None,
        };
        let mut lines: Vec<String> = base.source_filename_line().map(str::to_owned).into_iter().collect();
        for symbol in base.symbols() {
            match edited.remove(&symbol.id()) {
                Some(script) => lines.extend(Editor::new(symbol).apply(script, rename)?),
                None => lines.push(symbol.text(rename)),
            }
        }
        self.check_base(base)?;
        if let Some(name) = self.left_out.first() {
            return Err(PatchError::Partial(name.clone()));
        }
        // An older script has a new node wherever an edit came to use a type id of the base.
        let has_new_id = || self.definitions.iter().any(|line| line.ends_with("= distinct !{}"));
        if !self.shared_nodes && base.has_shared_nodes() && has_new_id() {
            let reason = "an older passmap made it, and may have lost a shared `distinct` node; diff again";
            return Err(PatchError::Damaged(reason.into()));
        }
        lines.extend(self.symbols().filter_map(SymbolScript::addition).map(str::to_owned));
        let redefined: FxHashSet<&str> =
            self.definitions.iter().filter_map(|line| words(line).next()).collect();
        let kept = base.definitions().filter(|old| old.is_used() && !redefined.contains(old.name()));
        lines.extend(kept.map(|definition| definition.text(rename)));
        lines.extend_from_slice(&self.definitions);

        let result = passmap_ir::parse_with(lines.join("\n"), base.debug_info());
        let result =
            result.map_err(|error| PatchError::Damaged(format!("in its result, {}", error.message)))?;
        if self.target.as_ref().is_some_and(|target| *target != self.fingerprint(&result)) {
            return Err(PatchError::Damaged("its result is not the file that it was made from".into()));
        }
        Ok(result.print())
    }

    fn fingerprint(&self, module: &Module) -> String {
        hex(module.fingerprint() ^ if self.shared_nodes { 0 } else { module.sharing_fingerprint() })
    }

    fn symbols(&self) -> impl Iterator<Item = &SymbolScript> {
        self.functions.iter().chain(&self.globals)
    }

    fn find_symbols(
        &self,
        base: &Module,
    ) -> Result<FxHashMap<passmap_ir::SymbolId, &SymbolScript>, PatchError> {
        let mut by_spelling: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        base.symbols()
            .iter()
            .rev()
            .for_each(|symbol| by_spelling.entry(symbol.spelling()).or_default().push(symbol.id()));
        let mut edited = FxHashMap::default();
        for script in self.symbols().filter(|script| script.addition().is_none()) {
            let id = by_spelling.get_mut(script.symbol.as_str()).and_then(Vec::pop);
            let reason = || format!("it edits {}, which is not here", script.symbol);
            edited.insert(id.ok_or_else(|| PatchError::OtherBase { line: None, reason: reason() })?, script);
        }
        Ok(edited)
    }

    fn check_base(&self, base: &Module) -> Result<(), PatchError> {
        let checks: FxHashSet<&[u8]> = self.base.checks.as_bytes().chunks(CHECK_DIGITS).collect();
        let is_equivalent = self.fingerprint(base) == self.base.fingerprint;
        if let Some(other) = base.symbols().iter().find(|symbol| !checks.contains(check(symbol).as_bytes())) {
            let how = if is_equivalent { "has other names or numbers than" } else { "is not as" };
            let reason = format!("{} {how} it was in that file", other.spelling());
            return Err(PatchError::OtherBase { line: Some(other.line()), reason });
        }
        let missing = (self.base.checks.len() / CHECK_DIGITS).saturating_sub(base.symbols().len());
        let reason = match missing {
            _ if is_equivalent => return Ok(()),
            0 => "its functions and globals are connected otherwise".into(),
            _ => format!("this one lacks {missing} of its functions and globals"),
        };
        Err(PatchError::OtherBase { line: None, reason })
    }
}

impl SymbolScript {
    fn addition(&self) -> Option<&str> {
        match &self.edits[..] {
            [Operation::AddFunction { after } | Operation::AddGlobal { after }] => Some(after),
            _ => None,
        }
    }
}

/// What is put at an index of a block.
enum Arrival<'a> {
    New(&'a str),
    Moved(InstId),
    Run(std::ops::Range<u32>),
}

struct Editor<'a> {
    symbol: &'a Symbol,
    blocks: FxHashMap<String, BlockId>,
    header: Option<&'a str>,
    removed: FxHashSet<BlockId>,
    /// The new block that follows each block, or that comes first.
    followers: FxHashMap<Option<&'a str>, &'a str>,
    /// Deleted or moved.
    departed: FxHashSet<InstId>,
    carried: FxHashSet<InstId>,
    modified: FxHashMap<InstId, &'a str>,
    arrivals: FxHashMap<&'a str, BTreeMap<usize, Arrival<'a>>>,
}

impl<'a> Editor<'a> {
    fn new(symbol: &'a Symbol) -> Self {
        Self {
            symbol,
            blocks: symbol.blocks().map(|block| (format!("%{}", symbol.block_name(block)), block)).collect(),
            header: None,
            removed: FxHashSet::default(),
            followers: FxHashMap::default(),
            departed: FxHashSet::default(),
            carried: FxHashSet::default(),
            modified: FxHashMap::default(),
            arrivals: FxHashMap::default(),
        }
    }

    /// The new text of the symbol, unless it is removed.
    fn apply(mut self, script: &'a SymbolScript, rename: Rename) -> Result<Option<String>, PatchError> {
        for step in &script.edits {
            match step {
                Operation::RemoveFunction | Operation::RemoveGlobal => return Ok(None),
                _ => self.note(step)?,
            }
        }
        let mut text = self.header.map_or_else(|| self.symbol.header_text(rename), str::to_owned);
        let layout = self.layout();
        if !layout.is_empty() {
            text.push_str(" {\n");
            layout.iter().try_for_each(|label| self.write_block(label, &mut text, rename))?;
            text.push('}');
        }
        Ok(Some(text))
    }

    fn note(&mut self, step: &'a Operation) -> Result<(), PatchError> {
        match step {
            Operation::Header { before, after } => {
                self.expect(before, &self.symbol.header_text(&mut |_| None), self.symbol.line())?;
                self.header = Some(after);
            }
            Operation::AddBlock { block, follows, carries } => {
                self.followers.insert(follows.as_deref(), block);
                carries.iter().try_for_each(|run| self.carry(run))?;
            }
            Operation::RemoveBlock { block, carries } => {
                self.removed.insert(self.block(block)?);
                carries.iter().try_for_each(|run| self.carry(run))?;
            }
            Operation::Insert { to, after } => self.put(to, Arrival::New(after)),
            Operation::Delete { at, before } => {
                self.departed.insert(self.find(at, before)?);
            }
            Operation::Modify { at, before, after } => {
                self.modified.insert(self.find(at, before)?, after);
            }
            Operation::Move { at, to, before } => {
                let inst = self.find(at, before)?;
                self.departed.insert(inst);
                self.put(to, Arrival::Moved(inst));
            }
            _ => {
                return Err(PatchError::Damaged(format!(
                    "it both edits and adds {}",
                    self.symbol.spelling()
                )));
            }
        }
        Ok(())
    }

    fn carry(&mut self, run: &'a Carried) -> Result<(), PatchError> {
        let first = self.inst(&run.at.block, run.at.index)?;
        let last = self.inst(&run.at.block, run.at.index.saturating_add(run.length.saturating_sub(1)))?;
        self.carried.extend((first.0..=last.0).map(InstId));
        self.put(&run.to, Arrival::Run(first.0..last.0 + 1));
        Ok(())
    }

    fn put(&mut self, place: &'a Place, arrival: Arrival<'a>) {
        self.arrivals.entry(&place.block).or_default().insert(place.index, arrival);
    }

    fn layout(&mut self) -> Vec<String> {
        let kept = self.symbol.layout().iter().filter(|block| !self.removed.contains(block));
        let kept: Vec<String> = kept.map(|&block| format!("%{}", self.symbol.block_name(block))).collect();
        let mut followers: FxHashMap<Option<String>, &str> =
            self.followers.drain().map(|(block, follower)| (block.map(str::to_owned), follower)).collect();
        let mut layout = Vec::new();
        for start in std::iter::once(None).chain(kept.into_iter().map(Some)) {
            layout.extend(start);
            while let Some(follower) = followers.remove(&layout.last().cloned()) {
                layout.push(follower.to_owned());
            }
        }
        layout
    }

    /// Arrivals take their indices. What stays fills the rest in order, a carried run before the block's own.
    fn write_block(&mut self, label: &str, text: &mut String, rename: Rename) -> Result<(), PatchError> {
        let _ = writeln!(text, "{}:", label.strip_prefix('%').unwrap_or(label));
        let own = self.blocks.get(label).into_iter().flat_map(|&block| self.symbol.block_insts(block));
        let mut staying: VecDeque<InstId> =
            own.filter(|inst| !self.departed.contains(inst) && !self.carried.contains(inst)).collect();
        let mut arrivals = self.arrivals.remove(label).unwrap_or_default();
        for index in 0.. {
            let inst = match arrivals.remove(&index) {
                Some(Arrival::New(line)) => {
                    let _ = writeln!(text, "  {line}");
                    continue;
                }
                Some(Arrival::Moved(inst)) => Some(inst),
                Some(Arrival::Run(run)) => {
                    run.rev()
                        .map(InstId)
                        .filter(|inst| !self.departed.contains(inst))
                        .for_each(|inst| staying.push_front(inst));
                    staying.pop_front()
                }
                None => staying.pop_front(),
            };
            let Some(inst) = inst else { break };
            let _ = match self.modified.get(&inst) {
                Some(line) => writeln!(text, "  {line}"),
                None => writeln!(text, "  {}", self.symbol.inst_text(inst, rename)),
            };
        }
        match arrivals.keys().next() {
            Some(index) => {
                Err(self
                    .other_base(self.symbol.line(), format!("block {label} is too short for index {index}")))
            }
            None => Ok(()),
        }
    }

    fn block(&self, label: &str) -> Result<BlockId, PatchError> {
        self.blocks
            .get(label)
            .copied()
            .ok_or_else(|| self.other_base(self.symbol.line(), format!("there is no block {label}")))
    }

    fn inst(&self, label: &str, index: usize) -> Result<InstId, PatchError> {
        let block = self.block(label)?;
        let line = || self.symbol.inst_line(self.symbol.terminator(block));
        self.symbol
            .block_insts(block)
            .nth(index)
            .ok_or_else(|| self.other_base(line(), format!("block {label} is too short")))
    }

    fn find(&self, place: &Place, expected: &str) -> Result<InstId, PatchError> {
        let inst = self.inst(&place.block, place.index)?;
        self.expect(expected, &self.symbol.inst_text(inst, &mut |_| None), self.symbol.inst_line(inst))?;
        Ok(inst)
    }

    fn expect(&self, expected: &str, found: &str, line: usize) -> Result<(), PatchError> {
        if words(expected).eq(words(found)) {
            return Ok(());
        }
        let [expected, found] = [expected, found].map(|text| text.chars().take(200).collect::<String>());
        Err(self.other_base(line, format!("it expects `{expected}` and finds `{found}`")))
    }

    fn other_base(&self, line: usize, reason: String) -> PatchError {
        PatchError::OtherBase { line: Some(line), reason: format!("in {}, {reason}", self.symbol.spelling()) }
    }
}
