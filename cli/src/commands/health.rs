//! `arcwright health`

use arcwright_rpc::Result;
use clap::Args;

use super::servers::DEFAULT_ADDRESS;
use crate::backend::Remote;
use crate::flags::ConnectionFlags;

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright health --server head:7450 --credentials secrets --reconnect-time 30
  arcwright health --plain --server 127.0.0.1:7460")]
pub struct Health {
    /// A coordinator, a predictor, or with --plain any server's --health-listen address
    #[arg(long, env = "ARCWRIGHT_SERVER", value_name = "URL", default_value = DEFAULT_ADDRESS)]
    server: String,
    /// Uses no TLS, whatever --credentials says
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    connection: ConnectionFlags,
}

impl Health {
    pub async fn run(mut self) -> Result<()> {
        self.connection.credentials.take_if(|_| self.plain);
        Remote::connect(&self.server, &self.connection)?.reach().await
    }
}
