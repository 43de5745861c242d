//! Who may call what, and the files of a `--credentials` folder that prove it.

use std::path::PathBuf;

use arcwright_proto::v1::{cluster_service_server, worker_service_server};
use tonic::Code;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use crate::{Failure, Result};

pub const AUTHORITY_FILE: &str = "ca.pem";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Client,
    Worker,
    /// Its token is the one that each worker makes up and hands over when it registers.
    Coordinator,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Worker => "worker",
            Self::Coordinator => "coordinator",
        }
    }

    pub fn token_file(self) -> String {
        format!("{}.token", self.name())
    }

    /// Whatever is not named here, a new call included, is for clients.
    fn needed_for(path: &str) -> Option<Self> {
        match path.strip_prefix('/').and_then(|path| path.split_once('/')).unwrap_or_default() {
            ("grpc.health.v1.Health", _) => None,
            (worker_service_server::SERVICE_NAME, _) => Some(Self::Coordinator),
            (cluster_service_server::SERVICE_NAME, method) if method != "ListWorkers" => Some(Self::Worker),
            _ => Some(Self::Client),
        }
    }
}

/// One of the two certificates. Callers check its name and not the address, so it holds on any host, and a worker
/// cannot pass for a coordinator.
#[derive(Clone, Copy)]
pub struct ServerName {
    pub in_certificate: &'static str,
    pub certificate_file: &'static str,
    pub key_file: &'static str,
}

impl ServerName {
    /// A coordinator or a predictor.
    pub const SERVICE: Self =
        Self { in_certificate: "arcwright", certificate_file: "server.pem", key_file: "server.key" };
    pub const WORKER: Self =
        Self { in_certificate: "arcwright-worker", certificate_file: "worker.pem", key_file: "worker.key" };
}

/// 256 bits from the system, in hexadecimal.
pub fn random_token() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(Failure::internal)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A folder that `arcwright credentials` made, or none. Only the files that a role needs are read.
#[derive(Debug, Clone, Default)]
pub struct Credentials(pub Option<PathBuf>);

impl Credentials {
    /// For calling a coordinator or a predictor.
    pub fn caller(&self, role: Role) -> Result<Caller> {
        let caller = self.trusting(ServerName::SERVICE)?;
        match self.token(role)? {
            Some(token) => caller.with_token(&token),
            None => Ok(caller),
        }
    }

    /// A caller with no token.
    pub fn trusting(&self, server: ServerName) -> Result<Caller> {
        let tls =
            |pem| ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)).domain_name(server.in_certificate);
        Ok(Caller { tls: self.read(AUTHORITY_FILE)?.map(tls), authorization: None })
    }

    /// For a server that these roles call.
    pub fn gate(&self, server: ServerName, roles: &[Role]) -> Result<Gate> {
        let identity = self.read(server.certificate_file)?.zip(self.read(server.key_file)?);
        let tls = identity.map(|(pem, key)| ServerTlsConfig::new().identity(Identity::from_pem(pem, key)));
        roles.iter().try_fold(Gate { tls, tokens: Vec::new() }, |gate, &role| match self.token(role)? {
            Some(token) if gate.role_of(token.as_bytes()).is_some() => Err(unusable("two roles have the same token")),
            Some(token) => Ok(gate.admitting(role, &token)),
            None => Ok(gate),
        })
    }

    fn token(&self, role: Role) -> Result<Option<String>> {
        const SHORTEST: usize = 16;
        let Some(file) = self.read(&role.token_file())? else { return Ok(None) };
        let token = file.trim();
        if token.len() < SHORTEST || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let file = role.token_file();
            return Err(unusable(format!("{file} must hold one word of at least {SHORTEST} ASCII characters")));
        }
        Ok(Some(token.to_owned()))
    }

    fn read(&self, file: &str) -> Result<Option<String>> {
        let read = |path: PathBuf| {
            std::fs::read_to_string(&path).map_err(|error| unusable(format!("cannot read {}: {error}", path.display())))
        };
        self.0.as_ref().map(|folder| read(folder.join(file))).transpose()
    }
}

pub(crate) fn unusable(cause: impl std::fmt::Display) -> Failure {
    Failure::invalid("BAD_CREDENTIALS", format!("--credentials: {cause}"))
}

/// Whom a channel trusts, and the token that it shows.
#[derive(Clone, Default)]
pub struct Caller {
    pub(crate) tls: Option<ClientTlsConfig>,
    pub(crate) authorization: Option<AsciiMetadataValue>,
}

impl Caller {
    pub fn with_token(self, token: &str) -> Result<Self> {
        let header = format!("Bearer {token}").parse();
        let mut header: AsciiMetadataValue = header.map_err(|_| unusable("a token must be printable ASCII"))?;
        header.set_sensitive(true);
        Ok(Self { authorization: Some(header), ..self })
    }
}

/// A server's certificate, and the digests of the tokens that it accepts.
#[derive(Clone)]
pub struct Gate {
    pub(crate) tls: Option<ServerTlsConfig>,
    tokens: Vec<(Role, blake3::Hash)>,
}

impl Gate {
    pub fn admitting(mut self, role: Role, token: &str) -> Self {
        self.tokens.push((role, blake3::hash(token.as_bytes())));
        self
    }

    /// Without credentials a server is open to all, but a worker still answers only its coordinator.
    pub(crate) fn check(&self, path: &str, authorization: Option<&[u8]>) -> Result<()> {
        let needed = Role::needed_for(path).filter(|&role| self.tls.is_some() || role == Role::Coordinator);
        let Some(needed) = needed else { return Ok(()) };
        let (scheme, token) = authorization.and_then(|it| it.split_at_checked("Bearer ".len())).unwrap_or_default();
        let (code, reason, cause) = match self.role_of(token).filter(|_| scheme.eq_ignore_ascii_case(b"Bearer ")) {
            Some(role) if role == needed => return Ok(()),
            Some(role) => (Code::PermissionDenied, "WRONG_ROLE", format!("this is the {}'s", role.name())),
            None if authorization.is_none() => (Code::Unauthenticated, "TOKEN_MISSING", "none was sent".to_owned()),
            None => (Code::Unauthenticated, "TOKEN_WRONG", "this one is not known".to_owned()),
        };
        Err(Failure::new(code, reason, format!("the call needs the {}'s token, and {cause}", needed.name())))
    }

    /// Digests compare in constant time.
    fn role_of(&self, token: &[u8]) -> Option<Role> {
        let digest = blake3::hash(token);
        self.tokens.iter().find(|(_, known)| *known == digest).map(|&(role, _)| role)
    }
}
