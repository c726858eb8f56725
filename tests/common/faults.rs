//! The files of `testdata/faults`. Each has the right result at its top, a `# Policy:` or `# Later:` line for each policy's `spec`,
//! and perhaps `# Flags:`. One without a policy is for the built-in one.

use std::path::PathBuf;

use super::{Ran, caulk, entries, folder, policy, project, read, run};

pub struct Fault {
    pub path: PathBuf,
    pub input: String,
    pub policies: Vec<String>,
}

impl Fault {
    /// `name` is like `harm/stale-budget`.
    pub fn named(name: &str) -> Self {
        Self::at(project("testdata/faults").join(name).with_extension("yaml"))
    }

    pub fn all() -> Vec<Self> {
        let files = ["defaults", "floor", "harm", "invalid"]
            .into_iter()
            .flat_map(|kind| entries(project("testdata/faults").join(kind)));
        files.filter(|path| path.extension().is_some_and(|end| end == "yaml")).map(Self::at).collect()
    }

    fn at(path: PathBuf) -> Self {
        let input = read(&path);
        let specs = input.lines().filter_map(|line| line.strip_prefix("# Policy: ").or(line.strip_prefix("# Later: ")));
        let policies = specs.map(policy).collect();
        Self { path, input, policies }
    }

    /// The file's objects. Where its two policies are for two runs in a row, what the first run makes of them.
    pub fn prepared_input(&self) -> String {
        if self.is_two_runs() { self.layered(&self.policies[..1], &[], &self.input).ok() } else { self.input.clone() }
    }

    /// Runs caulk with the policies as layers, or with that of the second run.
    pub fn run(&self, args: &[&str], input: &str) -> Ran {
        self.layered(&self.policies[usize::from(self.is_two_runs())..], args, input)
    }

    fn is_two_runs(&self) -> bool {
        self.input.contains("two runs in a row")
    }

    fn layered(&self, policies: &[String], args: &[&str], input: &str) -> Ran {
        let names = ["policy.yaml", "second.yaml"];
        let files: Vec<_> = names.into_iter().zip(policies.iter().map(String::as_str)).collect();
        let folder = folder(&files);
        let flags =
            self.input.lines().filter_map(|line| line.strip_prefix("# Flags: ")).flat_map(str::split_whitespace);
        for file in flags.clone().filter(|flag| flag.ends_with(".live")) {
            std::fs::copy(self.path.with_file_name(file), folder.path().join(file)).unwrap();
        }
        let configs = files.iter().flat_map(|(name, _)| ["--config", name]);
        run(caulk(args).args(configs).args(flags).current_dir(&folder), input)
    }
}
