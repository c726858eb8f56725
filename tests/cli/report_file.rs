//! Where `--report` writes, and where it refuses to.

use crate::common::{FAILED, caulk, entries, folder, policy, project, read, run, yaml};

fn rendered() -> String {
    read(project("examples/quickstart/rendered.yaml"))
}

#[test]
fn the_report_overwrites_no_policy_patch_or_input() {
    let originals = [
        ("policy.yaml", &*policy("patches: [{target: {kind: Service}, path: patch.json}]")),
        ("patch.json", r#"[{"op": "remove", "path": "/spec/ports"}]"#),
        ("empty.yaml", ""),
        ("values.yaml", "replicas: 2"),
        ("mount/probes", "auto"),
        ("all/web.yaml", &rendered()),
    ];
    let files = folder(&originals);
    let calls = [
        "-c policy.yaml --report ./policy.yaml",
        "-c policy.yaml --report patch.json",
        "-c empty.yaml --report empty.yaml",
        "-c mount --report mount/probes",
        "-c mount --report mount/report.json",
        "-c mount --report mount",
        "check all --report all/web.yaml",
        "diff all/web.yaml --report all/../all/web.yaml",
        "--report all/web.yaml",
        "--report values.yaml",
        "--report policy.yaml --confg policy.yaml",
    ];
    for call in calls {
        let ran = run(caulk(&call.split(' ').collect::<Vec<_>>()).current_dir(&files), rendered());
        ran.fails(2, "give `--report` a path of its own");
        assert_eq!(ran.stdout, if call.starts_with('-') { FAILED } else { "" });
    }
    run(caulk(&["--report", "-"]).current_dir(&files), rendered()).fails(2, "can't go to `-`");
    for (name, text) in originals {
        assert_eq!(read(files.path().join(name)), text);
    }
    assert_eq!((entries(&files).len(), entries(files.path().join("mount")).len()), (6, 1));
}

#[test]
fn a_bad_flag_leaves_no_stale_report() {
    let files = folder(&[]);
    for call in [&["--confg", "--report", "report.json"][..], &["check", "--report=report.json", "--fail-on=never"]] {
        run(caulk(&["--report", "report.json"]).current_dir(&files), rendered()).ok();
        assert_eq!(run(caulk(call).current_dir(&files), rendered()).status, 2);
        assert_eq!(yaml(&read(files.path().join("report.json")))["findings"][0]["id"], "invalid-call");
    }
}

#[test]
fn each_run_gets_a_file_of_its_own_in_a_folder() {
    let files = folder(&[]);
    for call in [&["--report=reports/"][..], &["--report=reports"], &["--report=reports", "--namespace=shop"]] {
        run(caulk(call).current_dir(&files), rendered()).ok();
    }
    let written = entries(files.path().join("reports"));
    let names: Vec<_> = written.iter().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(names, ["report-1.json", "report-2.json", "shop-1.json"]);
    assert!(written.iter().all(|path| yaml(&read(path))["changes"][0].is_object()));
}
