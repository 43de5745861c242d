//! Bad input exits with 2, names the place and the cause, and leaves no file: here and through a server alike.

use crate::support::Scratch;
use crate::support::server::Server;

fn wide_table(columns: usize, states: usize) -> String {
    let line = |cell: &dyn Fn(usize) -> String| (0..columns).map(cell).collect::<Vec<_>>().join(",") + "\n";
    line(&|column| format!("v{column}"))
        + &(0..3 * states).map(|row| line(&|_| format!("s{}", row % states))).collect::<String>()
}

fn star(parents: usize) -> String {
    "parent,child\n".to_owned() + &(1..=parents).map(|parent| format!("v{parent},v0\n")).collect::<String>()
}

#[test]
fn each_fault_is_named() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "serve");
    for (name, content) in [
        ("empty.csv", ""),
        ("header.csv", "a,b\n"),
        ("ragged.csv", "a,b\nx,y\nx,y,z\n"),
        ("repeated.csv", "a,b,a\nx,y,z\n"),
        ("cycle.csv", "parent,child\nlate,traffic\ntraffic,weather\nweather,late\n"),
        ("strangers.csv", "from,to\nx,y\n"),
        ("broken.bif", "network x {}\nvariable a {\n"),
        ("hundreds.csv", &wide_table(5, 100)),
        ("four.csv", &star(4)),
        ("binary.csv", &wide_table(71, 2)),
        ("seventy.csv", &star(70)),
    ] {
        scratch.write(name, content);
    }
    let cases: &[(&str, &[&str])] = &[
        ("learn empty.csv", &["empty.csv", "empty"]),
        ("learn header.csv", &["header.csv", "no rows"]),
        ("learn absent.csv", &["absent.csv", "No such file"]),
        ("learn ragged.csv", &["ragged.csv", "line 3"]),
        ("learn repeated.csv", &["repeated.csv", "\"a\""]),
        ("learn deliveries.csv --ignore Depot", &["--ignore", "did you mean \"depot\""]),
        ("learn deliveries.csv --columns late,x", &["--columns", "\"x\""]),
        ("learn deliveries.csv --algorithm k2 --order late,x", &["--order", "\"x\""]),
        ("learn deliveries.csv --algorithm k2 --order late,late", &["--order", "twice"]),
        ("learn deliveries.csv --where x=1", &["--where", "\"x\""]),
        ("learn deliveries.csv --where late=maybe", &["--where", "\"maybe\"", "\"yes\""]),
        ("learn deliveries.csv --where distance_km=5", &["--where", "binned"]),
        ("learn deliveries.csv --where late=yes --where late=no", &["no rows"]),
        ("learn deliveries.csv --transfer cycle.csv", &["cycle.csv", "late -> traffic"]),
        ("learn deliveries.csv --transfer strangers.csv", &["no variable in common"]),
        ("learn deliveries.csv --transfer broken.bif", &["broken.bif", "line"]),
        ("learn deliveries.csv --algorithm k2-transfer", &["--transfer"]),
        ("learn deliveries.csv --algorithm dag --order late", &["--order", "--algorithm dag"]),
        ("learn deliveries.csv --ess 3", &["--ess", "--score bic"]),
        ("learn deliveries.csv --penalty -1", &["--penalty", "-1"]),
        ("learn deliveries.csv --smoothing NaN", &["--smoothing"]),
        ("learn deliveries.csv --shards 0", &["--shards"]),
        ("learn deliveries.csv -o model.txt", &["model.txt", ".bif"]),
        ("learn deliveries.csv -o nowhere/model.bif", &["nowhere/model.bif"]),
        ("learn deliveries.csv -o deliveries.csv", &["would replace"]),
        ("fit strangers.csv deliveries.csv", &["no column \"x\""]),
        ("fit four.csv hundreds.csv", &["\"v0\"", "\"v4\"", "10000000000 cells"]),
        ("fit seventy.csv binary.csv", &["\"v0\"", "over 10^21 cells"]),
    ];
    for (line, words) in cases {
        let here = scratch.fails(&format!("{line} -o out.json"), 2, words);
        assert_eq!(scratch.fails(&format!("{line} -o out.json {}", server.flag()), 2, words), here);
    }
    scratch.fails("convert four.csv out.bif", 2, &["four.csv", "no probability tables"]);
    scratch.fails("learn dataset:1", 2, &["--server"]);
    scratch.fails(&format!("learn dataset:1 {}", server.flag()), 2, &["no dataset \"1\""]);
    scratch.run(&format!("learn deliveries.csv {}", server.flag()));
}

#[test]
fn a_server_that_is_gone_is_named() {
    let scratch = Scratch::new();
    let url = Server::start(&scratch, "serve").url();
    scratch.fails(&format!("learn deliveries.csv --server {url} -o out.json"), 1, &["cannot reach", &url]);
}
