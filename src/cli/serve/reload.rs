//! Keeps the policy and the certificate current.
//!
//! The files are polled, and read again if one looks different. That sees through the swapped links by which the
//! kubelet updates a mounted ConfigMap or Secret, where watching a file for events would not.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use caulk_engine::error::Error;
use caulk_engine::files::Purpose;
use caulk_engine::host::vetting;
use caulk_engine::policy::Policy;
use caulk_engine::report::Id;
use caulk_k8s::Cluster;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use walkdir::WalkDir;

use super::log::{log, log_limits};
use crate::cli::args::{Options, Server};

const INTERVAL: Duration = Duration::from_millis(250);
/// A file can change and look the same, so it is read every ten seconds in any case.
const TICKS_BETWEEN_READINGS: u64 = 40;

pub struct Watched {
    policy: watch::Receiver<Arc<Policy>>,
    tls: watch::Receiver<Arc<ServerConfig>>,
}

impl Watched {
    pub fn start(options: &Options, server: &Server) -> Result<Self, Error> {
        let (read, cluster, server) = (options.policy_reader(), options.cluster(), server.clone());
        let policy = keep_current("policy", move || load_policy(read()?, &cluster), vetting::vet, log_limits)?;
        let tls = keep_current("certificate", move || load_tls(&server), |_| Ok(()), |_| ())?;
        Ok(Self { policy, tls })
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.borrow().clone()
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.tls.borrow().clone().into()
    }
}

/// Something that was loaded, and the files that it was made from.
struct Loaded<T> {
    value: T,
    paths: Vec<PathBuf>,
    texts: Vec<String>,
}

/// What shows of files, or of the entries of folders, without reading them.
fn looks(paths: &[PathBuf]) -> Vec<Option<(PathBuf, u64, SystemTime)>> {
    let entries = paths.iter().flat_map(|path| WalkDir::new(path).max_depth(1).sort_by_file_name());
    let look = |path: &Path| {
        Some((path.canonicalize().ok()?, path.metadata().ok()?.len(), path.metadata().ok()?.modified().ok()?))
    };
    entries.map(|entry| look(entry.ok()?.path())).collect()
}

/// Loads something now, and again whenever its files have changed. A failure then leaves the old one in force.
fn keep_current<T: Send + Sync + 'static>(
    name: &'static str,
    load: impl Fn() -> Result<Loaded<T>, Error> + Send + 'static,
    vet: fn(&T) -> Result<(), Error>,
    announce: fn(&T),
) -> Result<watch::Receiver<Arc<T>>, Error> {
    let Loaded { value: first, mut paths, texts } = load()?;
    vet(&first)?;
    let (sender, receiver) = watch::channel(Arc::new(first));
    let (mut settled, mut latest) = (Ok(texts.clone()), Ok(texts));
    std::thread::spawn(move || {
        // How the files looked at the last two readings, both of which found nothing new.
        let mut quiet = [None, None];
        for tick in (1..).take_while(|_| !sender.is_closed()) {
            std::thread::sleep(INTERVAL);
            let now = Some(looks(&paths));
            if quiet.iter().all(|earlier| *earlier == now) && tick % TICKS_BETWEEN_READINGS != 0 {
                continue;
            }
            let loaded = load();
            let state = loaded.as_ref().map(|loaded| loaded.texts.clone()).map_err(Error::to_string);
            // An error doesn't tell which file must change.
            quiet = [quiet[1].take(), now.filter(|_| state.is_ok() && state == settled)];
            if let Ok(loaded) = &loaded {
                paths.clone_from(&loaded.paths);
            }
            // A file may be half written, so a state counts only when two readings agree on it.
            let is_steady = state == latest;
            latest = state;
            if !is_steady || latest == settled {
                continue;
            }
            settled = latest.clone();
            match loaded.and_then(|Loaded { value: new, .. }| vet(&new).map(|()| new)) {
                Ok(new) => {
                    let new = Arc::new(new);
                    sender.send_replace(new.clone());
                    log(&format!("reloaded the {name}"));
                    announce(&new);
                }
                Err(error) => log(&format!("keeping the old {name}: {error}")),
            }
        }
    });
    Ok(receiver)
}

fn load_policy(policy: Policy, cluster: &Cluster) -> Result<Loaded<Policy>, Error> {
    // An empty mount is more often an accident than a wish for the built-in policy.
    if !policy.is_given {
        let help = "for one that does nothing, write a Policy with `spec: {}`";
        return Err(Error::new(Id::InvalidPolicy, "the policy is empty", help));
    }
    let policy = policy.complete(cluster)?.open_lock()?;
    let texts = policy.sources.iter().map(|source| source.text.clone()).collect();
    Ok(Loaded { paths: policy.paths(), texts, value: policy })
}

fn load_tls(server: &Server) -> Result<Loaded<ServerConfig>, Error> {
    let refuse = |message: String| Error::new(Id::InvalidCall, message, "check `--tls-cert` and `--tls-key`");
    let read =
        |path: &PathBuf| Purpose::Policy.read_file(path).map_err(|error| refuse(error.into_finding().message.into()));
    let (chain, key) = (read(&server.tls_cert)?, read(&server.tls_key)?);
    let certificates = CertificateDer::pem_slice_iter(chain.text.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
    let certificates = certificates
        .filter(|found| !found.is_empty())
        .ok_or_else(|| refuse(format!("{} holds no PEM certificate", chain.name)))?;
    let private_key = PrivateKeyDer::from_pem_slice(key.text.as_bytes())
        .map_err(|_| refuse(format!("{} holds no PEM private key", key.name)))?;
    let builder =
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_safe_default_protocol_versions();
    let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, private_key));
    let config = config.map_err(|cause| refuse(format!("the certificate and the key don't work together: {cause}")))?;
    let paths = vec![server.tls_cert.clone(), server.tls_key.clone()];
    Ok(Loaded { value: config, paths, texts: vec![chain.text.clone(), key.text.clone()] })
}
