//! Tables of the calls, tools and closed sessions that have been seen. Each has a size limit, so
//! that a log of any length fits in memory.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// A call is remembered until at least this many others have been seen.
const REMEMBERED_CALLS: usize = 100_000;
const MAX_CLOSED_SESSIONS: usize = 900_000;
pub const MAX_TOOLS: usize = 10_000;

/// A hash that identifies a session or a call. A log would need billions of them for two to
/// collide.
pub type Digest = u64;

pub fn digest(value: impl Hash) -> Digest {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A hasher that passes a digest through, so that a table does not hash it again.
#[derive(Default)]
pub struct IdentityHasher(u64);

impl Hasher for IdentityHasher {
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

pub type ByDigest<T> = HashMap<Digest, T, BuildHasherDefault<IdentityHasher>>;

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
        // Most logs use only a few tools, and comparing names is quicker than hashing them.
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

/// The sessions with errors that were closed to save memory. If one of them continues, its errors
/// are counted in two parts, and the report must say so.
#[derive(Default)]
pub struct ClosedSessions {
    sessions: HashSet<Digest, BuildHasherDefault<IdentityHasher>>,
    /// Sessions that are still to be looked up. Doing that in batches lets the cache misses in the
    /// large table overlap.
    heard: Vec<Digest>,
    is_in_doubt: bool,
}

impl ClosedSessions {
    pub fn note_activity(&mut self, session: Digest) {
        const BATCH: usize = 1024;
        self.heard.push(session);
        if self.heard.len() == BATCH {
            self.may_have_continued();
        }
    }

    pub fn add(&mut self, sessions: Vec<Digest>) {
        self.is_in_doubt |= self.sessions.len() + sessions.len() > MAX_CLOSED_SESSIONS;
        if !self.may_have_continued() {
            self.sessions.extend(sessions);
        }
    }

    pub fn may_have_continued(&mut self) -> bool {
        let mut heard = self.heard.drain(..);
        self.is_in_doubt = self.is_in_doubt || heard.any(|s| self.sessions.contains(&s));
        self.is_in_doubt
    }
}
