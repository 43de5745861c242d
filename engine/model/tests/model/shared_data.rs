//! Files that other programs wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use arcwright_model::{Format, Network, read_network};
use arcwright_schema::{Schema, VariableId};
use serde_json::Value;

use crate::samples::{NETWORK_FORMATS, written};

fn data(path: impl AsRef<Path>) -> PathBuf {
    Path::new(&env::var_os("ARCWRIGHT_SHARED").expect("ARCWRIGHT_SHARED names the shared folder"))
        .join("data")
        .join(path)
}

/// The files in a folder and beneath it, in order.
pub fn files_in(folder: impl AsRef<Path>) -> BTreeSet<PathBuf> {
    let paths = fs::read_dir(data(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(path) } else { [path].into() }).collect()
}

fn read(path: &Path) -> Result<Network, String> {
    let network = read_network(&fs::read(path).unwrap(), Format::from_path(path).unwrap());
    network.map_err(|error| format!("{}: {error}", path.display()))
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
    for (file, expected) in expected["files"].as_object().unwrap() {
        let path = data("formats").join(file);
        let network = match read(&path) {
            Err(error) if expected.get("may_refuse").is_some() => {
                assert!(error.contains("\"Accident\" is a <noisymax> node"), "{error}");
                continue;
            }
            network => network.unwrap(),
        };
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
    assert_eq!(checked, 58);
}

#[test]
#[ignore = "reads the shared data"]
fn the_benchmark_networks_are_read_and_round_trip() {
    let mut sizes = BTreeMap::new();
    for path in files_in("networks") {
        let network = read(&path).unwrap();
        for format in NETWORK_FORMATS {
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
