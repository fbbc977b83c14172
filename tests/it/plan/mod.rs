//! The one plan for a blocked push, run as printed.

mod advice;
mod generated;
mod refs;
mod worktrees;

use std::collections::BTreeMap;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::support::{KIB, Repo, Run, filler};

const POLICY: &str =
    "[budget]\nmax_file_size = '1 KiB'\nforbid = ['*.log']\nforbid_in_history = ['*.dump']";

fn large(tag: &str) -> Vec<u8> {
    filler(tag, 2 * KIB)
}

/// What a person does when the plan says to edit a file: the offending lines go.
fn edited(content: &str) -> String {
    let is_offending = |line: &str| line.contains("glpat-") || line.starts_with(['<', '=', '>']);
    let lines = content.split_inclusive('\n');
    lines.filter(|line| !is_offending(line)).collect()
}

impl Repo {
    /// Runs the plan and makes its edits. Returns the files that were edited.
    #[track_caller]
    fn carry_out(&self, run: &Run) -> Vec<PathBuf> {
        let mut files = Vec::new();
        self.follow_plan(run, |why| {
            let edit = why
                .strip_prefix("Edit ")
                .and_then(|rest| rest.split_once(": "));
            if let Some((file, _)) = edit {
                self.write(file, edited(&self.read(file)));
                files.push(self.path(file));
            }
        });
        files
    }

    fn working_files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let walk = WalkDir::new(self.root()).into_iter();
        let entries = walk.filter_entry(|entry| entry.file_name() != ".git");
        let files = entries
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        let read = |path: PathBuf| (path.clone(), std::fs::read(path).unwrap());
        files.map(|file| read(file.into_path())).collect()
    }

    fn files_in(&self, revision: &str) -> Vec<String> {
        let listing = self.git(["ls-tree", "-r", "--name-only", revision]);
        listing.lines().map(str::to_owned).collect()
    }

    fn is_signed(&self, revision: &str) -> bool {
        self.git(["cat-file", "-p", revision])
            .contains("-----BEGIN SSH SIGNATURE")
    }

    /// Lets `git commit -S` and `git tag -s` work, without making either the default.
    fn add_signing_key(&self) {
        let arguments = ["-q", "-t", "ed25519", "-N", "", "-f", "../key"];
        self.command("ssh-keygen").args(arguments).run().exits(0);
        self.git("config gpg.format ssh");
        let key = self.sibling("key");
        self.git(["config", "user.signingKey", key.location()]);
    }

    fn contains(&self, revision: &str, ancestor: &str) -> bool {
        self.try_git(["merge-base", "--is-ancestor", ancestor, revision])
            .status
            == 0
    }
}

/// Every `why` of the plan, one a line.
fn reasons(run: &Run) -> String {
    let whys = run
        .list("commands")
        .iter()
        .map(|step| step["why"].as_str().unwrap());
    Vec::from_iter(whys).join("\n")
}
