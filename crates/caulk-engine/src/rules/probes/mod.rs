//! `probes`: fills absent probes, with the policy's or with ones that the manifest gives ground for.

mod choose;
mod doubt;
mod port;
mod settings;

use caulk_k8s::{PROBE_HANDLERS, Role, Workload};
use caulk_yaml::{Value, words};
use choose::{Chooser, Ground};
pub use doubt::{Room, room};
pub use settings::Probes;
use settings::{Choice, ProbeKind};

use self::choose::NoProbe;
use super::editor::Editor;
use super::enforcement::Lack;
use super::grounds::{self, Grounds};
use super::key::{Declaration, Departure, Effect, Key, Reach};
use super::layering::Resolved;
use super::waiver::{Control, Waivers};
use crate::report::{Basis, Finding, Id};
use crate::surroundings::Surroundings;

const ABOUT_GUESSES: &str = "`caulk harden` finds a probe on a test cluster; to bet on a TCP check, add `guess: true` to \
                             `probes`, or `guess: false` to go without";

impl Key for Probes {
    const DECLARATION: Declaration = Declaration::new(Effect::Fills, Reach::Containers)
        .falling_short_with(&[Id::ProbeSkipped])
        .with_controls(&[Control("readinessProbe"), Control("livenessProbe"), Control("startupProbe")]);

    /// Where the rule leaves the check to caulk, any will do.
    fn is_stricter(&self, departure: &Departure<'_>) -> bool {
        let mut left_open = self.wanted().filter(|(_, choice)| matches!(choice, Choice::Auto { timings: Value::Null }));
        let probe = left_open.find(|(kind, _)| departure.path.fields().any(|field| field == kind.field()));
        probe
            .zip(departure.container())
            .is_some_and(|((kind, _), container)| container.value[kind.field()].has_children())
    }

    fn mend(resolved: &Resolved<'_, Self>, editor: &mut Editor<'_, '_>) {
        let (workload, surroundings) = (editor.snapshot(), editor.surroundings);
        for container in workload.containers().filter(|container| container.role != Role::Ephemeral) {
            if let Some(settings) = resolved.for_container(container.name()) {
                fill(&Chooser { settings, container, workload: &workload, surroundings }, editor);
            }
        }
    }

    fn lacks(
        resolved: &Resolved<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Lack> {
        let mut lacks = Vec::new();
        for container in workload.containers().filter(|it| it.role == Role::Regular && !workload.runs_to_completion()) {
            let Some(settings) = resolved.for_container(container.name()) else { continue };
            let chooser = Chooser { settings, container, workload, surroundings };
            for (kind, choice) in settings.wanted().filter(|_| !chooser.is_an_operators()) {
                let (field, own) = (kind.field(), &container.value[kind.field()]);
                if PROBE_HANDLERS.iter().any(|handler| own[handler].is_set()) {
                    continue;
                }
                let why = match chooser.choose(kind, choice, &container.value[ProbeKind::Liveness.field()]) {
                    _ if own.is_set() => Some("the chart's checks nothing".into()),
                    chosen => chosen.err().map(|why| why.to_string()),
                };
                let what = format!("{container} has no {field}");
                lacks.push(Lack::new(Control(field), container.path(&[field]), what).because(why));
            }
        }
        lacks
    }

    fn grounds(resolved: &Resolved<'_, Self>, grounds: &mut Grounds<'_>) {
        let stays_up = !grounds.workload.runs_to_completion();
        for (container, settings) in
            grounds.containers(resolved).into_iter().filter(|(it, _)| stays_up && it.is_long_lived())
        {
            for (kind, choice) in settings.wanted() {
                if container.value[kind.field()].is_set() {
                    grounds.note(grounds::Ground::Held, container.path(&[kind.field()]));
                } else if let Choice::Auto { .. } = choice {
                    grounds.container(container, &[ProbeKind::Liveness.field()]);
                    if settings.may_guess() == Some(true) {
                        grounds.container(container, &["ports", "readinessProbe", "startupProbe"]);
                        grounds.image_if_locked(container);
                    }
                }
            }
        }
    }
}

fn fill(chooser: &Chooser<'_>, editor: &mut Editor<'_, '_>) {
    let container = chooser.container;
    let mut liveness = container.value[ProbeKind::Liveness.field()].clone();
    let (mut guessed, mut skipped) = (Vec::new(), Vec::new());
    for (kind, choice) in chooser.settings.wanted() {
        let field = kind.field();
        if container.value[field].is_set() || editor.waivers.accept(Control(field), container) {
            continue;
        }
        let (probe, ground) = match chooser.choose(kind, choice, &liveness) {
            Ok(chosen) => chosen,
            Err(why) => {
                skipped.push((field, why));
                continue;
            }
        };
        let (basis, reason) = match ground {
            Ground::Policy => (Basis::Manifest, "the container had no such probe"),
            Ground::LivenessProbe => (Basis::Manifest, "the same check as its liveness probe"),
            Ground::Guess(port) => {
                guessed.push((field, port));
                (Basis::Guess, "a guessed TCP check of its serving port")
            }
        };
        if kind == ProbeKind::Liveness && ground == Ground::Policy {
            liveness = probe.clone();
        }
        editor.set_by(basis, &container.path(&[field]), probe, reason);
    }

    if let Some(&(first, port)) = guessed.first() {
        let fields = words::list(guessed.iter().map(|(field, _)| field), usize::MAX);
        let message = format!("the {fields} of {container} is a guess, which holds only if it listens on port {port}");
        editor.tell(container.path(&[first]), Finding::note(Id::ProbeGuessed, message));
    }
    // The first container is the main one as a rule, whatever it is called.
    let is_first = chooser.workload.spec()["containers"].items().first() == Some(container.value);
    let is_exporter_beside_the_first = !is_first && port::is_metrics_sidecar(container, chooser.workload);
    for alike in skipped.chunk_by(|a, b| a.1 == b.1) {
        let fields = words::list(alike.iter().map(|(field, _)| field), usize::MAX);
        let mut note = Finding::note(Id::ProbeSkipped, format!("{container} gets no {fields}: {}", alike[0].1));
        if let NoProbe::Unproven(_) = alike[0].1 {
            note = note.help(ABOUT_GUESSES).awaiting_a_choice();
        }
        if chooser.workload.runs_to_completion() || !container.is_long_lived() || is_exporter_beside_the_first {
            note = note.help("nothing needs doing").routine();
        }
        editor.tell(container.path(&[]), note);
    }
}
