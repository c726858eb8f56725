//! `registries.mirrors`: from an image's name to the place that it is pulled from, and back.

use caulk_k8s::Image;
use caulk_k8s::decode::Invalid;
use caulk_k8s::image::{DOCKER_HUB, DOCKER_HUB_SERVER};
use caulk_yaml::Text;
use schemars::JsonSchema;
use serde::Deserialize;

/// A registry, perhaps with the start of a path. It matches only up to a slash.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Prefix(Text);

impl TryFrom<String> for Prefix {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        const REST: &str = "/some/image";
        let text = text.trim_end_matches('/');
        let image = format!("{text}{REST}").parse::<Image>().ok();
        let name = image.as_ref().and_then(|image| image.name().strip_suffix(REST));
        // An image's name is given a registry if it lacks one, and a prefix must name its own.
        match name.filter(|name| *name == text || text.starts_with("index.") && name.starts_with(DOCKER_HUB)) {
            Some(name) => Ok(Self(name.into())),
            None if text.contains("://") => Err(Invalid::new("a registry has no scheme", "leave out `https://`")),
            None => Err(Invalid::new(
                "this is not a registry",
                "write one like `docker.io` or `mirror.example:5000/team`, with no tag",
            )),
        }
    }
}

impl Prefix {
    /// What follows the prefix in a full name: nothing, or a slash and more.
    pub fn rest_of<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.strip_prefix(self.0.as_str()).filter(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl std::fmt::Display for Prefix {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug)]
struct Mirror {
    /// `None` stands for any registry.
    from: Option<Prefix>,
    to: Prefix,
}

#[derive(Clone, Debug, Default)]
pub struct Mirrors(Vec<Mirror>);

impl Mirrors {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the place of any earlier mirror for `from`. Without `to`, there is then none.
    pub fn set(&mut self, from: Option<Prefix>, to: Option<Prefix>) {
        self.0.retain(|mirror| mirror.from != from);
        self.0.extend(to.map(|to| Mirror { from, to }));
    }

    /// A mirror whose images would be moved on, and so would be moved again by every run.
    pub fn in_a_chain(&self) -> Option<&Prefix> {
        let is_moved_on = |to: &&Prefix| self.0.iter().any(|other| other.from.as_ref() == Some(to) && other.to != **to);
        self.0.iter().map(|mirror| &mirror.to).find(is_moved_on)
    }

    /// `None` if no mirror is for the image, or it is at one already.
    pub fn moved(&self, image: &Image) -> Option<String> {
        let name = image.name();
        let canonical = image.canonical();
        let named = [name, canonical.name()].into_iter().filter_map(|name| self.longest_match(name));
        let (mirror, rest) =
            named.min_by_key(|(mirror, rest)| (mirror.from.is_none(), mirror.from.as_ref().map(|_| rest.len())))?;
        let is_at_a_mirror =
            self.0.iter().any(|mirror| mirror.to.rest_of(name).is_some_and(|after| after.len() <= rest.len()));
        if is_at_a_mirror {
            return None;
        }
        let version = version_of(image);
        Some(match mirror.from {
            Some(_) => format!("{}{rest}{version}", mirror.to),
            None => format!("{}/{}/{}{version}", mirror.to, as_folder(image.registry()), image.path()),
        })
    }

    /// The mirror whose `from` takes up the most of a full name, and what it leaves of the name.
    fn longest_match<'n>(&self, name: &'n str) -> Option<(&Mirror, &'n str)> {
        let matches = self.0.iter().filter_map(|mirror| match &mirror.from {
            Some(from) => Some((mirror, from.rest_of(name)?)),
            None => Some((mirror, name)),
        });
        matches.min_by_key(|(_, rest)| rest.len())
    }

    /// The images that would be moved to `image`.
    pub fn origins_of(&self, image: &Image) -> Vec<Image> {
        let mut names = Vec::new();
        for mirror in &self.0 {
            match (&mirror.from, mirror.to.rest_of(image.name())) {
                (Some(from), Some(rest)) => names.push(format!("{from}{rest}")),
                (None, Some(rest)) => {
                    let (folder, path) = rest.trim_start_matches('/').split_once('/').unwrap_or_default();
                    names.push(format!("{folder}/{path}"));
                    names.extend(folder.rsplit_once('-').map(|(host, port)| format!("{host}:{port}/{path}")));
                }
                (_, None) => {}
            }
        }
        let of_the_hub = names.iter().filter_map(|name| name.strip_prefix(DOCKER_HUB).filter(|it| it.starts_with('/')));
        names.extend(Vec::from_iter(of_the_hub.map(|path| format!("{DOCKER_HUB_SERVER}{path}"))));
        let mut origins = Vec::new();
        for name in names {
            let Ok(origin) = format!("{name}{}", version_of(image)).parse::<Image>() else { continue };
            let moves_to_it = self.moved(&origin).is_some_and(|moved| moved.parse().as_ref() == Ok(image));
            if moves_to_it && !origins.contains(&origin) {
                origins.push(origin);
            }
        }
        origins
    }
}

/// What follows the name: `:tag`, `@digest`, both or nothing.
fn version_of(image: &Image) -> String {
    image.to_string().split_off(image.name().len())
}

/// A path can have no colon, bracket or capital.
fn as_folder(registry: &str) -> String {
    let parts: Vec<_> = registry.split([':', '[', ']']).filter(|part| !part.is_empty()).collect();
    parts.join("-").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mirrors() -> Mirrors {
        let mut mirrors = Mirrors::default();
        let prefix = |text: &str| Prefix::try_from(text.to_owned()).ok();
        for (from, to) in [
            ("*", "mirror.example"),
            ("index.docker.io", "mirror.example/hub/"),
            ("docker.io/bitnami", "mirror.example/bitnami"),
            ("own.example", "own.example"),
        ] {
            mirrors.set(prefix(from), prefix(to));
        }
        mirrors
    }

    #[test]
    fn the_longest_prefix_wins_at_a_slash_and_the_way_back_is_known() {
        for (from, to) in [
            ("redis:7", "mirror.example/hub/library/redis:7"),
            ("bitnami/redis", "mirror.example/bitnami/redis"),
            ("bitnamilegacy/redis:7", "mirror.example/hub/bitnamilegacy/redis:7"),
            ("quay.io/a/b:1", "mirror.example/quay.io/a/b:1"),
            ("mirror.example.org/a:1", "mirror.example/mirror.example.org/a:1"),
            ("registry:5000/a:1", "mirror.example/registry-5000/a:1"),
        ] {
            let (from, moved) = (from.parse().unwrap(), to.parse().unwrap());
            assert_eq!(mirrors().moved(&from).as_deref(), Some(to));
            assert_eq!(mirrors().moved(&moved), None, "{to}");
            let origins = mirrors().origins_of(&moved);
            assert!(origins[0] == from && origins.iter().all(|it| it.canonical() == from), "{origins:?}");
        }
        assert_eq!(mirrors().moved(&"own.example/a".parse().unwrap()), None);
    }

    #[test]
    fn a_prefix_names_its_registry() {
        for text in ["bitnami", "library/redis", "https://quay.io", "quay.io/a:1", "", "quay.io/*"] {
            assert!(Prefix::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
