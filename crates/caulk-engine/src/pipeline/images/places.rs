//! Where an object names images.

use caulk_k8s::{Image, Kinds, Role, hidden_pods, resource};
use caulk_yaml::{Path, Value};

use crate::images::{full_reference, split, tokens_in};
use crate::surroundings::config_data;

pub struct ImagePlace {
    pub path: Path,
    pub form: Form,
    /// The reference, as one text.
    pub image: String,
    /// Whether its pull policy is `Never`.
    pub never_pulls: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The image of a container or a volume.
    Field,
    /// That of an operator's resource.
    Operator,
    /// The same, as a mapping of `repository`, `tag` and perhaps `registry`.
    Parts,
    /// A full reference that is the whole value of a flag, variable or field whose name says that it is an image.
    Setting,
    /// An image that a pod of the input runs, again in an argument or a variable.
    Copy,
    /// Something that may name an image, and that is left as it is.
    Mention(Doubt),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// A whole value with the shape of an image, which could as well be where a build pushes to.
    Unnamed,
    /// The program may put a registry before it, or a tag after it.
    Incomplete,
    InText,
    /// An operator's `image` beside a `repository`, which it puts together in a way of its own.
    Scattered,
    /// The registry or folder of an image that is moved.
    Start,
    InSecret,
}

impl Form {
    /// Whether the kubelet is sure to run just this.
    pub fn is_pulled(self) -> bool {
        matches!(self, Self::Field | Self::Operator | Self::Parts)
    }
}

/// What the images of the whole input say of a word.
pub trait Context {
    fn is_copy(&self, word: &str) -> bool;
    fn is_start(&self, word: &str) -> bool;
}

pub fn pulled(object: &Value, kinds: &Kinds) -> Vec<ImagePlace> {
    let mut places = find(object, kinds, None);
    places.retain(|place| place.form.is_pulled());
    places
}

pub fn all(object: &Value, kinds: &Kinds, context: &dyn Context) -> Vec<ImagePlace> {
    find(object, kinds, Some(context))
}

fn find(object: &Value, kinds: &Kinds, context: Option<&dyn Context>) -> Vec<ImagePlace> {
    let is_custom = !resource::is_built_in(object);
    let mut finder = ImageFinder { is_custom, runs_pods: kinds.of(object).is_some(), context, found: Vec::new() };
    if is_custom || finder.runs_pods || resource::kind(object) == "PodTemplate" {
        finder.runs_pods |= !is_custom || hidden_pods::find(object).is_some();
        for (key, value) in object.entries().iter().filter(|(key, _)| key != "metadata" && key != "status") {
            finder.below(value, &Path::of(&[key]));
        }
    } else if context.is_some() && matches!(resource::kind(object), "ConfigMap" | "Secret") {
        finder.in_data(object);
    }
    if context.is_some() {
        finder.in_annotations(&object["metadata"]["annotations"], &Path::of(&["metadata", "annotations"]));
    }
    finder.found
}

struct ImageFinder<'a> {
    /// Whether the kind has fields that caulk doesn't know.
    is_custom: bool,
    /// If not, a field called `image` may be a pattern, or name a virtual machine's disk.
    runs_pods: bool,
    /// Without one, no text is searched.
    context: Option<&'a dyn Context>,
    found: Vec<ImagePlace>,
}

/// Whether a text is an argument or a variable's value, in which copies are rewritten.
#[derive(Clone, Copy, PartialEq)]
enum Site {
    Program,
    CustomField,
    Elsewhere,
}

impl ImageFinder<'_> {
    fn add(&mut self, path: Path, form: Form, image: impl Into<String>) {
        self.add_pulled(path, form, image, &Value::Null);
    }

    fn add_pulled(&mut self, path: Path, form: Form, image: impl Into<String>, holder: &Value) {
        let never_pulls = holder["imagePullPolicy"].or(&holder["pullPolicy"]).str() == "Never";
        self.found.push(ImagePlace { path, form, image: image.into(), never_pulls });
    }

    fn below(&mut self, value: &Value, path: &Path) {
        let is_in_containers = Role::ALL.iter().any(|role| path.field() == Some(role.list()));
        for (at, item) in value.items().iter().enumerate() {
            match item {
                Value::String(text) if self.is_custom => self.in_value(text, "", Site::Elsewhere, &|| path.index(at)),
                _ if item.has_children() => self.below(item, &path.index(at)),
                _ => {}
            }
        }
        for (key, child) in value.entries() {
            match (key.as_str(), child) {
                ("labels", _) => {}
                ("annotations", _) => self.in_annotations(child, &path.key(key)),
                ("image", Value::String(image)) if is_in_containers => self.of_container(image, value, path.key(key)),
                ("image" | "imageName", Value::String(image)) if self.is_custom => {
                    self.of_operator(image, value, path.key(key))
                }
                ("image", _) if path.field() == Some("volumes") && child["reference"].is_set() => {
                    self.of_container(child["reference"].str(), child, path.keys(&[key, "reference"]));
                }
                ("image", _) if self.runs_pods && child["repository"].is_set() => self.in_parts(child, path.key(key)),
                ("command" | "args", Value::List(words)) => self.in_words(words, &path.key(key)),
                ("value", Value::String(text)) if path.field() == Some("env") => {
                    self.in_value(text, value["name"].str(), Site::Program, &|| path.key(key));
                }
                (_, Value::String(text)) if self.is_custom => {
                    let site = if key.ends_with("Image") { Site::CustomField } else { Site::Elsewhere };
                    self.in_value(text, key, site, &|| path.key(key));
                }
                _ if child.has_children() => self.below(child, &path.key(key)),
                _ => {}
            }
        }
    }

    fn of_container(&mut self, image: &str, holder: &Value, path: Path) {
        // Istio's injector puts its proxy in the place of `auto`.
        if !["", "auto"].contains(&image.trim()) && (self.runs_pods || image.parse::<Image>().is_ok()) {
            self.add_pulled(path, Form::Field, image, holder);
        }
    }

    fn of_operator(&mut self, image: &str, holder: &Value, path: Path) {
        let Ok(parsed) = image.parse::<Image>() else { return };
        let has_version = parsed.tag().is_some() || parsed.digest().is_some();
        let start = holder["repository"].or(&holder["registry"]).str();
        if !start.is_empty() && !has_version {
            self.add(path, Form::Mention(Doubt::Scattered), format!("{start}/{image}"));
        } else if has_version || self.runs_pods {
            let gets_a_tag = !has_version && holder["version"].or(&holder["tag"]).is_set();
            self.add_pulled(path, if gets_a_tag { Form::Setting } else { Form::Operator }, image, holder);
        } else {
            self.in_value(image, "image", Site::Elsewhere, &|| path.clone());
        }
    }

    fn in_parts(&mut self, parts: &Value, path: Path) {
        let joined = |part: &str, before: &str, after: &str| match parts[part].stringified().str() {
            "" => String::new(),
            text => format!("{before}{text}{after}"),
        };
        let image = joined("registry", "", "/") + parts["repository"].str() + &joined("tag", ":", "");
        if image.parse::<Image>().is_ok() {
            self.add_pulled(path, Form::Parts, image, parts);
        }
    }

    fn in_words(&mut self, words: &[Value], path: &Path) {
        let mut flag = "";
        for (at, word) in words.iter().map(Value::str).enumerate() {
            let (name, value) = word.split_once('=').filter(|_| word.starts_with('-')).unwrap_or((flag, word));
            self.in_value(value, name, Site::Program, &|| path.index(at));
            flag = if word.starts_with('-') && !word.contains('=') { word } else { "" };
        }
    }

    /// Injectors take the image of their sidecar from an annotation. Those that hold a whole manifest are records.
    fn in_annotations(&mut self, annotations: &Value, path: &Path) {
        for (key, text) in annotations.entries().iter().filter(|(_, text)| !text.str().contains(['{', '\n'])) {
            if key.to_lowercase().contains("image") {
                self.in_value(text.str(), key, Site::Elsewhere, &|| path.key(key));
            }
        }
    }

    fn in_data(&mut self, object: &Value) {
        if !resource::is_secret(object) {
            for (key, text) in object["data"].entries() {
                self.in_value(text.str(), key, Site::Elsewhere, &|| Path::of(&["data", key]));
            }
            return;
        }
        for (key, bytes) in config_data(object) {
            let field = if object["stringData"][key].is_set() { "stringData" } else { "data" };
            for image in tokens_in(&String::from_utf8_lossy(&bytes)).filter(|word| full_reference(word).is_some()) {
                self.add(Path::of(&[field, key]), Form::Mention(Doubt::InSecret), image);
            }
        }
    }

    /// `name` is that of the flag, the variable or the field.
    fn in_value(&mut self, value: &str, name: &str, site: Site, path: &dyn Fn() -> Path) {
        let Some(context) = self.context else { return };
        for word in tokens_in(value).filter(|word| word.contains(['.', ':'])) {
            let is_whole = word.len() == value.len();
            let is_full = full_reference(word).is_some();
            let form = if context.is_copy(word) && site != Site::Elsewhere {
                Form::Copy
            } else if is_full && is_whole && site != Site::Elsewhere && says_it_is_run(name) {
                Form::Setting
            } else if is_full || context.is_copy(word) {
                Form::Mention(if is_whole { Doubt::Unnamed } else { Doubt::InText })
            } else if context.is_start(word) {
                Form::Mention(Doubt::Start)
            } else if is_whole && says_it_is_run(name) && is_part_of_a_reference(word) {
                Form::Mention(Doubt::Incomplete)
            } else {
                continue;
            };
            self.add(path(), form, word);
        }
    }
}

/// Whether a name says "image", and nothing of making one.
fn says_it_is_run(name: &str) -> bool {
    const OF_A_BUILD: [&str; 8] = ["build_", "cache", "dest", "output", "publish", "push", "result", "target"];
    let name = name.to_lowercase().replace('-', "_");
    let is_of_a_build = |word: &&str| {
        let mut rests = name.match_indices(*word).map(|(at, _)| name[at + word.len()..].trim_start_matches("ination"));
        rests.any(|rest| rest.is_empty() || rest.trim_start_matches('_').starts_with("image"))
    };
    name.contains("image") && !OF_A_BUILD.iter().any(is_of_a_build)
}

/// An image with a tag and no registry, or with a registry and no tag.
fn is_part_of_a_reference(word: &str) -> bool {
    let has_registry = word.split_once('/').is_some_and(|(host, _)| host.contains('.'));
    (has_registry || word.contains(':')) && word.parse::<Image>().is_ok()
}

impl ImagePlace {
    /// Writes `image` where this one stands in `object`, and is that from then on.
    pub fn put(&mut self, object: &mut Value, image: &str) {
        let old = object.at(&self.path);
        let new = match self.form {
            Form::Field | Form::Operator => image.into(),
            Form::Setting | Form::Copy => with_word(old.str(), &self.image, image).into(),
            Form::Parts => in_parts(old, image),
            Form::Mention(_) => return,
        };
        object.put(&self.path, new);
        self.image = image.into();
    }
}

/// `text`, with `new` wherever `old` stands as a word of its own.
fn with_word(text: &str, old: &str, new: &str) -> String {
    let (mut result, mut rest) = (String::new(), text);
    for word in tokens_in(text) {
        let (between, after) = rest.split_once(word).unwrap_or_default();
        result.extend([between, if word == old { new } else { word }]);
        rest = after;
    }
    result + rest
}

/// A digest stays behind the tag, where the operator's `repository:tag` still makes a reference of it.
fn in_parts(old: &Value, image: &str) -> Value {
    let last_part = image.rfind('/').unwrap_or(0);
    let (name, tag) = match image[last_part..].find(':') {
        Some(at) => (&image[..last_part + at], Some(&image[last_part + at + 1..])),
        None => (image, None),
    };
    let parts = match name.split_once('/').filter(|_| !old["registry"].str().is_empty()) {
        Some((registry, path)) => old.with("registry", registry).with("repository", path),
        None => old.with("repository", name),
    };
    match tag.filter(|tag| *tag != old["tag"].stringified().str()) {
        Some(tag) => parts.with("tag", tag),
        None => parts,
    }
}

pub enum Following {
    Unchanged,
    Becomes(String),
    /// The tags don't show what it should be.
    Unknown,
}

/// What `version` must be once the image `old` has become `new`.
pub fn following(version: &str, old: &str, new: &str) -> Following {
    let (old_tag, new_tag) = (split(old).1, split(new).1);
    let (stated, now) = (number_in(version), number_in(new_tag));
    if old_tag == new_tag || version == new_tag || now.is_some() && (now == stated || now == number_in(old_tag)) {
        return Following::Unchanged;
    }
    match now.filter(|_| stated.is_some() && stated == number_in(old_tag)) {
        Some(number) => Following::Becomes(format!("{}{number}", if version.starts_with('v') { "v" } else { "" })),
        None => Following::Unknown,
    }
}

/// `2.53.4`, for `v2.53.4-distroless`.
fn number_in(tag: &str) -> Option<&str> {
    let number = tag.strip_prefix('v').unwrap_or(tag).split(['-', '_', '+']).next()?;
    Some(number).filter(|number| number.split('.').all(|part| part.parse::<u32>().is_ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_that_an_image_is_run_unless_it_speaks_of_making_one() {
        for name in ["--solver-image", "RELATED_IMAGE_PUSHGATEWAY", "--target-allocator-image", "MEMCACHED_IMAGE"] {
            assert!(says_it_is_run(name), "{name}");
        }
        for name in ["--destination", "--destination-image", "OUTPUT_IMAGE", "IMAGE_TO_PUSH", "targetImage", "MODEL"] {
            assert!(!says_it_is_run(name), "{name}");
        }
    }

    #[test]
    fn only_the_word_itself_is_replaced() {
        assert_eq!(with_word("run a:1 a:10,'a:1' --x=a:1", "a:1", "b:2"), "run b:2 a:10,'b:2' --x=b:2");
    }
}
