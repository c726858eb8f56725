//! Settles what stays in the lock as it is, and what a registry has to be asked for.

use std::collections::{BTreeMap, BTreeSet};

use caulk_engine::error::Error;
use caulk_engine::images::Images;
use caulk_engine::lock::{Known, Lock, Platform};
use caulk_engine::report::Id;
use caulk_k8s::Image;
use caulk_k8s::decode::Invalid;
use caulk_registry::Wanted;
use caulk_yaml::words;
use regex_lite::Regex;

use super::file;
use super::file::LockEntries;
use super::flags::LockFlags;

/// An image that the renders use.
pub struct UsedImage {
    /// What it is filed under.
    name: Image,
    /// Where it is pulled from.
    source: Image,
    /// Whether it is only a volume's.
    is_mounted: bool,
}

impl UsedImage {
    pub fn of(written: &str, is_mounted: bool, images: &Images) -> Result<Self, Invalid> {
        let source: Image = images.mirrored(&images.replaced(written)).parse()?;
        Ok(Self { name: images.filed_name(written).unwrap_or_else(|| source.clone()), source, is_mounted })
    }
}

struct EntryInUse<'a> {
    /// Where its image would be read from.
    source: &'a Image,
    /// Whether `--update` asks where its tag points now.
    is_updated: bool,
}

pub struct LockPlan {
    /// The lock as it will be if every request fails.
    pub entries: LockEntries,
    /// One for each of `wanted`.
    pub targets: Vec<Target>,
    pub wanted: Vec<Wanted>,
}

/// The entry that an image is read for.
pub struct Target {
    pub name: Image,
    /// Whether it has all but the facts that a later revision has added.
    pub is_only_old: bool,
}

impl LockPlan {
    pub fn new(lock: &Lock, uses: &[UsedImage], flags: &LockFlags) -> Result<Self, Error> {
        check(uses, flags)?;
        let mut entries = file::entries(lock)?;
        let platforms = platforms(&entries, flags);
        let update = flags.update()?;

        // By the name of the entry that serves each use. A pinned one may be served by that of its tag.
        let (mut in_use, mut started) = (BTreeMap::new(), BTreeSet::new());
        for UsedImage { name, source, is_mounted } in uses {
            let name = name.clone().with_default_tag();
            let filed = lock.find(&name)?.map_or(&name, |entry| &entry.name).clone();
            started.extend((!is_mounted).then(|| filed.clone()));
            let is_updated = name.digest().is_none() && update.as_ref().is_some_and(|it| matches(it, &name));
            let is_excluded = flags.exclude.iter().any(|pattern| matches(pattern, &name));
            if is_excluded {
                entries.insert(name.clone(), None);
                in_use.insert(name, EntryInUse { source, is_updated: false });
            } else if is_updated || !in_use.contains_key(&filed) {
                in_use.insert(filed, EntryInUse { source, is_updated });
            }
        }
        if flags.prune {
            entries.retain(|name, _| in_use.contains_key(name));
        }

        let (mut targets, mut wanted) = (Vec::new(), Vec::new());
        for (name, EntryInUse { source, is_updated }) in in_use {
            let has_facts = entries.get(&name).into_iter().flatten().any(|known| !known.platforms.is_empty());
            // Another chart may start what this one only mounts.
            let platforms = if started.contains(&name) || has_facts { platforms.clone() } else { BTreeSet::new() };
            let known = match entries.get_mut(&name) {
                // It is excluded.
                Some(None) => continue,
                Some(Some(known)) => {
                    let narrowed = narrowed_to(known, &platforms);
                    // An entry can't be without facts, so it stays whole until it has others.
                    if !narrowed.platforms.is_empty() {
                        known.clone_from(&narrowed);
                    }
                    Some(narrowed)
                }
                None => None,
            };
            let usable = known
                .clone()
                .filter(|it| it.revision >= Known::REVISION && it.platforms.is_empty() == platforms.is_empty());
            let source = match &known {
                _ if !is_updated && usable.as_ref().is_some_and(|it| it.covers(&platforms)) => continue,
                // What is new is read from the image that is locked, wherever its tag has gone since.
                Some(known) if !is_updated => source.with_digest(Some(known.digest.clone())),
                _ => source.with_digest(name.digest().cloned()),
            };
            let is_only_old = !is_updated && known.is_some_and(|it| it.covers(&platforms) && !it.platforms.is_empty());
            targets.push(Target { name, is_only_old });
            wanted.push(Wanted { source, platforms, known: usable });
        }
        Ok(Self { entries, targets, wanted })
    }
}

/// Refuses a call that would quietly do nothing, or empty the lock because the command before caulk failed.
fn check(uses: &[UsedImage], flags: &LockFlags) -> Result<(), Error> {
    if flags.prune && uses.is_empty() {
        let message = "the input has no images, so `--prune` would empty the lock";
        return Err(Error::new(Id::InvalidCall, message, "check what was piped in"));
    }
    let is_matched = |pattern: &Regex| uses.iter().any(|it| matches(pattern, &it.name.clone().with_default_tag()));
    match flags.update()?.filter(|pattern| !pattern.as_str().is_empty() && !is_matched(pattern)) {
        Some(pattern) => Err(Error::new(
            Id::InvalidCall,
            format!("`--update {}` matches no image of the input", words::printable(pattern.as_str())),
            "correct the expression; if it is a path, put it before `--update`",
        )),
        None => Ok(()),
    }
}

/// An expression may match anywhere in the full name, or in the short name of an image of Docker Hub.
fn matches(pattern: &Regex, image: &Image) -> bool {
    let full = image.to_string();
    let mut names = ["", "docker.io/", "docker.io/library/"].into_iter().filter_map(|prefix| full.strip_prefix(prefix));
    names.any(|name| pattern.is_match(name))
}

/// Those that are named, and those that the lock has unless it is pruned to the former.
fn platforms(entries: &LockEntries, flags: &LockFlags) -> BTreeSet<Platform> {
    let mut platforms = BTreeSet::from_iter(flags.registries.platform.iter().cloned());
    if !flags.prune || platforms.is_empty() {
        for known in entries.values().flatten() {
            platforms.extend(known.platforms.keys().chain(&known.lacks).cloned());
        }
    }
    if platforms.is_empty() { [Platform::default()].into() } else { platforms }
}

fn narrowed_to(known: &Known, platforms: &BTreeSet<Platform>) -> Known {
    let mut known = known.clone();
    known.platforms.retain(|platform, _| platforms.contains(platform));
    known.lacks.retain(|platform| platforms.contains(platform));
    known
}

/// Gives a pinned image an entry of its own, once the entry of its tag has moved on.
pub fn keep_pinned(entries: &mut LockEntries, before: &Lock, uses: &[UsedImage]) -> Result<(), Error> {
    for UsedImage { name, .. } in uses.iter().filter(|it| it.name.digest().is_some()) {
        let Some(entry) = before.find(name)? else { continue };
        let known_now = entries.get(&entry.name).and_then(Option::as_ref);
        if known_now.map(|known| &known.digest) != name.digest() {
            entries.entry(name.clone()).or_insert_with(|| entry.known.clone());
        }
    }
    Ok(())
}
