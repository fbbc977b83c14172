//! Names the folders that contribute most to a total that is over its limit.

use std::collections::BTreeMap;

use super::limit::Limit;
use crate::checks::Draft;
use crate::checks::offenders::folders_above;
use crate::git::ByteSlice;
use crate::support::text;

const NAMED_FOLDERS: usize = 3;
pub const GREW: &str = "It grew most in";
pub const HOLDS: &str = "Most of it is in";

/// Adds a sentence to a finding that names the largest folders. A removed file has a negative
/// weight.
pub fn with_folders<'p>(
    draft: Draft,
    limit: &Limit<'_>,
    label: &str,
    files: impl Iterator<Item = (&'p [u8], i128)>,
) -> Draft {
    let (mut sums, mut tops) = (
        BTreeMap::<&[u8], i128>::new(),
        BTreeMap::<&[u8], i128>::new(),
    );
    for (path, weight) in files {
        *tops
            .entry(folders_above(path).next().unwrap_or_default())
            .or_default() += weight;
        folders_above(path).for_each(|folder| *sums.entry(folder).or_default() += weight);
    }
    let mut tops = Vec::from_iter(tops.into_iter().filter(|(_, sum)| *sum > 0));
    tops.sort_by_key(|(_, sum)| std::cmp::Reverse(*sum));
    let named = tops.iter().take(NAMED_FOLDERS).map(|&(top, total)| {
        // Name the deepest folder that contains at least 90% of the total, since that is the most
        // specific.
        let inner = sums
            .range(top..)
            .take_while(|(one, _)| !top.is_empty() && one.starts_with(top));
        let inner = inner.filter(|(_, sum)| **sum * 10 >= total * 9);
        let deepest = inner.max_by_key(|(folder, _)| folder.len());
        let (name, sum) = deepest.map_or(("the top folder".into(), total), |(folder, sum)| {
            (folder.to_str_lossy(), *sum)
        });
        let sum = u64::try_from(sum).unwrap_or(u64::MAX);
        if limit.counts_bytes() {
            format!("{name} ({})", text::bytes(sum))
        } else {
            format!("{name} ({})", text::count(sum, "file"))
        }
    });
    match Vec::from_iter(named) {
        named if named.is_empty() => draft,
        named => draft.detail(text::plain(&format!("{label} {}.", named.join(", ")))),
    }
}
