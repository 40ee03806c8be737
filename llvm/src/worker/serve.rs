//! The worker's side of a session.
//!
//! A worker is a stack of processes. The outermost has only loaded libLLVM; each of the others is a
//! fork that went one step further: it parsed the module, or ran a pass. Going back a step is ending
//! a process. Unlike `LLVMCloneModule`, a fork keeps use lists and block addresses exactly, and a pass
//! that aborts takes only its own process with it.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use passmap_support::os::{exit, reap};

use super::protocol::{LIST_FLAGS, Reply, Request, WORKER_ARGUMENT, receive, send};
use crate::sys::module::{Function, Llvm, Module};
use crate::sys::snapshot::Snapshot;
use crate::sys::{os, pages};

/// A worker that serves this many sessions will serve enough more to repay copying the library.
const BUSY_AFTER: u64 = 8;

/// Becomes a worker, and never returns, if this process was started as one.
///
/// Workers are copies of the running program. One that calls this first in `main`, before it starts
/// any thread, gets resident sessions; in any other, sessions go through `opt`.
pub fn serve_if_worker() {
    if std::env::args_os().nth(1).is_none_or(|first| first != WORKER_ARGUMENT) {
        return super::pool::allow();
    }
    let arguments: Vec<String> =
        std::env::args_os().skip(2).map(|word| word.to_string_lossy().into()).collect();
    let Err(message) = start(&arguments);
    fail(&message)
}

fn start(arguments: &[String]) -> Result<std::convert::Infallible, String> {
    let [library, seconds, flags @ ..] = arguments else {
        return Err(format!("{WORKER_ARGUMENT} is for passmap's own use"));
    };
    if seconds == LIST_FLAGS {
        // LLVM ends the process once it has printed them.
        Llvm::load(Path::new(library), &["--help-list-hidden".to_owned()])?;
        exit(0)
    }
    let (input, output) = os::take_standard_streams().map_err(|error| error.to_string())?;
    let mut server = Server {
        llvm: Llvm::load(Path::new(library), flags)?,
        library: library.into(),
        seconds: seconds.parse().map_err(|_| "bad time limit")?,
        module: None,
        snapshot: None,
        untouched: HashSet::new(),
        excluded: HashSet::new(),
    };
    // Losing the pipes means that the session is over.
    let _ = server.serve(input, output);
    exit(0)
}

fn fail(message: &str) -> ! {
    use io::Write;
    let _ = writeln!(io::stderr(), "{message}");
    exit(1)
}

struct Server {
    llvm: Llvm,
    library: PathBuf,
    seconds: u32,
    module: Option<Module>,
    /// Of the module as it is now, if one was taken.
    snapshot: Option<Snapshot>,
    /// What the last run left alone.
    untouched: HashSet<Function>,
    excluded: HashSet<Function>,
}

impl Server {
    fn serve(&mut self, mut input: File, mut output: File) -> io::Result<()> {
        send(&mut output, &Reply::Done, &[])?;
        let mut sessions = 0;
        loop {
            let (request, bytes) = receive(&mut input)?;
            if matches!(request, Request::Fork) && self.module.is_none() {
                sessions += 1;
                if sessions == BUSY_AFTER {
                    pages::make_huge(&self.library);
                }
            }
            if matches!(request, Request::Exit) {
                return Ok(());
            }
            self.module.iter_mut().for_each(Module::restore);
            let (reply, bytes) = if matches!(request, Request::Fork) {
                (
                    os::fork()?
                        .map(reap)
                        .transpose()?
                        .map_or(Reply::Done, |usage| Reply::Ended(usage.ending)),
                    vec![],
                )
            } else {
                os::set_alarm(self.seconds);
                let answer = self.answer(request, &bytes).unwrap_or_else(|message| fail(&message));
                os::set_alarm(0);
                answer
            };
            send(&mut output, &reply, &bytes)?;
        }
    }

    fn answer(&mut self, request: Request, bytes: &[u8]) -> Result<(Reply, Vec<u8>), String> {
        if matches!(request, Request::Load) {
            let module = self.llvm.parse(bytes)?;
            self.snapshot = Some(Snapshot::take(&module, &self.excluded));
            self.module = Some(module);
            return Ok((Reply::Done, vec![]));
        }
        let module = self.module.as_mut().ok_or("no module is loaded")?;
        Ok(match request {
            Request::Run { pipeline, watch } => {
                let before = self.snapshot.take();
                let before = watch.then(|| before.unwrap_or_else(|| Snapshot::take(module, &self.excluded)));
                let start = os::thread_time();
                module.run(&pipeline)?;
                let nanoseconds = (os::thread_time() - start).as_nanos() as u64;
                self.snapshot = watch.then(|| Snapshot::take(module, &self.excluded));
                let touched = !watch || before != self.snapshot;
                if let (true, Some(before), Some(after)) = (touched, &before, &self.snapshot) {
                    self.untouched = after.untouched_since(before);
                }
                (Reply::Ran { touched, nanoseconds }, vec![])
            }
            Request::Focus(names) => {
                let names: HashSet<String> = names.into_iter().collect();
                for function in module.definitions() {
                    let name = module.name(function);
                    if !name.is_empty() && !names.contains(&name) {
                        module.exclude(function);
                        self.excluded.insert(function);
                    }
                }
                self.snapshot = Some(Snapshot::take(module, &self.excluded));
                (Reply::Ran { touched: true, nanoseconds: 0 }, vec![])
            }
            Request::Changes => {
                let (mut omitted, mut untouched) = (HashSet::new(), Vec::new());
                for function in module.definitions() {
                    let name = module.name(function);
                    // An unnamed function is known by its number, which any change may shift.
                    if !name.is_empty()
                        && (self.untouched.contains(&function) || self.excluded.contains(&function))
                    {
                        omitted.insert(function);
                        untouched.push(name);
                    } else {
                        module.verify_function(function)?;
                    }
                }
                (Reply::Changes { untouched }, module.print_without(&omitted))
            }
            Request::Text => module.verify().map(|()| (Reply::Done, module.print()))?,
            Request::Bitcode => module.verify().map(|()| (Reply::Done, module.bitcode()))?,
            Request::Sizes => {
                module.verify()?;
                let sizes = module.definitions().into_iter().map(|f| (module.name(f), module.size(f)));
                (Reply::Sizes(sizes.collect()), vec![])
            }
            Request::Fork | Request::Exit | Request::Load => {
                return Err("a request came out of turn".to_owned());
            }
        })
    }
}
