//! Shows edges between steps on one module, by the very text and flags that plain `opt` is given.
//!
//! `-opt-bisect-limit` stops a pipeline at any run of any pass, in the middle of the inliner's walk too. So the
//! commands of a witness stop just before and after a step, with the skipped step and without it.

use std::collections::{BTreeMap, BTreeSet};

use passmap_differ::diff_functions;
use passmap_ir::Module;
use passmap_llvm::follow::{Mark, Orders, Outcome, Pause, Run, Verdict, Weight};
use passmap_llvm::{Author, Fault, Opt, Position, Session};
use passmap_map::model::View;
use passmap_map::steps::{StepLink, StepRelation};
use passmap_support::shell::{quote, shell_text};

use super::course::Detour;
use super::leftovers::Trials;
use super::subject::Subject;
use crate::pairs::{file_name, parse, view};

pub struct Replay<'a> {
    /// As the user has it, and with the pipeline's flags.
    plain: &'a Opt,
    flagged: &'a Opt,
    subject: &'a Subject,
    trials: Trials,
}

#[derive(Default)]
pub struct Shown {
    pub commands: Vec<String>,
    pub views: Vec<View>,
    /// The files of arguments that the commands name.
    pub files: BTreeMap<String, String>,
}

/// An edge and a function.
type Claim<'a> = (StepLink, &'a str);

/// One run of the pipeline, with a step skipped or none.
struct Side {
    skipped: Option<Position>,
    outcome: Outcome,
    weights: BTreeMap<String, Weight>,
    end: String,
    sights: BTreeMap<(String, Position), Sight>,
}

/// The first run of a step that changed a function, or else its first run on it.
#[derive(Clone)]
struct Sight {
    run: u64,
    before: String,
    after: Option<String>,
}

/// Writes the witness of one claim.
struct Writer<'a> {
    replay: &'a Replay<'a>,
    file: &'a str,
    function: &'a str,
    shown: Shown,
}

impl<'a> Replay<'a> {
    pub fn new(plain: &'a Opt, flagged: &'a Opt, subject: &'a Subject) -> Self {
        Self { plain, flagged, subject, trials: Trials::of(plain, subject) }
    }

    /// For each claim, in order. The module is the content of `file`.
    pub fn show(&self, module: &str, file: &str, claims: &[Claim]) -> Vec<Option<Shown>> {
        let session = &mut self.flagged.session(module.as_bytes());
        let (left, of_skips): (Vec<Claim>, Vec<Claim>) =
            claims.iter().partition(|(link, _)| link.relation == StepRelation::LeavesWorkFor);
        let writer = |function| Writer { replay: self, file, function, shown: Shown::default() };
        let mut shown = BTreeMap::new();
        if let Some((confirmed, end)) = self.leftovers(session, &left) {
            shown.extend(
                confirmed.into_iter().map(|(link, function)| (link, writer(function).leftover(link, &end))),
            );
        }
        if let Some(real) = self.side(session, None, &of_skips) {
            for cause in BTreeSet::from_iter(of_skips.iter().map(|(link, _)| link.cause())) {
                let own = Vec::from_iter(of_skips.iter().copied().filter(|(link, _)| link.cause() == cause));
                let Some(without) = self.side(session, Some(cause), &own) else { continue };
                shown.extend(
                    own.iter().map(|&(link, function)| (link, writer(function).skip(link, &real, &without))),
                );
            }
        }
        claims.iter().map(|(link, _)| shown.remove(link).flatten()).collect()
    }

    /// The claims that hold, and the pipeline's output.
    fn leftovers<'c>(&self, session: &mut Session, claims: &[Claim<'c>]) -> Option<(Vec<Claim<'c>>, String)> {
        let (text, functions) = (self.subject.real().as_text(), functions_of(claims)?);
        let trials = self.trials.narrowed(&Vec::from_iter(claims.iter().map(|(link, _)| link.to)));
        let mut orders = Orders::default();
        orders.functions = Some(functions);
        let find = |run: &mut Run| {
            let left =
                run.fork(|run| run.finish(&orders).and_then(|outcome| trials.leftovers(run, &outcome)))?;
            trials.blame(run, left)
        };
        let found = session.follow(&text, find).ok()??;
        let holds = |&(link, function): &Claim| found.contains(&(function.to_owned(), link));
        Some((claims.iter().copied().filter(holds).collect(), session.text(text.text()).ok()?))
    }

    fn side(&self, session: &mut Session, skipped: Option<Position>, claims: &[Claim]) -> Option<Side> {
        let mut orders = Orders::default();
        orders.functions = Some(functions_of(claims)?);
        orders.pauses_after = claims.iter().map(|(link, _)| link.affected()).collect();
        orders.pauses_before = orders.pauses_after.iter().map(|&step| (step, 0)).collect();
        let watch = |run: &mut Run| {
            let (mut sights, mut latest) = (BTreeMap::new(), BTreeMap::new());
            let outcome = run
                .finish_visiting(&orders, |run, pause| look(run, &pause, claims, &mut sights, &mut latest))?;
            let names = Vec::from_iter(
                claims.iter().filter(|it| it.0.relation == StepRelation::Starves).map(|it| it.1),
            );
            Ok(Side { skipped, outcome, weights: run.weigh(&names)?, end: run.excerpt(&names)?, sights })
        };
        session.follow(&self.subject.without(skipped.as_slice()).as_text(), watch).ok()?
    }
}

fn functions_of(claims: &[Claim]) -> Option<Vec<String>> {
    (!claims.is_empty()).then(|| claims.iter().map(|(_, function)| (*function).to_owned()).collect())
}

/// `latest` holds each function as the step that is running got it.
fn look(
    run: &mut Run,
    pause: &Pause,
    claims: &[Claim],
    sights: &mut BTreeMap<(String, Position), Sight>,
    latest: &mut BTreeMap<String, Sight>,
) -> Result<(), Fault> {
    for function in &pause.functions {
        let key = (function.clone(), pause.position);
        let is_wanted =
            claims.iter().any(|&(link, name)| (name, link.affected()) == (function, pause.position));
        if !is_wanted || sights.get(&key).is_some_and(|sight| sight.after.is_some()) {
            continue;
        }
        let text = run.excerpt(&[function])?;
        if !pause.is_after {
            let sight = Sight { run: pause.run, before: text, after: None };
            sights.entry(key).or_insert_with(|| sight.clone());
            latest.insert(function.clone(), sight);
        } else if let Some(sight) = latest.remove(function).filter(|sight| sight.run == pause.run) {
            sights.insert(key, Sight { after: Some(text), ..sight });
        }
    }
    Ok(())
}

impl Writer<'_> {
    fn skip(mut self, link: StepLink, real: &Side, without: &Side) -> Option<Shown> {
        let (function, step) = (self.function, link.affected());
        let detour = Detour {
            skipped: link.cause(),
            real: real.outcome.course(function),
            without: without.outcome.course(function),
        };
        let weights = real.weights.get(function).zip(without.weights.get(function));
        let ends_better = weights.is_some_and(|(with, without)| with.against(*without) == Verdict::Worse);
        // No limit stops a required pass.
        if !detour.links(ends_better).contains(&link) || real.outcome.steps.get(&step)?.is_required {
            return None;
        }
        match link.relation {
            StepRelation::Feeds => self.works_on_one_side(step, real, without)?,
            StepRelation::Starves => {
                self.works_on_one_side(step, without, real)?;
                let [from, to] = [real, without].map(|side| self.stop(side.skipped, None));
                self.diff(&from, &to);
                let title = format!("The end with {}, and without it", self.describe(link.from));
                self.view(title, &real.end, &without.end)?;
            }
            _ => self.meets(detour, step, [real, without])?,
        }
        Some(self.shown)
    }

    fn works_on_one_side(&mut self, step: Position, busy: &Side, idle: &Side) -> Option<()> {
        let [works, rests] = [busy, idle].map(|side| side.sights.get(&(self.function.to_owned(), step)));
        let (works, cause) = (works?, self.describe(busy.skipped.or(idle.skipped)?));
        let [with, without] = if busy.skipped.is_none() { ["with", "without"] } else { ["without", "with"] };
        self.view(format!("{}, {with} {cause}", self.describe(step)), &works.before, works.after.as_ref()?)?;
        for (side, sight) in [(busy, Some(works)), (idle, rests)] {
            // A loop pass does not run where no loop is left.
            let Some(sight) = sight else { continue };
            let [from, to] = [sight.run - 1, sight.run].map(|limit| self.stop(side.skipped, Some(limit)));
            self.diff(&from, &to);
        }
        if let Some(rests) = rests {
            let title = format!("Its input {with} {cause}, against that {without}, on which it does nothing");
            self.view(title, &works.before, &rests.before);
        }
        Some(())
    }

    fn meets(&mut self, detour: Detour, step: Position, sides: [&Side; 2]) -> Option<()> {
        let meeting = detour.meeting()?;
        for is_before in [true, false] {
            let limit = |marks: &[Mark]| {
                marks
                    .last()
                    .map_or(0, |last| last.run - u64::from(is_before && last.author == Author::Step(step)))
            };
            let from = self.stop(sides[0].skipped, Some(limit(meeting.real)));
            let to = self.stop(sides[1].skipped, Some(limit(meeting.without)));
            self.diff(&from, &to);
        }
        let sights = sides.map(|side| side.sights.get(&(self.function.to_owned(), step)));
        let (own, cause) = (self.describe(step), self.describe(detour.skipped));
        for (word, sight) in [("without", sights[1]), ("with", sights[0])] {
            if let Some(Sight { before, after: Some(after), .. }) = sight {
                self.view(format!("{own}, {word} {cause}"), before, after);
            }
        }
        (!self.shown.views.is_empty()).then_some(())
    }

    fn leftover(mut self, link: StepLink, end: &str) -> Option<Shown> {
        let pass = self.replay.trials.pass_at(link.to)?;
        let again = self.replay.plain.session(end.as_bytes()).text(pass).ok()?;
        self.view(format!("{}, run once more at the end", self.describe(link.to)), end, &again)?;
        let output = self.stop(None, None);
        self.shown.commands.push(self.replay.plain.shell_text(pass, &output, "again.ll"));
        self.diff(&output, "again.ll");
        Some(self.shown)
    }

    /// Adds the command that runs the pipeline up to a `limit`, or to its end. Returns the name of its output.
    fn stop(&mut self, skipped: Option<Position>, limit: Option<u64>) -> String {
        let subject = self.replay.subject;
        let edited = subject.without(skipped.as_slice());
        let arguments = format!(
            "{}-passes={}\n",
            String::from_iter(edited.flags().iter().map(|it| it.clone() + "\n")),
            edited.text()
        );
        let (stem, side) = match skipped {
            Some(step) => (format!("skip {step} of {}", subject.name()), "without"),
            None => (subject.name().to_owned(), "with"),
        };
        let file = file_name(&stem, &arguments).replace(".ll", ".args");
        let output = limit.map_or(format!("{side}.ll"), |limit| format!("{side}-{limit}.ll"));
        let mut opt = self.replay.plain.command();
        opt.arg(format!("@{file}")).args(limit.map(|limit| format!("-opt-bisect-limit={limit}")));
        let command =
            shell_text(opt.args(["-S", self.file, "-o", &output])) + limit.map_or("", |_| " 2>bisect.log");
        if !self.shown.commands.contains(&command) {
            self.shown.commands.push(command);
        }
        self.shown.files.insert(file, arguments);
        output
    }

    fn diff(&mut self, from: &str, to: &str) {
        self.shown
            .commands
            .push(format!("passmap diff {from} {to} {}", quote(&format!("--function={}", self.function))));
    }

    /// `None`, and no view, if the function is equivalent in the two.
    fn view(&mut self, title: String, before: &str, after: &str) -> Option<()> {
        let [before, after]: [Option<Module>; 2] = [before, after].map(|text| parse(text.to_owned()).ok());
        let view = view::of_function(title, [&before?, &after?], diff_functions, self.function, None);
        (view.distance > 0).then(|| self.shown.views.push(view.saved()))
    }

    fn describe(&self, step: Position) -> String {
        self.replay.subject.describe(step)
    }
}
