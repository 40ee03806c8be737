//! Runs a pipeline in a probe that a profiler watches.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use passmap_support::Digest;

use crate::probe::protocol::{Plan, Reply, Request};
use crate::probe::{Host, Worker};
use crate::{EditedPipeline, Fault, Opt, OptSettings, Toolchain};

/// The most by which a profiler is expected to slow `opt` down.
const SLOWDOWN: u32 = 100;

struct UnderTool<'a> {
    opt: &'a Opt,
    tool: &'a [OsString],
    settings: OptSettings,
}

impl Opt {
    /// Starts `opt` once, through the command `tool`, and runs the pipeline on each of the bitcode `modules`. All that
    /// the pipeline does is then inside the probe's `countedPipeline`, the pass at place N is inside `countedStep<N>`,
    /// and `countingDone` is called last. Says of each module whether it ran: its target must be that of the first.
    pub fn run_counted(
        &self,
        tool: &[OsString],
        pipeline: &EditedPipeline,
        modules: &[Vec<u8>],
        after_each: &dyn Fn(),
    ) -> Result<Vec<bool>, Fault> {
        let Some(first) = modules.first() else { return Ok(Vec::new()) };
        let mut settings = self.settings().clone();
        (settings.limits.time, settings.limits.memory) =
            (settings.limits.time.saturating_mul(SLOWDOWN), None);
        let mut worker = Worker::start(
            &UnderTool { opt: self, tool, settings },
            self.probe().map_err(Fault::interrupted)?,
        )?;
        worker.load(first)?;
        let mut plan = pipeline.plan().clone();
        let mut count = |module: &Vec<u8>| {
            let mut reply = worker.ask(&Request::Count { module, plan: &plan })?.0;
            if let Reply::Declined { triple } = reply {
                plan = Plan {
                    foreign: self.passes_of_target(&plan.text, &String::from(triple)),
                    ..plan.clone()
                };
                reply = worker.ask(&Request::Count { module, plan: &plan })?.0;
            }
            after_each();
            match reply {
                Reply::Counted(has_run) => Ok(has_run),
                _ => Err(Fault::interrupted("the probe cannot tell the steps of this pipeline apart")),
            }
        };
        let have_run = modules.iter().map(&mut count).collect::<Result<_, _>>()?;
        worker.ask(&Request::EndCount)?;
        Ok(have_run)
    }
}

impl Host for UnderTool<'_> {
    fn toolchain(&self) -> &Toolchain {
        self.opt.toolchain()
    }

    fn settings(&self) -> &OptSettings {
        &self.settings
    }

    fn build(&self) -> Digest {
        self.opt.build()
    }

    fn command_with(&self, plugin: &Path) -> Command {
        let plain = self.opt.command_with(plugin);
        let Some((tool, arguments)) = self.tool.split_first() else { return plain };
        let mut command = Command::new(tool);
        command.args(arguments).arg(plain.get_program()).args(plain.get_args());
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
    }
}
