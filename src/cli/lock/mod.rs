//! `caulk lock`: adds the images of some renders to the lock.

mod file;
mod flags;
mod plan;
mod summary;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use caulk_engine::error::Error;
use caulk_engine::host::Input;
use caulk_engine::lock;
use caulk_engine::lock::{Entry, Known};
use caulk_engine::policy::{NamedLock, Policy};
use caulk_engine::report::terminal::Detail;
use caulk_engine::report::{Finding, Id, Report};
use caulk_k8s::Image;
use caulk_registry::limits::ENTRY_BYTES;
use caulk_registry::{Progress, ReadFailure, Wanted};
use caulk_yaml::words;
use file::LockEntries;
pub use flags::{LockFlags, RegistryFlags};
use plan::{LockPlan, Target, UsedImage};

use super::args::Options;
use super::console::Status;
use super::{console, inputs};

pub fn run(options: &Options, flags: &LockFlags) -> Result<Status, Error> {
    let given = options.policy()?;
    let input = inputs::read(&flags.paths(), &given)?;
    let Locked { path, before, entries, report } =
        add(&input, input.refine(given, &options.cluster())?, flags, options)?;
    console::save(&report, options)?;
    if !console::is_quiet(options) {
        console::print_styled(&summary::render(&path, &before, &entries))?;
    }
    // Each failure has a remedy of its own, so none is shown in brief.
    console::eprint_styled(&console::page(Detail::Verbose, &io::stderr()).render(&report));
    Ok(Status::of(&report, options))
}

pub struct Locked {
    path: PathBuf,
    before: LockEntries,
    entries: LockEntries,
    pub report: Report,
}

/// Reads the images of `input` that the lock of `policy` lacks, and saves it.
pub fn add(input: &Input, mut policy: Policy, flags: &LockFlags, options: &Options) -> Result<Locked, Error> {
    let path = lock_file(&policy)?;
    let lock = file::read(&path)?;
    policy.images.lock = Some(lock.clone());
    let (images, mut report) = input.images(&policy);

    let mut uses = Vec::new();
    for used in images.into_iter().filter(|used| used.is_pulled) {
        match UsedImage::of(&used.image, used.is_mounted, &policy.images) {
            Ok(used) => uses.push(used),
            Err(_) if flags.exclude.iter().any(|pattern| pattern.is_match(&used.image)) => {}
            Err(bad) => report.add(Finding::error(Id::ImageUnreadable, bad.message).help(bad.help)),
        }
    }
    let before = file::entries(&lock)?;
    let LockPlan { mut entries, targets, wanted } = LockPlan::new(&lock, &uses, flags)?;
    let results = read_with_progress(&wanted, flags, options);
    for ((Target { name, is_only_old }, wanted), result) in targets.into_iter().zip(&wanted).zip(results) {
        match result.and_then(|known| within_limit(&name, known)) {
            Ok(known) => _ = entries.insert(name, Some(known)),
            Err(failure) if is_only_old => {
                let what = described(&name, &wanted.source, &failure);
                let message = format!("{what}, so its entry stays without setuid programs and sandboxes");
                report.add(Finding::warning(Id::ImageUnreadable, message).help(failure.help));
            }
            Err(failure) => {
                report.add(
                    Finding::error(Id::ImageUnreadable, described(&name, &wanted.source, &failure)).help(failure.help),
                );
            }
        }
    }
    plan::keep_pinned(&mut entries, &lock, &uses)?;

    if entries != before || Status::of(&report, options) == Status::Done && !path.exists() {
        file::save(&path, &before, &entries)?;
    }
    Ok(Locked { path, before, entries, report })
}

fn lock_file(policy: &Policy) -> Result<PathBuf, Error> {
    match (policy.lock_file(), &policy.named_lock) {
        (None, Some(NamedLock::Inline(_))) => Err(Error::new(
            Id::InvalidCall,
            "the policy holds its lock, and caulk writes no policy",
            "keep the lock in a file too, name it with `--lock`, and copy it into the policy",
        )),
        (path, _) => Ok(path.cloned().unwrap_or_else(|| lock::DEFAULT_FILE.into())),
    }
}

fn read_with_progress(wanted: &[Wanted], flags: &LockFlags, options: &Options) -> Vec<Result<Known, ReadFailure>> {
    let bar = console::progress_bar("{spinner} reading {msg} {decimal_bytes} of {decimal_total_bytes}", options);
    bar.set_message("manifests:");
    bar.enable_steady_tick(Duration::from_millis(100));
    caulk_registry::read(wanted, flags.registries.plain_http.clone(), &|progress| match progress {
        Progress::Starts { layers, bytes } => {
            bar.set_length(bytes);
            bar.set_message(format!("{}:", words::count(layers, "layer")));
        }
        Progress::Received { bytes } => bar.inc(bytes),
    })
}

fn within_limit(name: &Image, known: Known) -> Result<Known, ReadFailure> {
    if lock::to_text([&Entry { name: name.clone(), known: Some(known.clone()) }]).len() > ENTRY_BYTES {
        return Err(ReadFailure::unusable(format!("its facts take more than {} MiB", ENTRY_BYTES >> 20)));
    }
    Ok(known)
}

fn described(name: &Image, source: &Image, failure: &ReadFailure) -> String {
    let from = if source.name() == name.name() { String::new() } else { format!(", from {}", source.name()) };
    format!("{name}{from}: {}", failure.message)
}
