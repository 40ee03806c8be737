//! What the searches of all programs share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use passmap_llvm::Opt;
use passmap_measure::{CodeGen, Meter};
use passmap_programs::FrontEnd;
use passmap_support::Progress;

use crate::space::Space;
use crate::{Budget, Error, Settings};

#[derive(Clone, Copy)]
pub struct Tools<'a> {
    /// For the goal of the first objective, and with a real cache: that is what spares a build from
    /// being compiled or run twice.
    pub front: &'a FrontEnd,
    /// Without one, no program is run.
    pub meter: Option<&'a Meter>,
    pub progress: &'a dyn Progress,
    /// Setting this ends the search early, with the best so far.
    pub stop: &'a AtomicBool,
}

pub(crate) struct Lab<'a> {
    pub tools: Tools<'a>,
    pub settings: &'a Settings,
    /// Nested, and empty for `none`.
    pub baseline: String,
    pub space: Space,
    /// Runs the candidates.
    pub search_opt: Opt,
    /// Verifies after every pass. A later pass can turn invalid IR into IR that is valid and wrong.
    pub strict_opt: Opt,
    pub codegen: CodeGen,
}

impl<'a> Lab<'a> {
    pub fn is_stopped(&self) -> bool {
        self.tools.stop.load(Ordering::Relaxed)
    }

    pub fn new(tools: Tools<'a>, settings: &'a Settings) -> Result<Self, Error> {
        let opt = tools.front.opt();
        let baseline = opt.nest(settings.baseline.as_deref().unwrap_or(settings.objective().baseline()))?;
        let space = Space::new(opt, settings, &baseline, tools.progress)?;
        if !settings.links.is_empty() && space.guide.is_empty() {
            tools.progress.warn("the map relates none of the passes in the search, so it guides nothing");
        }
        Ok(Self {
            tools,
            settings,
            baseline: baseline.to_string(),
            space,
            search_opt: within_budget(opt, settings.budget)?,
            strict_opt: verifying_each(opt)?,
            codegen: CodeGen::new(opt, tools.front.cache())?,
        })
    }
}

/// Keeps a candidate that hangs from taking the whole of a budget of time.
fn within_budget(opt: &Opt, budget: Budget) -> Result<Opt, Error> {
    let Budget::Time(time) = budget else { return Ok(opt.clone()) };
    let mut settings = opt.settings().clone();
    settings.limits.time = settings.limits.time.min((time / 2).max(Duration::from_secs(5)));
    Ok(Opt::new(opt.toolchain().clone(), settings)?)
}

fn verifying_each(opt: &Opt) -> Result<Opt, Error> {
    let mut settings = opt.settings().clone();
    // LLVM 14 refuses it twice.
    settings.flags.retain(|flag| flag.trim_start_matches('-') != "verify-each");
    settings.flags.push("-verify-each".to_owned());
    Ok(Opt::new(opt.toolchain().clone(), settings)?)
}
