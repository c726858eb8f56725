//! The entries of a layer, from a stream that is a tar archive: plain, gzip or zstd.
//!
//! The `tar` crate reads each header. Its loop over them is not used: it splits PAX records at newlines, which a
//! capability mask may hold, and takes a name of any length into memory.

use std::cell::Cell;
use std::io;
use std::io::{BufRead, BufReader, ErrorKind, Read};

use tar::{EntryType, GnuExtSparseHeader, Header};

use crate::failure::ReadFailure;
use crate::limits::{UNPACKED_BYTES, UNPACKED_RATIO};

const BLOCK: u64 = 512;
const BUFFER: usize = 128 * 1024;
/// Bytes in a long name or in the PAX records of one entry, as in Go's reader.
const LONGEST_EXTENSION: u64 = 1 << 20;

pub struct Archive<'a> {
    stream: BufReader<Box<dyn Read + 'a>>,
    /// How many bytes have been taken from the registry.
    received: &'a Cell<u64>,
    /// How many have been unpacked.
    position: u64,
    /// Where the content of the current entry ends.
    content_end: u64,
}

pub struct TarEntry {
    pub kind: EntryType,
    pub path: String,
    /// Of a link.
    pub target: String,
    pub owner: u32,
    pub is_executable: bool,
    /// Or setgid.
    pub is_setuid: bool,
    pub size: u64,
    /// The extended attribute `security.capability`.
    pub capability: Option<Vec<u8>>,
}

/// What the headers before an entry say in place of its own.
#[derive(Default)]
struct Extensions {
    path: Option<String>,
    target: Option<String>,
    owner: Option<u64>,
    size: Option<u64>,
    capability: Option<Vec<u8>>,
}

impl<'a> Archive<'a> {
    /// Goes by the first bytes, as containerd does, since media types are often wrong.
    pub fn new(mut packed: impl Read + 'a, received: &'a Cell<u64>) -> io::Result<Self> {
        let mut magic = Vec::new();
        packed.by_ref().take(4).read_to_end(&mut magic)?;
        let packed = BufReader::with_capacity(BUFFER, io::Cursor::new(magic.clone()).chain(packed));
        let unpacked: Box<dyn Read> = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            // A frame, or a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Box::new(zstd::Decoder::with_buffer(packed)?),
            _ => Box::new(packed),
        };
        Ok(Self { stream: BufReader::with_capacity(BUFFER, unpacked), received, position: 0, content_end: 0 })
    }

    pub fn next_entry(&mut self) -> io::Result<Option<TarEntry>> {
        let mut more = Extensions::default();
        while let Some(header) = self.next_header()? {
            let kind = header.entry_type();
            let is_extension = kind.is_pax_local_extensions() || kind.is_gnu_longname() || kind.is_gnu_longlink();
            let size = match more.size {
                _ if !has_content(kind) => 0,
                Some(size) if !is_extension => size,
                _ => header.entry_size().map_err(|_| damaged())?,
            };
            self.content_end = self.position.saturating_add(size);
            match kind {
                _ if is_extension && size > LONGEST_EXTENSION => return Err(damaged()),
                EntryType::XHeader => more.add_pax(&self.content(size)?).ok_or_else(damaged)?,
                EntryType::GNULongName => more.path = Some(text(&self.content(size)?)),
                EntryType::GNULongLink => more.target = Some(text(&self.content(size)?)),
                EntryType::XGlobalHeader => {}
                _ => {
                    let owner = more.owner.or(header.uid().ok());
                    return Ok(Some(TarEntry {
                        kind,
                        path: more.path.unwrap_or_else(|| text(&header.path_bytes())),
                        target: more.target.unwrap_or_else(|| text(&header.link_name_bytes().unwrap_or_default())),
                        owner: owner.and_then(|uid| uid.try_into().ok()).unwrap_or(0),
                        is_executable: header.mode().is_ok_and(|mode| mode & 0o111 != 0),
                        is_setuid: header.mode().is_ok_and(|mode| mode & 0o6000 != 0),
                        size,
                        capability: more.capability,
                    }));
                }
            }
        }
        Ok(None)
    }

    /// The next bytes of the current entry, `most` at most.
    pub fn content(&mut self, most: u64) -> io::Result<Vec<u8>> {
        let length = most.min(self.content_end.saturating_sub(self.position));
        let mut bytes = vec![0; length as usize];
        self.stream.read_exact(&mut bytes)?;
        self.advance(length)?;
        Ok(bytes)
    }

    /// Some tools end an archive right after its last content, without the padding or the empty blocks.
    fn next_header(&mut self) -> io::Result<Option<Header>> {
        self.skip_to(self.content_end)?;
        if self.stream.fill_buf()?.is_empty() {
            return Ok(None);
        }
        self.skip_to(self.position.next_multiple_of(BLOCK))?;
        if self.stream.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut header = Header::new_old();
        self.read_block(header.as_mut_bytes())?;
        if header.as_bytes() == &[0; BLOCK as usize] {
            return Ok(None);
        }
        let mut checked = header.clone();
        checked.set_cksum();
        if header.cksum().ok() != checked.cksum().ok() {
            return Err(damaged());
        }
        let mut has_more = header.entry_type().is_gnu_sparse() && header.as_gnu().is_some_and(|it| it.is_extended());
        while has_more {
            let mut holes = GnuExtSparseHeader::new();
            self.read_block(holes.as_mut_bytes())?;
            has_more = holes.is_extended();
        }
        Ok(Some(header))
    }

    fn read_block(&mut self, block: &mut [u8; BLOCK as usize]) -> io::Result<()> {
        self.stream.read_exact(block)?;
        self.advance(BLOCK)
    }

    fn skip_to(&mut self, end: u64) -> io::Result<()> {
        while self.position < end {
            let length = (self.stream.fill_buf()?.len() as u64).min(end - self.position);
            if length == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.stream.consume(length as usize);
            self.advance(length)?;
        }
        Ok(())
    }

    fn advance(&mut self, length: u64) -> io::Result<()> {
        self.position += length;
        if self.position > UNPACKED_BYTES + UNPACKED_RATIO * self.received.get() {
            let gibibytes = UNPACKED_BYTES >> 30;
            let message = format!("a layer unpacks to more than {gibibytes} GiB and {UNPACKED_RATIO} times its size");
            return Err(ReadFailure::unusable(message).into());
        }
        Ok(())
    }
}

impl Extensions {
    /// Each record is its own length, a space, `key=value` and a newline.
    fn add_pax(&mut self, mut records: &[u8]) -> Option<()> {
        let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u64>().ok();
        while !records.is_empty() {
            let space = memchr::memchr(b' ', records)?;
            let (record, rest) = records.split_at_checked(number(&records[..space])?.try_into().ok()?)?;
            let pair = record.get(space + 1..)?.strip_suffix(b"\n")?;
            let (key, value) = pair.split_at(memchr::memchr(b'=', pair)?);
            let value = &value[1..];
            match key {
                _ if value.is_empty() => {}
                b"path" | b"GNU.sparse.name" => self.path = Some(text(value)),
                b"linkpath" => self.target = Some(text(value)),
                b"uid" => self.owner = number(value),
                b"size" => self.size = Some(number(value)?),
                b"SCHILY.xattr.security.capability" => self.capability = Some(value.into()),
                _ => {}
            }
            records = rest;
        }
        Some(())
    }
}

/// The size in any other header is to be ignored.
fn has_content(kind: EntryType) -> bool {
    use EntryType::{Block, Char, Directory, Fifo, Link, Symlink};
    !matches!(kind, Block | Char | Directory | Fifo | Link | Symlink)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').into()
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it is no valid tar archive")
}
