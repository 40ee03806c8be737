//! Builds, runs and counts programs.
