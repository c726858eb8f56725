use std::cell::Cell;
use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tar::{Builder, EntryType, Header};

use super::*;

const PASSWD: &str =
    "root:x:0:0::/root:/bin/sh\ntoor:x:0:0::/:\n#old:x:5:5::/:\napp:x:999:999::/data:\nping:x:7:7::/:\n";
const NET_BIND_SERVICE: u64 = 1 << 10;
const NET_RAW: u64 = 1 << 13;

struct Tar(Builder<Vec<u8>>);

fn tar() -> Tar {
    Tar(Builder::new(Vec::new()))
}

impl Tar {
    fn add(mut self, kind: EntryType, path: &str, owner: u64, text: &str) -> Self {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_uid(owner);
        header.set_mode(0o755);
        header.set_size(if kind.is_file() { text.len() as u64 } else { 0 });
        match kind {
            EntryType::Symlink | EntryType::Link => self.0.append_link(&mut header, path, text).unwrap(),
            _ => self.0.append_data(&mut header, path, text.as_bytes()).unwrap(),
        }
        self
    }

    fn file(self, path: &str, text: &str) -> Self {
        self.add(EntryType::Regular, path, 0, text)
    }

    fn folder(self, path: &str, owner: u64) -> Self {
        self.add(EntryType::Directory, path, owner, "")
    }

    fn symlink(self, path: &str, target: &str) -> Self {
        self.add(EntryType::Symlink, path, 0, target)
    }

    fn capable(mut self, path: &str, permitted: u64, is_effective: bool) -> Self {
        let words = [0x0200_0000 | u32::from(is_effective), permitted as u32, 0, (permitted >> 32) as u32, 0];
        let attribute = words.map(u32::to_le_bytes).concat();
        self.0.append_pax_extensions([("SCHILY.xattr.security.capability", &attribute[..])]).unwrap();
        self.file(path, "\x7fELF")
    }

    fn setuid(mut self, path: &str, mode: u32) -> Self {
        let mut header = Header::new_gnu();
        header.set_mode(mode);
        header.set_size(0);
        self.0.append_data(&mut header, path, &[][..]).unwrap();
        self
    }

    fn bytes(self) -> Vec<u8> {
        self.0.into_inner().unwrap()
    }
}

fn read(bytes: &[u8]) -> std::io::Result<Layer> {
    Layer::read(bytes, &Cell::new(0))
}

fn facts_of<const N: usize>(config: Value, layers: [Tar; N]) -> Facts {
    let layers = layers.map(|tar| read(&tar.bytes()).unwrap());
    facts(&crate::manifest::parse(config.to_string().as_bytes(), "config").unwrap(), &layers.each_ref())
}

fn uid_of<const N: usize>(user: &str, layers: [Tar; N]) -> Option<u32> {
    facts_of(json!({"User": user}), layers).uid
}

fn with_passwd() -> Tar {
    tar().file("etc/passwd", PASSWD)
}

#[test]
fn a_name_has_the_uid_of_its_first_line() {
    for (user, uid) in [("", Some(0)), ("toor", Some(0)), ("app:5", Some(999)), ("12:app", Some(12)), ("#old", None)] {
        assert_eq!(uid_of(user, [with_passwd()]), uid, "{user}");
    }
    assert_eq!(uid_of("app", [tar().file("./etc/passwd", "# Accounts\r\napp:x:1:1\r\napp:x:2:2")]), Some(1));
}

#[test]
fn upper_layers_replace_and_remove_what_lower_ones_have() {
    let own = "app:x:1:1::/:";
    assert_eq!(uid_of("app", [with_passwd(), tar().file("etc/passwd", own)]), Some(1));
    assert_eq!(uid_of("app", [with_passwd(), tar().file("etc/hosts", "")]), Some(999));
    for removal in ["etc/.wh.passwd", ".wh.etc", "etc/.wh..wh..opq", ".wh..wh..opq", "etc"] {
        assert_eq!(uid_of("app", [with_passwd(), tar().file(removal, "")]), None, "{removal}");
        assert_eq!(uid_of("app", [with_passwd(), tar().file(removal, ""), tar().folder("etc", 0)]), None, "{removal}");
        assert_eq!(uid_of("app", [with_passwd(), tar().file(removal, "").file("etc/passwd", own)]), Some(1));
    }
    for removal in ["etc/.wh.passwd", ".wh.etc", "etc/.wh..wh..opq"] {
        assert_eq!(uid_of("app", [with_passwd(), tar().file("etc/passwd", own).file(removal, "")]), Some(1));
    }
}

#[test]
fn links_are_followed_inside_the_image() {
    let long = format!("nix/{}/accounts", "x".repeat(200));
    let elsewhere = || tar().file(&long, PASSWD).file("usr/etc/passwd", PASSWD);
    assert_eq!(uid_of("app", [elsewhere(), tar().symlink("etc/passwd", &format!("/{long}"))]), Some(999));
    assert_eq!(uid_of("app", [elsewhere().symlink("etc/passwd", "../../../usr/etc/passwd")]), Some(999));
    assert_eq!(uid_of("app", [elsewhere().symlink("etc", "usr/etc")]), Some(999));
    assert_eq!(uid_of("app", [elsewhere().add(EntryType::Link, "etc/passwd", 0, &long)]), Some(999));
    let from_above = tar().add(EntryType::Link, "etc/passwd", 0, &long);
    assert_eq!(uid_of("app", [elsewhere(), from_above, tar().file(".wh.nix", "")]), Some(999));
    assert_eq!(uid_of("app", [tar().folder("real", 0).symlink("etc", "real").file("etc/passwd", PASSWD)]), Some(999));
    assert_eq!(uid_of("root", [tar().symlink("etc/passwd", "/etc/passwd")]), None);
}

#[test]
fn a_volume_holds_files_if_any_are_left_in_it() {
    let config = json!({"Volumes": {"/absent": {}, "emptied/": {}, "/empty": {}, "/full": {}, "/linked": {}}});
    let lower = tar().file("emptied/a", "").folder("empty", 0).folder("full/a", 0).symlink("linked", "full");
    let volumes = facts_of(config, [lower, tar().file("emptied/.wh.a", "")]).volumes;
    let found: Vec<_> = volumes.iter().map(|volume| (volume.path.as_str(), volume.has_files)).collect();
    assert_eq!(found, [("/absent", false), ("/emptied", false), ("/empty", false), ("/full", true), ("/linked", true)]);
}

#[test]
fn ports_are_sorted_and_ranges_spelt_out() {
    let config = json!({"ExposedPorts": {"8080": {}, "53/UDP": {}, "443/tcp": {}, "20-21/tcp": {}, "0": {}, "x": {}}});
    let ports = facts_of(config, []).ports;
    assert_eq!(caulk_yaml::words::list(ports, 9), "20/tcp, 21/tcp, 53/udp, 443/tcp, 8080/tcp");
}

#[test]
fn capabilities_are_read_whatever_bytes_their_mask_has() {
    let lower = tar().capable("a", 0x0a | 1 << 39, false).capable("b", NET_RAW, true).capable("c", NET_RAW, true);
    let lower = lower.add(EntryType::Link, "d", 0, "c").capable("e", 0, true);
    let programs = facts_of(json!({}), [lower, tar().file("b", "").file(".wh.c", "")]).file_capabilities;
    let found: Vec<_> = programs.iter().map(|it| (it.path.as_str(), it.capabilities.join(" "), it.effective)).collect();
    assert_eq!(found, [("/a", "DAC_OVERRIDE FOWNER BPF".into(), false), ("/d", "NET_RAW".into(), true)]);
}

/// An image with a capable server and a capable `ping`, whose `/start` is `script`.
fn started(config: Value, script: &str) -> Facts {
    let layer = with_passwd().symlink("bin", "usr/bin").file("usr/bin/tini", "").file("usr/bin/env", "");
    let layer = layer.capable("usr/bin/ping", NET_RAW, true).capable("opt/server-2", NET_BIND_SERVICE, true);
    let layer = layer.symlink("usr/bin/server", "/opt/server-2").file("lib.sh", "serve() { server; }");
    let layer = layer.file("start.py", "#!/usr/bin/env python3\nping = 1\n");
    facts_of(config, [layer.file("start", &format!("#!/usr/bin/env bash\n{script}\n"))])
}

#[test]
fn the_program_that_is_started_is_told_from_a_stray_one() {
    let by_script = || json!({"Entrypoint": ["/start"]});
    for (config, script) in [
        (json!({"Cmd": ["server", "ping"]}), ""),
        (json!({"Cmd": ["server-2"], "Env": ["PATH=/opt"]}), ""),
        (json!({"Entrypoint": [""], "Cmd": ["./server-2"], "WorkingDir": "/opt"}), ""),
        (json!({"Entrypoint": ["/bin/tini", "-g", "--"], "Cmd": ["env", "A=ping", "server"]}), ""),
        (json!({"Entrypoint": ["/own-init", "/bin/server"]}), ""),
        (json!({"Cmd": ["/bin/sh", "-ec", "echo ping && server"]}), ""),
        (json!({"Cmd": ["sh", "/start"]}), "server"),
        (json!({"Entrypoint": ["/start"], "Cmd": ["server"]}), "exec \"$@\""),
        (by_script(), "until cli ping; do sleep 1; done # ping\nA=1 exec \\\n  server"),
        (by_script(), "case $1 in\n  ping|x) echo 'no; ping' ;;\n  *) server ;;\nesac"),
        (by_script(), "cat <<-'END'\n\tping isn't run\n\tEND\nserver &"),
        (by_script(), "main() { exec \"${HOME_DIR}/server-2\"; }\nexport HOME_DIR=/opt"),
        (by_script(), ". /lib.sh; /start"),
        (by_script(), "n=$(( 1 << bits ))\nserver"),
        (by_script(), "cd /opt && exec tini -- ./server-2"),
        (by_script(), "exec \"$(dirname \"$0\")/server-2\""),
        (json!({"Entrypoint": ["/start.py"], "Cmd": ["server"]}), ""),
        (by_script(), "exec gosu ping server"),
        (by_script(), "exec setpriv --reuid ping --regid ping server"),
        (by_script(), "su ping -c 'server --fast'"),
    ] {
        let programs = started(config.clone(), script).file_capabilities;
        let found: Vec<_> = programs.iter().map(|program| (program.path.as_str(), program.started)).collect();
        assert_eq!(found, [("/opt/server-2", true), ("/usr/bin/ping", false)], "{config} {script}");
    }
}

#[test]
fn the_account_is_the_one_that_the_entrypoint_steps_down_to() {
    let account = |script| started(json!({"Entrypoint": ["tini", "--", "/start"]}), script).account;
    for script in [
        "if [ \"$1\" = 'x' -a \"$(id -u)\" = '0' ]; then\n\tfind . \\! -user app -exec chown app '{}' +\n\texec gosu app \"$0\" \"$@\"\nfi",
        "_main() {\n\tif [ \"$(id -u)\" = \"0\" ]; then\n\t\texec gosu app \"${BASH_SOURCE[0]}\" \"$@\"\n\tfi\n}",
        "set -- su-exec app:app \"$@\"",
        "DROP=\"/bin/setpriv --reuid app --regid app --clear-groups\"\nexec $DROP \\\n --nnp \"$0\" \"$@\"",
        "exec setpriv --reuid=app --regid=app --clear-groups -- \"$0\" \"$@\"",
        "exec chroot --userspec=999:0 / \"${@}\"",
        "exec runuser -u app -- \"$@\"",
        "exec su -s /bin/sh -c \"$*\" app",
        "exec su - app -c server",
        "user=${RUN_AS:-app}; [ -w . ] && exec /usr/local/bin/gosu \"$user\" \"$@\"",
        "gosu ping true\ngosu app server\ngosu root true",
    ] {
        assert_eq!(account(script), Some(Account { name: Some("app".into()), uid: 999 }), "{script}");
    }
    for script in ["# exec gosu app x", "echo gosu app", "gosu nobody x", "gosu toor x", "chroot --userspec=$U:$G / x"]
    {
        assert_eq!(account(script), None, "{script}");
    }
}

#[test]
fn otherwise_the_account_owns_a_volume_or_the_working_folder() {
    let account = |config| {
        let lower = with_passwd().folder("a", 0).folder("data", 999).folder("work", 1000);
        facts_of(config, [lower, tar().file("data/seed", "")]).account.map(|account| account.to_string())
    };
    assert_eq!(account(json!({"Volumes": {"/a": {}, "/data": {}}, "WorkingDir": "/work"})).unwrap(), "`app` (999)");
    assert_eq!(account(json!({"User": "toor", "WorkingDir": "/work"})).unwrap(), "UID 1000");
    assert_eq!(account(json!({"User": "5", "WorkingDir": "/work"})), None);
    assert_eq!(account(json!({"WorkingDir": "/a"})), None);
}

#[test]
fn a_layer_may_be_packed_in_pieces_or_left_unfinished() {
    let plain = tar().file("a", &"x".repeat(700)).file("etc/passwd", PASSWD).bytes();
    let gzip = |part: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(part).and_then(|()| encoder.finish()).unwrap()
    };
    let skippable = [0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9];
    let zstd = |part: &[u8]| [&skippable[..], &zstd::encode_all(part, 1).unwrap()].concat();
    let unfinished = plain[..2048 + PASSWD.len()].to_vec();
    for packed in [plain.chunks(600).flat_map(gzip).collect(), plain.chunks(600).flat_map(zstd).collect(), unfinished] {
        let config = ImageConfig { user: Some("app".into()), ..ImageConfig::default() };
        assert_eq!(facts(&config, &[&read(&packed).unwrap()]).uid, Some(999));
    }
    assert!(read(&[]).is_ok());
    assert!(read(&plain[..1000]).is_err());
    assert!(read(&[b'x'; 2000]).is_err());
}

#[test]
fn a_name_of_any_length_is_not_taken_into_memory() {
    assert!(read(&tar().file(&"x".repeat(2 << 20), "").bytes()).is_err());
}

fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_script_starts_a_program_that_it_does_not_name(
        script in r#"(su|sh|-c|gosu|setpriv|--regid|--reuid|env|\.|/start|a=|PATH=|\$a|\$\{a:-|\$@|<<|é|[ \n'"\\(){};#]| | ){0,40}"#,
    ) {
        let facts = started(json!({"Entrypoint": ["/start", "sh", "-c", script]}), &script);
        prop_assert_eq!(Vec::from_iter(facts.file_capabilities.iter().map(|it| it.started)), [false, false]);
    }

    #[test]
    fn a_damaged_layer_is_refused_or_gives_facts(at in 0..3072_usize, byte: u8) {
        let mut bytes = with_passwd().capable("a", NET_RAW, true).symlink("b", "a").bytes();
        bytes[at] = byte;
        if let Ok(layer) = read(&bytes) {
            prop_assert!(facts(&ImageConfig::default(), &[&layer]).file_capabilities.iter().all(|it| it.path == "/a"));
        }
    }
}

#[test]
fn a_setuid_program_counts_however_a_script_starts_it() {
    for (script, is_started) in [
        ("helper -q", true),
        ("eval $( helper -q )", true),
        (r#"eval "$(helper -q)""#, true),
        (r#"home="$(cd /; "/bin/helper" home)/app""#, true),
        (r#"echo "is `helper`""#, true),
        ("su app -c passwd; echo helper", false),
    ] {
        for mode in [0o4755, 0o2755] {
            let files = tar().setuid("bin/helper", mode).setuid("bin/su", mode).setuid("bin/passwd", mode);
            let facts = facts_of(json!({"Cmd": ["/init"]}), [files.file("init", &format!("#!/bin/sh\n{script}"))]);
            assert_eq!(facts.setuid, [SetuidProgram { path: "/bin/helper".into(), started: is_started }], "{script}");
        }
    }
    let execline = tar().file("init", "#!/bin/execlineb\n").setuid("bin/s6-overlay-preinit", 0o4755);
    assert!(facts_of(json!({"Entrypoint": ["/init"]}), [execline]).setuid[0].started);
    assert_eq!(facts_of(json!({}), [tar().setuid("bin/helper", 0o4755), tar().file("bin/helper", "")]).setuid, []);
}

#[test]
fn a_sandbox_shows_in_what_is_started_or_installed() {
    for (config, program, sign) in [
        (json!({"Cmd": ["server"]}), "unshare", None),
        (json!({"Cmd": ["sh", "-c", "exec unshare -U server"]}), "unshare", Some("unshare")),
        (json!({"Cmd": ["server"]}), "rootlesskit", Some("rootlesskit")),
        (json!({"Cmd": ["server"]}), "chromium", Some("chromium")),
        (json!({"Cmd": ["chromium", "--no-sandbox"]}), "chromium", None),
        (json!({"Env": ["BUILDAH_ISOLATION=chroot"]}), "server", Some("BUILDAH_ISOLATION")),
    ] {
        let facts = facts_of(config, [tar().file(&format!("bin/{program}"), "").setuid("bin/newuidmap", 0o4755)]);
        assert_eq!((facts.sandbox.as_deref(), facts.setuid[0].started), (sign, sign.is_some()), "{program}");
    }
}

#[test]
fn keys_are_read_in_any_case_and_paths_keep_theirs() {
    let facts = facts_of(json!({"user": "7", "WORKINGDIR": "/App", "volumes": {"/Data": {}}, "Cmd": null}), []);
    assert_eq!((facts.uid, &*facts.working_dir, &*facts.volumes[0].path), (Some(7), "/App", "/Data"));
}
