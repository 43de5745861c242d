//! The commands.

mod admin;
mod aliases;
mod compare;
mod convert;
mod credentials;
mod evaluate;
mod explanation;
mod fit;
mod health;
mod impute;
mod inspect;
mod learn;
mod new_model;
mod predict;
mod predictor;
mod query;
mod sample;
mod score;
mod servers;
mod show;
mod study;

use arcwright_rpc::Result;
use clap::Subcommand;
pub use learn::TIME_LIMIT;

#[derive(Subcommand)]
pub enum Command {
    /// Learns a network from a table
    Learn(learn::Learn),
    /// Makes the probability tables for a given graph
    Fit(fit::Fit),
    /// Scores a given graph on a table
    Score(score::Score),
    /// Says what would be made of each column of a table, and writes it as a schema
    Inspect(inspect::Inspect),
    /// Measures how well a model, or a learner, predicts a table
    Evaluate(evaluate::Evaluate),
    /// Prints a model's variables and arcs
    Show(show::Show),
    /// Writes a model in another format
    Convert(convert::Convert),
    /// Says how two models or graphs differ
    Compare(compare::Compare),
    /// Measures what transfer gains between the sub-domains of a table
    Study(study::Study),
    /// Gives posteriors for some evidence
    Query(query::Query),
    /// Predicts a variable in each row of a table
    Predict(predict::Predict),
    /// Fills in a table's missing cells
    Impute(impute::Impute),
    /// Draws rows from a model
    Sample(sample::Sample),
    /// Runs the whole service in one process
    Serve(servers::Serve),
    /// Runs a cluster's coordinator
    Coordinator(servers::CoordinatorRole),
    /// Runs one of a cluster's workers
    Worker(servers::WorkerRole),
    /// Runs the inference service on its own
    Predictor(predictor::PredictorRole),
    /// Makes the certificates and tokens for --credentials
    Credentials(credentials::MakeCredentials),
    /// Succeeds if a server is serving
    Health(health::Health),
    /// Manages a server's jobs
    #[command(after_help = "Examples:
  arcwright jobs list --server head:7450
  arcwright jobs watch ID --server head:7450")]
    Jobs(admin::Admin<admin::JobAction>),
    /// Manages a server's datasets
    #[command(after_help = "Examples:
  arcwright datasets add deliveries.csv --server head:7450
  arcwright datasets delete ID --server head:7450")]
    Datasets(admin::Admin<admin::DatasetAction>),
    /// Manages a server's models
    #[command(after_help = "Examples:
  arcwright models list --server head:7450
  arcwright models promote model.json deliveries --server head:7450")]
    Models(admin::Admin<admin::ModelAction>),
    /// Shows a cluster's workers
    #[command(after_help = "Example:
  arcwright workers list --server head:7450")]
    Workers(admin::Admin<admin::WorkerAction>),
}

impl Command {
    pub fn is_server(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Coordinator(_) | Self::Worker(_) | Self::Predictor(_))
    }

    pub async fn run(self) -> Result<()> {
        match self {
            Self::Learn(command) => command.run().await,
            Self::Fit(command) => command.run().await,
            Self::Score(command) => command.run().await,
            Self::Inspect(command) => command.run().await,
            Self::Evaluate(command) => command.run().await,
            Self::Show(command) => command.run().await,
            Self::Compare(command) => command.run().await,
            Self::Study(command) => command.run().await,
            Self::Convert(command) => command.run().await,
            Self::Query(command) => command.run().await,
            Self::Predict(command) => command.run().await,
            Self::Impute(command) => command.run().await,
            Self::Sample(command) => command.run().await,
            Self::Predictor(command) => command.run().await,
            Self::Serve(command) => command.run().await,
            Self::Coordinator(command) => command.run().await,
            Self::Worker(command) => command.run().await,
            Self::Credentials(command) => command.run(),
            Self::Health(command) => command.run().await,
            Self::Jobs(command) => command.run().await,
            Self::Datasets(command) => command.run().await,
            Self::Models(command) => command.run().await,
            Self::Workers(command) => command.run().await,
        }
    }
}
