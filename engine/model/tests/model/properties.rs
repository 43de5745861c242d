//! What holds for any network and any bytes.

use std::sync::Arc;

use arcwright_model::{Dag, Format, Network, Structure, read_network, read_structure};
use arcwright_schema::{Schema, Variable, VariableId};
use fastrand::Rng;

use crate::samples::{random_network, written};

#[track_caller]
fn assert_round_trips(network: Network) {
    for format in [Format::Json, Format::Bif] {
        let (text, _) = written(&network, format);
        let read = read_network(text.as_bytes(), format).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert!(read == network && written(&read, format).0 == text, "{text}");
    }
    let list = read_structure(written(&network, Format::Arcs).0.as_bytes(), Format::Arcs).unwrap();
    let original = Structure::Network(Arc::new(network));
    assert_eq!(list.arcs(), original.arcs());
    let [mut names, mut original_names] = [list.names(), original.names()];
    names.sort_unstable();
    original_names.sort_unstable();
    assert_eq!(names, original_names);
}

#[test]
fn files_give_back_what_was_written() {
    for seed in 0..500 {
        assert_round_trips(random_network(&mut Rng::with_seed(seed), 1 + seed as usize % 12));
    }
}

#[test]
fn a_long_chain_whose_names_all_collide_round_trips() {
    const LENGTH: usize = 20_000;
    let punctuation = |index: usize| format!("{index:b}").replace('0', "#").replace('1', "!");
    let schema = Schema::new((0..LENGTH).map(|index| Variable::labelled(punctuation(index), ["a", "b"])).collect());
    let parents: Vec<Vec<_>> = (1..=LENGTH).map(|next| (next..LENGTH).take(1).map(VariableId::new).collect()).collect();
    let tables = parents.iter().map(|parents| vec![0.5; 2 << parents.len()]).collect();
    assert_round_trips(Network::new(Arc::new(schema.unwrap()), Dag::from_parents(parents).unwrap(), tables).unwrap());
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let pieces: Vec<&str> =
        "( ) { } [ ] , ; | \" \\ /* // \n - 0 1e999 nan 99999999999999999999 é table default".split(' ').collect();
    let random_range = |rng: &mut Rng, longest: usize| {
        let start = rng.usize(..=bytes.len());
        start..bytes.len().min(start + rng.usize(..=longest))
    };
    let inserted = match rng.u8(..8) {
        0 => vec![rng.u8(..)],
        1 | 2 => Vec::new(),
        3 | 4 => bytes[random_range(rng, 60)].to_vec(),
        _ => pieces[rng.usize(..pieces.len())].into(),
    };
    let longest = [0, 1, 1, 8, 60, bytes.len()][rng.usize(..6)];
    bytes.splice(random_range(rng, longest), inserted);
}

#[test]
fn a_damaged_file_is_refused_or_is_a_sound_model() {
    let mut rng = Rng::with_seed(7);
    for format in [Format::Json, Format::Bif, Format::Arcs] {
        let (mut accepted, mut refused) = (0, 0);
        for _ in 0..100 {
            let (text, _) = written(&random_network(&mut rng, 4), format);
            for _ in 0..200 {
                let mut bytes = text.clone().into_bytes();
                (0..rng.usize(1..3)).for_each(|_| mutate(&mut rng, &mut bytes));
                let Ok(structure) = read_structure(&bytes, format) else {
                    refused += 1;
                    continue;
                };
                accepted += 1;
                if let Structure::Network(network) = structure {
                    assert_eq!(read_network(written(&network, format).0.as_bytes(), format).unwrap(), *network);
                }
            }
        }
        assert!(accepted > 100 && refused > 100, "{format:?}: {accepted} accepted, {refused} refused");
    }
}
