//! `images` and `registries` on public charts, held against kustomize and kubectl.

use serde_json::{Value, json};

use crate::common::{folder, policy, run, with_policy};
use crate::corpus::{charts, mend};
use crate::tools::{read_by_kubectl, tool};

/// The values of each `field` in the containers of `value`, wherever those stand.
fn in_containers<'a>(value: &'a Value, field: &str, found: &mut Vec<&'a Value>) {
    for list in ["containers", "initContainers"] {
        found.extend(
            value[list].as_array().into_iter().flatten().map(|container| &container[field]).filter(|it| !it.is_null()),
        );
    }
    let children =
        value.as_object().into_iter().flat_map(|map| map.values()).chain(value.as_array().into_iter().flatten());
    children.for_each(|child| in_containers(child, field, found));
}

fn images_of(objects: &[Value]) -> Vec<&str> {
    let mut found = Vec::new();
    objects.iter().for_each(|object| in_containers(object, "image", &mut found));
    found.into_iter().filter_map(Value::as_str).collect()
}

mod corpus {
    use super::*;

    #[test]
    fn a_mirror_for_all_leaves_no_image_outside_it() {
        let policy = policy("registries: {mirrors: {'*': mirror.example}}");
        let (mut images, mut outside, mut in_words) = (0, Vec::new(), 0);
        for (name, chart) in charts() {
            let objects = read_by_kubectl(&mend(&name, &policy, &chart));
            let own = images_of(&objects);
            images += own.len();
            outside.extend(
                own.iter()
                    .filter(|image| !image.starts_with("mirror.example/"))
                    .map(|image| format!("{name}: {image}")),
            );
            let mut words = Vec::new();
            for field in ["command", "args", "env"] {
                objects.iter().for_each(|object| in_containers(object, field, &mut words));
            }
            in_words += json!(words).to_string().matches("mirror.example/").count();
        }
        assert_eq!((outside, in_words), (vec![], 10), "nine full references, and one copy of a pod's image");
        assert!(images > 400, "{images}");
    }

    #[test]
    fn images_give_what_kustomize_gives() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        let changes = [
            json!({"newTag": "9.9"}),
            json!({"newName": "registry.example:5000/other"}),
            json!({"digest": digest}),
            json!({"newName": "other", "newTag": "1", "digest": digest}),
        ];
        let mut compared = 0;
        for (at, (name, chart)) in charts().into_iter().enumerate() {
            let build = |settings: &str| {
                let kustomization = format!("resources: [input.yaml]\nsortOptions: {{order: fifo}}\n{settings}");
                let base = folder(&[("kustomization.yaml", &kustomization), ("input.yaml", &chart)]);
                run(tool("kustomize").arg("build").arg(base.path()), "")
            };
            let before = read_by_kubectl(&chart);
            let Some(first) = images_of(&before).first().copied().filter(|image| !image.trim().is_empty()) else {
                continue;
            };
            // Every other entry names its image with the tag, and the last is for the result of the first.
            let without_tag = first.rsplit_once(':').map_or(first, |(name, _)| name);
            let mut entry = changes[at % changes.len()].clone();
            entry["name"] = if at % 3 == 0 { first } else { without_tag }.into();
            let settings = format!("images: {}", json!([entry, {"name": "other", "newTag": "2"}]));
            // kustomize refuses some charts, for a repeated key.
            let Some(theirs) = Some(build(&settings)).filter(|ran| ran.status == 0) else { continue };
            let policy = policy(&format!("optional: true\n{settings}"));
            let (theirs, ours) =
                (read_by_kubectl(&theirs.stdout), read_by_kubectl(&with_policy(&policy, &[], &chart).ok()));
            assert_eq!(images_of(&ours), images_of(&theirs), "{name}");
            compared += usize::from(images_of(&ours) != images_of(&before));
        }
        println!("{compared} charts were compared");
        assert!(compared > 180, "{compared}");
    }
}
