//! What becomes of each image that a pod of the input runs, so that its copies can follow.

use caulk_k8s::Image;
use caulk_yaml::Value;
use foldhash::{HashMap, HashSet};

use super::places;
use super::places::{Context, Form, ImagePlace};
use crate::images;
use crate::images::{Images, split, tokens_in};
use crate::release::Release;

/// An image after each of `images`, `mirrors` and `pinDigests`.
#[derive(Clone)]
pub struct Outcome {
    pub replaced: String,
    pub moved: String,
    pub pulled: String,
}

impl Outcome {
    pub fn of(place: &ImagePlace, images: &Images) -> Self {
        let written = place.image.as_str();
        let mut replaced = images.replaced(written);
        // Operators read the version from the tag, and some refuse an image without one.
        if let ((name, "", digest), (_, tag, _)) = (split(&replaced), split(written))
            && place.form != Form::Field
            && !tag.is_empty()
        {
            replaced = format!("{name}:{tag}@{digest}");
        }
        // A node has an image that it never pulls under the name that it was given, and perhaps under no digest.
        if place.never_pulls {
            return Self { moved: replaced.clone(), pulled: replaced.clone(), replaced };
        }
        let moved = images.mirrored(&replaced);
        let pulled = images.pin(written).map_or_else(|| moved.clone(), |digest| images::pinned(&moved, digest));
        Self { replaced, moved, pulled }
    }

    /// For a copy that spells the image's name in another way.
    fn as_spelt_in(&self, copy: &str) -> Self {
        let name_of = |image: &str| image.parse::<Image>().ok().map(|image| image.name().to_owned());
        let respelt = |image: &String| match name_of(image) == name_of(copy) {
            true => format!("{}{}", split(copy).0, &image[split(image).0.len()..]),
            false => image.clone(),
        };
        Self { replaced: respelt(&self.replaced), moved: respelt(&self.moved), pulled: respelt(&self.pulled) }
    }
}

pub struct Outcomes<'a> {
    images: &'a Images,
    /// By the full name that each has now.
    by_name: HashMap<String, Outcome>,
    /// The registries and folders that images are moved from, or were by an earlier run.
    starts: HashSet<String>,
}

impl<'a> Outcomes<'a> {
    pub fn new(release: &Release<'a>) -> Self {
        let mut outcomes = Self { images: release.images, by_name: HashMap::default(), starts: HashSet::default() };
        let mut places: Vec<_> = release.values().flat_map(|object| places::pulled(object, release.kinds)).collect();
        places.sort_by_key(|place| place.never_pulls);
        for place in &places {
            let Ok(image) = place.image.parse::<Image>() else { continue };
            if !outcomes.by_name.contains_key(&image.to_string()) {
                let outcome = Outcome::of(place, release.images);
                outcomes.add_starts(&outcome.moved);
                outcomes.by_name.insert(image.to_string(), outcome);
            }
        }
        outcomes
    }

    fn add_starts(&mut self, moved: &str) {
        for origin in moved.parse().iter().flat_map(|image| self.images.mirrors.origins_of(image)) {
            let name = origin.name();
            let starts = name.match_indices('/').map(|(at, _)| &name[..at]).chain([name]);
            self.starts.extend(starts.map(String::from));
        }
    }

    /// What becomes of a word that is one of the images.
    pub fn of_copy(&self, word: &str) -> Option<Outcome> {
        Some(self.by_name.get(&versioned(word)?)?.as_spelt_in(word))
    }

    /// What becomes of a word that would be one of the images, had it been rewritten with them by an earlier run.
    pub fn of_outdated_copy(&self, word: &str) -> Option<Outcome> {
        versioned(word)?;
        let pulled = self.images.pulled(word);
        let is_in_use = pulled != word && self.by_name.contains_key(&versioned(&pulled)?);
        is_in_use.then(|| Outcome {
            replaced: self.images.replaced(word),
            moved: self.images.mirrored(&self.images.replaced(word)),
            pulled,
        })
    }

    /// For the words of an object that came in as `original`.
    pub fn around<'o>(&'o self, original: &'o Value) -> Around<'o> {
        Around { outcomes: self, original }
    }
}

/// The full name of a word that has a tag or a digest. Without either, `redis` is as likely a host.
fn versioned(word: &str) -> Option<String> {
    let (_, tag, digest) = split(word);
    Some(word).filter(|_| !tag.is_empty() || !digest.is_empty())?.parse::<Image>().ok().map(|image| image.to_string())
}

pub struct Around<'a> {
    outcomes: &'a Outcomes<'a>,
    original: &'a Value,
}

impl Around<'_> {
    /// On a second run, a rule writes a word again that the first had rewritten. One of the chart's own with another
    /// tag is no copy.
    pub fn outcome_of(&self, word: &str) -> Option<Outcome> {
        let is_the_policys = || !tokens_in(&self.original.to_string()).any(|own| own == word);
        self.outcomes.of_copy(word).or_else(|| self.outcomes.of_outdated_copy(word).filter(|_| is_the_policys()))
    }
}

impl Context for Around<'_> {
    fn is_copy(&self, word: &str) -> bool {
        self.outcome_of(word).is_some()
    }

    fn is_start(&self, word: &str) -> bool {
        self.outcomes.starts.contains(word.trim_end_matches('/'))
    }
}
