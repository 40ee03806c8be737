//! The system calls that the standard library lacks.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::path::PathBuf;
use std::time::Duration;

use crate::process::Ending;

pub struct Usage {
    pub ending: Ending,
    pub cpu: Duration,
    pub peak_memory: u64,
}

/// Limits a running child and turns off its core dumps. Setting them from outside keeps spawning on
/// the fast path, which does not copy this process's page tables.
#[cfg(target_os = "linux")]
pub fn limit(pid: u32, memory: Option<u64>, cpu_seconds: Option<u64>) {
    for (resource, value) in
        [(libc::RLIMIT_CORE, Some(0)), (libc::RLIMIT_DATA, memory), (libc::RLIMIT_CPU, cpu_seconds)]
    {
        let Some(value) = value else { continue };
        let limit = libc::rlimit { rlim_cur: value, rlim_max: value };
        // SAFETY: `limit` outlives the call, and the old limit is not asked for. It fails only where
        // the child has ended or already has a lower limit.
        unsafe { libc::prlimit(pid as libc::pid_t, resource, &limit, std::ptr::null_mut()) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn limit(_pid: u32, _memory: Option<u64>, _cpu_seconds: Option<u64>) {}

/// Kills the group that the unreaped child `pid` leads.
pub fn kill_group(pid: u32) {
    // SAFETY: no memory is passed.
    unsafe { libc::killpg(pid as libc::pid_t, libc::SIGKILL) };
}

/// Kills an unreaped child, and its group if it leads one. Says whether that was allowed.
pub fn kill_with_group(pid: u32) -> bool {
    kill_group(pid);
    // SAFETY: no memory is passed.
    unsafe { libc::kill(pid as libc::pid_t, libc::SIGKILL) == 0 }
}

/// The unreaped children of this process.
pub fn children() -> Vec<u32> {
    let exists = |kind, pid: u32| {
        // SAFETY: `siginfo_t` is plain data, for which all zeros are valid, and it outlives the call.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            libc::waitid(kind, pid, &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) == 0
        }
    };
    if !exists(libc::P_ALL, 0) {
        return Vec::new();
    }
    all_processes().into_iter().filter(|&pid| exists(libc::P_PID, pid)).collect()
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

/// Makes this process the parent of each descendant whose own parent ends. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    // SAFETY: no memory is passed.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong)
    };
}

/// A path to the running program. On Linux it still leads there after an upgrade has replaced the file.
pub fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: `sigaction` is plain data, for which all zeros are valid; it is only written to.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn ignore(signal: i32) {
    // SAFETY: no memory is passed, and no handler is set.
    unsafe { libc::signal(signal, libc::SIG_IGN) };
}

/// Returns only where the signal cannot end the process, as for the first one of a container.
pub fn die_of(signal: i32) {
    // SAFETY: no memory is passed, and no handler is set.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

pub fn set_nonblocking(pipe: BorrowedFd) -> io::Result<()> {
    // SAFETY: the descriptor is open, and no memory is passed.
    retry(|| unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) }).map(drop)
}

/// Waits until one end of a pipe can be used, or else the other end of `stop` is closed. Says
/// whether it was the first.
pub fn await_pipe(pipe: BorrowedFd, stop: BorrowedFd) -> io::Result<bool> {
    let watch = |fd: BorrowedFd, events| libc::pollfd { fd: fd.as_raw_fd(), events, revents: 0 };
    // They are looked at in this order, so what was written before the stop is not missed.
    let mut both = [watch(stop, libc::POLLIN), watch(pipe, libc::POLLIN | libc::POLLOUT)];
    // SAFETY: `both` has two entries, and outlives the call.
    retry(|| unsafe { libc::poll(both.as_mut_ptr(), 2, -1) })?;
    Ok(both[1].revents != 0)
}

/// Waits until a child has ended, and leaves it unreaped.
pub fn await_end(pid: u32) {
    // SAFETY: `siginfo_t` is plain data, for which all zeros are valid, and it outlives the call.
    let _ = retry(|| unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PID, pid, &mut info, libc::WEXITED | libc::WNOWAIT)
    });
}

pub fn reap(pid: u32) -> io::Result<Usage> {
    let mut status = 0;
    // SAFETY: `rusage` is plain data, for which all zeros are valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to locals that outlive the call.
    retry(|| unsafe { libc::wait4(pid as libc::pid_t, &mut status, 0, &mut usage) })?;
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

/// Copies this process, and returns the child's id in the parent. Only a worker may call it.
pub fn fork() -> io::Result<Option<u32>> {
    // SAFETY: a worker has one thread, so the child inherits no lock that another thread held.
    retry(|| unsafe { libc::fork() }).map(|pid| (pid != 0).then_some(pid as u32))
}

/// Ends the process at once: running LLVM's destructors would cost more than most passes.
pub fn exit(code: i32) -> ! {
    // SAFETY: it takes no memory and does not return.
    unsafe { libc::_exit(code) }
}

/// Has the process killed after `seconds`; 0 calls that off.
pub fn set_alarm(seconds: u32) {
    // SAFETY: no memory is passed.
    unsafe { libc::alarm(seconds) };
}

/// The CPU time of the calling thread.
pub fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Takes standard input and output for private use, so that passes that print cannot disturb them.
pub fn take_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        // SAFETY: both descriptors are open, and the standard streams stay valid.
        retry(|| unsafe { libc::dup2(null.as_raw_fd(), stream) })?;
    }
    Ok((input.into(), output.into()))
}

fn retry(mut call: impl FnMut() -> i32) -> io::Result<i32> {
    loop {
        match call() {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return Err(io::Error::last_os_error()),
            result => return Ok(result),
        }
    }
}
