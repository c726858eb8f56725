//! Where an object names images.

use crate::checks::hidden_pods;
use crate::images::{full_reference, full_reference_in};
use crate::k8s::{Image, Kinds, Role, resource};
use crate::value::{Path, Value};

pub struct ImagePlace {
    pub path: Path,
    pub form: Form,
    /// The reference, as one text.
    pub image: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The image of a container, a volume or an operator's resource.
    Field,
    /// The same, as a mapping of `repository`, `tag` and perhaps `registry`.
    Parts,
    /// A full reference for pods that a program will start, or one to which it will add the tag.
    Word,
    /// Like a word, but with no registry, so that the program may put one of its own before it.
    ShortWord,
    /// A full reference somewhere in a longer text.
    Text,
    /// An operator's `image` beside a `repository`, which it puts together in a way of its own.
    Scattered,
}

impl Form {
    /// Whether the kubelet is sure to pull just this.
    pub fn is_pulled(self) -> bool {
        matches!(self, Self::Field | Self::Parts)
    }
}

pub fn of(object: &Value, kinds: &Kinds) -> Vec<ImagePlace> {
    let is_custom = !resource::is_built_in(object);
    let mut finder = ImageFinder { is_custom, runs_pods: kinds.of(object).is_some(), found: Vec::new() };
    if resource::is(object, "", "ConfigMap") {
        finder.in_text(object);
    } else if is_custom || finder.runs_pods || resource::kind(object) == "PodTemplate" {
        finder.runs_pods |= !is_custom || hidden_pods::find(object).is_some();
        for (key, value) in object.entries().iter().filter(|(key, _)| key != "metadata" && key != "status") {
            finder.below(value, &Path::of(&[key]));
        }
    }
    finder.found
}

struct ImageFinder {
    /// Whether the kind has fields that caulk doesn't know.
    is_custom: bool,
    /// If not, a field called `image` may be a pattern, or name a virtual machine's disk.
    runs_pods: bool,
    found: Vec<ImagePlace>,
}

impl ImageFinder {
    fn add(&mut self, path: Path, form: Form, image: impl Into<String>) {
        self.found.push(ImagePlace { path, form, image: image.into() });
    }

    fn below(&mut self, value: &Value, path: &Path) {
        let is_in_containers = Role::ALL.iter().any(|role| path.field() == Some(role.list()));
        for (at, item) in value.items().iter().enumerate().filter(|(_, item)| item.has_children()) {
            self.below(item, &path.index(at));
        }
        for (key, child) in value.entries() {
            match (key.as_str(), child) {
                ("labels" | "annotations", _) => {}
                ("image", Value::String(image)) if is_in_containers => self.of_container(image, path.key(key)),
                ("image" | "imageName", Value::String(image)) if self.is_custom => {
                    self.of_operator(image, value, path.key(key))
                }
                ("image", _) if path.field() == Some("volumes") && child["reference"].is_set() => {
                    self.of_container(child["reference"].str(), path.keys(&[key, "reference"]));
                }
                ("image", _) if self.runs_pods && child["repository"].is_set() => self.in_parts(child, path.key(key)),
                ("command" | "args", Value::List(words)) => self.in_words(words, &path.key(key)),
                ("value", Value::String(word)) if path.field() == Some("env") => {
                    self.in_word(word, value["name"].str(), || path.key(key));
                }
                (_, Value::String(text)) if self.is_custom && key.ends_with("Image") => {
                    self.in_word(text, key, || path.key(key))
                }
                _ if child.has_children() => self.below(child, &path.key(key)),
                _ => {}
            }
        }
    }

    fn of_container(&mut self, image: &str, path: Path) {
        // Istio's injector puts its proxy in the place of `auto`.
        if !["", "auto"].contains(&image.trim()) && (self.runs_pods || image.parse::<Image>().is_ok()) {
            self.add(path, Form::Field, image);
        }
    }

    fn of_operator(&mut self, image: &str, holder: &Value, path: Path) {
        let Ok(parsed) = image.parse::<Image>() else { return };
        let has_version = parsed.tag().is_some() || parsed.digest().is_some();
        let start = holder["repository"].or(&holder["registry"]).str();
        if !start.is_empty() && !has_version {
            self.add(path, Form::Scattered, format!("{start}/{image}"));
        } else if has_version || self.runs_pods {
            let gets_a_tag = !has_version && holder["version"].or(&holder["tag"]).is_set();
            self.add(path, if gets_a_tag { Form::Word } else { Form::Field }, image);
        }
    }

    fn in_parts(&mut self, parts: &Value, path: Path) {
        let joined = |part: &str, before: &str, after: &str| match parts[part].stringified().str() {
            "" => String::new(),
            text => format!("{before}{text}{after}"),
        };
        let image = joined("registry", "", "/") + parts["repository"].str() + &joined("tag", ":", "");
        if image.parse::<Image>().is_ok() {
            self.add(path, Form::Parts, image);
        }
    }

    fn in_words(&mut self, words: &[Value], path: &Path) {
        let mut previous = "";
        for (at, word) in words.iter().map(Value::str).enumerate() {
            self.in_word(word, word.split_once('=').map_or(previous, |(flag, _)| flag), || path.index(at));
            previous = word;
        }
    }

    /// `name` is that of the flag or the variable.
    fn in_word(&mut self, word: &str, name: &str, path: impl Fn() -> Path) {
        let value = word.rsplit('=').next().unwrap_or_default();
        if let Some((flag, _)) = full_reference_in(word) {
            self.add(path(), Form::Word, &word[flag.len()..]);
        } else if references_in(word).next().is_some() {
            references_in(word).for_each(|image| self.add(path(), Form::Text, image));
        } else if value.contains(':') && name.to_lowercase().contains("image") && value.parse::<Image>().is_ok() {
            self.add(path(), Form::ShortWord, value);
        }
    }

    fn in_text(&mut self, config_map: &Value) {
        for (key, text) in config_map["data"].entries() {
            for word in references_in(text.str()) {
                self.add(Path::of(&["data", key]), Form::Text, word);
            }
        }
    }
}

fn references_in(text: &str) -> impl Iterator<Item = &str> {
    let is_outside = |c: char| !c.is_ascii_alphanumeric() && !"._-/:@".contains(c);
    text.split(is_outside).filter(|word| full_reference(word).is_some())
}

impl ImagePlace {
    /// Writes `image` where this one stands in `object`.
    pub fn put(&self, object: &mut Value, image: &str) {
        let old = object.at(&self.path);
        let new = match self.form {
            Form::Field => image.into(),
            Form::Word => format!("{}{image}", old.str().strip_suffix(&self.image).unwrap_or_default()).into(),
            Form::Parts => in_parts(old, image),
            Form::ShortWord | Form::Text | Form::Scattered => return,
        };
        object.put(&self.path, new);
    }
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
