//! Results go to standard output; notices and errors to standard error.

use std::borrow::Cow;
use std::io::{self, Write};

use arcwright_rpc::{Failure, Result};
use tonic::Code;

/// The reason of the failure that ends a command quietly, when its reader has gone.
pub const CLOSED_PIPE: &str = "CLOSED_PIPE";

pub fn print(text: &str) -> Result<()> {
    writeln!(io::stdout().lock(), "{text}").map_err(|error| write_failure("standard output", &error))
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(&value.to_string())
}

pub fn write_failure(place: &str, error: &io::Error) -> Failure {
    use io::ErrorKind::{BrokenPipe, IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let (code, reason) = match error.kind() {
        BrokenPipe => (Code::Cancelled, CLOSED_PIPE),
        NotFound | NotADirectory | IsADirectory | PermissionDenied => (Code::InvalidArgument, "CANNOT_WRITE"),
        _ => (Code::Internal, "CANNOT_WRITE"),
    };
    Failure::new(code, reason, format!("cannot write {place}: {}", error.kind()))
}

/// One line for the user. If standard error is closed, there is nobody to tell.
pub fn tell(line: &str) {
    writeln!(io::stderr().lock(), "{}", printable(line)).ok();
}

pub fn notices(notices: &[String]) {
    notices.iter().for_each(|notice| tell(&format!("notice: {notice}")));
}

/// Escapes the characters that a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() })
        .collect()
}

/// Lines up the cells of each column.
pub fn aligned(rows: &[Vec<String>]) -> String {
    const WIDEST: usize = 72;
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(WIDEST)).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{:width$}", printable(cell))).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
