//! The `{placeholders}` of a policy's texts.

#[derive(Clone, Copy, PartialEq)]
pub enum Placeholder {
    Commit,
    ShortCommit,
    Tag,
}

pub const ALL: [(&str, Placeholder); 3] = [
    ("{commit}", Placeholder::Commit),
    ("{short_commit}", Placeholder::ShortCommit),
    ("{tag}", Placeholder::Tag),
];

/// Fills them in. `value_of` is asked only for those that the text holds.
pub fn expand<E>(
    text: &str,
    value_of: impl Fn(Placeholder) -> Result<String, E>,
) -> Result<String, E> {
    let mut used = ALL.iter().filter(|(name, _)| text.contains(name));
    used.try_fold(text.to_owned(), |text, (name, placeholder)| {
        Ok(text.replace(name, &value_of(*placeholder)?))
    })
}
