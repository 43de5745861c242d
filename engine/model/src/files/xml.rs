//! XML as a tree of elements. A document's own entities are never expanded.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::interchange::{Fault, Place};
use super::text_of;
use crate::ModelError;

/// Far deeper than any model goes, and shallow enough for the stack that drops the tree.
const MAX_DEPTH: usize = 100;

/// Names are matched in any letter case, since XMLBIF's writers differ.
pub(super) struct Element {
    pub place: Place,
    pub name: String,
    pub children: Vec<Element>,
    attributes: Vec<(String, String)>,
    text: String,
}

impl Element {
    fn new(place: Place, tag: &BytesStart) -> Result<Self, Fault> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|cause| place.fault(cause))?;
            let value = attribute.normalized_value(XmlVersion::default()).map_err(|cause| place.fault(cause))?;
            attributes.push((attribute.key.0.to_owned(), value.into_owned()));
        }
        Ok(Self { place, name: tag.name().0.to_owned(), children: Vec::new(), attributes, text: String::new() })
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn text(&self) -> &str {
        self.text.trim_ascii()
    }

    pub fn numbers(&self) -> Result<Vec<f64>, Fault> {
        self.place.numbers(self.text.split_ascii_whitespace())
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.is(name))
    }

    pub fn at_most_one(&self, name: &'static str) -> Result<Option<&Self>, Fault> {
        match self.all(name).nth(1) {
            Some(second) => Err(second.place.fault(format!("<{}> has a second <{name}>", self.name))),
            None => Ok(self.all(name).next()),
        }
    }

    pub fn one(&self, name: &'static str) -> Result<&Self, Fault> {
        self.at_most_one(name)?.ok_or_else(|| self.place.fault(format!("<{}> has no <{name}>", self.name)))
    }
}

/// The text, in the encoding that its byte order mark or its declaration names.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ModelError> {
    let declared = match Reader::from_reader(bytes).read_event() {
        Ok(Event::Decl(it)) => it.encoding().and_then(|label| Encoding::for_label(label.ok()?.as_bytes())),
        _ => None,
    };
    // A declaration that reads as ASCII is not in UTF-16, whatever it says.
    let encoding = Encoding::for_bom(bytes).map(|(marked, _)| marked).or(declared.map(Encoding::output_encoding));
    match encoding.filter(|&encoding| encoding != UTF_8).map(|encoding| encoding.decode(bytes)) {
        None => text_of(bytes).map(Cow::Borrowed),
        Some((text, _, false)) => Ok(text),
        Some((_, encoding, true)) => Err(ModelError::BadFile(format!("the text is not valid {}", encoding.name()))),
    }
}

/// The document's one outermost element, which must have the given name.
pub(super) fn parse(text: &str, root: &'static str) -> Result<Element, ModelError> {
    let found = top_elements(text).and_then(|elements| {
        let mut elements = elements.into_iter();
        match (elements.next(), elements.next()) {
            (Some(first), None) if first.is(root) => Ok(first),
            (Some(first), None) => Err(first.place.fault(format!("expected <{root}>, but found <{}>", first.name))),
            (_, Some(second)) => Err(second.place.fault(format!("<{}> follows the end of the model", second.name))),
            (None, None) => Err(Fault::expected(&format!("<{root}>"), text, text.trim_start())),
        }
    });
    found.map_err(|fault| fault.in_text(text))
}

fn top_elements(text: &str) -> Result<Vec<Element>, Fault> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut top) = (Vec::<Element>::new(), Vec::new());
    loop {
        let place = Place(text.len().saturating_sub(reader.buffer_position() as usize));
        let mut letter = [0; 4];
        let event = reader.read_event().map_err(|cause| place.fault(cause))?;
        let content: &str = match &event {
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(place.fault(format!("elements are nested more than {MAX_DEPTH} deep")));
            }
            Event::Start(tag) => {
                open.push(Element::new(place, tag)?);
                continue;
            }
            Event::End(_) => {
                let closed = open.pop();
                open.last_mut().map_or(&mut top, |parent| &mut parent.children).extend(closed);
                continue;
            }
            Event::Text(content) => content,
            Event::CData(content) => content,
            Event::GeneralRef(entity) => match entity.resolve_char_ref().map_err(|cause| place.fault(cause))? {
                Some(referred) => referred.encode_utf8(&mut letter),
                None => resolve_xml_entity(entity)
                    .ok_or_else(|| place.fault(format!("&{}; is not one of XML's own entities", &**entity)))?,
            },
            Event::Eof => {
                return open.pop().map_or(Ok(top), |it| Err(it.place.fault(format!("<{}> is never closed", it.name))));
            }
            _ => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text.push_str(content);
        }
    }
}
