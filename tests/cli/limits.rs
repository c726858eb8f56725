//! Input past a limit is refused, and input that is merely large is not.

use std::process::Command;

use crate::common::{FAILED, ONE_CONTAINER, Ran, caulk, deployment, folder, policy, run, stream};

/// Runs with at most 1 GB of memory.
fn capped(policy: &str, input: impl AsRef<[u8]>) -> Ran {
    let script = "ulimit -v 1000000; exec \"$0\" --config policy.yaml";
    let folder = folder(&[("policy.yaml", policy)]);
    run(Command::new("sh").args(["-c", script]).arg(caulk(&[]).get_program()).current_dir(folder.path()), input)
}

const IDLE: &str = "# A policy that does nothing.";

fn alias_bomb() -> String {
    let level = |at: usize| format!("a{at}: &a{at} [{}]\n", format!("*a{}, ", at - 1).repeat(9));
    format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>())
}

#[test]
fn deep_or_expanding_yaml_is_refused_in_manifests_and_policies() {
    let deep_by_aliases: String = (1..200).map(|at| format!("a{at}: &a{at} [*a{}]\n", at - 1)).collect();
    let texts = [
        ("[".repeat(1_000_000), "nested more than 120 deep"),
        (format!("a: {}", "{a: ".repeat(100_000)), "nested more than 120 deep"),
        (format!("a:\n{}x", "- ".repeat(500_000)), "nested more than 120 deep"),
        ((0..1000).map(|depth| format!("{:depth$}a:\n", "")).collect(), "nested more than 120 deep"),
        (format!("a0: &a0 x\n{deep_by_aliases}"), "nested more than 120 deep"),
        (alias_bomb(), "aliases stand for more than 1000000 values"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(100)), "aliases stand for more"),
    ];
    for (text, cause) in texts {
        for ran in [capped(IDLE, &text), capped(&text, "")] {
            ran.fails(2, cause);
            assert_eq!(ran.stdout, FAILED);
        }
    }
}

#[test]
fn a_long_line_or_many_empty_ones_take_no_memory_before_they_are_judged() {
    capped(IDLE, format!("a:\n{}", "- ".repeat(12_000_000))).fails(2, "nested more than 120 deep");
    capped(IDLE, format!("a: .inf{}", "\n".repeat(24_000_000))).fails(2, "infinity");
}

#[test]
fn oversized_input_is_refused() {
    capped(IDLE, vec![b'#'; (128 << 20) + 1]).fails(2, "stdin is larger than 128 MiB");
    capped(IDLE, "---\n".repeat(500_001)).fails(2, "more than 500000 documents");
    capped(&"#".repeat((4 << 20) + 1), "").fails(2, "policy.yaml is larger than 4 MiB");
}

#[test]
fn a_json_patch_cannot_copy_an_object_without_bound() {
    let copies: Vec<_> = (0..60).map(|at| format!("{{op: copy, from: /spec, path: /spec/c{at}}}")).collect();
    let doubling = policy(&format!("patches:\n- target: {{}}\n  patch: '[{}]'", copies.join(", ")));
    capped(&doubling, stream(&[deployment("web", ONE_CONTAINER)])).fails(1, "larger or deeper than caulk's limits");
}

#[test]
fn the_deepest_document_that_is_allowed_can_be_edited() {
    let mut workload = stream(&[deployment("web", ONE_CONTAINER)]);
    workload += &format!("deep: {}{}\n", "[".repeat(120), "]".repeat(120));
    let patched = policy(
        "rules: [probes: {readiness: auto, guess: true}]\npatches: [{target: {}, patch: '[{op: add, path: /x, value: 1}]'}]",
    );
    // Enough of them to be spread over threads, whose stacks are smaller.
    assert_eq!(capped(&patched, workload.repeat(300)).ok().matches("readinessProbe").count(), 300);
}

#[test]
fn a_map_with_very_many_keys_can_be_edited() {
    let keys: String = (0..50_000).map(|at| format!("  key{at}: value\n")).collect();
    let patched = policy("patches: [{target: {}, patch: 'data: {key7: null, added: value}'}]");
    let output = capped(&patched, format!("kind: ConfigMap\ndata:\n{keys}")).ok();
    assert_eq!(output, format!("kind: ConfigMap\ndata:\n{}  added: value\n", keys.replace("  key7: value\n", "")));
}

#[test]
fn a_policy_that_multiplies_its_input_past_all_memory_fails_and_writes_nothing() {
    let large = policy(&format!("rules: [metadata: {{annotations: {{a: {}}}}}]", "x".repeat(250_000)));
    let script = "ulimit -v 120000 && \"$0\" --config policy.yaml || exit 134";
    let folder = folder(&[("policy.yaml", &large)]);
    let mut command = Command::new("sh");
    command.args(["-c", script]).arg(caulk(&[]).get_program()).current_dir(&folder).env("RUST_BACKTRACE", "0");
    let ran = run(&mut command, "---\nkind: A\n".repeat(4000));
    ran.fails(134, "memory allocation");
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_large_input_is_mended_where_no_thread_can_be_started() {
    let input = stream(&[deployment("web", ONE_CONTAINER)]).repeat(1000);
    // No system has room for a stack of this size.
    let alone = run(caulk(&[]).env("RUST_MIN_STACK", (1_u64 << 60).to_string()), &input).ok();
    assert_eq!(alone, run(&mut caulk(&[]), &input).ok());
    assert_ne!(alone, input);
}
