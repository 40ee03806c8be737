//! Shell commands that build and run a program as its bench does.

use std::path::Path;

use passmap_llvm::EditedPipeline;
use passmap_programs::Content;
use passmap_support::shell::{quote, quote_path, shell_text};

use super::Setup;
use super::reference::unoptimised_compiler;
use crate::launcher::ENVIRONMENT;

impl Setup<'_> {
    /// They run the program unoptimised and, given a pipeline, after it; the last one shows the difference.
    pub(super) fn commands(&self, pipeline: Option<&EditedPipeline>) -> Vec<String> {
        let mut commands = vec![r#"cd "$(mktemp -d)""#.to_owned()];
        for (index, module) in self.modules.iter().enumerate() {
            let [bitcode, text] = ["bc", "ll"].map(|extension| format!("{index}.{extension}"));
            let [plain, optimised] = ["unoptimised", "optimised"].map(|side| format!("{index}.{side}.o"));
            commands.push(module.shell_text(&bitcode));
            commands.push(shell_text(unoptimised_compiler(self.meter).args([&bitcode, "-o", &plain])));
            if let Some(pipeline) = pipeline {
                commands.push(self.meter.front.opt().shell_text_with_flags(
                    pipeline.text(),
                    pipeline.flags(),
                    &bitcode,
                    &text,
                ));
                commands.push(shell_text(self.meter.codegen.command().args([&text, "-o", &optimised])));
            }
        }
        let keeps_stderr = pipeline.is_some() && !self.program.run.ignores_stderr;
        commands.extend(self.link_and_run("unoptimised", keeps_stderr));
        match pipeline {
            Some(_) => {
                commands.extend(self.link_and_run("optimised", keeps_stderr));
                commands.push("diff -r unoptimised.run optimised.run".to_owned());
            }
            None => commands.push("cat unoptimised.run/passmap-output".to_owned()),
        }
        commands
    }

    fn link_and_run(&self, side: &str, keeps_stderr: bool) -> Vec<String> {
        let run = &self.program.run;
        let objects: Vec<String> = (0..self.modules.len()).map(|index| format!("{index}.{side}.o")).collect();
        let folder = Path::new(side).with_extension("run");
        let mut commands = vec![shell_text(&self.meter.linker.command(&self.linking, &objects, side))];
        let parents = run.data.keys().filter_map(|place| Some(quote_path(folder.join(place).parent()?)));
        let folders: std::collections::BTreeSet<String> = parents.chain([quote_path(&folder)]).collect();
        commands.push(format!("mkdir -p {}", Vec::from_iter(folders).join(" ")));
        commands.extend(
            run.data
                .iter()
                .map(|(to, from)| format!("cp {} {}", quote_path(from), quote_path(&folder.join(to)))),
        );
        let feed = run.stdin.as_ref().map_or("true".to_owned(), Content::shell_text);
        let variables =
            ENVIRONMENT.into_iter().chain(run.environment.iter().map(|(name, value)| (&**name, &**value)));
        let variables: Vec<String> =
            variables.map(|(name, value)| format!("{}={}", quote(name), quote(value))).collect();
        let arguments: String =
            run.arguments.iter().map(|argument| format!(" {}", quote(argument))).collect();
        let seconds = run.time_limit.unwrap_or(super::DEFAULT_TIME_LIMIT).as_secs_f64();
        let errors = if keeps_stderr { format!(" 2> {side}.run/passmap-errors") } else { String::new() };
        commands.push(format!(
            r#"(cd {side}.run; set +e; {feed} | timeout {seconds} env -i {} ../{side}{arguments}; echo "exit status $?") > {side}.run/passmap-output{errors}"#,
            variables.join(" ")
        ));
        commands
    }
}
