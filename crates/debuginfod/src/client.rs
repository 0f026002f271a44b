use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use vesper_image::Image;
use vesper_profile::hex;

use crate::settings::Settings;

/// How long a file that no server has, or a server that failed, is left alone.
const REST: Duration = Duration::from_secs(600);

/// A phrase that can follow a colon.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("{server} {what}")]
    Server { server: String, what: String },
    #[error("the cache cannot be written ({0}). Name a folder in DEBUGINFOD_CACHE_PATH")]
    Cache(String),
}

enum Fault {
    /// It is not asked again for a while.
    Down(String),
    /// Only this answer was bad.
    Answer(String),
    Cache(io::Error),
}

/// Is told the bytes so far, and of how many.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

pub struct Client {
    settings: Settings,
    agent: Agent,
    /// By server, its last failure.
    down: Vec<Option<(Instant, Failure)>>,
}

impl Client {
    pub fn new(settings: Settings) -> Client {
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        #[expect(
            deprecated,
            reason = "the provider with post-quantum key exchange builds a far larger C library"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(RootCerts::new_with_certs(&roots));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("vesper/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(settings.patience)
            .timeout_connect(settings.patience)
            .timeout_per_read(settings.patience)
            .timeout_per_write(settings.patience)
            .timeout_global(settings.longest);
        Client { agent: config.build().new_agent(), down: vec![None; settings.servers.len()], settings }
    }

    /// Whether the cache now has the debug file, and the shared file of `dwz` if it needs one that a server has.
    pub fn fetch(&mut self, build_id: &[u8], progress: Progress) -> Result<bool, Failure> {
        let Some(image) = self.fetch_one(build_id, progress)? else { return Ok(false) };
        if let Some(link) = image.alt_link() {
            // Without it the file is still of use, and its reader says what is missing.
            let _ = self.fetch_one(&link.build_id, progress);
        }
        Ok(true)
    }

    fn fetch_one(&mut self, build_id: &[u8], progress: Progress) -> Result<Option<Image>, Failure> {
        let cache =
            self.settings.cache.as_ref().ok_or(Failure::Cache("there is no home folder".to_owned()))?;
        let folder = cache.join(hex(build_id));
        let path = folder.join("debuginfo");
        if let Some(image) = File::open(&path).ok().and_then(|file| of_build(file, build_id)) {
            return Ok(Some(image));
        }
        // An empty file is how the clients note that no server had it.
        let miss = path.metadata().ok().filter(|file| file.len() == 0).and_then(|file| file.modified().ok());
        if miss.is_some_and(|time| time.elapsed().is_ok_and(|age| age < REST)) {
            return Ok(None);
        }
        let unwritable = |error: io::Error| Failure::Cache(format!("{}: {error}", cache.display()));
        fs::create_dir_all(&folder).map_err(unwritable)?;
        let mut failure = None;
        for (index, server) in self.settings.servers.iter().enumerate() {
            if let Some((_, earlier)) = self.down[index].as_ref().filter(|(since, _)| since.elapsed() < REST)
            {
                failure.get_or_insert(earlier.clone());
                continue;
            }
            let of_server = |what| Failure::Server { server: without_password(server), what };
            match self.download(server, build_id, &path, progress) {
                Ok(Some(image)) => return Ok(Some(image)),
                Ok(None) => {}
                Err(Fault::Cache(error)) => return Err(unwritable(error)),
                Err(Fault::Answer(what)) => _ = failure.get_or_insert(of_server(what)),
                Err(Fault::Down(what)) => {
                    self.down[index] = Some((Instant::now(), of_server(what.clone())));
                    failure.get_or_insert(of_server(what));
                }
            }
        }
        failure.map_or_else(|| keep(&mut io::empty(), &path).map(|()| None).map_err(unwritable), Err)
    }

    /// `None` if the server does not have it.
    fn download(
        &self,
        server: &str,
        build_id: &[u8],
        path: &Path,
        progress: Progress,
    ) -> Result<Option<Image>, Fault> {
        let address = format!("{server}/buildid/{}/debuginfo", hex(build_id));
        let (mut body, size): (Box<dyn Read>, _) = match address.strip_prefix("file://") {
            Some(local) => match File::open(local) {
                Ok(file) => (Box::new(file), None),
                Err(_) => return Ok(None),
            },
            None => match self.agent.get(&address).call() {
                Ok(answer) => {
                    let size = answer.body().content_length();
                    (Box::new(answer.into_body().into_reader()), size)
                }
                Err(ureq::Error::StatusCode(404)) => return Ok(None),
                Err(error) => return Err(fault(error)),
            },
        };
        // It has no name until it is whole, so a download that is given up leaves nothing behind.
        let mut file = tempfile::tempfile_in(path.parent().unwrap_or(path)).map_err(Fault::Cache)?;
        let (mut buffer, mut received) = (vec![0; 1 << 16], 0);
        while let count @ 1.. = body.read(&mut buffer).map_err(|error| fault(error.into()))? {
            received += count as u64;
            if received.max(size.unwrap_or(0)) > self.settings.largest_bytes {
                return Err(Fault::Answer("has a file that is larger than DEBUGINFOD_MAXSIZE".to_owned()));
            }
            file.write_all(&buffer[..count]).map_err(Fault::Cache)?;
            progress(received, size);
        }
        let image = of_build(file.try_clone().map_err(Fault::Cache)?, build_id);
        let image =
            image.ok_or_else(|| Fault::Answer("sent something other than that build's file".to_owned()))?;
        file.rewind().and_then(|()| keep(&mut file, path)).map_err(Fault::Cache)?;
        Ok(Some(image))
    }
}

fn of_build(file: File, build_id: &[u8]) -> Option<Image> {
    Image::open(file).ok().filter(|image| image.build_id() == build_id && !image.sections().is_empty())
}

/// By a rename, since other clients may be reading.
fn keep(content: &mut impl Read, path: &Path) -> io::Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    io::copy(content, new.as_file_mut())?;
    new.persist(path)?;
    Ok(())
}

fn fault(error: ureq::Error) -> Fault {
    match error {
        ureq::Error::StatusCode(code) => Fault::Answer(format!("answered with the status {code}")),
        ureq::Error::Timeout(ureq::Timeout::Global) => {
            Fault::Down("took longer than DEBUGINFOD_MAXTIME".to_owned())
        }
        ureq::Error::Timeout(_) => Fault::Down("was silent for longer than DEBUGINFOD_TIMEOUT".to_owned()),
        error => Fault::Down(format!("failed ({error})")),
    }
}

/// The text goes into a profile, which may be passed on.
fn without_password(server: &str) -> String {
    match server.split_once("://").zip(server.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
        None => server.to_owned(),
    }
}
