//! Equivalence classes and the differences between graphs.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::process::Command;

use arcwright_model::{ArcChanges, Dag, overlap, shd};
use arcwright_schema::VariableId;
use fastrand::Rng;

type Arcs = BTreeSet<(VariableId, VariableId)>;

fn dag_of(size: usize, arcs: impl IntoIterator<Item = (VariableId, VariableId)>) -> Option<Dag> {
    let mut parents = vec![Vec::new(); size];
    arcs.into_iter().for_each(|(parent, child)| parents[child.index()].push(parent));
    Dag::from_parents(parents).ok()
}

fn random_dag(rng: &mut Rng, size: usize, density: f64) -> Dag {
    let mut order: Vec<_> = (0..size).map(VariableId::new).collect();
    rng.shuffle(&mut order);
    let pairs = (0..size).flat_map(|late| (0..late).map(move |early| (early, late)));
    dag_of(size, pairs.filter(|_| rng.f64() < density).map(|(early, late)| (order[early], order[late]))).unwrap()
}

fn colliders(dag: &Dag) -> BTreeSet<[VariableId; 3]> {
    let are_apart = |a, b| a != b && !dag.parents(a).contains(&b) && !dag.parents(b).contains(&a);
    let triples = dag.arcs().flat_map(|(a, child)| dag.parents(child).iter().map(move |&b| [a, b, child]));
    triples.filter(|&[a, b, _]| are_apart(a, b)).collect()
}

/// Every arc of every orientation that keeps the colliders.
fn class_arcs(dag: &Dag) -> Arcs {
    let orientations = (0..1 << dag.arcs().count()).filter_map(|turned: u32| {
        dag_of(dag.len(), dag.arcs().zip(0..).map(|((a, b), bit)| if turned >> bit & 1 == 1 { (b, a) } else { (a, b) }))
    });
    let equivalent = orientations.filter(|other| colliders(other) == colliders(dag));
    equivalent.flat_map(|other| other.arcs().collect::<Vec<_>>()).collect()
}

#[test]
fn differences_agree_with_brute_force() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let density = rng.f64() * 0.6;
        let [a, b] = [(); 2].map(|()| random_dag(&mut rng, 6, density));
        let (class_a, class_b) = (class_arcs(&a), class_arcs(&b));
        let undirected: Arcs = a.arcs().filter(|&(parent, child)| class_a.contains(&(child, parent))).collect();
        assert_eq!(Arcs::from_iter(a.reversible_arcs()), undirected);

        let pairs = || (0..6).flat_map(|x| (0..x).map(move |y| (VariableId(x), VariableId(y))));
        let marks = |class: &Arcs, (x, y)| [class.contains(&(x, y)), class.contains(&(y, x))];
        assert_eq!(shd(&a, &b), pairs().filter(|&pair| marks(&class_a, pair) != marks(&class_b, pair)).count());
        let adjacent = |pair| [&class_a, &class_b].iter().filter(|it| marks(it, pair).contains(&true)).count();
        let [either, both] = [1, 2].map(|least| pairs().filter(|&pair| adjacent(pair) >= least).count() as f64);
        assert_eq!(overlap(&a, &b), if either == 0.0 { 1.0 } else { both / either });

        let ArcChanges { shared, reversed, added, lost } = ArcChanges::new(&a, &b);
        let turned_back = reversed.iter().map(|&(parent, child)| (child, parent)).collect();
        assert_eq!(Arcs::from_iter([shared.clone(), turned_back, lost].concat()), a.arcs().collect());
        assert_eq!((shared.len() + reversed.len()) as f64, both);
        assert_eq!(Arcs::from_iter([shared, reversed, added].concat()), b.arcs().collect());
    }
}

#[test]
fn a_star_of_many_variables_turns_into_a_collider() {
    const SIZE: usize = 20_000;
    let spokes = || (1..SIZE).map(|leaf| (VariableId(0), VariableId::new(leaf)));
    let (out, into) = (dag_of(SIZE, spokes()).unwrap(), dag_of(SIZE, spokes().map(|(a, b)| (b, a))).unwrap());
    assert_eq!((out.reversible_arcs().len(), into.reversible_arcs().len()), (SIZE - 1, 0));
    assert_eq!((shd(&out, &into), overlap(&out, &into)), (SIZE - 1, 1.0));
}

#[test]
#[ignore = "runs the peers"]
fn shd_is_bnlearns() {
    let mut rng = Rng::with_seed(2);
    let pairs: Vec<_> =
        (0..100).map(|index| [0.1, 0.05 * f64::from(index % 9)].map(|it| random_dag(&mut rng, 12, it))).collect();
    let model_string = |dag: &Dag| -> String {
        let family = |child| {
            let parents: Vec<_> = dag.parents(child).iter().map(|parent| format!("v{}", parent.0)).collect();
            format!("[v{}{}{}]", child.0, if parents.is_empty() { "" } else { "|" }, parents.join(":"))
        };
        (0..dag.len()).map(VariableId::new).map(family).collect()
    };
    let python = env::var_os("ARCWRIGHT_PEERS_PYTHON").expect("ARCWRIGHT_PEERS_PYTHON names the peers' Python");
    let program = "g <- lapply(commandArgs(TRUE), bnlearn::model2network); \
        cat(mapply(bnlearn::shd, g[c(TRUE, FALSE)], g[c(FALSE, TRUE)]))";
    let mut r = Command::new(Path::new(&python).ancestors().nth(3).unwrap().join("r/bin/Rscript"));
    let output = r.args(["-e", program]).args(pairs.iter().flatten().map(model_string)).output().unwrap();
    let ours: Vec<_> = pairs.iter().map(|[a, b]| shd(a, b).to_string()).collect();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), ours.join(" "));
}
