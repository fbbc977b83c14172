//! The Git hooks that closeout can be installed as, and the file names, settings and commands of
//! each.

use std::path::{Path, PathBuf};

use crate::model::vocabulary::Named;

/// A Git hook. It displays as the name of the hook's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    #[strum(serialize = "pre-push")]
    Push,
    #[strum(serialize = "pre-commit")]
    Commit,
    #[strum(serialize = "pre-receive")]
    Receive,
}

impl Named for Event {}

impl Event {
    fn pick<T>(self, for_push: T, for_commit: T, for_server: T) -> T {
        match self {
            Self::Push => for_push,
            Self::Commit => for_commit,
            Self::Receive => for_server,
        }
    }

    pub fn hook_in(self, folder: &Path) -> PathBuf {
        folder.join(self.name())
    }

    /// Where the hook that was there before is kept, untouched.
    pub fn previous_in(self, folder: &Path) -> PathBuf {
        folder.join(format!("{self}.before-closeout"))
    }

    /// Where pre-commit and prek keep the hook that was there before theirs. They still run it.
    pub fn legacy_in(self, folder: &Path) -> PathBuf {
        folder.join(format!("{self}.legacy"))
    }

    /// The key in git's configuration that holds the path of the installed shim.
    pub fn config_key(self) -> &'static str {
        self.pick(
            "closeout.hook",
            "closeout.commitHook",
            "closeout.serverHook",
        )
    }

    /// The key that records the shim's policy, so that the choice survives if the shim is
    /// overwritten.
    pub fn policy_key(self) -> &'static str {
        self.pick(
            "closeout.hookPolicy",
            "closeout.commitHookPolicy",
            "closeout.serverHookPolicy",
        )
    }

    /// What the hook checks, as a word for messages.
    pub fn noun(self) -> &'static str {
        self.pick("push", "commit", "push")
    }

    /// The program that the shim runs.
    pub fn program(self) -> &'static str {
        self.pick("closeout-pre-push", "closeout", "closeout")
    }

    /// How a hook or a hook manager calls the gate.
    pub fn call(self) -> &'static str {
        self.pick(
            "closeout-pre-push",
            "closeout hook pre-commit",
            "closeout hook pre-receive",
        )
    }

    /// The line that users add to a hook script of their own.
    pub fn line(self) -> &'static str {
        self.pick("closeout-pre-push \"$@\"", self.call(), self.call())
    }

    /// The flag that selects this hook for `install` and `uninstall`, with a leading space.
    pub fn flag(self) -> &'static str {
        self.pick("", " --pre-commit", " --server")
    }

    /// The shim's text, with placeholders for its settings.
    pub(super) fn template(self) -> &'static str {
        self.pick(
            include_str!("../../hooks/pre-push"),
            include_str!("../../hooks/pre-commit"),
            include_str!("../../hooks/pre-receive"),
        )
    }
}
