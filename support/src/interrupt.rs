//! Ends the program on Ctrl-C, SIGTERM or SIGHUP, leaving no temporary folder and no process.
//!
//! Other threads must not go on meanwhile: they would start new processes, and save the killed ones as
//! failures. So the program replaces itself with a fresh copy, which stops all its threads at once
//! and keeps its children. That copy cleans up, and then dies of the signal.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, fs, io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use crate::{files, os};

/// The first argument of the copy that cleans up. The plan is the second, and the folders follow.
const CLEANER_ARGUMENT: &str = "--clean-up-after-signal";

const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static WATCHED: OnceLock<Handle> = OnceLock::new();
static FIRST_CTRL_C: Mutex<Option<fn()>> = Mutex::new(None);

/// Removes what is left of the program's temporary files when it is dropped.
#[must_use]
pub struct Cleanup {
    _root: Option<TempFolder>,
}

/// A folder that is removed when it is dropped or the program is interrupted. Only one outside
/// [`tempfile::env::temp_dir`] needs this: all that is in there goes anyway.
pub struct TempFolder(PathBuf);

/// Cleans up, and never returns, if this process was started for that. Call it first in `main`.
pub fn clean_up_if_asked() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == CLEANER_ARGUMENT)
        && let Some(plan) = arguments.next().and_then(|text| Plan::parse(text.to_str()?))
    {
        plan.carry_out(&arguments.map(PathBuf::from).collect::<Vec<_>>());
    }
}

/// Watches for signals, and has `tempfile` put all its files in one folder. A signal that the
/// program was started ignoring, as by `nohup`, stays ignored.
pub fn watch() -> io::Result<Cleanup> {
    // A shell hands on children of its own, as in `passmap 2> >(tee log)`.
    let spared = os::children();
    let mut signals = Signals::new(SIGNALS.into_iter().filter(|&signal| !os::is_ignored(signal)))?;
    WATCHED.get_or_init(|| signals.handle());
    thread::Builder::new().spawn(move || {
        let mut was_handled = false;
        for signal in signals.forever() {
            let handler = if signal == SIGINT { lock(&FIRST_CTRL_C).take() } else { None };
            match handler {
                Some(handler) => handler(),
                None => Plan { signal, exits: was_handled && signal == SIGINT, spared }.hand_over(),
            }
            was_handled = true;
        }
    })?;
    // A command that needs no temporary file must work where there can be none.
    let root = TempFolder::new_in(&env::temp_dir(), "passmap-").ok();
    if let Some(root) = &root {
        let _ = tempfile::env::override_temp_dir(root.path());
    }
    Ok(Cleanup { _root: root })
}

/// Has the next Ctrl-C call `handler` instead. The one after it makes the program exit with 130.
///
/// This holds also where a shell started the program with `&`, and so with SIGINT ignored.
pub fn on_first_ctrl_c(handler: fn()) {
    *lock(&FIRST_CTRL_C) = Some(handler);
    // It fails only for signals that cannot be caught.
    let _ = WATCHED.get().map(|watched| watched.add_signal(SIGINT));
}

impl TempFolder {
    /// How many random characters follow the prefix in a folder's name.
    pub const RANDOM: usize = 8;

    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut folders = lock(&FOLDERS);
        let path =
            tempfile::Builder::new().prefix(prefix).rand_bytes(Self::RANDOM).tempdir_in(parent)?.keep();
        folders.push(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
        lock(&FOLDERS).retain(|path| *path != self.0);
    }
}

struct Plan {
    signal: i32,
    /// Whether to exit with the shell's status for the signal, rather than die of it.
    exits: bool,
    /// Children that the program did not start.
    spared: Vec<u32>,
}

impl Plan {
    fn text(&self) -> String {
        let spared: String = self.spared.iter().map(|pid| format!(",{pid}")).collect();
        format!("{},{}{spared}", self.signal, self.exits)
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(',');
        let (signal, exits) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Self { signal, exits, spared: words.map(|pid| pid.parse().ok()).collect::<Option<_>>()? })
    }

    fn hand_over(self) -> ! {
        let _no_writes = files::stop_writing();
        let folders = lock(&FOLDERS);
        // Both last across `exec`.
        SIGNALS.into_iter().for_each(os::ignore);
        os::adopt_orphans();
        if let Ok(program) = os::own_program() {
            let _ = Command::new(program).arg(CLEANER_ARGUMENT).arg(self.text()).args(&*folders).exec();
        }
        self.carry_out(&folders)
    }

    fn carry_out(self, folders: &[PathBuf]) -> ! {
        // The children of each one that dies become ours, even those that have detached themselves.
        loop {
            let mut killed = os::children();
            killed.retain(|&pid| !self.spared.contains(&pid) && os::kill_with_group(pid));
            if killed.is_empty() {
                break;
            }
            killed.into_iter().for_each(|pid| drop(os::reap(pid)));
        }
        folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        if !self.exits {
            os::die_of(self.signal);
        }
        os::exit(128 + self.signal)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
