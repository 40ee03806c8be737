//! Declared metadata from the sources of passes.
