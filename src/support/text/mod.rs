//! Text on its way in and out: decoding files, quoting words for a shell, and wording messages.

mod ascii;
mod decoding;
mod shell;
mod wording;

pub use ascii::*;
pub use decoding::*;
pub use shell::*;
pub use wording::*;
