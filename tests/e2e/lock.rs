//! `caulk lock` against the reference registry on loopback, beside crane and skopeo.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::image::{self, Image, accounts, layer, locked, render};
use crate::common::server::Process;
use crate::common::stub::{Reply, Stub};
use crate::common::{binary, eventually, folder, read, run};

/// `docker-registry`, with its images in `home`. Several can serve the same ones.
struct Registry {
    host: String,
    _process: Process,
}

impl Registry {
    fn start(home: &Path, has_tls: bool, auth: Option<Value>) -> Self {
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": "storage"}},
            "http": {"addr": "127.0.0.1:0"},
        });
        if has_tls {
            config["http"]["tls"] = json!({"certificate": "tls.crt", "key": "tls.key"});
        }
        if let Some(auth) = auth {
            config["auth"] = auth;
        }
        let own = TempDir::new_in(home).unwrap().keep();
        std::fs::write(own.join("config"), config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        command
            .arg("serve")
            .arg(own.join("config"))
            .current_dir(home)
            .stdout(File::create(own.join("access")).unwrap());
        let process = Process(command.stderr(File::create(own.join("log")).unwrap()).spawn().expect("docker-registry"));
        let host = eventually("the registry", || {
            let log = read(own.join("log"));
            Some(log.split_once("listening on ")?.1.split_once([',', '"'])?.0.to_owned())
        });
        Self { host, _process: process }
    }
}

/// Runs `script` in `home`, with crane and without the settings of whoever runs the tests.
fn shell(home: &Path, script: &str) -> String {
    let tools = std::env::var("CAULK_TOOLS").expect("run these tests with scripts/e2e");
    let mut command = Command::new("bash");
    command.args(["-e", "-o", "pipefail", "-c", script]).current_dir(home).env_clear().env("HOME", home);
    command
        .env("PATH", format!("{tools}/crane/bin:/usr/sbin:/usr/bin:/sbin:/bin"))
        .env("SSL_CERT_FILE", home.join("ca.crt"));
    run(&mut command, "").ok().trim().to_owned()
}

fn push(home: &Path, image: &Image, name: &str) {
    image.write(&home.join("layout"));
    shell(home, &format!("crane push layout {name}"));
}

/// Writes `ca.crt`, and `tls.crt` and `tls.key` for `name`. With `is_own_authority`, the two certificates are one.
fn write_certificates(home: &Path, name: &str, is_own_authority: bool, last_year: i32) {
    let authority = |mut params: rcgen::CertificateParams| {
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        params
    };
    let mut params = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    let (key, other_key) = (rcgen::KeyPair::generate().unwrap(), rcgen::KeyPair::generate().unwrap());
    let (own, trusted) = if is_own_authority {
        let both = authority(params).self_signed(&key).unwrap().pem();
        (both.clone(), both)
    } else {
        let issuer = rcgen::CertifiedIssuer::self_signed(authority(Default::default()), other_key).unwrap();
        (params.signed_by(&key, &issuer).unwrap().pem(), issuer.pem())
    };
    for (file, text) in [("tls.crt", own), ("tls.key", key.serialize_pem()), ("ca.crt", trusted)] {
        std::fs::write(home.join(file), text).unwrap();
    }
}

fn server(platform: &str, uid: u32) -> Image {
    let config = json!({
        "User": "app:5", "Entrypoint": ["/server"], "Cmd": ["--for", platform], "WorkingDir": "/srv",
        "ExposedPorts": {"53/udp": {}, "8080/tcp": {}}, "Volumes": {"/data": {}}, "Env": ["KEY=hunter2"],
    });
    Image::new(platform, config, &[accounts(1), layer(&[("server", platform)]), accounts(uid)])
}

/// Holds the entry of `name` to what crane reads from the same registry.
#[track_caller]
fn agrees_with_crane(home: &Path, name: &str, platforms: &[&str]) {
    let entry = locked(home, name);
    assert_eq!(entry["digest"], shell(home, &format!("crane digest {name}")));
    assert_eq!(Vec::from_iter(entry["platforms"].as_object().unwrap().keys()), platforms);
    for platform in platforms {
        let crane = |command: &str| shell(home, &format!("crane --platform {platform} {command}"));
        let file: Value = serde_json::from_str(&crane(&format!("config {name}"))).unwrap();
        let (facts, config) = (&entry["platforms"][platform], &file["config"]);
        for (ours, theirs) in
            [("user", "User"), ("entrypoint", "Entrypoint"), ("command", "Cmd"), ("workingDir", "WorkingDir")]
        {
            assert_eq!(facts[ours], config[theirs], "{name} {ours}");
        }
        let keys = |field: &str| Value::from_iter(config[field].as_object().unwrap().keys().cloned());
        assert_eq!((&facts["ports"], &facts["volumes"][0]["path"]), (&keys("ExposedPorts"), &keys("Volumes")[0]));
        let uid = crane(&format!("export {name} files.tar; tar -xOf files.tar etc/passwd | grep ^app: | cut -d: -f3"));
        assert_eq!(facts["uid"].to_string(), uid);
    }
}

#[test]
fn every_format_agrees_with_crane_over_tls_with_a_password() {
    let folder = folder(&[]);
    let home = folder.path();
    write_certificates(home, "127.0.0.1", false, 3000);
    shell(home, "htpasswd -cbB -C 4 users me hunter2");
    let registry = Registry::start(home, true, Some(json!({"htpasswd": {"realm": "test", "path": "users"}})));
    let [index, zstd, docker, single] =
        ["index", "zstd", "docker", "single"].map(|it| format!("{}/shop/{it}:1", registry.host));
    run(&mut image::lock(home, &[]), render(&[&index])).fails(1, "denies access without a login");

    shell(home, &format!("crane auth login {} --username me --password hunter2", registry.host));
    let (amd, arm) = (server("linux/amd64", 100), server("linux/arm64", 200));
    let copy = "skopeo --insecure-policy copy --all";
    push(home, &Image::index(&[amd.clone(), arm.clone()]), &index);
    shell(home, &format!("{copy} --format v2s2 oci:layout docker://{docker}"));
    // From a layout to a layout, since skopeo would reuse the layers that the registry has.
    shell(home, &format!("{copy} --dest-compress-format zstd oci:layout oci:packed; crane push packed {zstd}"));
    push(home, &Image::index(&[amd.attestation(), arm.attestation(), arm, amd.clone()]), &index);
    push(home, &amd, &single);
    assert!(shell(home, &format!("crane manifest --platform linux/amd64 {zstd}")).contains("tar+zstd"));
    assert!(shell(home, &format!("crane manifest {docker}")).contains("manifest.list.v2"));

    let both = ["linux/amd64", "linux/arm64"];
    let images = render(&[&index, &zstd, &docker, &single]);
    run(&mut image::lock(home, &["--platform", both[0], "--platform", both[1]]), &images).ok();
    for name in [&index, &zstd, &docker] {
        agrees_with_crane(home, name, &both);
    }
    agrees_with_crane(home, &single, &both[..1]);
    assert!(!read(home.join("caulk.lock")).contains("hunter2"));

    push(home, &server("linux/amd64", 300), &single);
    assert!(run(&mut image::lock(home, &["--update"]), &images).ok().ends_with("4 images: 1 changed\n"));
    agrees_with_crane(home, &single, &both[..1]);
}

#[test]
fn a_certificate_must_be_trusted_current_and_for_the_host() {
    for (name, is_own_authority, last_year, is_in_store, is_accepted) in [
        ("127.0.0.1", true, 3000, true, true),
        ("127.0.0.1", true, 3000, false, false),
        ("127.0.0.1", true, 2000, true, false),
        ("other.example", true, 3000, true, false),
        ("127.0.0.1", false, 3000, false, false),
        ("other.example", false, 3000, true, false),
    ] {
        let folder = folder(&[]);
        let home = folder.path();
        write_certificates(home, name, is_own_authority, last_year);
        let registry = Registry::start(home, true, None);
        if !is_in_store {
            write_certificates(home, name, is_own_authority, last_year);
        }
        let ran = run(&mut image::lock(home, &[]), render(&[&format!("{}/absent:1", registry.host)]));
        ran.fails(1, if is_accepted { "has no such image" } else { "is not trusted" });
    }
}

/// Runs `caulk lock` where `folder` has only what `home` has under the same name.
fn lock_with_own(folder: &str, home: &Path, flags: &str, images: &[&str]) -> String {
    std::fs::write(home.join("pod.json"), render(images)).unwrap();
    let script = format!("mount --bind .{folder} {folder}; exec {} lock {flags} pod.json", binary());
    shell(home, &format!("unshare --map-root-user --mount sh -ec '{script}'"))
}

#[test]
fn a_private_authority_counts_beside_the_systems_whatever_its_curve_and_hash() {
    let (public, private) = (folder(&[]), folder(&[]));
    write_certificates(public.path(), "127.0.0.1", false, 3000);
    let issue = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-521 -sha512 -nodes -keyout ca.key -out ca.crt -subj /CN=ca
        openssl req -x509 -CA ca.crt -CAkey ca.key -newkey rsa:2048 -sha512 -nodes -keyout tls.key -out tls.crt -subj /CN=own \
          -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    shell(
        private.path(),
        &format!("{issue}\ninstall -D {} etc/ssl/certs/public.pem", public.path().join("ca.crt").display()),
    );
    let registries = [&public, &private].map(|home| (home.path(), Registry::start(home.path(), true, None)));
    let names = registries.each_ref().map(|(home, registry)| {
        let name = format!("{}/app:1", registry.host);
        push(home, &Image::of_app(1), &name);
        name
    });
    let said = lock_with_own("/etc/ssl/certs", private.path(), "", &[&names[0], &names[1]]);
    assert!(said.ends_with("2 added"), "{said}");
}

#[test]
fn podmans_login_is_found_without_a_runtime_folder() {
    let registry = Stub::start();
    let name = registry.push("a:1", &Image::of_app(1));
    registry.behave(|request, reply| match request.authorization() {
        Some("Basic bWU6bWU=") => reply,
        _ => Reply::new(401, "").with("WWW-Authenticate", "Basic realm=\"stub\""),
    });
    let home = folder(&[(
        "run/containers/0/auth.json",
        &json!({"auths": {&registry.host: {"auth": "bWU6bWU="}}}).to_string(),
    )]);
    lock_with_own("/run", home.path(), "--plain-http 127.0.0.1", &[&name]);
    assert_eq!(locked(home.path(), &name)["platforms"]["linux/amd64"]["uid"], 1);
}

#[test]
fn a_cache_that_is_silent_at_first_is_asked_again() {
    let (registry, home) = (Stub::start(), folder(&[]));
    let (name, mut silence) = (registry.push("a:1", &Image::of_app(1)), Duration::from_secs(35));
    registry.behave(move |_, reply| match reply.body == accounts(1) {
        true => Reply { delay: std::mem::take(&mut silence), ..reply },
        false => reply,
    });
    run(&mut image::lock(home.path(), &["--plain-http", "127.0.0.1"]), render(&[&name])).ok();
    assert_eq!(registry.requests().iter().filter(|it| it.path.ends_with(&image::digest(&accounts(1)))).count(), 2);
}

/// Lets anyone pull `public`, and `me:hunter2` pull `private` too. It signs with the key of `signer.crt`.
fn token_server(home: &Path) -> Stub {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let signer = rcgen::CertificateParams::default().self_signed(&pair).unwrap();
    std::fs::write(home.join("signer.crt"), signer.pem()).unwrap();
    let (algorithm, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
    let key = EcdsaKeyPair::from_pkcs8(algorithm, &pair.serialize_der()).unwrap();
    let header = json!({"typ": "JWT", "alg": "ES256", "x5c": [BASE64_STANDARD.encode(signer.der())]});
    let stub = Stub::start();
    stub.behave(move |request, _| {
        let is_known = request.authorization() == Some("Basic bWU6aHVudGVyMg==");
        let allowed = ["public", "private"].into_iter().filter(|name| is_known || *name == "public");
        let asked =
            allowed.filter(|name| request.path.ends_with(&format!("service=shop&scope=repository%3A{name}%3Apull")));
        let access = Vec::from_iter(asked.map(|name| json!({"type": "repository", "name": name, "actions": ["pull"]})));
        let claims = json!({"iss": "test", "aud": "shop", "exp": u32::MAX, "access": access});
        let signed = [&header, &claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = BASE64_URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap());
        Reply::new(200, json!({"token": format!("{signed}.{signature}")}).to_string())
    });
    stub
}

#[test]
fn tokens_are_fetched_with_and_without_a_login() {
    let folder = folder(&[]);
    let home = folder.path();
    let open = Registry::start(home, false, None);
    for name in ["public", "private"] {
        push(home, &Image::of_app(7), &format!("{}/{name}:1", open.host));
    }
    write_certificates(home, "127.0.0.1", false, 3000);
    let tokens = token_server(home);
    let realm = format!("http://{}/token", tokens.host);
    let auth = json!({"token": {"realm": realm, "service": "shop", "issuer": "test", "rootcertbundle": "signer.crt"}});
    let registry = Registry::start(home, true, Some(auth));
    let [public, private] = ["public", "private"].map(|name| format!("{}/{name}:1", registry.host));
    let lock = |args: &[&str]| run(&mut image::lock(home, args), render(&[&public, &private]));

    lock(&[]).fails(1, &format!("sends caulk to {} without TLS", tokens.host));
    assert!(tokens.requests().is_empty());

    lock(&["--plain-http", &tokens.host]).fails(1, &format!("{private}: {} denies access", registry.host));
    assert_eq!(locked(home, &public)["digest"], Image::of_app(7).digest());

    shell(home, &format!("crane auth login {} --username me --password hunter2", registry.host));
    lock(&["--plain-http", &tokens.host]).ok();
    assert_eq!(locked(home, &private)["platforms"]["linux/amd64"]["uid"], 7);
}

#[test]
fn layers_are_read_as_gnu_tar_and_setcap_make_them() {
    let folder = folder(&[("root/etc/passwd", "app:x:70:70::/:\n")]);
    let home = folder.path();
    let registry = Registry::start(home, false, None);
    let long = "n".repeat(150);
    let fill = format!(
        "cd root; mkdir bin {long}; install -d -o 3000000 data; truncate --size 1G sparse
        for at in $(seq 1 9); do echo x | dd of=sparse bs=1M seek=$at conv=notrunc status=none; done
        cp /bin/true {long}/server; setcap cap_dac_override,cap_fowner=+ep {long}/server; ln -s /{long}/server bin/server
        cp /bin/true bin/ping; setcap cap_net_raw,cap_bpf=+p bin/ping; ln bin/ping bin/ping6"
    );
    shell(home, &fill);
    let config = json!({"Cmd": ["server"], "Volumes": {"/data": {}}});
    let pack = |format: &str| {
        shell(home, &format!("tar --sparse --sort=name {format} -C root -czf layer.tgz ."));
        let name = format!("{}/app:{}", registry.host, format.len());
        push(
            home,
            &Image::new("linux/amd64", config.clone(), &[std::fs::read(home.join("layer.tgz")).unwrap()]),
            &name,
        );
        name
    };
    let (gnu, pax) = (pack("--format=gnu"), pack("--format=pax --xattrs --xattrs-include=security.capability"));

    std::fs::write(home.join("render.yaml"), render(&[&gnu, &pax])).unwrap();
    let command = format!("{} lock --plain-http {} render.yaml", binary(), registry.host);
    let shown = shell(home, &format!("TERM=xterm script --quiet --return --command '{command}' /dev/null"));
    assert!(shown.contains("reading ") && shown.contains("\r\x1b[2K"), "a terminal shows progress: {shown}");

    let ping = |path| json!({"path": path, "capabilities": ["NET_RAW", "BPF"], "effective": false, "started": false});
    let server = json!({"path": format!("/{long}/server"), "capabilities": ["DAC_OVERRIDE", "FOWNER"], "effective": true, "started": true});
    let facts = |name| locked(home, name)["platforms"]["linux/amd64"].clone();
    assert_eq!(facts(&pax)["fileCapabilities"], json!([ping("/bin/ping"), ping("/bin/ping6"), server]));
    for name in [&gnu, &pax] {
        assert_eq!(facts(name)["account"], json!({"uid": 3_000_000}));
    }
}
