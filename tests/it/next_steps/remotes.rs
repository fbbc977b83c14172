//! The steps of findings about remotes and the base.
