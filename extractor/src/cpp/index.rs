//! The classes and functions of all files, and lookup of names among them.
//!
//! Namespaces and `#include`s are not followed. Where a name has several definitions, the nearest
//! wins: the same file, then the file of the same stem, then the same tree.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;

use super::body::Body;
use super::lexer::lex;
use super::outline::{Class, Function, Outline, declared_name, outline};
use super::tokens::{Span, Tokens, is_name, string_content};
use crate::sources::SourceFile;
use crate::{Edge, Unresolved};

/// Bounds chains of aliases and of macros, which may be circular.
const MAX_INDIRECTION: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FileId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ClassId {
    pub file: FileId,
    number: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FunctionId {
    pub file: FileId,
    number: usize,
}

pub(super) struct File<'a> {
    pub source: &'a SourceFile,
    pub tokens: Tokens<'a>,
    pub outline: Outline<'a>,
}

#[derive(Default)]
pub(super) struct Index<'a> {
    files: Vec<File<'a>>,
    classes: HashMap<&'a str, Vec<ClassId>>,
    aliases: HashMap<&'a str, Vec<(FileId, &'a str)>>,
    functions: HashMap<&'a str, Vec<FunctionId>>,
    owners: HashMap<FunctionId, ClassId>,
    methods: HashMap<ClassId, Vec<FunctionId>>,
}

impl<'a> Index<'a> {
    pub fn new(sources: &'a [SourceFile]) -> Self {
        let files = sources.par_iter().filter(|source| !source.is_rust()).map(|source| {
            let tokens = lex(&source.text);
            File { source, outline: outline(&tokens), tokens }
        });
        let mut index = Self { files: files.collect(), ..Self::default() };
        for (file, content) in index.files.iter().enumerate().map(|(number, file)| (FileId(number), file)) {
            for (number, class) in content.outline.classes.iter().enumerate() {
                index.classes.entry(class.name).or_default().push(ClassId { file, number });
            }
            for alias in content.outline.aliases.iter().filter(|alias| alias.inside.is_none()) {
                index.aliases.entry(alias.name).or_default().push((file, alias.target));
            }
        }
        for id in index.all_functions().collect::<Vec<_>>() {
            index.functions.entry(index.function(id).name).or_default().push(id);
            if let Some(class) = index.find_owner(id) {
                index.owners.insert(id, class);
                index.methods.entry(class).or_default().push(id);
            }
        }
        index
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &File<'a>)> {
        self.files.iter().enumerate().map(|(number, file)| (FileId(number), file))
    }

    pub fn all_classes(&self) -> impl Iterator<Item = ClassId> {
        self.files().flat_map(|(file, content)| {
            (0..content.outline.classes.len()).map(move |number| ClassId { file, number })
        })
    }

    pub fn all_functions(&self) -> impl Iterator<Item = FunctionId> {
        self.files().flat_map(|(file, content)| {
            (0..content.outline.functions.len()).map(move |number| FunctionId { file, number })
        })
    }

    pub fn file(&self, id: FileId) -> &File<'a> {
        &self.files[id.0]
    }

    pub fn tokens(&self, id: FileId) -> &Tokens<'a> {
        &self.file(id).tokens
    }

    pub fn class(&self, id: ClassId) -> &Class<'a> {
        &self.file(id.file).outline.classes[id.number]
    }

    pub fn function(&self, id: FunctionId) -> &Function<'a> {
        &self.file(id.file).outline.functions[id.number]
    }

    pub fn body(&self, id: FunctionId) -> &Body {
        let function = self.function(id);
        function.parsed.get_or_init(|| Body::parse(self.tokens(id.file), function.body.clone()))
    }

    pub fn functions_named(&self, name: &str) -> &[FunctionId] {
        self.functions.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn owner(&self, function: FunctionId) -> Option<ClassId> {
        self.owners.get(&function).copied()
    }

    pub fn methods(&self, class: ClassId) -> &[FunctionId] {
        self.methods.get(&class).map_or(&[], Vec::as_slice)
    }

    /// The class that a name or an alias means in a file.
    pub fn find_class<'n>(&'n self, mut name: &'n str, from: FileId) -> Option<ClassId> {
        for _ in 0..MAX_INDIRECTION {
            let classes = self.classes.get(name).into_iter().flatten().copied();
            let class = classes
                .min_by_key(|class| (self.distance(from, class.file), self.class(*class).outer.is_some()));
            if class.is_some() {
                return class;
            }
            name = self.aliases.get(name)?.iter().min_by_key(|(file, _)| self.distance(from, *file))?.1;
        }
        None
    }

    /// A class that is declared inside another, or that a member alias names.
    pub fn member_class(&self, outer: ClassId, name: &str) -> Option<ClassId> {
        let outline = &self.file(outer.file).outline;
        let inside = Some(outer.number);
        if let Some(number) =
            outline.classes.iter().position(|class| class.outer == inside && class.name == name)
        {
            return Some(ClassId { file: outer.file, number });
        }
        let alias = outline.aliases.iter().find(|alias| alias.inside == inside && alias.name == name)?;
        self.find_class(alias.target, outer.file)
    }

    /// A class and its known ancestors, nearest first.
    pub fn lineage(&self, class: ClassId) -> Vec<ClassId> {
        let mut lineage = vec![class];
        let mut next = 0;
        while let Some(&class) = lineage.get(next) {
            for base in self.class(class).bases.iter().filter_map(|base| self.find_class(base, class.file)) {
                if !lineage.contains(&base) {
                    lineage.push(base);
                }
            }
            next += 1;
        }
        lineage
    }

    /// The names of all its bases, also of those whose definitions were not read.
    pub fn ancestor_names(&self, class: ClassId) -> impl Iterator<Item = &'a str> {
        self.lineage(class).into_iter().flat_map(|class| self.class(class).bases.iter().copied())
    }

    /// The overloads of a method, from the nearest class that defines any.
    pub fn find_methods(&self, class: ClassId, name: &str) -> Vec<FunctionId> {
        let defined_in = |class| -> Vec<FunctionId> {
            self.methods(class).iter().copied().filter(|&method| self.function(method).name == name).collect()
        };
        self.lineage(class).into_iter().map(defined_in).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The fields of a class and its ancestors: each one's name, file and declaration.
    pub fn fields(&self, class: ClassId) -> impl Iterator<Item = (&'a str, FileId, Span)> {
        self.lineage(class).into_iter().flat_map(move |class| {
            self.class(class).members.iter().filter_map(move |member| {
                let tokens = self.tokens(class.file);
                let name = declared_name(tokens, member.clone())?;
                let position = member.clone().rfind(|&at| tokens.word(at) == name)?;
                let is_field = !matches!(name, "const" | "override" | "final" | "noexcept")
                    && tokens.word(member.start) != "friend";
                is_field.then_some((name, class.file, member.start..position))
            })
        })
    }

    /// How unlikely it is that a name in one file means a definition in another.
    pub fn distance(&self, from: FileId, to: FileId) -> u8 {
        let (a, b) = (self.file(from).source, self.file(to).source);
        let (a_path, b_path) = (Path::new(&a.name), Path::new(&b.name));
        let is_header =
            b_path.extension().is_some_and(|extension| extension.as_encoded_bytes().starts_with(b"h"));
        match () {
            () if from == to => 0,
            () if a.tree != b.tree => 5 + u8::from(!is_header),
            () if a_path.file_stem() == b_path.file_stem() => 1,
            () if is_header => 2 + u8::from(a_path.parent() != b_path.parent()),
            () => 4,
        }
    }

    /// The value of string literals, and of macros and constants that stand for them.
    pub fn string(&self, file: FileId, span: Span) -> Option<String> {
        let tokens = self.tokens(file);
        self.string_of(file, tokens.slice(span.clone()), tokens.line(span.start), MAX_INDIRECTION)
    }

    pub fn edge(&self, class: &str, file: FileId, at: usize) -> Edge {
        let File { source, tokens, .. } = self.file(file);
        Edge {
            class: class.to_owned(),
            file: Some(source.name.clone()),
            line: Some(tokens.line(at)),
            ..Edge::default()
        }
    }

    pub fn unresolved(&self, file: FileId, at: usize, message: String) -> Unresolved {
        self.file(file).source.unresolved(self.tokens(file).line(at), message)
    }

    /// `Class::method`, or a free function's name.
    pub fn full_name(&self, function: FunctionId) -> String {
        let name = self.function(function).name;
        self.owner(function).map_or(name.to_owned(), |class| format!("{}::{name}", self.class(class).name))
    }

    fn find_owner(&self, id: FunctionId) -> Option<ClassId> {
        let (function, tokens) = (self.function(id), self.tokens(id.file));
        if let Some(number) = function.inside {
            return Some(ClassId { file: id.file, number });
        }
        let class = tokens.qualifier(function.at)?;
        let outer = tokens.qualifier(class).and_then(|outer| self.find_class(tokens.word(outer), id.file));
        match outer {
            Some(outer) => self.member_class(outer, tokens.word(class)),
            None => self.find_class(tokens.word(class), id.file),
        }
    }

    fn string_of(&self, file: FileId, words: &[&'a str], line: u32, fuel: usize) -> Option<String> {
        let part = |word: &&'a str| match string_content(word) {
            None if is_name(word) && fuel > 0 => {
                let (file, value) = self.constant(file, word, line)?;
                self.string_of(file, value, line, fuel - 1)
            }
            content => content,
        };
        (!words.is_empty()).then(|| words.iter().map(part).collect())?
    }

    /// What a macro or a constant stands for: in the file itself at that line, or in its header.
    fn constant(&self, from: FileId, name: &str, line: u32) -> Option<(FileId, &[&'a str])> {
        let in_file = |id: FileId| {
            let File { tokens, outline, .. } = self.file(id);
            let mut defines = tokens.defines.iter().filter(|define| define.name == name);
            let define = defines.rfind(|define| id != from || define.line <= line);
            let global = || {
                let span = outline
                    .globals
                    .iter()
                    .find(|span| declared_name(tokens, (*span).clone()) == Some(name))?;
                Some(tokens.slice(span.clone().find(|&at| tokens.word(at) == "=")? + 1..span.end))
            };
            Some((id, define.map(|define| define.body.as_slice()).or_else(global)?))
        };
        in_file(from).or_else(|| {
            self.files().map(|(id, _)| id).filter(|&id| self.distance(from, id) <= 2).find_map(in_file)
        })
    }
}
