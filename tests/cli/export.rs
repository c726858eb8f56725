//! What `caulk export` writes, and what it leaves. The end-to-end tests give the result to kustomize.

use std::path::Path;

use tempfile::TempDir;

use crate::common::{Ran, caulk, entries, folder, objects, policy, project, read, run};

const RELEASE: &str = "\
# The shop.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: flux-system}
spec:
  targetNamespace: shop   # not its own
  postRenderers:
  # Ours.
  - kustomize:
      patches: []
  # For the chart.
  values: {password: in-the-values}
";
const SOURCE: &str =
    "# Where it comes from.\n---\nkind: HelmRepository\napiVersion: source.toolkit.fluxcd.io/v1\nmetadata: {name: a}\n";

fn render() -> String {
    read(project("testdata/export/render.yaml"))
}

fn export(home: &TempDir, flags: &str, render: &str) -> Ran {
    let mut command = caulk(&["export"]);
    if !flags.contains("-c ") {
        command.arg("-c").arg(project("testdata/export/policy.yaml"));
    }
    run(command.args(flags.split(' ')).current_dir(home), render)
}

const TO_FLUX: &str = "--to flux --output release.yaml";
const TO_FOLDER: &str = "--to kustomize --output out";

fn files(folder: &Path) -> Vec<String> {
    entries(folder).iter().map(|path| path.file_name().unwrap().to_string_lossy().into()).collect()
}

/// The lines of `new` that are left once those of `old` are found in it, in their order.
fn added_lines<'a>(old: &str, new: &'a str) -> Vec<&'a str> {
    let mut wanted = old.split_inclusive('\n').peekable();
    let added = new
        .split_inclusive('\n')
        .filter(|line| wanted.next_if(|it| it.trim_end() == line.trim_end()).is_none())
        .collect();
    assert_eq!(wanted.next(), None, "{new}");
    added
}

#[test]
fn a_helm_release_keeps_every_other_byte_and_loses_what_is_no_longer_needed() {
    let clean = format!("{RELEASE}{SOURCE}");
    for old in [
        clean.clone(),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.trim_end().into(),
        RELEASE.replace("  postRenderers:\n  # Ours.\n  - kustomize:\n      patches: []\n", ""),
    ] {
        let home = folder(&[("release.yaml", &old), ("little.yaml", &policy("rules: [tolerations: [key: a]]"))]);
        let written = || read(home.path().join("release.yaml"));
        export(&home, TO_FLUX, &render()).ok();
        let first = written();
        let added = added_lines(&old, &first);
        assert!(
            added.iter().all(|line| line.ends_with("\r\n") == old.contains('\r'))
                && added.concat().contains("# Deployment/web:")
        );
        let beside = objects(&first).into_iter().filter(|it| it["metadata"]["namespace"] == "shop");
        assert_eq!(Vec::from_iter(beside.map(|it| it["kind"].clone())), ["ConfigMap", "PodDisruptionBudget"]);

        export(&home, TO_FLUX, &render()).ok();
        assert_eq!((written(), export(&home, &format!("{TO_FLUX} --check"), &render()).ok()), (first, String::new()));
        export(&home, &format!("{TO_FLUX} -c little.yaml"), &render()).ok();
        let added = added_lines(&old, &written()).concat();
        assert!(
            added.matches("- kustomize:").count() == 1 && !added.contains("---") && !added.contains("runAsNonRoot"),
            "{added}"
        );
    }
}

#[test]
fn a_helm_release_in_json_or_on_one_line_takes_an_export_too() {
    let value = objects(RELEASE).remove(0);
    for old in [format!("{value:#}"), format!("# Mine.\n{value}\n")] {
        let home = folder(&[("release.yaml", &old)]);
        export(&home, TO_FLUX, &render()).ok();
        export(&home, &format!("{TO_FLUX} --check"), &render()).ok();
        let new = objects(&read(home.path().join("release.yaml")));
        assert_eq!((new.len(), &new[0]["spec"]["values"]), (3, &value["spec"]["values"]));
        assert_eq!(new[0]["spec"]["postRenderers"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_file_that_is_not_for_one_release_is_refused() {
    for (text, flags, saying) in [
        (SOURCE.into(), "", "has no HelmRelease"),
        (
            format!("{RELEASE}---\n{}", RELEASE.replace("name: shop", "name: more")),
            "",
            "several HelmReleases: shop, more",
        ),
        (RELEASE.into(), " -n flux-system", "the HelmRelease installs into `shop`"),
        (format!("{RELEASE}  kubeConfig: {{secretRef: {{name: far}}}}\n"), "", "another cluster"),
                (RELEASE.replace("patches: []", "patchesStrategicMerge: []"), "", "it has `patchesStrategicMerge`"),
        (
            RELEASE.replace("[]", "[{target: {kind: Deployment}, patch: '[{op: add, path: /spec/template/spec/hostIPC, value: \"${A}\"}]'}]"),
            "",
            "depends on `${A}`",
        ),
        (format!("{RELEASE}  note: |\n    a"), "", "ends inside a block of text"),
        (
            RELEASE.replace("[]", "[{target: {kind: Job}, patch: '[{op: test, path: /kind, value: a}]'}]"),
            "",
            "can't apply this post-renderer",
        ),
    ] {
        let home = folder(&[("release.yaml", &text)]);
        export(&home, &format!("{TO_FLUX}{flags}"), &render()).fails(2, saying);
        assert_eq!(read(home.path().join("release.yaml")), text);
    }
}

#[test]
fn a_component_owns_its_folder_and_no_other() {
    let home = folder(&[("mine/kustomization.yaml", "resources: []"), ("none.yaml", &policy("{}"))]);
    let out = home.path().join("out");
    export(&home, "--to kustomize --output mine", &render())
        .fails(2, "kustomization.yaml is not a file that caulk wrote");
    export(&home, &format!("{TO_FOLDER} --check"), &render()).fails(1, "out is stale");
    export(&home, TO_FOLDER, "").fails(2, "the input holds no object");
    export(&home, TO_FOLDER, &render().replace("worker:1", "worker:9")).fails(1, "image-unlocked");
    assert!(!out.exists());

    export(&home, TO_FOLDER, &render()).ok();
    assert_eq!(files(&out), ["kustomization.yaml", "objects.yaml"]);
    export(&home, &format!("{TO_FOLDER} -c none.yaml"), &render()).ok();
    assert_eq!(files(&out), ["kustomization.yaml"]);
    std::fs::write(out.join("notes.txt"), "").unwrap();
    export(&home, TO_FOLDER, &render()).fails(2, "notes.txt is not a file that caulk wrote");
}

#[test]
fn check_shows_only_what_differs_and_a_new_password_is_no_difference() {
    let home = folder(&[("release.yaml", RELEASE)]);
    export(&home, TO_FLUX, &render()).ok();
    let (written, check) = (read(home.path().join("release.yaml")), format!("{TO_FLUX} --check"));
    for secret in ["correct-horse", "Y29ycmVjdC1ob3JzZQ", "4f1c9d2ab07e55c3aa10", "${"] {
        assert!(!written.contains(secret), "{secret}: {written}");
    }
    let other = render()
        .replace("correct-horse", "new-one")
        .replace("Y29ycmVjdC1ob3JzZQ==", "bmV3LW9uZQ==")
        .replace("4f1c", "0000");
    export(&home, &check, &other).ok();

    let ran = export(&home, &check, &render().replace("replicas: 3", "replicas: 4"));
    ran.fails(1, "release.yaml is stale");
    let changed: Vec<_> =
        ran.stdout.lines().skip(3).map(|line| (&line[..1], line.rsplit(' ').next().unwrap())).collect();
    assert_eq!((changed, read(home.path().join("release.yaml"))), (vec![("-", "3}"), ("+", "4}")], written));
}

#[test]
fn a_password_is_known_however_a_secret_or_a_probe_wraps_it() {
    for (held, used, secret) in [
        ("requirepass opensesame", "redis-cli -a opensesame ping", "opensesame"),
        ("root:opensesame@tcp(db:3306)/a", "--password=opensesame", "opensesame"),
        ("opensesame", "Basic YWRtaW46b3BlbnNlc2FtZQ==", "YWRtaW46b3BlbnNlc2FtZQ"),
        ("Basic YWRtaW46b3BlbnNlc2FtZQ==", "-p opensesame", "opensesame"),
        ("user a on >Xk29dLq0pWz7", "-p Xk29dLq0pWz7", "Xk29dLq0pWz7"),
        ("q7z", "login -p q7z", "q7z"),
    ] {
        let container = format!("{{name: a, image: a, livenessProbe: {{exec: {{command: [sh, -c, '{used}']}}}}}}");
        let render = format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, stringData: {{a: '{held}'}}}}\n---\n\
             {{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{container}]}}}}"
        );
        let home = folder(&[("policy.yaml", &policy("rules: [probes: true]"))]);
        export(&home, &format!("{TO_FOLDER} -c policy.yaml"), &render).ok();
        let written = read(home.path().join("out/kustomization.yaml"));
        assert!(written.contains("readinessProbe") && !written.contains(secret), "{written}");
    }
}

#[test]
fn a_namespace_that_is_a_variable_stays_one() {
    let home = folder(&[
        ("release.yaml", &RELEASE.replace("targetNamespace: shop", "targetNamespace: ${TEAM}")),
        ("policy.yaml", &policy("rules: [podDisruptionBudget: true]")),
    ]);
    export(&home, &format!("{TO_FLUX} -c policy.yaml -n shop"), &render()).ok();
    let written = read(home.path().join("release.yaml"));
    assert!(objects(&written)[1]["metadata"]["namespace"] == "${TEAM}" && !written.contains("disabled"), "{written}");
}

#[test]
fn what_patches_cannot_say_is_an_error_that_names_the_rule() {
    let with_secret = render().replace("configMapRef: {name: settings}", "secretRef: {name: login}");
    let crd = "# Source: a/crds/b.yaml\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: b}}";
    let copy = render().replace("--login=correct-horse", "run registry.example/shop/web:1 correct-horse");
    for (spec, render, saying) in [
        ("rules: [{name: restart, restartOnChange: true}]", with_secret.as_str(), "restart"),
        ("rules: [{name: team, metadata: {labels: {a: b}}}]", crd, "team"),
        ("images: [{name: registry.example/shop/web, newTag: '2'}]", &copy, "images"),
        ("{}", &format!("{crd}\n---\n{crd}"), "twice"),
    ] {
        let home = folder(&[("policy.yaml", &policy(spec))]);
        let ran = export(&home, &format!("{TO_FOLDER} -c policy.yaml"), render);
        ran.fails(1, "export-impossible");
        assert!(
            ran.stderr.lines().any(|line| line.contains("export-impossible") && line.contains(saying)),
            "{}",
            ran.stderr
        );
        assert!(!ran.stderr.contains("correct-horse") && !home.path().join("out").exists(), "{}", ran.stderr);
    }
}
