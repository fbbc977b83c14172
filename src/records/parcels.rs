//! Records on their way: which are fit to travel, and how two sets of them merge.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::{Entry, MISNAMED};
use super::folder;
use super::record::Record;
use super::retention::{self, KEPT_RUNS, Quota};
use crate::git::{self, ByteSlice, ObjectId, Repo};
use crate::secrets;
use crate::support::{files, text};

pub const REFERENCE: &str = "refs/closeout/records";
const PREFIX: &str = "refs/closeout/";
pub(super) const MAX_ENTRY_BYTES: u64 = 32 << 10;
const UNUSUAL: &str = "it is not named like a record";
const MAX_CHECKS: usize = 100;
const MAX_LISTED: usize = 100_000;

#[derive(Clone)]
pub(super) struct Parcel {
    pub entry: Entry,
    pub share: Quota,
    pub bytes: Vec<u8>,
    /// Known if it came from the remote.
    pub blob: Option<ObjectId>,
    /// Why it travels no further. A look-up can still say that it was altered.
    pub damage: Option<String>,
}

/// By check, and then by name.
pub(super) type Parcels = BTreeMap<String, BTreeMap<String, Parcel>>;

impl Parcel {
    pub fn new(check: &str, entry: Entry, bytes: Vec<u8>, blob: Option<ObjectId>) -> Self {
        let record = vet(check, &entry, &bytes);
        Self {
            share: Quota::of(&entry, record.as_ref().ok()),
            entry,
            bytes,
            blob,
            damage: record.err(),
        }
    }
}

/// Whether an update of a ref only shares records, so that a hook has nothing to judge.
pub fn only_shares_records(
    repo: &Repo,
    reference: &str,
    old: Option<ObjectId>,
    new: Option<ObjectId>,
) -> bool {
    let keeps_all = |old| matches!(dropped_records(repo, old, new), Ok(Some(0)));
    new.is_some_and(|tip| is_only_records(repo, reference, tip))
        && (reference != REFERENCE || old.is_none_or(keeps_all))
}

/// How many records of the store `old` are lost if `new` replaces it, apart from those that the
/// limits would drop anyway. `None` if this repository lacks `old`.
pub fn dropped_records(
    repo: &Repo,
    old: ObjectId,
    new: Option<ObjectId>,
) -> git::Result<Option<usize>> {
    if !repo.store().has(old) {
        return Ok(None);
    }
    if let Some(new) = new {
        // Most pushes only add files, and then no record has to be opened.
        let kept = BTreeSet::from_iter(repo.remotes().evidence_commit(new, MAX_LISTED)?.files);
        if (repo
            .remotes()
            .evidence_commit(old, MAX_LISTED)?
            .files
            .iter())
        .all(|file| kept.contains(file))
        {
            return Ok(Some(0));
        }
    }
    let sound_in = |tip| -> git::Result<Parcels> {
        let mut store = parcels_in(repo, tip, &mut Vec::new())?;
        remove_damaged(&mut store);
        Ok(store)
    };
    let kept = new.map(sound_in).transpose()?.unwrap_or_default();
    let mut all = kept.clone();
    for (check, parcels) in sound_in(old)? {
        all.entry(check).or_default().extend(parcels);
    }
    // A copy without its signature no longer counts where the original did.
    let is_kept = |check: &String, name: &String, parcel: &Parcel| {
        let copy = kept.get(check).and_then(|parcels| parcels.get(name));
        copy.is_some_and(|copy| copy.share.is_signed() || !parcel.share.is_signed())
    };
    trim(&mut all);
    let dropped = all.iter().flat_map(|(check, parcels)| {
        (parcels.iter()).filter(|(name, parcel)| !is_kept(check, name, parcel))
    });
    Ok(Some(dropped.count()))
}

pub(super) fn remove_damaged(store: &mut Parcels) {
    for parcels in store.values_mut() {
        parcels.retain(|_, parcel| parcel.damage.is_none());
    }
}

/// Whether a pushed ref is a store of records and nothing else, each small and free of secrets.
fn is_only_records(repo: &Repo, reference: &str, tip: ObjectId) -> bool {
    let is_sound = || {
        let evidence = repo.remotes().evidence_commit(tip, MAX_LISTED).ok()?;
        let mut sizes = BTreeMap::new();
        for (check, name, blob) in &evidence.files {
            *sizes.entry(check).or_insert(0) += 1;
            let (entry, bytes) = open(repo, check, name, *blob).ok()?.ok()?;
            vet(check, &entry, &bytes).ok()?;
        }
        let is_bounded = sizes.len() <= MAX_CHECKS && sizes.values().all(|n| *n <= 2 * KEPT_RUNS);
        let header = evidence.lone_commit.filter(|text| !has_secret(text));
        Some(is_bounded && header.is_some() && evidence.strays.is_empty())
    };
    reference.starts_with(PREFIX) && is_sound() == Some(true)
}

/// The records of one check that were pushed to this very repository, newest first.
pub fn pushed_entries(repo: &Repo, namespace: &str, check: &str) -> git::Result<Vec<Entry>> {
    let Some(tip) = repo.refs().find_ref(&format!("{namespace}{REFERENCE}"))? else {
        return Ok(Vec::new());
    };
    let mut entries = Vec::new();
    for (folder, name, blob) in repo.remotes().evidence_commit(tip, MAX_LISTED)?.files {
        if folder != check {
            continue;
        }
        entries.extend(open(repo, check, &name, blob)?.map(|(entry, bytes)| Entry {
            bytes: Some(bytes.into()),
            ..entry
        }));
    }
    folder::sort(&mut entries);
    Ok(entries)
}

pub(super) fn complaint(path: &str, why: &str) -> String {
    format!(
        "{}: {why}",
        text::plain(&crate::support::text::redact_and_shorten(path, 160))
    )
}

/// By the rule for any file that is pushed. JSON writes a line break as two characters.
fn has_secret(text: &str) -> bool {
    let lines = text.replace("\\n", "\n");
    [text, &lines]
        .into_iter()
        .any(|text| !secrets::search("record.json", text.as_bytes()).is_empty())
}

/// These become names of files, so nothing but what closeout writes is let through.
fn check_names(check: &str, entry: &Entry) -> Result<(), &'static str> {
    let is_plain = |name: &str, limit| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        name.len() <= limit
            && name.starts_with(|c| c != '.' && c != '-')
            && name.chars().all(is_allowed)
    };
    let is_usual = is_plain(check, 64) && is_plain(&entry.name, 120) && entry.has_usual_name();
    is_usual.then_some(()).ok_or(UNUSUAL)
}

fn vet(check: &str, entry: &Entry, bytes: &[u8]) -> Result<Record, String> {
    check_names(check, entry)?;
    let record = entry.parse_record(bytes)?;
    if record.check != check || !entry.is_dated_as(&record) {
        return Err(MISNAMED.to_owned());
    }
    let written = bytes.to_str().map_err(|_| "it is not UTF-8")?;
    if has_secret(written) || has_secret(&record.payload) {
        Err("it holds what looks like a secret".to_owned())
    } else {
        Ok(record)
    }
}

/// The inner error says why the file is no record. A blob that cannot be read is an outer error,
/// since it may be the failure that decides.
fn open(
    repo: &Repo,
    check: &str,
    name: &str,
    blob: ObjectId,
) -> git::Result<Result<(Entry, Vec<u8>), String>> {
    let entry = Entry::parse(name.to_owned()).filter(|entry| check_names(check, entry).is_ok());
    let Some(entry) = entry else {
        return Ok(Err(UNUSUAL.to_owned()));
    };
    let store = repo.store();
    if store.size(blob)? > MAX_ENTRY_BYTES {
        return Ok(Err(files::too_large(MAX_ENTRY_BYTES).to_string()));
    }
    Ok(Ok((entry, store.blob(blob)?)))
}

/// What a remote's commit holds, damaged records too.
pub(super) fn parcels_in(
    repo: &Repo,
    tip: ObjectId,
    left_out: &mut Vec<String>,
) -> git::Result<Parcels> {
    let (evidence, mut parcels) = (
        repo.remotes().evidence_commit(tip, MAX_LISTED)?,
        Parcels::new(),
    );
    left_out.extend(
        evidence
            .strays
            .iter()
            .map(|path| complaint(path, "it is not a record")),
    );
    for (check, name, blob) in evidence.files {
        let mut complain = |why: &str| left_out.push(complaint(&format!("{check}/{name}"), why));
        match open(repo, &check, &name, blob)? {
            Ok((entry, bytes)) => {
                let parcel = Parcel::new(&check, entry, bytes, Some(blob));
                parcel.damage.as_deref().into_iter().for_each(complain);
                parcels.entry(check).or_default().insert(name, parcel);
            }
            Err(why) => complain(&why),
        }
    }
    Ok(parcels)
}

fn shares(parcels: &BTreeMap<String, Parcel>) -> Vec<(&Entry, &Quota)> {
    parcels
        .values()
        .map(|parcel| (&parcel.entry, &parcel.share))
        .collect()
}

pub(super) fn merge(held: &mut BTreeMap<String, Parcel>, own: &BTreeMap<String, Parcel>) {
    let horizons = [false, true].map(|is_signed| retention::horizon(&shares(held), is_signed));
    for (name, parcel) in own {
        let is_signed = parcel.share.is_signed();
        let is_wanted = match held.get(name) {
            // This mends a copy that was altered there.
            Some(theirs) => is_signed && theirs.bytes != parcel.bytes,
            None => {
                !parcel.entry.is_pass()
                    || horizons[usize::from(is_signed)] < Some(parcel.entry.time)
            }
        };
        if is_wanted {
            held.insert(name.clone(), parcel.clone());
        }
    }
}

pub(super) fn trim(store: &mut Parcels) {
    for parcels in store.values_mut() {
        let mut stays = retention::kept(&shares(parcels)).into_iter();
        parcels.retain(|_, _| stays.next().unwrap_or(true));
    }
    store.retain(|_, parcels| !parcels.is_empty());
    let worth = |parcel: &Parcel| {
        let share = &parcel.share;
        (share.is_signed(), *share != Quota::Ahead, parcel.entry.time)
    };
    let mut checks: Vec<_> = (store.iter())
        .map(|(check, parcels)| (parcels.values().map(worth).max(), check.clone()))
        .collect();
    checks.sort();
    for (_, check) in checks.iter().rev().skip(MAX_CHECKS) {
        store.remove(check);
    }
}
