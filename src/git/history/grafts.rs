//! Reads grafts, which give a commit different parents in this clone only.
//!
//! closeout ignores grafts when it reads history. Unlike replace refs, however, they affect what a
//! push packs: a parent that a graft adds is sent with all of its history.

use std::path::PathBuf;

use crate::git::subjects::CommitGraph;
use crate::git::{ByteSlice, Error, IdMap, ObjectId, Result};
use crate::support::files;

const MAX_FILE_BYTES: u64 = 64 << 20;

impl CommitGraph<'_> {
    /// Returns `tips`, plus the grafted parents that a push of those tips would also send.
    pub fn with_grafted_parents(
        &self,
        tips: &[ObjectId],
        hidden: &[ObjectId],
    ) -> Result<Vec<ObjectId>> {
        let (mut grafts, mut tips) = (self.grafts()?, tips.to_vec());
        while !grafts.is_empty() {
            let sent = self.reachable_only_from(&tips, hidden)?;
            let before = grafts.len();
            tips.extend(sent.iter().filter_map(|id| grafts.remove(id)).flatten());
            if grafts.len() == before {
                break;
            }
        }
        Ok(tips)
    }

    fn grafts(&self) -> Result<IdMap<ObjectId, Vec<ObjectId>>> {
        let file = std::env::var_os("GIT_GRAFT_FILE")
            .map_or_else(|| self.common_dir().join("info/grafts"), PathBuf::from);
        if !file.is_file() {
            return Ok(IdMap::default());
        }
        let content = files::read_bounded(&file, MAX_FILE_BYTES)
            .map_err(|error| Error::unreadable("the list of grafts", error))?;
        let graft_of = |line: &[u8]| {
            let mut ids = line.fields().map(|hex| ObjectId::from_hex(hex).ok());
            Some((ids.next()??, ids.collect::<Option<_>>()?))
        };
        Ok(content.lines().filter_map(graft_of).collect())
    }
}
