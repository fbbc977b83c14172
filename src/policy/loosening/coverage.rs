//! Decides whether one list of patterns is certain to match everything that another list matches.

use crate::policy::Patterns;
use crate::support::text;

const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];

/// Whether `wide` matches every path that `narrow` does. `None` matches everything.
pub fn covers(wide: Option<&Patterns>, narrow: Option<&Patterns>) -> bool {
    match (wide, narrow) {
        (None, _) => true,
        (Some(wide), None) => matches_all(wide),
        (Some(wide), Some(narrow)) => lost_paths(narrow, wide).is_empty(),
    }
}

/// The patterns of `old` whose paths `new` may not match, and the exclusions that `new` adds.
pub fn lost_paths<'a>(old: &'a Patterns, new: &'a Patterns) -> Vec<&'a str> {
    let is_everything = matches_all(new);
    lost(old, new, |pattern| {
        let is_anchored = pattern.trim_end_matches('/').contains('/');
        let path = pattern.trim_start_matches("./").trim_start_matches('/');
        let (fixed, is_folder) = match path.split_once(WILDCARDS) {
            Some((start, _)) => (start.rsplit_once('/').map_or("", |(above, _)| above), true),
            None => (path.trim_end_matches('/'), path.ends_with('/')),
        };
        is_everything
            || is_anchored
                && !fixed.is_empty()
                && new.matching(fixed.as_bytes(), is_folder).is_some()
    })
}

pub fn lost_refs<'a>(old: &'a Patterns, new: &'a Patterns) -> Vec<&'a str> {
    lost(old, new, |name| {
        let prefixes = ["", "refs/", "refs/heads/"].into_iter();
        let mut full = prefixes.map(|prefix| format!("{prefix}{name}"));
        !name.contains(WILDCARDS)
            && (full.find(|full| old.matches_ref(full))).is_some_and(|full| new.matches_ref(&full))
    })
}

/// The patterns of `old` that `new` may not cover, and the exclusions that `new` adds. `is_implied`
/// says whether `new` covers a pattern that it does not list.
fn lost<'a>(
    old: &'a Patterns,
    new: &'a Patterns,
    is_implied: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    let (then, now) = (old.written(), new.written());
    if then == now {
        return Vec::new();
    }
    let places = |list: &[&'a str]| -> std::collections::HashMap<&'a str, usize> {
        list.iter().copied().zip(0..).collect()
    };
    let (place_then, place_now) = (places(&then), places(&now));
    let is_exclusion = |pattern: &&str| pattern.starts_with('!');
    let exclusions = Vec::from_iter(now.iter().copied().filter(is_exclusion));
    // The last match decides, so an exclusion must not move behind a pattern that overrode it.
    let was_overridden_by = |pattern: &str, exclusion: &str| {
        place_then
            .get(exclusion)
            .is_some_and(|at| *at < place_then[pattern])
    };
    let is_kept = |pattern: &&str| match place_now.get(pattern) {
        Some(at) => !(exclusions.iter())
            .any(|exclusion| place_now[exclusion] > *at && was_overridden_by(pattern, exclusion)),
        None => exclusions.is_empty() && is_implied(pattern),
    };
    let dropped = (then.iter().copied()).filter(|one| !is_exclusion(one) && !is_kept(one));
    let excluded = exclusions
        .iter()
        .filter(|one| !place_then.contains_key(*one));
    dropped.chain(excluded.map(|one| &one[1..])).collect()
}

fn matches_all(patterns: &Patterns) -> bool {
    let written = patterns.written();
    written.iter().all(|one| !one.starts_with('!'))
        && (written.iter()).any(|one| ["*", "**", "/*", "/**", "**/*"].contains(one))
}

pub fn list(patterns: &Patterns) -> String {
    text::shorten(&patterns.written().join(", "), 120).into_owned()
}

pub fn no_longer(lost: &[&str]) -> String {
    format!("no longer covers {}", text::shorten(&lost.join(", "), 120))
}
