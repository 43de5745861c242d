//! How the parsers of BIF and NET say what they expected.

use winnow::combinator::{alt, cut_err, fail};
use winnow::error::{ContextError, ErrMode};
use winnow::prelude::*;

use super::Fault;

/// Its context is what was expected.
pub type Error = ErrMode<ContextError<&'static str>>;
pub type Parsed<T> = Result<T, Error>;

pub fn parse_text<'a, T>(text: &'a str, mut parser: impl Parser<&'a str, T, Error>) -> Result<T, Fault> {
    let mut rest = text;
    parser.parse_next(&mut rest).map_err(|error| {
        let expected = error.into_inner().ok().and_then(|error| error.context().next().copied());
        Fault::expected(expected.unwrap_or("a network"), text, rest)
    })
}

/// Stops the parse, saying what was expected, unless the parser matches.
pub fn need<'a, T>(
    mut parser: impl Parser<&'a str, T, Error>,
    expected: &'static str,
) -> impl Parser<&'a str, T, Error> {
    move |input: &mut &'a str| alt((parser.by_ref(), cut_err(fail.context(expected)))).parse_next(input)
}
