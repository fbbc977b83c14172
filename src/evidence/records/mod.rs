//! Evidence records: what a command or a person found, and on which content.

mod binding;
pub mod exchange;
mod folder;
mod junit;
mod record;
mod reports;
mod retention;
mod scripts;
mod session;
mod signature;
mod signers;

pub use binding::{Declared, Error as BindingError, InputRule, NotInputs};
pub use folder::{Entry, Folder, history};
pub use record::{CLOCK_SKEW_SECONDS, Conclusion, Record};
pub use session::{Error, Session, Witness};
pub use signers::{Distrust, Keyring, Signers};
