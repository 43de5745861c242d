//! Files that other programs wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use arcwright_model::{Format, Network, read_network};
use arcwright_schema::{Schema, VariableId};
use serde_json::Value;

use crate::samples::written;

fn data(path: &str) -> PathBuf {
    Path::new(&env::var_os("ARCWRIGHT_SHARED").expect("ARCWRIGHT_SHARED names the shared folder"))
        .join("data")
        .join(path)
}

fn files_in(folder: &str) -> impl Iterator<Item = (PathBuf, Network)> {
    fs::read_dir(data(folder)).unwrap().map(|entry| {
        let path = entry.unwrap().path();
        let network = read_network(&fs::read(&path).unwrap(), Format::Bif);
        (path.clone(), network.unwrap_or_else(|error| panic!("{}: {error}", path.display())))
    })
}

/// A number for each combination of the scope's states, the last variable varying fastest.
struct Factor {
    scope: Vec<VariableId>,
    values: Vec<f64>,
}

/// The product of the factors, summed over every variable of theirs that is not in `kept`.
fn sum_product(schema: &Schema, factors: &[Factor], kept: Vec<VariableId>) -> Factor {
    let scope: BTreeSet<VariableId> = factors.iter().flat_map(|factor| factor.scope.clone()).collect();
    let mut values = vec![0.0; schema.table_cells(kept.clone()).unwrap() as usize];
    let mut states = vec![0; schema.len()];
    for mut combination in 0..schema.table_cells(scope.clone()).unwrap() as usize {
        for &id in &scope {
            states[id.index()] = combination % schema[id].state_count();
            combination /= schema[id].state_count();
        }
        let cell = |scope: &[VariableId]| {
            scope.iter().fold(0, |cell, &id| cell * schema[id].state_count() + states[id.index()])
        };
        values[cell(&kept)] += factors.iter().map(|factor| factor.values[cell(&factor.scope)]).product::<f64>();
    }
    Factor { scope: kept, values }
}

/// Variable elimination, the variable with the smallest resulting factor first.
fn marginal(network: &Network, target: VariableId) -> Vec<f64> {
    let schema = network.schema();
    let factor = |id| Factor { scope: [network.dag().parents(id), &[id]].concat(), values: network.table(id).to_vec() };
    let mut factors: Vec<Factor> = schema.ids().map(factor).collect();
    let mut left: BTreeSet<VariableId> = schema.ids().filter(|&id| id != target).collect();
    let neighbours = |factors: &[Factor], id| -> BTreeSet<VariableId> {
        let scopes = factors.iter().map(|factor| &factor.scope).filter(|scope| scope.contains(&id));
        scopes.flatten().copied().filter(|&other| other != id).collect()
    };
    while let Some(&next) = left.iter().min_by_key(|&&id| schema.table_cells(neighbours(&factors, id))) {
        left.remove(&next);
        let kept = neighbours(&factors, next).into_iter().collect();
        let touched: Vec<Factor> = factors.extract_if(.., |factor| factor.scope.contains(&next)).collect();
        factors.push(sum_product(schema, &touched, kept));
    }
    sum_product(schema, &factors, vec![target]).values
}

#[test]
#[ignore = "reads the shared data"]
fn other_programs_files_have_the_expected_marginals() {
    let expected: Value = serde_json::from_slice(&fs::read(data("formats/expected.json")).unwrap()).unwrap();
    let mut checked = 0;
    for (path, network) in files_in("formats/bif") {
        let expected = &expected["files"][format!("bif/{}", path.file_name().unwrap().display())];
        assert_eq!(expected["variables"], network.schema().len());
        assert_eq!(expected["arcs"], network.dag().arcs().count());
        for (name, probabilities) in expected["marginals"].as_object().unwrap() {
            let target = network.schema().require(name).unwrap();
            for (label, found) in network.schema()[target].states.iter().zip(marginal(&network, target)) {
                assert!((found - probabilities[label].as_f64().unwrap()).abs() < 1e-5, "{path:?}: {name} = {label}");
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 16);
}

#[test]
#[ignore = "reads the shared data"]
fn the_benchmark_networks_are_read_and_round_trip() {
    let mut sizes = BTreeMap::new();
    for (path, network) in files_in("networks") {
        for format in [Format::Json, Format::Bif] {
            assert!(read_network(written(&network, format).0.as_bytes(), format).unwrap() == network, "{path:?}");
        }
        sizes.insert(
            path.file_stem().unwrap().display().to_string(),
            (network.dag().len(), network.dag().arcs().count()),
        );
    }
    assert_eq!(
        ["alarm", "barley", "child", "link"].map(|name| sizes[name]),
        [(37, 46), (48, 84), (20, 25), (724, 1125)]
    );
}
