//! Builds one symbol in canonical order: shapes, operands and entities.

use rustc_hash::FxHashMap;

use super::globals::{Globals, mentions};
use super::order;
use crate::error::ParseError;
use crate::hash::mix;
use crate::ids::{BlockId, InstId};
use crate::lexer::{key_number, name_key};
use crate::scan::{Line, RawBlock, RawName, RawSymbol, Role};
use crate::source::{DefinitionId, DefinitionKind, Reference, SymbolId, Target};
use crate::symbol::{Block, Body, Entity, Identity, Inst, Label, Operand};
use crate::words::Opcode;

/// Holds the tables that are used again for each symbol.
#[derive(Default)]
pub(super) struct Builder {
    locals: Locals,
    /// The canonical number of each block and instruction, by its place in the text.
    blocks: Vec<BlockId>,
    insts: Vec<InstId>,
    operands: Vec<Operand>,
    /// Every use of an entity, until they are numbered.
    entities: Vec<Entity>,
    attachments: Vec<(u32, Option<DefinitionId>)>,
    /// The kind of a `!llvm.loop` attachment.
    loop_kind: u32,
    /// The block and the range in `operands` of each input of the current phi.
    inputs: Vec<(Operand, usize, usize)>,
}

/// A value or block, by its place in the text.
#[derive(Clone, Copy)]
enum Local {
    Argument(u32),
    Inst(u32),
    Block(u32),
}

#[derive(Default)]
struct Locals {
    numbered: Vec<Option<Local>>,
    others: FxHashMap<u64, Local>,
}

impl Locals {
    fn reset(&mut self, count: usize) {
        self.numbered.clear();
        self.numbered.resize(count, None);
        if !self.others.is_empty() {
            self.others = FxHashMap::default();
        }
    }

    #[inline]
    fn get(&self, key: u64) -> Option<Local> {
        match key_number(key).and_then(|number| self.numbered.get(number as usize)) {
            Some(slot) => *slot,
            None => self.others.get(&key).copied(),
        }
    }

    /// Returns whether the name was free.
    fn insert(&mut self, name: RawName, local: Local) -> bool {
        let expected = self.numbered.len();
        match key_number(name.key).and_then(|number| self.numbered.get_mut(number as usize)) {
            _ if name.label == Label::None => true,
            Some(slot) => slot.replace(local).is_none(),
            None => {
                if self.others.is_empty() {
                    self.others.reserve(expected);
                }
                self.others.insert(name.key, local).is_none()
            }
        }
    }
}

impl Builder {
    pub fn new() -> Self {
        Self { loop_kind: name_key(b"llvm.loop") as u32, ..Self::default() }
    }

    pub fn build(&mut self, globals: &mut Globals, id: SymbolId) -> Result<Body, ParseError> {
        let scanned = globals.scanned;
        let symbol = &scanned.symbols[id.0 as usize];
        let blocks = &scanned.blocks[symbol.blocks.clone()];
        if blocks.is_empty() {
            self.locals.reset(0);
            return self.emit(globals, symbol, &[]);
        }
        self.declare(globals, symbol, blocks)?;
        let successors = |block: u32| {
            let terminator = &scanned.insts[blocks[block as usize].insts.end - 1].line;
            let labels =
                scanned.mentions[mentions(terminator)].iter().filter(|mention| mention.role == Role::Value);
            labels.filter_map(|label| match self.locals.get(label.key) {
                Some(Local::Block(place)) => Some(place),
                _ => None,
            })
        };
        let mut seen = vec![false; blocks.len()];
        let mut places = Vec::with_capacity(blocks.len());
        order::reverse_postorder(0, successors, &mut seen, &mut places);
        let reachable = places.len();
        places.extend((0..blocks.len() as u32).filter(|&place| !seen[place as usize]));
        let body = self.emit(globals, symbol, &places)?;
        if blocks.len() - reachable < 2 {
            return Ok(body);
        }
        let places: Vec<u32> =
            order::with_unreachable(&body, reachable).iter().map(|&b| places[b as usize]).collect();
        self.emit(globals, symbol, &places)
    }

    fn declare(
        &mut self,
        globals: &Globals,
        symbol: &RawSymbol,
        blocks: &[RawBlock],
    ) -> Result<(), ParseError> {
        let scanned = globals.scanned;
        let count: usize = blocks.iter().map(|block| block.insts.len()).sum();
        self.locals.reset(symbol.arguments.len() + blocks.len() + count);
        let mut declare = |name: RawName, local, offset| match name.label {
            _ if self.locals.insert(name, local) => Ok(()),
            Label::Text(span) => Err(globals.defined_twice(span)),
            _ => Err(ParseError::at(globals.text, offset, format!("`%{}` is defined twice", name.key))),
        };
        for (&name, index) in scanned.arguments[symbol.arguments.clone()].iter().zip(0..) {
            declare(name, Local::Argument(index), symbol.spelling.start)?;
        }
        for (block, place) in blocks.iter().zip(0..) {
            declare(block.name, Local::Block(place), block.start)?;
            for index in block.insts.clone() {
                let inst = &scanned.insts[index];
                declare(
                    inst.name,
                    Local::Inst((index - blocks[0].insts.start) as u32),
                    inst.line.span.start,
                )?;
            }
        }
        Ok(())
    }

    /// `places` lists the blocks in canonical order.
    fn emit(
        &mut self,
        globals: &mut Globals,
        symbol: &RawSymbol,
        places: &[u32],
    ) -> Result<Body, ParseError> {
        let scanned = globals.scanned;
        let raw_blocks = &scanned.blocks[symbol.blocks.clone()];
        let blocks = self.number(raw_blocks, places);
        self.operands.clear();
        let header_shape = self.line(globals, &symbol.header, None)?;
        let header_operands = self.operands.len() as u32;
        let mut insts = Vec::with_capacity(self.insts.len());
        for (&place, block) in places.iter().zip(0..) {
            for raw in &scanned.insts[raw_blocks[place as usize].insts.clone()] {
                let first = self.operands.len();
                let shape = self.line(globals, &raw.line, Some(symbol.key))?;
                if raw.opcode == Opcode::Phi {
                    self.sort_inputs();
                }
                self.inputs.clear();
                let operands = first as u32..self.operands.len() as u32;
                let (opcode, name, span) = (raw.opcode, raw.name.label, raw.line.span);
                insts.push(Inst { opcode, block: BlockId(block), shape, name, span, operands });
            }
        }
        let entities = self.number_entities();
        Ok(Body {
            header_shape,
            header_operands,
            arguments: scanned.arguments[symbol.arguments.clone()].iter().map(|name| name.label).collect(),
            blocks,
            layout: self.blocks.clone(),
            insts,
            operands: self.operands.clone(),
            entities,
        })
    }

    fn number(&mut self, raw_blocks: &[RawBlock], places: &[u32]) -> Vec<Block> {
        let base = raw_blocks.first().map_or(0, |block| block.insts.start);
        self.blocks.resize(raw_blocks.len(), BlockId(0));
        self.insts.resize(raw_blocks.last().map_or(0, |block| block.insts.end - base), InstId(0));
        let mut next = 0;
        let number = |(&place, id): (&u32, u32)| {
            let raw = &raw_blocks[place as usize];
            self.blocks[place as usize] = BlockId(id);
            let first = next;
            for index in raw.insts.clone() {
                self.insts[index - base] = InstId(next);
                next += 1;
            }
            Block { name: raw.name.label, insts: first..next }
        };
        places.iter().zip(0..).map(number).collect()
    }

    /// Adds the line's operands and returns its shape. `function` is the key of the function around it.
    fn line(&mut self, globals: &mut Globals, line: &Line, function: Option<u64>) -> Result<u64, ParseError> {
        let scanned = globals.scanned;
        let (mut shape, mut unordered) = (line.ordered, line.unordered);
        // The shape outside the current phi input, and where that input's operands start.
        let mut outside = None;
        for index in mentions(line) {
            let mention = &scanned.mentions[index];
            let local = function.and_then(|function| self.local(globals, index, function));
            if let Some((operand, reference)) = local {
                globals.links[index].target = Target::Known(reference);
                if let (Role::InputBlock(input), Some((outer, first))) = (mention.role, outside) {
                    let constant = mix(std::mem::replace(&mut shape, outer), scanned.inputs[input as usize]);
                    self.end_input(operand, first, constant);
                    outside = None;
                } else {
                    self.operands.push(operand);
                    shape = mix(shape, 1);
                }
                continue;
            }
            let target = globals.link(index)?;
            let definition = match target {
                Target::Known(Reference::Definition(id)) => Some(id),
                _ => None,
            };
            match mention.role {
                _ if target == Target::Debug => {}
                Role::InputStart => {
                    // The bracket before this one may have been an array type's.
                    let outer = outside
                        .map_or(shape, |(outer, _)| if shape == 0 { outer } else { mix(outer, shape) });
                    outside = Some((outer, self.operands.len()));
                    shape = 0;
                }
                Role::Attachment(kind) => self.attachments.push((kind, definition)),
                Role::Group => {
                    unordered = unordered.wrapping_add(definition.map_or(0, |id| globals.attributes(id)))
                }
                Role::Global | Role::Comdat | Role::Type if target == Target::Unknown => {
                    shape = mix(shape, mention.key)
                }
                _ => shape = mix(shape, self.outer_part(globals, target)),
            }
        }
        self.attachments.sort_by_key(|&(kind, _)| kind);
        for index in 0..self.attachments.len() {
            let (kind, node) = self.attachments[index];
            if let Some(id) = node.filter(|_| kind == self.loop_kind) {
                globals.is_loop_id[id.0 as usize] = true;
            }
            shape = mix(mix(shape, kind.into()), node.map_or(0, |id| self.definition_part(globals, id)));
        }
        self.attachments.clear();
        Ok(mix(outside.map_or(shape, |(outer, _)| mix(outer, shape)), unordered))
    }

    #[inline]
    fn local(&self, globals: &Globals, index: usize, function: u64) -> Option<(Operand, Reference)> {
        let mentions = &globals.scanned.mentions;
        let mention = &mentions[index];
        let could_be_local = match mention.role {
            Role::Value | Role::InputBlock(_) => true,
            Role::Type => globals.definition(DefinitionKind::Type, mention.key).is_none(),
            Role::Address => index > 0 && mentions[index - 1].key == function,
            _ => false,
        };
        Some(match could_be_local.then(|| self.locals.get(mention.key))?? {
            Local::Argument(index) => (Operand::Argument(index), Reference::Argument(index)),
            Local::Inst(place) => {
                let inst = self.insts[place as usize];
                (Operand::Inst(inst), Reference::Inst(inst))
            }
            Local::Block(place) => {
                let block = self.blocks[place as usize];
                let operand = if mention.role == Role::Address {
                    Operand::Address(block)
                } else {
                    Operand::Block(block)
                };
                (operand, Reference::Block(block))
            }
        })
    }

    /// What something outside the symbol adds to a shape.
    fn outer_part(&mut self, globals: &mut Globals, target: Target) -> u64 {
        let identity = match target {
            Target::Known(Reference::Definition(id)) => return self.definition_part(globals, id),
            Target::Known(Reference::Symbol(id)) => match &globals.scanned.symbols[id.0 as usize] {
                symbol if symbol.is_private => Identity::Private(id),
                symbol => return symbol.key,
            },
            Target::Known(Reference::ForeignBlock(function, block)) => Identity::Block(function, block),
            _ => return 2,
        };
        // A block must count alike whether or not its function was printed with a body.
        let is_block = matches!(identity, Identity::Block(..));
        self.use_entity(Entity { identity, content: 0 });
        if is_block { 2 } else { 3 }
    }

    fn definition_part(&mut self, globals: &mut Globals, id: DefinitionId) -> u64 {
        globals.entities(id).iter().for_each(|&entity| self.use_entity(entity));
        globals.content(id)
    }

    fn use_entity(&mut self, entity: Entity) {
        self.operands.push(Operand::Entity(self.entities.len() as u32));
        self.entities.push(entity);
    }

    fn end_input(&mut self, block: Operand, first: usize, constant: u64) {
        if !matches!(self.operands[first..], [Operand::Inst(_) | Operand::Argument(_)]) {
            self.operands.push(Operand::Constant(constant));
        }
        self.operands.push(block);
        self.inputs.push((block, first, self.operands.len()));
    }

    fn sort_inputs(&mut self) {
        let is_contiguous = self.inputs.windows(2).all(|pair| pair[0].2 == pair[1].1);
        if self.inputs.is_sorted() || !is_contiguous {
            return;
        }
        let (start, end) = (self.inputs[0].1, self.operands.len());
        self.inputs.sort_unstable();
        for &(_, first, last) in &self.inputs {
            self.operands.extend_from_within(first..last);
        }
        self.operands.copy_within(end.., start);
        self.operands.truncate(end);
    }

    fn number_entities(&mut self) -> Vec<Entity> {
        let mut entities = Vec::new();
        if self.entities.is_empty() {
            return entities;
        }
        let mut numbers = FxHashMap::default();
        for operand in &mut self.operands {
            if let Operand::Entity(index) = operand {
                let entity = self.entities[*index as usize];
                *index = *numbers.entry(entity.identity).or_insert_with(|| {
                    entities.push(entity);
                    entities.len() as u32 - 1
                });
            }
        }
        self.entities.clear();
        entities
    }
}
