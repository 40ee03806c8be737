//! The whole module after several steps, for searches whose candidates begin alike.

use super::protocol::{Reply, Request};
use super::{Session, Step};
use crate::Fault;
use crate::opt::into_text;

impl Session {
    /// As [`Self::text`], after `steps`.
    pub fn text_after(&mut self, steps: &[Step]) -> Result<String, Fault> {
        match self.resident(steps, &Request::Text)? {
            Some((_, bytes)) => Ok(into_text(bytes)),
            None => self.text_by_opt(steps),
        }
    }

    /// As [`Self::sizes`], after `steps`.
    pub fn sizes_after(&mut self, steps: &[Step]) -> Result<Option<Vec<(String, u64)>>, Fault> {
        Ok(match self.resident(steps, &Request::Sizes)? {
            Some((Reply::Sizes(sizes), _)) => Some(sizes),
            _ => None,
        })
    }
}
