//! `arcwright credentials`

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use arcwright_rpc::access::{AUTHORITY_FILE, Role, ServerName, random_token};
use arcwright_rpc::{Failure, Result};
use clap::Args;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

use crate::output::{self, write_failure};

const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Args)]
#[command(after_help = "Example:
  arcwright credentials secrets
  arcwright serve --listen 0.0.0.0:7450 --credentials secrets
  arcwright learn deliveries.csv --server head:7450 --credentials secrets")]
pub struct MakeCredentials {
    /// The folder to write
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A name or address by which other gRPC clients will call the server; may be repeated
    #[arg(long, value_name = "HOST")]
    host: Vec<String>,
}

impl MakeCredentials {
    pub fn run(self) -> Result<()> {
        let mut files =
            self.certificates().map_err(|error| Failure::invalid("BAD_OPTION", format!("--host: {error}")))?;
        for role in [Role::Client, Role::Worker] {
            files.push((role.token_file(), random_token()? + "\n"));
        }
        if let Some((name, _)) = files.iter().find(|(name, _)| self.folder.join(name).exists()) {
            let message = format!("{} exists, and servers may be using it", self.folder.join(name).display());
            return Err(Failure::invalid("BAD_OPTION", message));
        }
        let written = fs::create_dir_all(&self.folder)
            .and_then(|()| files.iter().try_for_each(|(name, content)| write(&self.folder.join(name), content)));
        written.map_err(|error| {
            files.iter().for_each(|(name, _)| _ = fs::remove_file(self.folder.join(name)));
            write_failure(&self.folder.display().to_string(), &error)
        })?;
        output::print(&format!(
            "Wrote the credentials to {}. Give each host a folder with only its own files, as --credentials:
  coordinator  ca.pem server.pem server.key client.token worker.token
  predictor    ca.pem server.pem server.key client.token
  worker       ca.pem worker.pem worker.key worker.token
  client       ca.pem client.token",
            self.folder.display()
        ))
    }

    /// The authority's key is not kept, so it can never sign anything else.
    fn certificates(&self) -> Result<Vec<(String, String)>, rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "Arcwright authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let mut files = vec![(AUTHORITY_FILE.to_owned(), authority.pem())];
        let hosts = LOOPBACK_NAMES.map(str::to_owned).into_iter().chain(self.host.clone()).collect();
        for (server, mut names) in [(ServerName::SERVICE, hosts), (ServerName::WORKER, Vec::new())] {
            names.push(server.in_certificate.to_owned());
            let (mut certificate, key) = (CertificateParams::new(names)?, KeyPair::generate()?);
            certificate.distinguished_name.push(DnType::CommonName, server.in_certificate);
            certificate.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
            certificate.use_authority_key_identifier_extension = true;
            files.push((server.certificate_file.to_owned(), certificate.signed_by(&key, &authority)?.pem()));
            files.push((server.key_file.to_owned(), key.serialize_pem()));
        }
        Ok(files)
    }
}

/// Only the owner may read a key or a token.
fn write(path: &Path, content: &str) -> std::io::Result<()> {
    let mode = if path.extension().is_some_and(|ending| ending == "pem") { 0o644 } else { 0o600 };
    File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(content.as_bytes())
}
