//! Decides whether a build does what the program should. The unoptimised program runs only when that needs it.

use std::sync::OnceLock;
use std::time::Duration;

use passmap_programs::Run;
use passmap_support::process::Ending;
use passmap_support::text;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::setup::{Setup, Way};
use crate::behaviour::{Behaviour, difference};
use crate::launcher::Ran;
use crate::{NotMeasured, Problem, ProblemKind, verify};

pub(super) struct Judge<'a> {
    pub setup: Setup<'a>,
    reference: Finding<Reference>,
    /// Whether a test prints something else on each run.
    varies: Finding<bool>,
    /// What the unoptimised program does under the counter: Valgrind rounds `long double` to 64 bits.
    counted: Finding<Behaviour>,
}

type Finding<T> = OnceLock<Result<T, NotMeasured>>;

#[derive(Serialize, Deserialize)]
struct Reference {
    behaviour: Behaviour,
    cpu: Duration,
}

impl<'a> Judge<'a> {
    pub fn new(setup: Setup<'a>) -> Result<Self, NotMeasured> {
        let judge =
            Self { setup, reference: OnceLock::new(), varies: OnceLock::new(), counted: OnceLock::new() };
        let (run, meter) = (&judge.setup.program.run, judge.setup.meter);
        if run.verify.is_none() {
            if judge.reference()?.behaviour.is_silent() && !run.checks_itself {
                meter.note_silent(&judge.setup.program.name);
            }
            // Beside a slow counter, a second run costs little, and spares builds of a program that cannot be checked.
            if matches!(judge.setup.way, Way::Whole(_)) {
                judge.varies()?;
            }
        }
        Ok(judge)
    }

    /// What has turned out to be wrong with the program itself.
    pub fn fault_of_program(&self) -> Option<&NotMeasured> {
        fn fault<T>(finding: &Finding<T>) -> Option<&NotMeasured> {
            finding.get()?.as_ref().err()
        }
        fault(&self.reference).or(fault(&self.varies)).or(fault(&self.counted))
    }

    /// The CPU time after which a build is taken to hang, if any run has told.
    pub fn patience(&self) -> Option<Duration> {
        let of_reference =
            self.reference.get().and_then(|it| Some(it.as_ref().ok()?.cpu * 10 + Duration::from_secs(1)));
        of_reference.or_else(|| self.setup.meter.front.cache().get(self.setup.key.and("patience")))
    }

    pub fn check(&self, ran: &Ran) -> Result<(), Problem> {
        self.difference(ran)?.map_or(Ok(()), |how| Err(Problem::new(ProblemKind::Miscompile, how)))
    }

    /// Checks the run of a build under a counter, after its `native` one has passed.
    pub fn check_counted(
        &self,
        got: Result<&Behaviour, &std::io::Error>,
        native: &Behaviour,
    ) -> Result<(), Problem> {
        let run = &self.setup.program.run;
        let differs = |got: &Behaviour, wanted: &Behaviour| match run.checks_itself || run.verify.is_some() {
            true => (got.ending != wanted.ending).then(|| got.ending.to_string()),
            false => got.difference(wanted, run.tolerance),
        };
        match got {
            Ok(got) if differs(got, native).is_none() => Ok(()),
            Ok(got) => differs(got, self.counted()?)
                .map_or(Ok(()), |how| Err(Problem::new(ProblemKind::Miscompile, how))),
            Err(error) => {
                self.counted()?;
                Err(Problem::new(ProblemKind::Interrupted, error.to_string()))
            }
        }
    }

    fn difference(&self, ran: &Ran) -> Result<Option<String>, NotMeasured> {
        let (run, got) = (&self.setup.program.run, &ran.behaviour);
        if let Some(verify) = &run.verify {
            let how = verify::difference(got, verify);
            match (&how, self.patience()) {
                (Some(_), _) => drop(self.reference()?),
                // Another build may be far less optimised than this one.
                (None, None) => {
                    let patience = ran.cpu * 100 + Duration::from_secs(10);
                    self.setup.meter.front.cache().put(self.setup.key.and("patience"), &patience);
                }
                (None, Some(_)) => {}
            }
            return Ok(how);
        }
        let wanted = &self.reference()?.behaviour;
        let how = comparable(got, run).difference(&comparable(wanted, run), run.tolerance);
        if how.is_some() && self.varies()? && got.ending == wanted.ending {
            self.setup.meter.note_silent(&self.setup.program.name);
            return Ok(unmet_pattern(ran, run));
        }
        Ok(how)
    }

    fn reference(&self) -> Result<&Reference, NotMeasured> {
        self.find(&self.reference, "reference", || {
            let (run, ran) = (&self.setup.program.run, self.run_unoptimised()?);
            self.check_status(&ran)?;
            match unmet_expectation(&ran, run) {
                Some(how) => {
                    Err(self.setup.failure(format!("without optimisation, {how}{}", first_message(&ran))))
                }
                None => Ok(Reference { behaviour: ran.behaviour, cpu: ran.cpu }),
            }
        })
    }

    fn varies(&self) -> Result<bool, NotMeasured> {
        let observe = || {
            let run = &self.setup.program.run;
            let (first, second) =
                (comparable(&self.reference()?.behaviour, run), self.run_unoptimised()?.behaviour);
            let second = comparable(&second, run);
            let Some(how) = second.difference(&first, run.tolerance) else { return Ok(false) };
            let reason = format!("two runs of one build differ, so miscompiles cannot be told: {how}");
            match second.difference_outside_stderr(&first, run.tolerance) {
                _ if run.checks_itself && first.ending == second.ending => Ok(true),
                Some(_) => Err(self.setup.failure(reason)),
                // Timings on standard error are no fault of the program.
                None => Err(NotMeasured::because(reason)),
            }
        };
        self.find(&self.varies, "varies", observe).copied()
    }

    fn counted(&self) -> Result<&Behaviour, NotMeasured> {
        self.find(&self.counted, "counted", || {
            let (setup, native) = (&self.setup, &self.reference()?.behaviour);
            let Way::Whole(counter) = setup.way else { return Ok(native.clone()) };
            let counted = counter.count(&setup.launch(&setup.unoptimised(), None));
            let counted = counted.map_err(|error| setup.failure(error.to_string()))?;
            setup.meter.counting.add(counted.cpu);
            match counted.behaviour.ending {
                ending if ending == native.ending => Ok(counted.behaviour),
                ending => Err(setup.failure(format!("under {}, {ending}", counter.kind().name()))),
            }
        })
    }

    fn find<'b, T: Serialize + DeserializeOwned>(
        &self,
        finding: &'b Finding<T>,
        name: &str,
        observe: impl FnOnce() -> Result<T, NotMeasured>,
    ) -> Result<&'b T, NotMeasured> {
        let cached = || self.setup.meter.front.cache().get_or(self.setup.key.and(name), observe);
        finding.get_or_init(cached).as_ref().map_err(Clone::clone)
    }

    fn run_unoptimised(&self) -> Result<Ran, NotMeasured> {
        let ran = self.setup.launch(&self.setup.unoptimised(), None).natively();
        let ran = ran.map_err(|error| self.setup.failure(Problem::from(error).message))?;
        self.setup.meter.checking.add(ran.cpu);
        Ok(ran)
    }

    /// A program that stops at its usage message has not done the work that is to be measured.
    fn check_status(&self, ran: &Ran) -> Result<(), NotMeasured> {
        let (run, ending) = (&self.setup.program.run, ran.behaviour.ending);
        let wanted = run.exit_status.unwrap_or(0);
        let Ending::Exit(got) = ending else { return Ok(()) };
        if got == wanted || ran.overflowed() || run.takes_any_status || run.verify.is_some() {
            return Ok(());
        }
        let reason = format!(
            "without optimisation, {ending}, not {wanted}{}; in a corpus.yaml, give it the `args`, `stdin` or \
             `data` that it needs, or `exit_status: {got}` if that is right",
            first_message(ran)
        );
        // Nobody promised that a lone file runs without arguments.
        Err(if run.directory.is_some() { self.setup.failure(reason) } else { NotMeasured::because(reason) })
    }
}

fn comparable(behaviour: &Behaviour, run: &Run) -> Behaviour {
    if run.checks_itself { behaviour.without_timings() } else { behaviour.clone() }
}

fn unmet_pattern(ran: &Ran, run: &Run) -> Option<String> {
    let output = [&ran.behaviour.stdout[..], &ran.stderr].concat();
    let missing = run.expected_pattern.as_ref().filter(|pattern| !pattern.is_match(&output));
    let present = run.forbidden_pattern.as_ref().filter(|pattern| pattern.is_match(&output));
    missing
        .map(|pattern| format!("its output does not match `{pattern}`"))
        .or(present.map(|pattern| format!("its output matches the forbidden `{pattern}`")))
}

/// The first line of standard error, in brackets; or of the output, if the program failed.
fn first_message(ran: &Ran) -> String {
    let uses_stdout = ran.stderr.trim_ascii().is_empty() && ran.behaviour.ending != Ending::Exit(0);
    let text = String::from_utf8_lossy(if uses_stdout { &ran.behaviour.stdout } else { &ran.stderr });
    let line = text.lines().find(|line| !line.trim().is_empty());
    line.map(|line| format!(" (it said: {})", line.chars().take(200).collect::<String>())).unwrap_or_default()
}

fn unmet_expectation(ran: &Ran, run: &Run) -> Option<String> {
    let Behaviour { ending, stdout, files, .. } = &ran.behaviour;
    match *ending {
        _ if ran.overflowed() => return Some("it printed more than the limit of 64 MiB".to_owned()),
        Ending::TimedOut => return Some(format!("{ending} (`time_limit` in corpus.yaml)")),
        Ending::Signal(_) => return Some(ending.to_string()),
        Ending::Exit(_) => {}
    }
    if let Some((name, _)) = files.iter().find(|(_, content)| content.is_none()) {
        return Some(format!("it did not write {name}"));
    }
    if let Some(verify) = &run.verify {
        return verify::difference(&ran.behaviour, verify);
    }
    if let Some(how) = unmet_pattern(ran, run) {
        return Some(how);
    }
    let expected = match run.expected_output.as_ref()?.bytes() {
        Ok(expected) => expected,
        Err(error) => return Some(format!("its expected output cannot be read: {error}")),
    };
    if str::from_utf8(&expected).is_err() {
        return difference("its output", stdout, &expected, 0.0);
    }
    // Editors and YAML change the ends of lines and of the text.
    let (got, expected) = (text::comparable(stdout), text::comparable(&expected));
    difference("its output", got.trim_ascii_end(), expected.trim_ascii_end(), run.tolerance)
}
