//! Names the text that gets piped in with manifests, or in their place.

use std::sync::Arc;

use caulk_k8s::resource::SOURCE_COMMENT;
use caulk_yaml::{Document, Location, Source};

use crate::error::Error;
use crate::report::{Finding, Id};

/// What the filter writes when it fails. No YAML can start with `@`, so a caller that overlooks the exit status
/// refuses this, where it would take nothing at all for a release with no objects.
pub const FAILURE_LINE: &str = "@caulk failed, and wrote no manifests; its messages say why";

struct Foreign {
    /// How its lines start.
    starts: &'static [&'static str],
    what: &'static str,
    help: &'static str,
}

/// What stands among the manifests, so that those around it would be misread even where all of it parses.
const MIXED_IN: [Foreign; 3] = [
    Foreign {
        starts: &[FAILURE_LINE],
        what: "an earlier run of caulk failed, and wrote this line in the place of the manifests",
        help: "read that run's messages, and mend what they name",
    },
    Foreign {
        starts: &["LAST DEPLOYED: ", "MANIFEST:", "COMPUTED VALUES:", "NOTES:"],
        what: "this is Helm's account of a release, as `helm install --dry-run` prints it, and not only manifests",
        help: "use `helm template`, or `helm get manifest` for a release that is installed",
    },
    Foreign {
        starts: &["```", "~~~"],
        what: "this is a Markdown code fence",
        help: "pass only the lines between the fences; `sed '/^```/d'` drops the fences",
    },
];

/// What comes before the first `---`, and leaves the manifests whole.
const AHEAD: [Foreign; 3] = [
    Foreign {
        starts: &["Pulled: ", "Digest: "],
        what: "Helm prints these lines when it pulls a chart from a registry",
        help: "run `helm pull` first and `helm template` on its file, or drop them with `sed '/^Pulled: /d; /^Digest: /d'`",
    },
    Foreign {
        starts: &["Hang tight ", "Getting updates ", "Saving ", "Downloading ", "Deleting outdated charts"],
        what: "Helm prints these lines when it fetches a chart's dependencies",
        help: "run `helm dependency build` first, and `helm template` without `--dependency-update`",
    },
    Foreign {
        starts: &["Error: ", "WARNING: ", "level=", "coalesce.go:", "install.go:", "walk.go:"],
        what: "this is a message that Helm or another program wrote to standard error",
        help: "pipe only standard output into caulk, without `2>&1` or `|&`",
    },
];

/// The first line of `text` that is one of `kinds`, with its place in `source`.
fn find<'a>(
    kinds: &'a [Foreign],
    source: &Arc<Source>,
    within: std::ops::Range<usize>,
) -> Option<(&'a Foreign, Location)> {
    let mut start = within.start;
    for line in source.text[within].split_inclusive('\n') {
        if let Some(kind) = kinds.iter().find(|kind| kind.starts.iter().any(|known| line.starts_with(known))) {
            return Some((kind, Location { source: source.clone(), span: start..start + line.trim_end().len() }));
        }
        start += line.len();
    }
    None
}

impl Foreign {
    fn error(&self, location: Location) -> Error {
        Error::new(Id::InvalidInput, self.what, self.help).located(location)
    }
}

/// `error`, or what lies behind it if that is foreign text.
pub fn explain(error: Error, at: &Location) -> Error {
    let source = &at.source;
    let line_end = source.text[at.span.start..].find('\n').map_or(source.text.len(), |length| at.span.start + length);
    let first_marker = source.text.find("\n---").unwrap_or(source.text.len());
    let ahead = || find(&AHEAD, source, 0..first_marker).filter(|_| at.span.start <= first_marker);
    if let Some((kind, location)) = find(&MIXED_IN, source, 0..line_end).or_else(ahead) {
        return kind.error(location);
    }
    // Rendered manifests hold braces too, in alert rules and dashboards, but Helm has marked those as rendered.
    let mut nearby = source.text[..line_end].lines().rev().take(2);
    if nearby.any(|line| line.contains("{{")) && !source.text.contains(SOURCE_COMMENT) {
        let (what, help) = ("this is a template that hasn't been rendered", "pipe `helm template CHART` in");
        return Error::new(Id::InvalidInput, what, help).located(at.clone());
    }
    error
}

pub fn of_yaml(error: caulk_yaml::Error) -> Error {
    let location = error.location.clone();
    explain(Error::of_yaml(Id::InvalidInput, error), &location)
}

/// Refuses a document without a kind that shows foreign text to be mixed in.
pub fn check(document: &Document) -> Result<(), Error> {
    let whole = document.whole();
    find(&MIXED_IN, &whole.source, whole.span).map_or(Ok(()), |(kind, location)| Err(kind.error(location)))
}

/// The warning for a document without a kind that is foreign text.
pub fn warning(document: &Document) -> Option<Finding> {
    let whole = document.whole();
    let (kind, location) = find(&AHEAD, &whole.source, whole.span)?;
    let message = format!("{}; it is no object, and passes through as it is", kind.what);
    Some(Finding::warning(Id::KindMissing, message).help(kind.help).located(location))
}
