//! Volumes and claims. Of the sources for one vendor's storage, only the required fields are checked.

use super::constraint::Constraint::{Also, Always, AtMostOne, ExactlyOne, May, Needs, With};
use super::constraint::Expected::{Any, List, Map, OneOf, OrEmpty, Range, Such, Text};
use super::constraint::{Constraint, DIRECT_PATH, DNS_LABEL, Expected, RELATIVE_PATH, SUBDOMAIN};
use super::inspector::Inspector;
use super::place::{Place, repeats};
use super::{env, metadata, resources, selectors};
use crate::{Quantity, names};

pub const VOLUME: &[Constraint] = &[
    Needs("name", DNS_LABEL),
    Always(one_source),
    May("emptyDir", Map(&[May("sizeLimit", resources::AMOUNT)])),
    May("secret", Map(&[Needs("secretName", Any), DEFAULT_MODE, KEYS])),
    May("configMap", Map(&[Needs("name", Any), DEFAULT_MODE, KEYS])),
    May("downwardAPI", Map(&[DEFAULT_MODE, FIELDS])),
    May("projected", Map(&[DEFAULT_MODE, May("sources", List(&Map(PROJECTION))), With("sources", distinct_files)])),
    May("persistentVolumeClaim", Map(&[Needs("claimName", Any)])),
    May("ephemeral", Map(&[Needs("volumeClaimTemplate", Map(EPHEMERAL_CLAIM))])),
    May("hostPath", Map(&[Needs("path", DIRECT_PATH), May("type", OrEmpty(&OneOf(HOST_PATH_TYPES)))])),
    May("nfs", Map(&[Needs("server", Any), Needs("path", Text(|path| path.starts_with('/'), "an absolute path"))])),
    May("csi", Map(&[Needs("driver", DRIVER), May("nodePublishSecretRef", Map(&[Needs("name", SUBDOMAIN)]))])),
    May("gitRepo", Map(&[Needs("repository", Any), May("directory", RELATIVE_PATH)])),
    May("awsElasticBlockStore", Map(&[Needs("volumeID", Any), May("partition", BYTE)])),
    May("gcePersistentDisk", Map(&[Needs("pdName", Any), May("partition", BYTE)])),
    May("azureDisk", Map(&[Needs("diskName", Any), Needs("diskURI", Any)])),
    May("azureFile", Map(&[Needs("secretName", Any), Needs("shareName", Any)])),
    May("cephfs", Map(&[Needs("monitors", Any)])),
    May("cinder", Map(&[Needs("volumeID", Any)])),
    May("fc", Map(&[ExactlyOne(&["targetWWNs", "wwids"]), May("lun", BYTE)])),
    May("flexVolume", Map(&[Needs("driver", Any)])),
    May("flocker", Map(&[ExactlyOne(&["datasetName", "datasetUUID"])])),
    May("glusterfs", Map(&[Needs("endpoints", Any), Needs("path", Any)])),
    May("iscsi", Map(&[Needs("targetPortal", Any), Needs("iqn", Any), May("lun", BYTE)])),
    May("photonPersistentDisk", Map(&[Needs("pdID", Any)])),
    May("portworxVolume", Map(&[Needs("volumeID", Any)])),
    May("quobyte", Map(&[Needs("registry", Any), Needs("volume", Any)])),
    May("rbd", Map(&[Needs("monitors", Any), Needs("image", Any)])),
    May("scaleIO", Map(&[Needs("gateway", Any), Needs("system", Any), Needs("volumeName", Any)])),
    May("storageos", Map(&[Needs("volumeName", DNS_LABEL)])),
    May("vsphereVolume", Map(&[Needs("volumePath", Any)])),
];

const HOST_PATH_TYPES: &[&str] =
    &["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];
const BYTE: Expected = Range(0, 255);
const DRIVER: Expected = Text(names::is_driver_name, "a domain of at most 63 characters");

const MODE: Expected = Range(0, 0o777);
const DEFAULT_MODE: Constraint = May("defaultMode", MODE);
const FILE_PATH: Constraint = Needs(
    "path",
    Text(|path| names::is_descending_path(path) && !path.starts_with(".."), "a relative path without `..`"),
);
const KEYS: Constraint = May("items", List(&Map(&[Needs("key", Any), FILE_PATH, May("mode", MODE)])));
const FIELDS: Constraint = May("items", List(&Map(FIELD_FILE)));

const FIELD_FILE: &[Constraint] = &[
    FILE_PATH,
    May("mode", MODE),
    May("fieldRef", Map(env::FILE_FIELD)),
    May("resourceFieldRef", Map(&[Needs("containerName", Any), Also(env::RESOURCE_FIELD)])),
    ExactlyOne(&["fieldRef", "resourceFieldRef"]),
];

const PROJECTION: &[Constraint] = &[
    May("secret", Map(&[Needs("name", Any), KEYS])),
    May("configMap", Map(&[Needs("name", Any), KEYS])),
    May("downwardAPI", Map(&[FIELDS])),
    May("serviceAccountToken", Map(&[FILE_PATH, May("expirationSeconds", Range(600, 1 << 32))])),
    AtMostOne(&["secret", "configMap", "downwardAPI", "serviceAccountToken"]),
];

const EPHEMERAL_CLAIM: &[Constraint] =
    &[May("metadata", Map(&[Also(metadata::COMMON), Always(no_identity)])), Needs("spec", Map(CLAIM))];

/// The `spec` of a claim.
pub const CLAIM: &[Constraint] = &[
    Needs("accessModes", List(&OneOf(&["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]))),
    With("accessModes", one_pod_alone),
    Needs("resources", Map(&[Needs("requests", Map(&[Needs("storage", SIZE)]))])),
    May("selector", Map(selectors::LABEL_SELECTOR)),
    May("storageClassName", OrEmpty(&SUBDOMAIN)),
    May("volumeMode", OneOf(&["Block", "Filesystem"])),
];

const SIZE: Expected = Such(|size| Quantity::of(size) > Some(Quantity::ZERO), "a quantity above 0");

fn one_source(inspector: &mut Inspector<'_>, volume: Place<'_>) {
    let sources = volume.entries().map(|(_, source)| source).filter(|source| source.value.is_map());
    if sources.clone().count() > 1 {
        let parts: Vec<_> = sources.chain([volume]).collect();
        inspector.add(&parts, format!("volume `{}` has two sources", volume.name()));
    }
}

fn distinct_files(inspector: &mut Inspector<'_>, projected: Place<'_>) {
    let sources = projected.get("sources").items().flat_map(Place::entries);
    let files = sources.flat_map(|(_, source)| source.get("items").items());
    for (later, earlier) in repeats(files.map(|file| (file.value["path"].str(), file))) {
        inspector.add(&[later, earlier], format!("{projected} has two files called `{}`", later.get("path").str()));
    }
}

fn no_identity(inspector: &mut Inspector<'_>, metadata: Place<'_>) {
    for (key, field) in metadata.entries() {
        if key != "labels" && key != "annotations" && field.is_given() {
            inspector.refuse(field, "must be left out");
        }
    }
}

fn one_pod_alone(inspector: &mut Inspector<'_>, claim: Place<'_>) {
    let modes = claim.get("accessModes");
    let for_one_pod = modes.value.strings().filter(|mode| *mode == "ReadWriteOncePod").count();
    if for_one_pod > 0 && for_one_pod < modes.value.items().len() {
        inspector.refuse(modes, "can't have `ReadWriteOncePod` beside another mode");
    }
}
