//! Writes a diff down as a script.

use passmap_ir::{BlockId, DebugInfo, InstId, Module, Reference, Symbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::names::Names;
use super::{Base, Carried, Operation, Place, SCRIPT_VERSION, Script, SymbolScript, check, hex};
use crate::function::{Edit, FunctionDiff};
use crate::matching::{Precision, Run};
use crate::module::{Diff, SymbolDiff};

impl Script {
    /// `diff` must be that of these two modules.
    pub fn new(before: &Module, after: &Module, diff: &Diff) -> Self {
        let mut names = Names::new(before, after, diff);
        let (mut functions, mut globals) = (Vec::new(), Vec::new());
        for change in &diff.symbols {
            let list =
                if change.symbol().kind() == SymbolKind::Function { &mut functions } else { &mut globals };
            list.push(symbol_script(change, &mut names));
        }
        Self {
            format_version: SCRIPT_VERSION,
            distance: diff.distance(),
            functions,
            globals,
            definitions: names.new_definitions(),
            renamed: names.renamed,
            left_out: names.left_out.into_iter().collect(),
            debug_info: before.debug_info() == DebugInfo::Keep,
            base: Base {
                fingerprint: hex(before.fingerprint()),
                checks: before.symbols().iter().map(|symbol| check(symbol)).collect(),
            },
            target: diff.is_whole.then(|| hex(after.fingerprint())),
            shared_nodes: true,
        }
    }
}

fn symbol_script(change: &SymbolDiff, names: &mut Names) -> SymbolScript {
    let symbol = change.symbol();
    let is_function = symbol.kind() == SymbolKind::Function;
    let mut script = SymbolScript {
        name: symbol.name().to_owned(),
        symbol: symbol.spelling().to_owned(),
        distance: change.distance(),
        coarse: None,
        edits: Vec::new(),
    };
    match change {
        SymbolDiff::Removed(_) => {
            script.edits.push(if is_function { Operation::RemoveFunction } else { Operation::RemoveGlobal })
        }
        SymbolDiff::Added(_) => {
            script.symbol = names.name(symbol.id(), Reference::Symbol(symbol.id())).unwrap_or(script.symbol);
            let after = symbol.text(&mut |reference| names.name(symbol.id(), reference));
            script.edits.push(if is_function {
                Operation::AddFunction { after }
            } else {
                Operation::AddGlobal { after }
            });
        }
        SymbolDiff::Changed { before, after, diff } => {
            if let Precision::Coarse { reason } = diff.precision {
                script.coarse = Some(reason.to_owned());
            }
            let previous = after.layout().windows(2).map(|pair| (pair[1], pair[0])).collect();
            let mut writer = Writer { before, after, diff, previous, names };
            script.edits = diff.edits.iter().map(|&edit| writer.step(edit)).collect();
        }
    }
    script
}

struct Writer<'a, 'm> {
    before: &'a Symbol,
    after: &'a Symbol,
    diff: &'a FunctionDiff,
    /// The block that each new block follows in the text.
    previous: FxHashMap<BlockId, BlockId>,
    names: &'a mut Names<'m>,
}

impl Writer<'_, '_> {
    fn step(&mut self, edit: Edit) -> Operation {
        match edit {
            Edit::Header => Operation::Header {
                before: self.before.header_text(&mut |_| None),
                after: self.after.header_text(&mut |reference| self.names.name(self.after.id(), reference)),
            },
            Edit::AddBlock(block, run) => Operation::AddBlock {
                block: self.new_block(block),
                follows: self.previous.get(&block).copied().map(|previous| self.new_block(previous)),
                carries: run.and_then(|run| self.carried(run)),
            },
            Edit::RemoveBlock(block, run) => Operation::RemoveBlock {
                block: self.old_block(block),
                carries: run.and_then(|run| self.carried(run)),
            },
            Edit::Insert(inst) => Operation::Insert { to: self.to(inst), after: self.new_text(inst) },
            Edit::Delete(inst) => Operation::Delete { at: self.at(inst), before: self.old_text(inst) },
            Edit::Modify { before, after } => Operation::Modify {
                at: self.at(before),
                before: self.old_text(before),
                after: self.new_text(after),
            },
            Edit::Move { before, after } => {
                Operation::Move { at: self.at(before), to: self.to(after), before: self.old_text(before) }
            }
        }
    }

    fn carried(&mut self, run: Run) -> Option<Carried> {
        let to = self.to(self.diff.matching.inst_after(run.first)?);
        Some(Carried { at: self.at(run.first), length: run.last.index() - run.first.index() + 1, to })
    }

    fn at(&self, inst: InstId) -> Place {
        let block = self.before.inst(inst).block;
        Place { block: self.old_block(block), index: inst.index() - self.before.first_inst(block).index() }
    }

    fn to(&mut self, inst: InstId) -> Place {
        let block = self.after.inst(inst).block;
        Place { block: self.new_block(block), index: inst.index() - self.after.first_inst(block).index() }
    }

    fn old_block(&self, block: BlockId) -> String {
        format!("%{}", self.before.block_name(block))
    }

    fn new_block(&mut self, block: BlockId) -> String {
        self.names.name(self.after.id(), Reference::Block(block)).unwrap_or_default()
    }

    fn old_text(&self, inst: InstId) -> String {
        self.before.inst_text(inst, &mut |_| None)
    }

    fn new_text(&mut self, inst: InstId) -> String {
        self.after.inst_text(inst, &mut |reference| self.names.name(self.after.id(), reference))
    }
}
