//! Sums the firings of a change into groups of one pass and one pattern.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::follow::Verdict;
use passmap_support::Digest;
use serde::Serialize;

use crate::change::{End, Example, Firing};

/// So many of the largest groups lead the list, with so many of the others that are regressions or rare.
const LARGEST: usize = 10;
const OTHERS: usize = 3;

/// A group is rare with at most this share of all places.
const RARE: f64 = 0.02;

const MOST_CONSEQUENCES: usize = 5;
const MOST_REGRESSIONS: usize = 50;

/// Like changes at one pass. A function with places of several groups counts in each.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Group {
    pub summary: String,
    /// Where its functions first diverge. `None` if that is not known, and the pattern is that of the end.
    pub pass: Option<String>,
    /// The positions of that pass, the most frequent first.
    pub steps: Vec<usize>,
    #[serde(flatten)]
    pub totals: Totals,
    /// The geometric mean of the ratios of estimated cost at the end, with the followers.
    pub cost: Option<f64>,
    pub is_regression: bool,
    pub is_rare: bool,
    /// Whether it is among those that a short report shows.
    pub is_featured: bool,
    /// The most frequent patterns at the end of those functions.
    pub consequences: Vec<Consequence>,
    pub example: Option<Example>,
    /// The file that `--reduce` wrote.
    pub test: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Consequence {
    pub summary: String,
    pub places: u64,
}

/// A function that ends larger or more costly, and no better in the other respect.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Regression {
    pub program: String,
    pub module: String,
    pub function: String,
    pub size: [u64; 2],
    pub cost: [f64; 2],
    /// The main pattern of the function that it follows from.
    pub pass: Option<String>,
    pub summary: String,
    pub test: Option<String>,
}

/// Of one group, or of all with each function counted once.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// At the step.
    pub places: u64,
    pub functions: u64,
    /// Those in functions that end otherwise, or that were inlined into one that does.
    pub surviving_places: u64,
    pub surviving_functions: u64,
    /// Other functions that end otherwise only because these do.
    pub followers: u64,
    /// At the end, with the followers: IR instructions, and functions by their verdicts.
    pub size: i64,
    pub better: u64,
    pub worse: u64,
    pub traded: u64,
}

/// The smallest of each pass and pattern.
#[derive(Default)]
pub(super) struct Examples(BTreeMap<(Option<String>, String), Example>);

#[derive(Default)]
struct Sum<'a> {
    totals: Totals,
    steps: BTreeMap<usize, u64>,
    log_costs: Vec<f64>,
    consequences: BTreeMap<&'a str, u64>,
    seen: [BTreeSet<Digest>; 2],
}

impl Examples {
    pub fn add(&mut self, examples: impl IntoIterator<Item = Example>) {
        fn rank(it: &Example) -> impl Ord {
            (it.rank(), &it.program, &it.module)
        }
        for example in examples {
            let key = (example.pass.clone(), example.pattern.clone());
            if self.0.get(&key).is_none_or(|known| rank(&example) < rank(known)) {
                self.0.insert(key, example);
            }
        }
    }

    pub fn into_list(self) -> Vec<Example> {
        self.0.into_values().collect()
    }
}

/// Each firing comes with its program and its module.
pub(super) fn sum<'a>(
    firings: impl Iterator<Item = (&'a str, &'a str, &'a Firing)>,
    mut examples: Examples,
) -> (Vec<Group>, Vec<Regression>, Totals) {
    let (mut sums, mut all, mut regressions) = (BTreeMap::<_, Sum>::new(), Sum::default(), Vec::new());
    for (program, module, firing) in firings {
        for (pattern, places) in &firing.patterns {
            sums.entry((&firing.pass, pattern)).or_default().add(firing, *places);
        }
        for end in all.add(firing, firing.patterns.iter().map(|it| it.1).sum()) {
            let worse = end.weights.filter(|[old, new]| new.against(*old) == Verdict::Worse);
            regressions.extend(worse.map(|weights| Regression {
                program: program.to_owned(),
                module: module.to_owned(),
                function: end.function.clone(),
                size: weights.map(|it| it.size),
                cost: weights.map(|it| it.cost),
                pass: firing.pass.clone(),
                summary: firing.patterns.first().map(|it| it.0.clone()).unwrap_or_default(),
                test: None,
            }));
        }
    }
    regressions.sort_by(|a, b| b.harm().total_cmp(&a.harm()));
    regressions.truncate(MOST_REGRESSIONS);
    let finish = |((pass, pattern), sum): ((&Option<String>, &String), Sum)| Group {
        summary: pattern.clone(),
        pass: pass.clone(),
        example: examples.0.remove(&(pass.clone(), pattern.clone())),
        ..sum.finish(all.totals.places)
    };
    let mut groups = Vec::from_iter(sums.into_iter().map(finish));
    groups.sort_by_key(|group| Reverse(group.totals.places));
    groups.iter_mut().take(LARGEST).for_each(|group| group.is_featured = true);
    groups.sort_by_key(|group| (!group.is_regression, Reverse(group.totals.worse), !group.is_rare));
    groups.iter_mut().filter(|it| !it.is_featured).take(OTHERS).for_each(|group| group.is_featured = true);
    let urgency = |group: &Group| [group.is_regression, group.is_rare, true].iter().position(|&holds| holds);
    groups.sort_by_key(|group| (!group.is_featured, urgency(group), Reverse(group.totals.places)));
    (groups, regressions, all.totals)
}

/// The share of all places that the ten largest groups have.
pub(super) fn coverage(groups: &[Group]) -> Option<f64> {
    let mut places = Vec::from_iter(groups.iter().map(|group| group.totals.places));
    places.sort_by_key(|&places| Reverse(places));
    let sum = |most: usize| places.iter().take(most).sum::<u64>() as f64;
    (!places.is_empty()).then(|| sum(LARGEST) / sum(usize::MAX))
}

impl Regression {
    fn harm(&self) -> f64 {
        (self.cost[1] + 1.0) / (self.cost[0] + 1.0) * (self.size[1] + 1) as f64 / (self.size[0] + 1) as f64
    }
}

impl<'a> Sum<'a> {
    /// Returns the ends that it had not seen in another module.
    fn add(&mut self, firing: &'a Firing, places: u64) -> Vec<&'a End> {
        let (totals, [fired, ended]) = (&mut self.totals, &mut self.seen);
        if firing.identity.is_none_or(|it| fired.insert(it)) {
            let survives = u64::from(!firing.ends.is_empty());
            totals.places += places;
            totals.functions += 1;
            totals.surviving_places += places * survives;
            totals.surviving_functions += survives;
            firing.position.into_iter().for_each(|step| *self.steps.entry(step).or_default() += places);
        }
        let ends =
            Vec::from_iter(firing.ends.iter().filter(|end| end.identity.is_none_or(|it| ended.insert(it))));
        for end in &ends {
            totals.followers += u64::from(end.function != firing.function && end.sizes != [0, 0]);
            totals.size += end.sizes[1] as i64 - end.sizes[0] as i64;
            end.patterns
                .iter()
                .for_each(|(pattern, places)| *self.consequences.entry(pattern).or_default() += places);
            let Some([old, new]) = end.weights else { continue };
            self.log_costs.extend((old.cost > 0.0 && new.cost > 0.0).then(|| (new.cost / old.cost).ln()));
            match new.against(old) {
                Verdict::Better => totals.better += 1,
                Verdict::Worse => totals.worse += 1,
                Verdict::Trade => totals.traded += 1,
                Verdict::Even => {}
            }
        }
        ends
    }

    fn finish(self, all_places: u64) -> Group {
        let consequence =
            |(summary, places): (&str, u64)| Consequence { summary: summary.to_owned(), places };
        let (logs, totals) = (self.log_costs, self.totals);
        Group {
            steps: most_frequent_first(self.steps).map(|(step, _)| step).collect(),
            cost: (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp()),
            is_regression: totals.worse > totals.better,
            is_rare: totals.places as f64 <= RARE * all_places as f64,
            consequences: most_frequent_first(self.consequences)
                .take(MOST_CONSEQUENCES)
                .map(consequence)
                .collect(),
            totals,
            ..Group::default()
        }
    }
}

fn most_frequent_first<T>(counts: BTreeMap<T, u64>) -> impl Iterator<Item = (T, u64)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.into_iter()
}
