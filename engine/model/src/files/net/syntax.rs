//! The grammar of NET: from text to blocks of attributes, with no check of what they mean.

use std::borrow::Cow;

use winnow::combinator::{alt, delimited, eof, opt, preceded, repeat, terminated};
use winnow::prelude::*;
use winnow::token::{any, one_of, take_till, take_while};

use crate::files::interchange::{Error, Fault, Parsed, Place, need, parse_text};

/// `head { attributes }`
pub(super) struct Block<'a> {
    pub place: Place,
    pub head: Head<'a>,
    pub attributes: Vec<Attribute<'a>>,
}

pub(super) enum Head<'a> {
    Net,
    Node(&'a str),
    /// A continuous, decision, utility or function node, or an instance of a class.
    Unsupported {
        kind: &'a str,
        name: &'a str,
    },
    Potential {
        child: &'a str,
        parents: Vec<&'a str>,
    },
}

/// `key = text;`
pub(super) struct Attribute<'a> {
    pub place: Place,
    pub key: &'a str,
    pub text: &'a str,
    /// The words and strings of the text, without the brackets that group them.
    pub items: Vec<Cow<'a, str>>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Block<'_>>, Fault> {
    parse_text(text, file)
}

/// A class holds its blocks and, in place of a `net` block, attributes of its own.
fn file<'a>(input: &mut &'a str) -> Parsed<Vec<Block<'a>>> {
    const EXPECTED: &str = "`net`, `node` or `potential`";
    gap(input)?;
    if opt((keyword("class"), word, symbol('{'))).parse_next(input)?.is_none() {
        return terminated(repeat(0.., block), need(eof, EXPECTED)).parse_next(input);
    }
    let own = attribute.map(|it| Block { place: it.place, head: Head::Net, attributes: vec![it] });
    let end = (need(symbol('}'), EXPECTED), need(eof, "the end of the file after its one class"));
    terminated(repeat(0.., alt((own, block))), end).parse_next(input)
}

fn block<'a>(input: &mut &'a str) -> Parsed<Block<'a>> {
    let place = Place(input.len());
    let name = || need(word, "the node's name");
    let family =
        (name(), opt(symbol('|')), repeat(0.., word)).map(|(child, _, parents)| Head::Potential { child, parents });
    let kind = word.verify(|kind: &str| ["continuous", "decision", "utility", "function", "instance"].contains(&kind));
    let other = (kind, opt(keyword("node")), name(), take_till(0.., '{'));
    let head = alt((
        keyword("net").map(|_| Head::Net),
        preceded((opt(keyword("discrete")), keyword("node")), name()).map(Head::Node),
        preceded(opt(keyword("discrete")), other).map(|(kind, _, name, _)| Head::Unsupported { kind, name }),
        delimited((keyword("potential"), need(symbol('('), "`(`")), family, need(symbol(')'), "a parent or `)`")),
    ))
    .parse_next(input)?;
    let (open, close) = (need(symbol('{'), "`{`"), need(symbol('}'), "an attribute such as `states = (...);`, or `}`"));
    let attributes = delimited(open, repeat(0.., attribute), close).parse_next(input)?;
    Ok(Block { place, head, attributes })
}

fn attribute<'a>(input: &mut &'a str) -> Parsed<Attribute<'a>> {
    let place = Place(input.len());
    let key = terminated(word, symbol('=')).parse_next(input)?;
    let bracket = one_of(['(', ')', '|']).map(|_| None);
    let item = terminated(alt((bracket, string.map(Some), bare.map(|it| Some(Cow::Borrowed(it))))), gap);
    let items = repeat(0.., item).fold(Vec::new, |mut items, item| {
        items.extend(item);
        items
    });
    let (items, text) = terminated(items.with_taken(), need(symbol(';'), "a value or `;`")).parse_next(input)?;
    Ok(Attribute { place, key, text, items })
}

fn string<'a>(input: &mut &'a str) -> Parsed<Cow<'a, str>> {
    let escaped = preceded('\\', any.take()).map(|letter| if letter == "n" { "\n" } else { letter });
    let pieces = repeat(0.., alt((take_till(1.., ['"', '\\']), escaped)));
    preceded('"', need(terminated(pieces, '"'), "a string that ends in `\"`")).map(Cow::Owned).parse_next(input)
}

fn symbol<'a>(symbol: char) -> impl Parser<&'a str, (), Error> {
    preceded(symbol, gap)
}

fn keyword<'a>(keyword: &'static str) -> impl Parser<&'a str, &'a str, Error> {
    word.verify(move |word: &str| word == keyword)
}

fn word<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    terminated(bare, gap).parse_next(input)
}

fn bare<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    take_while(1.., |letter: char| letter > ' ' && !"(){}|;=\"%".contains(letter)).parse_next(input)
}

/// Spaces and comments. Every token takes the gap that follows it.
fn gap(input: &mut &str) -> Parsed<()> {
    *input = input.trim_ascii_start();
    while input.starts_with('%') {
        *input = input.trim_start_matches(|letter| !matches!(letter, '\n' | '\r')).trim_ascii_start();
    }
    Ok(())
}
