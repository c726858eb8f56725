//! What the targets in `fuzz/` run. Each function panics where a promise is broken.

use std::cell::Cell;

use tar::{Builder, EntryType, Header};

use crate::images::{Mirrors, Prefix, full_reference};
use crate::k8s::{Image, Labels, Quantity, Selector};
use crate::lock::{Entry, Facts, Known, Lock, Platform, to_text};
use crate::registry::client::challenge::Challenge;
use crate::registry::contents::{self, ImageConfig, Layer};
use crate::source::Source;
use crate::value::Value;
use crate::yaml::{self, Dialect, Document};

fn read(text: &str) -> Vec<Document> {
    yaml::read(&Source::new("fuzz", text), Dialect::Kubectl).unwrap_or_default()
}

/// Any text is read or refused. What is read keeps every byte, and can be written afresh.
pub fn tree(text: &str) {
    #[cfg(fuzzing)]
    assert_ne!(yaml::readers_agree(text), Some(false));
    let documents = read(text);
    let Some(first) = documents.first() else { return };
    assert_eq!(documents.iter().fold(first.byte_order_mark().to_owned(), |all, one| all + one.text()), text);
    for document in documents.iter().filter(|document| document.value().is_map()) {
        assert!(document.write_sibling(document.value()).is_ok());
        assert!(document.root().nearest(&crate::value::Path::of(&["a", "a"])).location().line() > 0);
    }
}

/// Any mapping can be edited into any other.
pub fn splice(text: &str) {
    let Some((before, after)) = text.split_once('\u{1}') else { return };
    let is_object = |document: &Document| document.value().is_map() && document.value().has_children();
    if let Some((before, after)) =
        read(before).into_iter().rfind(is_object).zip(read(after).into_iter().rfind(is_object))
    {
        assert!(before.rewrite(after.value()).is_ok());
    }
}

/// A selector means the same as text and as an object.
pub fn selector(text: &str) {
    let Some((selector, labels)) = text.split_once('\n') else { return };
    let Ok(selector) = selector.parse::<Selector>() else { return };
    let labels = read(labels).first().map_or(Value::Null, |document| document.value().clone());
    let matches = selector.matches(Labels::of(&labels));
    assert!(
        selector.to_exact_value().is_none_or(|object| Selector::of(&object).matches(Labels::of(&labels)) == matches)
    );
}

/// A quantity reads back from how it is shown.
pub fn quantity(text: &str) {
    if let Ok(quantity) = text.parse::<Quantity>() {
        assert_eq!(quantity.to_string().parse(), Ok(quantity));
    }
}

/// A reference reads back from how it is shown, and a mirror moves it once.
pub fn image(text: &str) {
    _ = full_reference(text);
    _ = Prefix::try_from(text.to_owned());
    let Ok(image) = text.parse::<Image>() else { return };
    assert_eq!(image.to_string().parse().as_ref(), Ok(&image));

    let mut mirrors = Mirrors::default();
    mirrors.set(None, Prefix::try_from("mirror.example".to_owned()).ok());
    if let Some(Ok(moved)) = mirrors.moved(&image).map(|moved| moved.parse::<Image>()) {
        assert_eq!(mirrors.moved(&moved), None);
        _ = mirrors.origins_of(&moved);
    }
}

/// A lock that can be read is written so that it reads the same.
pub fn lock(text: &str) {
    let rewrite = |text: &str| Some(to_text(Lock::read(&Source::new("fuzz", text)).ok()?.entries().ok()?));
    if let Some(written) = rewrite(text) {
        assert_eq!(rewrite(&written), Some(written));
    }
}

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
    let known = Known { digest, platforms: [(Platform::default(), facts.clone())].into(), lacks: [].into() };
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
        tree("a: 1 # kept\n---\nb: [2]\n");
        splice("a: 1\n\u{1}b: 2\n");
        selector("app=web\napp: web");
        quantity("500m");
        image("quay.io/a/b:1");
        lock(include_str!("../examples/quickstart/caulk.lock"));
        challenge(r#"Bearer realm="a\"b""#);
        layer(&layer_of(&[("etc/passwd", "root:x:0:0::/:")]));
        files("c bin/a x\nl start.sh bin/a\n\nh b bin/a\nf bin/.wh.a");
        passwd("app:x:5:5::/:\nother:x:7:7::/:");
        entrypoint("#!/bin/sh\nexec gosu app \"$@\"");
    }
}
