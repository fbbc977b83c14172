//! Groups the methods of a repository by subject, as in `repo.history().range(..)`.
//!
//! Each subject is a thin wrapper around [`Repo`], to which it dereferences. Its methods are
//! defined in the subject's own folder, except those that write, which are in `write.rs`.

use super::Repo;

macro_rules! subjects {
    ($($(#[$doc:meta])* $accessor:ident: $subject:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $subject<'a>(&'a Repo);

        impl std::ops::Deref for $subject<'_> {
            type Target = Repo;

            fn deref(&self) -> &Repo {
                self.0
            }
        }

        impl Repo {
            $(#[$doc])*
            pub fn $accessor(&self) -> $subject<'_> {
                $subject(self)
            }
        }
    )+};
}

subjects! {
    /// The commits, their ancestry and what each changes.
    history: CommitGraph,
    /// The refs, the revisions that name commits, and the reflogs.
    refs: Refs,
    /// How the remotes are configured, and what they contain.
    remotes: Remotes,
    /// Trial merges, and whether a base already contains a branch.
    merges: Merges,
    /// Git LFS, here and on a remote.
    lfs: Lfs,
    /// The submodules that a tree declares.
    submodules: Submodules,
    /// The index and the files on disk.
    working_tree: WorkingTree,
    /// State that exists only in this clone: linked worktrees, stashes and Git LFS objects.
    local_state: LocalState,
}
