//! Commands and flags. The comments here are the text of `--help`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand, ValueEnum, ValueHint};

use crate::error::Error;
use crate::k8s::{Cluster, Version, names};
use crate::report::terminal::Detail;
use crate::report::{Id, Severity};
use crate::value::Text;
use crate::words;

const EXAMPLES: &str = "\
Examples:
  helm template web ./chart | caulk diff            see what would change
  helm template web ./chart | caulk init - > p.yaml start a policy
  helm template web ./chart | caulk -c p.yaml       mend a render
  helm install web ./chart --post-renderer caulk \\
    --post-renderer-args --config=p.yaml            mend an install

Exit status: 0 done; 1 findings, or gaps for `check`; 2 a bad call, policy or
input.";

/// Fills the gaps in other people's Helm charts.
///
/// With no command, caulk reads manifests or a KRM ResourceList from standard
/// input, mends every workload, and writes the same form to standard output.
#[derive(Parser)]
#[command(name = "caulk", version, after_help = EXAMPLES, verbatim_doc_comment, max_term_width = 100)]
pub struct Args {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(clap::Args)]
pub struct Options {
    /// A policy, or a mounted ConfigMap; later ones refine earlier ones
    #[arg(short, long, global = true, env = "CAULK_CONFIG", value_name = "FILE", value_hint = ValueHint::AnyPath)]
    config: Vec<OsString>,
    /// Where objects without a namespace will land; never written onto them
    #[arg(short, long, global = true, value_name = "NS", value_parser = names::namespace)]
    namespace: Option<Text>,
    /// The cluster's version, such as 1.34 (the default) or v1.34.3-eks-1
    #[arg(long, global = true, value_name = "VERSION")]
    kube_version: Option<Version>,
    /// Write findings and changes to this file as JSON, on failure too
    #[arg(long, global = true, env = "CAULK_REPORT", value_name = "FILE", value_hint = ValueHint::FilePath)]
    report: Option<OsString>,
    /// The severity that makes the run fail
    #[arg(long, global = true, value_name = "LEVEL", default_value = "error")]
    fail_on: FailOn,
    /// Show only what makes the run fail
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Show every finding in full
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
}

/// An environment variable that is set but empty counts as unset.
impl Options {
    pub fn configs(&self) -> Vec<PathBuf> {
        self.config
            .iter()
            .filter(|path| !path.is_empty() || !is_from_environment("CAULK_CONFIG"))
            .map(PathBuf::from)
            .collect()
    }

    pub fn report(&self) -> Option<PathBuf> {
        self.report.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    pub fn cluster(&self) -> Cluster {
        Cluster { stated_version: self.kube_version, namespace: self.namespace.clone() }
    }

    pub fn fail_on(&self) -> Severity {
        match self.fail_on {
            FailOn::Error => Severity::Error,
            FailOn::Warning => Severity::Warning,
        }
    }

    pub fn detail(&self) -> Detail {
        match (self.quiet, self.verbose) {
            (true, _) => Detail::Only(self.fail_on()),
            (_, true) => Detail::Verbose,
            _ => Detail::Summary,
        }
    }
}

/// `--config "$UNSET"` must stay an error, or the built-in policy would take the user's place in silence.
fn is_from_environment(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value.is_empty())
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge manifests as they stand, and change nothing
    #[command(
        after_help = "Examples:\n  helm template web ./chart | caulk check\n  caulk check -c policy.yaml --format sarif manifests/"
    )]
    Check {
        /// Files and folders; with none, or for `-`, standard input
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// How to write the findings
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Show what would change, and why
    #[command(
        after_help = "Examples:\n  helm template web ./chart | caulk diff -c policy.yaml\n  caulk diff manifests/"
    )]
    Diff {
        /// Files and folders; with none, or for `-`, standard input
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Write a starter policy, fitted to a render if given one
    #[command(
        after_help = "Examples:\n  helm template web ./chart | caulk init - > policy.yaml\n  caulk init > policy.yaml"
    )]
    Init {
        /// Files and folders, or `-` for standard input; with none, the built-in policy
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Say why a finding matters and how to fix it
    Explain {
        /// The id of a finding; without it, a list of all
        id: Option<String>,
    },
    /// Print the JSON Schema of a policy, for editors
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the Helm 4 plugin that runs this binary
    #[command(after_help = "Example:\n  caulk helm-plugin ~/caulk-plugin && helm plugin install ~/caulk-plugin")]
    HelmPlugin {
        /// The folder to write it to
        dir: PathBuf,
    },
    /// Apply the policy at admission, as an HTTPS webhook
    #[cfg(feature = "serve")]
    #[command(
        after_help = "Example:\n  caulk serve --listen 0.0.0.0:8443 --tls-cert tls.crt --tls-key tls.key -c policy.yaml"
    )]
    Serve(Server),
    #[command(external_subcommand)]
    Stray(Vec<OsString>),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

#[cfg(feature = "serve")]
#[derive(Clone, clap::Args)]
pub struct Server {
    /// The address and port to listen on, such as 0.0.0.0:8443
    #[arg(long, value_name = "ADDR")]
    pub listen: std::net::SocketAddr,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE")]
    pub tls_cert: PathBuf,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE")]
    pub tls_key: PathBuf,
}

/// The filter takes no file: `--post-renderer-args policy.yaml` would replace a release with its policy.
pub fn stray(words: &[OsString]) -> Error {
    let word = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    let command = Args::command();
    let help = match words::closest(&word, command.get_subcommands().map(clap::Command::get_name)) {
        Some(name) if !word.contains(['.', '/']) => format!("did you mean `caulk {name}`?"),
        _ => format!("for a policy, write `--config={word}`; manifests go on standard input"),
    };
    Error::new(Id::InvalidCall, format!("`{word}` is not a command, and the filter takes no file"), help)
}
