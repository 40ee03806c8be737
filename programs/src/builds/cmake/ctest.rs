//! Reads the tests of a build as CTest would run them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use passmap_support::files::{self, FileError};
use passmap_support::process::{self, Limits};

use super::api::Model;
use crate::Error;
use crate::builds::data;
use crate::builds::manifest::{Entry, MAX_SECONDS};
use crate::builds::paths::resolved;

const MAX_BYTES: u64 = 1 << 30;

pub struct Test {
    pub name: String,
    /// The folder of the build that declares it.
    folder: PathBuf,
    pub command: Vec<String>,
    properties: BTreeMap<String, String>,
}

pub fn tests(build: &Path, model: &Model) -> Result<Vec<Test>, Error> {
    let scratch =
        tempfile::tempdir().map_err(FileError::of("make a folder in", tempfile::env::temp_dir()))?;
    let [script, output] = ["tests.cmake", "tests"].map(|name| scratch.path().join(name));
    files::write_derived(&script, include_str!("tests.cmake"))?;
    let mut command = Command::new(&model.cmake);
    command.args([format!("-DFOLDER={}", build.display()), format!("-DOUTPUT={}", output.display())]);
    command.arg(format!("-DCTEST_CONFIGURATION_TYPE={}", model.configuration)).arg("-P").arg(&script);
    let finished = process::run(command.current_dir(scratch.path()), b"", Limits::default());
    let finished = finished.map_err(Error::io("run", &model.cmake))?;
    if !finished.succeeded() {
        let (build, said) = (build.display(), finished.error_summary());
        return Err(Error::CannotImport(format!(
            "cannot read the tests of {build}: {said}; try `ctest -N` there"
        )));
    }
    let mut tests: Vec<Test> = Vec::new();
    for record in files::read_text(&output, MAX_BYTES)?.split('\x1e') {
        match &Vec::from_iter(record.split('\x1f'))[..] {
            ["test", folder, name, command @ ..] => tests.push(Test {
                name: (*name).to_owned(),
                folder: folder.into(),
                command: command.iter().map(|&word| word.to_owned()).collect(),
                properties: BTreeMap::new(),
            }),
            ["properties", folder, rest @ ..] => {
                let mut halves = rest.splitn(2, |&word| word == "PROPERTIES");
                let (names, pairs) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
                for test in
                    tests.iter_mut().filter(|it| names.contains(&&*it.name) && it.folder == Path::new(folder))
                {
                    test.properties
                        .extend(pairs.chunks_exact(2).map(|it| (it[0].to_owned(), it[1].to_owned())));
                }
            }
            _ => {}
        }
    }
    Ok(tests)
}

impl Test {
    /// The file that it runs.
    pub fn executable(&self) -> PathBuf {
        resolved(&self.folder.join(self.command.first().map_or("", String::as_str)))
    }

    /// The error is why it is left out.
    pub fn run(&self, build: &Path) -> Result<Entry, String> {
        if self.is_set("DISABLED") {
            return Err("the test is disabled".to_owned());
        }
        let folder =
            resolved(&self.folder.join(self.properties.get("WORKING_DIRECTORY").map_or("", String::as_str)));
        if !folder.is_dir() {
            return Err(format!("its working folder {} does not exist; build it first", folder.display()));
        }
        let variables = self.list("ENVIRONMENT").filter_map(|it| it.split_once('='));
        let (passes, fails) =
            (self.pattern("PASS_REGULAR_EXPRESSION")?, self.pattern("FAIL_REGULAR_EXPRESSION")?);
        let will_fail = self.is_set("WILL_FAIL");
        let timeout = self.properties.get("TIMEOUT").and_then(|it| it.parse::<f64>().ok());
        Ok(Entry {
            name: self.name.clone(),
            environment: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            any_exit_status: will_fail || passes.is_some(),
            expected_pattern: passes.filter(|_| !will_fail),
            forbidden_pattern: fails.filter(|_| !will_fail),
            self_checking: true,
            // The limit is for the optimised program, and the unoptimised one runs too.
            time_limit: timeout.filter(|&seconds| seconds > 0.0).map(|it| (it * 10.0).min(MAX_SECONDS)),
            ..data::run_in(&folder, self.command.get(1..).unwrap_or_default(), build, &|_| false)
        })
    }

    fn list(&self, property: &str) -> impl Iterator<Item = &str> {
        self.properties
            .get(property)
            .into_iter()
            .flat_map(|value| value.split(';'))
            .filter(|it| !it.is_empty())
    }

    fn is_set(&self, property: &str) -> bool {
        self.list(property)
            .any(|value| ["1", "ON", "YES", "TRUE", "Y"].contains(&value.to_uppercase().as_str()))
    }

    /// One expression for all of the list.
    fn pattern(&self, property: &str) -> Result<Option<String>, String> {
        let alternatives = Vec::from_iter(self.list(property).map(translated));
        let pattern = (!alternatives.is_empty()).then(|| format!("(?s){}", alternatives.join("|")));
        match pattern.as_deref().map(regex::bytes::Regex::new) {
            Some(Err(_)) => {
                Err(format!("passmap cannot read its {property}; describe the test in a corpus.yaml"))
            }
            _ => Ok(pattern),
        }
    }
}

/// In CMake's regular expressions, braces are plain, and a backslash only takes a character's meaning away.
fn translated(pattern: &str) -> String {
    let (mut result, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => result += &regex::escape(&characters.next().unwrap_or('\\').to_string()),
            '{' | '}' => result.extend(['\\', character]),
            _ => result.push(character),
        }
    }
    result
}
