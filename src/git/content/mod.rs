//! The content of a worktree or a commit, as git would store it.
