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

pub struct Cutout {
    pub module: Arc<[u8]>,
    /// The function, and then its callees.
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
    /// and they are few. `None` if the function is made by the pipeline, or is gone when cut out.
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
        let is_small = size(&reached) <= SMALL.max(MOST_GROWTH * size(&inlined));
        let cut = |names| Self::with(lab, whole.bitcode, function, names);
        let miss = |it: &Self| it.end.weight.size.abs_diff(end.instruction_count() as u64);
        let lean = cut(&inlined)?;
        if reached == inlined || !is_small || lean.as_ref().is_some_and(|it| miss(it) == 0) {
            return Ok(lean);
        }
        Ok(lean.into_iter().chain(cut(&reached)?).min_by_key(miss))
    }

    pub fn function(&self) -> &str {
        &self.functions[0]
    }

    fn with(lab: &Lab, module: &[u8], function: &str, names: &BTreeSet<&str>) -> Result<Option<Self>, Fault> {
        let names =
            Vec::from_iter([function].into_iter().chain(names.iter().copied().filter(|it| *it != function)));
        let module: Arc<[u8]> = inspect(&lab.opt, module, |run| run.isolate(&names))?.into();
        let mut weights = follow(&mut lab.opt.session(Arc::clone(&module)), lab.subject.real(), |run| {
            run.finish(&Orders::blind())?;
            run.weigh_with_callees(&[function])
        })?;
        let functions = names.into_iter().map(str::to_owned).collect();
        Ok(weights.remove(function).map(|end| Self { module, functions, end }))
    }
}
