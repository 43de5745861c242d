//! Small networks to test with.

use std::sync::Arc;

use arcwright_model::{Dag, Network, Structure, Training};
use arcwright_schema::{Schema, Variable, VariableId};

pub fn binary(name: &str) -> Variable {
    Variable::labelled(name, ["no", "yes"])
}

/// A network from each variable, its parents' positions and its table.
pub fn network(rows: Option<u64>, nodes: Vec<(Variable, &[usize], &[f64])>) -> Structure {
    let parents = nodes.iter().map(|(_, parents, _)| parents.iter().copied().map(VariableId::new).collect()).collect();
    let tables = nodes.iter().map(|(_, _, table)| table.to_vec()).collect();
    let schema = Schema::new(nodes.into_iter().map(|(variable, ..)| variable).collect()).unwrap();
    let mut network = Network::new(Arc::new(schema), Dag::from_parents(parents).unwrap(), tables).unwrap();
    if let Some(rows) = rows {
        network = network.with_training(Training { rows, ..Training::default() }).unwrap();
    }
    Structure::Network(Arc::new(network))
}

pub const SCRIPT: &str = "</template></script><script>document.title='run'</script>";

/// `SCRIPT -> "]; -> rain`, and a lone variable.
pub fn awkward() -> Structure {
    network(
        Some(100),
        vec![
            (Variable::labelled(SCRIPT, ["<img src=x>", "&amp;"]), &[], &[0.25, 0.75]),
            (binary("\"];"), &[0], &[0.9, 0.1, 0.5, 0.5]),
            (binary("rain"), &[1], &[1.0, 0.0, 0.0, 1.0]),
            (binary("%<b>&lt;\\\0"), &[], &[0.5, 0.5]),
        ],
    )
}
