//! `extraArgs`: appends to a container's `args`.

use caulk_k8s::{Container, Role, Workload};
use caulk_yaml::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use super::editor::Editor;
use super::grounds::Grounds;
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::switch::Setting;
use crate::release::Release;
use crate::report::{Basis, Finding, Id};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ExtraArgs(Vec<String>);

impl Setting for ExtraArgs {
    fn refine(&mut self, later: &Self) {
        self.0.extend_from_slice(&later.0);
    }
}

impl Key for ExtraArgs {
    const DECLARATION: Declaration = Declaration::new(Effect::Fills, Reach::Containers);

    fn is_stricter(&self, departure: &Departure<'_>) -> bool {
        let (own, found) =
            (Vec::from_iter(self.0.iter().map(String::as_str)), Vec::from_iter(departure.found.strings()));
        (0..=found.len()).any(|at| only_appends(&own, &found[at..]))
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let workload = editor.snapshot();
        // An init container runs another program, so it only gets arguments that name it.
        let is_named = |container: &Container<'_>| {
            resolved.sources().any(|(scope, _)| !scope.covers(None) && scope.covers(Some(container.name())))
        };
        for container in
            workload.containers().filter(|container| container.role == Role::Regular || is_named(container))
        {
            if let Some(extra) = resolved.for_container(container.name()) {
                extra.append_to(container, &workload, editor);
            }
        }
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        for (container, _) in grounds.containers(resolved) {
            grounds.container(container, &["command", "args"]);
            if container.words().next().is_none() {
                grounds.image_if_locked(container);
            }
        }
    }
}

/// Whether `found` is `wanted` and then more words, none of which gives one of its flags another value.
pub fn only_appends(wanted: &[&str], found: &[&str]) -> bool {
    let flag = |word: &&str| word.starts_with('-').then(|| word.split('=').next().map(String::from)).flatten();
    let flags: Vec<_> = wanted.iter().filter_map(flag).collect();
    found.strip_prefix(wanted).is_some_and(|more| more.iter().filter_map(flag).all(|name| !flags.contains(&name)))
}

const REASON: &str = "the policy's extra arguments";

impl ExtraArgs {
    fn append_to(&self, container: Container<'_>, workload: &Workload<'_>, editor: &mut Editor<'_, '_>) {
        let (path, release) = (container.path(&["args"]), editor.surroundings.release);
        if self.are_last_of(container.value["args"].items(), release) {
            return;
        }
        if let Some(args) = self.as_an_earlier_run_left_them(container, workload, release) {
            return editor.set(&path, args, REASON);
        }
        let image = editor.surroundings.image_of(container, workload);
        if container.words().next().is_none() {
            if workload.is_partial() {
                let message = format!(
                    "{container} gets no extra arguments, which would replace those that its operator gives it"
                );
                return editor.tell(path, Finding::warning(Id::SettingUnplaced, message));
            }
            let command = image.in_lock().and_then(|image| Some((image, image.same(|facts| &facts.command)?)));
            let Some((image, command)) = command else {
                let message =
                    format!("{container} has neither `command` nor `args`, so `extraArgs` would replace the image's");
                return editor.tell(path, Finding::error(Id::ArgsWithoutCommand, message));
            };
            let words = command.iter().map(|word| as_argument(word));
            editor.append_by(
                Basis::Lock,
                &path,
                words,
                format_args!("any `args` replace the command of {}", image.name),
            );
        }
        let entrypoint = image.in_lock().and_then(|image| image.same(|facts| &facts.entrypoint));
        let is_under_shell = match (&container.value["command"], editor.at(&path).strings()) {
            (command, args) if command.has_children() => runs_a_script(command.strings().chain(args)),
            (_, args) => runs_a_script(entrypoint.into_iter().flatten().map(String::as_str).chain(args)),
        };
        editor.append(&path, self.0.iter().map(|word| word.as_str().into()), REASON);
        if is_under_shell {
            let message = format!("{container} runs `sh -c`, so the extra arguments go to the shell");
            editor.tell(path, Finding::warning(Id::ArgsUnderShell, message));
        }
    }

    fn are_last_of(&self, args: &[Value], release: &Release<'_>) -> bool {
        let is_same = |(own, extra): (&Value, &String)| release.images.may_have_rewritten(extra, own.str());
        args.len() >= self.0.len() && args.iter().rev().zip(self.0.iter().rev()).all(is_same)
    }

    /// The input's arguments, if they ended in these and `remove` has only taken some of these out again.
    fn as_an_earlier_run_left_them(
        &self,
        container: Container<'_>,
        workload: &Workload<'_>,
        release: &Release<'_>,
    ) -> Option<Value> {
        let original = release.original_of(workload)?;
        let given = &original.containers().find(|given| given.name() == container.name())?.value["args"];
        if !self.are_last_of(given.items(), release) {
            return None;
        }
        let (start, appended) = given.items().split_at(given.items().len() - self.0.len());
        let rest = container.value["args"].items().strip_prefix(start)?;
        rest.iter().all(|word| appended.contains(word)).then(|| given.clone())
    }
}

/// The kubelet expands `$(NAME)` and `$$` in arguments, which a runtime doesn't in an image's command.
fn as_argument(word: &str) -> Value {
    if word.contains("$(") || word.contains("$$") { word.replace('$', "$$").into() } else { word.into() }
}

fn runs_a_script<'a>(words: impl Iterator<Item = &'a str>) -> bool {
    let is_shell = |word: &str| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "ash" | "dash" | "zsh"));
    let takes_script = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    words.skip_while(|word| !is_shell(word)).any(takes_script)
}
