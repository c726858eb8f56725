//! Each way to install caulk gives one that does the main job, outside the checkout.

use std::process::Command;

use crate::common::{project, read, run};
use crate::tools::{Era, Home};

/// podman's default limits are above what a nested container may set.
pub const CONTAINERS_CONF: &str = "[containers]\ndefault_ulimits = [\"nofile=1024:1024\", \"nproc=1024:1024\"]\n";
const MAIN_JOB: &str = "--config examples/quickstart/policy.yaml < examples/quickstart/rendered.yaml";

/// A home with `caulk.git`, a repository of the files as they are now.
fn home_with_repository() -> Home {
    let home = Home::new(Era::Current);
    let script = "mkdir caulk.git
        git -C \"$PROJECT\" ls-files -z --cached --others --exclude-standard | tar -C \"$PROJECT\" --null -T - -c | tar -C caulk.git -x
        cd caulk.git && git init --quiet && git add --all
        git -c user.name=test -c user.email=test@example.com commit --quiet --message test";
    run(home.shell(script).env("PROJECT", project("")), "").ok();
    home
}

/// Builds keep their dependencies between runs, each in a folder of its own.
fn building(mut command: Command, name: &str) -> Command {
    command.env("CARGO_TARGET_DIR", std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
    command
}

#[test]
#[ignore = "it builds caulk afresh, so scripts/release-check runs it"]
fn cargo_installs_from_an_archive_and_from_git() {
    let home = home_with_repository();
    let script = format!(
        "(cd caulk.git && cargo package --quiet --locked --workspace --no-verify --target-dir ../package)
         for archive in package/package/caulk-*.crate; do tar -xzf \"$archive\"; done
         # No registry has the other crates yet, so their archives stand in for it.
         mkdir .cargo
         for crate in caulk-[a-z]*; do echo \"patch.crates-io.${{crate%-*}}.path = '$crate'\"; done > .cargo/config.toml
         (cd caulk-[0-9]* && cargo install --quiet --debug --locked --root ../from-archive --path .)
         rm -r .cargo
         cargo install --quiet --locked --debug --root from-git --git \"file://$PWD/caulk.git\"
         from-archive/bin/caulk {MAIN_JOB}
         from-git/bin/caulk {MAIN_JOB}"
    );
    let output = run(&mut building(home.shell(&script), "install"), "").ok();
    assert_eq!(output.matches("kind: PodDisruptionBudget").count(), 2);
}

#[test]
#[ignore = "it builds caulk afresh, so scripts/release-check runs it"]
fn helm_4_installs_the_repository_as_a_plugin() {
    let home = home_with_repository();
    let script = "HELM_CACHE_HOME=$PWD/cache helm plugin install --verify=false \"file://$PWD/caulk.git\" # runs cargo
                  test -x plugins/*/bin/caulk
                  helm template shop examples/quickstart/chart --post-renderer caulk";
    let mut command = building(home.shell(script), "plugin");
    // Optimising would take most of this test's time, and the image's test does it.
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env("CARGO_PROFILE_RELEASE_LTO", "off");
    assert!(run(&mut command, "").ok().contains("kind: PodDisruptionBudget"));
}

/// The build stage's commands run on the host, so that no image has to be pulled. Only the last stage is an image.
#[test]
#[ignore = "it builds caulk afresh, so scripts/release-check runs it"]
fn the_image_is_a_function_for_kustomize() {
    let home = home_with_repository();
    let dockerfile = read(project("Dockerfile"));
    let (build, last) = dockerfile.split_at(dockerfile.find("FROM scratch").unwrap());
    let commands: Vec<_> = build.lines().filter_map(|line| line.strip_prefix("RUN ")).collect();
    run(building(home.shell(&commands.join("\n")), "static").current_dir(home.path("caulk.git")), "").ok();
    std::fs::write(home.path("caulk.git/Dockerfile"), last.replace("--from=build /src/", "")).unwrap();
    std::fs::write(home.path("containers.conf"), CONTAINERS_CONF).unwrap();

    let script = "export CONTAINERS_CONF=$PWD/containers.conf
        podman build --quiet --tag localhost/caulk:dev caulk.git >&2
        trap 'podman rmi --force localhost/caulk:dev >&2' EXIT
        podman run --rm --network none localhost/caulk:dev --help >&2
        box=$(podman create localhost/caulk:dev)
        podman cp $box:/etc/ssl/certs/ca-certificates.crt own.crt; podman rm $box >&2; grep -q CERTIFICATE own.crt
        mkdir bin && ln -s \"$(command -v podman)\" bin/docker
        cp functions/kustomize/container.yaml examples/kustomize/overlay/caulk.yaml
        kustomize build --enable-alpha-plugins examples/kustomize/overlay";
    let output = run(&mut home.shell(script), "").ok();
    assert!(output.contains("kind: PodDisruptionBudget") && output.contains("RuntimeDefault"));
}
