//! A commit that stands alone and holds folders of files, and the ref on a remote that names it.
//!
//! No local ref is made, so nothing that lists or pushes this clone's refs meets it.

use std::time::Duration;

use crate::git::command::failure;
use crate::git::objects::tree::entries;
use crate::git::subjects::Remotes;
use crate::git::{ByteSlice, EntryKind, ObjectId, ObjectKind, Result};

const TIMEOUT: Duration = Duration::from_secs(600);
const MAX_COMMIT_BYTES: u64 = 1 << 10;
const MAX_TREE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Shelf {
    /// The commit's own text, if it is short and has no parent.
    pub lone_commit: Option<String>,
    /// Each with its folder and its name.
    pub files: Vec<(String, String, ObjectId)>,
    /// The paths of whatever else it holds.
    pub strays: Vec<String>,
}

impl Remotes<'_> {
    /// What `tip` holds, up to `limit` entries.
    pub fn shelf(&self, tip: ObjectId, limit: usize) -> Result<Shelf> {
        let (store, mut shelf) = (self.store(), Shelf::default());
        if store.peel(tip)? != (tip, ObjectKind::Commit) {
            shelf.strays.push(tip.to_string());
            return Ok(shelf);
        }
        if store.size(tip)? <= MAX_COMMIT_BYTES && self.history().recorded_parents(tip)?.is_empty()
        {
            let text = store.read(tip, ObjectKind::Commit)?;
            shelf.lone_commit = Some(text.to_str_lossy().into_owned());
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
                shelf.strays.push(folder_name.into_owned());
                continue;
            }
            let data = store.tree(id)?;
            for file in entries(id, &data) {
                seen += 1;
                let (Ok(file), true) = (file, seen <= limit) else {
                    shelf.strays.push(folder_name.to_string());
                    break;
                };
                let name = file.name().to_str_lossy().into_owned();
                match file.kind() {
                    EntryKind::File => shelf.files.push((folder_name.to_string(), name, file.id())),
                    _ => shelf.strays.push(format!("{folder_name}/{name}")),
                }
            }
        }
        Ok(shelf)
    }

    pub fn write_blobs(&self, contents: &[&[u8]]) -> Result<Vec<ObjectId>> {
        let arguments = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
        let folder = tempfile::tempdir().map_err(|error| failure(&arguments, error))?;
        let mut paths = Vec::new();
        for (number, content) in contents.iter().enumerate() {
            let path = folder.path().join(number.to_string());
            std::fs::write(&path, content).map_err(|error| failure(&arguments, error))?;
            paths.extend([path.as_os_str().as_encoded_bytes(), b"\n"].concat());
        }
        self.ids_from_git(&arguments, paths, contents.len())
    }

    /// No name may need quoting, and no folder be empty.
    pub fn commit_folders(
        &self,
        folders: &[(&str, Vec<(&str, ObjectId)>)],
        message: &str,
    ) -> Result<ObjectId> {
        let mut listings = String::new();
        for (_, files) in folders {
            listings.extend(
                files
                    .iter()
                    .map(|(name, id)| format!("100644 blob {id}\t{name}\n")),
            );
            listings.push('\n');
        }
        let trees = self.ids_from_git(&["mktree", "--batch"], listings.into(), folders.len())?;
        let top = folders.iter().zip(trees);
        let top: String = top
            .map(|((name, _), id)| format!("040000 tree {id}\t{name}\n"))
            .collect();
        let root = self.ids_from_git(&["mktree"], top.into(), 1)?[0];
        // A CI job often has no identity.
        let person = self
            .run_git(&["var", "GIT_COMMITTER_IDENT"])
            .unwrap_or_else(|_| {
                let now = jiff::Timestamp::now().as_second();
                format!("closeout <closeout@localhost> {now} +0000")
            });
        let person = person.trim_end();
        let commit = format!("tree {root}\nauthor {person}\ncommitter {person}\n\n{message}\n");
        let arguments = ["hash-object", "-w", "-t", "commit", "--stdin"];
        Ok(self.ids_from_git(&arguments, commit.into(), 1)?[0])
    }

    fn ids_from_git(
        &self,
        arguments: &[&str],
        input: Vec<u8>,
        count: usize,
    ) -> Result<Vec<ObjectId>> {
        let output = self.feed_git(arguments, input, TIMEOUT)?;
        let ids: Vec<_> = output
            .lines()
            .filter_map(|line| line.parse().ok())
            .collect();
        if ids.len() == count {
            Ok(ids)
        } else {
            Err(failure(arguments, "it did not name every object"))
        }
    }

    /// Where a push to `remote` goes. Its own name serves if it is fetched from there too.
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

    /// Sets a remote's ref, provided that it is still at `old`.
    pub fn swap_remote_ref(
        &self,
        remote: &str,
        name: &str,
        old: Option<ObjectId>,
        new: ObjectId,
        interactive: bool,
    ) -> Result<()> {
        let old = old.map(|id| id.to_string()).unwrap_or_default();
        let arguments = [
            "push",
            "--quiet",
            "--no-follow-tags",
            "--recurse-submodules=no",
            &format!("--force-with-lease={name}:{old}"),
            "--",
            remote,
            &format!("{new}:{name}"),
        ];
        self.run_git_online(&arguments, interactive, TIMEOUT)
            .map(drop)
    }
}
