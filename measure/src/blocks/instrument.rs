//! Adds a counter to each basic block of assembly.
//!
//! Code generation is over by then, and a counter takes no register and keeps the flags that are in use. What a
//! block stands for is read from the code without counters, with the no-ops that align it there.

use std::collections::BTreeMap;
use std::fmt::Write;

use object::{Object as _, ObjectSection, ObjectSymbol};
use serde::{Deserialize, Serialize};

use super::assembly::{Assembly, Line};

/// Their third argument is a number of bytes.
const TAKE_SIZES: [&str; 5] = ["memcpy", "memmove", "memset", "memcmp", "bcmp"];

const PADDING: &str = "passmap.padding.";

/// What the counters of one object stand for, in order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Table {
    pub counters: Vec<Counted>,
    /// Each function, with its first counter.
    pub functions: Vec<(String, usize)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Counted {
    Block { instructions: u64, callee: Option<String> },
    BytesGivenTo(String),
}

pub struct Instrumented {
    /// Makes the same code as the original, with a symbol before and after each padding that is executed.
    pub marked: String,
    pub counting: String,
    table: Table,
    /// The counter of each of those paddings.
    paddings: Vec<usize>,
}

impl Instrumented {
    pub fn of(assembly: &Assembly) -> Self {
        let mut it = Self {
            marked: String::new(),
            counting: String::new(),
            table: Table::default(),
            paddings: Vec::new(),
        };
        // The counter of the block so far, and whether execution comes here from the line before.
        let (mut block, mut is_reached) = (None, false);
        for (index, &(text, line)) in assembly.lines.iter().enumerate() {
            let mut open =
                |it: &mut Self, at| *block.get_or_insert_with(|| it.begin_block(assembly.has_dead_flags(at)));
            match line {
                Line::Alignment if is_reached => {
                    let (counter, number) = (open(&mut it, index), it.paddings.len());
                    it.paddings.push(counter);
                    _ = writeln!(it.marked, "{PADDING}{number}.0:\n{text}\n{PADDING}{number}.1:");
                    _ = writeln!(it.counting, "{text}");
                    continue;
                }
                Line::Label(name) => {
                    if !name.starts_with(".L") {
                        it.table.functions.push((name.trim_matches('"').to_owned(), it.table.counters.len()));
                    }
                    (block, is_reached) = (None, true);
                }
                Line::Prefix => drop(open(&mut it, index)),
                Line::Instruction(instruction) => {
                    let counter = open(&mut it, index);
                    if let Some(Counted::Block { instructions, callee }) = it.table.counters.get_mut(counter)
                    {
                        *instructions += 1;
                        *callee = instruction.callee().map(|name| name.trim_matches('"').to_owned());
                    }
                    if let Some(callee) = instruction.callee().filter(|name| TAKE_SIZES.contains(name)) {
                        let place = it.add_counter(Counted::BytesGivenTo(callee.to_owned()));
                        _ = writeln!(it.counting, "\taddq %rdx, {place}");
                    }
                    (block, is_reached) =
                        (block.filter(|_| !instruction.ends_block()), instruction.falls_through());
                }
                Line::Barrier => (block, is_reached) = (None, false),
                Line::Alignment | Line::Other => {}
            }
            for output in [&mut it.marked, &mut it.counting] {
                _ = writeln!(output, "{text}");
            }
        }
        let size = 8 * it.table.counters.len();
        _ = writeln!(
            it.counting,
            "\t.section passmap_counts,\"awR\",@nobits\n\t.p2align 3\n.Lpassmap:\n\t.zero {size}"
        );
        it
    }

    /// Completes the table from the object that [`Self::marked`] made. `None` if that is not as expected.
    pub fn into_table(mut self, marked: &[u8]) -> Option<Table> {
        let file = object::File::parse(marked).ok()?;
        let marks = BTreeMap::from_iter(
            file.symbols().filter_map(|it| Some((it.name().ok()?.strip_prefix(PADDING)?, it))),
        );
        for (number, &counter) in self.paddings.iter().enumerate() {
            let (start, end) = (marks.get(&*format!("{number}.0"))?, marks.get(&*format!("{number}.1"))?);
            let code = file.section_by_index(start.section_index()?).ok()?.data().ok()?;
            if let Counted::Block { instructions, .. } = self.table.counters.get_mut(counter)? {
                *instructions += no_ops(code.get(start.address() as usize..end.address() as usize)?)?;
            }
        }
        Some(self.table)
    }

    fn begin_block(&mut self, has_dead_flags: bool) -> usize {
        let place = self.add_counter(Counted::Block { instructions: 0, callee: None });
        _ = match has_dead_flags {
            true => writeln!(self.counting, "\tincq {place}"),
            // The 128 bytes below the stack pointer may be in use.
            false => writeln!(
                self.counting,
                "\tleaq -128(%rsp), %rsp\n\tpushq %rax\n\tmovq {place}, %rax\n\tleaq 1(%rax), %rax\n\t\
                 movq %rax, {place}\n\tpopq %rax\n\tleaq 128(%rsp), %rsp"
            ),
        };
        self.table.counters.len() - 1
    }

    /// Returns its operand.
    fn add_counter(&mut self, counted: Counted) -> String {
        self.table.counters.push(counted);
        format!("%gs:.Lpassmap+{}(%rip)", 8 * (self.table.counters.len() - 1))
    }
}

/// How many no-ops the bytes are: each is `90`, or `0f 1f` with a memory operand, after any prefixes.
fn no_ops(mut bytes: &[u8]) -> Option<u64> {
    let mut count = 0;
    while !bytes.is_empty() {
        let (length, instructions) = match *bytes {
            [0x66 | 0x2e, ..] => (1, 0),
            [0x90, ..] => (1, 1),
            [0x0f, 0x1f, operand, ..] => {
                (3 + usize::from(operand & 7 == 4) + [0, 1, 4, 0][usize::from(operand >> 6)], 1)
            }
            _ => return None,
        };
        (bytes, count) = (bytes.get(length..)?, count + instructions);
    }
    Some(count)
}
