//! The small closed sets of words that flags, policies and receipts share.

/// An enum whose values have one public spelling each.
pub trait Named: Copy + Sized + 'static {
    const ALL: &'static [Self];

    fn name(self) -> &'static str;

    fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|value| value.name().eq_ignore_ascii_case(name))
    }

    fn names() -> Vec<&'static str> {
        Self::ALL.iter().map(|value| value.name()).collect()
    }
}

/// Declares a [`Named`] enum. Its values are ordered as they are written.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant),+
        }

        impl $crate::model::vocabulary::Named for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::model::vocabulary::Named::name(*self))
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// The way in which a target is to be closed out.
    Stage { Push = "push", Merge = "merge", Release = "release" }
}

named_enum! {
    /// How far a run may go to learn the remote's state.
    Freshness { Cached = "cached", Probe = "probe", Live = "live" }
}

named_enum! {
    /// What one finding does to one verdict.
    Effect { Pass = "pass", Note = "note", Warn = "warn", Block = "block" }
}

named_enum! {
    /// The answer to one of the two questions. The greatest is the worst.
    Verdict { NotApplicable = "not_applicable", Pass = "pass", Warn = "warn", Block = "block" }
}

named_enum! {
    /// What a check saw. The greatest is the worst.
    Outcome { Skip = "skip", Pass = "pass", Unknown = "unknown", Block = "block", Fail = "fail" }
}

named_enum! {
    /// What a piece of evidence is about. A layer proves only itself.
    Layer {
        Design = "design",
        Source = "source",
        Test = "test",
        Install = "install",
        Runtime = "runtime",
        Release = "release",
        FreshTask = "fresh_task",
        E2e = "e2e",
        User = "user",
    }
}

named_enum! {
    /// Who can read a repository.
    Visibility { Public = "public", Private = "private", Internal = "internal" }
}

named_enum! {
    /// The kinds of check that get a treatment of their own outside their files.
    SpecialKind { Admission = "admission", Budget = "budget", Hook = "hook", Task = "task" }
}

impl From<Effect> for Verdict {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Pass | Effect::Note => Self::Pass,
            Effect::Warn => Self::Warn,
            Effect::Block => Self::Block,
        }
    }
}
