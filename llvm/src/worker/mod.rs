//! Workers: copies of passmap that keep libLLVM loaded, and run passes through its C API.

mod pool;
mod protocol;
mod serve;

pub(crate) use pool::{Pool, Worker};
pub(crate) use protocol::{Reply, Request};
pub use serve::serve_if_worker;
