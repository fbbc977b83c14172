//! Evidence records: what a command or a person found, and on which content.

mod binding;
mod entry;
pub mod exchange;
mod folder;
mod junit;
mod parcels;
mod record;
mod reports;
mod retention;
mod scripts;
mod session;
mod signature;
mod signers;

pub use binding::{Declared, Error as BindingError, InputRule, NotInputs};
pub use entry::Entry;
pub use folder::{Folder, history};
pub use parcels::{REFERENCE, dropped_records, only_shares_records, pushed_entries};
pub use record::{CLOCK_SKEW_SECONDS, Conclusion, Record};
pub use session::{Error, Session, Witness};
pub use signers::{Distrust, Keyring, Signers};
