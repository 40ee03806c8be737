//! Prints the crates' `tracing` events on standard error, as `-v` and `RUST_LOG` choose.

use std::fmt::{Debug, Write};
use std::time::Instant;

use passmap_support::machine::NOTICE;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::output;

/// `verbosity` counts `-v`. It sets the level for all of passmap, and `RUST_LOG` may set others.
pub fn start(verbosity: u8) {
    let level = [Level::WARN, Level::INFO, Level::DEBUG].get(usize::from(verbosity)).copied();
    let own =
        Targets::new().with_target("passmap", level.unwrap_or(Level::TRACE)).with_target(NOTICE, Level::INFO);
    let asked = std::env::var("RUST_LOG").ok().filter(|text| !text.trim().is_empty());
    let asked = asked.and_then(|text| {
        let warn =
            |error: &_| output::warning(format_args!("RUST_LOG is ignored: {error}; try RUST_LOG=debug"));
        text.replace(' ', "").parse::<Targets>().inspect_err(warn).ok()
    });
    let filter = tracing_subscriber::filter::FilterExt::or(own, asked.unwrap_or_default());
    tracing_subscriber::registry().with(Printer { start: Instant::now() }.with_filter(filter)).init();
}

struct Printer {
    start: Instant,
}

impl<S: Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        let (level, target) = (*event.metadata().level(), event.metadata().target());
        let seconds = self.start.elapsed().as_secs_f64();
        match level {
            Level::WARN if target.starts_with("passmap") => output::warning(text),
            _ if target == NOTICE => output::note(text),
            _ => output::note(format_args!("[{seconds:7.3} {level} {target}] {}", output::printable(&text))),
        }
    }
}
