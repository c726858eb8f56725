//! An entry of `images`, which works on the text of a reference as kustomize's does.

use caulk_k8s::decode::{Invalid, Within};
use caulk_k8s::{Digest, Image, image};
use caulk_yaml::{Location, Text};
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

pub fn apply_all(replacements: &[Replacement], image: &str) -> String {
    replacements.iter().fold(image.into(), |image, replacement| replacement.apply(&image).unwrap_or(image))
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

    fn matches(&self, image: &str) -> bool {
        let without_digest = image.split('@').next().unwrap_or_default();
        let before_last_colon =
            image.rsplit_once(':').filter(|_| image.contains('@')).map_or(image, |(start, _)| start);
        [split(image).0, without_digest, before_last_colon, image].into_iter().any(|text| self.name.matches(text))
    }

    /// `None` for an image that the entry isn't for.
    pub fn apply(&self, image: &str) -> Option<String> {
        self.matches(image).then(|| self.rewritten(image))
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

    /// Whether `image` may be what this entry and the `later` ones made in an earlier run.
    pub fn may_have_made(&self, image: &Image, later: &[Self]) -> bool {
        let full = image.to_string();
        let short = full.strip_prefix("docker.io/").unwrap_or(&full);
        let spellings = [&full, short, short.strip_prefix("library/").unwrap_or(short)];
        for spelling in spellings {
            // An entry that names a tag no longer matches once it has replaced that tag.
            let is_its_name = self.matches(spelling) || split(self.name.text()).0 == split(spelling).0;
            if !is_its_name && given(&self.new_name).is_none() {
                continue;
            }
            let again = apply_all(later, &self.rewritten(spelling)).parse::<Image>();
            if again.is_ok_and(|again| again == *image || again == image.with_digest(None)) {
                return true;
            }
        }
        false
    }
}
