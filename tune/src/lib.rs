//! Searches for pass pipelines.
