//! What a run is busy with, for whoever wants to show that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The activities under way, in the order in which they began. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Mutex<BTreeMap<usize, String>>>);

/// One piece of work. It ends when this is dropped.
pub struct Activity<'a> {
    progress: &'a Progress,
    key: usize,
}

impl Progress {
    pub fn begin(&self, label: impl Into<String>) -> Activity<'_> {
        let mut activities = self.lock();
        let key = activities.last_key_value().map_or(0, |(key, _)| key + 1);
        activities.insert(key, label.into());
        Activity {
            progress: self,
            key,
        }
    }

    pub fn labels(&self) -> Vec<String> {
        self.lock().values().cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<usize, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Activity<'_> {
    pub fn update(&self, label: impl Into<String>) {
        self.progress.lock().insert(self.key, label.into());
    }
}

impl Drop for Activity<'_> {
    fn drop(&mut self) {
        self.progress.lock().remove(&self.key);
    }
}
