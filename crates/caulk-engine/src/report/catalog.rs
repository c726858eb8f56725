//! Every kind of finding. `caulk explain`, SARIF rules and `docs/findings.md` all come from this table.
//!
//! An id is permanent: policies name it in `ignore`, and programs read it in reports.

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum About {
    /// The input or the policy, as they stand.
    Input,
    /// What follows from a change. `check` makes none, so it leaves such findings out.
    Change,
}

macro_rules! catalog {
    ($($variant:ident $name:literal $about:ident $($kept:ident)? $title:literal $reason:literal $remedy:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Id {
            $($variant,)*
        }

        impl Id {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|id| id.name() == name)
            }

            /// False for those marked `kept`: the errors, and what an auditor must see.
            pub fn can_be_ignored(self) -> bool {
                match self { $(Self::$variant => stringify!($($kept)?).is_empty(),)* }
            }

            pub fn about(self) -> About {
                match self { $(Self::$variant => About::$about,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$variant => $title,)* }
            }

            /// Why it matters.
            pub fn reason(self) -> &'static str {
                match self { $(Self::$variant => $reason,)* }
            }

            /// What to do, as a clause.
            pub fn remedy(self) -> &'static str {
                match self { $(Self::$variant => $remedy,)* }
            }
        }
    };
}

impl Id {
    /// What may be said of any key that it has left something out.
    pub const LEFT_OUT: [Self; 3] = [Self::DefaultSkipped, Self::MalformedWorkload, Self::SettingUnplaced];
}

catalog! {
    InvalidCall "invalid-call" Input kept "The command can't run as it was called"
    "An argument is wrong, or a file that it names can't be written."
    "see `caulk --help`; under Helm, write each flag as `--post-renderer-args --flag=VALUE`";

    InvalidInput "invalid-input" Input kept "The manifests can't be read"
    "caulk writes nothing rather than part of a release, because Helm deletes whatever is missing from the output."
    "mend the input at the line that is named";

    InvalidPolicy "invalid-policy" Input kept "The policy can't be read"
    "A key that is misspelt or misplaced would do nothing, so it is an error."
    "mend the policy at the line that is named; `caulk schema` lets an editor check it as you type";

    InvalidLock "invalid-lock" Input kept "The lock can't be read"
    "What caulk fills depends on what the lock says of each image, so it guesses at no entry."
    "remove the entry at the line that is named, and run `caulk lock` again";

    ImageUnreadable "image-unreadable" Input kept "An image couldn't be locked"
    "`caulk lock` couldn't read it from its registry. The other images were written to the lock, and any earlier entry for this one was kept."
    "run `caulk lock` again, or record the image as unknown with `--exclude`";

    ConfigReplaced "config-replaced" Input kept "`--config` takes the place of `CAULK_CONFIG`"
    "Unless it has a locked rule, the variable's policy applies only where no flag names one."
    "if it should, name it in `extends`, or in a `--config` before the others";

    EmptyPolicy "empty-policy" Input kept "A file of the policy is empty"
        "A shell leaves such a file behind when a command like `caulk try > proven.yaml` fails, and an upgrade with it would lose its hardening."
        "make the file again; if it is meant to be empty, put a comment in it";

    EmptyInput "empty-input" Input "There is nothing to check"
    "The command before caulk has most likely failed, and a shell passes that over unless `pipefail` is set."
    "check the command that renders the manifests, and run `set -o pipefail` before it";

    ExistingElsewhere "existing-elsewhere" Input "The files of `--existing` are of another namespace"
    "caulk then takes the release's namespace to be empty, and can't see the budgets that are there."
    "check `--namespace`, here and in the command that wrote the files";

    DuplicateKey "duplicate-key" Input "A mapping has the same key twice"
    "kubectl and Helm keep the last value and so does caulk, but the chart's author may have meant both, and kustomize refuses the object."
    "remove the earlier key from the chart, or accept this with `ignore`";

    KindMissing "kind-missing" Input "A document is no Kubernetes object"
    "It may be a template that rendered only in part, or the error message of the command before caulk."
    "check what was piped in, or accept this with `ignore` in a rule without a target";

    AliasExpanded "alias-expanded" Change "An alias was written out"
    "Helm 4 splits a List into documents, which can part an alias from its anchor. No reader takes that, so caulk writes the value in its place."
    "nothing needs doing";

    PartialInput "partial-input" Input "Only a part of the package is in sight"
    "With selectors, kpt hides the other objects, those that an earlier run added included. Adding objects would add them again on every render."
    "run caulk without selectors, and narrow its rules with `target`";

    TargetUnmatched "target-unmatched" Input "Something in the policy matches nothing"
    "When a chart renames an object, the policy stops applying to it. It is only a note for a quota, an optional entry, or one that just switches things off."
    "correct the target, or set `optional: true`";

    ContainerUnmatched "container-unmatched" Input "The policy names a container that doesn't exist"
    "Settings for a container that a chart has renamed would be lost, or would add a container without an image."
    "correct the name, or set `optional: true`";

    ContainerAdded "container-added" Change "The policy adds a container"
    "An entry with an `image` and a name that the pod lacks is a new container. A slip in the name adds one by accident."
    "nothing needs doing, if it is meant to be new";

    ExemptionCancelled "exemption-cancelled" Input "A rule for all workloads cancels an exemption"
    "The later rule has the last word, so it switches the key on again, and without the settings that `false` discarded."
    "put the exemption after that rule, or give that rule a `target`";

    LockedRule "locked-rule" Input kept "A later file gets round a locked rule"
    "A locked rule is a floor. What it would write must be in the output. Later files may tighten it and add to it, but not weaken it by any key or patch, or ignore its findings."
    "take that out, or ask for an exception in the locked rule's own file; for a control that it lets you waive, write a waiver";

    WaiverUsed "waiver-used" Input kept "A waiver accepts what a pod does"
    "caulk fills nothing for the controls that a waiver names, and doesn't hold the pod to them. The rest is hardened and enforced."
    "remove the waiver once its reason no longer holds";

    WaiverStale "waiver-stale" Input "A waiver accepts nothing"
    "It would let a later version of the chart break those controls unseen."
    "remove it, or set `optional: true` if it is for another release";

    WaiverExpired "waiver-expired" Input kept "A waiver has expired"
    "It fails `caulk check` from the day after `expires`, in UTC. The filter and the webhook read no clock, so no deployment fails."
    "mend the workload and remove the waiver, or review it and move `expires`";

    SecondRunDiffers "second-run-differs" Change "A second run would change the result again"
    "kpt feeds caulk its own output. A rule that changed the label that it selects by then no longer matches, and the other rules undo what it did."
    "select by a name, or by a label that the policy leaves alone";

    UnhandledPodSpec "unhandled-pod-spec" Input "An object stands for pods that caulk doesn't handle"
    "An operator or a controller makes pods from this object, and caulk neither mends nor judges them at render time."
    "if it holds a whole pod template, list its kind in `workloadKinds`; otherwise use `patches` or `caulk serve`";

    SettingUnplaced "setting-unplaced" Input "A kind has no place for a setting"
    "An operator's resource takes only some of a pod's settings, and each kind of workload only some update strategies. caulk writes no field that would be dropped, or would remove an operator's own defaults."
    "leave this kind out of the rule with `exclude`, or use its own field with a patch";

    StrategyKept "strategy-kept" Input "A workload keeps the chart's type of strategy"
        "A chart says `Recreate` or `OnDelete` when its pods can't be replaced one by one, and `rollingUpdate` only tunes a rolling update."
        "to replace the chart's choice, add `type: RollingUpdate` to `strategy`";
    SurgeBlocked "surge-blocked" Change "A rollout's new pod needs what the old one holds"
        "A claim that attaches to one node, or a port of the node, is free only once the old pod has gone. That may in turn wait for the new pod."
        "give it `strategy: {type: Recreate}`, or `rollingUpdate: {maxSurge: 0, maxUnavailable: 1}`";
    MetadataKept "metadata-kept" Input "A label or annotation is left alone"
        "Helm, kustomize, kpt and caulk know their objects by these, and Helm runs its hooks by them. Others keep an object from being deleted."
        "leave it out of `metadata`; a patch can change a hook's annotations";

    ObjectRemoved "object-removed" Change "The policy removes an object"
        "Helm deletes from the cluster what an upgrade no longer has. It is a warning for an object that takes data with it, such as a claim, a Namespace or a database."
        "to keep an installed one, first upgrade with the annotation `helm.sh/resource-policy: keep`, set with `metadata`";
    StorageDropped "storage-dropped" Change "A pod loses a claim"
        "The program starts without its data, and what it writes in that place may go with the pod."
        "keep the volume and its mount, or accept this with `ignore` if the data isn't needed";

    AlreadyRemoved "already-removed" Input "What `remove` names isn't there"
    "kpt feeds caulk its own output, in which it is gone already. Otherwise the name is wrong, or the chart has dropped it. A flag inside a shell script isn't found."
    "check the name, and leave it out if the chart has dropped it";

    FlagRemoved "flag-removed" Change "Removing a flag may take more than the flag"
        "A manifest doesn't tell whether the word after a flag is its value or a subcommand, so it is an error if the policy doesn't either. A number is taken for a value. A container whose last argument goes runs the image's own command."
    "check the result with `caulk diff`, or write the full `args` with `podTemplate`";

    StrategyUpgrade "strategy-upgrade" Change "A live object may refuse the new strategy"
    "The API server gave the live object a default `rollingUpdate`, and refuses it beside another type. Server-side apply, which Helm 4 uses, leaves such a default in place."
    "change the live object once with `kubectl patch`, before the upgrade; a first install needs nothing";

    NoRestart "no-restart" Change "Pods won't restart when their data changes"
        "Pods read variables once, and many programs their files too. A chart's own checksum is taken before any patch, and with `OnDelete` no checksum replaces a pod."
        "set `restartOnChange: true`";

    MalformedWorkload "malformed-workload" Input "A workload doesn't have the shape of its kind"
    "A field that caulk would fill is missing or holds another type of value, and filling never overrides."
    "mend the chart or patch the field; for a custom kind, check its paths in `workloadKinds`";

    InvalidResult "invalid-result" Input "The policy would make a valid object invalid"
    "The API server would refuse the result, or its pods could not start."
    "change the policy, or narrow its target";

    Gap "gap" Input "The policy would change this object"
    "`caulk check` judges the input as it stands, and it lacks something that the policy asks for."
    "run the manifests through caulk; `caulk diff` shows what it would do";

        RequirementUnmet "requirement-unmet" Input kept "A workload lacks what a rule enforces"
    "A rule with `enforce: true` must hold in the output. caulk adds only what it safely can, and never replaces a value of the chart's."
    "set it with the chart's values or in a rule for this workload, or accept the control in `waivers`, with a reason";

    SccViolation "scc-violation" Input "OpenShift's `restricted-v2` would refuse a pod"
    "Besides the ids that `removeFixedIds` takes away, it assigns the SELinux options, allows one seccomp profile, and holds a pod to much of `restricted`."
    "take it out with the chart's values or `podTemplate`; if the pod's account may use another SCC, accept the control in `waivers`";

    TokenKept "token-kept" Change "A pod keeps its account's token"
    "`serviceAccountToken: auto` takes it only where the input shows that nothing has a use for it."
    "nothing needs doing; to take it all the same, set `automountServiceAccountToken: false` with `podTemplate`";

    PodSecurityViolation "pod-security-violation" Input "A pod doesn't meet its Pod Security level"
    "A namespace that enforces the level takes the workload and then refuses its pods. caulk never takes away what a chart asks for. It is an error with `enforce: true`, or where a Namespace in the input enforces the level."
    "turn off what stands in the way with the chart's values or `podTemplate`, or accept the control in `waivers`, with a reason";

    ImageUserUnknown "image-user-unknown" Change "Nothing shows that an image works without root"
        "With `runAsNonRoot`, the kubelet refuses an image that runs as root or names its user by a word, and a program with file capabilities fails once those are dropped. Only a lock tells which it is. It is an error unless the policy has `assumeNonRoot` or `runAsUser`."
        "to find out, run `caulk lock` and add `lock: caulk.lock` to the policy; to bet, write `podSecurity: {assumeNonRoot: true}`, and add `ignore: [image-user-unknown]` for the warning that is left";
    CapabilitiesKept "capabilities-kept" Change "A container with an unknown image keeps its capabilities"
        "A UID in the manifest doesn't show that the program carries no file capability and starts no setuid helper. With `assumeNonRoot: false`, caulk takes no such risk."
        "read the image with `caulk lock`, or give the workload `podSecurity: {assumeNonRoot: true}`";

    ImageUnlocked "image-unlocked" Input "An image is missing from the lock"
    "A new version of a chart brings new images. Without their facts it would quietly lose its hardening or its pins."
    "run `caulk lock` on this render, with the same policy; `--exclude` records an image that can't be read";

    ImageNotAllowed "image-not-allowed" Input "An image is from a registry that isn't allowed"
    "The policy lists the registries that pods may pull from. It is a warning for an image that is only named in an argument or a variable."
    "add a mirror for it to `registries.mirrors`, or replace it with `images`";

    ImageNotMoved "image-not-moved" Input "An image is named where caulk doesn't rewrite it"
    "A program may start pods with an image from its configuration. caulk rewrites a value only where it can tell that pods pull just that."
    "if pods pull it, change it with the chart's values or a patch";

    RootConfined "root-confined" Change "A container that may run as root loses its capabilities"
    "Its waiver accepts root and not `capabilities`. A program that changes its user or the owner of a file at the start needs some."
    "see that it starts on a test cluster, or add `capabilities` to the waiver";

    FileCapability "file-capability" Input "A container runs a program that carries capabilities, or is setuid"
    "Such a program fails once capabilities are dropped and escalation is forbidden, and `restricted` allows only NET_BIND_SERVICE."
    "use an image without one, see with `caulk harden` whether it is needed, or ask only `level: baseline` of this workload";

    UserReplaced "user-replaced" Change "The policy sets a UID that nothing vouches for"
        "The image's files, home and passwd entry are made for its own user. As another, the program may not start, or may fail later."
        "run `caulk lock`, so that an image with a user keeps it, and `caulk harden` for the rest; to accept the bet, add `ignore: [user-replaced]`";
    ReadOnlyUnproven "read-only-unproven" Change "The policy sets a read-only root that no trial has run with"
        "Neither a manifest nor an image says where a program writes, and many fail at the first path that they can't."
        "`caulk harden` finds the paths that must stay writable; to accept the bet, add `ignore: [read-only-unproven]`";
    PullSecretsLost "pull-secrets-lost" Change "A pod stops inheriting the pull secrets of its account"
        "A pod gets those of its ServiceAccount only while it has none of its own. Without them, its image may not be pulled."
        "list the account's secrets in the policy too, or pass the account with `--existing`; if it has none, add `ignore: [pull-secrets-lost]`";

    CannotStart "cannot-start" Change "The lock shows that a container won't start"
    "Admission takes the pod, and then the kubelet refuses its user, or the kernel its program."
    "find a UID that works with `caulk harden`, or set one with `podSecurity.runAsUser`";

    InjectedContainer "injected-container" Change "Injected containers will inherit the pod's user"
    "A mesh or an agent adds containers at admission. One that needs root and doesn't say `runAsNonRoot: false` then won't start."
    "set the field on the containers, with the name `\"*\"`, or use `podSecurity`, which does so";

    VolumeOwnership "volume-ownership" Change "A UID was set on a pod whose files may be another user's"
    "A new disk belongs to root, and an old one to the user that wrote it. caulk adds no fsGroup, since one rewrites the mode of every file. It is an error if a rule without a target gives the UID, and the pod has no fsGroup."
    "use the UID that owns the data, or set `fsGroup` with `podDefaults`";

    PrivilegedPort "privileged-port" Change "A container without capabilities listens below port 1024"
    "Binding such a port takes NET_BIND_SERVICE, unless the container runtime has lowered the bound, as containerd 2 does."
    "set `podSecurity.lowPorts: true`, which lowers that bound for the pod, or use a higher port";

    EmptyDirDrain "empty-dir-drain" Change "A writable path is backed by an emptyDir"
    "`kubectl drain` stops at pods with an emptyDir unless it is told that their data may go."
    "drain with `--delete-emptydir-data`";

    ProbeGuessed "probe-guessed" Change "A probe is a guess"
    "A declared port need not be bound: some programs open it only once they are configured. A pod whose probe never passes is never ready."
    "prove it on a test cluster with `caulk harden`, write the probe out, or leave out `guess: true`";

    TrialOutdated "trial-outdated" Input kept "A workload's image or volume is not the one that its settings were tried with"
    "A UID, a mount or a set of capabilities that suits one image can keep another from starting."
        "try again: run `caulk harden`, or `caulk try --output FILE` without that file among its policies";

    TrialImpossible "trial-impossible" Input kept "`caulk try` or `caulk harden` can't use the cluster"
    "They need a context that may start pods and delete them again. This says nothing about any workload."
    "check the context with `kubectl --context NAME get pods`";

        ExportImpossible "export-impossible" Input kept "Patches can't say what the policy does"
    "A host that takes only patches would install something else than the filter writes, or the export would hold a Secret's value."
    "change the rule that the message names, or run caulk as a post-renderer";

    ExportStale "export-stale" Input kept "An export is not what the chart and the policy give today"
    "The host's build may fail, or go without what the policy now asks."
    "export again: run the same command without `--check`, and commit the result";

    RehearsalFailed "rehearsal-failed" Input kept "No policy passed a rehearsal of the release"
    "`caulk harden` writes only a policy that the release has worked with, so the earlier one stays as it was."
    "the message names the step that failed; the lines above it show what was tried";

    ProbeSkipped "probe-skipped" Input "A container gets no probe"
    "A wrong probe takes a healthy pod out of service, so caulk never invents an HTTP path or a command, and leaves out what a TCP check would misjudge."
    "if it should have one, write it out in a rule with `target` and `containers`, like `probes: {readiness: {tcpSocket: {port: 8080}}}`";

    DefaultSkipped "default-skipped" Input "A default was left out"
    "It conflicts with what the chart or an object around it set, so the pod would have been refused, or might not have run."
    "give this workload another value, or none, in a rule with a `target`; to insist on it, use `podTemplate`";

    CatchAllToleration "catch-all-toleration" Change "A toleration matches every taint"
    "It also tolerates a cordoned node, so a pod that a drain evicts can land on the same node again."
    "name the taint's key, unless the pod must run on every node";

    ResourcesClamped "resources-clamped" Change "A limit was raised to the request"
    "The API server refuses a limit below its request."
    "give this container a limit of its own";

    LimitRangeDefault "limit-range-default" Change "A filled resource takes the place of a LimitRange's default"
    "The policy's amount is within the range's bounds, and a LimitRange only fills what a pod leaves out."
    "to keep the range's default, leave that resource out of `resources`";

    AutoscalerRequest "autoscaler-request" Change "A filled request is what an autoscaler measures against"
    "Utilization is use divided by the request, so a small default makes the autoscaler add pods early."
    "give this workload a request near its real use";

    ArgsWithoutCommand "args-without-command" Input kept "Extra arguments would replace the image's own"
    "A container with neither `command` nor `args` runs the image's CMD, which any `args` replaces whole."
    "read the image with `caulk lock`, so that its command is kept, or write the full `args` with `podTemplate`";

    ArgsUnderShell "args-under-shell" Change "Extra arguments go to a shell"
    "After `sh -c SCRIPT`, further words become $0, $1 and so on, and reach the program only if the script passes them on."
    "check that the script uses \"$@\", or replace it with `podTemplate`";

    ReplicasLowered "replicas-lowered" Change "The policy lowers a replica count"
    "The chart asked for more pods, perhaps for a quorum."
    "narrow the target, or accept this with `ignore`";

    ReplicasStateful "replicas-stateful" Change "The policy adds replicas to a workload with state"
    "More pods don't make a cluster unless the program knows its peers, and a ReadWriteOnce volume attaches to one node."
    "prefer the chart's own value for replicas, or accept this with `ignore`";

        ReplicasRaised "replicas-raised" Change "A minimum for all workloads raises a count"
    "Nothing in the manifest speaks against it. But two of a scheduler do its work twice, and two of a program that keeps state each have half."
    "if it must run alone, give it `replicas: false` in a rule with a `target`";

    ReplicasSkipped "replicas-skipped" Input "A replica count wasn't set"
    "The kind has none, or an autoscaler owns it and every upgrade would undo its work. A minimum for all workloads also leaves out what can't safely run twice."
    "patch the autoscaler's minimum, or narrow the target";

    JobImmutable "job-immutable" Change "A Job's pod template was changed"
    "The template of a Job is immutable, so an upgrade fails while the old Job exists."
    "delete the old Job before the upgrade, or leave it out of the rules";

    ImmutableChange "immutable-change" Input "The upgrade changes a field that is immutable"
    "`--existing` shows the object with another value, and the API server refuses to change it. The upgrade would fail, perhaps halfway."
    "keep the old value with the chart's values or a patch, or delete the live object first; `--cascade=orphan` keeps a workload's pods";

    PodsRestart "pods-restart" Change "The upgrade restarts a workload's pods"
    "Its pod template differs from the one that `--existing` shows, so its controller replaces every pod."
    "upgrade at a time when that does no harm";

    SpreadSkipped "spread-skipped" Input "A workload gets no spread constraint"
    "A constraint counts the pods that its selector matches, so they need a label. Pods that share a volume which attaches to one node can't be apart at all."
    "add a pod label with `podTemplate`";

    SingleReplica "single-replica" Input "A workload with one replica gets no budget"
    "A budget can't keep a single pod available through a drain. It can only block the drain."
    "high availability needs two pods: set `replicas: {min: 2}`, or use the chart's value";

    BudgetSkipped "budget-skipped" Input "A workload gets no budget"
    "A pod under two budgets can't be evicted at all, and a budget that takes in another workload's pods counts wrongly."
    "give the pods a label of their own with `podTemplate`";

    BudgetExists "budget-exists" Input "A workload gets no budget, as the cluster has one for it"
    "`--existing` shows a budget that selects its pods and is no part of the release. A pod under two budgets can't be evicted at all."
    "keep that budget, or delete it and upgrade again to get caulk's";

    BudgetWouldBlock "budget-would-block" Input "The policy's budget would allow no eviction"
    "It would stop node drains and cluster upgrades, so it isn't generated. Percentages round up: 70% of three pods is three."
    "use `maxUnavailable: 1`, or run more replicas";

    BudgetStandby "budget-standby" Change "A budget covers pods that elect a leader"
    "Some programs report ready only while they lead. Their standbys then count as disrupted, and the leader can never be evicted."
    "check that all the pods become ready; if they don't, set `podDisruptionBudget: false` for this workload";

    BudgetBlocks "budget-blocks" Input "A budget in the input allows no eviction"
    "It stops node drains and cluster upgrades even while all its pods are healthy. caulk leaves it as it is."
    "run more replicas, or change the budget with the chart's values or a patch";

    BudgetOverlap "budget-overlap" Input "Pods fall under two budgets in the input"
    "The API server refuses to evict a pod that has more than one."
    "remove or narrow one of them with the chart's values or a patch";

    BudgetMatchesJob "budget-matches-job" Input "A budget in the input also selects a Job's or a DaemonSet's pods"
    "Their controllers have no scale. While such a pod exists, a budget with `maxUnavailable` or a percentage allows no eviction, and any other counts that pod as available."
    "narrow its selector with a patch; `{key: job-name, operator: DoesNotExist}` leaves out Jobs";

    PspUnavailable "psp-unavailable" Input "The cluster has no PodSecurityPolicy"
    "Kubernetes 1.25 removed the kind, and one object of a kind that isn't served fails the whole install."
    "use `podSecurity`, and turn off PodSecurityPolicy in the policy and the chart";

    PspDeprecated "psp-deprecated" Change "A PodSecurityPolicy was generated"
    "Helm can't upgrade a release whose stored manifest has a kind that the cluster no longer serves."
    "upgrade the release without `podSecurityPolicy` before the cluster goes to 1.25";

    PspDefaultAccount "psp-default-account" Change "A PodSecurityPolicy is bound to the default ServiceAccount"
    "Every pod in the namespace that names no account may use it too."
    "give the workload an account of its own, with `extraObjects` and `podTemplate`";

    PspNeedsCluster "psp-needs-cluster" Input kept "A PodSecurityPolicy needs the version and the namespace"
    "The kind exists only before 1.25, and the object is cluster-wide, so its name has the namespace in it. Helm tells a post-renderer neither."
    "pass `--kube-version` and `--namespace`, or set them in the policy";

    PatchFailed "patch-failed" Input "A patch can't be applied"
    "It names a place that the object lacks, fails a `test`, or would lose data."
    "compare the patch with the object as the chart renders it";

    PatchAlreadyApplied "patch-already-applied" Input "A patch appends what the list holds already"
    "kpt feeds a function its own output, so appending again would grow the list on every run."
    "nothing needs doing";

    ReferenceBroken "reference-broken" Change "An object needs something that the policy removes, renames or relabels"
        "It names or selects that. Unless the cluster has a match from elsewhere, a pod won't start, requests go nowhere, or pods go unwatched."
        "change or remove this reference too, or accept this with `ignore` if what it needs comes from elsewhere";

    HookTooEarly "hook-too-early" Change "A hook needs an object that is created after it"
    "Helm and Argo CD run such a hook before they create the rest of the release, so the first install hangs on it."
    "make the object a hook too, for the same event and with a lower weight, or leave the hook out of the rule";

    ExtraObjectExists "extra-object-exists" Input "An extra object has the identity of one in the input"
    "Two objects with one name would overwrite each other. It is only a note where the input's has all that the extra one says."
    "rename it, or change the chart's object with a patch";

    QuotaRequired "quota-required" Input kept "A container doesn't set what a quota requires"
    "A pod without a limit can use any amount, so no cap holds for it."
    "set it in the workload, or fill it with `resources`";

    QuotaExceeded "quota-exceeded" Input kept "Pods go over a quota"
    "One pod is over a `perPod` cap, or the pods of a namespace are over a `total` in their steady state."
    "lower the resources or the replicas, or raise the quota";

    QuotaPeak "quota-peak" Input "Pods go over a quota at their peak"
    "They fit in their steady state, but not during a rollout or at an autoscaler's maximum."
    "lower `maxSurge` or the autoscaler's maximum, or raise the quota";

    QuotaDaemonSet "quota-daemonset" Input "A DaemonSet counts as one pod"
    "It runs a pod on each node, and manifests don't tell how many nodes there are."
    "leave room in the total for the other nodes";
}

#[cfg(test)]
mod tests {
    use super::Id;

    #[test]
    fn ids_are_distinct_and_kebab_case() {
        let names: std::collections::BTreeSet<_> = Id::ALL.iter().map(|id| id.name()).collect();
        assert_eq!(names.len(), Id::ALL.len());
        assert!(names.iter().all(|name| caulk_k8s::names::is_dns_label(name)));
    }
}
