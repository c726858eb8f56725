//! The flags of `caulk lock`. The comments on them are the text of `--help`.

use std::path::PathBuf;

use caulk_engine::error::Error;
use caulk_engine::lock::Platform;
use caulk_engine::report::Id;
use caulk_k8s::image;
use regex_lite::Regex;

#[derive(Clone, Default, clap::Args)]
pub struct RegistryFlags {
    /// Lock for this platform too; a new lock without any has linux/amd64
    #[arg(long, value_name = "OS/ARCH", value_delimiter = ',')]
    pub platform: Vec<Platform>,
    /// Reach this registry without TLS; every other is HTTPS
    #[arg(long, value_name = "HOST", value_parser = host)]
    pub plain_http: Vec<String>,
}

/// Those that only add what is missing.
impl From<RegistryFlags> for LockFlags {
    fn from(registries: RegistryFlags) -> Self {
        Self { registries, ..Self::default() }
    }
}

#[derive(Default, clap::Args)]
pub struct LockFlags {
    /// Files and folders; with none, or for `-`, standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pub registries: RegistryFlags,
    /// Resolve tags again: all, or those of the images that match
    #[arg(long, value_name = "REGEX", num_args = 0..=1, default_missing_value = "")]
    update: Option<String>,
    /// Drop the images that the input doesn't use, and with --platform the other platforms
    #[arg(long)]
    pub prune: bool,
    /// Record the images that match as deliberately unknown
    #[arg(long, value_name = "REGEX")]
    pub exclude: Vec<Regex>,
}

impl LockFlags {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.path_after_update().map(PathBuf::from).into_iter().chain(self.paths.clone()).collect()
    }

    /// Empty for every image.
    pub fn update(&self) -> Result<Option<Regex>, Error> {
        let pattern = if self.path_after_update().is_some() { Some("") } else { self.update.as_deref() };
        pattern.map(Regex::new).transpose().map_err(|cause| {
            Error::new(Id::InvalidCall, format!("`--update` takes a regular expression: {cause}"), "correct it")
        })
    }

    /// In `caulk lock --update render.yaml`, the word in the place of an expression is a path. No image is named so.
    fn path_after_update(&self) -> Option<&str> {
        let is_manifest = |word: &str| [".yaml", ".yml", ".json"].iter().any(|end| word.ends_with(end));
        self.update.as_deref().filter(|word| *word == "-" || is_manifest(word))
    }
}

fn host(text: &str) -> Result<String, &'static str> {
    if image::is_registry(text) { Ok(text.into()) } else { Err("write a host, with or without a port") }
}
