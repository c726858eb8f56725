//! Builds container images in memory, and runs `caulk lock` on renders that use them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{caulk, read, yaml};

const OCI: &str = "application/vnd.oci.image";

pub fn digest(bytes: &[u8]) -> String {
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes);
    hash.as_ref().iter().fold("sha256:".to_owned(), |text, byte| format!("{text}{byte:02x}"))
}

/// A gzipped layer with these files.
pub fn layer(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o755);
        archive.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&archive.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap()
}

/// A layer in which `app` has this UID.
pub fn accounts(uid: u32) -> Vec<u8> {
    layer(&[("etc/passwd", &format!("root:x:0:0::/:\napp:x:{uid}:{uid}::/:\n"))])
}

/// An image or an index: its descriptor, and every part of it by digest.
#[derive(Clone, Default)]
pub struct Image {
    pub descriptor: Value,
    pub parts: BTreeMap<String, Vec<u8>>,
}

impl Image {
    pub fn new(platform: &str, config: Value, layers: &[Vec<u8>]) -> Self {
        let (os, architecture) = platform.split_once('/').unwrap();
        let mut image = Self::default();
        let ids: Vec<_> = layers.iter().map(|layer| unpacked_digest(layer)).collect();
        let rootfs = json!({"type": "layers", "diff_ids": ids});
        let config = json!({"os": os, "architecture": architecture, "config": config, "rootfs": rootfs});
        let config = image.add("config.v1+json", config.to_string().as_bytes());
        let layers: Vec<_> = layers.iter().map(|layer| image.add("layer.v1.tar+gzip", layer)).collect();
        image.finish("manifest.v1+json", json!({"config": config, "layers": layers}));
        image.descriptor["platform"] = json!({"os": os, "architecture": architecture});
        image
    }

    /// For linux/amd64, running as `app` with this UID.
    pub fn of_app(uid: u32) -> Self {
        Self::new("linux/amd64", json!({"User": "app"}), &[accounts(uid)])
    }

    pub fn index(images: &[Self]) -> Self {
        let mut index = Self { parts: images.iter().flat_map(|it| it.parts.clone()).collect(), ..Self::default() };
        index.finish("index.v1+json", json!({"manifests": Vec::from_iter(images.iter().map(|it| &it.descriptor))}));
        index
    }

    /// What BuildKit lists beside an image. Its layer is no archive.
    pub fn attestation(&self) -> Self {
        let mut attestation = Self::new("unknown/unknown", json!({}), &[br#"{"_type": "statement"}"#.to_vec()]);
        attestation.descriptor["annotations"] =
            json!({"vnd.docker.reference.type": "attestation-manifest", "vnd.docker.reference.digest": self.digest()});
        attestation
    }

    /// With another manifest.
    pub fn edited(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut manifest = serde_json::from_slice(&self.parts[self.digest()]).unwrap();
        edit(&mut manifest);
        self.finish("manifest.v1+json", manifest);
        self
    }

    pub fn digest(&self) -> &str {
        self.descriptor["digest"].as_str().unwrap()
    }

    /// As an OCI layout, which crane and skopeo read.
    pub fn write(&self, folder: &Path) {
        std::fs::create_dir_all(folder.join("blobs/sha256")).unwrap();
        for (digest, bytes) in &self.parts {
            std::fs::write(folder.join("blobs").join(digest.replace(':', "/")), bytes).unwrap();
        }
        let index = json!({"schemaVersion": 2, "manifests": [self.descriptor]});
        std::fs::write(folder.join("index.json"), index.to_string()).unwrap();
        std::fs::write(folder.join("oci-layout"), r#"{"imageLayoutVersion": "1.0.0"}"#).unwrap();
    }

    fn add(&mut self, kind: &str, bytes: &[u8]) -> Value {
        self.parts.insert(digest(bytes), bytes.into());
        json!({"mediaType": format!("{OCI}.{kind}"), "digest": digest(bytes), "size": bytes.len()})
    }

    fn finish(&mut self, kind: &str, mut manifest: Value) {
        manifest["schemaVersion"] = 2.into();
        manifest["mediaType"] = format!("{OCI}.{kind}").into();
        self.descriptor = self.add(kind, manifest.to_string().as_bytes());
    }
}

fn unpacked_digest(layer: &[u8]) -> String {
    let mut unpacked = Vec::new();
    match std::io::copy(&mut flate2::read::GzDecoder::new(layer), &mut unpacked) {
        Ok(_) => digest(&unpacked),
        Err(_) => digest(layer),
    }
}

/// A pod with these images.
pub fn render(images: &[&str]) -> String {
    let containers = images.iter().enumerate().map(|(at, image)| json!({"name": format!("c{at}"), "image": image}));
    let spec = json!({"containers": Vec::from_iter(containers)});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "shop"}, "spec": spec}).to_string()
}

/// `caulk lock` in `home`, free of the logins, proxies and authorities of whoever runs the tests.
pub fn lock(home: &Path, args: &[&str]) -> Command {
    let mut command = caulk(&["lock"]);
    command.args(args).current_dir(home).env_clear().env("HOME", home).env("PATH", home.join("bin"));
    command.env("SSL_CERT_FILE", home.join("ca.crt"));
    command
}

/// The entry of `name` in the `caulk.lock` of `home`, or null.
pub fn locked(home: &Path, name: &str) -> Value {
    let lock = yaml(&read(home.join("caulk.lock")));
    lock["images"].as_array().unwrap().iter().find(|entry| entry["name"] == name).cloned().unwrap_or_default()
}
