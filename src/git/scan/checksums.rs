//! Holds each packed entry to its checksum. Blobs are never decoded, so only that shows their damage.
//!
//! The walk of a history takes one core, so this is done on the others meanwhile.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{Builder, JoinHandle};

use super::pack::{Damage, Pack};
use crate::git::Result;
use crate::support::parallel;

pub(super) struct Checksums {
    shares: Mutex<Vec<Portion>>,
    damage: OnceLock<Option<Damage>>,
}

enum Portion {
    Running(JoinHandle<Option<Damage>>),
    Done(Option<Damage>),
}

impl Checksums {
    /// The thread that ends last also unmaps the packs, which takes a while.
    pub fn start(packs: Vec<Pack>) -> Self {
        let packs = Arc::new(packs);
        let count = parallel::cores().saturating_sub(1).max(1);
        let start = |share| {
            let check = move |packs: &[Pack]| packs.iter().find_map(|p| p.damage(share, count));
            let own = packs.clone();
            match Builder::new().spawn(move || check(&own)) {
                Ok(thread) => Portion::Running(thread),
                Err(_) => Portion::Done(check(&packs)),
            }
        };
        Self {
            shares: Mutex::new((0..count).map(start).collect()),
            damage: OnceLock::new(),
        }
    }

    /// Waits for the answer.
    pub fn verdict(&self) -> Result<()> {
        let damage = self.damage.get_or_init(|| {
            let mut shares = self.shares.lock().unwrap_or_else(|e| e.into_inner());
            shares.drain(..).find_map(|share| match share {
                Portion::Done(damage) => damage,
                Portion::Running(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            })
        });
        damage
            .clone()
            .map_or(Ok(()), |damage| Err(damage.into_error()))
    }
}
