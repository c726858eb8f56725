//! Replaces, moves and pins the images of every object, and holds them against the allowed registries.

mod places;

use foldhash::{HashMap, HashSet};

use super::search::Need;
use super::unmatched;
use crate::images::{self, Images, Knowledge};
use crate::k8s::{Image, resource};
use crate::release::Release;
use crate::report::{Basis, Cause, Finding, Id, Report, Severity};
use crate::value::Value;
use crate::words;
use places::{Form, ImagePlace};

/// An image as the chart or the policy writes it.
#[derive(PartialEq, Eq, Hash, Clone)]
pub struct Use {
    pub image: String,
    /// False for one that is only named to a program, which mirrors move, but nothing else touches.
    pub is_pulled: bool,
}

/// Each once, in the order of the objects.
pub fn in_use(release: &Release<'_>) -> Vec<Use> {
    let places = release.values().flat_map(|object| places::of(object, release.kinds));
    let moved = places.filter(|place| place.form.is_pulled() || place.form == Form::Word);
    let mut seen = HashSet::default();
    moved
        .map(|place| Use { image: place.image, is_pulled: place.form.is_pulled() })
        .filter(|used| seen.insert(used.clone()))
        .collect()
}

pub fn rewrite(release: &mut Release<'_>, report: &mut Report) {
    if release.situation.is_whole_release && release.has_input() && !release.images.replacements.is_empty() {
        report_unmatched(release, report);
    }
    if !release.images.mirrors.is_empty() {
        report_collisions(release, report);
    }
    let rewritten = report.gather(release.present().collect(), |(id, object), report| {
        let mut rewriter = Rewriter { id, object: object.clone(), release, report };
        for place in places::of(object, release.kinds) {
            rewriter.rewrite(&place);
        }
        (id, rewriter.object)
    });
    for (id, object) in rewritten {
        release.objects[id].value = object;
    }
}

struct Rewriter<'a> {
    id: usize,
    object: Value,
    release: &'a Release<'a>,
    report: &'a mut Report,
}

fn replacing() -> Cause {
    Cause::new("images", "the policy replaces this image", "images")
}

fn mirroring() -> Cause {
    Cause::new("registries", "the policy has a mirror for it", "registries")
}

fn pinning() -> Cause {
    Cause { basis: Basis::Lock, ..Cause::new("pin-digests", "the lock has this digest for it", "pin-digests") }
}

impl Rewriter<'_> {
    fn rewrite(&mut self, place: &ImagePlace) {
        let (images, written) = (self.release.images, place.image.as_str());
        // A live controller's Pod may hold containers that were injected after its template was mended.
        let had_its_turn = self.release.had_its_turn(&self.object);
        if had_its_turn && resource::kind(&self.object) != "Pod" {
            return;
        }
        match place.form {
            Form::ShortWord | Form::Text | Form::Scattered => self.tell_unmoved(place),
            Form::Field | Form::Parts if !had_its_turn => self.replace_move_and_pin(place),
            _ => self.put(place, &images.mirrored(written), mirroring),
        }
    }

    fn replace_move_and_pin(&mut self, place: &ImagePlace) {
        let (images, written) = (self.release.images, place.image.as_str());
        let pulled = images.pulled(written);
        if pulled != written {
            let replaced = images.replaced(written);
            let moved = images.mirrored(&replaced);
            self.put(place, &replaced, replacing);
            self.put(place, &moved, mirroring);
            self.put(place, &pulled, pinning);
            if written.parse::<Image>().is_ok()
                && let Err(bad) = pulled.parse::<Image>()
            {
                self.tell(
                    place,
                    Finding::error(Id::InvalidResult, format!("after the policy, {}", bad.message)).help(bad.help),
                );
            } else if images.pulled(&pulled) != pulled {
                let message = format!("{written} becomes {pulled}, which a second run would change again");
                let help = "order `images` so that no entry is for the result of a later one";
                self.tell(place, Finding::warning(Id::SecondRunDiffers, message).help(help));
            }
        }
        if images.pins_digests && !pulled.contains('@') {
            match images.knowledge(written) {
                Knowledge::Missing if !self.release.situation.is_live => {
                    self.tell(place, images::missing_from_lock(&images.replaced(written)))
                }
                Knowledge::Broken(finding) => self.report.add(finding),
                _ => {}
            }
        }
    }

    fn put(&mut self, place: &ImagePlace, image: &str, cause: fn() -> Cause) {
        let before = self.object.clone();
        if image != place.image {
            place.put(&mut self.object, image);
        }
        self.report.record(self.id, &before, &self.object, cause);
    }

    fn tell(&mut self, place: &ImagePlace, finding: Finding) {
        self.report.add(finding.about(self.id, &self.object, place.path.clone()));
    }

    fn tell_unmoved(&mut self, place: &ImagePlace) {
        let moved = self.release.images.mirrored(&place.image);
        if moved != place.image {
            let why = match place.form {
                Form::Text => "it stands inside a text",
                Form::Scattered => "its parts stand in several fields",
                _ => "it names no registry",
            };
            let message = format!("{} in `{}` isn't moved to its mirror, as {why}", place.image, place.path);
            let help = format!("if pods pull it, write {moved} there with the chart's values or a patch");
            self.tell(place, Finding::warning(Id::ImageNotMoved, message).help(help));
        }
    }
}

/// Two registries with one mirror may each have an image of the same path.
fn report_collisions(release: &Release<'_>, report: &mut Report) {
    let images = release.images;
    let mut sources = HashMap::default();
    for source in in_use(release).iter().filter_map(|used| images.replaced(&used.image).parse::<Image>().ok()) {
        let Some(moved) = images.mirrors.moved(&source) else { continue };
        if let Some(other) = sources.insert(moved.clone(), source.clone()).filter(|other| *other != source) {
            let message = format!("{other} and {source} both become {moved}, which can hold only one of them");
            report.add(Finding::warning(Id::ImageNotMoved, message).help("give each registry a folder of its own"));
        }
    }
}

fn report_unmatched(release: &Release<'_>, report: &mut Report) {
    let images = release.images;
    let mut current: Vec<String> =
        in_use(release).into_iter().filter(|used| used.is_pulled).map(|used| used.image).collect();
    let mut earlier_results: Vec<Image> = current.iter().filter_map(|image| image.parse().ok()).collect();
    earlier_results.extend(earlier_results.clone().iter().flat_map(|image| images.mirrors.origins_of(image)));

    for (at, entry) in images.replacements.iter().enumerate() {
        let mut is_used = false;
        for image in &mut current {
            if let Some(replaced) = entry.apply(image) {
                (*image, is_used) = (replaced, true);
            }
        }
        if !is_used {
            let is_done =
                earlier_results.iter().any(|image| entry.may_have_made(image, &images.replacements[at + 1..]));
            let message = format!("{} matches no image: it is for `{}`", entry.label, entry.name.text());
            let near = words::nearest(entry.name.text(), current.iter().map(String::as_str))
                .into_iter()
                .take(3)
                .map(String::from);
            let need = Need::optional_if(entry.optional || is_done);
            let finding = unmatched::finding(need, Id::TargetUnmatched, message, near);
            let help = "write the name just as the chart does, or set `optional: true`";
            let finding = if finding.severity == Severity::Error { finding.help(help) } else { finding };
            report.add(finding.located(entry.location.clone()));
        }
    }
}

pub fn judge(images: &Images, release: &Release<'_>, report: &mut Report) {
    let Some(allowed) = &images.allowed else { return };
    // Refusing an old ReplicaSet would keep its Deployment from scaling it down.
    let is_judged = |object: &Value| resource::kind(object) == "Pod" || !release.kinds.controls(object);
    for (id, object) in release.present().filter(|(_, object)| is_judged(object)) {
        for place in places::of(object, release.kinds).into_iter().filter(|place| !images.allows(&place.image)) {
            let severity = match place.form {
                Form::Field | Form::Parts => Severity::Error,
                Form::Word => Severity::Warning,
                Form::ShortWord | Form::Text | Form::Scattered => continue,
            };
            let places = if allowed.is_empty() { "none".into() } else { words::list(allowed, 5) };
            let message = format!("the image {} is from none of the allowed registries: {places}", place.image);
            report.add(Finding::new(severity, Id::ImageNotAllowed, message).about(id, object, place.path));
        }
    }
}
