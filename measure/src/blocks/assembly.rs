//! Reads the x86-64 assembly that `llc` prints, as far as counting needs.

use std::collections::HashMap;

/// They may stand on a line of their own, and belong to the next instruction.
const PREFIXES: [&str; 14] = [
    "lock", "rep", "repe", "repne", "data16", "rex64", "notrack", "addr32", "xacquire", "xrelease", "cs",
    "ds", "fs", "bnd",
];

/// Directives that put bytes of unknown meaning among the instructions.
pub const RAW_BYTES: [&str; 12] = [
    ".byte", ".short", ".word", ".long", ".quad", ".ascii", ".asciz", ".fill", ".zero", ".space", ".nops",
    ".incbin",
];

/// Without their suffixes of size. After these, the flags that `inc` changes hold nothing from before.
const OVERWRITE_FLAGS: [&str; 31] = [
    "add", "sub", "adc", "sbb", "cmp", "test", "and", "or", "xor", "neg", "inc", "dec", "imul", "mul", "div",
    "idiv", "bsf", "bsr", "popcnt", "lzcnt", "tzcnt", "xadd", "cmpxchg", "call", "ret", "ud2", "ucomiss",
    "ucomisd", "vucomiss", "vucomisd", "ptest",
];

/// Beginnings of the instructions that may read those flags.
const READ_FLAGS: [&str; 11] =
    ["j", "set", "cmov", "fcmov", "cfcmov", "ccmp", "ctest", "adox", "pushf", "lahf", "loop"];

pub struct Assembly<'a> {
    pub lines: Vec<(&'a str, Line<'a>)>,
    labels: HashMap<&'a str, usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Line<'a> {
    Label(&'a str),
    Instruction(Instruction<'a>),
    Prefix,
    /// The assembler fills it with no-ops.
    Alignment,
    /// No execution passes it: a function has ended, or another section begins.
    Barrier,
    /// Data, and directives that make no code.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Instruction<'a> {
    pub mnemonic: &'a str,
    operands: &'a str,
}

impl<'a> Assembly<'a> {
    /// The error is a line that puts raw bytes among the instructions.
    pub fn parse(text: &'a str) -> Result<Self, &'a str> {
        let (mut lines, mut labels, mut is_code) = (Vec::new(), HashMap::new(), true);
        for line in text.lines() {
            let (first, rest) = split(line);
            let kind = match first {
                ".text" | ".data" | ".bss" | ".section" => {
                    is_code = first == ".text"
                        || rest.starts_with(".text")
                        || rest.split(',').nth(1).is_some_and(|it| it.contains('x'));
                    Line::Barrier
                }
                _ if !is_code || first.is_empty() || first.starts_with('#') => Line::Other,
                _ if !line.starts_with('\t') && line.ends_with(':') => {
                    labels.insert(&line[..line.len() - 1], lines.len());
                    Line::Label(&line[..line.len() - 1])
                }
                ".p2align" | ".balign" | ".align" => Line::Alignment,
                ".cfi_endproc" | ".size" => Line::Barrier,
                _ if RAW_BYTES.contains(&first) => return Err(line.trim()),
                _ if first.starts_with('.') || !line.starts_with('\t') => Line::Other,
                _ => Instruction::parse(line).map_or(Line::Prefix, Line::Instruction),
            };
            lines.push((line, kind));
        }
        Ok(Self { lines, labels })
    }

    /// Whether an `inc` before this line would change nothing that is read later. In doubt it would.
    pub fn has_dead_flags(&self, mut at: usize) -> bool {
        const FURTHEST: usize = 400;
        for _ in 0..FURTHEST {
            match self.lines.get(at).map(|it| it.1) {
                None | Some(Line::Barrier) => return false,
                Some(Line::Instruction(it)) if it.is("jmp") => match it.target() {
                    Some(label) if label.starts_with(".L") && !label.ends_with("$local") => {
                        match self.labels.get(label) {
                            Some(&line) => at = line,
                            None => return false,
                        }
                    }
                    callee => return callee.is_some(),
                },
                Some(Line::Instruction(it))
                    if READ_FLAGS.iter().any(|start| it.mnemonic.starts_with(start)) =>
                {
                    return false;
                }
                Some(Line::Instruction(it)) if OVERWRITE_FLAGS.iter().any(|name| it.is(name)) => return true,
                Some(_) => {}
            }
            at += 1;
        }
        false
    }
}

impl<'a> Instruction<'a> {
    /// `None` for prefixes alone.
    fn parse(mut line: &'a str) -> Option<Self> {
        loop {
            match split(line) {
                ("", _) => return None,
                (first, rest) if PREFIXES.contains(&first) || first.starts_with('{') => line = rest,
                (mnemonic, operands) => return Some(Self { mnemonic, operands }),
            }
        }
    }

    pub fn is(self, name: &str) -> bool {
        matches!(self.mnemonic.strip_prefix(name), Some("" | "b" | "w" | "l" | "q"))
    }

    /// A call ends a block too, as it may not return, or return twice.
    pub fn ends_block(self) -> bool {
        ["j", "loop", "xbegin", "int"].iter().any(|start| self.mnemonic.starts_with(start))
            || ["call", "ret", "ud2", "syscall"].into_iter().any(|name| self.is(name))
    }

    pub fn falls_through(self) -> bool {
        !["jmp", "ret", "ud2"].into_iter().any(|name| self.is(name))
    }

    /// The function that it calls or jumps to, if it names one.
    pub fn callee(self) -> Option<&'a str> {
        self.target().filter(|name| (self.is("call") || self.is("jmp")) && !name.starts_with(".L"))
    }

    fn target(self) -> Option<&'a str> {
        let operand = self.operands.split(" #").next()?.trim_end();
        match operand.strip_prefix('*') {
            Some(indirect) => indirect.strip_suffix("@GOTPCREL(%rip)"),
            None => Some(operand.strip_suffix("@PLT").unwrap_or(operand)),
        }
    }
}

fn split(line: &str) -> (&str, &str) {
    let line = line.trim_start();
    line.split_once([' ', '\t', ';']).map_or((line, ""), |(first, rest)| (first, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_dead(code: &str) -> bool {
        let lines = code
            .split("; ")
            .map(|it| if it.ends_with(':') { format!("{it}\n") } else { format!("\t{it}\n") });
        Assembly::parse(&String::from_iter(lines)).unwrap().has_dead_flags(0)
    }

    #[test]
    fn flags_are_dead_only_if_they_are_overwritten_first() {
        for code in [
            "movl %eax, %ebx; subl $1, %eax; jne .L1",
            "jmp f@PLT",
            "jmp .L1; sete %al; .L1:; retq",
            "lock\t\tdecq (%rax)",
        ] {
            assert!(is_dead(code), "{code}");
        }
        for code in [
            "jne .L1",
            "addsd %xmm0, %xmm1; cmpltsd %xmm0, %xmm1; andps %xmm0, %xmm1; cmovel %eax, %ebx; retq",
            "shll %cl, %eax; setg %al",
            "jmp .L1; retq; .L1:; jp .L2",
            "jmpq *%rax",
            ".L1:; jmp .L1",
        ] {
            assert!(!is_dead(code), "{code}");
        }
    }

    #[test]
    fn raw_bytes_are_refused_only_among_instructions() {
        assert_eq!(Assembly::parse("\tnop\n\t.byte\t15\n").err(), Some(".byte\t15"));
        assert!(Assembly::parse("\t.section\t.rodata,\"a\",@progbits\n\t.byte\t15\n").is_ok());
    }
}
