//! Networks to test with, and short ways to write and read them.

use std::sync::Arc;

use arcwright_model::{Dag, Format, Network, read_structure, write_network};
use arcwright_schema::{Bins, Scale, Schema, Variable, VariableId};
use fastrand::Rng;

/// The formats that keep a whole network.
pub const NETWORK_FORMATS: [Format; 5] = [Format::Json, Format::Bif, Format::XmlBif, Format::Net, Format::Xdsl];

/// Texts that some format or reader mistakes for something else, separated by `¦`.
const AWKWARD: &str = "capital-gain¦capital_gain¦capital.gain¦<=50K¦>50K¦le_50K¦le_50K_2¦(28,37]¦<=28¦(-1.5,-0.5]¦\
    Outlying-US(Guam-USVI-etc)¦Trinadad&Tobago¦10th¦1st-4th¦1¦0¦01¦-1¦+1¦-0¦-1.5¦1.5¦1.¦.5¦1e5¦1e¦2E_x¦1-2¦0x1F¦\
    12345678901234567890¦very low¦(1,5]¦Asy/Patch¦größer¦grosser¦日本¦🙂¦<script>¦\"];¦=SUM(A1)¦'=1¦-¦+ve¦?¦%1¦50%¦\
    table¦default¦variable¦probability¦network¦property¦type¦discrete¦table_¦Table¦TABLE¦stable¦stable1¦table-2¦\
    defaulted¦credit_default¦default 0.5¦variables¦my variable x {¦probability ( a ) {¦type discrete [ 1 ] { a };¦\
    social_network¦property_x¦a¦A¦ab¦a_b¦a b¦a|b¦a;b¦a}\nb¦a\r\nb¦a\\¦\\u0041¦\\N¦a//b¦/* a¦a */¦a\0b¦a\u{2028}b¦\
    NA¦NaN¦NULL¦TRUE¦unused¦missing¦symbol¦_¦&amp;¦node¦a node b¦anode¦nodes¦net¦potential¦potential (a)¦data¦metadata¦states¦\
    data = (1)¦a  b¦]]>¦<!--¦a\u{ffff}¦(a)¦position";

pub fn awkward_texts() -> Vec<String> {
    AWKWARD.split('¦').map(str::to_owned).collect()
}

/// Different texts: awkward ones, pairs of them, and runs of ASCII.
pub fn random_texts(rng: &mut Rng, count: usize) -> Vec<String> {
    let awkward = awkward_texts();
    let mut texts = Vec::new();
    while texts.len() < count {
        let text: String = match rng.u8(..3) {
            0 => (0..rng.usize(1..5)).map(|_| rng.char('!'..='~')).collect(),
            parts => (0..parts).map(|_| awkward[rng.usize(..awkward.len())].as_str()).collect(),
        };
        if !texts.contains(&text) {
            texts.push(text);
        }
    }
    texts
}

pub fn random_variable(rng: &mut Rng, name: String) -> Variable {
    let states = rng.usize(1..5);
    let mut variable = if rng.u8(..4) == 0 {
        let scale = 10f64.powi(rng.i32(-9..20));
        let cuts = (1..states).map(|index| (index as f64 - 2.5 + rng.f64() / 2.0) * scale).collect();
        Variable::binned(
            name,
            Bins {
                cuts,
                means: (0..states).map(|_| rng.f64() * scale).collect(),
                scale: if states.is_multiple_of(2) && scale < 1e9 && scale > 1.0 {
                    Scale::Times
                } else {
                    Scale::Numbers
                },
            },
        )
    } else {
        Variable::labelled(name, random_texts(rng, states))
    };
    if rng.u8(..4) == 0 {
        variable.add_missing_state();
    }
    variable
}

pub fn random_network(rng: &mut Rng, size: usize) -> Network {
    let variables = random_texts(rng, size).into_iter().map(|name| random_variable(rng, name)).collect();
    let markers = rng.usize(..3);
    let schema = Schema::new(variables).unwrap().with_missing_markers(random_texts(rng, markers));
    random_network_over(rng, schema)
}

/// Up to three parents each, in no particular order, and rows with zeros and tiny probabilities.
pub fn random_network_over(rng: &mut Rng, schema: Schema) -> Network {
    let mut order: Vec<VariableId> = schema.ids().collect();
    rng.shuffle(&mut order);
    let mut parents = vec![Vec::new(); order.len()];
    for (position, child) in order.iter().enumerate() {
        let count = rng.usize(..4);
        parents[child.index()] = rng.choose_multiple(order[..position].iter().copied(), count);
    }
    let tables = schema.ids().map(|child| {
        let rows = schema.table_cells(parents[child.index()].iter().copied()).unwrap();
        (0..rows).flat_map(|_| random_row(rng, schema[child].state_count())).collect()
    });
    let tables = tables.collect();
    Network::new(Arc::new(schema), Dag::from_parents(parents).unwrap(), tables).unwrap()
}

fn random_row(rng: &mut Rng, states: usize) -> Vec<f64> {
    let scales = [1.0, 1.0, 1.0, 1.0, 0.0, 1e-7, 1e-20, 1e-300];
    let mut weights: Vec<f64> = (0..states).map(|_| rng.f64() * scales[rng.usize(..scales.len())]).collect();
    weights[rng.usize(..states)] += 0.5;
    let sum: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / sum).collect()
}

/// A network from each variable, its parents' positions and its table.
pub fn network(nodes: Vec<(Variable, &[usize], &[f64])>) -> Network {
    let parents = nodes.iter().map(|(_, parents, _)| parents.iter().copied().map(VariableId::new).collect()).collect();
    let tables = nodes.iter().map(|(_, _, table)| table.to_vec()).collect();
    let schema = Schema::new(nodes.into_iter().map(|(variable, ..)| variable).collect()).unwrap();
    Network::new(Arc::new(schema), Dag::from_parents(parents).unwrap(), tables).unwrap()
}

/// `age -> income`, and a constant with no arcs.
pub fn census() -> Network {
    let mut age = Variable::binned("age", Bins { cuts: vec![28.0], means: vec![23.5, 44.0], scale: Scale::Numbers });
    age.add_missing_state();
    network(vec![
        (age, &[], &[0.25, 0.7, 0.05]),
        (Variable::labelled("income-band", ["<=50K", ">50K"]), &[0], &[0.9, 0.1, 0.6, 0.4, 1.0, 1e-20]),
        (Variable::labelled("country", ["US"]), &[], &[1.0]),
    ])
}

/// The file's text, and the notices.
pub fn written(network: &Network, format: Format) -> (String, Vec<String>) {
    let mut bytes = Vec::new();
    let notices = write_network(network, format, &mut bytes).unwrap();
    (String::from_utf8(bytes).unwrap(), notices)
}

#[track_caller]
pub fn assert_refused(text: &str, format: Format, expected: &str) {
    let error = read_structure(text.as_bytes(), format).expect_err(expected);
    assert!(error.to_string().contains(expected) && !error.is_io(), "{error}\nlacks: {expected}");
}
