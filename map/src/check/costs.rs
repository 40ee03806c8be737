//! Changes in executed instructions and in size: of each pass alone, and of -O3 as a whole.
//!
//! A change in -O3 is blamed on a pass at which the two runs first diverge, for some function of the
//! program. Where several passes do, the one whose ablation moved most in the same direction wins.

use std::collections::BTreeMap;

use passmap_support::markdown::code;
use passmap_support::words::{count, grouped};

use super::ledger::{Detail, Ledger, Verdict, percent, some_of};
use super::settings::Measure;
use super::{Category, Divergence, Tracer};
use crate::findings::NEGLIGIBLE;
use crate::model::{Cost, Program};

/// A difference of hardware counts must exceed this many standard deviations.
const NOISE_DEVIATIONS: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Quantity {
    AloneInstructions,
    AloneSize,
    BaseInstructions,
    PipelineInstructions,
    PipelineSize,
}

/// How one quantity of one program moved.
struct Shift<'a> {
    quantity: Quantity,
    pass: Option<String>,
    program: &'a str,
    /// The candidate's cost over the baseline's, less 1.
    growth: f64,
    noise: f64,
    text: String,
    divergence: Option<Divergence>,
}

pub fn compare(ledger: &mut Ledger, tracer: &dyn Tracer) {
    let is_traced = [ledger.old.map, ledger.new.map].iter().all(|map| !map.traces.modules.is_empty());
    if ledger.both_ran(|stages| stages.measure, "executed instructions") && !is_traced {
        ledger.note(
            "A map has no traces of -O3, so changes in -O3 as a whole are blamed on no pass.".to_owned(),
        );
    }
    note_uncompared_counts(ledger);
    let mut shifts = Vec::new();
    let mut blamed = BTreeMap::<_, Vec<Detail>>::new();
    for (old, new) in ledger.programs() {
        let divergences = tracer.divergences(&new.name);
        shifts.extend(alone(ledger, old, new));
        shifts.extend(whole(ledger, old, new, &divergences));
        for (pass, functions) in by_pass(&divergences) {
            let text =
                format!("{}: {}", code(&new.name), some_of(functions.iter().map(|it| it.function.as_str())));
            blamed
                .entry(pass.map(str::to_owned))
                .or_default()
                .push(Detail::new(functions.len() as f64, text));
        }
    }
    shifts.retain(|shift| counted_alike(ledger) || matches!(shift.quantity.measure(), Measure::Size));
    report_shifts(ledger, shifts, tracer);
    for (pass, details) in blamed {
        let functions = count(details.iter().map(|detail| detail.weight).sum::<f64>() as u64, "function");
        let summary = match &pass {
            Some(pass) => format!("-O3 first differs at `{pass}` in {functions}"),
            None => format!("The input of -O3 differs in {functions}"),
        };
        if ledger.covers(pass.as_deref().unwrap_or_default()) {
            ledger.add(Verdict::Change, Category::Pipeline, pass.as_deref(), summary, details);
        }
    }
}

/// One counter may count in another way from one version of passmap to the next.
fn counted_alike(ledger: &Ledger) -> bool {
    ledger.old.map.provenance.counter == ledger.new.map.provenance.counter
}

fn note_uncompared_counts(ledger: &mut Ledger) {
    let [old, new] = [ledger.old.map, ledger.new.map].map(|map| &map.provenance.counter);
    let (Some(old), Some(new)) = (old, new) else { return };
    if old != new {
        ledger.note(format!(
            "Executed instructions were not compared: the baseline's counter is `{old}`, and the candidate's is \
             `{new}`, which counts differently. Make the older map again; `--accept` renews a baseline."
        ));
    }
    for (old, new) in ledger.programs() {
        if let (None, Some(reason)) = (&old.not_measured, &new.not_measured) {
            let reason = reason.lines().next().unwrap_or_default();
            ledger.note(format!("`{}` was measured in the baseline only: {reason}", new.name));
        }
    }
}

fn report_shifts(ledger: &mut Ledger, shifts: Vec<Shift>, tracer: &dyn Tracer) {
    let mut groups = BTreeMap::<_, Vec<Shift>>::new();
    for shift in shifts {
        let measure = shift.quantity.measure();
        let limit = ledger.limit(measure, shift.pass.as_deref(), Some(shift.program));
        let is_seen = shift.growth.abs() > limit.min(NEGLIGIBLE).max(shift.noise);
        if is_seen && shift.pass.as_ref().is_none_or(|pass| ledger.covers(pass)) {
            let key = (
                shift.quantity,
                shift.pass.clone(),
                Verdict::of(shift.growth, limit, measure),
                shift.growth > 0.0,
            );
            groups.entry(key).or_default().push(shift);
        }
    }
    for ((quantity, pass, verdict, _), mut shifts) in groups {
        shifts.sort_by(|a, b| b.growth.abs().total_cmp(&a.growth.abs()));
        let detail = |shift: &Shift| {
            let sign = if shift.growth > 0.0 { '+' } else { '-' };
            let text = format!("{}: {sign}{}, {}", code(shift.program), percent(shift.growth), shift.text);
            Detail::new(shift.growth.abs(), text)
        };
        let mut details: Vec<_> = shifts.iter().map(detail).collect();
        if verdict == Verdict::Regression {
            details[0].evidence =
                shifts.iter().find_map(|shift| tracer.witness(shift.program, shift.divergence.as_ref()?));
        }
        let category =
            if matches!(quantity.measure(), Measure::Size) { Category::Size } else { Category::Instructions };
        ledger.add(verdict, category, pass.as_deref(), summary(quantity, pass.as_deref(), &shifts), details);
    }
}

/// Each pass on one program, relative to that map's own base, so that a change there is not blamed on it.
fn alone<'a>(ledger: &Ledger<'a>, old: &'a Program, new: &'a Program) -> Vec<Shift<'a>> {
    let mut shifts = Vec::new();
    for (_, pass) in ledger.studied() {
        let (Some(before), Some(after)) = (ledger.old.effect(pass, old), ledger.new.effect(pass, new)) else {
            continue;
        };
        let mut add = |quantity, growth, noise, text| {
            let pass = Some(pass.name.clone());
            shifts.push(Shift { quantity, pass, program: &new.name, growth, noise, text, divergence: None });
        };
        if let (Some(was), Some(is)) = (before.speedup, after.speedup) {
            let text = format!("speedup {was:.3} → {is:.3}");
            add(Quantity::AloneInstructions, was / is - 1.0, noise(before.spread, after.spread), text);
        }
        if let (Some(was), Some(is)) = (before.size_change, after.size_change)
            && was != is
        {
            let ratio = |change: i64, program: &Program| {
                (program.size as f64 + change as f64).max(1.0) / program.size.max(1) as f64
            };
            let text = format!("it changes the size by {was:+} → {is:+} IR instructions");
            add(Quantity::AloneSize, ratio(is, new) / ratio(was, old) - 1.0, 0.0, text);
        }
    }
    shifts
}

fn whole<'a>(
    ledger: &Ledger<'a>,
    old: &'a Program,
    new: &'a Program,
    divergences: &[Divergence],
) -> Vec<Shift<'a>> {
    let mut shifts = Vec::new();
    let mut add = |quantity, costs: (&Option<Cost>, &Option<Cost>), read: fn(&Cost) -> u64, unit: &str| {
        let (Some(before), Some(after)) = costs else { return };
        let growth = read(after).max(1) as f64 / read(before).max(1) as f64 - 1.0;
        let noise = if quantity == Quantity::PipelineSize { 0.0 } else { noise(before.spread, after.spread) };
        let divergence =
            blame(ledger, new, divergences, growth).filter(|_| quantity != Quantity::BaseInstructions);
        let place =
            divergence.as_ref().map(|it| format!("; first in {}", code(&it.function))).unwrap_or_default();
        let text = format!("{} → {} {unit}{place}", grouped(read(before)), grouped(read(after)));
        let pass = divergence.as_ref().and_then(|divergence| divergence.pass.clone());
        shifts.push(Shift { quantity, pass, program: &new.name, growth, noise, text, divergence });
    };
    add(Quantity::BaseInstructions, (&old.base, &new.base), |cost| cost.instructions, "instructions");
    add(Quantity::PipelineInstructions, (&old.o3, &new.o3), |cost| cost.instructions, "instructions");
    add(Quantity::PipelineSize, (&old.o3, &new.o3), |cost| cost.text_size, "bytes of code");
    shifts
}

fn blame(ledger: &Ledger, program: &Program, divergences: &[Divergence], growth: f64) -> Option<Divergence> {
    let studied = if counted_alike(ledger) { ledger.studied() } else { Vec::new() };
    let lost_worth = |name: &str| {
        let (_, pass) = studied.iter().find(|(_, pass)| pass.name == name)?;
        let loss =
            ledger.old.effect(pass, program)?.ablation? / ledger.new.effect(pass, program)?.ablation? - 1.0;
        Some(loss * growth.signum()).filter(|loss| *loss > NEGLIGIBLE)
    };
    let score = |divergence: &Divergence| divergence.pass.as_deref().and_then(lost_worth).unwrap_or(0.0);
    // Of equals, `min_by` takes the first, which is the earliest.
    divergences.iter().min_by(|a, b| score(b).total_cmp(&score(a))).cloned()
}

fn by_pass(divergences: &[Divergence]) -> BTreeMap<Option<&str>, Vec<&Divergence>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for divergence in divergences {
        groups.entry(divergence.pass.as_deref()).or_default().push(divergence);
    }
    groups
}

fn noise(old: Option<f64>, new: Option<f64>) -> f64 {
    NOISE_DEVIATIONS * old.unwrap_or(0.0).hypot(new.unwrap_or(0.0))
}

fn summary(quantity: Quantity, pass: Option<&str>, shifts: &[Shift]) -> String {
    let (worst, programs) = (shifts[0].growth, count(shifts.len() as u64, "program"));
    let amount = format!("{}{}", if shifts.len() > 1 { "up to " } else { "" }, percent(worst));
    let (more, larger) = if worst > 0.0 { ("more", "larger") } else { ("fewer", "smaller") };
    let change = match quantity.measure() {
        Measure::Size => format!("{programs} {amount} {larger}"),
        _ => format!("{programs} running {amount} {more} instructions"),
    };
    match (quantity, pass) {
        (Quantity::AloneInstructions | Quantity::AloneSize, Some(pass)) => {
            format!("`{pass}` alone leaves {change}")
        }
        (Quantity::BaseInstructions, _) => format!("The base pipeline leaves {change}"),
        (_, Some(pass)) => format!("-O3 leaves {change}, starting at `{pass}`"),
        (_, None) => format!("-O3 leaves {change}"),
    }
}

impl Quantity {
    fn measure(self) -> Measure {
        match self {
            Self::AloneSize | Self::PipelineSize => Measure::Size,
            _ => Measure::Instructions,
        }
    }
}
