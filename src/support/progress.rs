//! Keeps track of what a run is working on. Nothing is drawn here: `cli/spinner.rs` reads this
//! state from another thread, and only when stderr is a terminal.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The activities under way, in the order in which they began. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Mutex<BTreeMap<usize, ActivityState>>>);

#[derive(Clone, Debug, PartialEq)]
pub struct ActivityState {
    pub label: String,
    /// How many steps are done.
    pub position: usize,
    /// How many steps there are, if that is known.
    pub total: Option<usize>,
}

/// One piece of work. It ends when this value is dropped.
pub struct Activity<'a> {
    progress: &'a Progress,
    key: usize,
}

impl Progress {
    pub fn begin(&self, label: impl Into<String>) -> Activity<'_> {
        let mut activities = self.lock();
        let key = activities.last_key_value().map_or(0, |(key, _)| key + 1);
        activities.insert(key, ActivityState::new(label.into(), None));
        Activity {
            progress: self,
            key,
        }
    }

    /// Begins an activity of `total` steps, which is shown as a bar.
    pub fn begin_counted(&self, label: &str, total: usize) -> Activity<'_> {
        let activity = self.begin(label);
        activity.count(label, total);
        activity
    }

    /// What to show now: the newest activity that counts its steps, or else the labels of all.
    pub fn summary(&self) -> ActivityState {
        let activities = self.lock();
        if let Some(counted) = activities.values().rfind(|state| state.total.is_some()) {
            return counted.clone();
        }
        let labels = Vec::from_iter(activities.values().map(|state| state.label.as_str()));
        ActivityState::new(labels.join(", "), None)
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<usize, ActivityState>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ActivityState {
    fn new(label: String, total: Option<usize>) -> Self {
        Self {
            label,
            position: 0,
            total,
        }
    }
}

impl Activity<'_> {
    /// Moves on to a phase whose length is not known.
    pub fn update(&self, label: impl Into<String>) {
        let state = ActivityState::new(label.into(), None);
        self.progress.lock().insert(self.key, state);
    }

    /// Moves on to a phase of `total` steps.
    pub fn count(&self, label: &str, total: usize) {
        let state = ActivityState::new(label.to_owned(), Some(total));
        self.progress.lock().insert(self.key, state);
    }

    pub fn advance(&self, steps: usize) {
        if let Some(state) = self.progress.lock().get_mut(&self.key) {
            state.position += steps;
        }
    }
}

impl Drop for Activity<'_> {
    fn drop(&mut self) {
        self.progress.lock().remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counted_activity_is_shown_in_place_of_the_others_until_it_ends() {
        let progress = Progress::default();
        let _outer = [progress.begin("lint"), progress.begin("unit")];
        let counted = progress.begin_counted("commits", 10);
        counted.advance(3);
        counted.advance(4);
        let shown = progress.summary();
        assert_eq!(
            (&*shown.label, shown.position, shown.total),
            ("commits", 7, Some(10))
        );
        drop(counted);
        assert_eq!(
            progress.summary(),
            ActivityState::new("lint, unit".to_owned(), None)
        );
    }
}
