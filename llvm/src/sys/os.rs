//! The system calls that the standard library lacks.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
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
