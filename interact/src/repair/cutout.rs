//! The part of a module that a search for one function runs on.

use std::collections::BTreeSet;
use std::sync::Arc;

use passmap_ir::Module;
use passmap_llvm::Fault;
use passmap_llvm::follow::{Orders, Weighed};

use super::lab::{Lab, follow, inspect};
use crate::calls::Calls;

/// All that a function reaches is taken only up to this many instructions, or this many times what it inlines.
const SMALL: usize = 1500;
const MOST_GROWTH: usize = 3;

/// Callees or callers of only this many come too where the function ends the same without them. An edit may get one
/// inlined, or tell the function more of its arguments.
const TINY: usize = 400;

pub struct Cutout {
    pub module: Arc<[u8]>,
    /// The function, and then its callees and any callers.
    pub functions: Vec<String>,
    /// Of the function after the unedited pipeline.
    pub end: Weighed,
}

/// A module before and after the unedited pipeline.
pub struct Whole<'a> {
    pub bitcode: &'a [u8],
    pub before: &'a Module,
    pub calls: &'a Calls<'a>,
    pub after: &'a Module,
}

impl Cutout {
    /// A function with the callees that are inlined into it. The others come too, if it ends otherwise without them
    /// and they are few; and so do the callers of a local function, from which passes learn of its arguments.
    /// `None` if the function is made by the pipeline, or is gone when cut out.
    pub fn of(lab: &Lab, whole: &Whole, function: &str) -> Result<Option<Self>, Fault> {
        let Some((start, end)) = whole.before.function(function).zip(whole.after.function(function)) else {
            return Ok(None);
        };
        let still_called =
            BTreeSet::from_iter(whole.after.referenced_by(end).into_iter().map(|it| it.name()));
        let inlined = whole.calls.below_but(start.name(), &still_called);
        let reached = whole.calls.below(start.name());
        let size = |names: &BTreeSet<&str>| -> usize {
            names.iter().filter_map(|name| whole.before.function(name)).map(|it| it.instruction_count()).sum()
        };
        let (lean, full) = (size(&inlined), size(&reached));
        // Of two that end equally near the real end, the first is taken.
        let choices = if reached == inlined || full > SMALL.max(MOST_GROWTH * lean) {
            vec![inlined]
        } else if full - lean <= TINY {
            vec![reached, inlined]
        } else {
            vec![inlined, reached]
        };
        let cut =
            |root: &str, names: &BTreeSet<&str>| Self::with(lab, whole.bitcode, [root, function], names);
        let miss = |it: &Self| it.end.weight.size.abs_diff(end.instruction_count() as u64);
        let is_exact = |best: &Option<Self>| best.as_ref().is_some_and(|it| miss(it) == 0);
        let mut best = None;
        for names in choices {
            best = best.into_iter().chain(cut(function, &names)?).min_by_key(miss);
            if is_exact(&best) {
                break;
            }
        }
        let is_gone = |name: &str| whole.after.function(name).is_none();
        let callers = whole.calls.above(start.name(), is_gone);
        let is_local = matches!(start.linkage(), "internal" | "private");
        let is_affordable = size(&callers) <= if is_exact(&best) { TINY } else { SMALL };
        if let Some(root) = callers.iter().find(|it| is_local && is_affordable && !is_gone(it)) {
            let below = best.iter().flat_map(|it| &it.functions).map(String::as_str);
            let with_callers = cut(root, &below.chain(callers.iter().copied()).collect())?;
            best = with_callers.into_iter().chain(best).min_by_key(miss);
        }
        Ok(best)
    }

    pub fn function(&self) -> &str {
        &self.functions[0]
    }

    /// `root` is the one that becomes external, and so keeps the others alive.
    fn with(
        lab: &Lab,
        module: &[u8],
        [root, function]: [&str; 2],
        names: &BTreeSet<&str>,
    ) -> Result<Option<Self>, Fault> {
        let led_by = |first| [first].into_iter().chain(names.iter().copied().filter(move |it| *it != first));
        let module: Arc<[u8]> =
            inspect(&lab.opt, module, |run| run.isolate(&Vec::from_iter(led_by(root))))?.into();
        let mut weights = follow(&mut lab.opt.session(Arc::clone(&module)), lab.subject.real(), |run| {
            run.finish(&Orders::blind())?;
            run.weigh_with_callees(&[function])
        })?;
        let functions = led_by(function).map(str::to_owned).collect();
        Ok(weights.remove(function).map(|end| Self { module, functions, end }))
    }
}
