//! The body of an answer, read within a limit on its size and its pace, and hashed on the way.

use std::io;
use std::io::Read;
use std::time::Instant;

use caulk_k8s::Digest;
use ring::digest::{Context, SHA256, SHA384, SHA512};

use super::http;
use super::http::Response;
use super::url::Url;
use crate::failure::{FailureKind, ReadFailure};
use crate::limits::{SILENCE, SLOWEST_PACE};

pub struct Body {
    reader: ureq::BodyReader<'static>,
    url: Url,
    limit: u64,
    received: u64,
    start: Instant,
    expected: Option<Digest>,
    hash: Context,
}

impl Body {
    pub fn new(response: Response, url: Url, limit: u64, expected: Option<Digest>) -> Self {
        let hash = Context::new(match expected.as_ref().map(algorithm) {
            Some("sha512") => &SHA512,
            Some("sha384") => &SHA384,
            _ => &SHA256,
        });
        Self {
            reader: response.into_body().into_reader(),
            url,
            limit,
            received: 0,
            start: Instant::now(),
            expected,
            hash,
        }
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

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer).map_err(|error| match ureq::Error::from(error) {
            ureq::Error::Timeout(_) => self.too_slow().because(FailureKind::Interrupted),
            error => http::unreachable(&self.url, false, error),
        })?;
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
