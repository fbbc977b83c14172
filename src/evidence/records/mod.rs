//! Evidence records: what a command or a person found, and on which content.

mod binding;
mod folder;
mod junit;
mod record;
mod reports;
mod session;

pub use binding::{Declared, Error as BindingError};
pub use folder::{Entry, Folder, history};
pub use record::{Conclusion, Record};
pub use session::{Error, Session};
