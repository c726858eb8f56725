//! An entry of `images`, which works on the text of a reference as kustomize's does.

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Digest, Image, image};
use caulk_yaml::{Location, Text};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::targeting::Pattern;

/// Another name, tag or digest for an image, as in a kustomization.yaml.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Image")]
pub struct Replacement {
    /// The image as the chart writes it, without or with its tag. It is a regular expression.
    pub name: Pattern,
    /// Replaces the name.
    new_name: Option<Text>,
    /// Replaces the tag, and removes any digest.
    new_tag: Option<Text>,
    /// Replaces the digest, and removes the tag unless there is a `newTag`.
    digest: Option<Text>,
    /// Is appended to the tag, unless that ends in it already.
    tag_suffix: Option<Text>,
    /// Makes it a note, not an error, if no image matches.
    #[serde(default)]
    pub optional: bool,
    /// What messages call the entry.
    #[serde(skip)]
    pub label: Text,
    #[serde(skip)]
    pub location: Option<Location>,
}

/// The name, the tag and the digest. Those that are absent are empty.
pub fn split(image: &str) -> (&str, &str, &str) {
    let (rest, digest) = image.split_once('@').unwrap_or((image, ""));
    let (name, tag) = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((rest, ""));
    (name, tag, digest)
}

fn given(field: &Option<Text>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

fn check_tag(tag: &str) -> Result<(), Invalid> {
    if tag.is_empty() || image::is_tag(tag) {
        return Ok(());
    }
    Err(Invalid::new("this is not a tag", "use letters, digits, `_`, `.` and `-`; a digest goes in `digest`"))
}

/// The entries of `images`, in order.
#[derive(Clone, Debug, Default)]
pub struct Replacements {
    pub entries: Vec<Replacement>,
    /// The places of the entries, by what all that they match ends with.
    by_end: HashMap<String, Vec<usize>>,
}

impl Replacements {
    pub fn push(&mut self, entry: Replacement) {
        self.by_end.entry(entry.name.ends().1.into()).or_default().push(self.entries.len());
        self.entries.push(entry);
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The image after the entries from the place `first` on. `note` gets the place of each that applies.
    pub fn apply(&self, image: &str, mut first: usize, mut note: impl FnMut(usize)) -> String {
        let mut image = image.to_owned();
        while let Some(at) = self.next_for(&image, first) {
            note(at);
            (image, first) = (self.entries[at].rewritten(&image), at + 1);
        }
        image
    }

    fn next_for(&self, image: &str, first: usize) -> Option<usize> {
        let texts = spellings(image).into_iter().filter(|_| first < self.entries.len());
        let ends = texts.flat_map(|text| (0..=text.len()).filter_map(|at| text.get(at..)));
        let places = ends.filter_map(|end| self.by_end.get(end)).flatten().copied();
        places.filter(|&at| at >= first && self.entries[at].matches(image)).min()
    }

    /// Whether `image` may be what the entry `at` and the later ones made in an earlier run.
    pub fn may_have_made(&self, at: usize, image: &Image) -> bool {
        let (entry, full) = (&self.entries[at], image.to_string());
        let short = full.strip_prefix("docker.io/").unwrap_or(&full);
        [&full, short, short.strip_prefix("library/").unwrap_or(short)].into_iter().any(|spelling| {
            // An entry that names a tag no longer matches once it has replaced that tag.
            let is_its_name = entry.matches(spelling) || split(entry.name.text()).0 == split(spelling).0;
            let again = || self.apply(&entry.rewritten(spelling), at + 1, drop).parse::<Image>();
            (is_its_name || given(&entry.new_name).is_some())
                && again().is_ok_and(|again| again == *image || again == image.with_digest(None))
        })
    }
}

/// The parts of an image that an entry's name is held against.
fn spellings(image: &str) -> [&str; 4] {
    let without_digest = image.split('@').next().unwrap_or_default();
    let before_last_colon = image.rsplit_once(':').filter(|_| image.contains('@')).map_or(image, |(start, _)| start);
    [split(image).0, without_digest, before_last_colon, image]
}

impl Replacement {
    pub fn check(&self) -> Result<(), Invalid> {
        let fields = [&self.new_name, &self.new_tag, &self.digest, &self.tag_suffix];
        if fields.into_iter().all(|field| given(field).is_none()) {
            return Err(Invalid::new("this entry changes nothing", "add `newName`, `newTag` or `digest`"));
        }
        if let Some(name) = given(&self.new_name) {
            name.parse::<Image>().at("newName")?;
        }
        if let Some(digest) = given(&self.digest) {
            digest.parse::<Digest>().at("digest")?;
        }
        if let Some(mut tag) = given(&self.new_tag) {
            // A kustomization may well hold `newTag: 1.2@sha256:…`.
            if let Some((before, digest)) = tag.split_once('@') {
                digest.parse::<Digest>().at("newTag")?;
                tag = before;
            }
            check_tag(tag).at("newTag")?;
        }
        // A suffix may start with what a tag may not.
        check_tag(&format!("1{}", given(&self.tag_suffix).unwrap_or_default())).at("tagSuffix")
    }

    /// The last part of the name that it leaves an image with, as far as that shows.
    pub fn program_name(&self) -> &str {
        caulk_k8s::program_name(given(&self.new_name).unwrap_or(self.name.text()))
    }

    fn matches(&self, image: &str) -> bool {
        spellings(image).into_iter().any(|text| self.name.matches(text))
    }

    fn rewritten(&self, image: &str) -> String {
        let (name, tag, digest) = split(image);
        let (tag, digest) = match (given(&self.new_tag), given(&self.digest), given(&self.tag_suffix)) {
            (None, None, Some(suffix)) if !tag.ends_with(suffix) => (format!("{tag}{suffix}"), ""),
            (None, None, _) => (tag.into(), digest),
            (tag, digest, _) => (tag.unwrap_or_default().into(), digest.unwrap_or_default()),
        };
        let part = |mark: &str, text: &str| if text.is_empty() { String::new() } else { format!("{mark}{text}") };
        format!("{}{}{}", given(&self.new_name).unwrap_or(name), part(":", &tag), part("@", digest))
    }
}
