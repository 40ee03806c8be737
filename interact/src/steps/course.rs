//! Reads the edges between steps off the forms that one function took with a step and without it.

use passmap_llvm::Position;
use passmap_llvm::follow::{Course, Mark};
use passmap_map::steps::{StepLink, StepRelation};

/// One function's two courses.
#[derive(Clone, Copy)]
pub struct Detour<'a> {
    pub skipped: Position,
    pub real: &'a Course,
    pub without: &'a Course,
}

/// Where the two courses come to one form for good.
pub struct Meeting<'a> {
    pub step: Position,
    /// The marks of each up to there.
    pub real: &'a [Mark],
    pub without: &'a [Mark],
}

impl<'a> Detour<'a> {
    pub fn is_disturbed(self) -> bool {
        let shared = self.shared();
        self.real.end != self.without.end || shared < self.real.marks.len().max(self.without.marks.len())
    }

    /// `ends_better` says whether the function is better off without the step.
    pub fn links(self, ends_better: bool) -> Vec<StepLink> {
        let from_skipped = |relation, to| StepLink { relation, from: self.skipped, to };
        // The later steps never see a function that is deleted early.
        let is_comparable = self.real.end.is_none() || self.without.end.is_some();
        let fed = self.only_in(self.real, self.without).next().filter(|_| is_comparable);
        let starved = self.only_in(self.without, self.real).filter(|_| ends_better);
        let cover = self.meeting().map(|it| StepLink {
            relation: StepRelation::Covers,
            from: it.step,
            to: self.skipped,
        });
        let mut links = Vec::from_iter(starved.map(|step| from_skipped(StepRelation::Starves, step)));
        links.sort();
        links.dedup();
        links.extend(fed.map(|step| from_skipped(StepRelation::Feeds, step)).into_iter().chain(cover));
        links
    }

    pub fn meeting(self) -> Option<Meeting<'a>> {
        let shared = self.shared();
        let (real, without) = (&self.real.marks[..], &self.without.marks[..]);
        if self.real.end != self.without.end || !self.is_disturbed() {
            return None;
        }
        let tails = real[shared..].iter().rev().zip(without[shared..].iter().rev());
        let common = tails.take_while(|(a, b)| is_alike(a, b)).count();
        let [real_end, other_end] = [real, without].map(|marks| marks.len() - common);
        let form = |marks: &[Mark]| marks.last().map(|mark| mark.form);
        // Without a mark, it has the form that it began with.
        let was_equal = form(&real[..real_end]) == form(&without[..other_end]);
        let (real, without) = match (was_equal, common) {
            (true, _) => (&real[..real_end], &without[..other_end]),
            (false, 0) => return None,
            (false, _) => (&real[..=real_end], &without[..=other_end]),
        };
        // It is the later of the two last changes, and the skipped step's own came first.
        let lasts = [real, without].map(|marks| marks[shared..].last().map(|mark| mark.author.step()));
        let steps: Option<Vec<Position>> = lasts.into_iter().flatten().collect();
        let step = steps?.into_iter().filter(|&step| step != self.skipped).max()?;
        Some(Meeting { step, real, without })
    }

    /// How many marks the two begin with alike.
    fn shared(self) -> usize {
        self.real.marks.iter().zip(&self.without.marks).take_while(|(a, b)| is_alike(a, b)).count()
    }

    /// The steps that changed the function in one course and never in the other, in the order that they did.
    fn only_in(self, one: &'a Course, other: &'a Course) -> impl Iterator<Item = Position> {
        let is_absent = |mark: &&Mark| other.marks.iter().all(|known| known.author != mark.author);
        one.marks
            .iter()
            .filter(is_absent)
            .filter_map(|mark| mark.author.step())
            .filter(move |&it| it != self.skipped)
    }
}

fn is_alike(a: &Mark, b: &Mark) -> bool {
    (a.author, a.form) == (b.author, b.form)
}

#[cfg(test)]
mod tests {
    use passmap_llvm::Author;

    use super::*;

    /// Each word is a position, or `_` for an adaptor's pass, and a letter for the form. A last `!` deletes it.
    fn course(text: &str) -> Course {
        let mut course = Course::default();
        for word in text.split_whitespace().filter(|word| *word != "!") {
            let (place, form) = word.split_at(word.len() - 1);
            let author = place.parse().map_or(Author::Adaptor, |index| Author::Step(Position::new(index)));
            course.marks.push(Mark::new(author, form.as_bytes()[0].into()));
        }
        course.end = (!text.ends_with('!')).then(|| course.marks.last().map_or(0, |mark| mark.form));
        course
    }

    #[track_caller]
    fn check(real: &str, without: &str, ends_better: bool, expected: &str) {
        let detour = Detour { skipped: Position::new(5), real: &course(real), without: &course(without) };
        let show = |it: StepLink| format!("{} {} {}", it.from, it.relation.name(), it.to);
        assert_eq!(Vec::from_iter(detour.links(ends_better).into_iter().map(show)).join(", "), expected);
    }

    #[test]
    fn only_the_first_step_to_lose_its_work_is_fed() {
        check("1a 5b 6c 7d 8e", "1a 6x", false, "5 feeds 7");
        check("1a 5b _c 7d", "1a", false, "5 feeds 7");
        check("1a 2b", "1a 2b", false, "");
    }

    #[test]
    fn a_function_that_is_deleted_early_loses_no_work() {
        check("5b 9c", "6x !", false, "");
        check("5b 6c !", "7x !", false, "5 feeds 6");
    }

    #[test]
    fn new_work_is_starved_only_if_the_end_is_better() {
        check("5b 6c", "6x 7y 8z 7w", true, "5 starves 7, 5 starves 8");
        check("5b 6c", "6x 7y", false, "");
    }

    #[test]
    fn the_step_at_which_the_courses_meet_covers() {
        check("1a 5b 9c", "1a 7b 9c", false, "7 covers 5");
        check("1a 5b 7c 9d", "1a 7c 9d", false, "7 covers 5");
        check("1a 5b 6c 9d", "1a 8c 9d", false, "5 feeds 6, 8 covers 5");
        // It takes back what the step did.
        check("1a 5b 7a 9c", "1a 9c", false, "5 feeds 7, 7 covers 5");
        // In a caller, before the step's own position.
        check("2a 3c", "2x 3c", false, "3 covers 5");
    }

    #[test]
    fn a_meeting_that_does_not_last_or_is_an_adaptor_s_is_no_cover() {
        check("5b 7c 9d", "7c 9x", false, "");
        check("5b 9c", "_b 9c", false, "");
    }
}
