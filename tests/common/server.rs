//! `caulk serve` on loopback, with a certificate of its own.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Child;

use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::{caulk, eventually, folder, read};

/// Writes `tls.crt` and `tls.key` for 127.0.0.1, and returns the certificate.
pub fn write_certificate(folder: &Path) -> String {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    std::fs::write(folder.join("tls.key"), made.signing_key.serialize_pem()).unwrap();
    std::fs::write(folder.join("tls.crt"), made.cert.pem()).unwrap();
    made.cert.pem()
}

/// A client that trusts one certificate, and goes through no proxy.
pub fn client(certificate: &str) -> ureq::Agent {
    let roots = RootCerts::new_with_certs(&[Certificate::from_pem(certificate.as_bytes()).unwrap()]);
    let tls = TlsConfig::builder().root_certs(roots).build();
    ureq::Agent::config_builder().tls_config(tls).proxy(None).http_status_as_error(false).build().into()
}

/// A program that is killed when this is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Server {
    pub process: Process,
    pub folder: TempDir,
    pub certificate: String,
    pub url: String,
    pub client: ureq::Agent,
}

impl Server {
    pub fn start(policy: &str) -> Self {
        Self::start_in(folder(&[("policy.yaml", policy)]), "policy.yaml", &[])
    }

    pub fn start_in(folder: TempDir, config: &str, flags: &[&str]) -> Self {
        let certificate = write_certificate(folder.path());
        let mut command =
            caulk(&["serve", "--listen", "127.0.0.1:0", "--tls-cert", "tls.crt", "--tls-key", "tls.key", "-c", config]);
        let log = folder.path().join("log");
        let mut process =
            Process(command.args(flags).current_dir(&folder).stderr(File::create(&log).unwrap()).spawn().unwrap());
        let url = eventually("the server", || {
            assert!(process.0.try_wait().unwrap().is_none(), "{}", read(&log));
            Some(read(&log).split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        });
        Self { process, client: client(&certificate), folder, certificate, url }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn log(&self) -> String {
        read(self.path("log"))
    }

    /// The most memory that the server has held so far, in MB.
    pub fn peak_memory(&self) -> u64 {
        let status = read(format!("/proc/{}/status", self.process.0.id()));
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        kibibytes.unwrap().parse::<u64>().unwrap() * 1024 / 1_000_000
    }

    pub fn post(&self, route: &str, body: &[u8]) -> (u16, String) {
        let mut response = self.client.post(format!("{}{route}", self.url)).send(body).unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    /// The `response` to a review of `request`.
    pub fn review(&self, route: &str, request: &Value) -> Value {
        let (status, body) = self.post(route, review(request).as_bytes());
        assert_eq!(status, 200, "{body}");
        serde_json::from_str::<Value>(&body).unwrap()["response"].take()
    }
}

pub fn review(request: &Value) -> String {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string()
}

/// The request to create `object`, or with `old` to update it.
pub fn request(object: &Value, old: Option<&Value>) -> Value {
    json!({
        "uid": "1",
        "kind": {"group": "", "version": "v1", "kind": object["kind"]},
        "resource": {"group": "", "version": "v1", "resource": "objects"},
        "namespace": "shop",
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
        "userInfo": {},
        "object": object,
        "oldObject": old,
    })
}
