//! What users choose.

use arcwright_learning::{Algorithm, LearnError};
use arcwright_model::{Format, ModelError};
use arcwright_proto::v1;
use arcwright_report::{Export, Picture};
use arcwright_stats::{Score, ScoreKind};
use arcwright_table::ReadOptions;

use super::{Wire, known};
use crate::{Failure, Result};

const SCORES: [(ScoreKind, v1::ScoreKind); 6] = [
    (ScoreKind::LogLikelihood, v1::ScoreKind::Loglik),
    (ScoreKind::Aic, v1::ScoreKind::Aic),
    (ScoreKind::Bic, v1::ScoreKind::Bic),
    (ScoreKind::K2, v1::ScoreKind::K2),
    (ScoreKind::Bdeu, v1::ScoreKind::Bdeu),
    (ScoreKind::Bds, v1::ScoreKind::Bds),
];

const FORMATS: [(Export, v1::ModelFormat); 9] = [
    (Export::File(Format::Json), v1::ModelFormat::Json),
    (Export::File(Format::Bif), v1::ModelFormat::Bif),
    (Export::File(Format::XmlBif), v1::ModelFormat::Xmlbif),
    (Export::File(Format::Net), v1::ModelFormat::Net),
    (Export::File(Format::Xdsl), v1::ModelFormat::Xdsl),
    (Export::File(Format::Arcs), v1::ModelFormat::Arcs),
    (Export::Picture(Picture::Dot), v1::ModelFormat::Dot),
    (Export::Picture(Picture::Svg), v1::ModelFormat::Svg),
    (Export::Picture(Picture::Html), v1::ModelFormat::Html),
];

pub(super) fn to_proto<A: PartialEq, B: Copy + Default>(pairs: &[(A, B)], ours: A) -> B {
    pairs.iter().find(|pair| pair.0 == ours).map(|pair| pair.1).unwrap_or_default()
}

pub(super) fn from_proto<A: Copy, B: PartialEq>(pairs: &[(A, B)], theirs: B) -> Option<A> {
    pairs.iter().find(|pair| pair.1 == theirs).map(|pair| pair.0)
}

/// `max_table_cells` travels beside the message.
impl Wire for Score {
    type Message = v1::Score;

    fn to_wire(self) -> v1::Score {
        v1::Score {
            kind: to_proto(&SCORES, self.kind).into(),
            penalty: self.kind.has_penalty().then_some(self.penalty),
            ess: self.kind.has_equivalent_sample_size().then_some(self.equivalent_sample_size),
        }
    }

    fn from_wire(v1::Score { kind, penalty, ess }: v1::Score) -> Result<Self> {
        let kind = from_proto(&SCORES, known("score", kind)?).unwrap_or_default();
        let settings = [("--penalty", penalty, kind.has_penalty()), ("--ess", ess, kind.has_equivalent_sample_size())];
        if let Some((flag, ..)) = settings.into_iter().find(|(_, value, applies)| value.is_some() && !applies) {
            let choice = format!("--score {:?}", to_proto(&SCORES, kind)).to_lowercase();
            return Err(LearnError::MeaninglessFlag { flag, choice }.into());
        }
        let default = Self::default();
        let equivalent_sample_size = ess.unwrap_or(default.equivalent_sample_size);
        Ok(Self { kind, penalty: penalty.unwrap_or(default.penalty), equivalent_sample_size, ..default })
    }
}

impl Wire for Export {
    type Message = i32;

    fn to_wire(self) -> i32 {
        to_proto(&FORMATS, self).into()
    }

    fn from_wire(number: i32) -> Result<Self> {
        Ok(from_proto(&FORMATS, known("model format", number)?).unwrap_or(Self::File(Format::Json)))
    }
}

impl Wire for Format {
    type Message = i32;

    fn to_wire(self) -> i32 {
        Export::File(self).to_wire()
    }

    fn from_wire(number: i32) -> Result<Self> {
        match Export::from_wire(number)? {
            Export::File(format) => Ok(format),
            Export::Picture(_) => Err(ModelError::WriteOnly.into()),
        }
    }
}

/// `None` if it names no search for a network.
pub fn algorithm(number: i32) -> Result<Option<Algorithm>> {
    Ok(match known("algorithm", number)? {
        v1::Algorithm::Unspecified | v1::Algorithm::MessagePassing => None,
        v1::Algorithm::Adapt => Some(Algorithm::Adapt),
        v1::Algorithm::Tabu => Some(Algorithm::Tabu),
        v1::Algorithm::OrderSearch => Some(Algorithm::OrderSearch),
        v1::Algorithm::Tan => Some(Algorithm::Tan),
        v1::Algorithm::K2 => Some(Algorithm::K2),
        v1::Algorithm::Dag => Some(Algorithm::Dag),
        v1::Algorithm::K2Transfer => Some(Algorithm::K2Transfer),
        v1::Algorithm::DagTransfer => Some(Algorithm::DagTransfer),
    })
}

impl Wire for ReadOptions {
    type Message = v1::ReadOptions;

    fn to_wire(self) -> Self::Message {
        let delimiter = self.delimiter.map(char::from).map(String::from).unwrap_or_default();
        let Self { no_header, header, names, skip_rows, .. } = self;
        let encoding = self.encoding.map(|encoding| encoding.name().to_owned()).unwrap_or_default();
        Self::Message {
            no_header,
            header,
            names,
            delimiter,
            skip_rows,
            encoding,
            sheet: self.sheet.unwrap_or_default(),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let v1::ReadOptions { no_header, header, names, delimiter, skip_rows, encoding, sheet } = message;
        let delimiter = match delimiter.as_bytes() {
            [] => None,
            b"tab" | br"\t" => Some(b'\t'),
            &[byte] => Some(byte),
            _ => {
                return Err(Failure::invalid(
                    "BAD_OPTION",
                    format!("--delimiter: {delimiter:?} is not one ASCII character"),
                ));
            }
        };
        let encoding = (!encoding.is_empty()).then(|| Self::encoding_named(&encoding)).transpose()?;
        let sheet = Some(sheet).filter(|sheet| !sheet.is_empty());
        Ok(Self { no_header, header, names, delimiter, skip_rows, encoding, sheet, ..Self::default() })
    }
}
