//! Calls into libLLVM and the operating system: all the `unsafe` code, behind safe interfaces.
#![allow(unsafe_code)]

mod api;
pub mod module;
pub mod os;
pub mod pages;
pub mod snapshot;
