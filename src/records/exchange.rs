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

use super::folder::{self, Folder};
use super::parcels::{
    MAX_ENTRY_BYTES, Parcel, Parcels, REFERENCE, complaint, merge, parcels_in, remove_damaged, trim,
};
use super::retention::Quota;
use crate::git::{self, ObjectId, Repo};
use crate::support::files;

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
        for url in self.repo.remotes().push_urls(self.remote)? {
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
            remove_damaged(&mut store);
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
                .remotes()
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
        let mut written = self.repo.remotes().write_blobs(&contents)?.into_iter();
        let mut folders = Vec::new();
        for (check, parcels) in store {
            let files = parcels.iter().filter_map(|(name, parcel)| {
                Some((name.as_str(), parcel.blob.or_else(|| written.next())?))
            });
            folders.push((check.as_str(), files.collect()));
        }
        self.repo
            .remotes()
            .commit_folders(&folders, "Keep closeout's records")
    }

    /// Adds to what was fetched before, so that a remote which is rolled back hides no failure.
    pub fn fetch(&self) -> Result<Carried, Error> {
        let mut carried = Carried::default();
        let (_, mut store) = self.download(self.remote, &mut carried.left_out)?;
        trim(&mut store);
        for (check, parcels) in &store {
            let folder = Folder::fetched_from(self.repo, self.remote, check);
            carried.held += parcels.values().filter(|one| one.damage.is_none()).count();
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
            let Some(tip) = self
                .repo
                .remotes()
                .remote_ref(url, REFERENCE, self.interactive)?
            else {
                return Ok((None, Parcels::new()));
            };
            let fetched = self
                .repo
                .remotes()
                .fetch_objects(url, REFERENCE, self.interactive);
            let repo = self.repo.reopen()?;
            if fetched.is_ok() && repo.store().has(tip) {
                return Ok((Some(tip), parcels_in(&repo, tip, left_out)?));
            }
            if self
                .repo
                .remotes()
                .remote_ref(url, REFERENCE, self.interactive)?
                == Some(tip)
            {
                fetched?;
            }
        }
        Err(Error::Busy)
    }
}

fn unusable(folder: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Folder {
        folder: folder.to_owned(),
        cause,
    }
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
            let name = entry.name.clone();
            let mut complain =
                |why: &str| left_out.push(complaint(&format!("{check}/{name}"), why));
            match bytes.map(|bytes| Parcel::new(&check, entry, bytes, None)) {
                Ok(Parcel {
                    damage: Some(why), ..
                }) => complain(&why),
                Ok(parcel) => drop(
                    parcels
                        .entry(check.clone())
                        .or_default()
                        .insert(name, parcel),
                ),
                Err(error) => complain(&error.to_string()),
            }
        }
    }
    Ok(parcels)
}

/// Gives the number of sound records that were not in the folder before.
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
                || parcel.damage.is_some()
                || !parcel.share.is_signed()
                    && Quota::of(&parcel.entry, record().as_ref()).is_signed()
        });
        if !is_settled {
            files::staged(&path, &parcel.bytes, 0o666)?.persist(&path)?;
            new += usize::from(parcel.damage.is_none());
        }
    }
    folder.trim();
    Ok(new)
}
