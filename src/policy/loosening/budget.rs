//! Finds loosenings in `[budget]`: limits that were raised or removed, and paths that are no longer
//! forbidden.

use std::collections::BTreeSet;

use super::keys::Pair;
use super::{Loosenings, coverage, raised};
use crate::policy::budget::{Budget, Limits};
use crate::policy::{Located, Patterns, Size};
use crate::support::text;

/// The name that replaces a wildcard in an example path.
const ANY_NAME: &str = "any~name";
/// Each pair of scopes is tried for an overlap, up to this many pairs.
const MAX_OVERLAPS: usize = 10_000;

const COMPARED: [&str; 8] = [
    "max_file_size",
    "max_tree_size",
    "max_files",
    "max_growth",
    "max_history_size",
    "forbid",
    "forbid_in_history",
    "scope",
];

pub fn compare(old: &Budget, new: &Budget, written: Pair<'_>, found: &mut Loosenings) {
    file_limits(old, new, found);
    for (paths, limits) in old.parts() {
        let place = paths.map_or(String::new(), |paths| {
            format!(" for {}", coverage::list(paths))
        });
        let wider = new.parts().filter(|(now, _)| coverage::covers(*now, paths));
        let wider = Vec::from_iter(wider.map(|(_, limits)| limits));
        totals(limits, &wider, &place, found);
        for (at, (key, then)) in forbidden(limits).into_iter().enumerate() {
            let Some(then) = then else { continue };
            let lists = wider
                .iter()
                .flat_map(|now| forbidden(now).into_iter().skip(at));
            let lists = lists.filter_map(|(_, list)| list);
            let lost = lists.map(|now| coverage::lost_paths(then, now));
            let lost = lost.min_by_key(Vec::len).unwrap_or_else(|| then.written());
            if !lost.is_empty() {
                found.add(format!("budget.{key}{place}"), coverage::no_longer(&lost));
            }
        }
    }
    written.compare("budget.", &COMPARED, found);
}

/// The two lists of forbidden paths. The stricter one comes last, since it can replace the other.
fn forbidden(limits: &Limits) -> [(&'static str, Option<&Patterns>); 2] {
    [
        ("forbid", &limits.forbid),
        ("forbid_in_history", &limits.forbid_in_history),
    ]
    .map(|(key, list)| (key, list.as_ref().map(|list| &list.value)))
}

/// Compares the limits on totals in `then` with the lowest that the `wider` new scopes set.
fn totals(then: &Limits, wider: &[&Limits], place: &str, found: &mut Loosenings) {
    let mut compare =
        |key: &str, limit: fn(&Limits) -> Option<u64>, describe: fn(u64, u64) -> String| {
            let how = match (limit(then), wider.iter().filter_map(|now| limit(now)).min()) {
                (Some(_), None) => "is removed".to_owned(),
                (Some(was), Some(is)) if is > was => describe(was, is),
                _ => return,
            };
            found.add(format!("budget.{key}{place}"), how);
        };
    compare("max_tree_size", |set| bytes(&set.max_tree_size), raised);
    compare("max_growth", |set| bytes(&set.max_growth), raised);
    compare(
        "max_history_size",
        |set| bytes(&set.max_history_size),
        raised,
    );
    compare(
        "max_files",
        |set| set.max_files.as_ref().map(|limit| limit.value),
        |was, is| format!("is raised from {was} to {is}"),
    );
}

fn bytes(limit: &Option<Located<Size>>) -> Option<u64> {
    limit.as_ref().map(|limit| limit.value.0)
}

/// Compares the limits on file size. The last matching scope sets a file's limit, so scopes cannot
/// be compared one by one. Instead, both policies are asked for the limits of example paths.
fn file_limits(old: &Budget, new: &Budget, found: &mut Loosenings) {
    let general = [old, new].map(|budget| budget.general_file_limit().value.0);
    if general[1] > general[0] {
        found.add("budget.max_file_size", raised(general[0], general[1]));
    }
    let scopes = old.scopes.iter().chain(&new.scopes);
    let scopes = scopes.filter(|scope| scope.limits.max_file_size.is_some());
    let patterns = scopes.flat_map(|scope| scope.paths.written());
    let patterns = BTreeSet::from_iter(patterns.map(|one| one.trim_start_matches('!')));
    let examples = Vec::from_iter(patterns.iter().map(|one| (*one, example_of(one))));
    let alone = examples.iter().flat_map(|(pattern, path)| {
        let below = format!("{path}/{ANY_NAME}");
        let paths = [format!("{ANY_NAME}/{path}"), format!("{ANY_NAME}/{below}")];
        [path.clone(), below]
            .into_iter()
            .chain(paths)
            .map(|path| (*pattern, path))
    });
    let overlaps = examples.iter().flat_map(|(_, folder)| {
        (examples.iter()).map(move |(pattern, path)| (*pattern, format!("{folder}/{path}")))
    });
    // Report each changed scope once, under the first pattern that reveals the change.
    let (mut reported, mut named) = (BTreeSet::new(), BTreeSet::new());
    for (pattern, path) in alone.chain(overlaps.take(MAX_OVERLAPS)) {
        let [was, is] = [old, new].map(|budget| budget.file_limit(path.as_bytes()));
        let sizes = [was.value.0, is.value.0];
        if sizes[1] > sizes[0]
            && sizes != general
            && reported.insert((was.line, is.line))
            && named.insert(pattern)
        {
            let subject = format!("budget.max_file_size for {}", text::shorten(pattern, 120));
            found.add(subject, raised(sizes[0], sizes[1]));
        }
    }
}

/// A path that a pattern matches.
fn example_of(pattern: &str) -> String {
    let mut path = String::new();
    let pattern = pattern.trim().trim_start_matches("./").trim_matches('/');
    let mut rest = pattern.chars();
    while let Some(c) = rest.next() {
        match c {
            '*' if path.ends_with(ANY_NAME) => {}
            '*' => path += ANY_NAME,
            '?' => path.push('~'),
            '\\' => path.extend(rest.next()),
            '[' => {
                let class = String::from_iter(rest.by_ref().take_while(|c| *c != ']'));
                let matcher = Patterns::new(&[format!("[{class}]")]).unwrap_or_default();
                let printable = ('!'..='~').filter(|c| *c != '/');
                let mut members = class.chars().chain(printable);
                path.extend(members.find(|c| matcher.matches(c.to_string().as_bytes())));
            }
            _ => path.push(c),
        }
    }
    path
}
