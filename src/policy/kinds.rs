//! What the policy and the engine need to know of a kind of check. The kinds themselves are above.

use super::reader::Table;

/// The set of kinds that a policy can declare.
pub trait Kinds: Clone + 'static {
    const NAMES: &'static [&'static str];

    /// Those of the checks that exist without being declared, under the kind's own name.
    fn built_in() -> Vec<Self>;

    fn read(name: &str, table: &Table<'_>) -> Option<Self>;

    fn name(&self) -> &'static str;

    fn needs(&self) -> Needs<'_>;
}

#[derive(Default)]
pub struct Needs<'a> {
    pub source: Source,
    /// The folder of another repository to judge, as written.
    pub other_repository: Option<&'a str>,
    /// A command that running the check starts, and that so needs trust.
    pub command: Option<&'a [String]>,
    /// The checks whose outcomes it reads.
    pub outcomes_of: Vec<&'a String>,
    /// `--item` narrows it.
    pub takes_item: bool,
}

impl<'a> Needs<'a> {
    pub fn of(source: Source) -> Self {
        Self {
            source,
            ..Self::default()
        }
    }

    pub fn to_run(command: &'a [String]) -> Self {
        Self {
            command: Some(command),
            ..Self::default()
        }
    }
}

/// What a check looks at.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Source {
    /// The target itself. It bears on convergence at every stage, without being `required`.
    Git,
    /// How this clone is set up.
    Clone,
    /// A fact as it is now.
    #[default]
    Live,
    /// Something that was saved earlier.
    Stored,
    /// Any other check's outcome, so it runs last.
    OtherChecks,
}
