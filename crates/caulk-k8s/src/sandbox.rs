//! The signs in a manifest that a program builds a sandbox of its own, as rootless builders do.
//!
//! That takes `unshare` and `mount`, which the runtime's default seccomp profile refuses.

use crate::pod_security::APPARMOR_ANNOTATION;
use crate::{Container, Workload};

/// Programs, and images of their names, whose work is to make namespaces.
pub const PROGRAMS: [&str; 12] = [
    "buildah",
    "buildctl-daemonless.sh",
    "buildkit",
    "buildkitd",
    "bwrap",
    "dockerd-rootless.sh",
    "firejail",
    "nsjail",
    "podman",
    "rootlesskit",
    "runsc",
    "unshare",
];
/// With this flag a browser builds none.
pub const OFF: &str = "--no-sandbox";
pub const VARIABLES: [&str; 4] =
    ["BUILDAH_ISOLATION", "BUILDKITD_FLAGS", "DOCKERD_ROOTLESS_ROOTLESSKIT_FLAGS", "_CONTAINERS_USERNS_CONFIGURED"];
const FLAG: &str = "--oci-worker-no-process-sandbox";

/// A clause that starts with a verb.
pub fn sign(container: Container<'_>, workload: &Workload<'_>) -> Option<&'static str> {
    let is_own_profile = |key: &str| key.strip_prefix(APPARMOR_ANNOTATION) == Some(container.name());
    let mut annotations = workload.pod_annotations().entries().iter();
    let limits = container.value["resources"]["limits"].entries();
    if container.effective("appArmorProfile")["type"].str() == "Unconfined"
        || annotations.any(|(key, profile)| is_own_profile(key) && profile.str() == "unconfined")
    {
        Some("lifts AppArmor")
    } else if container.effective("seLinuxOptions")["type"].str() == "container_engine_t" {
        Some("has the SELinux type of a container engine")
    } else if limits.iter().any(|(resource, _)| resource.ends_with("/fuse")) {
        Some("asks for the FUSE device")
    } else {
        runs_a_builder(container).then_some("runs a program that makes namespaces")
    }
}

fn runs_a_builder(container: Container<'_>) -> bool {
    let image = container.value["image"].str();
    let is_program = |word: &str| word.rsplit('/').next().is_some_and(|name| PROGRAMS.contains(&name));
    let starts_one = |script: &str| {
        let mut commands = script.split(['\n', ';', '&', '|']).map(str::split_whitespace);
        commands.any(|mut words| words.find(|word| *word != "exec").is_some_and(is_program))
    };
    PROGRAMS.contains(&container.program_name())
        || image.contains("dind-rootless")
        || image.starts_with("quay.io/") && image.split('/').nth(1).is_some_and(is_program)
        || container.value["env"].items().iter().any(|variable| VARIABLES.contains(&variable["name"].str()))
        || container.words().any(|word| word.starts_with(FLAG))
        || container.words().zip([""].into_iter().chain(container.words())).any(|(word, earlier)| {
            // After any other flag, the word is that flag's value.
            let is_run =
                !earlier.starts_with('-') || earlier == "--" || !earlier.starts_with("--") && earlier.ends_with('c');
            is_run && !word.starts_with('-') && starts_one(word)
        })
}
