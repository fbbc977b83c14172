//! Dirty is what `git status` says.
