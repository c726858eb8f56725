//! Replaces, moves and pins the images of every object, and holds them against the allowed registries.

mod outcomes;
mod places;

use caulk_k8s::{Image, Violation, program_name, resource};
use caulk_yaml::{Value, words};
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use outcomes::{Around, Outcome, Outcomes};
use places::{Doubt, Following, Form, ImagePlace};

use super::unmatched;
use super::unmatched::Need;
use crate::images;
use crate::images::{Images, Knowledge};
use crate::release::Release;
use crate::report::{Basis, Cause, Finding, Id, Report, Severity};

/// An image as the chart or the policy writes it.
#[derive(PartialEq, Eq, Hash, Clone)]
pub struct Use {
    pub image: String,
    /// False for one that is only named to a program, which mirrors move, but nothing else touches.
    pub is_pulled: bool,
    /// Whether it is only a volume's, from which nothing is started.
    pub is_mounted: bool,
    /// After `images`.
    pub replaced: String,
    /// As pods will pull it.
    pub pulled: String,
}

/// Each once, in the order of the objects.
pub fn in_use(release: &Release<'_>) -> Vec<Use> {
    let (outcomes, mut uses) = (Outcomes::new(release), IndexMap::new());
    for (id, object) in release.present() {
        for place in places::all(object, release.kinds, &outcomes.around(&release.objects[id].original)) {
            let (replaced, pulled) = match place.form {
                Form::Setting => (place.image.clone(), release.images.mirrored(&place.image)),
                Form::Copy | Form::Mention(_) => continue,
                Form::Field | Form::Operator | Form::Parts => {
                    let outcome = Outcome::of(&place, release.images);
                    (outcome.replaced, outcome.pulled)
                }
            };
            let is_mounted = place.form == Form::Field && place.path.field() == Some("reference");
            let key = (place.form.is_pulled(), place.image, replaced, pulled);
            *uses.entry(key).or_insert(true) &= is_mounted;
        }
    }
    let whole =
        |((is_pulled, image, replaced, pulled), is_mounted)| Use { image, is_pulled, is_mounted, replaced, pulled };
    uses.into_iter().map(whole).collect()
}

pub fn rewrite(release: &mut Release<'_>, report: &mut Report) {
    if release.situation.is_whole_release && release.has_input() && !release.images.replacements.is_empty() {
        report_unmatched(release, report);
    }
    if !release.images.mirrors.is_empty() {
        report_collisions(release, report);
    }
    let outcomes = Outcomes::new(release);
    let rewritten = report.gather(release.present().collect(), |(id, object), report| {
        let around = outcomes.around(&release.objects[id].original);
        let mut rewriter =
            Rewriter { id, object: object.clone(), release, outcomes: &outcomes, around: &around, report };
        let mut seen = HashSet::default();
        for mut place in places::all(object, release.kinds, &around) {
            if seen.insert((place.path.clone(), place.image.clone())) {
                rewriter.rewrite(&mut place);
            }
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
    outcomes: &'a Outcomes<'a>,
    around: &'a Around<'a>,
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
    fn rewrite(&mut self, place: &mut ImagePlace) {
        let images = self.release.images;
        // A live controller's Pod may hold containers that were injected after its template was mended.
        let had_its_turn = self.release.had_its_turn(&self.object);
        if had_its_turn && resource::kind(&self.object) != "Pod" {
            return;
        }
        if place.never_pulls {
            self.tell_of_never_pulled(place);
        }
        match place.form {
            Form::Mention(doubt) => self.tell_unmoved(place, doubt),
            _ if had_its_turn && place.never_pulls => {}
            _ if had_its_turn || place.form == Form::Setting => {
                self.put(place, &images.mirrored(&place.image), mirroring)
            }
            Form::Copy => self.around.outcome_of(&place.image).iter().for_each(|outcome| self.put_each(place, outcome)),
            _ => self.replace_move_and_pin(place),
        }
    }

    fn replace_move_and_pin(&mut self, place: &mut ImagePlace) {
        let (images, written) = (self.release.images, place.image.clone());
        let outcome = Outcome::of(place, images);
        let pulled = &outcome.pulled;
        if *pulled != written {
            self.put_each(place, &outcome);
            if place.form == Form::Operator {
                self.keep_version_in_step(place, &written);
            }
            if written.parse::<Image>().is_ok()
                && let Err(bad) = pulled.parse::<Image>()
            {
                let error = Finding::error(Id::InvalidResult, format!("after the policy, {}", bad.message));
                self.tell(place, error.help(bad.help));
            } else if Outcome::of(place, images).pulled != *pulled {
                let message = format!("{written} becomes {pulled}, which a second run would change again");
                let help = "order `images` so that no entry is for the result of a later one";
                self.tell(place, Finding::warning(Id::SecondRunDiffers, message).help(help));
            }
        }
        if images.pins_digests && !pulled.contains('@') && !place.never_pulls {
            match images.knowledge(&written) {
                Knowledge::Missing if !self.release.situation.is_live => {
                    self.tell(place, images::missing_from_lock(&outcome.replaced))
                }
                Knowledge::Broken(finding) => self.report.add(finding),
                _ => {}
            }
        }
    }

    fn keep_version_in_step(&mut self, place: &ImagePlace, written: &str) {
        let path = place.path.ancestors().next().unwrap_or_default().key("version");
        let Some(version) = self.object.at(&path).stringified().as_text().cloned() else { return };
        match places::following(&version, written, &place.image) {
            Following::Unchanged => {}
            Following::Becomes(version) => {
                let before = self.object.clone();
                self.object.put(&path, version.into());
                let cause = || Cause::new("images", "the operator goes by this, and not by the new tag", "images");
                self.report.record(self.id, &before, &self.object, cause);
            }
            Following::Unknown => {
                let message = format!("its image is now {}, and `{path}` still says {version}", place.image);
                let help = "the operator configures the program by that field, so set it with a patch";
                self.tell(place, Finding::warning(Id::ImageNotMoved, message).help(help));
            }
        }
    }

    fn put_each(&mut self, place: &mut ImagePlace, outcome: &Outcome) {
        self.put(place, &outcome.replaced, replacing);
        self.put(place, &outcome.moved, mirroring);
        self.put(place, &outcome.pulled, pinning);
    }

    fn put(&mut self, place: &mut ImagePlace, image: &str, cause: fn() -> Cause) {
        if image != place.image {
            let before = self.object.clone();
            place.put(&mut self.object, image);
            self.report.record(self.id, &before, &self.object, cause);
        }
    }

    fn tell(&mut self, place: &ImagePlace, finding: Finding) {
        self.report.add(finding.about(self.id, &self.object, place.path.clone()));
    }

    fn tell_of_never_pulled(&mut self, place: &ImagePlace) {
        let images = self.release.images;
        if images.pulled(&place.image) != images.replaced(&place.image) {
            let message = format!("{} is neither moved nor pinned, as its pull policy is `Never`", place.image);
            let help = "if the nodes should pull it, set `imagePullPolicy: IfNotPresent` with `podTemplate`";
            self.tell(place, Finding::warning(Id::ImageNotMoved, message).help(help));
        }
    }

    fn tell_unmoved(&mut self, place: &ImagePlace, doubt: Doubt) {
        const HELP: &str = "if pods pull it, change it with the chart's values or a patch";
        let ImagePlace { image, path, .. } = place;
        let followed = self.outcomes.of_copy(image).or_else(|| self.outcomes.of_outdated_copy(image));
        let wanted = followed.map_or_else(|| self.release.images.mirrored(image), |outcome| outcome.pulled);
        let stays = |why: &str| {
            let help = format!("if pods pull it, write {wanted} there with the chart's values or a patch");
            Finding::warning(Id::ImageNotMoved, format!("{image} in `{path}` isn't rewritten, as {why}")).help(help)
        };
        let warning = match doubt {
            Doubt::Start => {
                let message =
                    format!("`{path}` holds {image}, from where the policy moves images, and may name another");
                Finding::warning(Id::ImageNotMoved, message).help(HELP)
            }
            _ if wanted == *image => return,
            Doubt::InSecret => {
                let message = format!("`{path}` names an image that the policy would change, and is left as it is");
                Finding::warning(Id::ImageNotMoved, message).help(HELP)
            }
            Doubt::Unnamed => stays("nothing says that a pod pulls it"),
            Doubt::Incomplete => stays("the program may add a registry or a tag of its own"),
            Doubt::InText => stays("it stands inside a text"),
            Doubt::Scattered => stays("its parts stand in several fields"),
        };
        self.tell(place, warning);
    }
}

/// Two registries with one mirror may each have an image of the same path.
fn report_collisions(release: &Release<'_>, report: &mut Report) {
    let images = release.images;
    let mut sources = HashMap::default();
    let moved = in_use(release).into_iter().filter(|used| used.pulled != used.replaced);
    for source in moved.filter_map(|used| used.replaced.parse::<Image>().ok()) {
        let Some(moved) = images.mirrors.moved(&source) else { continue };
        if let Some(other) =
            sources.insert(moved.clone(), source.clone()).filter(|other| other.canonical() != source.canonical())
        {
            let message = format!("{other} and {source} both become {moved}, which can hold only one of them");
            report.add(Finding::warning(Id::ImageNotMoved, message).help("give each registry a folder of its own"));
        }
    }
}

fn report_unmatched(release: &Release<'_>, report: &mut Report) {
    /// Each takes a look at every image.
    const MOST_SEARCHES: usize = 20;
    let Images { replacements, mirrors, .. } = release.images;
    let written: Vec<_> = in_use(release).into_iter().filter(|used| used.is_pulled).map(|used| used.image).collect();
    let mut is_used = vec![false; replacements.entries.len()];
    let current: Vec<_> = written.iter().map(|image| replacements.apply(image, 0, |at| is_used[at] = true)).collect();
    let mut earlier_results: HashMap<String, Vec<Image>> = HashMap::default();
    for image in written.iter().filter_map(|image| image.parse::<Image>().ok()) {
        let alike = earlier_results.entry(program_name(image.name()).into()).or_default();
        alike.extend(mirrors.origins_of(&image));
        alike.push(image);
    }
    let mut searches = 0;
    for (at, entry) in replacements.entries.iter().enumerate().filter(|(at, _)| !is_used[*at]) {
        let has_made_one = |images: &Vec<Image>| images.iter().any(|image| replacements.may_have_made(at, image));
        let mut is_done = earlier_results.get(entry.program_name()).is_some_and(has_made_one);
        let mut near = Vec::new();
        if searches < MOST_SEARCHES {
            searches += 1;
            near = words::nearest(entry.name.text(), current.iter().map(String::as_str));
        }
        is_done |= !is_done && !entry.optional && earlier_results.values().any(has_made_one);
        let message = format!("{} matches no image: it is for `{}`", entry.label, entry.name.text());
        let near = near.into_iter().take(3).map(String::from);
        let finding =
            unmatched::finding(Need::optional_if(entry.optional || is_done), Id::TargetUnmatched, message, near);
        let help = "write the name just as the chart does, or set `optional: true`";
        let finding = if finding.severity == Severity::Error { finding.help(help) } else { finding };
        report.add(finding.located(entry.location.clone()));
    }
}

pub fn judge(images: &Images, release: &Release<'_>, report: &mut Report) {
    let Some(allowed) = &images.allowed else { return };
    // Refusing an old ReplicaSet would keep its Deployment from scaling it down.
    let is_judged = |object: &Value| resource::kind(object) == "Pod" || !release.is_controlled(object);
    let outcomes = Outcomes::new(release);
    for (id, object) in release.present().filter(|(_, object)| is_judged(object)) {
        let places = places::all(object, release.kinds, &outcomes.around(object));
        for place in places.into_iter().filter(|place| !images.allows(&place.image)) {
            let severity = match place.form {
                Form::Field | Form::Operator | Form::Parts => Severity::Error,
                Form::Setting | Form::Copy | Form::Mention(Doubt::Unnamed) => Severity::Warning,
                Form::Mention(_) => continue,
            };
            let places = if allowed.is_empty() { "none".into() } else { words::list(allowed, 5) };
            let message = format!("the image {} is from none of the allowed registries: {places}", place.image);
            let violation = Violation::new(Id::ImageNotAllowed.name(), None, place.image);
            report.add(
                Finding::new(severity, Id::ImageNotAllowed, message)
                    .about(id, object, place.path)
                    .of_violation(violation),
            );
        }
    }
}
