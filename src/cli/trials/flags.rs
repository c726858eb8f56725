//! The flags of `caulk try` and `caulk harden`. The comments here are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use caulk_trial::{Terms, Timing};

#[derive(clap::Args)]
pub struct ClusterFlags {
    /// The kubectl context of a test cluster; the current one is never used
    #[arg(long, value_name = "NAME", value_parser = context)]
    pub context: String,
    /// Don't ask before creating anything
    #[arg(long)]
    pub yes: bool,
    /// There is no old data, so the settings need only work on new volumes
    #[arg(long)]
    new_volumes: bool,
    /// How long one pod may take to serve
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,
    /// An image with a shell, such as busybox, to prepare the volumes of a pod whose own images have none
    #[arg(long, value_name = "IMAGE")]
    shell_image: Option<String>,
}

impl ClusterFlags {
    pub fn terms(&self, settle: Duration) -> Terms {
        Terms {
            timing: Timing { timeout: self.timeout, settle },
            has_new_volumes: self.new_volumes,
            shell_image: self.shell_image.clone(),
        }
    }
}

#[derive(clap::Args)]
pub struct TryFlags {
    /// Files and folders; with none, or for `-`, standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub cluster: ClusterFlags,
    /// How long a pod must stay up once it serves
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub settle: Duration,
    /// Replace this policy in one step, and keep its rules for workloads that get no new result
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[cfg(feature = "registry")]
#[derive(clap::Args)]
pub struct HardenFlags {
    /// The name that the real release has
    #[arg(value_parser = release)]
    pub release: String,
    /// A folder, an archive, REPO/NAME or a URL, as Helm takes it
    pub chart: String,
    #[command(flatten)]
    pub cluster: ClusterFlags,
    /// How long a pod must stay up once it serves
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = duration)]
    pub settle: Duration,
    /// The policy to write, or to bring up to date [default: RELEASE.caulk.yaml]
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Your own test, for a shell; it gets CAULK_NAMESPACE, and CAULK_STAGE: original, upgraded, restarted or fresh
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Objects that the chart expects to find, such as a Secret; repeatable
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// Rehearse even if the output is current
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub registries: crate::cli::lock::RegistryFlags,
    /// For Helm: -f, --set, --version, --repo and their like
    #[arg(last = true, value_name = "HELM_FLAGS")]
    pub helm: Vec<String>,
}

#[cfg(feature = "registry")]
fn release(text: &str) -> Result<String, &'static str> {
    const LONGEST: usize = 53;
    if caulk_k8s::names::is_dns_subdomain(text) && text.len() <= LONGEST {
        Ok(text.into())
    } else {
        Err("write the release's name before the chart, in up to 53 small letters, digits and hyphens")
    }
}

/// An empty name, as an unset variable gives, would mean the current context.
fn context(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        Err("name a context, as `kubectl config get-contexts` lists them")
    } else {
        Ok(text.into())
    }
}

/// As kubectl writes them: `90s`, `2m`, `1m30s`.
fn duration(text: &str) -> Result<Duration, &'static str> {
    const MISTAKE: &str = "write a time from 1s to 1h, such as 90s or 2m";
    let mut seconds = 0;
    for part in text.split_inclusive(['h', 'm', 's']) {
        let digits = part.trim_end_matches(['h', 'm', 's']);
        let unit = match &part[digits.len()..] {
            "h" => 3600,
            "m" => 60,
            "s" => 1,
            _ => return Err(MISTAKE),
        };
        seconds += u64::from(digits.parse::<u16>().map_err(|_| MISTAKE)?) * unit;
    }
    if (1..=3600).contains(&seconds) { Ok(Duration::from_secs(seconds)) } else { Err(MISTAKE) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_needs_its_units() {
        let seconds = |text| duration(text).ok().map(|duration| duration.as_secs());
        assert_eq!(["45s", "1m30s", "1h"].map(seconds), [Some(45), Some(90), Some(3600)]);
        assert_eq!(["", "45", "0s", "2h", "5ms", "-1s", "1é"].map(seconds), [None; 7]);
    }
}
