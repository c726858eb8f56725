//! The workloads of an installed release, and which pod is whose.

use caulk_engine::error::Error;
use caulk_engine::host::Input;
use caulk_engine::policy::Policy;
use caulk_engine::report::Listing;
use caulk_k8s::{Resource, resource};
use caulk_yaml::{Source, Value};
use regex_lite::Regex;

use super::draft::Draft;
use super::footprint::objects;
use crate::render::Render;
use crate::select::{self, Selection, Sequel};
use crate::subject::Subject;

pub struct Cast {
    /// What was installed, and the workloads that only an upgrade has.
    pub render: String,
    input: Input,
    /// Without the rules of trials.
    policy: Policy,
    pub selection: Selection,
    /// The objects that an upgrade replaces by others, or drops.
    pub replaced: Vec<Resource>,
}

impl Cast {
    /// `upgrade` is what the next revision renders, and `offline` what `helm template` does.
    pub fn of(draft: &Draft, [installed, upgrade, offline]: [&str; 3], sequel: Sequel) -> Result<Self, Error> {
        let read = |text: &str| objects(&Source::new("the render", text));
        let (first, second, offline) = (read(installed)?, read(upgrade)?, read(offline)?);
        let is_in = |all: &[Value], it: &Resource| {
            all.iter().any(|other| resource::kind(other) == it.kind && resource::name(other) == it.name)
        };
        let only_in = |one: &[Value], other: &[Value]| {
            Vec::from_iter(one.iter().filter(|it| !is_in(other, &Resource::of(it))).cloned())
        };
        let (gone, mut new) = (only_in(&first, &second), only_in(&second, &first));

        let mut patterns = Vec::new();
        for object in &gone {
            let twin = new.iter().enumerate().filter(|(_, it)| it["kind"] == object["kind"]);
            let twin =
                twin.filter_map(|(at, it)| Some((at, pattern(resource::name(object), resource::name(it))?))).next();
            if let Some((at, pattern)) = twin {
                new.remove(at);
                patterns.push((Resource::of(object), pattern));
            }
        }
        let render =
            new.iter().fold(installed.to_owned(), |all, it| format!("{all}\n---\n{}", caulk_yaml::to_yaml(it)));
        let (input, policy) = draft.open(&render)?;
        let run = input.filter(&policy, Listing::Findings);
        let mut selection = select::select(Render { input: &input, policy: &policy }, &run, &draft.namespace, sequel)?;
        for subject in &mut selection.subjects {
            subject.is_optional |= [&first, &second, &offline].iter().any(|all| !is_in(all, &subject.resource));
            if let Some((_, pattern)) =
                patterns.iter().find(|(own, _)| own.kind == subject.resource.kind && own.name == subject.resource.name)
            {
                subject.target = subject.target.with("name", pattern.as_str());
            }
        }
        drop(run);
        Ok(Self { render, input, policy, selection, replaced: gone.iter().map(Resource::of).collect() })
    }

    pub fn render(&self) -> Render<'_> {
        Render { input: &self.input, policy: &self.policy }
    }
}

/// One expression for two names that differ only by a revision or a random word.
fn pattern(one: &str, other: &str) -> Option<String> {
    let (ones, others): (Vec<_>, Vec<_>) = (one.split('-').collect(), other.split('-').collect());
    let is_number = |word: &str| word.bytes().all(|it| it.is_ascii_digit());
    let words = ones.iter().zip(&others).map(|(&one, &other)| match one == other {
        true => Some(one.replace('.', r"\.")),
        false if is_number(one) && is_number(other) => Some("[0-9]+".into()),
        false => (one.len() == other.len()).then(|| format!("[a-z0-9]{{{}}}", one.len())),
    });
    let words: Vec<_> = words.collect::<Option<_>>()?;
    (ones.len() == others.len() && words.iter().filter(|word| word.starts_with('[')).count() == 1 && words.len() > 1)
        .then(|| words.join("-"))
}

/// Whether a pod is one of a subject's.
pub fn is_of(pod: &Value, subject: &Subject) -> bool {
    let owner = resource::controller(pod);
    let (kind, name) = owner.map_or(("Pod", resource::name(pod)), |owner| (resource::kind(owner), owner["name"].str()));
    let name = match (kind, subject.resource.kind.as_str()) {
        (own, wanted) if own == wanted => name,
        ("Job", "CronJob") | ("ReplicaSet", "Deployment" | "Rollout") => {
            name.rsplit_once('-').map_or(name, |(stem, _)| stem)
        }
        _ => return false,
    };
    Regex::new(&format!("^(?:{})$", subject.target["name"].str())).is_ok_and(|pattern| pattern.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_revision_or_a_random_word_is_left_open() {
        assert_eq!(pattern("a-migrate-1", "a-migrate-2").as_deref(), Some("a-migrate-[0-9]+"));
        assert_eq!(pattern("a-x7k2b-init", "a-q9w0z-init").as_deref(), Some("a-[a-z0-9]{5}-init"));
        for (one, other) in [("a-seed", "a-upgrade"), ("a-b", "a-b-c"), ("seed", "move")] {
            assert_eq!(pattern(one, other), None, "{one}");
        }
    }
}
