//! Prints lines, symbols and modules from their own text, with names replaced as the caller wishes.
//! Debug info that was ignored is left out.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ids::{BlockId, InstId};
use crate::lexer::{Kind, Lexer, Token, key_number};
use crate::module::Module;
use crate::source::{Definition, DefinitionKind, Reference, Source, Span, SymbolId, Target};
use crate::symbol::{Name, Symbol, SymbolKind};

/// Gives the new name of something, with its sigil, or `None` to keep the name.
pub type Rename<'a> = &'a mut dyn FnMut(Reference) -> Option<String>;

impl Symbol {
    /// The header on one line, without the brace that opens a body.
    pub fn header_text(&self, rename: Rename) -> String {
        self.rewrite(self.header_span(), rename)
    }

    /// The instruction on one line, with `%name = ` if it has a result.
    pub fn inst_text(&self, id: InstId, rename: Rename) -> String {
        let text = self.rewrite(self.inst(id).span, rename);
        let Some(name) = self.inst_name(id) else { return text };
        let mut line = String::with_capacity(text.len() + 32);
        let _ = match rename(Reference::Inst(id)) {
            Some(name) => line.write_str(&name),
            None => write!(line, "%{name}"),
        };
        line.extend([" = ", &text]);
        line
    }

    /// The header and the body, with a label on every block.
    pub fn text(&self, rename: Rename) -> String {
        let mut text = self.header_text(rename);
        if !self.has_body() {
            return text;
        }
        text.push_str(" {");
        for &block in self.layout() {
            let label =
                rename(Reference::Block(block)).unwrap_or_else(|| format!("%{}", self.block_name(block)));
            let _ = writeln!(text, "\n{}:", label.strip_prefix('%').unwrap_or(&label));
            for inst in self.block_insts(block) {
                let _ = writeln!(text, "  {}", self.inst_text(inst, rename));
            }
        }
        text + "}"
    }

    /// The content and the text of a private global of this symbol's module.
    pub fn private_global(&self, id: SymbolId) -> Option<(u64, &str)> {
        let entry = &self.source.symbols[id.0 as usize];
        Some((entry.private_content?, self.source.slice(entry.header)))
    }

    fn rewrite(&self, span: Span, rename: Rename) -> String {
        rewrite(&self.source, span, &mut |reference| match reference {
            // Its name may not be written, and the lines around it may be numbered otherwise.
            Reference::Argument(index) if self.has_body() => {
                rename(reference).or_else(|| Some(format!("%{}", self.argument_name(index))))
            }
            Reference::Argument(_) => None,
            _ => rename(reference),
        })
    }

    /// The header as a valid declaration.
    fn declaration(&self, rename: Rename) -> String {
        format!("declare {}", self.rewrite(self.declared_span(), rename))
    }

    /// The part of the header that a declaration may have: no linkage, comdat, personality or metadata.
    fn declared_span(&self) -> Span {
        const LINKAGES: &str = "private internal linkonce linkonce_odr weak weak_odr available_externally";
        const DEFINITIONS_ONLY: &str = "comdat prefix prologue personality";
        let is_among = |list: &str, token: &Token| {
            list.split(' ').any(|word| word == self.source.slice(Span { start: token.start, end: token.end }))
        };
        let header = self.header_span();
        let tokens = Lexer::starting_at(&self.source.text, header.start).skip(1);
        let mut tokens = tokens.skip_while(|token| is_among(LINKAGES, token)).peekable();
        let start = tokens.peek().map_or(header.end, |token| token.start);
        let is_kept = |token: &Token| {
            let is_dropped = token.kind == Kind::MetadataName || is_among(DEFINITIONS_ONLY, token);
            token.end <= header.end && (token.start < self.spelling.start || !is_dropped)
        };
        Span { start, end: tokens.take_while(is_kept).last().map_or(start, |token| token.end) }
    }

    /// Numbers for the unnamed values and blocks, in the unbroken sequence that LLVM demands.
    fn sequence(&self) -> FxHashMap<Reference, usize> {
        let arguments =
            (0..self.argument_count() as u32).map(|i| (Reference::Argument(i), Some(self.argument_name(i))));
        let block = |&block: &BlockId| {
            let insts = self.block_insts(block).map(|inst| (Reference::Inst(inst), self.inst_name(inst)));
            std::iter::once((Reference::Block(block), Some(self.block_name(block)))).chain(insts)
        };
        let locals = arguments.chain(self.layout().iter().flat_map(block));
        locals
            .filter(|(_, name)| matches!(name, Some(Name::Number(_))))
            .map(|(local, _)| local)
            .zip(0..)
            .collect()
    }
}

impl Definition<'_> {
    /// What follows the `=`.
    pub fn body_text(self, rename: Rename) -> String {
        rewrite(self.source, self.entry().body, rename)
    }

    /// The whole line.
    pub fn text(self, rename: Rename) -> String {
        let name = rename(Reference::Definition(self.id)).unwrap_or_else(|| self.name().to_owned());
        let keyword = if self.kind() == DefinitionKind::Attributes { "attributes " } else { "" };
        format!("{keyword}{name} = {}", self.body_text(rename))
    }
}

impl Module {
    /// The module as valid IR, with all numbers in sequence and no unused types, attributes or metadata.
    pub fn print(&self) -> String {
        let all: FxHashSet<SymbolId> = self.symbols.iter().map(|symbol| symbol.id).collect();
        self.print_needed(all.iter().copied(), all.clone())
    }

    /// A valid module that defines the named functions, declares the others that they use, and has only
    /// the globals, comdats, types, attributes and metadata that they need. Unknown names are passed over.
    ///
    /// A function also keeps its body if an alias or a `blockaddress` needs it.
    pub fn extract(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let defined: FxHashSet<SymbolId> = names
            .into_iter()
            .filter_map(|name| self.function(name.as_ref()))
            .map(|function| function.id)
            .collect();
        let is_setting = |symbol: &&std::sync::Arc<Symbol>| match symbol.kind {
            SymbolKind::Property => symbol.name() != "module asm",
            SymbolKind::NamedMetadata => matches!(symbol.name(), "llvm.module.flags" | "llvm.dbg.cu"),
            _ => false,
        };
        let settings = self.symbols.iter().filter(is_setting).map(|symbol| symbol.id);
        self.print_needed(settings.chain(defined.clone()), defined)
    }

    fn print_needed(&self, roots: impl Iterator<Item = SymbolId>, mut whole: FxHashSet<SymbolId>) -> String {
        let needed = self.needed(roots, &mut whole);
        let mut symbols: Vec<&Symbol> = self
            .symbols
            .iter()
            .map(AsRef::as_ref)
            .filter(|s: &&Symbol| needed.contains(&Reference::Symbol(s.id)))
            .collect();
        symbols.sort_by_key(|symbol| symbol.kind);
        let definitions: Vec<Definition> = self
            .definitions()
            .filter(|definition| needed.contains(&Reference::Definition(definition.id)))
            .collect();
        let mut names = Names::new(self, &symbols, &definitions);

        let mut sections: [String; 9] = Default::default();
        sections[0].extend(self.source_filename_line().map(|line| format!("{line}\n")));
        for symbol in symbols {
            let rename = &mut |reference| names.name(symbol.id, reference);
            let is_declared = symbol.kind == SymbolKind::Function && !whole.contains(&symbol.id);
            let text = if is_declared { symbol.declaration(rename) } else { symbol.text(rename) };
            let section = &mut sections[[0, 2, 3, 4, 5, 7][symbol.kind as usize]];
            let gap = if symbol.kind == SymbolKind::Function && !section.is_empty() { "\n" } else { "" };
            let _ = writeln!(section, "{gap}{text}");
        }
        for definition in definitions {
            let text = definition.text(&mut |reference| names.name(SymbolId(0), reference));
            let _ = writeln!(sections[[1, 6, 8][definition.kind() as usize]], "{text}");
        }
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// All that the roots reach. Adds to `whole` the functions that cannot do without their bodies.
    fn needed(
        &self,
        roots: impl Iterator<Item = SymbolId>,
        whole: &mut FxHashSet<SymbolId>,
    ) -> FxHashSet<Reference> {
        let mut needed = FxHashSet::default();
        let mut pending: Vec<Reference> = roots.map(Reference::Symbol).collect();
        while let Some(reference) = pending.pop() {
            let mut define = |id: SymbolId, pending: &mut Vec<Reference>| {
                if whole.insert(id) {
                    pending.extend(self.symbol(id).references());
                }
            };
            match reference {
                Reference::Argument(_) | Reference::Inst(_) | Reference::Block(_) => {}
                _ if !needed.insert(reference) => {}
                Reference::ForeignBlock(function, _) => define(function, &mut pending),
                Reference::Definition(id) => pending.extend(self.definition(id).references()),
                Reference::Symbol(id) => {
                    let symbol = self.symbol(id);
                    if symbol.kind == SymbolKind::Alias {
                        self.referenced_by(symbol).iter().for_each(|target| define(target.id, &mut pending));
                    }
                    if symbol.kind != SymbolKind::Function || whole.contains(&id) {
                        pending.extend(symbol.references());
                    } else {
                        pending.extend(self.source.references(symbol.declared_span()));
                    }
                }
            }
        }
        needed
    }
}

/// New numbers for all that is numbered.
struct Names<'a> {
    module: &'a Module,
    globals: FxHashMap<Reference, String>,
    locals: FxHashMap<SymbolId, FxHashMap<Reference, usize>>,
}

impl<'a> Names<'a> {
    fn new(module: &'a Module, symbols: &[&Symbol], definitions: &[Definition]) -> Self {
        let is_numbered = |symbol: &&&Symbol| {
            symbol.spelling().starts_with('@') && key_number(module.key(symbol.id)).is_some()
        };
        let numbered = symbols.iter().filter(is_numbered).zip(0..);
        let mut globals: FxHashMap<_, _> =
            numbered.map(|(s, n): (_, u32)| (Reference::Symbol(s.id), format!("@{n}"))).collect();
        let mut counts = [0; 3];
        // New numbers could define what a fragment leaves undefined.
        for definition in definitions.iter().filter(|_| module.first_undefined.is_none()) {
            let (sigil, name) = definition.name().split_at(1);
            if name.bytes().all(|byte| byte.is_ascii_digit()) {
                let count = &mut counts[definition.kind() as usize];
                globals.insert(Reference::Definition(definition.id), format!("{sigil}{count}"));
                *count += 1;
            }
        }
        Self { module, globals, locals: FxHashMap::default() }
    }

    fn name(&mut self, within: SymbolId, reference: Reference) -> Option<String> {
        let (function, local) = match reference {
            Reference::Symbol(_) | Reference::Definition(_) => return self.globals.get(&reference).cloned(),
            Reference::ForeignBlock(function, block) => (function, Reference::Block(block)),
            _ => (within, reference),
        };
        let sequence = self.locals.entry(function).or_insert_with(|| self.module.symbol(function).sequence());
        sequence.get(&local).map(|number| format!("%{number}"))
    }
}

fn rewrite(source: &Source, span: Span, rename: Rename) -> String {
    let mut text = String::with_capacity(span.range().len());
    let mut copied = span.start as usize;
    for link in source.links(span) {
        let name = match link.target {
            Target::Known(Reference::Symbol(_)) if link.span.range().is_empty() => continue,
            Target::Known(reference) => match rename(reference) {
                Some(name) => Some(name),
                None => continue,
            },
            Target::Debug => None,
            Target::Unknown => continue,
        };
        text.push_str(&source.text[copied.min(link.span.start as usize)..link.span.start as usize]);
        copied = link.span.end as usize;
        match name {
            Some(name) if link.span.range().is_empty() => text.extend([" ", &name]),
            Some(name) => text.push_str(&name),
            None => {
                text.truncate(text.trim_end().len());
                let rest = &source.text[copied..span.end as usize];
                if text.ends_with(',') {
                    text.pop();
                } else if let Some(rest) = rest.trim_start().strip_prefix(',') {
                    copied = span.end as usize - rest.trim_start().len();
                }
            }
        }
    }
    text.push_str(&source.text[copied..span.end as usize]);
    if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some() { on_one_line(&text) } else { text }
}

fn on_one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    let mut previous_end = 0;
    for token in Lexer::new(text) {
        if token.start > previous_end {
            // Each `module asm` keeps its own line.
            line.push(if text[token.start as usize..].starts_with("module ") { '\n' } else { ' ' });
        }
        line.push_str(&text[token.start as usize..token.end as usize]);
        previous_end = token.end;
    }
    line
}
