//! Connections and listeners, with the timeouts that tonic leaves off.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tonic::Code;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};
use tonic_health::ServingStatus;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::access::{self, Caller, Gate};
use crate::calls::{self, Stamp};
use crate::{Failure, Result};

pub type Channel = InterceptedService<tonic::transport::Channel, Stamp>;

/// The limit on a message between a coordinator and its workers. Messages for clients stay under 4 MiB.
pub const CLUSTER_MESSAGE_BYTES: usize = 1 << 30;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PING_INTERVAL: Duration = Duration::from_secs(4);
const PING_TIMEOUT: Duration = Duration::from_secs(8);
const STREAM_WINDOW_BYTES: u32 = 2 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 32 << 20;
const FRAME_BYTES: u32 = 256 << 10;
/// How long open streams may go on after a server is told to stop.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// A channel to a server that has no credentials.
pub fn connect(url: &str) -> Result<Channel> {
    Caller::default().connect(url)
}

impl Caller {
    /// A channel that connects on first use, and again after a break. A bare `host:port` will do.
    pub fn connect(&self, url: &str) -> Result<Channel> {
        let (scheme, case) = if self.tls.is_some() { ("https", "with") } else { ("http", "without") };
        let full_url = if url.contains("://") { url.to_owned() } else { format!("{scheme}://{url}") };
        let endpoint = Endpoint::from_shared(full_url).ok().filter(|it| it.uri().scheme_str() == Some(scheme));
        let message = format!("{url:?} is not like {scheme}://host:port, as it must be {case} --credentials");
        let mut endpoint = endpoint.ok_or_else(|| Failure::invalid("BAD_URL", message))?;
        if let Some(tls) = self.tls.clone() {
            endpoint = endpoint.tls_config(tls.timeout(CONNECT_TIMEOUT)).map_err(unusable)?;
        }
        let channel = endpoint
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(FRAME_BYTES)
            .connect_lazy();
        Ok(InterceptedService::new(channel, Stamp(self.authorization.clone())))
    }
}

/// Succeeds if a server is serving at the other end.
pub async fn greet(channel: Channel) -> tonic::Result<()> {
    let status = HealthClient::new(channel).check(HealthCheckRequest::default()).await?.into_inner().status();
    if status == ServingStatus::Serving.into() { Ok(()) } else { Err(tonic::Status::unavailable("it is stopping")) }
}

fn unusable(error: tonic::transport::Error) -> Failure {
    access::unusable(std::error::Error::source(&error).unwrap_or(&error))
}

fn cannot_listen(address: impl std::fmt::Display, cause: std::io::Error) -> Failure {
    Failure::new(Code::Unavailable, "CANNOT_LISTEN", format!("cannot listen on {address}: {cause}"))
}

pub struct Listener {
    incoming: TcpIncoming,
    address: SocketAddr,
    server: Server,
    gate: Gate,
    health_only: Option<TcpIncoming>,
}

impl Listener {
    /// An address beyond loopback needs a gate with credentials, or `insecure`.
    pub async fn bind(address: &str, gate: Gate, insecure: bool) -> Result<Self> {
        let unknown = |cause: String| Failure::invalid("BAD_OPTION", format!("--listen {address}: {cause}"));
        let mut found = tokio::net::lookup_host(address).await.map_err(|error| unknown(error.to_string()))?;
        let wanted = found.next().ok_or_else(|| unknown("no such address".to_owned()))?;
        if !wanted.ip().is_loopback() && gate.tls.is_none() && !insecure {
            let advice = "add --credentials (see `arcwright credentials`), or --insecure to let anyone use the server";
            return Err(Failure::invalid(
                "INSECURE_ADDRESS",
                format!("--listen {address} lets other hosts in; {advice}"),
            ));
        }
        let server = match gate.tls.clone() {
            Some(tls) => Server::builder().tls_config(tls.timeout(CONNECT_TIMEOUT)).map_err(unusable)?,
            None => Server::builder(),
        };
        let refused = |cause| cannot_listen(address, cause);
        let incoming = TcpIncoming::bind(wanted).map_err(refused)?.with_nodelay(Some(true));
        Ok(Self { address: incoming.local_addr().map_err(refused)?, incoming, server, gate, health_only: None })
    }

    /// Also answers health checks, and nothing else, without TLS. Kubernetes' gRPC probes can't use TLS.
    pub fn add_plain_health(&mut self, address: SocketAddr) -> Result<()> {
        self.health_only = Some(TcpIncoming::bind(address).map_err(|cause| cannot_listen(address, cause))?);
        Ok(())
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves `routes`, with health and reflection, until `stop`. `services` are their full names.
    pub async fn serve(self, routes: Routes, services: &[&str], stop: impl Future<Output = ()>) -> Result<()> {
        let (health, health_service) = tonic_health::server::health_reporter();
        for service in services {
            health.set_service_status(service, ServingStatus::Serving).await;
        }
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(arcwright_proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
            services
                .iter()
                .chain(&["grpc.health.v1.Health"])
                .fold(builder, |builder, name| builder.with_service_name(*name))
        };
        let plain_health = self
            .health_only
            .map(|incoming| Server::builder().add_service(health_service.clone()).serve_with_incoming(incoming));
        let routes = routes
            .add_service(health_service)
            .add_service(reflection().build_v1().map_err(Failure::internal)?)
            .add_service(reflection().build_v1alpha().map_err(Failure::internal)?);
        let (stopping, stopped) = tokio::sync::oneshot::channel::<()>();
        let routes = calls::supervised(routes, self.gate)?;
        tracing::info!("listening on {}", self.address);
        let server = self
            .server
            .http2_keepalive_interval(Some(4 * PING_INTERVAL))
            .http2_keepalive_timeout(Some(4 * PING_TIMEOUT))
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(FRAME_BYTES)
            .add_routes(routes)
            .serve_with_incoming_shutdown(self.incoming, async { stopped.await.unwrap_or_default() });
        let drain = async {
            stop.await;
            health.set_service_status("", ServingStatus::NotServing).await;
            drop(stopping);
            tokio::time::sleep(DRAIN_TIME).await;
        };
        tokio::select! {
            ended = server => ended.map_err(Failure::internal),
            Some(ended) = OptionFuture::from(plain_health) => ended.map_err(Failure::internal),
            () = drain => Ok(()),
        }
    }
}
