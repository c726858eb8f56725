//! Says the result of a run as kustomize's patches, for hosts that can't run caulk.
//!
//! A patch that no longer fits its chart usually applies all the same, and does the wrong thing. So each one starts with
//! *guards*, and a `census` finds the objects that no patch knows. Either fails the host's build.

mod census;
pub mod flux;
mod guards;
mod operations;
mod patches;
mod secrecy;
mod target;

use std::fmt::Write;

use caulk_yaml::{Value, inline, to_yaml, words};
pub use patches::export;

/// On each object that the export knows, while its patches run.
const KNOWN: &str = "caulk.dev/exported";
/// What each file and each part of one starts with that caulk writes anew.
pub const NOTICE: &str = "# Written by `caulk export`";
const ABOUT: &str = ". Don't edit it; export again.\n\
    # Lines with `stale` change nothing. They fail the build once the chart differs.\n";
/// Beside a Component's kustomization.
pub const OBJECTS_FILE: &str = "objects.yaml";

pub struct Export {
    pub patches: Vec<Patch>,
    /// Those that the chart doesn't have.
    pub objects: Vec<Value>,
}

/// An item of kustomize's `patches`.
pub struct Patch {
    /// Its lines, without `#`.
    pub comment: Vec<String>,
    pub target: Value,
    pub text: String,
}

impl Export {
    /// As the items of a list in the first column.
    fn patches_text(&self) -> String {
        let mut text = String::new();
        for patch in &self.patches {
            patch.comment.iter().for_each(|line| _ = writeln!(text, "# {}", words::printable(line)));
            _ = write!(
                text,
                "- target: {}\n  patch: |\n{}",
                inline(&patch.target),
                textwrap::indent(&patch.text, "    ")
            );
        }
        text
    }

    /// The `kustomization.yaml` of a Component, and [`OBJECTS_FILE`] if it needs one.
    pub fn component(&self) -> (String, Option<String>) {
        let resources = if self.objects.is_empty() { String::new() } else { format!("resources: [{OBJECTS_FILE}]\n") };
        let patches = textwrap::indent(&self.patches_text(), "  ");
        let opening = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n";
        let objects =
            self.objects.iter().fold(format!("{NOTICE}.\n"), |text, object| text + "---\n" + &to_yaml(object));
        (
            format!("{NOTICE}{ABOUT}{opening}{resources}patches:\n{patches}"),
            (!self.objects.is_empty()).then_some(objects),
        )
    }
}
