//! The system calls on processes and signals that the standard library lacks. The `unsafe` ones are those
//! that `rustix` lacks too.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
pub use signal_hook::low_level::exit;

use crate::ending::Ending;

/// How a child ended, and what it used.
#[non_exhaustive]
pub struct Usage {
    pub ending: Ending,
    pub cpu: Duration,
    pub peak_memory: u64,
}

/// Limits a running child and turns off its core dumps. Setting them from outside keeps spawning on
/// the fast path, which does not copy this process's page tables.
#[cfg(target_os = "linux")]
pub fn limit(pid: u32, memory: Option<u64>, cpu_seconds: Option<u64>) {
    use rustix::process::{Resource, Rlimit};
    let limits = [(Resource::Core, Some(0)), (Resource::Data, memory), (Resource::Cpu, cpu_seconds)];
    for (resource, value) in limits.into_iter().filter(|(_, value)| value.is_some()) {
        // It fails only where the child has ended or already has a lower limit.
        let _ = id(pid)
            .map(|pid| process::prlimit(Some(pid), resource, Rlimit { current: value, maximum: value }));
    }
}

#[cfg(not(target_os = "linux"))]
pub fn limit(_pid: u32, _memory: Option<u64>, _cpu_seconds: Option<u64>) {}

/// Kills the group that the unreaped child `pid` leads.
pub fn kill_group(pid: u32) {
    let _ = id(pid).map(|pid| process::kill_process_group(pid, Signal::KILL));
}

/// A path to the running program. On Linux it still leads there after an upgrade has replaced the file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

pub fn reap(pid: u32) -> io::Result<Usage> {
    let mut status = 0;
    // SAFETY: `rusage` is plain data, for which all zeros are valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to locals that outlive the call.
    while unsafe { libc::wait4(pid as libc::pid_t, &mut status, 0, &mut usage) } == -1 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let time =
        |t: libc::timeval| Duration::from_secs(t.tv_sec as u64) + Duration::from_micros(t.tv_usec as u64);
    Ok(Usage {
        ending: match libc::WIFSIGNALED(status) {
            true => Ending::Signal(libc::WTERMSIG(status)),
            false => Ending::Exit(libc::WEXITSTATUS(status)),
        },
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        peak_memory: usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 },
    })
}

/// Kills an unreaped child, and its group if it leads one. Says whether that was allowed.
pub(crate) fn kill_with_group(pid: u32) -> bool {
    kill_group(pid);
    id(pid).is_some_and(|pid| process::kill_process(pid, Signal::KILL).is_ok())
}

/// The unreaped children of this process.
pub(crate) fn children() -> Vec<u32> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let exists = |wanted| process::waitid(wanted, options).is_ok();
    if !exists(WaitId::All) {
        return Vec::new();
    }
    all_processes().into_iter().filter(|&pid| id(pid).is_some_and(|pid| exists(WaitId::Pid(pid)))).collect()
}

/// Makes this process the parent of each descendant whose own parent ends. Only Linux can.
pub(crate) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

pub(crate) fn is_ignored(signal: i32) -> bool {
    // SAFETY: `sigaction` is plain data, for which all zeros are valid; it is only written to.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub(crate) fn ignore(signal: i32) {
    // SAFETY: no memory is passed, and no handler is set.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

/// Returns only where the signal cannot end the process, as for the first one of a container.
pub(crate) fn die_of(signal: i32) {
    // SAFETY: no memory is passed, and no handler is set.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Waits until one end of a pipe can be used, or else the other end of `stop` is closed. Says
/// whether it was the first.
pub(crate) fn await_pipe(pipe: BorrowedFd, stop: BorrowedFd) -> io::Result<bool> {
    // They are looked at in this order, so what was written before the stop is not missed.
    let mut both = [PollFd::new(&stop, PollFlags::IN), PollFd::new(&pipe, PollFlags::IN | PollFlags::OUT)];
    retry_on_intr(|| poll(&mut both, None))?;
    Ok(!both[1].revents().is_empty())
}

/// Waits until a child has ended, and leaves it unreaped.
pub(crate) fn await_end(pid: u32) {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    let _ = id(pid).map(|pid| retry_on_intr(|| process::waitid(WaitId::Pid(pid), options)));
}

fn id(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

#[cfg(target_os = "linux")]
fn all_processes() -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

#[cfg(not(target_os = "linux"))]
fn all_processes() -> Vec<u32> {
    let listed = std::process::Command::new("ps").args(["-A", "-o", "pid="]).output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}
