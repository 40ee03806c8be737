//! What a study of pairs is given.

use std::sync::Arc;

use passmap_llvm::{Fault, Opt, Pass};
use passmap_programs::FrontEnd;
use passmap_support::Cache;

#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    pub opt: &'a Opt,
    pub cache: &'a Cache,
    pub front: &'a FrontEnd,
    /// A nested pipeline, which may be empty.
    pub base: &'a str,
    pub passes: &'a [Pass],
    /// If there are any, only pairs with a pass of one of these names are studied.
    pub focus: &'a [String],
}

impl Experiment<'_> {
    pub fn is_in_focus(&self, pass: &Pass) -> bool {
        self.focus.is_empty() || self.focus.contains(&pass.name)
    }
}

/// The bitcode of π: an untouched module after the base pipeline.
pub fn base_of(opt: &Opt, cache: &Cache, untouched: &[u8], base: &str) -> Result<Arc<[u8]>, Fault> {
    let key = opt.identity_for(base).and("base").and(untouched);
    let bitcode = match cache.get_bytes(key) {
        Some(bitcode) => bitcode,
        None => opt.session(untouched).bitcode(base).inspect(|bitcode| cache.put_bytes(key, bitcode))?,
    };
    Ok(bitcode.into())
}
