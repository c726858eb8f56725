//! Reads text, within a limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use caulk_yaml::Source;

use crate::error::Error;
use crate::limits;
use crate::report::Id;

/// What a text is read as, which sets its limit and the id of its errors.
#[derive(Clone, Copy)]
pub enum Purpose {
    Manifests,
    Policy,
    Lock,
}

impl Purpose {
    fn id(self) -> Id {
        match self {
            Self::Manifests => Id::InvalidInput,
            Self::Policy => Id::InvalidPolicy,
            Self::Lock => Id::InvalidLock,
        }
    }

    pub fn unreadable(self, name: impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
        Error::new(
            self.id(),
            format!("can't read {name}: {cause}"),
            "check the path, and the folder that it starts from",
        )
    }

    pub fn read_file(self, path: &Path) -> Result<Arc<Source>, Error> {
        let file = File::open(path).map_err(|cause| self.unreadable(path.display(), cause))?;
        self.read(&path.to_string_lossy(), file)
    }

    pub fn read(self, name: &str, reader: impl Read) -> Result<Arc<Source>, Error> {
        /// A pipe's worth, so that a typical chart is read with one call.
        const FIRST_READ: usize = 64 * 1024;
        let limit = match self {
            Self::Manifests => limits::INPUT_BYTES,
            Self::Policy => limits::POLICY_BYTES,
            Self::Lock => limits::LOCK_BYTES,
        };
        let mut bytes = Vec::with_capacity(FIRST_READ);
        reader.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|cause| self.unreadable(name, cause))?;
        if bytes.len() > limit {
            return Err(Error::new(
                self.id(),
                format!("{name} is larger than {} MiB", limit >> 20),
                "split it into parts",
            ));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let line = memchr::memchr_iter(b'\n', &error.as_bytes()[..error.utf8_error().valid_up_to()]).count() + 1;
            Error::new(
                self.id(),
                format!("{name}:{line}: this is not UTF-8 text"),
                "save it as UTF-8, not UTF-16 or Latin-1",
            )
        })?;
        Ok(Source::new(name, text))
    }
}
