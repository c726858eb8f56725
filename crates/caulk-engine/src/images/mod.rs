//! What a policy says of images: which it replaces, where they are pulled from, and what the lock knows of them.
//!
//! An image has up to three names: as the chart writes it, as it is filed after `images`, and as pods pull it after
//! `mirrors` and `pinDigests`. kpt feeds caulk its own output, so the last can also turn up as the first.

mod mirrors;
mod replacement;

use caulk_k8s::{Digest, Image};
pub use mirrors::{Mirrors, Prefix};
pub use replacement::{Replacement, Replacements, split};

use crate::lock::{Known, Lock, Lookup};
use crate::report::{Finding, Id};

#[derive(Clone, Debug, Default)]
pub struct Images {
    pub replacements: Replacements,
    pub mirrors: Mirrors,
    /// `None` allows all.
    pub allowed: Option<Vec<Prefix>>,
    pub pins_digests: bool,
    pub lock: Option<Lock>,
}

/// What can be said of an image without a registry.
pub enum Knowledge<'a> {
    NoLock,
    Known(&'a Known),
    /// Excluded from the lock, or with a name that no registry could be asked for.
    Unknown,
    /// The lock should have it.
    Missing,
    /// Its entry in the lock can't be read.
    Broken(Finding),
}

impl Images {
    /// Whether the policy changes or judges any image.
    pub fn is_active(&self) -> bool {
        !self.replacements.is_empty() || !self.mirrors.is_empty() || self.allowed.is_some() || self.pins_digests
    }

    /// The image after all of `images`.
    pub fn replaced(&self, written: &str) -> String {
        self.replacements.apply(written, 0, drop)
    }

    /// What the lock files the image under. One that is at a mirror already has the name that it was moved from.
    pub fn filed_name(&self, written: &str) -> Option<Image> {
        let image: Image = self.replaced(written).parse().ok()?;
        let origins = self.mirrors.origins_of(&image);
        let is_filed = |name: &Image| self.lock.as_ref().is_some_and(|lock| !matches!(lock.find(name), Ok(None)));
        if origins.is_empty() || is_filed(&image) {
            return Some(image);
        }
        Some(origins.into_iter().find(is_filed).unwrap_or(image))
    }

    pub fn knowledge(&self, written: &str) -> Knowledge<'_> {
        let Some(lock) = &self.lock else { return Knowledge::NoLock };
        let Some(name) = self.filed_name(written) else { return Knowledge::Unknown };
        match lock.get(&name.to_string()) {
            Ok(Lookup::Known(known)) => Knowledge::Known(known),
            Ok(Lookup::Excluded) => Knowledge::Unknown,
            Ok(Lookup::Missing) => Knowledge::Missing,
            Err(error) => Knowledge::Broken(error.into_finding()),
        }
    }

    /// The image at its mirror, or as it is.
    pub fn mirrored(&self, image: &str) -> String {
        if self.mirrors.is_empty() {
            return image.into();
        }
        image.parse().ok().and_then(|image| self.mirrors.moved(&image)).unwrap_or_else(|| image.into())
    }

    /// The digest to write after the image, unless it has one.
    pub fn pin(&self, written: &str) -> Option<&Digest> {
        if !self.pins_digests || self.replaced(written).contains('@') {
            return None;
        }
        match self.knowledge(written) {
            Knowledge::Known(known) => Some(&known.digest),
            _ => None,
        }
    }

    /// The image as pods will pull it.
    pub fn pulled(&self, written: &str) -> String {
        let moved = self.mirrored(&self.replaced(written));
        match self.pin(written) {
            Some(digest) => pinned(&moved, digest),
            None => moved,
        }
    }

    /// Whether `now` is an argument or a value that an earlier run may have made of `written`.
    pub fn may_have_rewritten(&self, written: &str, now: &str) -> bool {
        let is_same = |(old, new): (&str, &str)| old == new || self.mirrored(old) == new || self.pulled(old) == new;
        let rest = |text: &str| text.replace(is_in_a_reference, "");
        written == now
            || self.is_active()
                && rest(written) == rest(now)
                && tokens_in(written).count() == tokens_in(now).count()
                && tokens_in(written).zip(tokens_in(now)).all(is_same)
    }

    pub fn allows_all_under(&self, start: &Prefix) -> bool {
        self.allowed
            .as_ref()
            .is_none_or(|allowed| allowed.iter().any(|prefix| prefix.rest_of(&start.to_string()).is_some()))
    }

    pub fn allows(&self, image: &str) -> bool {
        let Some(allowed) = &self.allowed else { return true };
        let Ok(image) = image.parse::<Image>() else { return false };
        [image.canonical(), image].iter().any(|it| allowed.iter().any(|prefix| prefix.rest_of(it.name()).is_some()))
    }
}

/// `tag@digest`, since some operators read the version from the tag.
pub fn pinned(image: &str, digest: &Digest) -> String {
    let has_tag = image.rsplit('/').next().is_some_and(|last| last.contains(':'));
    format!("{image}{}@{digest}", if has_tag { "" } else { ":latest" })
}

pub fn missing_from_lock(written: &str) -> Finding {
    Finding::error(Id::ImageUnlocked, format!("the image {written} is not in the lock"))
}

fn is_in_a_reference(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-/:@".contains(c)
}

/// The words of a text that could each be an image, for all the characters in them.
pub fn tokens_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_a_reference(c)).filter(|word| !word.is_empty())
}

/// An image with its registry and a version. Less than that could as well be a path, an address or a label.
pub fn full_reference(text: &str) -> Option<Image> {
    const TAINT_EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
    let (host, _) = text.split_once('/').filter(|(host, path)| host.contains(['.', ':']) && path.contains(':'))?;
    let image: Image = text.parse().ok()?;
    let is_taint = image.tag().is_some_and(|tag| TAINT_EFFECTS.contains(&tag));
    let is_label = host.ends_with("kubernetes.io") || image.path() == "gpu";
    let is_address = host.starts_with("api.") || host.starts_with("www.");
    (!is_taint && !is_label && !is_address && !host.contains(char::is_uppercase)).then_some(image)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_registry_and_a_version_make_a_word_an_image() {
        for word in ["quay.io/a/b:1", "docker.io/a:1.2-r5", "registry:5000/a:latest"] {
            assert!(full_reference(word).is_some(), "{word}");
        }
        for word in [
            "redis:7",
            "a/b:1",
            "db.example:5432/shop",
            "https://quay.io/a/b:1",
            "cert-manager.io/issuer",
            "example.com/pool:NoSchedule",
            "nvidia.com/gpu:1",
            "node-role.kubernetes.io/infra:true",
            "api.example.com/v1/jobs:run",
            "a=quay.io/a/b:1",
            "./a.b/c:d",
            "run quay.io/a/b:1",
        ] {
            assert!(full_reference(word).is_none(), "{word}");
        }
    }
}
