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
    probed: Vec<usize>,
    /// Whether only root can use the old data.
    has_roots_data: bool,
    /// The cluster breaks at this pod.
    breaks_at: Option<usize>,
    ran: Vec<Settings>,
}

fn failed(quote: Option<String>) -> Option<PodFailure> {
    let cause =
        if quote.as_ref().is_some_and(|it| it.contains("runAsNonRoot")) { Cause::RefusedUser } else { Cause::Unknown };
    Some(PodFailure { quote, ..PodFailure::new("exited", cause) })
}

impl Lab for Fake {
    fn control(&mut self) -> Result<Observation, TrialError> {
        Ok(Observation { failure: failed(None).filter(|_| self.control_fails), logs: Vec::new() })
    }

    fn runs_pods(&self) -> bool {
        true
    }

    fn find_probes(&mut self) -> Result<BTreeMap<usize, Value>, TrialError> {
        Ok(self.probed.iter().map(|&at| (at, Value::Null)).collect())
    }

    fn owner_that_unlocks(&mut self, settings: &Settings) -> Result<Option<Owner>, TrialError> {
        Ok(settings.containers[0].uid.map(|user| Owner { user, group: 0 }))
    }

    fn refute_guesses(&mut self, _: &[usize]) -> Result<Vec<(usize, String)>, TrialError> {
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
        if self.has_roots_data && settings.containers[0].grade == Grade::Restricted {
            observation.failure.get_or_insert(PodFailure::new("on old data, exited", Cause::OldData));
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

fn search(subject: &Subject, lab: &mut Fake) -> Result<Conclusion, TrialError> {
    super::search(subject, lab, &History::default())
}

fn proven(conclusion: Result<Conclusion, TrialError>) -> Proof {
    let Ok(Conclusion::Proven(proof)) = conclusion else { panic!("nothing is proposed") };
    *proof
}

fn proof(subject: &Subject, programs: &[Program]) -> Proof {
    proven(search(subject, &mut Fake { programs: programs.into(), ..Fake::default() }))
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
    assert_eq!(found(filled.clone(), fills), "its own user");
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
        move |member: &mut Member| member.mounts = vec![Mount { path: path.into(), is_claim: true, ..Mount::default() }]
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
    assert!(matches!(search(&subject(1, |_| {}), &mut lab), Ok(Conclusion::NoControl(_))));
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

fn with_data(members: usize) -> Subject {
    let mount = Mount { path: "/data".into(), is_claim: true, is_written_claim: true, ..Mount::default() };
    Subject { may_get_fs_group: true, ..subject(members, |member| member.mounts = vec![mount.clone()]) }
}

#[test]
fn a_user_who_writes_to_a_claim_gets_a_group_in_the_place_of_an_init_container_that_sets_its_owner() {
    let mut subject = with_data(2);
    (subject.members[0].is_init, subject.members[0].only_sets_owner, subject.members[1].account) =
        (true, true, Some(70));
    let proof = proof(&subject, &[root(), root()]);
    assert_eq!(proof.settings.describe(&subject), "c0: removed; c1: UID 70, fsGroup 70");
}

#[test]
fn old_data_that_needs_another_owner_keeps_the_user_and_names_the_owner() {
    let subject = with_data(1);
    let proof = proven(search(&subject, &mut Fake { programs: vec![root()], has_roots_data: true, ..Fake::default() }));
    assert_eq!(proof.settings.describe(&subject), "image's user, no capabilities");
    assert_eq!(proof.unlocking_owner.unwrap().user, 65532);
}

#[test]
fn under_openshifts_ids_no_lower_level_is_proposed() {
    let subject = subject(1, |member| member.intent.removes_fixed_ids = true);
    let mut lab = Fake { programs: vec![root()], ..Fake::default() };
    assert!(matches!(search(&subject, &mut lab), Ok(Conclusion::Inconclusive { .. })));
    assert!(lab.ran.iter().all(|settings| settings.containers == [ContainerSettings::of(Grade::Restricted)]));
}

#[test]
fn scratch_space_on_a_folder_leaves_that_on_one_which_the_image_has_inside_it() {
    let mut program = Program { writes: vec!["/run/db"], is_silent: true, ..root() };
    program.survey.written = ["/run", "/run/db"].map(String::from).into();
    assert_eq!(found(program, |_| {}), "UID 65532, scratch /run/db");
}

/// The settings of each search, if each rehearsal fails as `failure` says, until the search has nothing left.
fn after_each_refusal(subject: &Subject, failure: impl Fn(&Settings) -> PodFailure) -> Vec<String> {
    let (mut history, mut found) = (History::default(), Vec::new());
    while found.len() < 20 {
        let programs = vec![root(); subject.members.len()];
        let mut lab = Fake { probed: Vec::from_iter(0..programs.len()), programs, ..Fake::default() };
        let settings = proven(super::search(subject, &mut lab, &history)).settings;
        found.push(format!("{} {:?}", settings.describe(subject), Vec::from_iter(settings.probes.keys())));
        if !settings.containers.iter().any(ContainerSettings::is_hardened) {
            break;
        }
        history.refused.push((settings.clone(), Observation::failing(failure(&settings))));
    }
    found
}

#[test]
fn each_rehearsal_that_fails_takes_one_step_back() {
    let steps = after_each_refusal(&subject(1, |member| member.wants_read_only = true), |_| {
        PodFailure::new("failed", Cause::Unknown)
    });
    assert_eq!(
        steps[..3],
        ["UID 65532, read-only [0]", "UID 65532 [0]", "image's user, no capabilities, read-only [0]"]
    );
    assert_eq!(steps.last().unwrap(), "unhardened [0]");
}

#[test]
fn a_found_probe_goes_first_if_the_release_is_unready_and_comes_back_if_that_is_no_help() {
    let unready = |settings: &Settings| PodFailure {
        culprit: Some(settings.probes.keys().next().copied().unwrap_or(0)),
        ..PodFailure::new("hung", Cause::Unready)
    };
    let steps = after_each_refusal(&subject(2, |_| {}), unready);
    let both = "c0: UID 65532; c1: UID 65532";
    assert_eq!(steps[..3], [format!("{both} [0, 1]"), format!("{both} [1]"), format!("{both} []")]);
    assert_eq!(steps[3], "c0: image's user, no capabilities; c1: UID 65532 [0, 1]");
}
