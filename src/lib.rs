//! caulk fills the gaps in other people's Helm charts: Pod Security settings, probes, disruption budgets and more.
//!
//! The product is the `caulk` command. For programs, [`filter`] does its main job:
//!
//! ```
//! let policy = "
//! apiVersion: caulk.dev/v1
//! kind: Policy
//! spec:
//!   rules:
//!     - tolerations: [{key: pool, operator: Exists}]
//! ";
//! let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers: [{name: web, image: web}] # kept\n";
//!
//! let mended = caulk::filter(pod, Some(policy))?;
//! assert_eq!(mended.manifests, format!("{pod}  tolerations:\n    - key: pool\n      operator: Exists\n"));
//! assert_eq!(mended.report["changes"][0]["path"], "spec.tolerations");
//! # Ok::<(), caulk::Error>(())
//! ```

#[cfg(any(feature = "fuzzing", test))]
#[doc(hidden)]
pub mod fuzzing;

use caulk_engine::files::Purpose;
use caulk_engine::{host, policy, report};

/// A bad policy or input, or a finding that forbids any output. It shows as what, where, and what to do.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] caulk_engine::error::Error);

impl Error {
    /// The id of the finding, as `caulk explain` lists them.
    pub fn id(&self) -> &'static str {
        self.0.id()
    }
}

/// What [`filter`] makes of its input.
#[derive(Debug)]
#[non_exhaustive]
pub struct Filtered {
    /// The mended manifests, in the form that they came in.
    pub manifests: String,
    /// The findings and changes, as `caulk --report` writes them.
    pub report: serde_json::Value,
}

/// Mends a manifest stream or a ResourceList by a policy, or without one by the built-in policy.
///
/// # Errors
///
/// If the manifests or the policy can't be read, or with the first finding that is an error.
pub fn filter(manifests: &str, policy: Option<&str>) -> Result<Filtered, Error> {
    let mut given = policy::Policy::default();
    if let Some(text) = policy {
        given.add_source(&Purpose::Policy.read("policy", text.as_bytes())?, std::path::Path::new(""))?;
    }
    let input = host::Input::read(&[Purpose::Manifests.read("manifests", manifests.as_bytes())?], &given)?;
    let policy = input.complete(given, &caulk_k8s::Cluster::default())?;
    let run = input.filter(&policy, report::Listing::Everything);
    match run.report.findings.iter().find(|finding| finding.severity == report::Severity::Error) {
        Some(finding) => Err(Error(finding.clone().into())),
        None => Ok(Filtered { manifests: run.output()?.concat(), report: serde_json::json!(run.report) }),
    }
}
