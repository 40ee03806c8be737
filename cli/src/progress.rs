//! Progress on standard error: a bar with the time left on a terminal, plain lines elsewhere.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use passmap_support::Progress;

use crate::output;

/// How often a log hears of a stage that is still going.
const LINE_INTERVAL: Duration = Duration::from_secs(15);

/// Drop it, or call [`Progress::finish`], before printing results.
#[derive(Default)]
pub struct Meter {
    stage: Mutex<Option<Stage>>,
}

struct Stage {
    name: String,
    /// Hidden where there is no terminal, but it still keeps the count and the estimate.
    bar: ProgressBar,
    last_line: Instant,
}

impl Meter {
    pub fn new() -> Self {
        Self::default()
    }

    fn current(&self) -> MutexGuard<'_, Option<Stage>> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Meter {
    fn stage(&self, name: &str, total: u64) {
        self.finish();
        tracing::info!(units = total, "{name}");
        let bar =
            if std::io::stderr().is_terminal() { ProgressBar::new(total) } else { ProgressBar::hidden() };
        bar.set_length(total);
        if bar.is_hidden() {
            output::note(name);
        } else if let Ok(style) = ProgressStyle::with_template("{msg} [{bar:30}] {percent:>3}%, {eta} left") {
            bar.set_style(style.progress_chars("=> "));
            bar.set_message(name.to_owned());
            bar.enable_steady_tick(Duration::from_millis(250));
            output::show_above(Some(bar.clone()));
        }
        *self.current() = Some(Stage { name: name.to_owned(), bar, last_line: Instant::now() });
    }

    fn advance(&self, units: u64) {
        let Some(stage) = &mut *self.current() else { return };
        stage.bar.inc(units);
        if stage.bar.is_hidden() && stage.last_line.elapsed() >= LINE_INTERVAL {
            stage.last_line = Instant::now();
            let percent = (100 * stage.bar.position() / stage.bar.length().unwrap_or(1).max(1)).min(100);
            output::note(format_args!(
                "{}: {percent}%, about {} left",
                stage.name,
                HumanDuration(stage.bar.eta())
            ));
        }
    }

    fn warn(&self, message: &str) {
        output::warning(message);
    }

    fn note(&self, message: &str) {
        output::note(message);
    }

    fn finish(&self) {
        if let Some(stage) = self.current().take().filter(|stage| !stage.bar.is_hidden()) {
            stage.bar.finish_and_clear();
            output::show_above(None);
            output::note(format_args!("{} ({:.1} s)", stage.name, stage.bar.elapsed().as_secs_f64()));
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.finish();
    }
}
