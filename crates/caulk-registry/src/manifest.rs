//! From a reference to the config and the layers of each platform, through any indexes.

use std::collections::{BTreeMap, BTreeSet};

use caulk_engine::lock::Platform;
use caulk_k8s::{Digest, Image};
use caulk_yaml::words;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::client::Client;
use crate::failure::ReadFailure;
use crate::go_json;
use crate::limits::{DOCUMENT_BYTES, LAYER_BYTES, LAYERS, MANIFESTS};

const CONFIG_TYPES: [&str; 3] = [
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
    "application/octet-stream",
];

/// A manifest or an index. Its keys tell which, since old registries name no media type.
#[derive(Clone, Deserialize)]
pub struct Manifest {
    #[serde(rename = "schemaversion")]
    schema_version: u32,
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

#[derive(Clone, Deserialize)]
pub struct Descriptor {
    #[serde(default, rename = "mediatype")]
    media_type: String,
    pub digest: Digest,
    pub size: u64,
    platform: Option<BuiltFor>,
}

/// What an index or a config says that an image is built for.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct BuiltFor {
    os: String,
    architecture: String,
    variant: String,
}

/// How an image is run.
#[derive(Default, Deserialize)]
pub struct ImageConfig {
    pub user: Option<String>,
    pub env: Option<Vec<String>>,
    pub entrypoint: Option<Vec<String>>,
    pub cmd: Option<Vec<String>>,
    #[serde(rename = "workingdir")]
    pub working_dir: Option<String>,
    #[serde(rename = "exposedports")]
    pub exposed_ports: Option<BTreeMap<String, IgnoredAny>>,
    pub volumes: Option<BTreeMap<String, IgnoredAny>>,
    pub healthcheck: Option<Healthcheck>,
}

#[derive(Deserialize)]
pub struct Healthcheck {
    test: Option<Vec<String>>,
}

impl Healthcheck {
    /// Empty where it only takes back that of its base.
    pub fn command(&self) -> Vec<String> {
        match self.test.as_deref().unwrap_or_default() {
            [form, words @ ..] if form == "CMD" => words.into(),
            [form, script] if form == "CMD-SHELL" => vec!["/bin/sh".into(), "-c".into(), script.clone()],
            _ => Vec::new(),
        }
    }
}

#[derive(Deserialize)]
struct ConfigFile {
    #[serde(default)]
    os: String,
    #[serde(default)]
    architecture: String,
    config: Option<ImageConfig>,
}

/// An image, for one platform.
pub struct Build {
    pub config: ImageConfig,
    /// The lowest first.
    pub layers: Vec<Descriptor>,
}

impl Manifest {
    pub fn fetch(client: &Client, image: &Image) -> Result<(Self, Digest), ReadFailure> {
        let (bytes, digest) = client.manifest(image)?;
        match parse::<Self>(&bytes, "manifest")? {
            Self { schema_version: 1, .. } => {
                Err(ReadFailure::unusable("its manifest has schema 1, which containerd no longer pulls"))
            }
            manifest => Ok((manifest, digest)),
        }
    }

    fn image_config(&self) -> Option<&Descriptor> {
        self.config.as_ref().filter(|it| it.media_type.is_empty() || CONFIG_TYPES.contains(&it.media_type.as_str()))
    }
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, ReadFailure> {
    go_json::read(bytes).map_err(|fault| ReadFailure::unusable(format!("its {what} {fault}")))
}

/// Who tells a manifest's platform. A runtime believes an index, whatever the config says.
#[derive(Clone, Copy, PartialEq)]
enum PlatformFrom {
    Index,
    Config,
}

/// Looks through one image for its builds.
pub struct BuildFinder<'a> {
    client: &'a Client,
    image: &'a Image,
    fetched: usize,
    /// The platforms that were passed over.
    others: BTreeSet<String>,
}

impl<'a> BuildFinder<'a> {
    pub fn new(client: &'a Client, image: &'a Image) -> Self {
        Self { client, image, fetched: 0, others: BTreeSet::new() }
    }

    pub fn find(&mut self, manifest: &Manifest, platform: &Platform) -> Result<Option<Build>, ReadFailure> {
        self.find_below(manifest, platform, PlatformFrom::Config)
    }

    fn find_below(
        &mut self,
        manifest: &Manifest,
        platform: &Platform,
        told_by: PlatformFrom,
    ) -> Result<Option<Build>, ReadFailure> {
        let Some(entries) = &manifest.manifests else { return self.build(manifest, platform, told_by) };
        let mut candidates = Vec::new();
        for entry in entries.iter().filter(|entry| entry.is_manifest()) {
            let Some(built_for) = &entry.platform else {
                // Only its config can tell, so it is tried last.
                candidates.push((u32::MAX, entry));
                continue;
            };
            match built_for.distance(platform) {
                Some(distance) => candidates.push((distance, entry)),
                None => self.pass_over(built_for),
            }
        }
        candidates.sort_by_key(|(distance, _)| *distance);
        for (_, entry) in candidates {
            self.fetched += 1;
            if self.fetched > MANIFESTS {
                return Err(ReadFailure::unusable(format!("its index leads to more than {MANIFESTS} manifests")));
            }
            let (inner, _) = Manifest::fetch(self.client, &self.image.with_digest(Some(entry.digest.clone())))?;
            if inner.manifests.is_none() && inner.image_config().is_none() {
                continue;
            }
            let told_by = if entry.platform.is_some() { PlatformFrom::Index } else { PlatformFrom::Config };
            if let Some(build) = self.find_below(&inner, platform, told_by)? {
                return Ok(Some(build));
            }
        }
        Ok(None)
    }

    fn build(
        &mut self,
        manifest: &Manifest,
        platform: &Platform,
        told_by: PlatformFrom,
    ) -> Result<Option<Build>, ReadFailure> {
        let not_an_image = || ReadFailure::unusable("this is no container image, but some other artifact");
        let descriptor = manifest.image_config().ok_or_else(not_an_image)?;
        let size = descriptor.size.min(DOCUMENT_BYTES);
        let (bytes, _) = self.client.blob(self.image, &descriptor.digest, size)?.read_all()?;
        let ConfigFile { os, architecture, config } = parse(&bytes, "config")?;
        let built_for = BuiltFor { os, architecture, ..BuiltFor::default() };
        if told_by == PlatformFrom::Config
            && !built_for.architecture.is_empty()
            && built_for.distance(platform).is_none()
        {
            self.pass_over(&built_for);
            return Ok(None);
        }
        // Other systems have no /etc/passwd and no file capabilities, and keep some layers on other servers.
        let mut layers = manifest.layers.clone().filter(|_| platform.os() == "linux").unwrap_or_default();
        layers.retain(Descriptor::is_file_system);
        if layers.len() > LAYERS || layers.iter().any(|layer| layer.size > LAYER_BYTES) {
            return Err(ReadFailure::unusable(format!(
                "it has over {LAYERS} layers, or one over {} GiB",
                LAYER_BYTES >> 30
            )));
        }
        Ok(Some(Build { config: config.unwrap_or_default(), layers }))
    }

    fn pass_over(&mut self, built_for: &BuiltFor) {
        let name = format!("{}/{}/{}", built_for.os, built_for.architecture, built_for.variant);
        // An attestation is for `unknown/unknown`.
        if built_for.os != "unknown" {
            self.others.extend(name.trim_end_matches('/').parse().map(|it: Platform| it.to_string()));
        }
    }

    /// For an image that has none of the `wanted` platforms.
    pub fn nothing_for(&self, wanted: &BTreeSet<Platform>) -> ReadFailure {
        let message = format!("it isn't built for {}", words::list(wanted, 4));
        if self.others.is_empty() {
            return ReadFailure::unusable(message);
        }
        let help = "name the platform of its nodes with `--platform`, or record it as unknown with `--exclude`";
        ReadFailure::new(format!("{message}, only for {}", words::list(&self.others, 8)), help)
    }
}

impl Descriptor {
    /// A runtime unpacks no other layer, such as a signature or a model.
    fn is_file_system(&self) -> bool {
        const KINDS: [&str; 2] = ["application/vnd.oci.image.layer.", "application/vnd.docker.image.rootfs."];
        self.media_type.is_empty() || KINDS.iter().any(|kind| self.media_type.starts_with(kind))
    }

    /// An index may list things of other types.
    fn is_manifest(&self) -> bool {
        self.media_type.is_empty() || super::client::MANIFEST_TYPES.split(", ").any(|known| known == self.media_type)
    }
}

impl BuiltFor {
    /// How far this is from what a node of `platform` would choose first. `None` if it wouldn't run there.
    fn distance(&self, platform: &Platform) -> Option<u32> {
        /// Further than any variant that is older than the one wanted.
        const UNSTATED: u32 = 100;
        let architecture = usual_name(&self.architecture);
        if self.os != platform.os() || architecture != usual_name(platform.architecture()) {
            return None;
        }
        let usual = match architecture {
            "arm64" => 8,
            "arm" => 7,
            _ => 1,
        };
        let level = |variant: &str| variant.trim_start_matches('v').split('.').next()?.parse::<u32>().ok();
        let wanted = platform.variant().and_then(level);
        match (level(&self.variant), wanted.unwrap_or(usual)) {
            (None, wanted) => Some(if wanted == usual { 0 } else { UNSTATED }),
            (Some(own), wanted) if own <= wanted => Some(wanted - own),
            (Some(own), _) => wanted.is_none().then_some(UNSTATED.saturating_add(own)),
        }
    }
}

fn usual_name(architecture: &str) -> &str {
    match architecture {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_takes_the_newest_variant_that_it_can_run() {
        let offered = ["amd64/v3", "amd64/", "arm/v5", "arm/v6", "aarch64/v8", "riscv64/rva22"];
        for (wanted, expected) in [
            ("linux/amd64", Some("amd64/")),
            ("linux/amd64/v2", Some("amd64/")),
            ("linux/amd64/v4", Some("amd64/v3")),
            ("linux/arm", Some("arm/v6")),
            ("linux/arm/v5", Some("arm/v5")),
            ("linux/arm64", Some("aarch64/v8")),
            ("linux/riscv64", Some("riscv64/rva22")),
            ("windows/amd64", None),
        ] {
            let distances = offered.into_iter().filter_map(|name| {
                let (architecture, variant) = name.split_once('/').unwrap();
                let built_for =
                    BuiltFor { os: "linux".into(), architecture: architecture.into(), variant: variant.into() };
                Some((built_for.distance(&wanted.parse().unwrap())?, name))
            });
            assert_eq!(distances.min().map(|(_, name)| name), expected, "{wanted}");
        }
    }
}
