//! Comparisons and studies.

use arcwright_proto::v1;
use arcwright_proto::v1::distribution_difference::Condition;
use arcwright_report::study::{Hypothesis, Overlaps, SourceDifference, Study, Subdomain, Summary};
use arcwright_report::{ChangedArc, Comparison, Difference, NamedArc, Verdict};
use prost::Message;

use super::options::{from_proto, to_proto};
use super::{Wire, from_wire_all, known, to_wire_all};
use crate::{PART_BYTES, Result};

const VERDICTS: [(Verdict, v1::ArcVerdict); 4] = [
    (Verdict::Real, v1::ArcVerdict::Real),
    (Verdict::Implied, v1::ArcVerdict::Implied),
    (Verdict::TooFewRows, v1::ArcVerdict::TooFewRows),
    (Verdict::Undecidable, v1::ArcVerdict::Undecidable),
];

impl Wire for NamedArc {
    type Message = v1::Arc;

    fn to_wire(self) -> v1::Arc {
        v1::Arc { parent: self.parent, child: self.child }
    }

    fn from_wire(v1::Arc { parent, child }: v1::Arc) -> Result<Self> {
        Ok(Self { parent, child })
    }
}

impl Wire for ChangedArc {
    type Message = v1::ChangedArc;

    fn to_wire(self) -> Self::Message {
        let verdict = to_proto(&VERDICTS, self.verdict).into();
        Self::Message { arc: Some(self.arc.to_wire()), verdict, information: self.information }
    }

    fn from_wire(v1::ChangedArc { arc, verdict, information }: Self::Message) -> Result<Self> {
        let verdict = from_proto(&VERDICTS, known("verdict", verdict)?).unwrap_or(Verdict::Unjudged);
        Ok(Self { arc: Wire::from_wire(arc.unwrap_or_default())?, verdict, information })
    }
}

impl Wire for Difference {
    type Message = v1::DistributionDifference;

    fn to_wire(self) -> Self::Message {
        let Self { variable, distance, beyond_sampling_error, given, state, first, second } = self;
        let given = given.into_iter().map(|(variable, state)| Condition { variable, state }).collect();
        Self::Message { variable, distance, beyond_sampling_error, given, state, first, second }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let Self::Message { variable, distance, beyond_sampling_error, given, state, first, second } = message;
        let given = given.into_iter().map(|it| (it.variable, it.state)).collect();
        Ok(Self { variable, distance, beyond_sampling_error, given, state, first, second })
    }
}

/// A comparison travels in parts of about [`PART_BYTES`], which give the whole when they are merged.
impl Wire for Comparison {
    type Message = Vec<v1::Comparison>;

    fn to_wire(self) -> Self::Message {
        let Self { first_rows, second_rows, notices, .. } = self;
        let (overlap, shd) = (Some(self.overlap), Some(self.shd));
        let head = v1::Comparison { overlap, shd, first_rows, second_rows, notices, ..Default::default() };
        let mut parts = Parts { done: Vec::new(), last: head, bytes: 0 };
        parts.add(self.variables, String::len, |part| &mut part.variables);
        parts.add(self.only_in_first, String::len, |part| &mut part.only_in_first);
        parts.add(self.only_in_second, String::len, |part| &mut part.only_in_second);
        parts.add(to_wire_all(self.shared), Message::encoded_len, |part| &mut part.shared);
        parts.add(to_wire_all(self.reversed), Message::encoded_len, |part| &mut part.reversed);
        parts.add(to_wire_all(self.added), Message::encoded_len, |part| &mut part.added);
        parts.add(to_wire_all(self.lost), Message::encoded_len, |part| &mut part.lost);
        parts.add(to_wire_all(self.marginals), Message::encoded_len, |part| &mut part.marginals);
        parts.add(to_wire_all(self.tables), Message::encoded_len, |part| &mut part.tables);
        parts.done.into_iter().chain([parts.last]).collect()
    }

    fn from_wire(parts: Self::Message) -> Result<Self> {
        let bytes: Vec<u8> = parts.iter().flat_map(Message::encode_to_vec).collect();
        let whole = v1::Comparison::decode(&bytes[..]).map_err(super::malformed)?;
        Ok(Self {
            overlap: whole.overlap(),
            shd: whole.shd(),
            variables: whole.variables,
            only_in_first: whole.only_in_first,
            only_in_second: whole.only_in_second,
            first_rows: whole.first_rows,
            second_rows: whole.second_rows,
            shared: from_wire_all(whole.shared)?,
            reversed: from_wire_all(whole.reversed)?,
            added: from_wire_all(whole.added)?,
            lost: from_wire_all(whole.lost)?,
            marginals: from_wire_all(whole.marginals)?,
            tables: from_wire_all(whole.tables)?,
            notices: whole.notices,
        })
    }
}

struct Parts {
    done: Vec<v1::Comparison>,
    last: v1::Comparison,
    bytes: usize,
}

impl Parts {
    fn add<T>(&mut self, items: Vec<T>, bytes: fn(&T) -> usize, list: fn(&mut v1::Comparison) -> &mut Vec<T>) {
        for item in items {
            if self.bytes >= PART_BYTES {
                self.done.push(std::mem::take(&mut self.last));
                self.bytes = 0;
            }
            self.bytes += bytes(&item);
            list(&mut self.last).push(item);
        }
    }
}

/// A study job's result, for its report.
pub fn study_report(result: v1::StudyResult, notices: Vec<String>) -> Result<Study> {
    let summary = |it: v1::StudySummary| Summary {
        algorithm: it.algorithm,
        rows: it.rows,
        runs: it.runs,
        mean_accuracy: it.mean_accuracy,
        general_accuracy: it.general_accuracy,
        log_likelihood: it.log_likelihood,
        source_overlap: it.source_overlap,
        subdomain_overlap: it.subdomain_overlap,
        seconds: it.seconds,
        families_scored: it.families_scored,
        mean_accuracy_spread: it.mean_accuracy_spread,
        general_accuracy_spread: it.general_accuracy_spread,
        log_likelihood_spread: it.log_likelihood_spread,
    };
    let overlaps = |v1::StudyOverlaps { algorithm, rows, subdomains, overlaps }| {
        let matrix = overlaps.chunks(subdomains.len().max(1)).map(<[f64]>::to_vec).collect();
        Overlaps { algorithm, rows, subdomains, matrix }
    };
    let verdict = |v1::StudyVerdict { hypothesis, statement, algorithm, baseline, holds, evidence }| Hypothesis {
        hypothesis,
        statement,
        algorithm,
        baseline,
        holds,
        evidence,
    };
    Ok(Study {
        split_by: result.split_by,
        repeats: result.repeats,
        summary: result.summary.into_iter().map(summary).collect(),
        subdomains: result.subdomains.into_iter().map(subdomain).collect::<Result<_>>()?,
        overlaps: result.overlaps.into_iter().map(overlaps).collect(),
        verdicts: result.verdicts.into_iter().map(verdict).collect(),
        notices,
    })
}

fn subdomain(message: v1::StudySubdomain) -> Result<Subdomain> {
    let difference = |v1::SourceDifference { variable, gain, rows, source_weight }| SourceDifference {
        variable,
        gain,
        rows,
        source_weight,
    };
    Ok(Subdomain {
        name: message.name,
        rows: message.rows,
        test_rows: message.test_rows,
        skipped_sizes: message.skipped_sizes,
        largest_size: message.largest_size,
        differences: message.differences.into_iter().map(difference).collect(),
        added: from_wire_all(message.added)?,
        lost: from_wire_all(message.lost)?,
        reversed: from_wire_all(message.reversed)?,
    })
}
