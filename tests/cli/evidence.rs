//! What `check` and the report give an auditor, and how little they give someone who only wants the decisions.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::common::{
    ONE_CONTAINER, Ran, caulk, deployment, findings, folder, policy, read, run, stream, with_specs, yaml,
};

const POLICY: &str = "\
rules:
- {podSecurity: {runAsUser: 1000}, probes: {readiness: auto, guess: true}, podDisruptionBudget: true}
- {name: runs the old stack, target: {name: legacy}, skip: true}
- {target: {name: batch}, podDisruptionBudget: false, podSecurity: {level: baseline}}
- {target: {name: web}, ignore: [probe-guessed, duplicate-key], tolerations: false}
waivers:
- {target: {name: agent}, controls: [hostPathVolumes], reason: REASON, expires: 2999-06-30}";

fn release() -> String {
    let agent = "{containers: [{name: main, image: agent}], volumes: [{name: logs, hostPath: {path: /var/log}}]}";
    let plain = ["web", "legacy", "batch"].map(|name| deployment(name, ONE_CONTAINER));
    stream(&plain) + &stream(&[deployment("agent", agent)])
}

fn judged(reason: &str, command: &[&str]) -> (Ran, Value) {
    let policy = POLICY.replace("REASON", &json!(reason).to_string());
    with_specs(&[("p.yaml", &policy)], &[command, &["-c", "p.yaml"]].concat(), release())
}

#[test]
fn the_report_lists_each_workload_and_each_exemption_that_took_effect() {
    for command in [&[][..], &["check"], &["diff"]] {
        let report = judged("SEC-12", command).1;
        let row = |it: &Value| {
            json!([it["resource"]["name"], it["type"], it["exempts"], it["reason"], it["expires"], it["line"]])
        };
        assert_eq!(
            Vec::from_iter(report["exemptions"].as_array().unwrap().iter().map(row)),
            [
                json!(["web", "ignore", ["probe-guessed"], null, null, 8]),
                json!([
                    "legacy",
                    "skip",
                    ["probes", "podSecurity", "podDisruptionBudget"],
                    "runs the old stack",
                    null,
                    6
                ]),
                json!(["batch", "lowered", ["podSecurity.level"], null, null, 7]),
                json!(["batch", "false", ["podDisruptionBudget"], null, null, 7]),
                json!(["agent", "waiver", ["hostPathVolumes"], "SEC-12", "2999-06-30", 10]),
            ],
            "{command:?}"
        );
        let row = |it: &Value| {
            json!([it["resource"]["name"], it["before"], it["after"], it["probes"], it["budget"], it["images"]])
        };
        assert_eq!(
            Vec::from_iter(report["workloads"].as_array().unwrap().iter().map(row)),
            [
                json!(["web", "baseline", "restricted", ["readiness"], "web", ["main"]]),
                json!(["legacy", "baseline", "baseline", [], null, ["main"]]),
                json!(["batch", "baseline", "baseline", ["readiness"], null, ["main"]]),
                json!(["agent", "privileged", "privileged", [], "agent", ["agent"]]),
            ]
        );
        assert_eq!(report["caulk"], env!("CARGO_PKG_VERSION"));
        assert_eq!(report["policy"].as_str().unwrap().len(), "sha256:".len() + 64);
    }
    let text = judged("SEC-12", &["check"]).0.stdout;
    assert!(
        text.ends_with("; 5 exemptions.\n") && text.contains("waives hostPathVolumes until 2999-06-30: SEC-12"),
        "{text}"
    );
}

#[test]
fn sarif_has_what_a_waiver_accepted_as_a_suppressed_result() {
    let log = yaml(&judged("SEC-12", &["check", "--format=sarif"]).0.stdout);
    let results = log["runs"][0]["results"].as_array().unwrap();
    let [waived] = Vec::from_iter(results.iter().filter(|result| result["suppressions"].is_array()))[..] else {
        panic!("{log}")
    };
    assert!(waived["message"]["text"].as_str().unwrap().contains("(hostPathVolumes)"));
    let rule = &log["runs"][0]["tool"]["driver"]["rules"][waived["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(rule["id"], "pod-security-violation");
    let suppression = &waived["suppressions"][0];
    assert_eq!((&suppression["kind"], &suppression["justification"]), (&json!("external"), &json!("SEC-12")));
    assert_eq!(suppression["location"]["physicalLocation"]["artifactLocation"]["uri"], "p.yaml");
    assert_eq!(waived["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "stdin");
}

/// The text of each cell, by rows, as a Markdown reader sees it. It fails at any markup that caulk doesn't write.
fn rows(markdown: &str) -> Vec<Vec<String>> {
    let (mut rows, mut is_in_cell) = (Vec::<Vec<String>>::new(), false);
    for event in Parser::new_ext(markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Start(Tag::TableRow | Tag::TableHead) => rows.push(Vec::new()),
            Event::Start(Tag::TableCell) => {
                rows.last_mut().unwrap().push(String::new());
                is_in_cell = true;
            }
            Event::End(TagEnd::TableCell) => is_in_cell = false,
            Event::Text(text) | Event::Code(text) if is_in_cell => {
                *rows.last_mut().unwrap().last_mut().unwrap() += &text
            }
            Event::Text(_) | Event::Code(_) | Event::End(_) => {}
            Event::Start(Tag::Heading { .. } | Tag::Paragraph | Tag::Table(_) | Tag::Strong | Tag::Emphasis) => {}
            other => panic!("{other:?} in {markdown}"),
        }
    }
    rows
}

#[test]
fn a_users_text_stays_text_in_markdown() {
    let reasons = [
        "a | b || c \\| d",
        "<script>alert(1)</script> &amp; <!-- x -->",
        "[a](https://example.com/a|b) ![b](c) <https://example.com> www.example.com",
        "**bold** _it_ ~~gone~~ $x$ ^up^ [^1] [[w]]",
        "`code` ``two`` ` @team`x #12 :tada: ends\\",
        "# first\n\n| a | b |\n|---|---|\n- item",
    ];
    for reason in reasons {
        let markdown = judged(reason, &["check", "--format=markdown"]).0.stdout;
        let row = rows(&markdown).into_iter().find(|row| row[1] == "waiver").unwrap();
        assert_eq!(
            row[3..],
            [&*Vec::from_iter(reason.split_whitespace()).join(" "), "2999-06-30", "p.yaml:10"],
            "{markdown}"
        );
    }

    let name = "a`|<b>*c*`` [d](e)";
    let mut odd = deployment(name, &format!("containers: [{{name: {0}, image: {0}}}]", json!(name)));
    odd["spec"]["template"]["spec"]["hostPID"] = true.into();
    let table = rows(&run(&mut caulk(&["check", "--format=markdown"]), stream(&[odd])).stdout);
    assert_eq!((&table[1][0], &table[1][4]), (&format!("Deployment/{name}"), &name.to_owned()));
    assert!(table.iter().any(|row| row[2].contains(&format!("container `{name}` must set"))), "{table:?}");
}

#[test]
fn markdown_tells_of_a_run_that_could_not_be_made() {
    let ran = run(&mut caulk(&["check", "--format=markdown"]), "a: [");
    assert_eq!((ran.status, &rows(&ran.stdout)[1][0]), (2, &"error".to_owned()));
}

#[test]
fn check_warns_of_empty_input_and_the_filter_does_not() {
    for input in ["", "# Source: a.yaml\n---\n", "{apiVersion: v1, kind: List, items: []}"] {
        let ran = run(&mut caulk(&["check", "--format=json", "--fail-on=warning"]), input);
        assert_eq!((ran.status, findings(&yaml(&ran.stdout), "empty-input").len()), (1, 1));
        assert!(!run(&mut caulk(&["check"]), input).ok().contains("passes"));
        assert_eq!(run(&mut caulk(&["--fail-on=warning"]), input).stderr, "");
    }
}

#[test]
fn a_summary_has_one_block_for_each_workload_and_counts_what_needs_no_decision() {
    let pod =
        "{containers: [{name: main, image: main, ports: [containerPort: 80]}], initContainers: [{name: i, image: i}]}";
    let input = stream(&Vec::from_iter(
        (0..30).map(|at| deployment(&format!("web-{at}"), &pod.replace("name: main", &format!("name: c{at}")))),
    ));
    let summary = run(&mut caulk(&[]), &input).stderr;
    assert_eq!(summary.lines().filter(|line| line.starts_with("Deployment/")).count(), 20, "{summary}");
    assert_eq!(summary.matches("Deployment/web-3\n").count(), 1);
    assert!(
        !summary.contains("nothing needs doing") && summary.contains("30 with nothing to decide (probe-skipped)"),
        "{summary}"
    );
    assert_eq!(run(&mut caulk(&["--verbose"]), &input).stderr.matches("note[probe-skipped]").count(), 60);
}

#[test]
fn ignore_neither_offers_nor_takes_an_error() {
    let schema = yaml(&run(&mut caulk(&["schema"]), "").ok());
    let offered = schema["definitions"]["FindingId"]["enum"].as_array().unwrap();
    assert!(offered.contains(&json!("gap")) && !offered.contains(&json!("invalid-policy")));
    with_specs(&[("p.yaml", "rules: [ignore: [invalid-policy]]")], &["-c", "p.yaml"], "").0.fails(2, "delete it");
}

/// Each changed field of a pod with one container, with what the change rests on.
fn bases(spec: &str, container: &str) -> Vec<String> {
    let digest = "ab".repeat(32);
    let lock = format!(
        "{{apiVersion: caulk.dev/v1, kind: ImageLock, images: [{{name: r.example/web:1, digest: 'sha256:{digest}', \
         platforms: {{linux/amd64: {{user: web, uid: 101, command: [serve], ports: [80/tcp], \
         volumes: [{{path: /data, hasFiles: false}}]}}}}}}]}}"
    );
    let home = folder(&[("p.yaml", &policy(spec)), ("caulk.lock", &lock)]);
    let pod = deployment("web", &format!("containers: [{{name: main, image: 'r.example/web:1', {container}}}]"));
    run(caulk(&["-c", "p.yaml", "--report", "report.json"]).current_dir(&home), stream(&[pod])).ok();
    let report = yaml(&read(home.path().join("report.json")));
    let row = |change: &Value| {
        let field = change["path"].as_str().unwrap().rsplit('.').next().unwrap();
        format!("{field} {}", change["basis"].as_str().unwrap())
    };
    report["changes"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_change_says_whether_it_rests_on_the_manifest_the_lock_or_a_guess() {
    let rules = "rules: [{podSecurity: {assumeNonRoot: true}, probes: {readiness: auto, guess: true}}]";
    assert_eq!(
        bases(rules, "ports: [{containerPort: 8080}]"),
        [
            "readinessProbe guess",
            "allowPrivilegeEscalation guess",
            "drop guess",
            "runAsNonRoot guess",
            "seccompProfile manifest"
        ]
    );
    assert_eq!(
        bases(rules, "securityContext: {runAsUser: 7}, livenessProbe: {tcpSocket: {port: 8080}}"),
        [
            "readinessProbe manifest",
            "allowPrivilegeEscalation guess",
            "drop guess",
            "runAsNonRoot manifest",
            "seccompProfile manifest"
        ]
    );
    let with_lock = "lock: caulk.lock\npinDigests: true\n\
        rules: [{podSecurity: {readOnlyRootFilesystem: true}, extraArgs: [--quiet]}]";
    assert_eq!(
        bases(with_lock, ""),
        [
            "args lock",
            "args manifest",
            "runAsUser lock",
            "allowPrivilegeEscalation lock",
            "drop lock",
            "runAsNonRoot lock",
            "seccompProfile manifest",
            "sysctls lock",
            "readOnlyRootFilesystem manifest",
            "volumes lock",
            "volumeMounts lock",
            "image lock"
        ]
    );
}
