//! What is remembered of calls, tools and closed sessions, each in bounded memory.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// A call is remembered until at least this many others have been seen.
const REMEMBERED_CALLS: usize = 100_000;
const MAX_CLOSED_SESSIONS: usize = 900_000;
pub const MAX_TOOLS: usize = 10_000;

/// Stands for a session or a call. A log would need billions of them for two to share one.
pub type Digest = u64;

pub fn digest(value: impl Hash) -> Digest {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Spares a table from hashing a digest again.
#[derive(Default)]
pub struct Unhashed(u64);

impl Hasher for Unhashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = digest(bytes);
    }

    fn write_u64(&mut self, digest: u64) {
        self.0 = digest;
    }
}

pub type ByDigest<T> = HashMap<Digest, T, BuildHasherDefault<Unhashed>>;

#[derive(Clone, Copy, Default)]
pub struct Call {
    pub tool: Option<Tool>,
    pub has_result: bool,
    pub has_ending: bool,
}

#[derive(Default)]
pub struct Calls {
    newer: ByDigest<Call>,
    older: ByDigest<Call>,
}

impl Calls {
    pub fn entry(&mut self, id: Digest) -> &mut Call {
        if self.newer.len() >= REMEMBERED_CALLS {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        let earlier = || self.older.get(&id).copied().unwrap_or_default();
        self.newer.entry(id).or_insert_with(earlier)
    }

    pub fn has_forgotten(&self) -> bool {
        !self.older.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tool(u16);

#[derive(Default)]
pub struct Tools {
    names: Vec<Rc<str>>,
    by_name: HashMap<Rc<str>, Tool>,
    pub has_overflowed: bool,
}

impl Tools {
    pub fn named(&mut self, name: &str) -> Option<Tool> {
        if name.is_empty() {
            return None;
        }
        // Most logs have a handful, and comparing is quicker than hashing.
        let among_first = (0..8).zip(&self.names).find(|(_, known)| ***known == *name);
        let known = among_first.map(|(index, _)| Tool(index));
        if let Some(tool) = known.or_else(|| self.by_name.get(name).copied()) {
            return Some(tool);
        }
        if self.names.len() == MAX_TOOLS {
            self.has_overflowed = true;
            return None;
        }
        let (tool, name) = (Tool(self.names.len() as u16), Rc::<str>::from(name));
        self.by_name.insert(name.clone(), tool);
        self.names.push(name);
        Some(tool)
    }

    pub fn name(&self, tool: Tool) -> &str {
        &self.names[usize::from(tool.0)]
    }
}

/// The sessions that were closed with errors. One that goes on would be counted in two parts.
#[derive(Default)]
pub struct Closed {
    sessions: HashSet<Digest, BuildHasherDefault<Unhashed>>,
    /// Looked up together, so that the waits for so large a table overlap.
    heard: Vec<Digest>,
    is_in_doubt: bool,
}

impl Closed {
    pub fn hear_from(&mut self, session: Digest) {
        const BATCH: usize = 1024;
        self.heard.push(session);
        if self.heard.len() == BATCH {
            self.may_have_gone_on();
        }
    }

    pub fn add(&mut self, sessions: Vec<Digest>) {
        self.is_in_doubt |= self.sessions.len() + sessions.len() > MAX_CLOSED_SESSIONS;
        if !self.may_have_gone_on() {
            self.sessions.extend(sessions);
        }
    }

    pub fn may_have_gone_on(&mut self) -> bool {
        let mut heard = self.heard.drain(..);
        self.is_in_doubt = self.is_in_doubt || heard.any(|s| self.sessions.contains(&s));
        self.is_in_doubt
    }
}
