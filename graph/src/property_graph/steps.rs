//! The nodes of steps and functions, and their edges.

use std::collections::HashMap;

use passmap_map::model::{Map, Witness};
use passmap_map::steps::{Features, Position, StudiedPipeline};

use super::{PropertyGraph, program_id, witness_properties};
use crate::value::{Properties, Value};

impl PropertyGraph {
    pub(super) fn add_steps(&mut self, map: &Map, witnesses: &HashMap<&String, &Witness>) {
        for pipeline in &map.steps.pipelines {
            self.add_step_nodes(map, pipeline);
            for edge in &pipeline.edges {
                let mut properties = properties! {
                    "functions": edge.functions,
                    "of": pipeline.chances_of(edge),
                    "lasting": edge.lasting,
                    "programs": edge.programs,
                };
                properties.extend(witness_properties(
                    edge.witness.as_ref().and_then(|id| witnesses.get(id).copied()),
                ));
                let [from, to] = [edge.link.from, edge.link.to].map(|step| step_id(&pipeline.name, step));
                self.add_link(edge.link.relation.name(), &from, &to, properties);
            }
        }
    }

    pub(super) fn add_functions(&mut self, map: &Map) {
        for function in &map.steps.functions {
            let optimized = function.optimized.as_ref();
            let mut properties = properties! {
                "name": &function.name,
                "program": &function.program,
                "module": &function.module,
                "size": function.features.size,
                "cost": function.cost,
                "optimized_size": optimized.map(|it| it.features.size),
                "optimized_cost": optimized.and_then(|it| it.cost),
                "optimized_vector_operations": optimized.map(|it| it.features.vector_operations),
                "instructions": optimized.and_then(|it| it.instructions),
            };
            properties.extend(feature_properties(&function.features));
            let id = format!("definition:{}/{}/{}", function.program, function.module, function.name);
            let id = self.add_node(&id, &["Function"], properties);
            self.add_link("defines", &program_id(&function.program), &id, Properties::new());
            for (kind, by_pipeline) in [("helps", &function.helped_by), ("harms", &function.harmed_by)] {
                for (pipeline, steps) in by_pipeline {
                    steps.iter().for_each(|&step| {
                        self.add_link(kind, &step_id(pipeline, step), &id, Properties::new())
                    });
                }
            }
        }
    }

    fn add_step_nodes(&mut self, map: &Map, pipeline: &StudiedPipeline) {
        for step in map.steps_of(pipeline) {
            let (worth, followed) = (step.worth, step.worth.followed);
            let properties = properties! {
                "pipeline": &pipeline.name,
                "position": step.position.index() as u64,
                "name": step.name(),
                "alias": &step.alias,
                "text": &step.listed.text,
                "adaptors": step.listed.adaptors.join("/"),
                "skippable": followed.map(|it| !it.is_required),
                "functions_changed": worth.functions_changed,
                "needed": worth.needed,
                "helps": followed.map(|it| it.helps),
                "harms": followed.map(|it| it.harms),
                "trades": followed.map(|it| it.trades),
                "programs": worth.programs.len() as u64,
                "failed": worth.failed,
                "seconds": followed.map(|it| it.seconds),
                "time_share": step.time_share,
                "ablation": worth.ablation(),
                "text_ablation": worth.text_ablation(),
            };
            let id = self.add_node(&step_id(&pipeline.name, step.position), &["Step"], properties);
            self.add_link("instance_of", &id, &step.listed.pass, Properties::new());
            for (program, effect) in &worth.programs {
                let properties = properties! {
                    "needed": effect.needed,
                    "ablation": effect.ablation,
                    "text_ablation": effect.text_ablation,
                };
                self.add_link("matters_to", &id, &program_id(program), properties);
            }
        }
    }
}

/// All but the size.
pub(super) fn feature_properties(features: &Features) -> Properties {
    properties! {
        "loops": features.loops,
        "depth": features.depth,
        "calls": features.calls,
        "memory_operations": features.memory_operations,
        "vector_operations": features.vector_operations,
    }
}

fn step_id(pipeline: &str, position: Position) -> String {
    format!("step:{pipeline}:{position}")
}
