//! Reads what a GitLab pipeline is about from its variables.
