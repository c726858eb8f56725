//! caulk under the real kpt, which must be on the `PATH`. It is never let pull an image.

use std::collections::BTreeMap;

use crate::common::{Ran, find, objects, read, run, yaml};
use crate::tools::{Era, Home};

const RENDER: &str = "kpt fn render --allow-exec package";

/// The example's package, in a home of its own.
struct Package(Home);

impl Package {
    /// `pipeline` takes the place of the example's.
    fn new(pipeline: &str) -> Self {
        let package = Self(Home::new(Era::Current));
        package.sh("mv examples/kpt/package .").ok();
        let kptfile = package.read("Kptfile");
        package.write("Kptfile", &format!("{}pipeline: {pipeline}\n", kptfile.split("pipeline:").next().unwrap()));
        package
    }

    fn mutated_by_exec() -> Self {
        Self::new("{mutators: [{exec: caulk, configPath: caulk.yaml}]}")
    }

    fn sh(&self, script: &str) -> Ran {
        run(&mut self.0.shell(script), "")
    }

    fn read(&self, name: &str) -> String {
        read(self.0.path("package").join(name))
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path("package").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }

    fn extend_policy(&self, lines: &str) {
        self.write("caulk.yaml", &(self.read("caulk.yaml") + lines));
    }

    fn files(&self) -> BTreeMap<String, String> {
        let names = self.sh("cd package; find . -type f").ok();
        names.lines().map(|name| (name["./".len()..].to_owned(), self.read(name))).collect()
    }

    /// Runs `script` twice, and returns the files that hold a budget, each once for every budget in it.
    #[track_caller]
    fn budgets_after(&self, script: &str) -> Vec<String> {
        self.sh(script).ok();
        let first = self.files();
        self.sh(script).ok();
        assert_eq!(self.files(), first, "the second run changed the package");
        assert!(first.values().all(|text| !text.contains("internal.config")), "{first:#?}");
        let budgets =
            |(name, text): (&String, &String)| vec![name.clone(); text.matches("kind: PodDisruptionBudget").count()];
        first.iter().flat_map(budgets).collect()
    }
}

#[test]
fn render_and_eval_mend_in_place_and_a_second_run_changes_nothing() {
    let scripts = [
        RENDER,
        "kpt fn eval package --exec caulk --fn-config package/caulk.yaml",
        "kpt fn eval package --exec caulk -- podSecurity=restricted runAsUser=65532 maxUnavailable=1",
    ];
    for script in scripts {
        let package = Package::mutated_by_exec();
        assert_eq!(package.budgets_after(script), ["poddisruptionbudget_web.yaml"]);
        let web = package.read("web.yaml");
        assert!(web.contains("# comments stay") && web.contains("runAsUser: 65532"), "{web}");
    }
}

#[test]
fn with_selectors_nothing_is_added_and_a_warning_says_so() {
    let eval = "kpt fn eval package --exec caulk --fn-config package/caulk.yaml --match-kind Deployment";
    for (filter, script) in
        [("selectors: [{kind: Deployment}]", RENDER), ("exclude: [{kind: Service}]", RENDER), ("", eval)]
    {
        let package = Package::new(&format!("{{mutators: [{{exec: caulk, configPath: caulk.yaml, {filter}}}]}}"));
        package.extend_policy("  extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}]\n");
        assert_eq!(package.budgets_after(script), [""; 0]);
        assert!(package.read("web.yaml").contains("runAsUser: 65532") && package.files().len() == 3);
        package.sh(script).fails(0, "leaves out `extraObjects`, `podDisruptionBudget`");

        // What a run without selectors added stays as it is.
        package.sh("kpt fn eval package --exec caulk --fn-config package/caulk.yaml").ok();
        assert_eq!(package.budgets_after(script), ["poddisruptionbudget_web.yaml"]);
    }
}

#[test]
fn a_budget_lands_beside_its_workload() {
    for script in [RENDER, "kpt fn eval package --exec caulk --fn-config package/caulk.yaml"] {
        let package = Package::mutated_by_exec();
        let (web, kptfile) = (package.read("web.yaml"), package.read("Kptfile"));
        package.write("sub/Kptfile", kptfile.split("pipeline:").next().unwrap());
        package.write("sub/top.yaml", &web.replace("web", "top"));
        package.write("sub/deep/low.yaml", &web.replace("web", "low"));
        let twin = |namespace: &str| {
            web.replace("web", "twin")
                .replace("\n  name: twin\n", &format!("\n  name: twin\n  namespace: {namespace}\n"))
        };
        package.write("folder/twins.yaml", &[twin("one"), twin("two")].join("---\n"));
        let expected = [
            "folder/poddisruptionbudget_twin.yaml",
            "folder/poddisruptionbudget_twin_2.yaml",
            "poddisruptionbudget_web.yaml",
            "sub/deep/poddisruptionbudget_low.yaml",
            "sub/poddisruptionbudget_top.yaml",
        ];
        assert_eq!(package.budgets_after(script), expected);
    }
}

#[test]
fn an_error_in_the_policy_names_its_file() {
    for script in [RENDER, "kpt fn eval package --exec caulk --fn-config package/caulk.yaml"] {
        for (mistake, said) in [
            ("      probs: true\n", "caulk.yaml: spec.rules[0]"),
            ("      target: {name: api}\n", "rules[0] of caulk.yaml"),
        ] {
            let package = Package::mutated_by_exec();
            package.extend_policy(mistake);
            let before = package.files();
            let ran = package.sh(&format!("{script} --results-dir results"));
            ran.fails(1, said);
            assert!(!ran.stderr.contains("stdin"), "{}", ran.stderr);
            let results = yaml(&read(package.0.path("results/results.yaml")));
            assert_eq!(results["items"][0]["results"][0]["file"]["path"], "caulk.yaml");
            assert_eq!(package.files(), before);
        }
    }
}

#[test]
fn as_a_validator_check_fails_on_gaps_and_passes_once_they_are_filled() {
    let package = Package::new("{validators: [{exec: caulk check, configPath: caulk.yaml}]}");
    package.sh(RENDER).fails(1, "[warning] apps/v1/Deployment/web");
    package.sh("kpt fn eval package --exec caulk --fn-config package/caulk.yaml").ok();
    assert_eq!(package.budgets_after(RENDER), ["poddisruptionbudget_web.yaml"]);
}

#[test]
fn what_replaces_the_annotations_moves_no_object() {
    let policies = [
        "  patches: [{target: {}, patch: 'metadata: {annotations: null}'}]\n",
        "  patches: [{target: {}, patch: '[{op: replace, path: /metadata/annotations, value: {a: b}}]'}]\n",
        "      podTemplate: {metadata: {annotations: null}}\n",
    ];
    for lines in policies {
        let both = "{mutators: [{exec: caulk, configPath: caulk.yaml}], validators: [{exec: caulk check, configPath: caulk.yaml}]}";
        let package = Package::new(both);
        package.write(
            "one.yaml",
            "apiVersion: v1\nkind: Pod\nmetadata: {name: one}\nspec: {containers: [{name: one, image: one}]}\n",
        );
        package.extend_policy(lines);
        package.budgets_after(RENDER);
        find(&objects(&package.read("web.yaml")), "Deployment");
        find(&objects(&package.read("one.yaml")), "Pod");
        assert_eq!(package.files().len(), 5);
    }
}

/// The image holds the binary under test and its libraries, if it has any. `packaging` tests the Dockerfile's own.
#[test]
fn the_image_is_a_mutator_and_a_validator() {
    let package = Package::mutated_by_exec();
    std::fs::write(package.0.path("containers.conf"), crate::packaging::CONTAINERS_CONF).unwrap();
    let script = r#"
        export CONTAINERS_CONF=$PWD/containers.conf KPT_FN_RUNTIME=podman tag=kpt-$$
        mkdir -p image/root/etc && cp "$(command -v caulk)" image/root/caulk
        for library in $(ldd image/root/caulk | grep -o '/[^ ]*'); do cp --parents $library image/root; done
        echo nobody:x:65534:65534::/: > image/root/etc/passwd
        printf 'FROM scratch\nCOPY root /\nENTRYPOINT ["/caulk"]\n' > image/Dockerfile
        printf 'FROM localhost/caulk:%s\nENTRYPOINT ["/caulk", "check"]\n' $tag > image/check
        trap 'podman rmi --force localhost/caulk-check:$tag localhost/caulk:$tag >&2' EXIT
        podman build --quiet --pull=never --tag localhost/caulk:$tag image
        podman build --quiet --pull=never --tag localhost/caulk-check:$tag --file image/check image

        check="kpt fn eval package --image-pull-policy=never --image localhost/caulk-check:$tag --fn-config package/caulk.yaml"
        $check || echo "the check failed"
        sed "s/:dev/:$tag/" functions/kpt/Kptfile.container > package/Kptfile
        echo "  validators: [{image: 'localhost/caulk-check:$tag', configPath: caulk.yaml}]" >> package/Kptfile
        kpt fn render --image-pull-policy=never package
        $check"#;
    let ran = package.sh(script);
    ran.fails(0, "[warning] apps/v1/Deployment/web");
    assert!(ran.stdout.contains("the check failed"));
    assert!(package.read("web.yaml").contains("runAsUser: 65532"));
    find(&objects(&package.read("poddisruptionbudget_web.yaml")), "PodDisruptionBudget");
}
