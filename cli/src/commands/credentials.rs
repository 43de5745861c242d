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
const HOLDERS: [(&str, &[&str]); 4] = [
    ("coordinator", &["ca.pem", "server.pem", "server.key", "client.token", "worker.token"]),
    ("predictor", &["ca.pem", "server.pem", "server.key", "client.token"]),
    ("worker", &["ca.pem", "worker.pem", "worker.key", "worker.token"]),
    ("client", &["ca.pem", "client.token"]),
];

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
    /// Writes a folder in DIR for each role, with only that role's files
    #[arg(long)]
    by_role: bool,
    /// Succeeds and changes nothing if DIR already holds a whole set
    #[arg(long)]
    keep: bool,
}

impl MakeCredentials {
    pub fn run(self) -> Result<()> {
        let (files, folder) = (self.files()?, self.folder.display().to_string());
        if self.keep && files.iter().all(|(path, _)| path.exists()) {
            return output::print(&format!("Kept the credentials in {folder}."));
        }
        if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
            let but = if self.keep { ", but the set is not whole" } else { "" };
            let message = format!("{} exists, and servers may be using it{but}", path.display());
            return Err(Failure::invalid("BAD_OPTION", message));
        }
        files.iter().try_for_each(|(path, content)| write(path, content)).map_err(|error| {
            files.iter().for_each(|(path, _)| _ = fs::remove_file(path));
            write_failure(&folder, &error)
        })?;
        let advice = if self.by_role { "its role's folder" } else { "a folder with only its own files" };
        let lines = HOLDERS.map(|(holder, names)| format!("\n  {holder:12} {}", names.join(" "))).concat();
        output::print(&format!("Wrote the credentials to {folder}. Give each host {advice}, as --credentials:{lines}"))
    }

    fn files(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut made =
            self.certificates().map_err(|error| Failure::invalid("BAD_OPTION", format!("--host: {error}")))?;
        for role in [Role::Client, Role::Worker] {
            made.push((role.token_file(), random_token()? + "\n"));
        }
        let folders = |name: &str| {
            let holders = HOLDERS.iter().filter(|(_, names)| names.contains(&name));
            if self.by_role { holders.map(|(holder, _)| *holder).collect() } else { vec![""] }
        };
        let mut files = Vec::new();
        for (name, content) in &made {
            files.extend(folders(name).iter().map(|folder| (self.folder.join(folder).join(name), content.clone())));
        }
        Ok(files)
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
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(content.as_bytes())
}
