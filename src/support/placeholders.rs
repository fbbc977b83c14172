//! The `{placeholders}` of a policy's texts.

#[derive(Clone, Copy, PartialEq)]
pub enum Placeholder {
    Commit,
    ShortCommit,
    Tag,
}

impl Placeholder {
    pub const ALL: [Self; 3] = [Self::Commit, Self::ShortCommit, Self::Tag];

    pub fn name(self) -> &'static str {
        match self {
            Self::Commit => "commit",
            Self::ShortCommit => "short_commit",
            Self::Tag => "tag",
        }
    }

    pub fn written(self) -> String {
        format!("{{{}}}", self.name())
    }
}

/// Fills them in. `value_of` is asked only for those that the text holds.
pub fn expand<E>(
    text: &str,
    value_of: impl Fn(Placeholder) -> Result<String, E>,
) -> Result<String, E> {
    let all = Placeholder::ALL.into_iter().map(|one| (one.written(), one));
    all.filter(|(written, _)| text.contains(written))
        .try_fold(text.to_owned(), |text, (written, one)| {
            Ok(text.replace(&written, &value_of(one)?))
        })
}

/// With a `*` for each.
pub fn as_wildcards(text: &str) -> String {
    let Ok(text) = expand::<std::convert::Infallible>(text, |_| Ok("*".to_owned()));
    text
}
