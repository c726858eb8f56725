//! Reads images from their registries, for `caulk lock`. Nothing else in caulk uses the network as a client.
//!
//! First every image's manifests and configs are fetched. That tells which layers they share, so each is read once.

mod client;
mod contents;
mod failure;
#[cfg(any(feature = "fuzzing", test))]
pub mod fuzzing;
mod go_json;
mod layers;
pub mod limits;
mod manifest;

use std::collections::BTreeSet;

use caulk_engine::lock::{Known, Platform};
use caulk_k8s::Image;
use caulk_yaml::parallel::on_threads;
use client::Client;
pub use failure::ReadFailure;
pub use layers::{Listener, Progress};
use manifest::{Build, BuildFinder, Manifest};

/// How many images are looked up at a time. That is mostly waiting.
const LOOKUPS: usize = 8;

/// An image to find out about.
pub struct Wanted {
    /// Where to ask. With a digest, the tag is not resolved.
    pub source: Image,
    /// With none, only its digest is sought, and it may be any artifact.
    pub platforms: BTreeSet<Platform>,
    /// What the lock has. It stands for as long as the digest does.
    pub known: Option<Known>,
}

/// An image whose manifests are read.
struct Resolved {
    /// Without the platforms of `builds`.
    known: Known,
    builds: Vec<(Platform, Build)>,
}

/// One result for each image, in their order. `plain_hosts` are reached without TLS.
pub fn read(images: &[Wanted], plain_hosts: Vec<String>, progress: Listener<'_>) -> Vec<Result<Known, ReadFailure>> {
    let client = Client::new(plain_hosts);
    let resolved = on_threads(LOOKUPS, images, |wanted| resolve(&client, wanted));

    let mut builds = Vec::new();
    for (wanted, resolved) in images.iter().zip(&resolved) {
        builds.extend(resolved.iter().flat_map(|it| &it.builds).map(|(_, build)| (&wanted.source, build)));
    }
    let mut facts = layers::facts_of(&client, &builds, progress).into_iter();

    let mut complete = |Resolved { mut known, builds }| {
        let own: Vec<_> = builds.into_iter().zip(facts.by_ref()).collect();
        for ((platform, _), facts) in own {
            known.platforms.insert(platform, facts?);
        }
        Ok(known)
    };
    resolved.into_iter().map(|resolved| resolved.and_then(&mut complete)).collect()
}

fn resolve(client: &Client, wanted: &Wanted) -> Result<Resolved, ReadFailure> {
    if let Some(known) = &wanted.known
        && known.covers(&wanted.platforms)
        && client.peek(&wanted.source)?.as_ref() == Some(&known.digest)
    {
        return Ok(Resolved { known: known.clone(), builds: Vec::new() });
    }
    let (manifest, digest) = Manifest::fetch(client, &wanted.source)?;
    let standing = wanted.known.clone().filter(|known| known.digest == digest);
    let mut known = standing.unwrap_or(Known::of(digest));

    let mut finder = BuildFinder::new(client, &wanted.source);
    let mut builds = Vec::new();
    for platform in &wanted.platforms {
        if !known.covers([platform]) {
            match finder.find(&manifest, platform)? {
                Some(build) => builds.push((platform.clone(), build)),
                None => _ = known.lacks.insert(platform.clone()),
            }
        }
    }
    if known.platforms.is_empty() && builds.is_empty() && !wanted.platforms.is_empty() {
        return Err(finder.nothing_for(&wanted.platforms));
    }
    Ok(Resolved { known, builds })
}
