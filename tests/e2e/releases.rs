//! Over generated releases: what caulk passes, the API server accepts, and a second run changes nothing.

use std::mem::discriminant;

use rayon::prelude::*;
use serde_json::json;

use crate::cluster::Cluster;
use crate::common::generated::{self, Case};
use crate::common::{Ran, caulk, folder, objects, run, stream};
use crate::tools::Era;
use crate::validity::refusal;

/// Enough that caulk passes over 2,000.
const CASES: usize = 3000;
const FAILURES_SHOWN: usize = 5;

enum Outcome {
    /// caulk refuses the policy, or what it would make.
    Stopped,
    /// With the number of changed or added objects that the API server accepted.
    Passed(usize),
    Refused(String),
    SecondRunDiffers(String),
}

fn filter(case: &Case, input: &str) -> Ran {
    let texts = case.policies();
    let files: Vec<_> = ["first.yaml", "second.yaml"].into_iter().zip(texts.iter().map(String::as_str)).collect();
    let args: Vec<_> = files.iter().flat_map(|(name, _)| ["--config", name]).collect();
    let ran = run(caulk(&args).current_dir(&folder(&files)), input);
    assert!(ran.status <= 2, "{}\n{case}", ran.stderr);
    ran
}

fn outcome(cluster: &Cluster, case: &Case) -> Outcome {
    let (given, namespace) = (case.release(), &case.namespace.name);
    let first = filter(case, &stream(&given));
    if first.status != 0 {
        return Outcome::Stopped;
    }
    let mut accepted = 0;
    for after in objects(&first.stdout).iter().filter(|after| !given.contains(after)) {
        let before = given
            .iter()
            .find(|old| old["kind"] == after["kind"] && old["metadata"]["name"] == after["metadata"]["name"]);
        match refusal(cluster, namespace, after) {
            None => accepted += 1,
            Some(_) if before.is_some_and(|before| refusal(cluster, namespace, before).is_some()) => {}
            Some(reason) => return Outcome::Refused(reason),
        }
    }
    match filter(case, &first.stdout) {
        second if second.status != 0 => Outcome::SecondRunDiffers(second.stderr),
        second if second.stdout != first.stdout => {
            let [once, twice] = [first, second].map(|ran| json!(objects(&ran.stdout)));
            Outcome::SecondRunDiffers(json_patch::diff(&once, &twice).to_string())
        }
        _ => Outcome::Passed(accepted),
    }
}

/// The smallest case that fails in the same way, with no more invalid objects, and how it fails.
fn explain(cluster: &Cluster, case: &Case) -> String {
    let is_valid =
        |case: &Case| case.objects.iter().all(|object| refusal(cluster, &case.namespace.name, object).is_none());
    let (was_valid, failure) = (is_valid(case), discriminant(&outcome(cluster, case)));
    let small =
        case.shrunk(|small| (!was_valid || is_valid(small)) && discriminant(&outcome(cluster, small)) == failure);
    match outcome(cluster, &small) {
        Outcome::Refused(why) => format!("{small}refused: {why}"),
        Outcome::SecondRunDiffers(how) => format!("{small}second run: {how}"),
        _ => format!("{case}fails only at times"),
    }
}

fn cluster_with_the_namespaces() -> Cluster {
    // Accounts and LimitRanges count. Whether a PriorityClass exists is nothing that a release shows.
    let cluster = Cluster::start(Era::Current, "--disable-admission-plugins=Priority", false);
    for namespace in generated::namespaces() {
        cluster.namespace(&namespace.name, None);
        for object in namespace.objects.iter().filter(|object| object["metadata"]["name"] != "default") {
            let reply = cluster.create(&namespace.name, object);
            assert!(reply.is_created(), "{}", reply.message());
        }
    }
    cluster
}

#[test]
fn the_api_server_accepts_what_caulk_passes_and_a_second_run_changes_nothing() {
    let cluster = cluster_with_the_namespaces();
    let cases = generated::cases(CASES);
    let (mut passed, mut changed, mut accepted) = (0, 0, 0);
    let mut failures = Vec::new();
    let outcomes: Vec<_> = cases.par_iter().map(|case| outcome(&cluster, case)).collect();
    for (case, outcome) in cases.iter().zip(outcomes) {
        match outcome {
            Outcome::Stopped => {}
            Outcome::Passed(objects) => {
                passed += 1;
                changed += usize::from(objects > 0);
                accepted += objects;
            }
            Outcome::Refused(_) | Outcome::SecondRunDiffers(_) => failures.push(case),
        }
    }
    let total = cases.len();
    eprintln!("of {total} cases, caulk passed {passed} and changed {changed}, in {accepted} accepted objects");
    let shown: Vec<_> = failures.iter().take(FAILURES_SHOWN).map(|case| explain(&cluster, case)).collect();
    assert!(failures.is_empty(), "{} cases fail, such as:\n\n{}", failures.len(), shown.join("\n\n"));
    assert!(passed * 3 > total * 2 && changed * 2 > total, "too few cases show anything");
}
