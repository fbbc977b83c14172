//! Next steps, run as printed.

mod remotes;
