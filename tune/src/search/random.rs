//! `random`, the control: it has no preferences and learns nothing from its scores.

use fastrand::Rng;

use super::{MAX_REPEATS, Spent, Trials, draw};

const LONGEST: usize = 16;

pub fn search(trials: &mut Trials, rng: &mut Rng) -> Result<(), Spent> {
    let space = trials.space;
    let steps: Vec<_> = space.singles().map(|(step, _)| step).collect();
    let mut repeats = 0;
    while repeats < MAX_REPEATS {
        // Without the baseline in front, hardly any random sequence would come near it.
        let mut sequence = if rng.f64() < 0.9 { space.baseline.clone() } else { Vec::new() };
        for _ in 0..rng.usize(1..=space.max_length.clamp(1, LONGEST)) {
            let odds = steps.iter().map(|step| space.guide.affinity(sequence.last(), Some(step)));
            let drawn = draw(odds, rng);
            sequence.extend(drawn.map(|index| steps[index]));
        }
        repeats = if trials.has_tried(&sequence) { repeats + 1 } else { 0 };
        trials.outcome(&sequence)?;
    }
    Ok(())
}
