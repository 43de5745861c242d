//! Seeded tables.

use fastrand::Rng;

/// Columns that depend on earlier ones. `c0` has 40 states, and the state `rare` of `c1` occurs only in the first rows.
pub fn dependent(seed: u64, columns: usize, rows: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let states: Vec<usize> = (0..columns).map(|column| if column == 0 { 40 } else { rng.usize(2..5) }).collect();
    let parents: Vec<[usize; 2]> = (0..columns).map(|column| [(); 2].map(|()| rng.usize(..column.max(1)))).collect();
    let mut lines = vec![(0..columns).map(|column| format!("c{column}")).collect::<Vec<_>>().join(",")];
    for row in 0..rows {
        let mut codes = Vec::new();
        for (column, [first, second]) in parents.iter().enumerate() {
            let code = match rng.usize(..10) {
                0..4 if column > 1 => codes[*first],
                4..7 if column > 1 => codes[*second] + 1,
                _ => rng.usize(..states[column]),
            };
            codes.push(code % states[column]);
        }
        let mut cells: Vec<String> = codes.iter().map(|code| format!("s{code}")).collect();
        if row < 20 {
            cells[1] = "rare".to_owned();
        }
        lines.push(cells.join(","));
    }
    lines.join("\n") + "\n"
}

/// The same table with about one cell in `one_in` blank, and a last column of weights called `w`.
pub fn blanked_and_weighted(table: &str, one_in: usize) -> String {
    let (mut rng, (header, rows)) = (Rng::with_seed(1), table.split_once('\n').unwrap());
    let mut line = |row: &str| {
        let cells: Vec<&str> = row.split(',').map(|cell| if rng.usize(..one_in) == 0 { "" } else { cell }).collect();
        format!("{},{:.2}\n", cells.join(","), 2.0 * rng.f64())
    };
    format!("{header},w\n") + &rows.lines().map(&mut line).collect::<String>()
}

/// The same table, which has no quotes, with its rows and columns in another order.
pub fn shuffled(seed: u64, table: &str) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    let mut columns: Vec<usize> = (0..rows[0].len()).collect();
    rng.shuffle(&mut columns);
    rng.shuffle(&mut rows[1..]);
    rows.iter().map(|row| columns.iter().map(|&column| row[column]).collect::<Vec<_>>().join(",") + "\n").collect()
}
