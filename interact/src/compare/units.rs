//! What the two sides are compared on: each module, or whole programs where a side runs at link time.

use passmap_llvm::{EditedPipeline, Pipeline, PipelineEdit};
use passmap_programs::{Compiled, Error, FrontEnd, Module, Program};

use super::{Failure, Request, Side, SideName, joined};
use crate::change::Arm;

pub(super) struct Sides<'a> {
    pub fronts: [&'a FrontEnd; 2],
    /// With the base.
    pub arms: [Arm; 2],
    /// For a side whose modules were optimised before they were merged.
    idle: [Arm; 2],
}

pub(super) struct Unit<'a> {
    pub program: &'a str,
    pub modules: [Module; 2],
    pub arms: [&'a Arm; 2],
}

impl<'a> Sides<'a> {
    /// `edits` are to the candidate's pipeline. Without the probe an edited pipeline runs as text, so where there are
    /// any, both sides do.
    pub fn new(request: &Request<'a>, edits: &[PipelineEdit]) -> Result<Self, Error> {
        let arm = |side: Side, own: &[PipelineEdit]| -> Result<Arm, Error> {
            let (opt, text) = (side.front.opt(), joined([request.base, side.pipeline]));
            let base = opt.spell_out(&Pipeline::parse(request.base)?)?.leaves().len();
            let pipeline = match edits {
                [] => EditedPipeline::as_written(&text),
                _ => opt
                    .steps(&Pipeline::parse(&text)?)?
                    .edited(&Vec::from_iter(own.iter().map(|it| it.shifted(base))))?,
            };
            Ok(Arm::new(opt, pipeline).after_base(base))
        };
        let arms = [arm(request.baseline, &[])?, arm(request.candidate, edits)?];
        if !edits.is_empty() && arms[0].pipeline.pre_link().is_some() != arms[1].pipeline.pre_link().is_some()
        {
            return Err(Error::CannotMeasure(
                "with --candidate-edit, both pipelines must be of link time, or neither".to_owned(),
            ));
        }
        let idle = |side: usize| Arm::new(&arms[side].opt, EditedPipeline::as_written(""));
        Ok(Self { fronts: request.sides().map(|side| side.front), idle: [idle(0), idle(1)], arms })
    }

    pub fn units(&'a self, program: &'a Program) -> Vec<Unit<'a>> {
        let unit = |modules, arms| Unit { program: &program.name, modules, arms };
        if self.arms.iter().all(|arm| arm.pipeline.pre_link().is_none()) {
            return program
                .own_modules()
                .map(|it| unit([it.clone(), it.clone()], self.arms.each_ref()))
                .collect();
        }
        let wholes = [0, 1].map(|side| match self.arms[side].pipeline.pre_link() {
            Some(pre_link) => (program.for_link_time(&pre_link), &self.arms[side]),
            None if program.modules.len() == 1 => (program.clone(), &self.arms[side]),
            None => (program.linked_after(self.arms[side].pipeline.text()), &self.idle[side]),
        });
        let whole =
            |_| unit(wholes.each_ref().map(|it| it.0.modules[0].clone()), wholes.each_ref().map(|it| it.1));
        wholes[0].0.own_modules().map(whole).collect()
    }

    pub fn compile(&self, unit: &Unit) -> Result<[Compiled; 2], Failure> {
        let compile = |side: usize| {
            let compiled = self.fronts[side].compile(&unit.modules[side]);
            compiled.map_err(|bad| {
                Failure::of_input(unit.program, SideName::BOTH[side], bad.message, bad.commands)
            })
        };
        Ok([compile(0)?, compile(1)?])
    }
}
