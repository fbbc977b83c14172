//! Carries records to a remote and back.
//!
//! The remote holds one commit with no parent, whose tree is a folder of records. A push replaces
//! it only if nobody else has meanwhile, and otherwise merges again. Records are never edited, so
//! a merge is a union.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::folder::{self, Entry, Folder};
use super::record::Record;
use super::retention::{self, KEPT_RUNS, Share};
use crate::git::{self, ByteSlice, ObjectId, Repo};
use crate::support::{files, secrets, text};

const PREFIX: &str = "refs/closeout/";
const REFERENCE: &str = "refs/closeout/records";
const MAX_ENTRY_BYTES: u64 = 32 << 10;
const MAX_CHECKS: usize = 100;
const MAX_LISTED: usize = 100_000;
const ATTEMPTS: u64 = 40;
/// The winner of a race may hold the lock for a moment before the ref moves.
const REFUSALS_RETRIED: u8 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}\nnext: check the remote's name, and that git itself can reach it")]
    Git(#[from] git::Error),
    #[error("{0}\nnext: check that you may push {REFERENCE} there, and that no hook refuses it")]
    Refused(git::Error),
    #[error("{} cannot be used: {cause}\nnext: make it a folder that you can read and write", folder.display())]
    Folder { folder: PathBuf, cause: io::Error },
    #[error("its records kept changing meanwhile\nnext: run this again")]
    Busy,
}

#[derive(Default)]
pub struct Carried {
    pub new: usize,
    /// How many the remote holds.
    pub held: usize,
    /// Each names an entry, and says what is wrong with it.
    pub left_out: Vec<String>,
}

/// A record that is fit to travel.
#[derive(Clone)]
struct Parcel {
    entry: Entry,
    share: Share,
    bytes: Vec<u8>,
    /// Known if it came from the remote.
    blob: Option<ObjectId>,
}

/// By check, and then by name.
type Parcels = BTreeMap<String, BTreeMap<String, Parcel>>;

pub struct Exchange<'a> {
    pub repo: &'a Repo,
    pub remote: &'a str,
    pub interactive: bool,
}

impl Exchange<'_> {
    pub fn push(&self, evidence_dir: Option<&Path>) -> Result<Carried, Error> {
        let mut unfit = Vec::new();
        let own = own_parcels(self.repo, evidence_dir, &mut unfit)?;
        let mut carried = Carried::default();
        for url in self.repo.push_urls(self.remote)? {
            carried = self.push_to(&url, &own)?;
        }
        carried.left_out.extend(unfit);
        Ok(carried)
    }

    fn push_to(&self, url: &str, own: &Parcels) -> Result<Carried, Error> {
        let (mut refused_at, mut refusals) = (None, 0);
        for attempt in 1..=ATTEMPTS {
            let mut carried = Carried::default();
            let (tip, mut store) = self.download(url, &mut carried.left_out)?;
            for (check, parcels) in own {
                merge(store.entry(check.clone()).or_default(), parcels);
            }
            trim(&mut store);
            let all = || store.values().flat_map(BTreeMap::values);
            carried.held = all().count();
            carried.new = all().filter(|parcel| parcel.blob.is_none()).count();
            if carried.new == 0 {
                return Ok(carried);
            }
            let commit = self.commit(&store)?;
            match self
                .repo
                .swap_remote_ref(url, REFERENCE, tip, commit, self.interactive)
            {
                Ok(()) => return Ok(carried),
                // The ref stays where it was, so this is no race.
                Err(error) if refused_at == Some(tip) && refusals >= REFUSALS_RETRIED => {
                    return Err(Error::Refused(error));
                }
                Err(_) if refused_at == Some(tip) => refusals += 1,
                Err(_) => (refused_at, refusals) = (Some(tip), 1),
            }
            let pause = RandomState::new().hash_one(attempt) % (100 * attempt.min(10));
            std::thread::sleep(Duration::from_millis(pause));
        }
        Err(Error::Busy)
    }

    fn commit(&self, store: &Parcels) -> git::Result<ObjectId> {
        let all = store.values().flat_map(BTreeMap::values);
        let unwritten = all.filter(|parcel| parcel.blob.is_none());
        let contents: Vec<_> = unwritten.map(|parcel| &parcel.bytes[..]).collect();
        let mut written = self.repo.write_blobs(&contents)?.into_iter();
        let mut folders = Vec::new();
        for (check, parcels) in store {
            let files = parcels.iter().filter_map(|(name, parcel)| {
                Some((name.as_str(), parcel.blob.or_else(|| written.next())?))
            });
            folders.push((check.as_str(), files.collect()));
        }
        self.repo
            .commit_folders(&folders, "Keep closeout's records")
    }

    /// Adds to what was fetched before, so that a remote which is rolled back hides no failure.
    pub fn fetch(&self) -> Result<Carried, Error> {
        let mut carried = Carried::default();
        let (_, mut store) = self.download(self.remote, &mut carried.left_out)?;
        trim(&mut store);
        for (check, parcels) in &store {
            let folder = Folder::fetched_from(self.repo, self.remote, check);
            carried.held += parcels.len();
            carried.new += file_away(&folder, parcels).map_err(unusable(folder.path()))?;
        }
        Ok(carried)
    }

    fn download(
        &self,
        url: &str,
        left_out: &mut Vec<String>,
    ) -> Result<(Option<ObjectId>, Parcels), Error> {
        for _ in 0..ATTEMPTS {
            let Some(tip) = self.repo.remote_ref(url, REFERENCE, self.interactive)? else {
                return Ok((None, Parcels::new()));
            };
            let fetched = self.repo.fetch_objects(url, REFERENCE, self.interactive);
            let repo = self.repo.reopen()?;
            if fetched.is_ok() && repo.store().has(tip) {
                return Ok((Some(tip), parcels_in(&repo, tip, left_out)?));
            }
            if self.repo.remote_ref(url, REFERENCE, self.interactive)? == Some(tip) {
                fetched?;
            }
        }
        Err(Error::Busy)
    }
}

/// Whether a pushed ref is a store of records and nothing else, each small and free of secrets.
pub fn is_only_records(repo: &Repo, reference: &str, tip: ObjectId) -> bool {
    let is_sound = || {
        let shelf = repo.shelf(tip, MAX_LISTED).ok()?;
        let mut sizes = BTreeMap::new();
        for (check, name, blob) in &shelf.files {
            *sizes.entry(check).or_insert(0) += 1;
            open(repo, check, name, *blob).ok()?;
        }
        let is_bounded = sizes.len() <= MAX_CHECKS && sizes.values().all(|n| *n <= 2 * KEPT_RUNS);
        let header = shelf
            .lone_commit
            .filter(|text| secrets::find(text).is_empty());
        Some(is_bounded && header.is_some() && shelf.strays.is_empty())
    };
    reference.starts_with(PREFIX) && is_sound() == Some(true)
}

fn unusable(folder: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Folder {
        folder: folder.to_owned(),
        cause,
    }
}

fn complaint(path: &str, why: &str) -> String {
    format!(
        "{}: {why}",
        text::plain(&text::shorten(&secrets::redact(path), 160))
    )
}

/// These become names of files, so nothing but what closeout writes is let through.
fn is_plain_name(name: &str, limit: usize) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    name.len() <= limit && !name.starts_with(['.', '-']) && name.chars().all(is_plain)
}

fn vet(check: &str, entry: &Entry, bytes: &[u8]) -> Result<Record, String> {
    if !is_plain_name(check, 64) || !is_plain_name(&entry.name, 120) || !entry.has_usual_name() {
        return Err("it is not named like a record".to_owned());
    }
    let record = entry.parse_record(bytes)?;
    if record.check != check || !entry.is_dated_as(&record) {
        return Err(folder::MISNAMED.to_owned());
    }
    let written = bytes.to_str().map_err(|_| "it is not UTF-8")?;
    let has_secret = |json: &str| !secrets::find(&json.replace("\\n", "\n")).is_empty();
    match has_secret(written) || has_secret(&record.payload) {
        true => Err("it holds what looks like a secret".to_owned()),
        false => Ok(record),
    }
}

fn open(
    repo: &Repo,
    check: &str,
    name: &str,
    blob: ObjectId,
) -> Result<(Entry, Record, Vec<u8>), String> {
    let entry = Entry::parse(name.to_owned()).ok_or("it is not named like a record")?;
    let store = repo.store();
    if store.size(blob).map_err(|error| error.to_string())? > MAX_ENTRY_BYTES {
        return Err(files::too_large(MAX_ENTRY_BYTES).to_string());
    }
    let bytes = store.blob(blob).map_err(|error| error.to_string())?;
    let record = vet(check, &entry, &bytes)?;
    Ok((entry, record, bytes))
}

fn parcels_in(repo: &Repo, tip: ObjectId, left_out: &mut Vec<String>) -> git::Result<Parcels> {
    let (shelf, mut parcels) = (repo.shelf(tip, MAX_LISTED)?, Parcels::new());
    left_out.extend(
        shelf
            .strays
            .iter()
            .map(|path| complaint(path, "it is not a record")),
    );
    for (check, name, blob) in shelf.files {
        match open(repo, &check, &name, blob) {
            Ok((entry, record, bytes)) => {
                let parcel = Parcel {
                    share: Share::of(&entry, Some(&record)),
                    entry,
                    bytes,
                    blob: Some(blob),
                };
                parcels.entry(check).or_default().insert(name, parcel);
            }
            Err(why) => left_out.push(complaint(&format!("{check}/{name}"), &why)),
        }
    }
    Ok(parcels)
}

fn own_parcels(
    repo: &Repo,
    evidence_dir: Option<&Path>,
    left_out: &mut Vec<String>,
) -> Result<Parcels, Error> {
    let (root, mut parcels) = (folder::root(repo, evidence_dir), Parcels::new());
    for check in folder::checks_in(&root).map_err(unusable(&root))? {
        let folder = Folder::of(repo, evidence_dir, &check);
        for entry in folder.entries().map_err(unusable(folder.path()))? {
            let bytes = files::read_bounded(&entry.path(), MAX_ENTRY_BYTES);
            let vetted = bytes
                .map_err(|error| error.to_string())
                .and_then(|bytes| Ok((vet(&check, &entry, &bytes)?, bytes)));
            match vetted {
                Ok((record, bytes)) => {
                    let parcel = Parcel {
                        share: Share::of(&entry, Some(&record)),
                        entry,
                        bytes,
                        blob: None,
                    };
                    let name = parcel.entry.name.clone();
                    parcels
                        .entry(check.clone())
                        .or_default()
                        .insert(name, parcel);
                }
                Err(why) => left_out.push(complaint(&format!("{check}/{}", entry.name), &why)),
            }
        }
    }
    Ok(parcels)
}

fn shares(parcels: &BTreeMap<String, Parcel>) -> Vec<(&Entry, &Share)> {
    parcels
        .values()
        .map(|parcel| (&parcel.entry, &parcel.share))
        .collect()
}

fn merge(held: &mut BTreeMap<String, Parcel>, own: &BTreeMap<String, Parcel>) {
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

fn trim(store: &mut Parcels) {
    for parcels in store.values_mut() {
        let mut stays = retention::kept(&shares(parcels)).into_iter();
        parcels.retain(|_, _| stays.next().unwrap_or(true));
    }
    store.retain(|_, parcels| !parcels.is_empty());
    let worth = |parcel: &Parcel| {
        let share = &parcel.share;
        (share.is_signed(), *share != Share::Ahead, parcel.entry.time)
    };
    let mut checks: Vec<_> = (store.iter())
        .map(|(check, parcels)| (parcels.values().map(worth).max(), check.clone()))
        .collect();
    checks.sort();
    for (_, check) in checks.iter().rev().skip(MAX_CHECKS) {
        store.remove(check);
    }
}

/// Gives the number of records that were not in the folder before.
fn file_away(folder: &Folder, parcels: &BTreeMap<String, Parcel>) -> io::Result<usize> {
    fs::create_dir_all(folder.path())?;
    let mut new = 0;
    // Failures first, so that a fetch which is cut short leaves no refuted pass on its own.
    let (passes, others): (Vec<_>, Vec<_>) = parcels.values().partition(|one| one.entry.is_pass());
    for parcel in others.into_iter().chain(passes) {
        let path = folder.path().join(&parcel.entry.name);
        let is_settled = files::read_bounded(&path, MAX_ENTRY_BYTES).is_ok_and(|bytes| {
            let record = || parcel.entry.parse_record(&bytes).ok();
            bytes == parcel.bytes
                || !parcel.share.is_signed()
                    && Share::of(&parcel.entry, record().as_ref()).is_signed()
        });
        if !is_settled {
            files::staged(&path, &parcel.bytes, 0o666)?.persist(&path)?;
            new += 1;
        }
    }
    folder.trim();
    Ok(new)
}
