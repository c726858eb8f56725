//! What an image is, from its config and the files in its layers.

mod archive;
mod capabilities;
mod files;
mod layer;
mod passwd;
mod shell;
mod startup;
mod step_down;
#[cfg(test)]
mod tests;
mod unpack;

use std::collections::BTreeSet;

pub use layer::Layer;

pub use super::manifest::ImageConfig;
use crate::lock::{Account, CapableProgram, Facts, Port, RunsAs, Volume};
use files::{ImageFiles, clean};
use passwd::Passwd;
use startup::Startup;

/// `layers` has the lowest first.
pub fn facts(config: &ImageConfig, layers: &[&Layer]) -> Facts {
    let files = ImageFiles::new(layers);
    let passwd = Passwd(files.file("/etc/passwd").map_or("", |file| file.text));
    let volumes: BTreeSet<_> = config.volumes.iter().flatten().map(|(path, _)| clean(path)).collect();
    let mut facts = Facts {
        user: config.user.clone().unwrap_or_default(),
        // `[""]` is how a Dockerfile takes back the entrypoint of its base.
        entrypoint: config.entrypoint.clone().filter(|words| *words != [""]).unwrap_or_default(),
        command: config.cmd.clone().unwrap_or_default(),
        working_dir: config.working_dir.clone().unwrap_or_default(),
        ports: ports(config),
        volumes: volumes.into_iter().map(|path| Volume { has_files: files.has_anything_at(&path), path }).collect(),
        ..Facts::default()
    };
    facts.uid = facts.written_uid().or_else(|| passwd.uid_of(facts.user_name()));

    let command = [&facts.entrypoint[..], &facts.command].concat();
    let startup = Startup::follow(files, &command, config.env.as_deref().unwrap_or_default(), &facts.working_dir);
    if facts.runs_as() == RunsAs::Root {
        facts.account = account(&facts, &startup.users, files, passwd);
    }
    for program in files.capable_programs() {
        facts.file_capabilities.extend(program.capabilities.map(|own| CapableProgram {
            started: startup.runs(&program.path),
            path: program.path,
            capabilities: own.names().map(String::from).collect(),
            effective: own.is_effective,
        }));
    }
    facts
}

/// The user that the entrypoint changes to last, or else the owner of a volume or of the working folder.
fn account(facts: &Facts, users: &[String], files: ImageFiles<'_>, passwd: Passwd<'_>) -> Option<Account> {
    let by_uid = |uid| Account { name: passwd.name_of(uid).map(String::from), uid };
    let by_name = |name: &String| Some(Account { uid: passwd.uid_of(name)?, name: Some(name.clone()) });
    let stepped_to = users.iter().rev().filter_map(|user| user.parse().ok().map(by_uid).or_else(|| by_name(user)));
    let folders = facts.volumes.iter().map(|volume| &volume.path).chain([&facts.working_dir]);
    let owners = folders.filter_map(|path| files.owner_of_folder(path)).map(by_uid);
    // Kubernetes takes no higher UID.
    stepped_to.chain(owners).find(|account| (1..=i32::MAX.unsigned_abs()).contains(&account.uid))
}

/// Docker spells a range out, and other builders leave it as `8000-8010/tcp`.
fn ports(config: &ImageConfig) -> Vec<Port> {
    /// As many as there are, so that ranges which overlap take no longer than that.
    const MOST: usize = 3 << 16;
    let range = |written: &str| {
        let (first, last) = written.split_once('-').unwrap_or((written.split('/').next()?, written));
        let last: Port = last.parse().ok()?;
        Some((first.parse::<u16>().ok()?.max(1)..=last.number).map(move |number| Port { number, ..last }))
    };
    let ranges = config.exposed_ports.iter().flatten().filter_map(|(written, _)| range(written));
    Vec::from_iter(BTreeSet::from_iter(ranges.flatten().take(MOST)))
}
