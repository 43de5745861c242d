//! bnlearn, pyAgrum and pgmpy read our files.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use arcwright_model::{Format, Network};
use arcwright_schema::{Schema, Variable};
use fastrand::Rng;

use crate::samples::{awkward_texts, random_network, random_network_over, random_variable, written};

fn assert_peers_agree(network: &Network) {
    let folder = tempfile::tempdir().unwrap();
    let files = ["json", "bif", "xml", "net", "xdsl"].map(|ending| {
        let path = folder.path().join("model").with_extension(ending);
        fs::write(&path, written(network, Format::from_path(&path).unwrap()).0).unwrap();
        path
    });
    let python = env::var_os("ARCWRIGHT_PEERS_PYTHON").expect("ARCWRIGHT_PEERS_PYTHON names the peers' Python");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cli/tests/peers/same_probabilities.py");
    assert!(Command::new(python).arg(script).args(files).status().unwrap().success());
}

#[test]
#[ignore = "runs the peers"]
fn peers_read_every_awkward_text_as_a_name_a_label_and_a_marker() {
    let mut rng = Rng::with_seed(1);
    let mut variables: Vec<_> = awkward_texts().into_iter().map(|name| random_variable(&mut rng, name)).collect();
    variables.push(Variable::labelled("every label", awkward_texts()));
    variables.push(Variable::labelled("numbers", ["2", "1", "-1", "01", "0", "-0"]));
    let schema = Schema::new(variables).unwrap().with_missing_markers(awkward_texts());
    assert_peers_agree(&random_network_over(&mut rng, schema));
}

#[test]
#[ignore = "runs the peers"]
fn peers_read_random_networks() {
    for size in [1, 60] {
        assert_peers_agree(&random_network(&mut Rng::with_seed(2), size));
    }
}
