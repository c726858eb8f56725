//! Whether a container's program may use the files on its volumes. One that can't may stay up, and say nothing.

use std::collections::BTreeSet;

use caulk_k8s::names::is_within;

use crate::cluster::Pod;
use crate::subject::{Member, Subject};

const SCRIPT: &str = include_str!("access.sh");

#[derive(Debug, Default)]
pub struct Access {
    /// The program's UID.
    pub uid: Option<u32>,
    /// The paths that it can't use as their owner could, on storage that is strict.
    pub denied: BTreeSet<String>,
    /// The volumes' folders that hold a file.
    pub used: BTreeSet<String>,
    /// Whether anybody may write a volume's top folder.
    pub is_lax: bool,
}

struct User {
    uid: u32,
    groups: Vec<u32>,
    overrides_modes: bool,
}

struct Entry<'a> {
    /// As `drwxr-xr-x`.
    mode: &'a [u8],
    uid: u32,
    gid: u32,
    path: &'a str,
}

impl Access {
    /// `None` if the container writes to no volume, or has no shell to look with.
    pub fn of(pod: &Pod<'_>, subject: &Subject, at: usize, has_fs_group: bool) -> Option<Self> {
        let member = &subject.members[at];
        let folders: Vec<_> = member.written_claims().map(|mount| mount.path.as_str()).collect();
        if folders.is_empty() || member.is_init {
            return None;
        }
        // A later container may be there only to read what the first writes.
        let mut earlier = subject.members[..at].iter().filter(|other| !other.is_init).flat_map(Member::written_claims);
        let is_second = earlier.any(|mount| member.written_claims().any(|own| own.volume == mount.volume));
        let mut access = Self::read(&pod.ask(&member.name, SCRIPT, &folders), &folders, has_fs_group)?;
        let is_on_a_claim = |path: &str| {
            let mounts = member.mounts.iter().filter(|mount| is_within(path, &mount.path));
            mounts.max_by_key(|mount| mount.path.len()).is_some_and(|mount| mount.is_written_claim)
        };
        access.denied.retain(|path| folders.contains(&path.as_str()) || !is_second && is_on_a_claim(path));
        Some(access)
    }

    fn read(answer: &str, folders: &[&str], has_fs_group: bool) -> Option<Self> {
        let mut users: Vec<_> = answer.lines().filter_map(User::read).collect();
        // Root is then only the wrapper or the master of the program.
        if users.iter().any(|user| user.uid != 0) {
            users.retain(|user| user.uid != 0);
        }
        let mut access = Self { uid: Some(users.first()?.uid), ..Self::default() };
        let entries = answer.lines().filter_map(Entry::read).filter(|entry| !entry.path.contains("/lost+found"));
        let (root, entries): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.path == "/");
        for &folder in folders {
            let mut inside = entries.iter().filter(|entry| is_within(entry.path, folder)).peekable();
            // `ls` works, so a folder above this one is closed to the user, as /root is.
            if inside.peek().is_none() && !root.is_empty() {
                access.denied.insert(folder.into());
            } else if inside.any(|entry| entry.mode[0] == b'-') {
                access.used.insert(folder.into());
            }
        }
        for entry in entries {
            let is_open_top = folders.contains(&entry.path) && entry.mode[8] == b'w';
            access.is_lax |= is_open_top;
            let may_use = |user: &User| match user.standing(&entry) {
                // The top folder of a strict disk is open only to the pod's `fsGroup`.
                Standing::Group | Standing::Other if is_open_top => has_fs_group,
                standing => entry.allows(standing),
            };
            if !users.iter().any(may_use) {
                access.denied.insert(entry.path.into());
            }
        }
        Some(access)
    }
}

#[derive(Clone, Copy)]
enum Standing {
    Owner,
    Group,
    Other,
}

impl User {
    fn read(line: &str) -> Option<Self> {
        const DAC_OVERRIDE: u64 = 1 << 1;
        let mut words = line.strip_prefix("process ")?.split_whitespace();
        let overrides_modes = u64::from_str_radix(words.next()?, 16).ok()? & DAC_OVERRIDE != 0;
        Some(Self { uid: words.next()?.parse().ok()?, groups: words.flat_map(str::parse).collect(), overrides_modes })
    }

    fn standing(&self, entry: &Entry<'_>) -> Standing {
        if self.overrides_modes || self.uid == entry.uid {
            Standing::Owner
        } else if self.groups.contains(&entry.gid) {
            Standing::Group
        } else {
            Standing::Other
        }
    }
}

impl<'a> Entry<'a> {
    /// A file or a folder, from a line of `ls -ldn`.
    fn read(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let mode = words.next()?.as_bytes().get(..10).filter(|mode| b"d-".contains(&mode[0]))?;
        let (uid, gid) = (words.nth(1)?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Self { mode, uid, gid, path: &line[line.find(" /")? + 1..] })
    }

    /// Whether it may be read and written as far as by its owner.
    fn allows(&self, standing: Standing) -> bool {
        let start = 1 + 3 * standing as usize;
        (0..2).all(|bit| self.mode[1 + bit] == b'-' || self.mode[start + bit] != b'-')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denied(processes: &[&str], listing: &[&str], has_fs_group: bool) -> String {
        let processes = processes.iter().map(|it| format!("process {it}\n"));
        let listing = listing.iter().map(|it| it.replacen(' ', " 1 ", 1).replacen(" /", " 5 Jan  1 00:00 /", 1) + "\n");
        let access = Access::read(&String::from_iter(processes.chain(listing)), &["/a"], has_fs_group).unwrap();
        Vec::from_iter(access.denied).join(" ")
    }

    #[test]
    fn the_programs_user_must_have_what_each_files_owner_has() {
        let listing =
            ["drwxrwsr-x 0 7 /a", "-rw-r--r-- 0 7 /a/b c", "-r--r--r-- 0 0 /a/d", "drwx------ 0 0 /a/lost+found"];
        assert_eq!(denied(&["0 7 0 7"], &listing, true), "/a/b c");
        assert_eq!(denied(&["0 8 8"], &listing, false), "/a /a/b c");
        assert_eq!(denied(&["0 0 0"], &listing, false), "");
        assert_eq!(denied(&["00000002 0 0", "0 8 8"], &listing, false), "/a /a/b c");
    }

    #[test]
    fn root_without_capabilities_is_a_stranger_to_anothers_files() {
        let listing = ["drwxr-xr-x 7 7 /a"];
        assert_eq!(denied(&["0 0 0"], &listing, false), "/a");
        assert_eq!(denied(&["a80425fb 0 0"], &listing, false), "");
    }

    #[test]
    fn a_volume_that_cant_be_reached_is_denied() {
        assert_eq!(denied(&["0 7 7"], &["drwxr-xr-x 0 0 /"], true), "/a");
        assert_eq!(denied(&["0 7 7"], &[], true), "");
    }

    #[test]
    fn lax_storage_is_judged_as_if_it_were_strict() {
        let listing = ["drwxrwxrwx 0 0 /a"];
        for (user, has_fs_group, expected) in
            [("0 7 0", false, "/a"), ("0 7 7", false, "/a"), ("0 7 7 7", true, ""), ("0 0 0", false, "")]
        {
            assert_eq!(denied(&[user], &listing, has_fs_group), expected, "{user}");
        }
    }
}
