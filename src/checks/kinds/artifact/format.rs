//! Tells a file's format by its first bytes.

pub const BLOCK: usize = 512;

const UNSUPPORTED: [(&[u8], &str); 12] = [
    (b"\xfd7zXZ\0", "xz"),
    (b"\x5d\0\0\x80\0", "lzma"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\x04\x22\x4d\x18", "lz4"),
    (b"LZIP\x01", "lzip"),
    (b"\x1f\x9d\x90", "compress"),
    (b"7z\xbc\xaf\x27\x1c", "7z"),
    (b"Rar!\x1a\x07", "rar"),
    (b"!<arch>\ndebian-binary", "deb"),
    (b"\xed\xab\xee\xdb", "rpm"),
    (b"xar!\0", "xar"),
    (b"MSCF\0\0\0\0", "cab"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Plain,
    Gzip,
    Tar,
    Zip,
    Unsupported(&'static str),
}

impl Format {
    pub fn of(start: &[u8]) -> Self {
        match start {
            _ if is_tar_header(start) => Self::Tar,
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..] => Self::Zip,
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Self::Unsupported("bzip2"),
            _ => {
                let known = UNSUPPORTED
                    .iter()
                    .find(|(magic, _)| start.starts_with(magic));
                known.map_or(Self::Plain, |(_, name)| Self::Unsupported(name))
            }
        }
    }

    /// What the name promises. An error page that was saved as `app.zip` must not pass as a plain file.
    pub fn named(name: &str) -> Self {
        match name
            .rsplit_once('.')
            .unwrap_or_default()
            .1
            .to_lowercase()
            .as_str()
        {
            "gz" | "tgz" | "crate" => Self::Gzip,
            "tar" | "gem" => Self::Tar,
            "zip" | "whl" | "jar" | "war" | "nupkg" | "vsix" | "pyz" => Self::Zip,
            "xz" | "txz" | "zst" | "bz2" | "tbz2" | "br" | "lzma" | "lz4" | "7z" | "rar"
            | "dmg" | "msi" => Self::Unsupported("another format"),
            _ => Self::Plain,
        }
    }
}

/// The oldest tars have no magic word, but all have a checksum.
fn is_tar_header(start: &[u8]) -> bool {
    let Some(block) = start.get(..BLOCK) else {
        return false;
    };
    let mut header = tar::Header::from_byte_slice(block).clone();
    let stored = header.cksum().ok();
    header.set_cksum();
    &block[257..263] == b"ustar\0"
        || &block[257..265] == b"ustar  \0"
        || stored.is_some() && stored == header.cksum().ok()
}
