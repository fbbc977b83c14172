//! Compares tables as they are written, so that a key with no rule of its own is never overlooked.

use std::collections::BTreeSet;

use toml::de::{DeTable, DeValue};

use super::{Loosenings, coverage};
use crate::policy::Patterns;
use crate::policy::reader::FromValue;
use crate::policy::values::{Arguments, Period, Size};

/// One table in the old policy and in the new.
#[derive(Clone, Copy)]
pub struct Pair<'a>([Option<&'a DeTable<'a>>; 2]);

impl<'a> Pair<'a> {
    pub fn of(old: &'a DeTable<'a>, new: &'a DeTable<'a>) -> Self {
        Self([Some(old), Some(new)])
    }

    fn values(self, key: &str) -> [Option<&'a DeValue<'a>>; 2] {
        self.0.map(|table| Some(table?.get(key)?.get_ref()))
    }

    pub fn table(self, key: &str) -> Self {
        Self(self.values(key).map(|value| value?.as_table()))
    }

    pub fn is_in_new(self) -> bool {
        self.0[1].is_some()
    }

    /// Judges every key but those that are `compared` elsewhere.
    pub fn compare(self, prefix: &str, compared: &[&str], found: &mut Loosenings) {
        let keys = self.0.into_iter().flatten().flat_map(|table| table.keys());
        for key in BTreeSet::<&str>::from_iter(keys.map(|key| key.get_ref().as_ref())) {
            let [old, new] = self.values(key);
            let is_unchanged = old.zip(new).is_some_and(|(old, new)| is_same(old, new));
            if is_unchanged || compared.contains(&key) {
                continue;
            }
            if let Some(how) = loosening(key, old, new) {
                found.add(format!("{prefix}{key}"), how);
            }
        }
    }
}

fn loosening(key: &str, old: Option<&DeValue<'_>>, new: Option<&DeValue<'_>>) -> Option<String> {
    fn both<T: FromValue>(old: &DeValue<'_>, new: &DeValue<'_>) -> Option<(T, T)> {
        T::from_value(old).ok().zip(T::from_value(new).ok())
    }
    let (old, new) = match (key, old, new) {
        (_, None, None) | ("inputs" | "exclude", _, None) => return None,
        ("inputs", None, Some(new)) => {
            let inputs = Patterns::from_value(new).ok()?;
            return (!coverage::covers(Some(&inputs), None))
                .then(|| format!("is narrowed from every file to {}", show(new)));
        }
        // Each of these adds a condition.
        (
            "max_age" | "junit" | "contains" | "json" | "same_as" | "assets" | "signers" | "by"
            | "max_size" | "require" | "forbid" | "checksums",
            None,
            _,
        ) => return None,
        ("status", None, Some(new)) if u64::from_value(new).is_ok_and(|code| code / 100 == 2) => {
            return None;
        }
        (_, None, Some(new)) => return Some(format!("is set to {}", show(new))),
        (_, Some(old), None) => return Some(format!("is removed; it was {}", show(old))),
        (_, Some(old), Some(new)) => (old, new),
    };
    let within = |few, all| items(few).all(|one| items(all).any(|other| is_same(one, other)));
    let (verb, is_harmless) = match key {
        "inputs" if let Some((then, now)) = both::<Patterns>(old, new) => {
            let lost = coverage::lost_paths(&then, &now);
            return (!lost.is_empty()).then(|| coverage::no_longer(&lost));
        }
        "exclude" if let Some((then, now)) = both::<Patterns>(old, new) => {
            ("widened", coverage::covers(Some(&then), Some(&now)))
        }
        "max_age" if let Some((then, now)) = both::<Period>(old, new) => {
            ("raised", now.0 <= then.0)
        }
        "max_size" if let Some((then, now)) = both::<Size>(old, new) => ("raised", now.0 <= then.0),
        "forbid" if let Some((then, now)) = both::<Patterns>(old, new) => {
            ("changed", coverage::covers(Some(&now), Some(&then)))
        }
        "run" if let Some((then, now)) = both::<Arguments>(old, new) => ("changed", then == now),
        "json" if let Some((then, now)) = old.as_table().zip(new.as_table()) => {
            ("changed", is_part_of(then, now))
        }
        "assets" | "require" => ("changed", within(old, new)),
        "signers" => ("changed", items(new).next().is_some() && within(new, old)),
        "by" => ("changed", new.as_str() == Some("person")),
        _ => ("changed", false),
    };
    (!is_harmless).then(|| format!("is {verb} from {} to {}", show(old), show(new)))
}

/// A list's items. One may stand without brackets.
fn items<'a, 'i>(value: &'a DeValue<'i>) -> impl Iterator<Item = &'a DeValue<'i>> {
    let list = value.as_array();
    let listed = list.into_iter().flatten().map(|item| item.get_ref());
    listed.chain(list.is_none().then_some(value))
}

fn is_part_of(part: &DeTable<'_>, whole: &DeTable<'_>) -> bool {
    part.iter().all(|(key, value)| {
        (whole.get(key.get_ref().as_ref()))
            .is_some_and(|other| is_same(value.get_ref(), other.get_ref()))
    })
}

fn is_same(one: &DeValue<'_>, other: &DeValue<'_>) -> bool {
    match (one, other) {
        (DeValue::Table(one), DeValue::Table(other)) => {
            one.len() == other.len() && is_part_of(one, other)
        }
        (DeValue::Array(_), _) | (_, DeValue::Array(_)) => {
            items(one).count() == items(other).count()
                && items(one).zip(items(other)).all(|(a, b)| is_same(a, b))
        }
        _ => spelling(one) == spelling(other),
    }
}

fn spelling(value: &DeValue<'_>) -> String {
    match value {
        DeValue::String(text) => format!("\"{text}\""),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Boolean(truth) => truth.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Array(_) => format!(
            "[{}]",
            Vec::from_iter(items(value).map(spelling)).join(", ")
        ),
        DeValue::Table(table) => {
            let entries = (table.iter())
                .map(|(key, value)| format!("{} = {}", key.get_ref(), spelling(value.get_ref())));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
    }
}

fn show(value: &DeValue<'_>) -> String {
    crate::support::text::redact_and_shorten(&spelling(value), 100)
}
