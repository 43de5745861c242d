//! Connections and listeners, with the timeouts that tonic leaves off.

use std::net::SocketAddr;
use std::time::Duration;

use tonic::Code;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};
use tonic_health::ServingStatus;

use crate::{Failure, Result};

pub type Channel = tonic::transport::Channel;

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

/// A channel that connects on first use, and again after a break. A bare `host:port` will do.
pub fn connect(url: &str) -> Result<Channel> {
    let full_url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    let endpoint = Endpoint::from_shared(full_url).ok().filter(|it| it.uri().scheme_str() == Some("http"));
    let endpoint =
        endpoint.ok_or_else(|| Failure::invalid("BAD_URL", format!("{url:?} is not like http://host:port")))?;
    Ok(endpoint
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
        .connect_lazy())
}

pub struct Listener {
    incoming: TcpIncoming,
    address: SocketAddr,
}

impl Listener {
    /// Anyone who can connect can use a server, so only `insecure` allows an address beyond loopback.
    pub async fn bind(address: &str, insecure: bool) -> Result<Self> {
        let unknown = |cause: String| Failure::invalid("BAD_OPTION", format!("--listen {address}: {cause}"));
        let mut found = tokio::net::lookup_host(address).await.map_err(|error| unknown(error.to_string()))?;
        let wanted = found.next().ok_or_else(|| unknown("no such address".to_owned()))?;
        if !wanted.ip().is_loopback() && !insecure {
            let message = format!(
                "--listen {address} lets other hosts in, with no encryption or check; add --insecure to allow that"
            );
            return Err(Failure::invalid("INSECURE_ADDRESS", message));
        }
        let refused =
            |cause| Failure::new(Code::Unavailable, "CANNOT_LISTEN", format!("cannot listen on {address}: {cause}"));
        let incoming = TcpIncoming::bind(wanted).map_err(refused)?.with_nodelay(Some(true));
        Ok(Self { address: incoming.local_addr().map_err(refused)?, incoming })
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
        let routes = routes
            .add_service(health_service)
            .add_service(reflection().build_v1().map_err(Failure::internal)?)
            .add_service(reflection().build_v1alpha().map_err(Failure::internal)?);
        let (stopping, stopped) = tokio::sync::oneshot::channel::<()>();
        let server = Server::builder()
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
            () = drain => Ok(()),
        }
    }
}
