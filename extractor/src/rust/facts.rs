//! What a Rust file defines and what each of its functions names, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};

use crate::sources::SourceFile;
use crate::{Declaration, Edge, Unresolved};

const MAX_NESTING: usize = 1000;

pub(super) struct Facts<'a> {
    pub source: &'a SourceFile,
    /// The module below the crate's root that the file is part of.
    pub module: String,
    pub imports: BTreeSet<String>,
    pub types: BTreeMap<String, Type>,
    pub impls: Vec<Impl>,
    pub functions: Vec<Function>,
}

pub(super) struct Type {
    pub line: u32,
    pub variants: Vec<String>,
}

/// An implementation of a trait.
pub(super) struct Impl {
    /// The trait.
    pub name: String,
    pub for_type: String,
    pub line: u32,
    /// Whether the type has type parameters, as a wrapper around another pass does.
    pub is_generic: bool,
    pub functions: Range<usize>,
}

pub(super) struct Function {
    pub owner: Option<String>,
    pub name: String,
    pub uses: Vec<Use>,
    /// Its array literals: for each element, its part of `uses`.
    pub arrays: Vec<Vec<Range<usize>>>,
    /// For each variable, the part of `uses` that initialises it.
    pub variables: BTreeMap<String, Range<usize>>,
}

/// A path, a method call, or a string literal with its quotes.
#[derive(Default)]
pub(super) struct Use {
    pub name: String,
    /// The segment before the last of a path, or the field that a method is called on.
    pub qualifier: Option<String>,
    /// The `T` of `method::<T>()`.
    pub type_argument: Option<String>,
    pub is_method: bool,
    pub line: u32,
    pub conditional: bool,
}

impl<'a> Facts<'a> {
    pub fn of(source: &'a SourceFile) -> Result<Self, Unresolved> {
        if nesting(&source.text) > MAX_NESTING {
            return Err(source.unresolved(1, format!("skipped: brackets nest deeper than {MAX_NESTING}")));
        }
        let file = syn::parse_file(&source.text).map_err(|error| {
            source.unresolved(error.span().start().line as u32, format!("cannot parse the file: {error}"))
        })?;
        let in_crate = source.name.rsplit("src/").next().unwrap_or_default();
        let facts = Self {
            source,
            module: in_crate.split(['/', '.']).next().unwrap_or_default().to_owned(),
            imports: BTreeSet::new(),
            types: BTreeMap::new(),
            impls: Vec::new(),
            functions: Vec::new(),
        };
        let mut reader = Reader { facts, current: None, conditional: false };
        reader.visit_file(&file);
        Ok(reader.facts)
    }

    pub fn edge(&self, class: &str, line: u32) -> Edge {
        Edge {
            class: class.to_owned(),
            file: Some(self.source.name.clone()),
            line: Some(line),
            ..Edge::default()
        }
    }

    /// A declaration that is placed at a line of this file.
    pub fn declaration(&self, level: &str, line: u32) -> Declaration {
        Declaration {
            level: level.to_owned(),
            file: Some(self.source.name.clone()),
            line: Some(line),
            ..Declaration::default()
        }
    }
}

fn nesting(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = match byte {
            b'(' | b'[' | b'{' => *depth + 1,
            b')' | b']' | b'}' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

fn line_of(span: proc_macro2::Span) -> u32 {
    span.start().line as u32
}

fn type_name(of: &syn::Type) -> Option<String> {
    let syn::Type::Path(path) = of else { return None };
    Some(path.path.segments.last()?.ident.to_string())
}

struct Reader<'a> {
    facts: Facts<'a>,
    current: Option<Function>,
    conditional: bool,
}

impl Reader<'_> {
    /// An item inside a function counts as part of it.
    fn function(&mut self, owner: Option<String>, signature: &syn::Signature, body: &syn::Block) {
        if self.current.is_some() {
            return self.visit_block(body);
        }
        self.current = Some(Function {
            owner,
            name: signature.ident.to_string(),
            uses: Vec::new(),
            arrays: Vec::new(),
            variables: BTreeMap::new(),
        });
        self.visit_block(body);
        self.facts.functions.extend(self.current.take());
    }

    fn add(&mut self, usage: Use) {
        if let Some(function) = &mut self.current {
            function.uses.push(Use { conditional: self.conditional, ..usage });
        }
    }

    /// A mutable `variable[index]` is a call of `index_mut`.
    fn borrow_mutably(&mut self, place: &syn::Expr, line: u32) {
        if let syn::Expr::Index(index) = place
            && let syn::Expr::Path(variable) = &*index.expr
        {
            let qualifier = variable.path.get_ident().map(ToString::to_string);
            self.add(Use { name: "index_mut".into(), qualifier, is_method: true, line, ..Use::default() });
        }
    }

    fn use_count(&self) -> usize {
        self.current.as_ref().map_or(0, |function| function.uses.len())
    }

    fn maybe(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.conditional, true);
        read(self);
        self.conditional = outer;
    }
}

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_item_mod(&mut self, module: &'ast syn::ItemMod) {
        let is_for_tests = |attribute: &syn::Attribute| {
            attribute.path().is_ident("cfg")
                && attribute.parse_args::<syn::Ident>().is_ok_and(|word| word == "test")
        };
        if !module.attrs.iter().any(is_for_tests) {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_use_name(&mut self, name: &'ast syn::UseName) {
        self.facts.imports.insert(name.ident.to_string());
    }

    fn visit_item_struct(&mut self, item: &'ast syn::ItemStruct) {
        self.facts
            .types
            .insert(item.ident.to_string(), Type { line: line_of(item.ident.span()), variants: Vec::new() });
    }

    fn visit_item_enum(&mut self, item: &'ast syn::ItemEnum) {
        let variants = item.variants.iter().map(|variant| variant.ident.to_string()).collect();
        self.facts.types.insert(item.ident.to_string(), Type { line: line_of(item.ident.span()), variants });
    }

    fn visit_item_fn(&mut self, item: &'ast syn::ItemFn) {
        self.function(None, &item.sig, &item.block);
    }

    fn visit_item_impl(&mut self, item: &'ast syn::ItemImpl) {
        let owner = type_name(&item.self_ty);
        let first = self.facts.functions.len();
        for member in &item.items {
            if let syn::ImplItem::Fn(method) = member {
                self.function(owner.clone(), &method.sig, &method.block);
            }
        }
        if let (Some((path, _)), Some(for_type)) = (&item.trait_, owner)
            && let Some(last) = path.segments.last()
        {
            self.facts.impls.push(Impl {
                name: last.ident.to_string(),
                for_type,
                line: line_of(item.impl_token.span),
                is_generic: item.generics.type_params().next().is_some(),
                functions: first..self.facts.functions.len(),
            });
        }
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        let mut segments = path.segments.iter().rev().map(|segment| &segment.ident);
        if let Some(last) = segments.next() {
            let qualifier = segments.next().map(ToString::to_string);
            self.add(Use { name: last.to_string(), qualifier, line: line_of(last.span()), ..Use::default() });
        }
    }

    fn visit_lit_str(&mut self, literal: &'ast syn::LitStr) {
        self.add(Use {
            name: format!("\"{}\"", literal.value()),
            line: line_of(literal.span()),
            ..Use::default()
        });
    }

    fn visit_expr_method_call(&mut self, call: &'ast syn::ExprMethodCall) {
        self.visit_expr(&call.receiver);
        let qualifier = match &*call.receiver {
            syn::Expr::Field(syn::ExprField { member: syn::Member::Named(field), .. }) => {
                Some(field.to_string())
            }
            _ => None,
        };
        let type_argument =
            call.turbofish.iter().flat_map(|generics| &generics.args).find_map(|argument| match argument {
                syn::GenericArgument::Type(argument) => type_name(argument),
                _ => None,
            });
        let (name, line) = (call.method.to_string(), line_of(call.method.span()));
        if name.ends_with("_mut") {
            self.borrow_mutably(&call.receiver, line);
        }
        self.add(Use { name, qualifier, type_argument, is_method: true, line, conditional: false });
        call.args.iter().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_expr_array(&mut self, array: &'ast syn::ExprArray) {
        let mut elements = Vec::new();
        for element in &array.elems {
            let first = self.use_count();
            self.visit_expr(element);
            if matches!(element, syn::Expr::Reference(_)) {
                elements.push(first..self.use_count());
            }
        }
        if let Some(function) = &mut self.current {
            function.arrays.push(elements);
        }
    }

    fn visit_local(&mut self, local: &'ast syn::Local) {
        let first = self.use_count();
        visit::visit_local(self, local);
        if let (syn::Pat::Ident(name), Some(function)) = (&local.pat, &mut self.current) {
            function.variables.insert(name.ident.to_string(), first..function.uses.len());
        }
    }

    fn visit_expr_reference(&mut self, reference: &'ast syn::ExprReference) {
        if reference.mutability.is_some() {
            self.borrow_mutably(&reference.expr, line_of(reference.and_token.span));
        }
        self.visit_expr(&reference.expr);
    }

    fn visit_expr_if(&mut self, choice: &'ast syn::ExprIf) {
        self.visit_expr(&choice.cond);
        self.maybe(|reader| {
            reader.visit_block(&choice.then_branch);
            choice.else_branch.iter().for_each(|(_, otherwise)| reader.visit_expr(otherwise));
        });
    }

    fn visit_arm(&mut self, arm: &'ast syn::Arm) {
        self.maybe(|reader| visit::visit_arm(reader, arm));
    }

    fn visit_expr_closure(&mut self, closure: &'ast syn::ExprClosure) {
        self.maybe(|reader| reader.visit_expr(&closure.body));
    }

    fn visit_expr_for_loop(&mut self, repeated: &'ast syn::ExprForLoop) {
        self.visit_expr(&repeated.expr);
        self.maybe(|reader| reader.visit_block(&repeated.body));
    }

    /// Most macros take expressions, as `println!` and `vec!` do. Their strings are only prose.
    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated);
        for argument in arguments.iter().flatten().filter(|argument| !matches!(argument, syn::Expr::Lit(_))) {
            self.visit_expr(argument);
        }
    }

    fn visit_attribute(&mut self, _: &'ast syn::Attribute) {}
}
