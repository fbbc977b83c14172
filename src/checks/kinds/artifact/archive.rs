//! Walks through an artifact and the archives inside it. Nothing is written to disk.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};

use flate2::read::MultiGzDecoder;
use zip::CompressionMethod::{Deflated, Stored};
use zip::result::ZipError;

use super::contents::Contents;
use super::format::{BLOCK, Format};
use super::limits::{
    Allowance, ByteCounter, CountingReader, Expanding, Fault, MAX_INNER_ZIP_BYTES, MAX_NESTING,
};

pub fn read(
    name: &str,
    file: File,
    limits: &Allowance,
    contents: &mut Contents,
) -> Result<(), Fault> {
    let mut file = BufReader::new(file);
    let start = start_of(&mut file)?;
    file.rewind()?;
    let mut walk = ArchiveWalk { limits, contents };
    let place = Nesting { name, depth: 0 };
    match (Format::of(&start), Format::named(name)) {
        // A zip file may have a launcher script before it, so its name counts as well as its first
        // bytes.
        (Format::Zip, _) | (Format::Plain, Format::Zip) => walk.zip(place, file),
        _ => walk.stream(place, &mut file, 0),
    }
}

/// The file that is being read: the artifact itself at depth 0, or else an entry with its full
/// path.
#[derive(Clone, Copy)]
struct Nesting<'a> {
    name: &'a str,
    depth: usize,
}

impl Nesting<'_> {
    fn subject(self) -> String {
        match self.depth {
            0 => "it".to_owned(),
            _ => format!(
                "its entry {}",
                crate::support::text::shorten(self.name, 160)
            ),
        }
    }
}

struct ArchiveWalk<'a> {
    limits: &'a Allowance,
    contents: &'a mut Contents,
}

impl ArchiveWalk<'_> {
    /// Reads one file, and unpacks it if it is an archive. `gzips` is how many layers of gzip have
    /// already been removed from it.
    fn stream(
        &mut self,
        place: Nesting<'_>,
        stream: &mut dyn Read,
        gzips: usize,
    ) -> Result<(), Fault> {
        let start = start_of(stream)?;
        let format = Format::of(&start);
        let mut whole = start.as_slice().chain(stream);
        match format {
            Format::Gzip if gzips >= MAX_NESTING => Err(Fault::TooDeep),
            Format::Gzip => {
                let mut inner = Expanding(MultiGzDecoder::new(whole), self.limits);
                self.stream(place, &mut inner, gzips + 1)
            }
            Format::Tar => self.tar(place, &mut whole),
            Format::Zip => {
                let mut bytes = Vec::new();
                if whole
                    .take(MAX_INNER_ZIP_BYTES + 1)
                    .read_to_end(&mut bytes)? as u64
                    > MAX_INNER_ZIP_BYTES
                {
                    return Err(Fault::InnerZipTooLarge);
                }
                self.zip(place, Cursor::new(bytes))
            }
            Format::Unsupported(format) => Err(Fault::Unsupported(place.subject(), format)),
            Format::Plain => {
                let lower = place.name.to_lowercase();
                let is_lone_gzip =
                    gzips > 0 && lower.ends_with(".gz") && !lower.ends_with(".tar.gz");
                match Format::named(place.name) {
                    _ if place.depth > 0 || is_lone_gzip => {}
                    Format::Plain => {}
                    Format::Unsupported(format) => {
                        return Err(Fault::Unsupported(place.subject(), format));
                    }
                    _ => {
                        return Err(Fault::Damaged(
                            "it is not the archive that its name says".to_owned(),
                        ));
                    }
                }
                self.contents
                    .read_file(place.name, place.depth, &mut whole, self.limits)
            }
        }
    }

    fn enter(&mut self, place: Nesting<'_>) -> Result<(), Fault> {
        self.contents.is_archive = true;
        (place.depth < MAX_NESTING)
            .then_some(())
            .ok_or(Fault::TooDeep)
    }

    fn entry(
        &mut self,
        archive: Nesting<'_>,
        name: &[u8],
        content: &mut dyn Read,
    ) -> Result<(), Fault> {
        let name = String::from_utf8_lossy(name);
        let parts = name
            .split(['/', '\\'])
            .filter(|part| !["", "."].contains(part));
        let outer = (archive.depth > 0).then_some(archive.name);
        let name = Vec::from_iter(outer.into_iter().chain(parts)).join("/");
        let depth = archive.depth + 1;
        self.contents.add_entry(&name, depth)?;
        self.stream(Nesting { name: &name, depth }, content, 0)?;
        // Read the entry to its end, because only then is its checksum verified.
        io::copy(content, &mut io::sink())?;
        Ok(())
    }

    fn tar(&mut self, place: Nesting<'_>, stream: &mut dyn Read) -> Result<(), Fault> {
        self.enter(place)?;
        let counter = ByteCounter::default();
        let mut archive = tar::Archive::new(CountingReader(stream, &counter));
        // Entries may follow an end marker, and some programs unpack those too.
        archive.set_ignore_zeros(true);
        let (mut entries, mut end) = (archive.entries()?, 0);
        while let Some(entry) = counter.while_in_headers(|| entries.next())? {
            let mut entry = entry?;
            self.limits.count_entries(1)?;
            self.limits.have_room_for(entry.size())?;
            let (kind, name) = (entry.header().entry_type(), entry.path_bytes().into_owned());
            if kind.is_gnu_sparse() {
                self.entry(place, &name, &mut Expanding(&mut entry, self.limits))?;
            } else if kind.is_dir() || kind.is_pax_global_extensions() {
                io::copy(&mut entry, &mut io::sink())?;
            } else {
                self.entry(place, &name, &mut entry)?;
            }
            end = counter.passed().next_multiple_of(BLOCK as u64);
        }
        // A tar file that was cut between two entries reads without an error, so look for its end
        // marker.
        if counter.passed() >= end + BLOCK as u64 {
            Ok(())
        } else {
            Err(Fault::Damaged("it has no end marker".to_owned()))
        }
    }

    fn zip(&mut self, place: Nesting<'_>, file: impl Read + Seek) -> Result<(), Fault> {
        self.enter(place)?;
        let counter = ByteCounter::default();
        let mut archive =
            counter.while_in_headers(|| zip::ZipArchive::new(CountingReader(file, &counter)))??;
        self.limits.count_entries(archive.len())?;
        let announced = archive.decompressed_size().unwrap_or_default();
        self.limits
            .have_room_for(announced.try_into().unwrap_or(u64::MAX))?;
        if archive.has_duplicate_names() {
            return Err(Fault::Damaged(
                "two entries have one name, so one hides the other".to_owned(),
            ));
        }
        for index in 0..archive.len() {
            let listed = archive.by_index_data(index)?;
            if listed.encrypted() {
                return Err(Fault::Encrypted(place.subject()));
            }
            if !matches!(listed.compression(), Stored | Deflated) {
                return Err(Fault::Unsupported(place.subject(), "another method"));
            }
            let entry = archive.by_index(index)?;
            if !entry.is_dir() || entry.size() > 0 {
                let name = entry.name_raw().to_vec();
                self.entry(place, &name, &mut Expanding(entry, self.limits))?;
            }
        }
        Ok(())
    }
}

fn start_of(stream: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(BLOCK);
    stream.take(BLOCK as u64).read_to_end(&mut start)?;
    Ok(start)
}

impl From<ZipError> for Fault {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            _ => Self::Damaged("a zip's list of entries is missing or wrong".to_owned()),
        }
    }
}
