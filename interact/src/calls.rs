//! Which functions of a module name which, for cutting out the part that a witness needs.

use std::collections::{BTreeMap, BTreeSet};

use passmap_ir::Module;

type Edges<'a> = BTreeMap<&'a str, Vec<&'a str>>;

#[derive(Default)]
pub struct Calls<'a> {
    callees: Edges<'a>,
    callers: Edges<'a>,
}

impl<'a> Calls<'a> {
    pub fn of(module: &'a Module) -> Self {
        let mut calls = Self::default();
        for caller in module.functions() {
            for callee in module.referenced_by(caller).into_iter().filter(|symbol| symbol.has_body()) {
                calls.callees.entry(caller.name()).or_default().push(callee.name());
                calls.callers.entry(callee.name()).or_default().push(caller.name());
            }
        }
        calls
    }

    /// A function and all that it reaches.
    pub fn below(&self, function: &'a str) -> BTreeSet<&'a str> {
        follow(&self.callees, function, |_| true)
    }

    /// As [`Self::below`], without some functions and what only they reach.
    pub fn below_but(&self, function: &'a str, others: &BTreeSet<&str>) -> BTreeSet<&'a str> {
        let mut reached = follow(&self.callees, function, |name| !others.contains(name));
        reached.retain(|&name| name == function || !others.contains(name));
        reached
    }

    /// The other functions that call this one, and the callers of those that `goes_on`.
    pub fn above(&self, function: &'a str, goes_on: impl Fn(&str) -> bool) -> BTreeSet<&'a str> {
        let mut callers = follow(&self.callers, function, goes_on);
        callers.remove(function);
        callers
    }

    /// A function with its callees and callers, and if `is_transitive` with theirs.
    pub fn around(&self, function: &'a str, is_transitive: bool) -> BTreeSet<&'a str> {
        &follow(&self.callees, function, |_| is_transitive)
            | &follow(&self.callers, function, |_| is_transitive)
    }
}

/// The text of a module with a function made visible to other modules. A local one without callers is dead.
pub fn exporting(text: &str, function: &passmap_ir::Symbol) -> String {
    const LOCAL: [&str; 5] = ["internal ", "private ", "linkonce_odr ", "linkonce ", "available_externally "];
    let header = format!("{}(", function.spelling());
    let export = |line: &str| {
        let rest = line.strip_prefix("define ").filter(|rest| rest.contains(&header))?;
        LOCAL.iter().find_map(|linkage| rest.strip_prefix(linkage)).map(|rest| format!("define {rest}"))
    };
    text.lines().map(|line| export(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

fn follow<'a>(edges: &Edges<'a>, function: &'a str, goes_on: impl Fn(&str) -> bool) -> BTreeSet<&'a str> {
    let (mut seen, mut pending) = (BTreeSet::from([function]), vec![function]);
    while let Some(name) = pending.pop() {
        for &next in edges.get(name).into_iter().flatten() {
            if seen.insert(next) && goes_on(next) {
                pending.push(next);
            }
        }
    }
    seen
}
