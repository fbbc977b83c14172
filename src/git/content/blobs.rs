//! The id that `git add` would give a file, worked out without running a filter.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gix::attrs::StateRef;
use gix::attrs::search::Outcome;
use gix::filter::plumbing::Pipeline;
use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::filter::plumbing::pipeline::convert::ToGitOutcome;
use gix::objs::Find;
use gix::worktree::stack::state::attributes::Source;
use sha2::{Digest, Sha256};

use crate::git::error::Reading;
use crate::git::{BStr, ByteSlice, Error, LfsPointer, ObjectId, ObjectKind, Repo, Result};
use crate::{files, text};

const LFS_HEADER: &str = "version https://git-lfs.github.com/spec/v1\n";
const MAX_LFS_POINTER_BYTES: u64 = 1023;

pub(super) struct Blobs<'a> {
    repo: &'a Repo,
    pipeline: Pipeline,
    attributes: gix::AttributeStack<'a>,
    filter: Outcome,
}

pub(super) struct Blob {
    pub id: ObjectId,
    /// git would pass the file through a program first, and so may store something else.
    pub is_unfiltered: bool,
}

impl<'a> Blobs<'a> {
    pub fn new(repo: &'a Repo, index: &gix::index::State) -> Result<Self> {
        let mut options = gix::filter::Pipeline::options(&repo.gix).reading("the configuration")?;
        options.drivers.clear();
        options.crlf_roundtrip_check = CrlfRoundTripCheck::Skip;
        let attributes = repo
            .gix
            .attributes_only(index, Source::WorktreeThenIdMapping);
        let attributes = attributes.reading("the attributes")?;
        Ok(Self {
            repo,
            pipeline: Pipeline::new(Default::default(), repo.store().hash(), options),
            filter: attributes.selected_attribute_matches(["filter"]),
            attributes,
        })
    }

    /// `file` is the regular file at `path`, and `staged` is its blob in the index.
    pub fn of(&mut self, path: &BStr, file: &Path, staged: Option<ObjectId>) -> Result<Blob> {
        let (repo, what) = (self.repo, path.to_str_lossy());
        let attributes = self.attributes.at_entry(path, None).reading(&what)?;
        attributes.matching_attributes(&mut self.filter);
        let filter = match self
            .filter
            .iter_selected()
            .next()
            .map(|found| found.assignment.state)
        {
            Some(StateRef::Value(name)) => Some(name.as_bstr().to_string()),
            _ => None,
        };
        let is_active = filter.as_ref().is_some_and(|name| {
            let program = |key| repo.config(&format!("filter.{name}.{key}"));
            ["clean", "process"]
                .into_iter()
                .filter_map(program)
                .any(|program| !program.is_empty())
        });
        let is_lfs = filter.as_deref() == Some("lfs");
        if is_lfs && let Some(id) = lfs_blob(repo, path, file, staged, is_active)? {
            return Ok(Blob {
                id,
                is_unfiltered: false,
            });
        }

        let source = File::open(file).map_err(unreadable(path))?;
        let size = source.metadata().map_err(unreadable(path))?.len();
        let converted = self.pipeline.convert_to_git(
            source,
            &path.to_path_lossy(),
            &mut |_, outcome| {
                attributes.matching_attributes(outcome);
            },
            // Line endings are left alone in a file that was staged with CRLF.
            &mut |buffer| match staged {
                Some(id) => Ok(repo.gix.objects.try_find(&id, buffer)?.map(|_| ())),
                None => Ok(None),
            },
        );
        let id = match converted.reading(&what)? {
            ToGitOutcome::Buffer(bytes) => repo.store().id_of(ObjectKind::Blob, bytes)?,
            mut stream => gix::objs::compute_stream_hash(
                repo.store().hash(),
                ObjectKind::Blob,
                &mut stream,
                size,
                &mut gix::progress::Discard,
                &false.into(),
            )
            .reading(&what)?,
        };
        Ok(Blob {
            id,
            is_unfiltered: is_active && !is_lfs && Some(id) != staged,
        })
    }
}

/// The pointer that stands for a file, or `None` where git stores the file itself.
fn lfs_blob(
    repo: &Repo,
    path: &BStr,
    file: &Path,
    staged: Option<ObjectId>,
    is_active: bool,
) -> Result<Option<ObjectId>> {
    let small = files::read_bounded(file, MAX_LFS_POINTER_BYTES);
    if small.is_ok_and(|bytes| bytes.is_empty() || bytes.starts_with_str(LFS_HEADER.trim_end())) {
        return Ok(None);
    }
    let pointer = pointer_to(file).map_err(unreadable(path))?;
    let staged_pointer = staged.and_then(|id| LfsPointer::read(repo.store(), id).ok()?);
    if staged_pointer.as_ref() == Some(&pointer) {
        return Ok(staged);
    }
    let LfsPointer { sha256, size } = pointer;
    let text = format!("{LFS_HEADER}oid sha256:{sha256}\nsize {size}\n");
    let id = || repo.store().id_of(ObjectKind::Blob, text.as_bytes());
    is_active.then(id).transpose()
}

fn pointer_to(file: &Path) -> io::Result<LfsPointer> {
    let mut file = File::open(file)?;
    let (mut digest, mut size, mut chunk) = (Sha256::new(), 0, Vec::new());
    while file.by_ref().take(1 << 20).read_to_end(&mut chunk)? > 0 {
        digest.update(&chunk);
        size += chunk.len() as u64;
        chunk.clear();
    }
    let sha256 = text::hex(&digest.finalize());
    Ok(LfsPointer { sha256, size })
}

pub(super) fn unreadable(path: &BStr) -> impl Fn(io::Error) -> Error {
    move |error| Error::Unreadable {
        what: format!("the input {path}"),
        cause: error.to_string(),
    }
}
