//! A file with one HelmRelease of Flux. caulk owns one of its post-renderers, and the documents that it has generated.

use std::path::Path as FilePath;
use std::sync::Arc;

use caulk_k8s::{Resource, resource};
use caulk_yaml::{Dialect, Document, Path, Source, Text, Value, map, words};

use super::patches::repeats_an_item;
use super::{ABOUT, Export, KNOWN, NOTICE};
use crate::error::Error;
use crate::host::Input;
use crate::images::split;
use crate::policy::{API_VERSION, KIND, Policy};
use crate::report::{Id, Listing};

const GROUP: &str = "helm.toolkit.fluxcd.io";
const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";

pub struct HelmRelease {
    source: Arc<Source>,
    documents: Vec<Document>,
    at: usize,
}

fn invalid(error: caulk_yaml::Error) -> Error {
    Error::of_yaml(Id::InvalidInput, error)
}

fn is_ours(renderer: &Value) -> bool {
    renderer["kustomize"]["patches"].items().iter().any(|patch| patch["target"]["annotationSelector"].str() == KNOWN)
}

fn is_generated(object: &Value) -> bool {
    resource::is_generated(object) || resource::annotation(object, resource::EXTRA_OBJECT).is_set()
}

impl HelmRelease {
    pub fn read(source: Arc<Source>) -> Result<Self, Error> {
        let documents = caulk_yaml::read(&source, Dialect::Kubectl).map_err(invalid)?;
        let is_one = |it: &Value| resource::is(it, GROUP, "HelmRelease") && !is_generated(it);
        let found: Vec<_> = (0..documents.len()).filter(|&at| is_one(documents[at].value())).collect();
        let (message, help) = match found[..] {
            [at] if documents[at].value()["spec"].is_map() => {
                let renderers = &documents[at].value()["spec"]["postRenderers"];
                if renderers.is_list() || renderers.is_null() {
                    return Ok(Self { source, documents, at });
                }
                (format!("the `postRenderers` of {} are not a list", source.name), "correct them")
            }
            [_] => {
                (format!("the HelmRelease of {} has no `spec`", source.name), "name the file that has the whole of it")
            }
            [] => (
                format!("{} has no HelmRelease of Flux", source.name),
                "name the file that has it with `--output`; caulk edits one, and makes none",
            ),
            _ => {
                let names = words::list(found.iter().map(|&at| resource::name(documents[at].value())), 4);
                (format!("{} has several HelmReleases: {names}", source.name), "give each a file of its own")
            }
        };
        Err(Error::new(Id::InvalidInput, message, help))
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    fn value(&self) -> &Value {
        self.documents[self.at].value()
    }

    fn renderers(&self) -> &[Value] {
        self.value()["spec"]["postRenderers"].items()
    }

    /// Where ours is, or is to go.
    fn place(&self) -> usize {
        self.renderers().iter().position(is_ours).unwrap_or(self.renderers().len())
    }

    /// The one that the release is installed in, if the file says, and leaves it to no variable.
    pub fn namespace(&self) -> Option<&Text> {
        self.written_namespace().filter(|namespace| variables(namespace).next().is_none())
    }

    fn written_namespace(&self) -> Option<&Text> {
        let target = self.value()["spec"]["targetNamespace"].as_text().filter(|it| !it.is_empty());
        target.or(resource::namespace(self.value()))
    }

    /// A guard would test for a variable of `postBuild` itself, where the build has its value.
    fn check_variables(&self, export: &Export) -> Result<(), Error> {
        let is_substituted = resource::annotation(self.value(), SUBSTITUTE).str() != "disabled";
        let earlier =
            Value::list(self.renderers()[..self.place()].iter().filter(|_| is_substituted).cloned()).to_string();
        let texts = export.patches.iter().map(|patch| patch.text.replace(r"\u0024", "$"));
        let written = String::from_iter(texts.chain(export.objects.iter().map(Value::to_string)));
        match variables(&earlier).find(|variable| written.contains(variable)) {
            Some(variable) => Err(Error::new(
                Id::ExportImpossible,
                format!("the result depends on `{variable}` in an earlier post-renderer, whose value only Flux knows"),
                "move that post-renderer after caulk's, or write the value out",
            )),
            None => Ok(()),
        }
    }

    pub fn withholds_hooks(&self) -> bool {
        self.value()["spec"]["postRenderStrategy"].str() == "nohooks"
    }

    /// What the user's post-renderers before ours make of a render. `None` if there are none.
    pub fn after_earlier_renderers(&self, input: &Input, policy: &Policy) -> Result<Option<Input>, Error> {
        let mut last = None;
        for (at, renderer) in self.renderers()[..self.place()].iter().enumerate() {
            let patches = renderer["kustomize"]["patches"]
                .items()
                .iter()
                .map(|it| map! {"patch" => &it["patch"], "target" => &it["target"]});
            let spec = map! {"optional" => true, "patches" => Value::list(patches)};
            let text = caulk_yaml::to_yaml(&map! {"apiVersion" => API_VERSION, "kind" => KIND, "spec" => spec});
            let mut own = Policy::default();
            // A line of that text would be none of the user's file.
            let blame = |error: Error| {
                let (finding, place) =
                    (error.into_finding(), self.documents[self.at].root().nearest(&renderers_path().index(at)));
                Error::new(
                    finding.id,
                    format!("caulk can't apply this post-renderer: {}", finding.message),
                    finding.help,
                )
                .located(place.location())
            };
            if let Some(old) =
                ["patchesStrategicMerge", "patchesJson6902"].iter().find(|it| renderer["kustomize"][it].is_set())
            {
                return Err(blame(Error::new(
                    Id::ExportImpossible,
                    format!("it has `{old}`"),
                    "move those to `patches`",
                )));
            }
            own.add_source(&Source::new(&*self.source.name, text), FilePath::new("")).map_err(blame)?;
            let mut run = last.as_ref().unwrap_or(input).filter(&own, Listing::Findings);
            if let Some(failure) = run.report.findings.iter().find(|finding| finding.id == Id::PatchFailed) {
                return Err(blame(failure.clone().into()));
            }
            let has_a_merge = renderer["kustomize"]["patches"].items().iter().any(|it| is_a_merge(it["patch"].str()));
            for object in run.release.objects.iter_mut().filter(|object| resource::kind(&object.value) != resource::CRD)
            {
                if has_a_merge && object.value != object.original {
                    if repeats_an_item(&object.value, "", resource::kind(&object.value)) {
                        let message =
                            format!("it would drop a variable or a port that {} repeats", Resource::of(&object.value));
                        return Err(blame(Error::new(Id::ExportImpossible, message, "write it as a JSON patch")));
                    }
                    object.value = without_nulls(&object.value);
                }
                object.value = with_images(&object.value, "", renderer["kustomize"]["images"].items());
            }
            let render = Source::new("the render after the HelmRelease's own patches", run.output()?.concat());
            last = Some(Input::read(&[render], policy)?);
        }
        Ok(last)
    }

    /// The file with `export` in the place of an earlier one, and every other byte as it is.
    pub fn with(&self, export: &Export, namespace: Option<&str>) -> Result<String, Error> {
        if self.value()["spec"]["kubeConfig"].is_set()
            && let Some(object) = export.objects.first()
        {
            let message = format!(
                "the HelmRelease installs into another cluster, and {} would land in this one",
                Resource::of(object)
            );
            return Err(Error::new(
                Id::ExportImpossible,
                message,
                "turn off the key that adds it, such as `podDisruptionBudget`",
            ));
        }
        let (own, line_break) = (&self.documents[self.at], self.documents[self.at].line_break());
        self.check_variables(export).and_then(|()| self.check_the_end())?;
        let namespace = self.written_namespace().map(Text::as_str).or(namespace);
        let objects = export.objects.iter().map(|object| installable(object, namespace).map(Some));
        let mut objects = objects.collect::<Result<Vec<_>, _>>()?;
        let places: foldhash::HashMap<_, _> =
            objects.iter().flatten().enumerate().map(|(at, it)| (Resource::of(it), at)).collect();
        let mut text = self.documents[0].byte_order_mark().to_owned();
        for (at, document) in self.documents.iter().enumerate() {
            if at == self.at {
                text += &self.with_renderer(export)?;
            } else if !is_generated(document.value()) {
                text += document.text();
            } else if let Some(new) = places.get(&Resource::of(document.value())).and_then(|&at| objects[at].take()) {
                text += &document.rewrite(&new).map_err(invalid)?;
            } else {
                // Those may be about the next document.
                text.extend(document.text().split_inclusive('\n').filter(|line| line.starts_with('#')));
            }
        }
        for object in objects.iter().flatten() {
            let end = if text.ends_with('\n') { "" } else { line_break };
            let new = if own.is_json() {
                caulk_yaml::to_yaml(object).replace('\n', line_break)
            } else {
                own.write_sibling(object).map_err(invalid)?
            };
            text += &format!("{end}---{line_break}{new}");
        }
        Ok(text)
    }

    /// A block of text that ends the file would gain the line break that must follow it.
    fn check_the_end(&self) -> Result<(), Error> {
        // A comment at the end of the line changes a value only inside such a block.
        let probed = || caulk_yaml::read(&Source::new("", format!("{} #", self.text())), Dialect::Kubectl);
        let last = |documents: &[Document]| documents.last().map(|document| document.value().clone());
        if self.text().ends_with('\n') || probed().ok().is_none_or(|probed| last(&probed) == last(&self.documents)) {
            return Ok(());
        }
        let message = format!("{} ends inside a block of text, which would gain a line break", self.source.name);
        Err(Error::new(Id::InvalidInput, message, "end the file with one; `|-` keeps it out of the text"))
    }

    /// The text of the HelmRelease's own document.
    fn with_renderer(&self, export: &Export) -> Result<String, Error> {
        let (own, at) = (&self.documents[self.at], self.place());
        let with = |renderer: Value| {
            let later = self.renderers().iter().skip(at).filter(|it| !is_ours(it)).cloned();
            let mut whole = self.value().clone();
            whole.put(
                &renderers_path(),
                Value::list(self.renderers()[..at].iter().cloned().chain([renderer]).chain(later)),
            );
            whole
        };
        let patches =
            export.patches.iter().map(|patch| map! {"target" => &patch.target, "patch" => patch.text.as_str()});
        let wanted = with(map! {"kustomize" => map! {"patches" => Value::list(patches)}});

        // Values have no comments, so the item goes in as text, in the place of the old one or of one that the splicer adds.
        let held = own
            .rewrite(&with(self.renderers().get(at).cloned().unwrap_or(map! {"kustomize" => KNOWN})))
            .map_err(invalid)?;
        let item = format!(
            "- kustomize:\n{}",
            textwrap::indent(
                &format!("{NOTICE}{ABOUT}patches:\n{}", textwrap::indent(&export.patches_text(), "  ")),
                "    "
            )
        );
        let only = |text: &str| {
            caulk_yaml::read(&Source::new("", text), Dialect::Kubectl).ok()?.into_iter().find(|it| it.value().is_set())
        };
        let commented = only(&held).and_then(|document| {
            let line = document.root().nearest(&renderers_path().index(at)).location().line();
            with_item(&held, line.checked_sub(1)?, &item.replace('\n', own.line_break()))
        });
        match commented.filter(|text| only(text).is_some_and(|document| *document.value() == wanted)) {
            Some(text) => Ok(text),
            None => Ok(own.rewrite(&wanted).map_err(invalid)?.into()),
        }
    }
}

fn renderers_path() -> Path {
    Path::of(&["spec", "postRenderers"])
}

/// `text` with `item` in the place of the item of a block list that starts on this line, from 0.
fn with_item(text: &str, line: usize, item: &str) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let column = indent(lines.get(line).filter(|it| it.trim_start().starts_with("- "))?);
    let inside = lines.iter().enumerate().skip(line + 1).filter(|(_, it)| !it.trim().is_empty());
    let last = inside.take_while(|(_, it)| indent(it) > column).last().map_or(line, |(at, _)| at);
    let item = String::from_iter(item.split_inclusive('\n').map(|line| format!("{:column$}{line}", "")));
    Some([lines[..line].concat(), item, lines[last + 1..].concat()].concat())
}

/// Each `${NAME}`, which Flux's `postBuild` would replace.
fn variables(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("${").filter_map(|(at, _)| text[at..].split_inclusive('}').next())
}

/// As a document beside the HelmRelease must be, which Flux applies by itself and not with the release.
fn installable(object: &Value, namespace: Option<&str>) -> Result<Value, Error> {
    let (mut object, has_a_dollar) = (object.clone(), object.to_string().contains('$'));
    if has_a_dollar {
        object.put(&Path::of(&["metadata", "annotations", SUBSTITUTE]), "disabled".into());
    }
    if resource::namespace(&object).is_none() && !resource::is_cluster_scoped(&object) {
        if has_a_dollar && namespace.is_some_and(|it| variables(it).next().is_some()) {
            let message =
                format!("{} has a `$` that must stay, and a namespace that is a variable", Resource::of(&object));
            return Err(Error::new(Id::ExportImpossible, message, "write the namespace out"));
        }
        object.put(&Path::of(&["metadata", "namespace"]), namespace.into());
    }
    Ok(object)
}

fn is_a_merge(patch: &str) -> bool {
    let documents = caulk_yaml::read(&Source::new("", patch), Dialect::Kubectl).unwrap_or_default();
    documents.iter().any(|document| document.value().is_map())
}

/// As kustomize leaves an object that it has merged into.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::List(items) => Value::list(items.iter().map(without_nulls)),
        Value::Map(map) => {
            Value::of_set_entries(map.entries().iter().map(|(key, it)| (key.clone(), without_nulls(it))))
        }
        scalar => scalar.clone(),
    }
}

/// What kustomize's `images` does. Unlike a policy's, it changes only the images of containers.
fn with_images(value: &Value, field: &str, entries: &[Value]) -> Value {
    let renamed = |image: String, entry: &Value| {
        let (name, mut tag, mut digest) = split(&image);
        if name != entry["name"].str() {
            return image;
        } else if entry["newTag"].or(&entry["digest"]).is_set() {
            (tag, digest) = (entry["newTag"].str(), entry["digest"].str());
        }
        let part = |lead: char, text: &str| if text.is_empty() { String::new() } else { format!("{lead}{text}") };
        format!(
            "{}{}{}",
            entry["newName"].as_text().map_or(name, |new| new.as_str()),
            part(':', tag),
            part('@', digest)
        )
    };
    match value {
        _ if entries.is_empty() => value.clone(),
        Value::List(items) => Value::list(items.iter().map(|item| with_images(item, field, entries))),
        Value::Map(_) if ["containers", "initContainers"].contains(&field) && value["image"].as_text().is_some() => {
            value.with("image", entries.iter().fold(value["image"].str().to_owned(), renamed))
        }
        Value::Map(map) => Value::Map(
            map.entries().iter().map(|(key, inner)| (key.clone(), with_images(inner, key, entries))).collect(),
        ),
        _ => value.clone(),
    }
}
