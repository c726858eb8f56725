//! `caulk lock`, against stub registries on loopback. Every image here names one of them.

mod faults;
mod logins;
mod merging;
mod public;

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::image::{self, render};
use crate::common::stub::Stub;
use crate::common::{Ran, folder, read, run};

/// A user with an empty home folder, and a registry.
struct Scene {
    home: TempDir,
    registry: Stub,
}

impl Scene {
    fn new() -> Self {
        Self { home: folder(&[]), registry: Stub::start() }
    }

    fn command(&self, args: &[&str]) -> Command {
        image::lock(self.home.path(), &[&["--plain-http", &self.registry.host], args].concat())
    }

    fn lock(&self, args: &[&str], images: &[&str]) -> Ran {
        run(&mut self.command(args), render(images))
    }

    fn entry(&self, name: &str) -> Value {
        image::locked(self.home.path(), name)
    }

    fn uid(&self, name: &str) -> Value {
        self.entry(name)["platforms"]["linux/amd64"]["uid"].clone()
    }

    fn text(&self) -> String {
        read(self.home.path().join("caulk.lock"))
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// The requests since the last call, such as `HEAD /v2/a/manifests/1`.
    fn requests(&self) -> Vec<String> {
        self.registry.requests().iter().map(|request| format!("{} {}", request.method, request.path)).collect()
    }
}
