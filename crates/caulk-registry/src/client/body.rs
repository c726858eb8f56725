//! The body of an answer, read within a limit on its size and its pace, and hashed on the way.

use std::io;
use std::io::Read;
use std::time::Instant;

use aws_lc_rs::digest::{Context, SHA256, SHA384, SHA512};
use caulk_k8s::Digest;

use super::http;
use super::http::{Response, header};
use super::url::Url;
use crate::failure::{FailureKind, ReadFailure};
use crate::limits::{ATTEMPTS, SILENCE, SLOWEST_PACE};

/// Asks again, for what follows so many bytes.
type Resume<'a> = Box<dyn Fn(u64) -> Result<(Response, Url), ReadFailure> + 'a>;

pub struct Body<'a> {
    reader: ureq::BodyReader<'static>,
    /// If not, an early end of the connection looks like the end of the body.
    has_length: bool,
    resume: Option<Resume<'a>>,
    /// How many of the reader's next bytes have come before, from a server that ignores `Range`.
    repeated: u64,
    url: Url,
    limit: u64,
    received: u64,
    start: Instant,
    expected: Option<Digest>,
    hash: Context,
}

impl<'a> Body<'a> {
    pub fn new(response: Response, url: Url, limit: u64, expected: Option<Digest>) -> Self {
        let hash = Context::new(match expected.as_ref().map(algorithm) {
            Some("sha512") => &SHA512,
            Some("sha384") => &SHA384,
            _ => &SHA256,
        });
        Self {
            has_length: response.body().content_length().is_some(),
            reader: response.into_body().into_reader(),
            resume: None,
            repeated: 0,
            url,
            limit,
            received: 0,
            start: Instant::now(),
            expected,
            hash,
        }
    }

    /// For a body that is as long as its limit. It goes on where a connection broke, for as long as that gets it further.
    pub fn resumed_by(self, resume: Resume<'a>) -> Self {
        Self { resume: Some(resume), ..self }
    }

    /// All the bytes, and their digest.
    pub fn read_all(mut self) -> Result<(Vec<u8>, Digest), ReadFailure> {
        let mut bytes = Vec::new();
        self.read_to_end(&mut bytes)?;
        Ok((bytes, self.verify()?))
    }

    /// Reads what is left, and gives the digest of the whole if it is the expected one.
    pub fn verify(mut self) -> Result<Digest, ReadFailure> {
        io::copy(&mut self, &mut io::sink())?;
        let hex = caulk_yaml::words::hex(self.hash.finish().as_ref());
        let found = format!("{}:{hex}", self.expected.as_ref().map_or("sha256", algorithm));
        match self.expected {
            Some(expected) if expected.as_str() != found => Err(ReadFailure::new(
                format!("what {} sent for {expected} has another digest", self.url.server()),
                "the registry, or something on the way, is damaged or dishonest: tell whoever runs it",
            )),
            _ => found.parse().map_err(|_| ReadFailure::unusable("a digest can't be computed")),
        }
    }

    fn read_connection(&mut self, buffer: &mut [u8]) -> Result<usize, ReadFailure> {
        let skipped = io::copy(&mut self.reader.by_ref().take(std::mem::take(&mut self.repeated)), &mut io::sink());
        let is_short = self.resume.is_some() && !self.has_length && self.received < self.limit && !buffer.is_empty();
        let read = skipped.and_then(|_| match self.reader.read(buffer)? {
            0 if is_short => Err(io::ErrorKind::UnexpectedEof.into()),
            length => Ok(length),
        });
        read.map_err(|error| match ureq::Error::from(error) {
            ureq::Error::Timeout(_) => self.too_slow().because(FailureKind::Interrupted),
            error => http::unreachable(&self.url, false, error),
        })
    }

    fn read_resuming(&mut self, buffer: &mut [u8]) -> Result<usize, ReadFailure> {
        for _ in 1..ATTEMPTS {
            let read = self.read_connection(buffer);
            let (Err(ReadFailure { kind: FailureKind::Interrupted, .. }), Some(resume)) = (&read, &self.resume) else {
                return read;
            };
            if self.received == self.limit {
                return Ok(0);
            }
            let (response, url) = resume(self.received)?;
            // With any other start the digest will differ.
            let start = header(&response, "content-range")
                .and_then(|it| it.strip_prefix("bytes ")?.split('-').next()?.parse().ok());
            self.repeated = self.received.saturating_sub(start.filter(|_| response.status() == 206).unwrap_or(0));
            self.has_length = response.body().content_length().is_some();
            (self.reader, self.url) = (response.into_body().into_reader(), url);
        }
        self.read_connection(buffer)
    }

    fn too_slow(&self) -> ReadFailure {
        ReadFailure::new(
            format!("{} sends too slowly", self.url.server()),
            "check the network, and run `caulk lock` again",
        )
    }
}

fn algorithm(digest: &Digest) -> &str {
    digest.as_str().split(':').next().unwrap_or_default()
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.read_resuming(buffer)?;
        self.hash.update(&buffer[..length]);
        self.received += length as u64;
        if self.received > self.limit {
            let message = format!("{} sent more than the {} bytes that may come", self.url.server(), self.limit);
            return Err(ReadFailure::unusable(message).into());
        }
        if self.start.elapsed().saturating_sub(2 * SILENCE).as_secs() > self.received / SLOWEST_PACE {
            return Err(self.too_slow().into());
        }
        Ok(length)
    }
}
