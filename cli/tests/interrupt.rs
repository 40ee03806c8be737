//! Signals leave no temporary file and no process.

mod common;

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use common::{Run, Scratch};

/// Detaches a child that holds the pipe open, and says so through it.
const DAEMON: &str = r#"
    #include <fcntl.h>
    #include <unistd.h>
    int main(void) { if (!fork()) { setsid(); write(open(PIPE, O_WRONLY), "!", 1); } sleep(600); }"#;

struct Running {
    scratch: Scratch,
    child: Child,
    pipe: File,
}

impl Running {
    /// Returns once the measured program has detached its child.
    fn start(wrapper: &str, arguments: &str) -> Self {
        let scratch = Scratch::new();
        let pipe = scratch.path("pipe");
        Run::of(Command::new("mkfifo").arg(&pipe)).exits(0);
        scratch.write("daemon.c", format!("#define PIPE {pipe:?}{DAEMON}"));
        fs::create_dir(scratch.path("tmp")).unwrap();
        // The tests themselves may run with signals ignored.
        let mut command = Command::new("env");
        command.arg("--default-signal").args(wrapper.split_whitespace()).arg(env!("CARGO_BIN_EXE_passmap"));
        command.args(arguments.split(' ')).args(["daemon.c", "--llvm=19"]).current_dir(scratch.path(""));
        command.env("TMPDIR", scratch.path("tmp")).env_remove("NEO4J_URI");
        let child =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = File::open(pipe).unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        assert_ne!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
        Self { scratch, child, pipe }
    }

    fn signal(&self, name: &str) {
        Run::of(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.child.id()))).exits(0);
    }

    fn ends_cleanly(&mut self) -> ExitStatus {
        let status = self.child.wait().unwrap();
        let left: Vec<_> = fs::read_dir(self.scratch.path("tmp")).unwrap().collect();
        assert!(left.is_empty(), "{left:?}");
        let marker = format!("TMPDIR={}", self.scratch.path("").display());
        for process in fs::read_dir("/proc").unwrap().flatten() {
            let environment = fs::read(process.path().join("environ")).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&environment).contains(&marker), "{process:?} is left");
        }
        // The measured program has an environment of its own.
        self.pipe.read_to_end(&mut Vec::new()).unwrap();
        status
    }
}

#[test]
fn each_signal_ends_a_command_cleanly() {
    for (arguments, name, number) in
        [("compare none gvn", "INT", 2), ("map --passes=gvn --no-trace", "TERM", 15), ("tune", "HUP", 1)]
    {
        let mut running = Running::start("", arguments);
        running.signal(name);
        assert_eq!(running.ends_cleanly().signal(), Some(number));
        if arguments.starts_with("map") {
            // The killed run is no failure of the program.
            assert!(running.scratch.read("passmap-out/map.json").contains("\"failures\": []"));
        }
    }
}

#[test]
fn tune_quits_at_the_second_ctrl_c_and_nohup_is_heeded() {
    let mut running = Running::start("nohup", "tune");
    running.signal("HUP");
    running.signal("INT");
    let lines = std::io::BufRead::lines(std::io::BufReader::new(running.child.stderr.as_mut().unwrap()));
    assert!(lines.map_while(Result::ok).any(|line| line.contains("press Ctrl-C again")));
    running.signal("INT");
    assert_eq!(running.ends_cleanly().code(), Some(130));
}
