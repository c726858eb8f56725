//! `probes`: fills absent probes, with the policy's or with ones that the manifest gives ground for.

mod choose;
mod doubt;
mod port;
mod settings;

use caulk_k8s::{Role, Workload};
use caulk_yaml::words;
use choose::{Chooser, Ground};
use foldhash::HashSet;
use settings::ProbeKind;
pub use settings::Probes;

use self::choose::NoProbe;
use super::editor::Editor;
use super::key::{Declaration, Effect, Key, Reach, Shortfall};
use super::layers::Layers;
use super::waiver::Waivers;
use crate::report::{Basis, Finding, Id};
use crate::surroundings::Surroundings;

const ABOUT_GUESSES: &str = "`caulk try` tests a TCP check of it on a test cluster; to bet on one, add `guess: true` to \
                             `probes`, or `guess: false` to go without";

impl Key for Probes {
    const DECLARATION: Declaration =
        Declaration::new("probes", Effect::Fills, Reach::Pod).per_container().falling_short_with(&[Id::ProbeSkipped]);

    fn mend(layers: &Layers<'_, Self>, editor: &mut Editor<'_, '_>) {
        let (workload, surroundings) = (editor.snapshot(), editor.surroundings);
        for container in workload.containers().filter(|container| container.role != Role::Ephemeral) {
            if let Some(settings) = layers.for_container(container.name()) {
                fill(&Chooser { settings: &settings, container, workload: &workload, surroundings }, editor);
            }
        }
    }

    /// A container that the policy adds may well have no port, so only those of the input count.
    fn shortfalls(
        layers: &Layers<'_, Self>,
        workload: &Workload<'_>,
        _: &Waivers<'_>,
        surroundings: &Surroundings<'_>,
    ) -> Vec<Shortfall> {
        let Some(given) = surroundings.release.original_of(workload) else { return Vec::new() };
        let given: HashSet<_> = given.containers().map(|container| container.name()).collect();
        let mut found = Vec::new();
        for container in workload.containers().filter(|container| given.contains(container.name())) {
            let Some(settings) = layers.for_container(container.name()) else { continue };
            for field in
                settings.wanted().map(|(kind, _)| kind.field()).filter(|field| container.value[field].is_null())
            {
                found.push(Shortfall { path: container.path(&[field]), what: format!("{container} has no {field}") });
            }
        }
        found
    }
}

fn fill(chooser: &Chooser<'_>, editor: &mut Editor<'_, '_>) {
    let container = chooser.container;
    let mut liveness = container.value[ProbeKind::Liveness.field()].clone();
    let (mut guessed, mut skipped) = (Vec::new(), Vec::new());
    for (kind, choice) in chooser.settings.wanted() {
        let field = kind.field();
        if container.value[field].is_set() {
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
        let note = |why: &str| Finding::note(Id::ProbeSkipped, format!("{container} gets no {fields}: {why}"));
        let mut note = match &alike[0].1 {
            NoProbe::Because(why) => note(why),
            NoProbe::Unproven(port) => {
                let why = format!("there is no probe to copy, and nothing shows that it listens on port {port}");
                note(&why).help(ABOUT_GUESSES).awaiting_a_choice()
            }
        };
        if chooser.workload.runs_to_completion() || !container.is_long_lived() || is_exporter_beside_the_first {
            note = note.help("nothing needs doing").routine();
        }
        editor.tell(container.path(&[]), note);
    }
}
