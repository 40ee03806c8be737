//! The arguments that limit how long a study takes or ask how long it would, and that answer.

use std::time::Duration;

use passmap_measure::CounterChoice;
use passmap_study::Estimate;
use passmap_support::words::count;
use passmap_tune::Budget;

use crate::Status;
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct TimeArgs {
    /// Only say how long it would take, from the times of a small sample
    #[arg(long)]
    pub dry_run: bool,
    /// Take about this long, such as 90s or 10m, on as many of the programs as that covers
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub budget: Option<Duration>,
}

/// A bare number is in seconds.
pub fn time(text: &str) -> Result<Duration, &'static str> {
    match format!("{text}s")
        .parse()
        .ok()
        .filter(|_| !text.ends_with(char::is_alphabetic))
        .or(text.parse().ok())
    {
        Some(Budget::Time(time)) => Ok(time),
        _ => Err("give a time above zero, such as 90s, 10m or 1h"),
    }
}

pub fn print_estimate(estimate: &Estimate, format: Format) -> anyhow::Result<Status> {
    if format == Format::Json {
        return output::print_json(estimate).map(|()| Status::Fine);
    }
    let [programs, sampled_programs] =
        [estimate.programs, estimate.sampled_programs].map(|it| count(it as u64, "program"));
    let [modules, sampled_modules] =
        [estimate.modules, estimate.sampled_modules].map(|it| count(it as u64, "module"));
    let mut lines = vec![
        format!(
            "{programs} with {modules}: {} {} with {}",
            if estimate.is_lower_bound { "at least" } else { "about" },
            rounded(estimate.seconds),
            count(estimate.jobs as u64, "job")
        ),
        format!(
            "  compiling and passes: {} of CPU, from the times of {sampled_modules}",
            rounded(estimate.compile_seconds)
        ),
    ];
    if let Some(counter) = estimate.counter {
        let running = rounded(estimate.run_seconds);
        lines.push(format!(
            "  running under {}: {running} of CPU, from the times of {sampled_programs}",
            counter.name()
        ));
        if counter == CounterChoice::Cachegrind && estimate.run_seconds > estimate.compile_seconds {
            lines.push("`--counter blocks` would run them several times faster".to_owned());
        }
    }
    output::print(&(lines.join("\n") + "\n")).map(|()| Status::Fine)
}

fn rounded(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{:.0} s", seconds.ceil()),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
