//! Reads the commit in which records are shared, and looks up its ref on a remote. The commit has
//! no parents, and contains one folder of files for each check.
//!
//! No local ref points at the commit, so commands that list or push this clone's refs never see it.

use std::time::Duration;

use crate::git::objects::tree::entries;
use crate::git::subjects::Remotes;
use crate::git::{ByteSlice, EntryKind, ObjectId, ObjectKind, Result};

const TIMEOUT: Duration = Duration::from_secs(600);
const MAX_COMMIT_BYTES: u64 = 1 << 10;
const MAX_TREE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct EvidenceCommit {
    /// The raw commit object, if it is short and has no parent.
    pub parentless_commit: Option<String>,
    /// The folder, name and blob of each file.
    pub files: Vec<(String, String, ObjectId)>,
    /// The paths of all other entries, which do not belong in such a commit.
    pub strays: Vec<String>,
}

impl Remotes<'_> {
    /// Lists the contents of `tip`, up to `limit` files.
    pub fn evidence_commit(&self, tip: ObjectId, limit: usize) -> Result<EvidenceCommit> {
        let (store, mut commit) = (self.store(), EvidenceCommit::default());
        if store.peel(tip)? != (tip, ObjectKind::Commit) {
            commit.strays.push(tip.to_string());
            return Ok(commit);
        }
        if store.size(tip)? <= MAX_COMMIT_BYTES && self.history().recorded_parents(tip)?.is_empty()
        {
            let text = store.read(tip, ObjectKind::Commit)?;
            commit.parentless_commit = Some(text.to_str_lossy().into_owned());
        }
        let root = self.history().tree_of(tip)?;
        let mut seen = 0;
        for folder in entries(root, &store.tree(root)?) {
            let folder = folder?;
            let (id, folder_name) = (folder.id(), folder.name().to_str_lossy());
            let is_listable = folder.kind() == EntryKind::Folder
                && !id.is_empty_tree()
                && seen < limit
                && store.size(id)? <= MAX_TREE_BYTES;
            if !is_listable {
                commit.strays.push(folder_name.into_owned());
                continue;
            }
            let data = store.tree(id)?;
            for file in entries(id, &data) {
                seen += 1;
                let (Ok(file), true) = (file, seen <= limit) else {
                    commit.strays.push(folder_name.to_string());
                    break;
                };
                let name = file.name().to_str_lossy().into_owned();
                match file.kind() {
                    EntryKind::File => {
                        commit
                            .files
                            .push((folder_name.to_string(), name, file.id()))
                    }
                    _ => commit.strays.push(format!("{folder_name}/{name}")),
                }
            }
        }
        Ok(commit)
    }

    /// The URLs that a push to `remote` goes to. If that is just the URL that it fetches from, the
    /// remote's name is returned instead.
    pub fn push_urls(&self, remote: &str) -> Result<Vec<String>> {
        if !self.all().iter().any(|known| known.name == remote) {
            return Ok(vec![remote.to_owned()]);
        }
        let pushed = self.run_git(&["remote", "get-url", "--push", "--all", "--", remote])?;
        let is_mirror = self.config(&format!("remote.{remote}.mirror")).is_some();
        if !is_mirror && pushed == self.run_git(&["remote", "get-url", "--", remote])? {
            return Ok(vec![remote.to_owned()]);
        }
        Ok(pushed.lines().map(str::to_owned).collect())
    }

    /// What one ref of a remote points at now.
    pub fn remote_ref(
        &self,
        remote: &str,
        name: &str,
        interactive: bool,
    ) -> Result<Option<ObjectId>> {
        Ok(self
            .remote_refs(remote, &[name], interactive)?
            .pop()
            .map(|(_, id)| id))
    }

    /// The refs of a remote that have one of these full names, each of which may end in `*`.
    pub fn remote_refs(
        &self,
        remote: &str,
        patterns: &[&str],
        interactive: bool,
    ) -> Result<Vec<(String, ObjectId)>> {
        let arguments = [&["ls-remote", "--refs", "--", remote], patterns].concat();
        let listing = self.run_git_online(&arguments, interactive, TIMEOUT)?;
        // git also lists the refs whose names only end like a pattern.
        let is_wanted = |name: &str| {
            patterns
                .iter()
                .any(|pattern| match pattern.strip_suffix('*') {
                    Some(start) => name.starts_with(start),
                    None => name == *pattern,
                })
        };
        let refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs
            .filter(|(_, name)| is_wanted(name))
            .filter_map(|(id, name)| Some((name.to_owned(), id.parse().ok()?)))
            .collect())
    }
}
