//! Where two runs diverge, function by function, from their outlines alone.
//!
//! Both runs take a function through a chain of states. They diverge where the chains stop agreeing, and
//! of the two steps that come next the earlier is at fault: the other run passed that place and did
//! nothing. Pipelines are lined up by their longest common sequence of passes to tell which is earlier.

use std::collections::{BTreeMap, BTreeSet};

use passmap_llvm::{Level, Pipeline};
use serde::Serialize;

use super::outline::{FunctionOutline, Mark, Outline, State};
use super::plan::{self, Slot};

/// The pass of a mark for a function that is gone, where it is not known which pass deleted it.
pub(crate) const DELETION: &str = "deletion";

/// A function that two runs treat differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Divergence {
    pub function: String,
    /// The first step at which they differ.
    pub first: DivergencePoint,
    /// The step after which they never agree again: `first`, unless they met in between. `None` if they
    /// end alike.
    pub lasting: Option<DivergencePoint>,
    /// The function where the lasting difference arose and the step there, if inlining brought it here.
    pub inherited: Option<(String, DivergencePoint)>,
    /// Whether only blocks, opcodes and uses were compared, as the two toolchains spell the input differently.
    pub by_structure: bool,
    /// IR instructions at the end; 0 if the function is gone.
    pub baseline_size: u32,
    pub candidate_size: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DivergencePoint {
    /// `None` if the function differed before the first step.
    pub pass: Option<String>,
    /// The pass's position in each pipeline that has it.
    pub baseline_position: Option<usize>,
    pub candidate_position: Option<usize>,
    /// The edits that each run made at this step.
    pub baseline_distance: u32,
    pub candidate_distance: u32,
    /// How many of its steps each run had made on the function before.
    #[serde(skip)]
    pub(crate) steps: [usize; 2],
    /// The place in the order that both pipelines share.
    #[serde(skip)]
    pub(crate) rank: usize,
}

impl Divergence {
    /// The function and the step to blame for how this function ends; `None` if it ends alike.
    pub fn cause(&self) -> Option<(&str, &DivergencePoint)> {
        let inherited = self.inherited.as_ref().map(|(function, point)| (function.as_str(), point));
        self.lasting.as_ref().map(|lasting| inherited.unwrap_or((&self.function, lasting)))
    }

    /// A key that puts lasting differences first, and earlier causes before later ones.
    pub fn order(&self) -> impl Ord + use<> {
        (
            self.lasting.is_none(),
            self.cause().map_or(&self.first, |(_, at)| at).rank,
            self.inherited.is_some(),
        )
    }
}

/// The functions on which two runs ever differ, by the place of the cause in the pipeline.
pub fn divergences(baseline: &Outline, candidate: &Outline) -> Vec<Divergence> {
    let sides = Side::pair(&baseline.pipeline, &candidate.pipeline);
    let absent = FunctionOutline::default();
    let pairs = pairs(&sides, [baseline, candidate], &absent, baseline.is_spelt_unlike(candidate));
    let mut found: Vec<Divergence> = pairs
        .iter()
        .filter_map(|(&name, pair)| {
            let ends = pair.functions.map(FunctionOutline::end);
            let lasting = pair.points.last().filter(|_| !pair.agree(ends[0], ends[1]));
            Some(Divergence {
                function: name.to_owned(),
                first: pair.points.first()?.clone(),
                lasting: lasting.cloned(),
                inherited: lasting
                    .and_then(|it| origin(&pairs, name, it).filter(|(_, there)| there.pass != it.pass)),
                by_structure: pair.by_structure,
                baseline_size: ends[0].size,
                candidate_size: ends[1].size,
            })
        })
        .collect();
    found.sort_by_key(Divergence::order);
    found
}

/// A step at which two runs of a function went apart, with the function still defined.
pub(crate) struct LastDivergence {
    pub function: String,
    pub point: DivergencePoint,
    /// Where inlining brought that difference from.
    pub origin: Option<Origin>,
    /// The first such step, if the runs met again after it and it is the function's own.
    pub earlier: Option<DivergencePoint>,
}

/// The last of each function, whether or not the runs met again. The states must be comparable as they are.
pub(crate) fn last_divergences(baseline: &Outline, candidate: &Outline) -> Vec<LastDivergence> {
    let (sides, absent) = (Side::pair(&baseline.pipeline, &candidate.pipeline), FunctionOutline::default());
    let pairs = pairs(&sides, [baseline, candidate], &absent, false);
    let last = |(&name, pair): (&&str, &Pair)| {
        let is_defined = |point: &&DivergencePoint| {
            let acts = [point.baseline_distance, point.candidate_distance].map(|it| usize::from(it > 0));
            let size =
                |side: usize, later: usize| pair.functions[side].state_after(point.steps[side] + later).size;
            (0..2).all(|side| size(side, 0) > 0 && size(side, acts[side]) > 0)
        };
        let mut points = pair.points.iter().filter(is_defined);
        let point = points.next_back()?;
        let earlier = points.next().filter(|first| origin(&pairs, name, first).is_none()).cloned();
        Some(LastDivergence {
            function: name.to_owned(),
            point: point.clone(),
            origin: origin(&pairs, name, point),
            earlier,
        })
    };
    pairs.iter().filter_map(last).collect()
}

/// A callee, and its point.
type Origin = (String, DivergencePoint);

fn pairs<'a>(
    sides: &'a [Side; 2],
    outlines: [&'a Outline; 2],
    absent: &'a FunctionOutline,
    by_structure: bool,
) -> BTreeMap<&'a str, Pair<'a>> {
    let pair = |name: &'a String| {
        let functions = outlines.map(|side| side.functions.get(name).unwrap_or(absent));
        (name.as_str(), Pair::new(sides, functions, by_structure))
    };
    BTreeSet::from_iter(outlines.iter().flat_map(|it| it.functions.keys())).into_iter().map(pair).collect()
}

/// Follows a divergence point at the inliner down to a callee that already differed when it was inlined.
fn origin(pairs: &BTreeMap<&str, Pair>, function: &str, point: &DivergencePoint) -> Option<Origin> {
    let mut visited = BTreeSet::from([function]);
    let mut current = (function, point);
    while matches!(current.1.pass.as_deref(), Some("inline" | "always-inline")) {
        let caller = &pairs[current.0];
        let callees = caller.functions.iter().flat_map(|function| &function.calls);
        let earlier = callees
            .filter(|callee| !visited.contains(callee.as_str()))
            .filter_map(|callee| {
                Some((callee.as_str(), pairs.get(callee.as_str())?.open_when_inlined(current.1)?))
            })
            .min_by_key(|(_, point)| point.rank);
        let Some(earlier) = earlier else { break };
        visited.insert(earlier.0);
        current = earlier;
    }
    (current.0 != function).then(|| (current.0.to_owned(), current.1.clone()))
}

/// One of the two pipelines.
struct Side {
    slots: Vec<Slot>,
    /// For each position, its place in an order of the passes of both.
    ranks: Vec<usize>,
}

impl Side {
    fn pair(baseline: &str, candidate: &str) -> [Self; 2] {
        let [old, new] =
            [baseline, candidate].map(|text| plan::slots(&Pipeline::parse(text).unwrap_or_default()));
        let keys = |slots: &[Slot]| -> Vec<_> {
            slots.iter().map(|it| (it.pass.name.clone(), it.level.name())).collect()
        };
        let mut ranks = [vec![0; old.len()], vec![0; new.len()]];
        // Rank 0 is the input.
        let mut rank = 0;
        for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &keys(&old), &keys(&new)) {
            let (tag, old, new) = operation.as_tag_tuple();
            let shared = tag == similar::DiffTag::Equal;
            let starts = [rank, if shared { rank } else { rank + old.len() }];
            rank = starts[1] + new.len();
            for (side, range) in [old, new].into_iter().enumerate() {
                range.zip(starts[side] + 1..).for_each(|(position, rank)| ranks[side][position] = rank);
            }
        }
        let [old_ranks, new_ranks] = ranks;
        [Self { slots: old, ranks: old_ranks }, Self { slots: new, ranks: new_ranks }]
    }

    fn rank(&self, position: usize) -> usize {
        self.ranks.get(position).copied().unwrap_or(usize::MAX)
    }

    fn pass<'a>(&'a self, mark: &'a Mark) -> Option<&'a str> {
        mark.unlisted.as_deref().or(self.slots.get(mark.position).map(|slot| slot.pass.name.as_str()))
    }

    /// The ranks of the loop adaptor that a mark was made in.
    fn loop_span(&self, mark: &Mark) -> Option<(usize, usize)> {
        let slot = self.slots.get(mark.position).filter(|slot| slot.level == Level::Loop)?;
        let last =
            self.slots.iter().rposition(|other| other.level == Level::Loop && other.group == slot.group)?;
        Some((self.rank(slot.group), self.rank(last)))
    }

    /// When a mark was made: a rank, and a turn at that rank. A callee's SCC comes before the function's
    /// own, and a caller's after it.
    fn moment(&self, mark: &Mark) -> (usize, u8) {
        let rank = self.rank(mark.position);
        match self.slots.get(mark.position).filter(|_| mark.outside) {
            Some(_) if mark.after.size == 0 => (self.horizon(rank), u8::MAX),
            Some(slot) => (self.rank(slot.group), 0),
            None => (rank, plan::turn(mark.unlisted.as_deref())),
        }
    }

    /// The rank of the last pass that runs on a callee before the inliner at `rank` takes it.
    fn horizon(&self, rank: usize) -> usize {
        let Some(position) = self.ranks.iter().position(|&own| own == rank) else { return rank };
        let in_cgscc = |slot: &&Slot| slot.adaptors.first().is_some_and(|adaptor| adaptor == "cgscc");
        let following = self.slots[position..].iter().take_while(in_cgscc).count();
        self.rank(position + following.saturating_sub(1))
    }
}

/// One function in both runs.
struct Pair<'a> {
    sides: &'a [Side; 2],
    functions: [&'a FunctionOutline; 2],
    by_structure: bool,
    points: Vec<DivergencePoint>,
    /// For each divergence point, the rank at which the runs met again with the function still defined.
    reunions: Vec<usize>,
}

impl<'a> Pair<'a> {
    fn new(sides: &'a [Side; 2], functions: [&'a FunctionOutline; 2], by_structure: bool) -> Self {
        let [old, new] = functions.map(|function| function.start);
        let mut pair = Self { sides, functions, by_structure, points: Vec::new(), reunions: Vec::new() };
        let mut steps = Some([0, 0]);
        if !pair.agree(old, new) {
            pair.points.push(DivergencePoint::default());
            steps = pair.reunion([0, 0]);
        }
        while let Some(point) = steps.and_then(|steps| pair.next_point(steps)) {
            steps = pair.reunion(point.steps);
            pair.points.push(point);
        }
        pair
    }

    fn agree(&self, old: State, new: State) -> bool {
        if self.by_structure { old.is_built_like(new) } else { old == new }
    }

    fn open_when_inlined(&self, inliner: &DivergencePoint) -> Option<&DivergencePoint> {
        let horizon = self.sides.iter().map(|side| side.horizon(inliner.rank)).max()?;
        // The inliner's deletion of a callee follows from its choice; it is no cause of it.
        let is_deletion = |point: &DivergencePoint| {
            (point.rank == inliner.rank || point.pass.as_deref() == Some(DELETION))
                && (0..2).any(|side| self.functions[side].state_after(point.steps[side] + 1).size == 0)
        };
        let is_open = |index: usize| self.reunions.get(index).is_none_or(|&rank| rank > horizon);
        let mut points = self.points.iter().enumerate();
        points.find(|&(index, it)| it.rank <= horizon && is_open(index) && !is_deletion(it)).map(|(_, it)| it)
    }

    /// Walks on from a point of agreement.
    fn next_point(&self, mut steps: [usize; 2]) -> Option<DivergencePoint> {
        loop {
            let marks = [0, 1].map(|side| self.functions[side].marks.get(steps[side]));
            let is_idle = |side: usize| {
                marks[side]
                    .is_some_and(|mark| self.agree(mark.after, self.functions[side].state_after(steps[side])))
            };
            match marks {
                [None, None] => return None,
                [Some(old), Some(new)] if self.agree(old.after, new.after) => {
                    steps = steps.map(|step| step + 1)
                }
                _ if is_idle(0) => steps[0] += 1,
                _ if is_idle(1) => steps[1] += 1,
                _ => return Some(self.point(steps, marks)),
            }
        }
    }

    fn point(&self, steps: [usize; 2], marks: [Option<&Mark>; 2]) -> DivergencePoint {
        let acting = match marks {
            [Some(old), Some(new)] => {
                let spans = [self.sides[0].loop_span(old), self.sides[1].loop_span(new)];
                let one_adaptor = matches!(spans, [Some(a), Some(b)] if a.0 <= b.1 && b.0 <= a.1);
                let [old, new] =
                    [(0, old), (1, new)].map(|(side, mark)| self.time(side, steps[side], mark, one_adaptor));
                [old <= new, new <= old]
            }
            _ => marks.map(|mark| mark.is_some()),
        };
        let side = usize::from(acting[1]);
        let Some(mark) = marks[side] else { return DivergencePoint::default() };
        let rank = self.sides[side].rank(mark.position);
        let position = |side: usize| self.sides[side].ranks.iter().position(|&own| own == rank);
        let distance = |side: usize| marks[side].filter(|_| acting[side]).map_or(0, |mark| mark.distance);
        DivergencePoint {
            pass: self.sides[side].pass(mark).map(str::to_owned),
            baseline_position: position(0),
            candidate_position: position(1),
            baseline_distance: distance(0),
            candidate_distance: distance(1),
            steps,
            rank,
        }
    }

    /// Orders the next steps of the two runs.
    fn time(&self, side: usize, steps: usize, mark: &Mark, one_adaptor: bool) -> (bool, u32, (usize, u8)) {
        let own = &self.sides[side];
        let group = |mark: &Mark| own.loop_span(mark).map_or(own.moment(mark).0, |span| span.0);
        // The inliner's pipeline can run again on a function.
        let previous = self.functions[side].marks[..steps].last();
        let is_rerun = previous.is_some_and(|previous| group(mark) < group(previous));
        (is_rerun, if one_adaptor { mark.lap } else { 0 }, own.moment(mark))
    }

    /// The first point after a divergence point at which both runs have the same function at the same place.
    fn reunion(&mut self, from: [usize; 2]) -> Option<[usize; 2]> {
        let stay = |side: usize, steps: usize| {
            let marks = &self.functions[side].marks;
            let rank = |mark: &Mark| self.sides[side].moment(mark).0;
            (marks[..steps].last().map_or(0, rank), marks.get(steps).map_or(usize::MAX, rank))
        };
        let later = |side: usize| from[side]..=self.functions[side].marks.len();
        let (steps, rank) =
            later(0).flat_map(|old| later(1).map(move |new| [old, new])).find_map(|steps| {
                let states = [0, 1].map(|side| self.functions[side].state_after(steps[side]));
                let (old, new) = (stay(0, steps[0]), stay(1, steps[1]));
                let rank = old.0.max(new.0);
                let at_once = old.0 == new.0 || rank < old.1.min(new.1);
                (steps != from && states[0].size > 0 && self.agree(states[0], states[1]) && at_once)
                    .then_some((steps, rank))
            })?;
        self.reunions.push(rank);
        Some(steps)
    }
}
