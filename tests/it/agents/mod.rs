//! Hooks of coding agents.
