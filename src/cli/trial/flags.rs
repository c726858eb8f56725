//! The flags of `caulk try`. The comments here are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct TryFlags {
    /// Files and folders; with none, or for `-`, standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The kubectl context of a test cluster; the current one is never used
    #[arg(long, value_name = "NAME", value_parser = context)]
    pub context: String,
    /// Don't ask before starting pods
    #[arg(long)]
    pub yes: bool,
    /// How long one pod may take to serve
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    pub timeout: Duration,
    /// How long it must then stay up
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub settle: Duration,
}

/// kubectl takes an empty name, as an unset variable gives, for the current context.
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
