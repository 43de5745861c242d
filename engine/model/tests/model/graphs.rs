//! Graphs, networks and lists of arcs, apart from their files.

use std::sync::Arc;

use arcwright_model::{ArcList, Cycle, Dag, Network, Structure};
use arcwright_schema::{Schema, Variable, VariableId};
use fastrand::Rng;

/// Warshall's closure.
fn has_cycle(parents: &[Vec<VariableId>]) -> bool {
    let size = parents.len();
    let is_parent = |child: usize, parent| parents[child].contains(&VariableId::new(parent));
    let mut reaches: Vec<Vec<bool>> = (0..size).map(|from| (0..size).map(|to| is_parent(to, from)).collect()).collect();
    for via in 0..size {
        for (from, to) in (0..size * size).map(|pair| (pair / size, pair % size)) {
            reaches[from][to] |= reaches[from][via] && reaches[via][to];
        }
    }
    (0..size).any(|variable| reaches[variable][variable])
}

#[test]
fn a_graph_is_ordered_or_shows_a_real_cycle() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let ids = || (0..7).map(VariableId::new);
        let parents: Vec<Vec<_>> = ids().map(|_| ids().filter(|_| rng.u8(..8) == 0).collect()).collect();
        match Dag::from_parents(parents.clone()) {
            Ok(dag) => {
                assert!(!has_cycle(&parents));
                let position = |id| dag.topological_order().iter().position(|&other| other == id).unwrap();
                assert!(dag.arcs().all(|(parent, child)| position(parent) < position(child)));
                for id in ids() {
                    assert_eq!(dag.parents(id), parents[id.index()]);
                    let children: Vec<_> = ids().filter(|child| parents[child.index()].contains(&id)).collect();
                    assert_eq!(dag.children(id), children);
                }
            }
            Err(Cycle(cycle)) => {
                assert!(!cycle.is_empty());
                let mut arcs = cycle.iter().zip(cycle.iter().cycle().skip(1));
                assert!(arcs.all(|(parent, child)| parents[child.index()].contains(parent)));
            }
        }
    }
}

fn arc_list(arcs: &[(&str, &str)]) -> Result<Structure, String> {
    let list = ArcList::new(arcs.iter().map(|&(parent, child)| (parent.to_owned(), child.to_owned())).collect());
    list.map(Structure::Arcs).map_err(|error| error.to_string())
}

#[test]
fn an_arc_list_merges_repeats_and_shows_cycles() {
    let structure = arc_list(&[("b", "a"), ("c", "a"), ("b", "a")]).unwrap();
    assert_eq!((structure.names(), structure.arcs()), (vec!["b", "a", "c"], vec![("b", "a"), ("c", "a")]));
    assert_eq!(arc_list(&[("a", "a")]).unwrap_err(), "the arcs form a cycle: a -> a");
    let cycle = arc_list(&[("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]);
    assert_eq!(cycle.unwrap_err(), "the arcs form a cycle: a -> b -> c -> a");
    assert_eq!(arc_list(&[("", "a")]).unwrap_err(), "a variable has an empty name");
}

#[test]
fn a_long_cycle_is_cut_short_in_its_message() {
    let arcs = (0..20_000).map(|index| (index.to_string(), ((index + 1) % 20_000).to_string()));
    assert!(ArcList::new(arcs.collect()).unwrap_err().to_string().ends_with("28 -> 29 -> (19970 more) -> 0"));
}

#[test]
fn a_network_refuses_tables_that_are_not_distributions() {
    let schema = Arc::new(Schema::new(["a", "b"].map(|name| Variable::labelled(name, ["x", "y"])).into()).unwrap());
    let error = |parents: usize, tables: &[&[f64]]| {
        let dag = Dag::from_parents(vec![vec![], vec![VariableId(0); parents]]).unwrap();
        Network::new(schema.clone(), dag, tables.iter().map(|table| table.to_vec()).collect()).unwrap_err().to_string()
    };
    let even: &[f64] = &[0.5, 0.5];
    for (error, expected) in [
        (error(1, &[even]), "2 variables, 2 nodes in the graph and 1 tables"),
        (error(1, &[even, even]), "\"b\" is wrong: it has 2 probabilities, and needs 4"),
        (error(1, &[even, &[0.5, 0.5, 0.5, 0.25]]), "the row (\"y\") sums to 0.75"),
        (error(0, &[even, &[1.5, -0.5]]), "holds -0.5"),
        (error(0, &[even, &[f64::NAN, 1.0]]), "holds NaN"),
        (error(2, &[even, &[0.5; 8]]), "\"a\" is a parent twice"),
    ] {
        assert!(error.contains(expected), "{error}");
    }
}
