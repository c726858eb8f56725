//! What an image is, from its config and the files in its layers.

mod archive;
mod capabilities;
mod files;
mod layer;
mod passwd;
mod sandbox;
mod shell;
mod startup;
#[cfg(test)]
mod tests;
mod unpack;

use std::collections::BTreeSet;

use caulk_engine::lock::{Account, CapableProgram, Facts, Port, RunsAs, SetuidProgram, Volume};
use files::{File, ImageFiles, clean};
pub use layer::Layer;
use passwd::Passwd;
use startup::Startup;

pub use super::manifest::ImageConfig;

/// Setuid programs that distributions ship for people at a terminal. An entrypoint calls them only if it is root already.
const OF_BASE_IMAGES: &str = "bbsuid busybox.suid chage chfn chsh expiry gpasswd mount newgrp pam_extrausers_chkpwd \
    pam_timestamp_check passwd sg su umount unix_chkpwd userhelper utempter wall write";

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
        healthcheck: config.healthcheck.as_ref().map(|check| check.command()).unwrap_or_default(),
        working_dir: config.working_dir.clone().unwrap_or_default(),
        ports: ports(config),
        volumes: volumes.into_iter().map(|path| Volume { has_files: files.has_anything_at(&path), path }).collect(),
        ..Facts::default()
    };
    facts.uid = facts.written_uid().or_else(|| passwd.uid_of(facts.user_name()));

    let command = [&facts.entrypoint[..], &facts.command].concat();
    let env = config.env.as_deref().unwrap_or_default();
    let mut startup = Startup::follow(files, &command, env, &facts.working_dir);
    if facts.runs_as() == RunsAs::Root {
        facts.account = account(&facts, &startup.users, files, passwd);
    }
    let programs = files.privileged_programs();
    facts.sandbox = sandbox::sign(&mut startup, &command, env, &programs);
    for File { path, rights, .. } in programs {
        let name = shell::base_name(&path);
        let started = startup.runs(&path) || facts.sandbox.is_some() && sandbox::HELPERS.contains(&name)
            // Its second version starts with a script that is no shell's.
            || name.starts_with("s6-overlay-") && startup.runs("/init");
        if rights.is_setuid && !OF_BASE_IMAGES.split(' ').any(|known| known == name) {
            facts.setuid.push(SetuidProgram { path: path.clone(), started });
        }
        facts.file_capabilities.extend(rights.capabilities.map(|own| CapableProgram {
            path,
            capabilities: own.names().map(String::from).collect(),
            effective: own.is_effective,
            started,
        }));
    }
    facts
}

/// The user that the entrypoint changes to last, or else the owner of a volume or of the working folder.
fn account(facts: &Facts, users: &[String], files: ImageFiles<'_>, passwd: Passwd<'_>) -> Option<Account> {
    let by_uid = |uid| Account { name: passwd.name_of(uid).map(String::from), uid };
    // Kubernetes takes no higher UID.
    let is_usable = |uid: &u32| (1..=i32::MAX.unsigned_abs()).contains(uid);
    for user in users.iter().rev() {
        let account = match user.parse() {
            Ok(uid) => Some(by_uid(uid)),
            Err(_) => passwd.uid_of(user).map(|uid| Account { name: Some(user.clone()), uid }),
        };
        if let Some(account) = account
            && is_usable(&account.uid)
        {
            return Some(account);
        }
    }
    let folders = facts.volumes.iter().map(|volume| &volume.path).chain([&facts.working_dir]);
    folders.filter_map(|path| files.owner_of_folder(path)).find(is_usable).map(by_uid)
}

/// Docker spells a range out, and other builders leave it as `8000-8010/tcp`.
fn ports(config: &ImageConfig) -> Vec<Port> {
    /// As many as there are, so that ranges which overlap take no longer than that.
    const MOST: usize = 3 << 16;
    let ranges = config.exposed_ports.iter().flatten().filter_map(|(written, _)| ports_in(written));
    let sorted: BTreeSet<Port> = ranges.flatten().take(MOST).collect();
    sorted.into_iter().collect()
}

/// Reads `80`, `80/tcp` or `8000-8010/tcp`.
fn ports_in(written: &str) -> Option<impl Iterator<Item = Port>> {
    let (first, last) = match written.split_once('-') {
        Some(ends) => ends,
        None => (written.split('/').next()?, written),
    };
    let (first, last): (u16, Port) = (first.parse().ok()?, last.parse().ok()?);
    Some((first.max(1)..=last.number).map(move |number| Port { number, ..last }))
}
