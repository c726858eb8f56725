//! What the targets in `fuzz/` run. Each function panics where a promise is broken.

use std::cell::Cell;

use caulk_engine::lock::{Entry, Facts, Known, Lock, Platform, to_text};
use caulk_yaml::Source;
use tar::{Builder, EntryType, Header};

use crate::client::challenge::Challenge;
use crate::contents;
use crate::contents::{ImageConfig, Layer};

/// Any text is read or refused as a challenge, and in quotes it is a realm and nothing more.
pub fn challenge(text: &str) {
    _ = Challenge::parse(text);
    let quoted = text.replace('\\', "\\\\").replace('"', "\\\"");
    let expected = Challenge::Bearer { realm: text.into(), service: None, scope: None };
    assert_eq!(Challenge::parse(&format!("Bearer realm=\"{quoted}\"")), Some(expected));
}

/// Any bytes are read or refused as a layer: as they are, and as the header of an entry and what follows it.
pub fn layer(bytes: &[u8]) {
    locked_facts("", &[bytes]);
    // Chance would hardly ever find a header's checksum.
    if let Some((block, rest)) = bytes.split_first_chunk() {
        let mut header = Header::new_old();
        *header.as_mut_bytes() = *block;
        header.set_cksum();
        locked_facts("", &[&[&header.as_bytes()[..], rest].concat()]);
    }
}

/// Any files, links and whiteouts can lie on top of one another.
///
/// An empty line starts a layer. Any other is a letter for a kind of entry, a path, and the content or the target.
pub fn files(text: &str) {
    let mut layers = Vec::new();
    for lines in text.split("\n\n") {
        let mut archive = Builder::new(Vec::new());
        for line in lines.lines() {
            let mut words = line.splitn(3, ' ');
            let [letter, path, rest] = std::array::from_fn(|_| words.next().unwrap_or_default());
            let kind = match letter {
                "d" => EntryType::Directory,
                "l" => EntryType::Symlink,
                "h" => EntryType::Link,
                _ => EntryType::Regular,
            };
            if letter == "c" {
                let net_bind_service = [1, 0, 0, 2, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
                let record = ("SCHILY.xattr.security.capability", &net_bind_service[..]);
                assert!(archive.append_pax_extensions([record]).is_ok());
            }
            append(&mut archive, kind, path, rest);
        }
        layers.extend(archive.into_inner());
    }
    locked_facts("app", &Vec::from_iter(layers.iter().map(Vec::as_slice)));
}

/// The first line that names a user gives its UID, whatever follows, and any text may come before it.
pub fn passwd(text: &str) {
    const APP: &str = "app:x:999:999::/:";
    let facts = |user, accounts: String| locked_facts(user, &[&layer_of(&[("etc/passwd", &accounts)])]);
    assert_eq!(facts("app", format!("{APP}\n{text}")).uid, Some(999));
    assert!(facts("app", format!("{text}\n{APP}")).uid.is_some());
    assert!(facts("", text.into()).account.is_some_and(|account| account.uid == OWNER));
}

/// Any script can be followed.
pub fn entrypoint(text: &str) {
    let layer = layer_of(&[("etc/passwd", "app:x:999:999::/:"), ("bin/gosu", ""), ("start.sh", text)]);
    assert!(locked_facts("", &[&layer]).account.is_some());
}

/// Of every entry that these functions write.
const OWNER: u32 = 7;

/// Sets the names byte by byte, since the `tar` crate refuses to write odd ones.
fn append(archive: &mut Builder<Vec<u8>>, kind: EntryType, path: &str, content_or_target: &str) {
    let fill = |field: &mut [u8], text: &str| field.iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte);
    let (content, target) = if kind.is_file() { (content_or_target, "") } else { ("", content_or_target) };
    let mut header = Header::new_gnu();
    fill(&mut header.as_old_mut().name, path);
    fill(&mut header.as_old_mut().linkname, target);
    header.set_entry_type(kind);
    header.set_uid(OWNER.into());
    header.set_mode(0o755);
    header.set_size(content.len() as u64);
    header.set_cksum();
    assert!(archive.append(&header, content.as_bytes()).is_ok());
}

/// With the folder `/data`.
fn layer_of(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = Builder::new(Vec::new());
    append(&mut archive, EntryType::Directory, "data", "");
    for (path, content) in files {
        append(&mut archive, EntryType::Regular, path, content);
    }
    archive.into_inner().unwrap_or_default()
}

/// The facts of an image that starts `/start.sh` and has a volume at `/data`. They must read back from a lock.
fn locked_facts(user: &str, layers: &[&[u8]]) -> Facts {
    let layers: Vec<_> = layers.iter().filter_map(|packed| Layer::read(*packed, &Cell::new(0)).ok()).collect();
    let config = ImageConfig {
        user: Some(user.into()),
        entrypoint: Some(vec!["/start.sh".into()]),
        volumes: Some([("/data".into(), serde::de::IgnoredAny)].into()),
        ..ImageConfig::default()
    };
    let facts = contents::facts(&config, &Vec::from_iter(&layers));

    let (Ok(name), Ok(digest)) = ("a:1".parse(), format!("sha256:{:064}", 0).parse()) else { unreachable!() };
    let known = Known { platforms: [(Platform::default(), facts.clone())].into(), ..Known::of(digest) };
    let entry = Entry { name, known: Some(known) };
    let lock = Lock::read(&Source::new("fuzz", to_text([&entry])));
    assert_eq!(lock.as_ref().ok().and_then(|lock| lock.entries().ok()), Some(vec![&entry]));
    facts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A target that fails on plain input would go unnoticed until somebody fuzzes.
    #[test]
    fn each_target_keeps_its_promise_for_an_ordinary_input() {
        challenge(r#"Bearer realm="a\"b""#);
        layer(&layer_of(&[("etc/passwd", "root:x:0:0::/:")]));
        files("c bin/a x\nl start.sh bin/a\n\nh b bin/a\nf bin/.wh.a");
        passwd("app:x:5:5::/:\nother:x:7:7::/:");
        entrypoint("#!/bin/sh\nexec gosu app \"$@\"");
    }
}
