//! Commands and flags. The comments here are the text of `--help`.

use std::ffi::OsString;
use std::path::PathBuf;

use caulk_engine::error::Error;
use caulk_engine::policy::Policy;
use caulk_engine::report::terminal::Detail;
use caulk_engine::report::{Id, Severity};
use caulk_k8s::{Cluster, Version, names};
use caulk_yaml::{Text, words};
use clap::{CommandFactory, Parser, Subcommand, ValueEnum, ValueHint};

use super::installation::{CommandKind, Installation};
use super::misuse::{called_command, misuse};

const EXAMPLES: &str = "\
Examples:
    caulk harden web ./chart --context kind-test      find and rehearse a policy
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
#[command(name = "caulk", version, after_help = EXAMPLES, verbatim_doc_comment, max_term_width = 80)]
pub struct Args {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Option<Command>,
}

// Not a global flag, since clap would let those after a command hide those before it.
#[derive(Default, clap::Args)]
pub struct Configs {
    /// A policy, or a mounted ConfigMap; later ones refine earlier ones [env: CAULK_CONFIG]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    config: Vec<PathBuf>,
}

#[derive(Default, clap::Args)]
pub struct Options {
    #[command(flatten)]
    configs: Configs,
    #[command(flatten)]
    pub installation: Installation,
    /// Where objects without a namespace will land; never written onto them
    #[arg(short, long, global = true, value_name = "NS", value_parser = names::namespace)]
    namespace: Option<Text>,
    /// The cluster's version, such as 1.34 (the default) or v1.34.3-eks-1
    #[arg(long, global = true, value_name = "VERSION")]
    kube_version: Option<Version>,
    /// The lock that says what each image is; beats the policy's `lock`
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub lock: Option<PathBuf>,
    /// Write findings and changes as JSON, on failure too: to this file, or to a new one in this folder [env: CAULK_REPORT]
    #[arg(long, global = true, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    report: Option<PathBuf>,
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

#[derive(Clone, Copy, Default, ValueEnum)]
enum FailOn {
    #[default]
    Error,
    Warning,
}

impl Args {
    /// Reads the process's arguments. For `--help` and `--version`, it prints them and exits.
    pub fn read() -> Result<Self, Error> {
        let mut args = Self::try_parse()
            .map_err(|error| if error.use_stderr() { misuse(&error, &Self::command()) } else { error.exit() })?;
        let later = match &mut args.command {
            Some(Command::Check { configs, .. } | Command::Images { configs, .. } | Command::Diff { configs, .. }) => {
                configs
            }
            #[cfg(feature = "registry")]
            Some(Command::Lock { configs, .. } | Command::Harden { configs, .. }) => configs,
            Some(Command::Try { configs, .. } | Command::Export { configs, .. }) => configs,
            #[cfg(feature = "serve")]
            Some(Command::Serve { configs, .. }) => configs,
            _ => &mut Configs::default(),
        };
        args.options.configs.config.append(&mut later.config);
        let kind = match &mut args.command {
            None => CommandKind::Filter,
            Some(Command::Check { installation, .. } | Command::Diff { installation, .. }) => {
                args.options.installation.append(installation);
                CommandKind::CheckOrDiff
            }
            Some(Command::Export { installation, .. }) => {
                args.options.installation.append(installation);
                CommandKind::Filter
            }
            Some(_) => CommandKind::Other,
        };
        args.options.installation.check(kind)?;
        Ok(args)
    }

    /// Whether arguments that don't parse were meant for the filter.
    pub fn call_no_command() -> bool {
        called_command(&Self::command()).is_none()
    }
}

/// A variable that is set but empty counts as unset.
fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

impl Options {
    /// Only `--report`, picked out of arguments that don't parse, so that the last run's report doesn't stay.
    pub fn of_a_bad_call() -> Self {
        let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
        let named = |(at, word): (usize, &String)| match word.strip_prefix("--report")? {
            "" => words.get(at + 1).filter(|next| !next.starts_with('-')).map(PathBuf::from),
            rest => rest.strip_prefix('=').filter(|path| !path.is_empty()).map(PathBuf::from),
        };
        Self { report: words.iter().enumerate().rev().find_map(named), ..Self::default() }
    }

    /// The policy files that the call names.
    pub fn configs(&self) -> Vec<PathBuf> {
        self.configs.config.iter().cloned().chain(path_in("CAULK_CONFIG")).collect()
    }

    /// Reads the policy as its files have it at the time, with no lock opened yet.
    pub fn policy_reader(&self) -> impl Fn() -> Result<Policy, Error> + use<> {
        let (paths, lock) = (self.configs.config.clone(), self.lock.clone());
        move || Policy::load(path_in("CAULK_CONFIG").as_deref(), &paths, lock.clone())
    }

    pub fn policy(&self) -> Result<Policy, Error> {
        self.policy_reader()()
    }

    pub fn report(&self) -> Option<PathBuf> {
        self.report.clone().or_else(|| path_in("CAULK_REPORT"))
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

#[derive(Subcommand)]
pub enum Command {
    /// Find a policy for a chart, and rehearse the release with it on a test cluster
    #[cfg(feature = "registry")]
    #[command(after_help = "Example:\n  caulk harden shop ./chart --context kind-test -- -f values.yaml")]
    Harden {
        #[command(flatten)]
        configs: Configs,
        #[command(flatten)]
        flags: super::trials::HardenFlags,
    },
    /// What Helm calls in a rehearsal
    #[cfg(feature = "registry")]
    #[command(name = caulk_trial::rehearsal::post_render::COMMAND, hide = true)]
    RehearsalFilter { cue: PathBuf },
    /// Judge manifests as they stand, and change nothing
    #[command(
        after_help = "Examples:\n  helm template web ./chart | caulk check\n  caulk check -c policy.yaml --format sarif manifests/"
    )]
    Check {
        #[command(flatten)]
        configs: Configs,
        #[command(flatten)]
        installation: Installation,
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
        #[command(flatten)]
        configs: Configs,
        #[command(flatten)]
        installation: Installation,
        /// Files and folders; with none, or for `-`, standard input
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Write the result as patches, for Flux, Argo CD or Fleet
    #[command(
        after_help = "Example:\n  helm template web ./chart -n web |\n    caulk export -c policy.yaml --to flux --output helmrelease.yaml"
    )]
    Export {
        #[command(flatten)]
        configs: Configs,
        #[command(flatten)]
        installation: Installation,
        #[command(flatten)]
        flags: super::export::ExportFlags,
    },
    /// List each image, as the chart names it and as the pods will pull it
    #[command(after_help = "Example:\n  helm template web ./chart | caulk images -c policy.yaml")]
    Images {
        #[command(flatten)]
        configs: Configs,
        /// Files and folders; with none, or for `-`, standard input
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// How to write the list
        #[arg(long, default_value = "text")]
        format: ListFormat,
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
    /// Read each image from its registry, and add what it is to the lock
    #[cfg(feature = "registry")]
    #[command(
        after_help = "Examples:\n  helm template web ./chart | caulk lock\n  caulk lock -c policy.yaml render.yaml --update redis"
    )]
    Lock {
        #[command(flatten)]
        configs: Configs,
        #[command(flatten)]
        flags: super::lock::LockFlags,
    },
    /// Find the tightest settings that work, by running pods on a test cluster
    #[command(
        after_help = "Example:\n  caulk try --context kind-test -n shop -c policy.yaml render.yaml \\\n    --output proven.yaml"
    )]
    Try {
        #[command(flatten)]
        configs: Configs,
        #[command(flatten)]
        flags: super::trials::TryFlags,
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
        after_help = "Example:\n  caulk serve --listen 0.0.0.0:8443 --config policy.yaml \\\n    --tls-cert tls.crt --tls-key tls.key"
    )]
    Serve {
        #[command(flatten)]
        configs: Configs,
        #[command(flatten)]
        server: Server,
    },
    #[command(external_subcommand)]
    Stray(Vec<OsString>),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    Markdown,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ListFormat {
    Text,
    Json,
}

#[cfg(feature = "serve")]
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Server")]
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
    /// A user beside Kubernetes' own controllers whose objects are left to their owner, such as system:serviceaccount:keda:keda-operator; repeatable
    #[arg(long = "controller", value_name = "USER")]
    pub controllers: Vec<String>,
}

/// The filter takes no file: `--post-renderer-args policy.yaml` would replace a release with its policy.
pub fn stray(words: &[OsString]) -> Error {
    let word = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    let command = Args::command();
    let help = match words::closest(
        &word,
        command.get_subcommands().filter(|it| !it.is_hide_set()).map(clap::Command::get_name),
    ) {
        Some(name) if !word.contains(['.', '/']) => format!("did you mean `caulk {name}`?"),
        _ => format!("for a policy, write `--config={word}`; manifests go on standard input"),
    };
    Error::new(Id::InvalidCall, format!("`{word}` is not a command, and the filter takes no file"), help)
}
