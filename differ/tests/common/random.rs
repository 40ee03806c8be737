//! Random modules and random edits, in a model of IR that shares nothing with the parser.

use std::collections::HashMap;
use std::fmt::Write;

use fastrand::Rng;

/// Few forms and few constants, so that many instructions look alike. `$` is a value, `^` a block.
const VALUES: &[&str] = &[
    "add i32 $, $",
    "add i32 $, 1",
    "mul nsw i32 $, $",
    "xor i32 $, 7",
    "call i32 @read(i32 $) GROUP",
    "load i32, ptr @counter, align 4, !range RANGE",
    "load i32, ptr PRIVATE0, align 4, !alias.scope SCOPE0",
    "load i32, ptr PRIVATE1, align 4, !alias.scope SCOPE1",
];
const EFFECTS: &[&str] = &["store i32 $, ptr @counter, align 4", "call void @write(i32 $, i32 $)"];
const ARGUMENTS: usize = 2;

#[derive(Clone)]
pub struct Inst {
    id: usize,
    form: String,
    values: Vec<usize>,
    blocks: Vec<usize>,
}

#[derive(Clone)]
pub struct Model {
    functions: Vec<Vec<Vec<Inst>>>,
    initialisers: [u32; 3],
    attribute: &'static str,
    next_id: usize,
}

impl Inst {
    fn has_result(&self) -> bool {
        !["store", "call void", "br", "switch", "ret"].iter().any(|start| self.form.starts_with(start))
    }

    fn is_phi(&self) -> bool {
        self.form.starts_with("phi")
    }
}

impl Model {
    pub fn new(rng: &mut Rng) -> Self {
        let mut model =
            Self { functions: Vec::new(), initialisers: [0; 3], attribute: "", next_id: ARGUMENTS };
        for _ in 0..2 {
            let function = model.function(rng);
            model.functions.push(function);
        }
        model
    }

    /// Each block leads to the next, so all are reachable. Values need not dominate their uses.
    fn function(&mut self, rng: &mut Rng) -> Vec<Vec<Inst>> {
        let count = rng.usize(1..8);
        let others: Vec<Option<usize>> =
            (0..count).map(|b| (b + 1 < count && rng.bool()).then(|| rng.usize(1..count))).collect();
        let mut values: Vec<usize> = (0..ARGUMENTS).collect();
        let mut blocks = Vec::new();
        for block in 0..count {
            let mut insts = Vec::new();
            let sources: Vec<usize> =
                (0..count).filter(|&from| from + 1 == block || others[from] == Some(block)).collect();
            for _ in 0..if sources.len() > 1 { rng.usize(0..3) } else { 0 } {
                let phi = self.inst("phi i32 ", &values, rng);
                values.push(phi.id);
                insts.push(Inst { blocks: sources.clone(), ..phi });
            }
            for _ in 0..rng.usize(0..7) {
                let inst = self.random_inst(&values, rng);
                values.extend(inst.has_result().then_some(inst.id));
                insts.push(inst);
            }
            insts.push(match others[block] {
                Some(other) => Inst {
                    blocks: vec![block + 1, other],
                    ..self.inst("switch i32 $, label ^ [ i32 0, label ^ ]", &values, rng)
                },
                None if block + 1 < count => {
                    Inst { blocks: vec![block + 1], ..self.inst("br label ^", &values, rng) }
                }
                None => self.inst("ret i32 $", &values, rng),
            });
            blocks.push(insts);
        }
        for phi in blocks.iter_mut().flatten().filter(|inst| inst.is_phi()) {
            phi.values = phi.blocks.iter().map(|_| pick(&values, rng)).collect();
        }
        blocks
    }

    fn random_inst(&mut self, values: &[usize], rng: &mut Rng) -> Inst {
        let forms = if rng.usize(0..4) == 0 { EFFECTS } else { VALUES };
        self.inst(pick(forms, rng), values, rng)
    }

    fn inst(&mut self, form: &str, values: &[usize], rng: &mut Rng) -> Inst {
        self.next_id += 1;
        let recent = &values[values.len().saturating_sub(5)..];
        let values = form.matches('$').map(|_| pick(recent, rng)).collect();
        Inst { id: self.next_id, form: form.to_owned(), values, blocks: Vec::new() }
    }

    /// Makes one edit, and names it.
    pub fn edit(&mut self, rng: &mut Rng) -> &'static str {
        let plain = self.print(None);
        loop {
            // Exchanging two twins is no edit.
            if let Some(name) = self.try_edit(rng).filter(|_| self.print(None) != plain) {
                return name;
            }
        }
    }

    fn try_edit(&mut self, rng: &mut Rng) -> Option<&'static str> {
        let index = rng.usize(..self.functions.len());
        let all = || self.functions[index].iter().flatten();
        let values: Vec<usize> =
            (0..ARGUMENTS).chain(all().filter(|inst| inst.has_result()).map(|inst| inst.id)).collect();
        let used: Vec<usize> = all().flat_map(|inst| inst.values.clone()).collect();
        let new = self.random_inst(&[pick(&values, rng), pick(&values, rng)], rng);
        let function = &mut self.functions[index];
        let (count, block) = (function.len(), rng.usize(..function.len()));
        let place = rng.usize(..function[block].len());
        let is_last = place + 1 == function[block].len();
        let inst = &mut function[block][place];
        let is_plain = !is_last && !inst.is_phi();
        Some(match rng.usize(0..16) {
            0 | 1 if !inst.is_phi() => {
                function[block].insert(place, new);
                "insert"
            }
            2..=4 if !is_last && !used.contains(&inst.id) => {
                function[block].remove(place);
                "delete"
            }
            5 | 6
                if is_plain
                    && inst.has_result() == new.has_result()
                    && inst.values.len() == new.values.len() =>
            {
                // Where the two private globals are alike, exchanging them may be only a renaming.
                if inst.form.contains("PRIVATE") && new.form.contains("PRIVATE") {
                    return None;
                }
                inst.form = new.form;
                "another form"
            }
            7 | 8 if !inst.values.is_empty() => {
                let operand = rng.usize(..inst.values.len());
                inst.values[operand] = pick(&values, rng);
                "another operand"
            }
            9 if is_plain => {
                inst.values.reverse();
                "swap operands"
            }
            10 | 11 if is_plain => {
                let inst = function[block].remove(place);
                let target = &mut function[rng.usize(..count)];
                let phis = target.iter().filter(|inst| inst.is_phi()).count();
                target.insert(rng.usize(phis..target.len()), inst);
                "move"
            }
            12 | 13 if is_last && inst.blocks.len() == 2 => {
                inst.blocks[1] = rng.usize(1..count);
                "another target"
            }
            14 if rng.bool() => {
                self.initialisers[rng.usize(..3)] += 1;
                "initialiser"
            }
            15 if rng.bool() => {
                self.attribute = if self.attribute.is_empty() { "cold" } else { "" };
                "attribute"
            }
            _ => return None,
        })
    }

    /// Splits a block in two, or cuts a block off from the entry. These are several edits each.
    pub fn reshape(&mut self, rng: &mut Rng) {
        let jump = self.inst("br label ^", &[], rng);
        let index = rng.usize(..self.functions.len());
        let function = &mut self.functions[index];
        let (count, block) = (function.len(), rng.usize(..function.len()));
        if rng.bool() {
            let phis = function[block].iter().filter(|inst| inst.is_phi()).count();
            let place = rng.usize(phis..function[block].len());
            let tail = function[block].split_off(place);
            function[block].push(Inst { blocks: vec![count], ..jump });
            function.push(tail);
        } else if count > 1 {
            *function[block].last_mut().unwrap() = Inst { blocks: vec![rng.usize(1..count)], ..jump };
        }
    }

    /// With a generator, all that does not count is random: names, numbers and orders.
    pub fn print(&self, mut rng: Option<&mut Rng>) -> String {
        let mut shuffled = |count: usize| {
            let mut order: Vec<usize> = (0..count).collect();
            rng.iter_mut().for_each(|rng| rng.shuffle(&mut order));
            order
        };
        let (n, privates) = (shuffled(6), shuffled(2));
        let mut items = vec![
            format!("@counter = global i32 {}", self.initialisers[2]),
            format!("@p{} = private global i32 {}", privates[0], self.initialisers[0]),
            format!("@p{} = private global i32 {}", privates[1], self.initialisers[1]),
            format!("declare i32 @read(i32) {}", self.attribute),
            "declare void @write(i32, i32)".to_owned(),
            format!("attributes #{} = {{ nounwind }}", n[0]),
            format!("!{} = !{{i32 0, i32 9}}", n[0]),
            format!("!{0} = distinct !{{!{0}}}", n[1]),
        ];
        for (scope, list) in [(n[2], n[3]), (n[4], n[5])] {
            items.push(format!("!{scope} = distinct !{{!{scope}, !{}}}\n!{list} = !{{!{scope}}}", n[1]));
        }
        for (index, function) in self.functions.iter().enumerate() {
            let text = print_function(index, function, &mut shuffled)
                .replace("PRIVATE0", &format!("@p{}", privates[0]))
                .replace("PRIVATE1", &format!("@p{}", privates[1]))
                .replace("SCOPE0", &format!("!{}", n[3]))
                .replace("SCOPE1", &format!("!{}", n[5]))
                .replace("RANGE", &format!("!{}", n[0]))
                .replace("GROUP", &format!("#{}", n[0]));
            items.push(text);
        }
        shuffled(items.len()).into_iter().map(|index| items[index].clone() + "\n").collect()
    }
}

fn print_function(
    index: usize,
    blocks: &[Vec<Inst>],
    shuffled: &mut impl FnMut(usize) -> Vec<usize>,
) -> String {
    let ids: Vec<usize> = (0..ARGUMENTS).chain(blocks.iter().flatten().map(|inst| inst.id)).collect();
    let spell = |number: usize| {
        [format!("{number}"), format!("v{number}"), format!("\"é {number}\"")][number % 3].clone()
    };
    let mut spellings = shuffled(ids.len() + blocks.len()).into_iter().map(spell);
    let names: HashMap<usize, String> = ids.into_iter().zip(spellings.by_ref()).collect();
    let labels: Vec<String> = spellings.collect();
    let mut text = format!("define i32 @f{index}(i32 %{}, i32 %{}) {{\n", names[&0], names[&1]);
    for block in std::iter::once(0).chain(shuffled(blocks.len() - 1).into_iter().map(|block| block + 1)) {
        writeln!(text, "{}:", labels[block]).unwrap();
        for inst in &blocks[block] {
            let mut line = inst.form.clone();
            if inst.is_phi() {
                let input =
                    |i: usize| format!("[ %{}, %{} ]", names[&inst.values[i]], labels[inst.blocks[i]]);
                line += &shuffled(inst.blocks.len()).into_iter().map(input).collect::<Vec<_>>().join(", ");
            }
            inst.values.iter().for_each(|value| line = line.replacen('$', &format!("%{}", names[value]), 1));
            inst.blocks
                .iter()
                .for_each(|&block| line = line.replacen('^', &format!("%{}", labels[block]), 1));
            let result = if inst.has_result() { format!("%{} = ", names[&inst.id]) } else { String::new() };
            writeln!(text, "  {result}{line}").unwrap();
        }
    }
    text + "}"
}

fn pick<T: Copy>(items: &[T], rng: &mut Rng) -> T {
    items[rng.usize(..items.len())]
}
