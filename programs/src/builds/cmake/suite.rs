//! Reads the `.test` files by which LLVM's test suite runs and checks its programs.

use std::fs;
use std::path::{Path, PathBuf};

use passmap_support::files;

use crate::builds::data;
use crate::builds::manifest::{Entry, VerifyEntry};
use crate::builds::paths::{relative, text};

const MAX_BYTES: u64 = 1 << 20;

/// Where programs that share their data have it, from their source folders.
const SHARED_DATA: &str = "../data";

/// Enough for the suite's largest problem size.
const TIME_LIMIT: f64 = 600.0;

/// An executable of the suite.
pub struct Benchmark<'a> {
    pub executable: &'a Path,
    /// Holds its data and its reference until a build links them beside the executable.
    pub source: &'a Path,
}

pub fn test_file(executable: &Path) -> PathBuf {
    PathBuf::from(format!("{}.test", executable.display()))
}

impl Benchmark<'_> {
    /// The error is why it is left out.
    pub fn run(&self) -> Result<Entry, String> {
        let script =
            files::read_text(&test_file(self.executable), MAX_BYTES).map_err(|error| error.to_string())?;
        if !commands(&script, "PREPARE:")?.is_empty() {
            return Err("its .test file has a PREPARE line, which passmap does not run".to_owned());
        }
        let runs = commands(&script, "RUN:")?;
        let [words] = &runs[..] else {
            return Err(format!("its .test file has {} RUN lines, and passmap takes one", runs.len()));
        };
        let (arguments, stdin) = self.read_run(words)?;
        let is_another_programs = |folder: &Path| folder.join("CMakeLists.txt").exists();
        let mut entry = data::run_in(self.source, &arguments, self.source, &is_another_programs);
        entry.data.0.extend(self.built_data(&arguments));
        let is_elsewhere = |name: &&String| {
            !self.source.join(name).exists()
                && !self.executable.with_file_name(name).exists()
                && self.source.join(SHARED_DATA).join(name).is_file()
        };
        entry
            .data
            .0
            .extend(arguments.iter().filter(is_elsewhere).map(|name| format!("{SHARED_DATA}/{name}")));
        let stdin = stdin.map(|name| self.file(&name, "its input")).transpose()?;
        let verify = self.read_checks(&commands(&script, "VERIFY:")?)?;
        Ok(Entry { stdin, self_checking: verify.is_none(), verify, time_limit: Some(TIME_LIMIT), ..entry })
    }

    /// The arguments, and the name of the standard input.
    fn read_run(&self, words: &[String]) -> Result<(Vec<String>, Option<String>), String> {
        let mut words = in_own_folder(words)?.iter().map(|word| local(word));
        if words.next().is_none_or(|first| self.executable.file_name() != Some(first.as_ref())) {
            return Err("its RUN line starts another program".to_owned());
        }
        let (mut arguments, mut stdin) = (Vec::new(), None);
        while let Some(word) = words.next() {
            match word.as_str() {
                "<" => stdin = words.next(),
                ">" | ">>" | "2>" | "2>&1" | "|" | ";" | "&&" | "||" => {
                    return Err(format!("its RUN line has `{word}`, and passmap runs no shell"));
                }
                _ => match word.strip_prefix('<') {
                    Some(name) => stdin = Some(name.to_owned()),
                    None => arguments.push(word),
                },
            }
        }
        Ok((arguments, stdin))
    }

    fn read_checks(&self, commands: &[Vec<String>]) -> Result<Option<VerifyEntry>, String> {
        let mut verify = VerifyEntry::default();
        for command in commands {
            let unknown = || format!("passmap does not know its check `{}`", command.join(" "));
            let mut words = in_own_folder(command)?.iter().map(String::as_str);
            match words.next().and_then(|tool| tool.rsplit('/').next()) {
                Some("HashProgramOutput.sh") if words.next() == Some("%o") => verify.md5 = true,
                Some("fpcmp" | "fpcmp-target" | "diff")
                    if verify.reference.is_empty() && command.iter().any(|it| it == "%o") =>
                {
                    while let Some(word) = words.next() {
                        let mut number = || words.next().and_then(|it| it.parse().ok()).ok_or_else(unknown);
                        match word {
                            "-r" => verify.relative_tolerance = Some(number()?),
                            "-a" => verify.absolute_tolerance = Some(number()?),
                            "-i" => verify.ignore_whitespace = true,
                            "%o" => {}
                            _ if word.starts_with('-') => return Err(unknown()),
                            _ => verify.reference = self.file(&local(word), "its reference output")?,
                        }
                    }
                }
                _ => return Err(unknown()),
            }
        }
        Ok(Some(verify).filter(|it| !it.reference.is_empty()))
    }

    /// A file that the `.test` file names, relative to the source folder.
    fn file(&self, name: &str, role: &str) -> Result<String, String> {
        let found = [
            self.executable.with_file_name(name),
            self.source.join(name),
            self.source.join(SHARED_DATA).join(name),
        ]
        .into_iter()
        .find(|it| it.is_file());
        let found = found
            .ok_or_else(|| format!("{role} {name} does not exist; if the build makes it, build first"))?;
        let is_link_to_source =
            fs::canonicalize(&found).ok() == fs::canonicalize(self.source.join(name)).ok();
        Ok(if is_link_to_source { name.to_owned() } else { text(&relative(&found, self.source)) })
    }

    /// What a build has put beside the executable, and the source folder lacks.
    fn built_data(&self, arguments: &[String]) -> Vec<String> {
        let folder = self.executable.with_file_name("");
        let is_another_programs = |it: &Path| it.join("CMakeFiles").exists() || it.ends_with("Output");
        let names = data::run_in(&folder, arguments, &folder, &is_another_programs).data.0;
        let tops = names
            .iter()
            .filter_map(|name| name.split('/').next())
            .filter(|top| !self.source.join(top).exists());
        let mut paths = Vec::from_iter(tops.map(|top| text(&relative(&folder.join(top), self.source))));
        paths.dedup();
        paths
    }
}

/// The words of each line that begins with `keyword`.
fn commands(script: &str, keyword: &str) -> Result<Vec<Vec<String>>, String> {
    let mut lines: Vec<String> = Vec::new();
    for line in script.replace(&format!("\\\n{keyword}"), " ").replace("\\\n", " ").lines() {
        lines.extend(line.trim_start().strip_prefix(keyword).map(str::to_owned));
    }
    let split = |line: &String| {
        shell_words::split(line).map_err(|error| format!("a {keyword} line of its .test file has a {error}"))
    };
    lines.iter().map(split).collect()
}

/// A command without its `cd %S ;`.
fn in_own_folder(words: &[String]) -> Result<&[String], String> {
    match words {
        [cd, folder, _, rest @ ..] if cd == "cd" && folder == "%S" => Ok(rest),
        [cd, folder, rest @ ..] if cd == "cd" && folder == "%S;" => Ok(rest),
        [cd, folder, ..] if cd == "cd" => Err(format!("it runs in {folder}, and passmap knows only %S")),
        _ => Ok(words),
    }
}

/// `%S` is the folder of the run.
fn local(word: &str) -> String {
    word.replace("%S/", "").replace("%S", ".")
}
