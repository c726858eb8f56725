//! `caulk export`: writes the result as patches, for a host that can't run caulk.

use std::fs;
use std::path::{Path, PathBuf};

use caulk_engine::error::Error;
use caulk_engine::export::flux::HelmRelease;
use caulk_engine::export::{self, Export, NOTICE, OBJECTS_FILE};
use caulk_engine::files::Purpose;
use caulk_engine::report::{Finding, Id};
use caulk_yaml::{Text, words};
use clap::{ValueEnum, ValueHint};
use similar::TextDiff;

use super::args::Options;
use super::console::{self, Status};
use super::{inputs, saving};

const KUSTOMIZATION: &str = "kustomization.yaml";

#[derive(clap::Args)]
pub struct ExportFlags {
    /// Files and folders; with none, or for `-`, standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to write
    #[arg(long, value_name = "HOST")]
    to: Host,
    /// The Component's folder, or the file that has the HelmRelease
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    output: PathBuf,
    /// Write nothing, show what would change, and exit with 1 if anything would
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Host {
    /// A kustomize Component, which Argo CD and Fleet take too
    Kustomize,
    /// A post-renderer in a HelmRelease
    Flux,
}

/// A file that caulk owns or edits. `None` where there is none.
struct File {
    path: PathBuf,
    old: Option<String>,
    new: Option<String>,
}

pub fn run(options: &Options, flags: &ExportFlags) -> Result<Status, Error> {
    let release = (flags.to == Host::Flux)
        .then(|| HelmRelease::read(Purpose::Manifests.read_file(&flags.output)?))
        .transpose()?;
    let given = options.policy()?;
    let mut input = inputs::read(&flags.paths, &given)?;
    if input.items().is_empty() {
        let help = "check the command that renders the chart; with `set -o pipefail` its failure shows";
        return Err(Error::new(Id::InvalidInput, "the input holds no object, so nothing is exported", help));
    }
    let (mut cluster, mut as_rendered) = (options.cluster(), Vec::new());
    if let Some(release) = &release {
        cluster.namespace = namespace(release, cluster.namespace)?;
        if let Some(patched) = release.after_earlier_renderers(&input, &given)? {
            as_rendered = std::mem::replace(&mut input, patched).items().iter().map(|item| item.object()).collect();
        }
        if release.withholds_hooks() {
            input.withhold_hooks();
        }
    }
    inputs::install(&mut input, &flags.paths, options)?;
    let policy = input.complete(given, &cluster)?;
    let (mut run, export) = export::export(&input, &policy, &as_rendered);

    if let Some(export) = export.filter(|_| Status::of(&run.report, options) == Status::Done) {
        let mut files = match &release {
            Some(release) => {
                let new = release.with(&export, policy.cluster.namespace.as_deref())?;
                vec![File { path: flags.output.clone(), old: Some(release.text().into()), new: Some(new) }]
            }
            None => component(&flags.output, &export)?,
        };
        files.retain(File::differs);
        if !flags.check {
            write(&files)?;
        } else if !files.is_empty() {
            console::print(&String::from_iter(files.iter().map(File::diff)))?;
            run.report.add(Finding::error(Id::ExportStale, format!("{} is stale", flags.output.display())));
        }
    }
    let status = Status::of(&run.report, options);
    console::save(&run.report, options)?;
    console::show(&run.report, options, status);
    std::mem::forget(run);
    Ok(status)
}

fn namespace(release: &HelmRelease, given: Option<Text>) -> Result<Option<Text>, Error> {
    match (release.namespace(), given) {
        (Some(own), Some(given)) if *own != given => Err(Error::new(
            Id::InvalidCall,
            format!("the HelmRelease installs into `{own}`, and `--namespace` says `{given}`"),
            "render the chart for the HelmRelease's namespace, and leave the flag out",
        )),
        (own, given) => Ok(own.cloned().or(given)),
    }
}

/// In the order in which they are written: a kustomization never names a file that isn't there yet.
fn component(folder: &Path, export: &Export) -> Result<Vec<File>, Error> {
    let refuse = |message: String| {
        Error::new(Id::InvalidCall, message, "name a new folder with `--output`, or one that caulk has written")
    };
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect),
    };
    let (kustomization, objects) = export.component();
    let mut files = [(OBJECTS_FILE, objects), (KUSTOMIZATION, Some(kustomization))].map(|(name, new)| File {
        path: folder.join(name),
        old: None,
        new,
    });
    for entry in entries.map_err(|cause| refuse(format!("can't read the folder {}: {cause}", folder.display())))? {
        if saving::is_draft(&entry.path()) {
            continue;
        }
        let own = files.iter_mut().find(|file| file.path == entry.path());
        let text = own.as_ref().and_then(|file| fs::read_to_string(&file.path).ok());
        match own.zip(text.filter(|text| text.trim_start_matches('\u{feff}').starts_with(NOTICE))) {
            Some((file, text)) => file.old = Some(text),
            None => return Err(refuse(format!("{} is not a file that caulk wrote", entry.path().display()))),
        }
    }
    Ok(files.into())
}

fn write(files: &[File]) -> Result<(), Error> {
    let failure = |path: &Path, cause| {
        Error::new(Id::InvalidCall, format!("can't write {}: {cause}", path.display()), "check the path")
    };
    let new: Vec<_> = files.iter().filter_map(|file| Some((file.path.as_path(), file.new.as_deref()?))).collect();
    if let Some(folder) = new.first().and_then(|(path, _)| path.parent()) {
        fs::create_dir_all(folder).map_err(|cause| failure(folder, cause))?;
    }
    saving::replace_all(&new)?;
    files
        .iter()
        .filter(|file| file.new.is_none())
        .try_for_each(|file| fs::remove_file(&file.path).map_err(|cause| failure(&file.path, cause)))
}

impl File {
    /// Git or an editor may have changed how its lines end.
    fn sides(&self) -> [String; 2] {
        [&self.old, &self.new].map(|text| {
            text.iter()
                .flat_map(|text| text.trim_start_matches('\u{feff}').lines())
                .flat_map(|line| [line, "\n"])
                .collect()
        })
    }

    fn differs(&self) -> bool {
        let [old, new] = self.sides();
        old != new
    }

    /// With no lines around the changes, as those of a HelmRelease may be its values.
    fn diff(&self) -> String {
        let ([old, new], name) = (self.sides(), self.path.to_string_lossy());
        let diff =
            TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(old.as_str(), new.as_str());
        diff.unified_diff()
            .context_radius(0)
            .header(&name, &name)
            .to_string()
            .lines()
            .map(|line| words::printable(line) + "\n")
            .collect()
    }
}
