//! Says in words what is new or changed in a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anstyle::Style;
use caulk_engine::lock::{Facts, Known, RunsAs};
use caulk_k8s::Digest;
use caulk_yaml::words;

use super::file::LockEntries;

const NAME: Style = Style::new().bold();

/// What became of an entry, in the order of the tally.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Added,
    Changed,
    Excluded,
    Dropped,
}

impl Fate {
    fn verb(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Excluded => "excluded",
            Self::Dropped => "dropped",
        }
    }
}

pub fn render(path: &Path, before: &LockEntries, after: &LockEntries) -> String {
    let mut text = String::new();
    let mut counts = BTreeMap::new();
    for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        let (fate, lines) = match (before.get(name), after.get(name)) {
            (old, new) if old == new => continue,
            (_, None) => (Fate::Dropped, Vec::new()),
            (_, Some(None)) => (Fate::Excluded, Vec::new()),
            (Some(Some(old)), Some(Some(new))) => (Fate::Changed, changes(old, new)),
            (_, Some(Some(new))) => (Fate::Added, sentences(new)),
        };
        *counts.entry(fate).or_insert(0) += 1;
        _ = writeln!(text, "{} {NAME}{name}{NAME:#}", fate.verb());
        for line in lines {
            _ = writeln!(text, "  {}", words::printable(&line));
        }
    }
    let counts = counts.iter().map(|(fate, count)| format!("{count} {}", fate.verb()));
    let tally = Some(words::list(counts, usize::MAX)).filter(|tally| !tally.is_empty());
    let (path, images) = (words::printable(&path.to_string_lossy()), words::count(after.len(), "image"));
    _ = writeln!(text, "{path} has {images}: {}", tally.as_deref().unwrap_or("nothing changed"));
    text
}

fn changes(old: &Known, new: &Known) -> Vec<String> {
    /// As many digits as Docker shows.
    fn short(digest: &Digest) -> &str {
        &digest.as_str()[.."sha256:".len() + 12]
    }
    let mut lines = Vec::new();
    if old.digest != new.digest {
        lines.push(format!("is now {}, was {}", short(&new.digest), short(&old.digest)));
    }
    if old.digest == new.digest && old.revision != new.revision {
        lines.push("is read again, for the facts that its entry lacked".into());
    }
    if !old.platforms.keys().eq(new.platforms.keys()) {
        lines.push(format!("is now locked for {}", words::list(new.platforms.keys(), usize::MAX)));
    }
    let (was, is) = (sentences(old), sentences(new));
    lines.extend(was.iter().filter(|line| !is.contains(line)).map(|line| format!("before: {line}")));
    lines.extend(is.iter().filter(|line| !was.contains(line)).map(|line| format!("now: {line}")));
    lines
}

/// What holds on only some platforms says on which.
fn sentences(known: &Known) -> Vec<String> {
    let of_each: Vec<_> = known.platforms.iter().map(|(platform, facts)| (platform, describe(facts))).collect();
    let mut lines = Vec::new();
    let mut seen = BTreeSet::new();
    for line in of_each.iter().flat_map(|(_, own)| own).filter(|line| seen.insert(*line)) {
        let platforms: Vec<_> = of_each.iter().filter(|(_, own)| own.contains(line)).map(|(it, _)| it).collect();
        let is_general = platforms.len() == of_each.len();
        lines.push(if is_general {
            line.clone()
        } else {
            format!("{line}, on {}", words::list(platforms, usize::MAX))
        });
    }
    if known.platforms.is_empty() {
        lines.push("is only mounted, so its digest is all that is recorded".into());
    }
    if !known.lacks.is_empty() {
        lines.push(format!("isn't built for {}", words::list(&known.lacks, usize::MAX)));
    }
    lines
}

fn describe(facts: &Facts) -> Vec<String> {
    /// The lock has the rest.
    const MOST: usize = 8;
    let mut lines = vec![match (facts.runs_as(), &facts.account) {
        (RunsAs::Root, None) => "runs as root".into(),
        (RunsAs::Root, Some(account)) => format!("runs as root, and seems built for {account}"),
        (RunsAs::Number(uid), _) => format!("runs as UID {uid}"),
        (RunsAs::Name(name, uid), _) => format!("runs as `{name}` ({uid})"),
        (RunsAs::Unknown(name), _) => format!("runs as `{name}`, whom its /etc/passwd lacks"),
    }];
    let command: Vec<_> = facts.entrypoint.iter().chain(&facts.command).map(String::as_str).collect();
    if !command.is_empty() {
        lines.push(format!("starts `{}`", shortened(&command.join(" "))));
    }
    if !facts.ports.is_empty() {
        lines.push(format!("exposes {}", words::list(&facts.ports, MOST)));
    }
    for volume in facts.volumes.iter().take(MOST) {
        lines.push(format!(
            "has a volume at {}{}",
            volume.path,
            if volume.has_files { ", with files in it" } else { "" }
        ));
    }
    for program in facts.file_capabilities.iter().take(MOST) {
        let how = if program.started { "which it starts" } else { "which it doesn't start" };
        lines.push(format!("has {} on {}, {how}", words::list(&program.capabilities, MOST), program.path));
    }
    let started = facts.setuid.iter().filter(|program| program.started).take(MOST);
    lines.extend(started.map(|program| format!("starts {}, which is setuid or setgid", program.path)));
    lines.extend(facts.sandbox.iter().map(|sign| format!("has {sign}, and so seems to build a sandbox")));
    lines
}

fn shortened(text: &str) -> String {
    const LONGEST: usize = 100;
    if text.len() > LONGEST { format!("{}…", &text[..text.floor_char_boundary(LONGEST)]) } else { text.into() }
}
