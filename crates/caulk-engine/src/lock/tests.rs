use caulk_yaml::Dialect;

use super::*;

const DIGEST: &str = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

fn sample() -> String {
    format!(
        r#"# Written by `caulk lock`. Commit it beside the policy.
apiVersion: caulk.dev/v1
kind: ImageLock
images:
  - name: docker.io/library/redis:7
    digest: {DIGEST}
    lacks: [linux/arm/v7]
    platforms:
      linux/amd64:
        uid: 0
        account: {{name: redis, uid: 999}}
        entrypoint: [start.sh]
        command: [redis-server, "no", "a, b\n  - name: c"]
        workingDir: /data
        ports: ["53/udp", "6379/tcp"]
        volumes:
          - {{path: /data, hasFiles: false}}
      linux/arm64:
        user: "www-data:0"
        uid: 101
        fileCapabilities:
          - {{path: /bin/ping, capabilities: [NET_RAW], effective: true, started: false}}
  - name: registry.example/private:latest
    excluded: true
"#
    )
}

fn read(text: &str) -> Result<Lock, Error> {
    Lock::read(&Source::new("caulk.lock", text))
}

#[test]
fn a_lock_is_written_as_it_was_read() {
    assert_eq!(to_text(read(&sample()).unwrap().entries().unwrap().into_iter().rev()), sample());
    assert!(read(&to_text([])).unwrap().entries().unwrap().is_empty());
}

#[test]
fn an_image_is_found_under_each_of_its_names() {
    let lock = read(&sample()).unwrap();
    for name in ["redis:7", "docker.io/library/redis:7", "index.docker.io/redis:7", &format!("redis:7@{DIGEST}")] {
        assert!(matches!(lock.get(name).unwrap(), Lookup::Known(known) if known.digest.as_str() == DIGEST), "{name}");
    }
    for name in ["redis", "redis:70", "Not a name", &format!("redis:7@{}", DIGEST.replace('0', "f"))] {
        assert_eq!(lock.get(name).unwrap(), Lookup::Missing, "{name}");
    }
    assert_eq!(lock.get("registry.example/private").unwrap(), Lookup::Excluded);
}

#[test]
fn only_the_entries_that_are_asked_for_are_parsed() {
    for text in [sample(), format!("\u{feff}{}", sample().replace('\n', "\r\n"))] {
        let lock = read(&text).unwrap();
        lock.get("redis:7").unwrap();
        assert_eq!(Vec::from_iter(lock.0.entries.iter().map(|lazy| lazy.entry.get().is_some())), [true, false]);
    }
}

#[test]
fn the_way_that_a_lock_was_saved_makes_no_difference() {
    let value: serde_json::Value = serde_yaml::from_str(&sample()).unwrap();
    for text in [
        sample().replace('\n', "\r\n"),
        format!("\u{feff}{}", sample().trim_end()),
        format!("---\n{}---\n# The end.\n", sample()),
        sample().replace('\n', " # why\n"),
        sample().replace('\n', "\n\n# why\n"),
        sample().replace("docker.io/library/redis:7", "'docker.io/library/redis:7'"),
        sample().replace("true, started", "&yes true, started").replace("excluded: true", "excluded: *yes"),
        value.to_string(),
        serde_yaml::to_string(&value).unwrap().replace("- no\n", "- 'no'\n"),
    ] {
        assert_eq!(to_text(read(&text).unwrap().entries().unwrap()), sample(), "{text}");
    }
}

#[test]
fn a_lock_can_stand_inside_a_policy() {
    let text = format!("lock:\n  {}", sample().replace('\n', "\n  "));
    let documents = caulk_yaml::read(&Source::new("policy", text), Dialect::Kubectl).unwrap();
    let lock = Lock::read_inline(documents[0].root().get("lock")).unwrap();
    assert_eq!(to_text(lock.entries().unwrap()), sample());
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (right, wrong, saying) in [
        ("kind: ImageLock", "kind: Policy", ":2: this is not a lock"),
        ("images:", "image:", ":4: unknown key `image`; did you mean `images`?"),
        ("docker.io/library/redis:7", "redis:7", ":5: this name is not written in full; write `docker.io/library/"),
        ("sha256:0", "sha256:", ":6: `sha256:123"),
        ("uid: 0", "uid: 5", ":10: `uid` doesn't agree with `user`; "),
        ("uid: 999", "uid: -1", ":11: this number is out of range"),
        ("workingDir", "workDir", ":14: unknown key `workDir`; did you mean `workingDir`?"),
        ("workingDir: /data", "uid: 0", ":14: this key is repeated"),
        ("53/udp", "53/ftp", ":15: this is not a port"),
        ("    lacks: [linux/arm/v7]", "    excluded: true", ":5: an entry has `digest` with"),
        ("registry.example/private:latest", "docker.io/library/redis:7", ":23: this image has an entry already"),
        ("    platforms:", "<<<<<<< HEAD\n    platforms:", "settle the merge conflict"),
    ] {
        let error = read(&sample().replace(right, wrong)).and_then(|lock| lock.get("redis:7").map(drop)).unwrap_err();
        assert!(error.to_string().contains(saying), "{wrong}: {error}");
        assert_eq!(error.id(), "invalid-lock");
    }
}

#[test]
fn a_broken_entry_leaves_the_others_readable() {
    let broken = sample().replace("excluded: true", "excluded: maybe");
    for text in [format!("---\n{broken}"), broken] {
        let lock = read(&text).unwrap();
        assert!(matches!(lock.get("redis:7"), Ok(Lookup::Known(_))));
        assert!(lock.get("registry.example/private").is_err());
    }
}

#[test]
fn the_user_is_judged_as_the_kubelet_does() {
    for (user, uid, expected) in [
        ("", Some(0), RunsAs::Root),
        ("0:5", Some(0), RunsAs::Root),
        ("toor", Some(0), RunsAs::Root),
        ("65532:65532", Some(65532), RunsAs::Number(65532)),
        ("app:1000", Some(7), RunsAs::Name("app", 7)),
        ("ghost", None, RunsAs::Unknown("ghost")),
    ] {
        assert_eq!(Facts { user: user.into(), uid, ..Facts::default() }.runs_as(), expected);
    }
}
