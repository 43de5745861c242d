//! The grammar of BIF: from text to blocks, with no check of what they mean.

use winnow::ascii::digit1;
use winnow::combinator::{alt, delimited, eof, fail, not, opt, peek, preceded, repeat, separated, terminated};
use winnow::prelude::*;
use winnow::token::{one_of, take_till, take_until, take_while};

use crate::files::interchange::{
    Declaration, Entry, Error, Family, Fault, File, Parsed, Place, Property, Rows, need, parse_text,
};

enum Block<'a> {
    Property(Property<'a>),
    /// With the number of states that it declares.
    Variable(Declaration<'a>, usize),
    Family(Family<'a>),
}

pub(super) fn parse(text: &str) -> Result<File<'_>, Fault> {
    let blocks = parse_text(text, file)?;
    let mut file = File::default();
    for block in blocks {
        match block {
            Block::Property(property) => file.properties.push(property),
            Block::Variable(Declaration { place, name, states, .. }, count) if states.len() != count => {
                return Err(place.fault(format!("{name:?} declares {count} states, but lists {}", states.len())));
            }
            Block::Variable(variable, _) => file.variables.push(variable),
            Block::Family(family) => file.families.push(family),
        }
    }
    Ok(file)
}

/// Some writers close the network block at once, and some at the end of the file.
fn file<'a>(input: &mut &'a str) -> Parsed<Vec<Block<'a>>> {
    let mut file = Vec::new();
    gap(input)?;
    if opt(keyword("network")).parse_next(input)?.is_some() {
        let name = repeat::<_, _, (), _, _>(0.., word(b""));
        (name, need(symbol('{'), "`{`")).parse_next(input)?;
        file = blocks(input)?;
        need(symbol('}'), "`variable`, `probability`, `property` or `}`").parse_next(input)?;
    }
    file.extend(blocks(input)?);
    need(eof, "`variable` or `probability`").parse_next(input)?;
    Ok(file)
}

fn blocks<'a>(input: &mut &'a str) -> Parsed<Vec<Block<'a>>> {
    let block = alt((declaration, family.map(Block::Family), property.map(Block::Property)));
    repeat(0.., terminated(block, opt(symbol(';')))).parse_next(input)
}

fn property<'a>(input: &mut &'a str) -> Parsed<Property<'a>> {
    let place = Place(input.len());
    let pieces = repeat::<_, _, (), _, _>(0.., alt((take_till(1.., [';', '"']), quoted, "\"")));
    let text =
        preceded(keyword("property"), need(terminated(pieces.take(), symbol(';')), "a property that ends in `;`"));
    text.map(|text| Property::from_assignment(place, text)).parse_next(input)
}

fn declaration<'a>(input: &mut &'a str) -> Parsed<Block<'a>> {
    let place = Place(input.len());
    keyword("variable").parse_next(input)?;
    let name = terminated(need(word(b""), "the variable's name"), need(symbol('{'), "`{`")).parse_next(input)?;
    let mut properties: Vec<_> = repeat(0.., property).parse_next(input)?;
    need(keyword("type"), "`type`").parse_next(input)?;
    need(keyword("discrete"), "`discrete`, the only type of variable that is read").parse_next(input)?;
    let count = delimited(symbol('['), terminated(digit1.parse_to(), gap), symbol(']'));
    let count = need(count, "the number of states, such as `[ 2 ]`").parse_next(input)?;
    let states = delimited(need(symbol('{'), "`{`"), labels(count, b""), need(symbol('}'), "a state or `}`"));
    let states = terminated(states, opt(symbol(';'))).parse_next(input)?;
    properties.extend(repeat::<_, _, Vec<_>, _, _>(0.., property).parse_next(input)?);
    need(symbol('}'), "`property` or `}`").parse_next(input)?;
    Ok(Block::Variable(Declaration { place, name, states, properties }, count))
}

fn family<'a>(input: &mut &'a str) -> Parsed<Family<'a>> {
    let place = Place(input.len());
    (keyword("probability"), need(symbol('('), "`(`")).parse_next(input)?;
    let name = || terminated(word(b"|)"), opt(symbol(',')));
    let child = terminated(need(name(), "a variable's name"), opt(symbol('|'))).parse_next(input)?;
    let parents: Vec<_> = repeat(0.., name()).parse_next(input)?;
    (need(symbol(')'), "a parent or `)`"), need(symbol('{'), "`{`")).parse_next(input)?;
    let entries: Vec<_> =
        repeat(0.., alt((entry(parents.len()).map(Some), property.map(|_| None)))).parse_next(input)?;
    need(symbol('}'), "`table`, `default`, a row's `(` or `}`").parse_next(input)?;
    Ok(Family { place, child, parents, entries: entries.into_iter().flatten().collect() })
}

fn entry<'a>(parents: usize) -> impl Parser<&'a str, Entry<'a>, Error> {
    move |input: &mut &'a str| {
        let place = Place(input.len());
        let rows = alt((
            delimited(symbol('('), labels(parents, b")"), need(symbol(')'), "a state or `)`")).map(Rows::One),
            keyword("table").map(|()| Rows::Transposed),
            keyword("default").map(|()| Rows::Others),
        ))
        .parse_next(input)?;
        let number = terminated(bare(b"").parse_to::<f64>(), (gap, opt(symbol(','))));
        let values = terminated(repeat(0.., number), need(symbol(';'), "a probability or `;`")).parse_next(input)?;
        Ok(Entry { place, rows, values })
    }
}

/// Spaces separate labels in one dialect and belong to them in another. The number of labels tells which.
fn labels<'a>(count: usize, stops: &'static [u8]) -> impl Parser<&'a str, Vec<&'a str>, Error> {
    move |input: &mut &'a str| {
        let mut again = *input;
        let words: Vec<_> = repeat(0.., terminated(word(stops), opt(symbol(',')))).parse_next(input)?;
        if words.len() <= count {
            return Ok(words);
        }
        let phrase = separated::<_, _, (), _, _, _, _>(1.., bare(stops), take_while(1.., ' ')).take();
        let phrases: Vec<_> = separated(0.., terminated(phrase, gap), symbol(',')).parse_next(&mut again)?;
        let uses_commas = count > 1 || !stops.is_empty();
        Ok(if uses_commas && phrases.len() == count && again.len() == input.len() { phrases } else { words })
    }
}

fn symbol<'a>(symbol: char) -> impl Parser<&'a str, (), Error> {
    preceded(symbol, gap)
}

fn keyword<'a>(keyword: &'static str) -> impl Parser<&'a str, (), Error> {
    preceded((keyword, not(one_of(|next: char| next.is_alphanumeric() || next == '_'))), gap)
}

fn word<'a>(stops: &'static [u8]) -> impl Parser<&'a str, &'a str, Error> {
    terminated(alt((quoted, bare(stops))), gap)
}

fn quoted<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    delimited('"', take_till(0.., ['"', '\n']), '"').parse_next(input)
}

/// Text up to a space, a comment, punctuation or one of `stops`. Labels such as `<7.5` and `Asy/Patch` come unquoted.
fn bare<'a>(stops: &'static [u8]) -> impl Parser<&'a str, &'a str, Error> {
    move |input: &mut &'a str| {
        let bytes = input.as_bytes();
        let ends_at = |&index: &usize| match bytes[index..] {
            [..=b' ' | b',' | b';' | b'{' | b'}' | b'"', ..] | [b'/', b'/' | b'*', ..] => true,
            // The label's own bracket, as in the row `([0_5), US(Guam))`.
            [b')', b')' | b',', ..] => false,
            _ => stops.contains(&bytes[index]),
        };
        match (0..bytes.len()).find(ends_at).unwrap_or(bytes.len()) {
            0 => fail.parse_next(input),
            length => Ok(winnow::stream::Stream::next_slice(input, length)),
        }
    }
}

/// Spaces and comments. Every token takes the gap that follows it.
fn gap(input: &mut &str) -> Parsed<()> {
    loop {
        *input = input.trim_ascii_start();
        if !input.starts_with('/') {
            return Ok(());
        }
        let line = ("//", take_till(0.., ['\n', '\r'])).void();
        let block = (peek("/*"), need(("/*", take_until(0.., "*/"), "*/"), "a comment that ends in `*/`")).void();
        if opt(alt((line, block))).parse_next(input)?.is_none() {
            return Ok(());
        }
    }
}
