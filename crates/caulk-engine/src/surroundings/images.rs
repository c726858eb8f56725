//! What the lock says of a container's image, on every platform that the pod may run on.

use caulk_k8s::{Container, Workload};

use super::Surroundings;
use crate::images;
use crate::images::Knowledge;
use crate::lock::{Account, CapableProgram, Facts, Known, Port, RunsAs, SetuidProgram, Volume};
use crate::report::Finding;

/// What holds of an image whatever the platform.
pub struct LockedImage<'a> {
    /// After `images`, for messages.
    pub name: String,
    /// Never empty.
    platforms: Vec<&'a Facts>,
}

pub enum ImageOf<'a> {
    NoLock,
    Locked(LockedImage<'a>),
    /// There is a lock, and it has nothing to say.
    Unknown,
    /// The lock should know the image, and doesn't.
    Failed(Finding),
}

impl<'a> ImageOf<'a> {
    pub fn in_lock(&self) -> Option<&LockedImage<'a>> {
        match self {
            Self::Locked(image) => Some(image),
            _ => None,
        }
    }
}

impl<'a> Surroundings<'a> {
    pub fn image_of(&self, container: Container<'_>, workload: &Workload<'_>) -> ImageOf<'a> {
        let (images, written) = (self.release.images, container.value["image"].str());
        match images.knowledge(written) {
            Knowledge::NoLock => ImageOf::NoLock,
            Knowledge::Known(known) if !known.platforms.is_empty() => {
                let platforms = platforms_for(workload, known);
                if platforms.is_empty() {
                    ImageOf::Unknown
                } else {
                    ImageOf::Locked(LockedImage { name: images.replaced(written), platforms })
                }
            }
            // Nobody can run `caulk lock` for a pod that is being created.
            Knowledge::Missing | Knowledge::Known(_) if !self.release.situation.is_live => {
                ImageOf::Failed(images::missing_from_lock(&images.replaced(written)))
            }
            Knowledge::Broken(finding) => ImageOf::Failed(finding),
            Knowledge::Missing | Knowledge::Known(_) | Knowledge::Unknown => ImageOf::Unknown,
        }
    }

    /// The image without its mirror or its pin, which is the same on every cluster.
    pub fn image_name(&self, written: &str) -> String {
        let images = self.release.images;
        let Some(filed) = images.filed_name(written) else { return written.into() };
        let name = if images.lock.is_some() {
            filed
        } else {
            images.mirrors.origins_of(&filed).into_iter().next().unwrap_or(filed)
        };
        let is_pin = name.tag().is_some()
            && matches!(images.knowledge(written), Knowledge::Known(known) if name.digest() == Some(&known.digest));
        if is_pin { name.with_digest(None) } else { name }.with_default_tag().to_string()
    }
}

/// The facts of each platform that the pod may run on.
fn platforms_for<'a>(workload: &Workload<'_>, known: &'a Known) -> Vec<&'a Facts> {
    let os = if workload.is_windows() { "windows" } else { "linux" };
    let architecture = workload.spec()["nodeSelector"]["kubernetes.io/arch"].str();
    let mut platforms = Vec::new();
    for (platform, facts) in &known.platforms {
        if platform.os() == os && (architecture.is_empty() || platform.architecture() == architecture) {
            platforms.push(facts);
        }
    }
    platforms
}

impl<'a> LockedImage<'a> {
    /// Where platforms differ: root if any is, and a name if any has one and all have one UID.
    pub fn runs_as(&self) -> RunsAs<'a> {
        let users = || self.platforms.iter().map(|facts| facts.runs_as());
        if users().any(|user| user == RunsAs::Root) {
            return RunsAs::Root;
        }
        if let Some(unknown) = users().find(|user| matches!(user, RunsAs::Unknown(_))) {
            return unknown;
        }
        if let Some(RunsAs::Name(name, uid)) = users().find(|user| matches!(user, RunsAs::Name(..))) {
            let have_one_uid = self.platforms.iter().all(|facts| facts.uid == Some(uid));
            return if have_one_uid { RunsAs::Name(name, uid) } else { RunsAs::Unknown(name) };
        }
        users().next().unwrap_or(RunsAs::Root)
    }

    /// The account that a root image seems built for, if the platforms agree.
    pub fn account(&self) -> Option<&'a Account> {
        self.same(|facts| &facts.account)?.as_ref()
    }

    /// `None` where the platforms differ.
    pub fn same<T: PartialEq>(&self, fact: fn(&Facts) -> &T) -> Option<&'a T> {
        let first = fact(self.platforms.first()?);
        self.platforms.iter().all(|facts| fact(facts) == first).then_some(first)
    }

    pub fn ports(&self) -> impl Iterator<Item = &'a Port> {
        self.platforms.iter().flat_map(|facts| &facts.ports)
    }

    pub fn volumes(&self) -> impl Iterator<Item = &'a Volume> {
        self.platforms.iter().flat_map(|facts| &facts.volumes)
    }

    pub fn capable_programs(&self) -> impl Iterator<Item = &'a CapableProgram> {
        self.platforms.iter().flat_map(|facts| &facts.file_capabilities)
    }

    pub fn setuid_programs(&self) -> impl Iterator<Item = &'a SetuidProgram> {
        self.platforms.iter().flat_map(|facts| &facts.setuid)
    }

    pub fn sandbox_sign(&self) -> Option<&'a str> {
        self.platforms.iter().find_map(|facts| facts.sandbox.as_deref())
    }

    /// The first words of the entrypoints, and of the commands that stand in for one.
    pub fn own_programs(&self) -> impl Iterator<Item = &'a str> {
        self.platforms.iter().filter_map(|facts| facts.entrypoint.first().or(facts.command.first())).map(String::as_str)
    }

    /// `redis:7 runs as root`, and so on.
    pub fn describe_user(&self) -> String {
        let name = &self.name;
        match self.runs_as() {
            RunsAs::Root => format!("{name} runs as root"),
            RunsAs::Number(uid) => format!("{name} runs as UID {uid}"),
            RunsAs::Name(user, uid) => format!("{name} runs as `{user}` ({uid})"),
            RunsAs::Unknown(user) => format!("{name} runs as `{user}`, for whom the lock has no single UID"),
        }
    }
}
