//! The flags that say how and where a release will be installed.

use std::path::PathBuf;

use caulk_engine::error::Error;
use caulk_engine::report::Id;
use clap::{ValueEnum, ValueHint};

#[derive(Default, clap::Args)]
pub struct Installation {
    /// What the cluster has already, from `kubectl get -o yaml` or `helm get manifest`; repeatable; for the filter, check, diff and export
    #[arg(long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    pub existing: Vec<PathBuf>,
    /// Judge hooks as this host installs them, unmended; for check and diff
    #[arg(long, value_name = "HOST")]
    pub host: Option<Host>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Host {
    Helm3,
}

/// The commands, as far as these flags tell them apart.
#[derive(Clone, Copy, PartialEq)]
pub enum CommandKind {
    Filter,
    CheckOrDiff,
    Other,
}

impl Installation {
    /// Takes in the flags that stood after the command.
    pub fn append(&mut self, later: &mut Self) {
        self.existing.append(&mut later.existing);
        self.host = later.host.or(self.host);
    }

    /// Refuses a flag that the command would ignore.
    pub fn check(&self, command: CommandKind) -> Result<(), Error> {
        if !self.existing.is_empty() && command == CommandKind::Other {
            let help = "leave it out; it is for the filter, `check`, `diff` and `export`";
            return Err(Error::new(Id::InvalidCall, "`--existing` has no meaning for this command", help));
        }
        if self.host.is_some() && command != CommandKind::CheckOrDiff {
            let help = "leave it out; it lets `check` and `diff` judge what Helm 3 keeps from a post-renderer";
            return Err(Error::new(Id::InvalidCall, "`--host` has no meaning here", help));
        }
        Ok(())
    }
}
