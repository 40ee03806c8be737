//! Results go to standard output, and all else to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use indicatif::ProgressBar;

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// The value of `--format` for commands that have no other.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Prints a result. Colours are dropped where they are unwanted, and a closed pipe is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    // Filtering costs a write for every line.
    if text.contains('\x1b') {
        write(anstream::stdout().lock(), text)
    } else {
        write(std::io::stdout().lock(), text)
    }
}

/// Prints a file's content, such as CSV or IR, whole. Only for a terminal are control characters spelt out.
pub fn print_data(text: &str) -> anyhow::Result<()> {
    let out = std::io::stdout().lock();
    if out.is_terminal() { write(out, &printable_lines(text)) } else { write(out, text) }
}

/// A user's text on one line, with each control character spelt as IR spells it: `\01`.
pub fn printable(text: &str) -> String {
    spell_controls(text, &[])
}

/// As [`printable`], keeping lines and tabs.
pub fn printable_lines(text: &str) -> String {
    spell_controls(text, &['\n', '\t'])
}

fn spell_controls(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !kept.contains(&character) {
            shown.extend(character.to_string().bytes().map(|byte| format!("\\{byte:02X}")));
        } else {
            shown.push(character);
        }
    }
    shown
}

fn write(mut out: impl Write, text: &str) -> anyhow::Result<()> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn note(message: impl Display) {
    // With standard error gone there is nobody left to tell.
    let write = || drop(writeln!(anstream::stderr(), "{message}"));
    let bar = BAR.lock().unwrap_or_else(PoisonError::into_inner).clone();
    bar.map_or_else(write, |bar| bar.suspend(write));
}

/// Has later messages appear above this progress bar, and not across it.
pub fn show_above(bar: Option<ProgressBar>) {
    *BAR.lock().unwrap_or_else(PoisonError::into_inner) = bar;
}

pub fn warning(message: impl Display) {
    labelled("warning", AnsiColor::Yellow, message);
}

pub fn error(message: impl Display) {
    labelled("error", AnsiColor::Red, message);
}

fn labelled(label: &str, colour: AnsiColor, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    note(format_args!("{style}{label}:{style:#} {}", printable_lines(&message.to_string())));
}
