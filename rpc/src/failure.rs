//! The one error of the services, the same in a process as across the wire.

use std::collections::HashMap;
use std::error::Error;
use std::fmt::{self, Display};

use arcwright_inference::InferenceError;
use arcwright_learning::LearnError;
use arcwright_model::ModelError;
use arcwright_proto::v1;
use arcwright_report::ReportError;
use arcwright_schema::SchemaError;
use arcwright_stats::StatsError;
use arcwright_table::TableError;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

const DOMAIN: &str = "arcwright";
/// The reason of a status that none of our servers sent.
const TRANSPORT: &str = "TRANSPORT";

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub code: Code,
    /// A stable name for the cause.
    pub reason: String,
    pub message: String,
}

impl Failure {
    pub fn new(code: Code, reason: &str, message: impl Display) -> Self {
        Self { code, reason: reason.to_owned(), message: message.to_string() }
    }

    pub fn invalid(reason: &str, message: impl Display) -> Self {
        Self::new(Code::InvalidArgument, reason, message)
    }

    /// `kind` is a lower-case noun, such as "dataset".
    pub fn not_found(kind: &str, id: &str) -> Self {
        Self::new(Code::NotFound, &format!("{}_NOT_FOUND", kind.to_uppercase()), format!("there is no {kind} {id:?}"))
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(Code::Internal, "INTERNAL", message)
    }

    pub fn cancelled() -> Self {
        Self::new(Code::Cancelled, "CANCELLED", "the job was cancelled")
    }

    /// A peer could not be reached, or went silent.
    pub fn transport(message: impl Display) -> Self {
        Self::new(Code::Unavailable, TRANSPORT, message)
    }

    pub fn is_transport(&self) -> bool {
        self.reason == TRANSPORT && self.code == Code::Unavailable
    }

    /// Puts the place, such as a file's name, before the message.
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Cuts a long message. A status travels in headers, twice and escaped, and clients allow those only 8 KiB.
    pub fn shortened(mut self) -> Self {
        self.message.truncate(self.message.floor_char_boundary(1500));
        self
    }

    /// Whether the caller's input or usage is at fault.
    pub fn is_bad_input(&self) -> bool {
        use Code::{AlreadyExists, FailedPrecondition, InvalidArgument, NotFound, OutOfRange, PermissionDenied};
        let is_refused = matches!(self.code, PermissionDenied | Code::Unauthenticated);
        is_refused || matches!(self.code, InvalidArgument | NotFound | AlreadyExists | FailedPrecondition | OutOfRange)
    }
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl Error for Failure {}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let Failure { code, reason, message } = failure.shortened();
        Self::with_error_details(code, message, ErrorDetails::with_error_info(reason, DOMAIN, HashMap::new()))
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        if let Some(info) = status.get_details_error_info() {
            return Self::new(status.code(), &info.reason, status.message());
        }
        let root_cause = std::iter::successors(status.source(), |&error| error.source()).last();
        let message = root_cause.map_or_else(|| status.message().to_owned(), ToString::to_string);
        match status.code() {
            // A broken connection arrives under any of these.
            Code::Unavailable | Code::Unknown | Code::Cancelled | Code::Internal | Code::DeadlineExceeded => {
                Self::transport(message)
            }
            code => Self::new(code, TRANSPORT, message),
        }
    }
}

impl From<Failure> for v1::Error {
    fn from(Failure { code, reason, message }: Failure) -> Self {
        Self { code: code.into(), reason, message }
    }
}

impl From<v1::Error> for Failure {
    fn from(v1::Error { code, reason, message }: v1::Error) -> Self {
        Self { code: code.into(), reason, message }
    }
}

impl From<SchemaError> for Failure {
    fn from(error: SchemaError) -> Self {
        match error {
            SchemaError::UnknownVariable { .. } => Self::invalid("UNKNOWN_VARIABLE", error),
            SchemaError::UnknownState { .. } => Self::invalid("UNKNOWN_STATE", error),
            _ => Self::invalid("BAD_SCHEMA", error),
        }
    }
}

impl From<TableError> for Failure {
    fn from(error: TableError) -> Self {
        match error {
            TableError::Schema(error) => error.into(),
            TableError::Forbidden(_) => Self::new(Code::PermissionDenied, "OUTSIDE_DATA_ROOTS", error),
            TableError::BadOption { .. } => Self::invalid("BAD_OPTION", error),
            _ if error.is_bad_input() => Self::invalid("BAD_TABLE", error),
            _ => Self::internal(error),
        }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Cycle(_) => Self::invalid("CYCLIC_GRAPH", error),
            ModelError::NotANetwork | ModelError::OnlyJson => Self::invalid("NEEDS_NETWORK", error),
            ModelError::TooManyRows(_) => Self::invalid("TOO_MANY_ROWS", error),
            _ if error.is_io() => Self::internal(error),
            _ => Self::invalid("BAD_MODEL", error),
        }
    }
}

impl From<ReportError> for Failure {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Model(error) => error.into(),
            ReportError::Inference(error) => error.into(),
            ReportError::Schema(error) => error.into(),
            ReportError::NothingInCommon { .. } => Self::invalid("UNKNOWN_VARIABLE", error),
            ReportError::Layout(_) => Self::internal(error),
        }
    }
}

impl From<StatsError> for Failure {
    fn from(error: StatsError) -> Self {
        match error {
            StatsError::OutOfRange { .. } => Self::invalid("BAD_OPTION", error),
            StatsError::Malformed(_) => Self::invalid("MALFORMED", error),
            StatsError::Unwanted => Self::cancelled(),
        }
    }
}

impl From<InferenceError> for Failure {
    fn from(error: InferenceError) -> Self {
        match error {
            InferenceError::Schema(error) => error.into(),
            InferenceError::ImpossibleEvidence => Self::invalid("IMPOSSIBLE_EVIDENCE", error),
            InferenceError::NoSample => Self::invalid("NO_SAMPLE", error),
            InferenceError::Unreached(_) => Self::invalid("TARGET_UNREACHED", error),
            InferenceError::NeedsNetwork(_) => Self::invalid("NEEDS_NETWORK", error),
            InferenceError::Repeated(_) => Self::invalid("REPEATED_VARIABLE", error),
            InferenceError::BadLikelihood(_) => Self::invalid("BAD_LIKELIHOOD", error),
            InferenceError::TableTooLarge(_) => Self::invalid("BAD_MODEL", error),
            InferenceError::TooManyTargetStates { .. } => Self::invalid("BAD_OPTION", error),
            _ => Self::invalid("MALFORMED", error),
        }
    }
}

impl From<LearnError> for Failure {
    fn from(error: LearnError) -> Self {
        match error {
            LearnError::Stats(error) => error.into(),
            LearnError::FamilyTooLarge { .. } => Self::invalid("FAMILY_TOO_LARGE", error),
            LearnError::NoRows => Self::invalid("NO_ROWS", error),
            LearnError::UnknownName { .. } | LearnError::NothingInCommon { .. } => {
                Self::invalid("UNKNOWN_VARIABLE", error)
            }
            LearnError::Contradiction(_) => Self::invalid("CONTRADICTION", error),
            LearnError::InvalidNetwork(_) => Self::internal(error),
            _ => Self::invalid("BAD_OPTION", error),
        }
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}
