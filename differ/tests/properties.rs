//! Laws of the distance, on seeded random modules. `PASSMAP_SEEDS` sets how many are tried.

mod common;

use common::random::Model;
use common::{diff, parse, replay};
use fastrand::Rng;
use passmap_differ::{Options, Square, contribution, diff_functions, module_conflicts, render_rows};
use passmap_ir::Module;

fn cases() -> impl Iterator<Item = (u64, Model, Rng)> {
    let count = std::env::var("PASSMAP_SEEDS").map_or(300, |count| count.parse().unwrap());
    (0..count).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        (seed, Model::new(&mut rng), rng)
    })
}

fn module(model: &Model, rng: &mut Rng) -> Module {
    parse(&model.print(Some(rng)))
}

fn changed(model: &Model, rng: &mut Rng) -> Model {
    let mut model = model.clone();
    for _ in 0..rng.usize(1..12) {
        model.edit(rng);
    }
    (0..rng.usize(0..3)).for_each(|_| model.reshape(rng));
    model
}

#[test]
fn renaming_and_reordering_is_no_edit() {
    for (seed, model, mut rng) in cases() {
        let model = changed(&model, &mut rng);
        let (a, b) = (module(&model, &mut rng), module(&model, &mut rng));
        assert_eq!(diff(&a, &b).distance(), 0, "seed {seed}:\n{}\n{}", a.text(), b.text());
        assert_eq!(a.fingerprint(), b.fingerprint(), "seed {seed}");
    }
}

#[test]
fn one_edit_has_distance_one() {
    let mut misses = Vec::new();
    for (seed, model, mut rng) in cases() {
        let mut edited = model.clone();
        let edit = edited.edit(&mut rng);
        let (a, b) = (module(&model, &mut rng), module(&edited, &mut rng));
        assert_ne!(a.fingerprint(), b.fingerprint(), "seed {seed}, {edit}");
        if diff(&a, &b).distance() != 1 {
            let plain = diff(&parse(&model.print(None)), &parse(&edited.print(None)));
            let shown: String =
                plain.symbols.iter().map(|symbol| render_rows(&symbol.rows(2), false)).collect();
            misses.push(format!("seed {seed}, {edit}:\n{shown}"));
        }
    }
    assert!(misses.is_empty(), "{} misses\n{}", misses.len(), misses[..misses.len().min(10)].join("\n"));
}

#[test]
fn the_distance_is_symmetric_and_blind_to_names() {
    for (seed, model, mut rng) in cases() {
        let other = changed(&model, &mut rng);
        let forth = diff(&module(&model, &mut rng), &module(&other, &mut rng));
        let back = diff(&module(&other, &mut rng), &module(&model, &mut rng));
        assert_eq!(forth.distance(), back.distance(), "seed {seed}");
        assert_eq!(forth.explain().iter().map(|(_, tally)| tally.edits).sum::<usize>(), forth.distance());
    }
}

#[test]
fn a_patched_module_is_equivalent_to_the_target() {
    for (seed, model, mut rng) in cases() {
        let other = if seed % 5 == 0 { Model::new(&mut rng) } else { changed(&model, &mut rng) };
        let (a, b) = (module(&model, &mut rng), module(&other, &mut rng));
        assert_eq!(parse(&replay(&a, &b)).fingerprint(), b.fingerprint());
        assert_eq!(parse(&replay(&b, &a)).fingerprint(), a.fingerprint());
    }
}

#[test]
fn rows_show_each_line_of_both_functions_once() {
    for (seed, model, mut rng) in cases() {
        let modules = [module(&model, &mut rng), module(&changed(&model, &mut rng), &mut rng)];
        let [a, b] = modules.each_ref().map(|module| module.function("f0").unwrap());
        let diff = diff_functions(a, b);
        if diff.is_empty() {
            continue;
        }
        let rows = passmap_differ::rows(a, b, &diff, usize::MAX);
        let lines =
            |function: &passmap_ir::Function| 1 + function.block_count() + function.instruction_count();
        assert_eq!(rows.iter().filter(|row| !row.left.is_empty()).count(), lines(a), "seed {seed}");
        assert_eq!(rows.iter().filter(|row| !row.right.is_empty()).count(), lines(b), "seed {seed}");
    }
}

#[test]
fn a_change_shares_all_with_itself_and_subsumes_itself() {
    for (seed, model, mut rng) in cases() {
        let other = changed(&model, &mut rng);
        let (base, left, right) =
            (module(&model, &mut rng), module(&other, &mut rng), module(&other, &mut rng));
        let found = module_conflicts(&base, &left, &right, &Options::default());
        assert_eq!((found.size, found.shared), (0, diff(&base, &left).distance()), "seed {seed}");

        let [base, result] = [&base, &left].map(|module| &**module.function("f0").unwrap());
        let (once, again) = (&diff_functions(base, result), &diff_functions(result, result));
        let square = Square {
            base,
            after_first: result,
            after_second: result,
            after_both: result,
            first: once,
            second: once,
            second_after_first: again,
        };
        assert_eq!(contribution(&square).subsumed, once.distance(), "seed {seed}");
    }
}

#[test]
fn whether_two_changes_conflict_does_not_depend_on_their_sides() {
    for (seed, model, mut rng) in cases() {
        let [left, right] = [(); 2].map(|()| module(&changed(&model, &mut rng), &mut rng));
        let base = module(&model, &mut rng);
        let [one, other] = [(&left, &right), (&right, &left)]
            .map(|(a, b)| module_conflicts(&base, a, b, &Options::default()));
        assert_eq!((one.size > 0, one.shared), (other.size > 0, other.shared), "seed {seed}");
    }
}
