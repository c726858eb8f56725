//! `caulk diff`: what would change in each object, and why.

use std::fmt::Write;
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use caulk_engine::error::Error;
use caulk_engine::host::Run;
use caulk_engine::report;
use caulk_engine::report::terminal::Page;
use caulk_engine::report::{Change, Id, Listing};
use caulk_k8s::Resource;
use caulk_yaml::words;
use similar::{ChangeTag, TextDiff};

use super::args::Options;
use super::console::Status;
use super::{console, inputs, table};

const HEADING: Style = Style::new().bold();
const REASON: Style = AnsiColor::Yellow.on_default();
const HUNK: Style = AnsiColor::Cyan.on_default();

const PRINTED_AT_A_TIME: usize = 64 * 1024;

pub fn run(options: &Options, paths: &[PathBuf]) -> Result<Status, Error> {
    let (input, policy) = inputs::with_policy(paths, options)?;
    let mut run = input.filter(&policy, Listing::Everything);
    let status = Status::of(&run.report, options);
    let page = console::page(options.detail(), &std::io::stdout());

    let mut changes: Vec<&Change> = run.report.changes.iter().collect();
    changes.sort_by_key(|change| change.object);
    console::save(&run.report, options)?;
    let mut text = String::new();
    for of_object in changes.chunk_by(|a, b| a.object == b.object) {
        write_object(&mut text, &run, of_object, page)?;
        if text.len() > PRINTED_AT_A_TIME {
            console::print_styled(&std::mem::take(&mut text))?;
        }
    }
    console::print_styled(&text)?;
    // The table has these, beside the workloads that don't restart.
    run.report.findings.retain(|finding| finding.id != Id::PodsRestart);
    console::show(&run.report, options, status);
    console::print_styled(&table::render(&run, page))?;
    Ok(status)
}

fn write_object(out: &mut String, run: &Run<'_>, changes: &[&Change], page: Page) -> Result<(), Error> {
    let id = changes[0].object;
    let object = &run.release.objects[id];
    let (before, after) = run.texts(id)?;
    let mut line = |style: Style, text: &str| _ = writeln!(out, "{style}{}{style:#}", words::printable(text));

    for cause in changes.chunk_by(|a, b| a.cause.reads_like(&b.cause)) {
        let what = report::fields(cause.iter().copied());
        let why = format!("{what}: {} ({})", cause[0].cause.reason, cause[0].cause.origin());
        page.wrap(&why, "# ".len(), 2).lines().for_each(|part| line(REASON, &format!("# {part}")));
    }
    let name = |value: &caulk_yaml::Value| {
        if value.is_null() { "/dev/null".into() } else { Resource::of(value).to_string() }
    };
    line(HEADING, &format!("--- {}", name(&object.original)));
    line(HEADING, &format!("+++ {}", name(&object.value)));

    let template = run.template_of(id).map(|template| format!(" {template}")).unwrap_or_default();
    let diff = TextDiff::from_lines(before.as_str(), after.as_str());
    for (at, hunk) in diff.unified_diff().context_radius(3).iter_hunks().enumerate() {
        line(HUNK, &format!("{}{}", hunk.header(), if at == 0 { &template } else { "" }));
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Equal => Style::new(),
                ChangeTag::Delete => AnsiColor::Red.on_default(),
                ChangeTag::Insert => AnsiColor::Green.on_default(),
            };
            line(style, &format!("{}{}", change.tag(), change.value().trim_end_matches(['\n', '\r'])));
        }
    }
    out.push('\n');
    Ok(())
}
