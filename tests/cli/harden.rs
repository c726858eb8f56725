//! `caulk harden` before it reaches a cluster, with a script in the place of Helm.

use std::os::unix::fs::PermissionsExt;

use crate::common::stub::Stub;
use crate::common::{Ran, caulk, run};
use crate::trial::home;

/// Fails to render, and quotes its arguments and where it was aimed.
const HELM: &str = r#"#!/bin/sh
[ "$1" = version ] && echo v4.2.0 && exit
echo "Error: bad values in $* at '$HELM_KUBEAPISERVER'" >&2
exit 1
"#;

fn harden(arguments: &str, has_helm: bool) -> Ran {
    let server = Stub::start();
    let home = home(&server, &[("helm", HELM), ("values.yaml", "a: b")]);
    let mode = if has_helm { 0o755 } else { 0o644 };
    std::fs::set_permissions(home.path().join("helm"), PermissionsExt::from_mode(mode)).unwrap();
    let mut command = caulk(&["harden"]);
    command.args(arguments.split(' ')).current_dir(&home).env("PATH", home.path()).env("KUBECONFIG", "kubeconfig");
    let ran = run(command.env("HELM_KUBEAPISERVER", "elsewhere"), "");
    assert_eq!((server.requests().len(), crate::common::entries(&home).len()), (0, 3));
    ran
}

#[test]
fn a_bad_call_is_refused_before_anything_is_touched() {
    for (arguments, saying) in [
        ("shop ./chart", "--context"),
        ("shop ./chart --context=", "name a context"),
        ("./chart shop --context test", "the release's name before the chart"),
        (
            "shop ./chart --context test -- --kube-context production",
            "`--kube-context` is not a flag that caulk passes",
        ),
        ("shop ./chart --context test -- -n shop", "put it before the `--`"),
        ("shop ./chart --context test --output values.yaml", "values.yaml is there already, and is not a policy"),
        ("shop ./chart --context test --output absent/a.yaml", "can't write absent/a.yaml"),
        ("shop ./chart --context test --with absent.yaml", "absent.yaml"),
    ] {
        harden(arguments, true).fails(2, saying);
    }
    harden("shop ./chart --context test", false).fails(2, "install Helm 3 or 4");
}

#[test]
fn helm_is_aimed_at_the_context_alone_and_its_message_shows_nothing_that_was_set() {
    let ran = harden("shop ./chart --context test -- --set db.password=open-sesame --password=word-of-pass", true);
    ran.fails(2, "--kube-context=test ./chart --set=db.password=(hidden) --password=(hidden) at ''");
    for arguments in ["--set db.password=open-sesame", "-- --set a=b open-sesame", "--set=db.password=open-sesame"] {
        let ran = harden(&format!("shop ./chart --context test {arguments}"), true);
        assert!(ran.status == 2 && !ran.stderr.contains("open-sesame"), "{}", ran.stderr);
    }
}
