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

mod checks;
#[doc(hidden)]
pub mod cli;
mod decode;
mod error;
mod existing;
mod files;
#[cfg(any(feature = "fuzzing", all(test, feature = "registry")))]
#[doc(hidden)]
pub mod fuzzing;
mod host;
mod images;
mod k8s;
mod limits;
mod lock;
mod parallel;
mod patch;
#[cfg_attr(not(feature = "serve"), allow(dead_code, reason = "only the webhook mends and judges apart"))]
mod pipeline;
mod policy;
#[cfg(feature = "registry")]
mod registry;
mod release;
mod report;
mod rules;
mod secrets;
mod source;
mod surroundings;
mod target;
mod trial;
mod value;
mod words;
mod yaml;

pub use error::Error;
use files::Purpose;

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
    let policy = input.complete(given, &k8s::Cluster::default())?;
    let run = input.filter(&policy, report::Listing::Everything);
    match run.report.findings.iter().find(|finding| finding.severity == report::Severity::Error) {
        Some(finding) => Err(finding.clone().into()),
        None => Ok(Filtered { manifests: run.output()?.concat(), report: serde_json::json!(run.report) }),
    }
}
