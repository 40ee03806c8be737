//! The functions of a module after some steps, as what each step changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passmap_ir::{Function, Module};
use passmap_llvm::{Changes, Fault, FaultKind};

use super::scope::Scope;

/// The functions that a step changed or added; `None` for one that it removed.
pub type Overlay = BTreeMap<String, Option<Arc<Function>>>;

/// A module under the overlays of some steps, the last step last.
#[derive(Clone)]
pub struct State<'a> {
    start: &'a Module,
    overlays: Vec<&'a Overlay>,
}

impl<'a> State<'a> {
    pub fn new(start: &'a Module) -> Self {
        Self { start, overlays: Vec::new() }
    }

    pub fn then<'b>(&self, overlay: &'b Overlay) -> State<'b>
    where
        'a: 'b,
    {
        State { start: self.start, overlays: self.overlays.iter().copied().chain([overlay]).collect() }
    }

    pub fn get(&self, name: &str) -> Option<&'a Function> {
        match self.overlays.iter().rev().find_map(|overlay| overlay.get(name)) {
            Some(version) => version.as_deref(),
            None => self.start.function(name).map(Arc::as_ref),
        }
    }

    /// Of every function that is or was defined.
    pub fn names(&self) -> BTreeSet<&'a str> {
        let changed = self.overlays.iter().flat_map(|overlay| overlay.keys().map(String::as_str));
        self.start.functions().map(|function| function.name()).chain(changed).collect()
    }

    /// What a step from this state changed. With a `scope`, it could change no other functions.
    pub fn overlay_of(&self, changes: Option<Changes>, scope: Option<&Scope>) -> Result<Overlay, Fault> {
        let Some(Changes { text, untouched }) = changes else { return Ok(Overlay::new()) };
        Ok(self.overlay_to(&parse(text)?, &untouched, scope))
    }

    pub fn overlay_to(&self, printed: &Module, untouched: &[String], scope: Option<&Scope>) -> Overlay {
        let mut overlay: Overlay = printed
            .functions()
            .filter(|function| scope.is_none_or(|scope| scope.contains(function.name())))
            .filter(|function| !is_same(self.get(function.name()), Some(function)))
            .map(|function| (function.name().to_owned(), Some(Arc::clone(function))))
            .collect();
        if scope.is_none() {
            let untouched: BTreeSet<&str> = untouched.iter().map(String::as_str).collect();
            let is_gone = |name: &&str| self.get(name).is_some() && printed.function(name).is_none();
            overlay.extend(
                (&self.names() - &untouched).into_iter().filter(is_gone).map(|name| (name.to_owned(), None)),
            );
        }
        overlay
    }
}

/// 0 for a function that is not there.
pub fn fingerprint(function: Option<&Function>) -> u128 {
    function.map_or(0, Function::fingerprint)
}

pub fn is_same(one: Option<&Function>, other: Option<&Function>) -> bool {
    fingerprint(one) == fingerprint(other)
}

pub fn parse(text: String) -> Result<Module, Fault> {
    passmap_ir::parse_recorded(text).map_err(|error| Fault {
        kind: FaultKind::InvalidIr,
        message: format!("passmap cannot read the IR that LLVM printed: {error}"),
    })
}
