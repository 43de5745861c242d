//! What holds for any network.

use std::sync::Arc;

use arcwright_model::{Dag, Format, Network, Structure, read_network, read_structure};
use arcwright_schema::{Schema, Variable, VariableId};
use fastrand::Rng;

use crate::samples::{NETWORK_FORMATS, random_network, written};

#[track_caller]
fn assert_round_trips(network: Network) {
    for format in NETWORK_FORMATS {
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
