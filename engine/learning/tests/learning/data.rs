//! Random tables, and their statistics from one shard or summed over several.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arcwright_inference::Judgement;
use arcwright_learning::{LearnError, Selection, Statistics};
use arcwright_model::Network;
use arcwright_schema::{Schema, Variable, VariableId};
use arcwright_stats::*;
use fastrand::Rng;

pub const SCORES: [ScoreKind; 6] =
    [ScoreKind::LogLikelihood, ScoreKind::Aic, ScoreKind::Bic, ScoreKind::K2, ScoreKind::Bdeu, ScoreKind::Bds];

#[derive(Clone)]
pub struct Table {
    pub schema: Arc<Schema>,
    pub columns: Vec<Vec<u16>>,
}

impl Table {
    /// Columns depend on earlier ones, some of them exactly, so that there are ties and empty cells.
    pub fn random(rng: &mut Rng, state_counts: &[usize], rows: usize) -> Self {
        let mut columns: Vec<Vec<u16>> = Vec::new();
        for &states in state_counts {
            let parents: Vec<usize> =
                (0..rng.usize(..=columns.len().min(3))).map(|_| rng.usize(..columns.len())).collect();
            let noise = [0.0, 0.1, 0.3, 0.6][rng.usize(usize::from(parents.is_empty()) * 3..4)];
            let cell = |row: usize| match rng.f64() < noise {
                true => rng.usize(..states) as u16,
                false => {
                    (parents.iter().map(|&parent| usize::from(columns[parent][row])).sum::<usize>() % states) as u16
                }
            };
            let column = (0..rows).map(cell).collect();
            columns.push(column);
        }
        let mut names: Vec<String> = (0..state_counts.len()).map(|index| format!("v{index}")).collect();
        rng.shuffle(&mut names);
        let labels = |states: usize| (0..states).map(|state| format!("s{state}"));
        let variables = names.iter().zip(state_counts).map(|(name, &states)| Variable::labelled(name, labels(states)));
        Self { schema: Arc::new(Schema::new(variables.collect()).unwrap()), columns }
    }

    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }

    pub fn picked(&self, columns: &[usize], rows: &[usize]) -> Self {
        let variables = columns.iter().map(|&column| self.schema.variables()[column].clone()).collect();
        let columns = columns.iter().map(|&column| rows.iter().map(|&row| self.columns[column][row]).collect());
        Self { schema: Arc::new(Schema::new(variables).unwrap()), columns: columns.collect() }
    }
}

/// The engine's counting, without a worker. It cannot draw or judge; the program's tests cover those.
#[derive(Clone)]
pub struct Shards {
    schema: Arc<Schema>,
    layout: Arc<Layout>,
    shards: Arc<Vec<Shard>>,
    cache: Arc<StatsCache>,
    concurrency: usize,
    pub selection: Selection,
    pub batch: usize,
    pub rounds: Arc<AtomicUsize>,
}

impl Shards {
    /// The cache's size, the blocks, the shards, the threads and the look-ahead are random: none may change a result.
    pub fn random(rng: &mut Rng, table: &Table) -> Self {
        Self::weighted(rng, table, None)
    }

    /// One shard with a large cache, in which variables of up to 32 states have bits.
    pub fn whole(table: &Table) -> Self {
        let mut attempts = (0..).map(|seed| Self::random(&mut Rng::with_seed(seed), table));
        Self { cache: Arc::new(StatsCache::new(1 << 28)), ..attempts.find(|it| it.shards.len() == 1).unwrap() }
    }

    pub fn weighted(rng: &mut Rng, table: &Table, weights: Option<&[u32]>) -> Self {
        // Claiming a huge dataset denies bits to the variables with many states.
        let layout = Arc::new(Layout::new(&table.schema, [table.rows() as u64, 1 << 40][rng.usize(..2)]));
        let mut blocks: Vec<Vec<Block>> = (0..[1, 1, 2, 3][rng.usize(..4)]).map(|_| Vec::new()).collect();
        let mut start = 0;
        while start < table.rows() {
            let rows = rng.usize(1..=table.rows().min(MAX_BLOCK_ROWS)).min(table.rows() - start);
            let block = Block::build(&table.schema, &layout, start as u64, rows, |id, codes| {
                codes.extend(&table.columns[id.index()][start..start + rows]);
                Ok::<_, Infallible>(())
            });
            let shard = rng.usize(..blocks.len());
            blocks[shard].push(block.unwrap().with_weights(weights.map(|all| all[start..start + rows].to_vec())));
            start += rows;
        }
        Self {
            schema: table.schema.clone(),
            shards: Arc::new(blocks.into_iter().map(|blocks| Shard::new(layout.clone(), blocks).unwrap()).collect()),
            layout,
            cache: Arc::new(StatsCache::new([0, 20_000, 1 << 28][rng.usize(..3)])),
            concurrency: rng.usize(1..4),
            selection: Selection::default(),
            batch: [1, 3, 1000][rng.usize(..3)],
            rounds: Arc::default(),
        }
    }

    fn counter<'a>(&'a self, shard: &'a Shard) -> Result<Counter<'a>, StatsError> {
        Counter::new(shard, self.view(), &self.cache, &|| true)
    }

    /// Each variable's own table from the first shard, for a caller who loses interest after being asked so many times.
    pub fn singles(&self, patience: usize) -> Result<Vec<PackedTable>, StatsError> {
        let asked = AtomicUsize::new(0);
        let is_wanted = || asked.fetch_add(1, Ordering::Relaxed) < patience;
        let counter = Counter::new(&self.shards[0], self.view(), &self.cache, &is_wanted)?;
        let request = |id| CountRequest { variables: vec![id], candidates: 0..self.schema.len() };
        let requests: Vec<_> = self.schema.ids().map(request).collect();
        counter.answer_all(&requests, |request| Some(request.clone()), |request| counter.table(request))
    }

    pub fn summed(&self, request: &CountRequest) -> Result<CountTable<u64>, StatsError> {
        let parts: Vec<_> =
            self.shards.iter().map(|shard| self.counter(shard)?.table(request)).collect::<Result<_, _>>()?;
        PackedTable::sum(&self.layout, request, &parts.iter().map(|part| (part, 0)).collect::<Vec<_>>())
    }
}

impl Statistics for Shards {
    type Error = LearnError;

    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn selection(&self) -> &Selection {
        &self.selection
    }

    fn select(&self, selection: Selection) -> Result<Self, LearnError> {
        Ok(Self { selection, ..self.clone() })
    }

    fn rows(&self) -> u64 {
        self.summed(&CountRequest::totals(Vec::new())).unwrap().total()
    }

    fn weight(&self) -> f64 {
        self.rows() as f64
    }

    fn neighbourhoods(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>, LearnError> {
        self.rounds.fetch_add(1, Ordering::Relaxed);
        let scorer = Scorer::new(&self.layout, *score, Total { count: self.rows(), fraction_bits: 0 })?;
        let first = self.counter(&self.shards[0])?;
        let answer = |query: &FamilyQuery| match self.shards.len() {
            1 => first.neighbourhood(&scorer, query),
            _ => scorer.neighbourhood(query, |_, request| self.summed(request)),
        };
        Ok(first.answer_all(queries, |query| scorer.first_request(query), answer)?)
    }

    fn family_counts(&self, families: &[Family]) -> Result<Vec<Vec<f64>>, LearnError> {
        let dense = |family: &Family| {
            let counts = self.summed(&CountRequest::totals(family.variables()))?.dense(&self.layout, family);
            Ok(counts.into_iter().map(|count| count as f64).collect())
        };
        families.iter().map(dense).collect()
    }

    fn judge(&self, _: &Arc<Network>, _: Option<VariableId>) -> Result<Judgement, LearnError> {
        unreachable!("no test here judges")
    }

    fn preferred_batch(&self) -> usize {
        self.batch
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }

    fn proceed(&self) -> Result<(), LearnError> {
        Ok(())
    }
}
