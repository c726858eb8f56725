//! `caulk images`: each image once, as the chart names it and as the pods will pull it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use caulk_engine::error::Error;
use caulk_engine::images::{Images, Knowledge};
use caulk_engine::pipeline::ImageUse;
use caulk_engine::report::{Finding, Id};
use caulk_k8s::Image;
use caulk_yaml::words;
use serde::Serialize;

use super::args::{ListFormat, Options};
use super::console::Status;
use super::{console, inputs};

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct ListedImage {
    /// As the chart names it.
    chart: String,
    /// What to copy to the mirror: the image after `images`.
    source: String,
    /// As the pods will pull it.
    pulled: String,
}

pub fn run(options: &Options, paths: &[PathBuf], format: ListFormat) -> Result<Status, Error> {
    let (input, policy) = inputs::with_policy(paths, options)?;
    let (uses, mut report) = input.images(&policy);
    let mut rows = BTreeSet::new();
    for used in uses {
        report.findings.extend(remark(&used, &policy.images, format));
        rows.insert(ListedImage { chart: used.image, source: used.replaced, pulled: used.pulled });
    }

    let status = Status::of(&report, options);
    console::save(&report, options)?;
    if status == Status::Done {
        print(&rows, format)?;
    }
    console::show(&report, options, status);
    Ok(status)
}

fn print(rows: &BTreeSet<ListedImage>, format: ListFormat) -> Result<Status, Error> {
    if format == ListFormat::Json {
        return console::print_json(rows);
    }
    // A chart must not be able to forge a column or a line for the script that reads these.
    let cell = |text: &str| words::printable(text).replace('\t', "\\t");
    let lines: Vec<_> = rows.iter().map(|row| format!("{}\t{}\n", cell(&row.chart), cell(&row.pulled))).collect();
    console::print_all(&lines)
}

fn remark(used: &ImageUse, images: &Images, format: ListFormat) -> Option<Finding> {
    if !used.is_pulled {
        return None;
    }
    let source = &used.replaced;
    match images.knowledge(&used.image) {
        Knowledge::Missing if images.pins_digests && !source.contains('@') => {
            // A mirror is filled before `caulk lock` can ask it.
            return Some(Finding::note(Id::ImageUnlocked, format!("{source} has no pin, as it is not in the lock")));
        }
        Knowledge::Broken(finding) => return Some(finding),
        _ => {}
    }
    let version = |image: &str| image.parse::<Image>().ok().map(|image| image.version().to_owned());
    if format != ListFormat::Text || version(source) == version(&used.image) {
        return None;
    }
    let message = format!("`images` replaces {} with {source}, so the first column is not what to copy", used.image);
    Some(Finding::note(Id::ImageNotMoved, message).help("copy from `source` in `caulk images --format json`"))
}
