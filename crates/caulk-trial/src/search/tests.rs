//! The search against programs that are only described: each fails as a real one would, until it has what it needs.

use super::*;
use crate::scratch::Content;
use crate::subject::{Guess, Member, Mount};

#[derive(Clone, Default)]
struct Program {
    survey: Survey,
    policy_uid: Option<u32>,
    /// Any will do if there are none.
    runs_only_as: Vec<u32>,
    /// Folders of root's that it writes in.
    writes: Vec<&'static str>,
    /// Folders that the image has files in.
    shipped: Vec<&'static str>,
    needs: Vec<&'static str>,
    binds_low_port: bool,
    is_silent: bool,
    has_no_shell: bool,
}

fn root() -> Program {
    Program { survey: Survey { uid: Some(0), ..Survey::default() }, ..Program::default() }
}

impl Program {
    fn complaint(&self, given: &ContainerSettings, has_low_ports: bool) -> Option<String> {
        let filled = self.policy_uid.filter(|_| given.grade == Grade::Restricted);
        let uid = given.uid.or(filled).or(self.survey.uid).unwrap();
        if given.grade == Grade::Restricted && uid == 0 {
            return Some("container has runAsNonRoot and image will run as root".into());
        }
        if !self.runs_only_as.is_empty() && !self.runs_only_as.contains(&uid) {
            return Some("this is the wrong user".into());
        }
        let is_writable = |folder: &&&str| {
            uid == 0 && !given.is_read_only || given.scratch.iter().any(|scratch| folder.starts_with(scratch))
        };
        if let Some(folder) = self.writes.iter().find(|folder| !is_writable(folder)) {
            return Some(format!("open {folder}/a.db: permission denied"));
        }
        match self.needs.iter().find(|need| given.drops_capabilities() && !given.capabilities.contains(**need)) {
            Some(&"CHOWN") => Some("chown: operation not permitted".into()),
            Some(&"NET_BIND_SERVICE") => Some("exec /usr/bin/a: operation not permitted".into()),
            Some(_) => Some("it failed".into()),
            None if self.binds_low_port && given.drops_capabilities() && !has_low_ports => {
                Some("bind: permission denied".into())
            }
            None => None,
        }
    }
}

#[derive(Default)]
struct Fake {
    programs: Vec<Program>,
    control_fails: bool,
    candidates_fail: bool,
    refuted: Vec<usize>,
    /// The cluster breaks at this pod.
    breaks_at: Option<usize>,
    ran: Vec<Settings>,
}

fn failed(quote: Option<String>) -> Option<PodFailure> {
    Some(PodFailure { what: "exited".into(), quote })
}

impl Lab for Fake {
    fn control(&mut self) -> Result<Observation, TrialError> {
        Ok(Observation { failure: failed(None).filter(|_| self.control_fails), logs: Vec::new() })
    }

    fn refute_guesses(&mut self) -> Result<Vec<(usize, String)>, TrialError> {
        Ok(self.refuted.iter().map(|&at| (at, "closed".into())).collect())
    }

    fn survey(&mut self, container: usize) -> Result<Survey, TrialError> {
        Ok(self.programs[container].survey.clone())
    }

    fn look(&mut self, container: usize, paths: &[&str]) -> Result<Option<Vec<ImagePath>>, TrialError> {
        let program = &self.programs[container];
        let place = |path: &&str| {
            let content = match program.shipped.iter().any(|folder| folder.starts_with(path)) {
                true => Content::Files,
                false if path.ends_with(".db") => Content::Absent,
                false => Content::Empty,
            };
            ImagePath { path: path.to_string(), content, owner: Some(0) }
        };
        Ok((!program.has_no_shell).then(|| paths.iter().map(place).collect()))
    }

    fn run(&mut self, settings: &Settings) -> Result<Observation, TrialError> {
        assert!(!self.ran.contains(settings), "the same pod ran twice");
        self.ran.push(settings.clone());
        if self.breaks_at == Some(self.ran.len()) {
            return Err(TrialError::Interrupted);
        }
        let mut observation = Observation { failure: failed(None).filter(|_| self.candidates_fail), logs: Vec::new() };
        for (program, given) in self.programs.iter().zip(&settings.containers) {
            let complaint = program.complaint(given, settings.opens_low_ports());
            let log = complaint.clone().filter(|_| !program.is_silent);
            observation.failure = observation.failure.or(complaint.and(failed(log.clone())));
            observation.logs.push(Vec::from_iter(log));
        }
        Ok(observation)
    }
}

fn subject(members: usize, change: impl Fn(&mut Member)) -> Subject {
    let mut members: Vec<_> = (0..members)
        .map(|at| Member { name: format!("c{at}").into(), is_on_trial: true, ..Member::default() })
        .collect();
    members.iter_mut().for_each(change);
    Subject { members, ..Subject::default() }
}

fn proof(subject: &Subject, programs: &[Program]) -> Proof {
    match search(subject, &mut Fake { programs: programs.into(), ..Fake::default() }).unwrap() {
        Conclusion::Proven(proof) => proof,
        Conclusion::Inconclusive { reason, .. } => panic!("{reason}"),
    }
}

fn found(program: Program, change: impl Fn(&mut Member)) -> String {
    let subject = subject(1, change);
    proof(&subject, &[program]).settings.describe(&subject)
}

#[test]
fn an_image_that_needs_nothing_gets_no_uid_and_one_pod() {
    let program = Program { survey: Survey { uid: Some(1000), ..Survey::default() }, ..Program::default() };
    let proof = proof(&subject(1, |_| {}), &[program]);
    assert_eq!(proof.settings.containers, [ContainerSettings::of(Grade::Restricted)]);
    assert_eq!(proof.attempts.len(), 1);
}

#[test]
fn the_images_account_comes_before_a_stranger() {
    assert_eq!(found(root(), |_| {}), "UID 65532");
    assert_eq!(found(root(), |member| member.account = Some(999)), "UID 999");
    let mut steps_down = root();
    steps_down.survey.accounts = vec![0, 70];
    assert_eq!(found(steps_down.clone(), |_| {}), "UID 70");
    assert_eq!(found(Program { runs_only_as: vec![0, 65532], ..steps_down }, |_| {}), "UID 65532");
}

#[test]
fn a_uid_that_the_policy_fills_is_replaced_only_if_it_fails() {
    let fills = |member: &mut Member| member.policy_uid = Some(65532);
    let filled = Program { policy_uid: Some(65532), ..root() };
    assert_eq!(found(filled.clone(), fills), "no new UID");
    let own = Survey { uid: Some(472), ..Survey::default() };
    assert_eq!(found(Program { survey: own, runs_only_as: vec![472], ..filled }, fills), "UID 472");
}

#[test]
fn each_complaint_gets_its_remedy() {
    let program = Program { writes: vec!["/a", "/b"], binds_low_port: true, needs: vec!["NET_BIND_SERVICE"], ..root() };
    assert_eq!(found(program, |_| {}), "UID 65532, +NET_BIND_SERVICE, scratch /a /b, low ports");
}

#[test]
fn a_silent_program_gets_what_the_control_wrote_and_keeps_only_what_it_needs() {
    let mut program = Program { writes: vec!["/b"], shipped: vec!["/etc"], is_silent: true, ..root() };
    program.survey.written = ["/", "/a", "/b", "/b/inner", "/etc"].map(String::from).into();
    assert_eq!(found(program, |_| {}), "UID 65532, scratch /b");
}

#[test]
fn scratch_space_never_hides_files_or_a_claim() {
    let program = Program { writes: vec!["/a"], ..root() };
    let claim = |path: &'static str| {
        move |member: &mut Member| member.mounts = vec![Mount { path: path.into(), is_claim: true }]
    };
    let stays_root = "image's user, no capabilities";
    assert_eq!(found(Program { shipped: vec!["/a"], ..program.clone() }, |_| {}), stays_root);
    assert_eq!(found(Program { has_no_shell: true, ..program.clone() }, |_| {}), stays_root);
    for path in ["/", "/a", "/a/inner"] {
        assert_eq!(found(program.clone(), claim(path)), stays_root, "{path}");
    }
    assert_eq!(found(program.clone(), claim("/ab")), "UID 65532, scratch /a");
    let by_lock = |member: &mut Member| member.empty_volumes = vec!["/a".into()];
    assert_eq!(found(Program { has_no_shell: true, ..program }, by_lock), "UID 65532, scratch /a");
}

#[test]
fn a_program_that_needs_root_keeps_only_its_capabilities_and_the_log_says_why() {
    let program = Program { runs_only_as: vec![0], needs: vec!["CHOWN", "SETUID", "KILL"], ..root() };
    let subject = subject(1, |_| {});
    let proof = proof(&subject, &[program]);
    assert_eq!(proof.settings.describe(&subject), "image's user, +CHOWN, +KILL, +SETUID");
    assert_eq!(proof.not_restricted[0].1.quote.as_deref(), Some("this is the wrong user"));
    assert_eq!(found(Program { needs: vec!["NET_RAW"], ..root() }, |_| {}), "seccomp only");
}

#[test]
fn a_read_only_root_gets_its_paths_or_is_given_up_before_the_level() {
    let own = Survey { uid: Some(0), accounts: vec![5], ..Survey::default() };
    let program = Program { survey: own, writes: vec!["/tmp"], ..root() };
    assert_eq!(found(program, |member| member.wants_read_only = true), "UID 5, read-only, scratch /tmp");
    let subject = subject(1, |member| member.wants_read_only = true);
    let proof = proof(&subject, &[Program { writes: vec!["/app"], shipped: vec!["/app"], ..root() }]);
    assert_eq!(proof.settings.describe(&subject), "image's user, no capabilities");
    assert_eq!(proof.not_read_only[0].1.quote.as_deref(), Some("open /app/a.db: permission denied"));
}

#[test]
fn each_container_gets_its_own_settings_and_an_exempt_one_none() {
    let mut subject = subject(4, |_| {});
    subject.members[1].account = Some(999);
    subject.members[3].is_on_trial = false;
    let needs_root = Program { runs_only_as: vec![0], ..root() };
    let proof = proof(&subject, &[root(), Program { writes: vec!["/a"], ..root() }, needs_root.clone(), needs_root]);
    let expected = "c0: UID 999; c1: UID 999, scratch /a; c2: image's user, no capabilities";
    assert_eq!(proof.settings.describe(&subject), expected);
    assert_eq!(proof.settings.containers[3].grade, Grade::AsRendered);
}

#[test]
fn a_refuted_probe_is_in_no_candidate() {
    let mut lab = Fake { programs: vec![root(), root()], refuted: vec![1], ..Fake::default() };
    search(&subject(2, |member| member.guess = Some(Guess::default())), &mut lab).unwrap();
    assert_eq!(Vec::from_iter(lab.ran.iter().map(|settings| settings.refuted.clone())), [[1].into()]);
}

#[test]
fn a_control_that_fails_ends_the_search() {
    let mut lab = Fake { programs: vec![root()], control_fails: true, ..Fake::default() };
    assert!(matches!(search(&subject(1, |_| {}), &mut lab), Ok(Conclusion::Inconclusive { .. })));
    assert_eq!(lab.ran, []);
}

#[test]
fn trouble_with_the_cluster_is_no_verdict() {
    let program = Program { writes: vec!["/a"], ..root() };
    let mut lab = Fake { programs: vec![program], breaks_at: Some(2), ..Fake::default() };
    assert!(search(&subject(1, |_| {}), &mut lab).is_err());
}

#[test]
fn a_program_that_nothing_satisfies_takes_a_bounded_number_of_pods() {
    let folders = (0..100).map(|at| &*format!("/folder{at:02}").leak());
    let mut program = Program { writes: folders.collect(), ..root() };
    program.survey.accounts = (1..100).collect();
    let mut lab = Fake { programs: vec![program], candidates_fail: true, ..Fake::default() };
    assert!(matches!(search(&subject(1, |_| {}), &mut lab), Ok(Conclusion::Inconclusive { .. })));
    assert!(lab.ran.len() <= 34, "{}", lab.ran.len());
}
