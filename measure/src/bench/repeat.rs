//! Shell commands that build and run a program as its bench does.

use std::borrow::Cow;
use std::path::Path;

use passmap_llvm::EditedPipeline;
use passmap_programs::Content;
use passmap_support::shell::{quote, quote_path, shell_text};

use super::setup::{DEFAULT_TIME_LIMIT, Setup, unoptimised_compiler};
use crate::launcher::{ENVIRONMENT, LIT_FOLDER};

impl Setup<'_> {
    /// They run the program unoptimised and, given a pipeline, after it; the last one shows the difference.
    pub(super) fn commands(&self, pipeline: Option<&EditedPipeline>) -> Vec<String> {
        let mut commands = vec![r#"cd "$(mktemp -d)""#.to_owned()];
        for (index, (_, module)) in self.modules.iter().enumerate() {
            let (bitcode, object) = (format!("{index}.bc"), format!("{index}.unoptimised.o"));
            commands.push(module.shell_text(&bitcode));
            commands.push(shell_text(unoptimised_compiler(self.meter).args([&bitcode, "-o", &object])));
        }
        let inputs = pipeline.and_then(|pipeline| self.inputs(pipeline).ok()).unwrap_or_default();
        for (pipeline, (index, module)) in pipeline.iter().cycle().zip(inputs.iter().enumerate()) {
            let [bitcode, text, object] = ["bc", "ll", "optimised.o"].map(|end| format!("{index}.{end}"));
            if let Cow::Owned(merged) = module {
                commands.push(merged.shell_text(&bitcode));
            }
            let opt = self.meter.front.opt();
            commands.push(opt.shell_text_with_flags(pipeline.text(), pipeline.flags(), &bitcode, &text));
            commands.push(shell_text(self.meter.codegen.command("obj").args([&text, "-o", &object])));
        }
        let keeps_stderr = pipeline.is_some() && !self.program.run.ignores_stderr;
        commands.extend(self.link_and_run("unoptimised", self.modules.len(), keeps_stderr));
        match pipeline {
            Some(_) => {
                commands.extend(self.link_and_run("optimised", inputs.len(), keeps_stderr));
                commands.push("diff -r unoptimised.run optimised.run".to_owned());
            }
            None => commands.push("cat unoptimised.run/passmap-output".to_owned()),
        }
        commands
    }

    fn link_and_run(&self, side: &str, modules: usize, keeps_stderr: bool) -> Vec<String> {
        let run = &self.program.run;
        let objects: Vec<String> = (0..modules).map(|index| format!("{index}.{side}.o")).collect();
        let folder = Path::new(side).with_extension("run");
        let mut commands = vec![shell_text(&self.meter.linker.command(&self.linking, &objects, side))];
        let parents = run.data.keys().filter_map(|place| Some(quote_path(folder.join(place).parent()?)));
        let innermost = if run.verify.is_some() { folder.join(LIT_FOLDER) } else { folder.clone() };
        let folders: std::collections::BTreeSet<String> = parents.chain([quote_path(&innermost)]).collect();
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
        let seconds = run.time_limit.unwrap_or(DEFAULT_TIME_LIMIT).as_secs_f64();
        let errors = if keeps_stderr { format!(" 2> {side}.run/passmap-errors") } else { String::new() };
        commands.push(format!(
            r#"(cd {side}.run; set +e; {feed} | timeout {seconds} env -i {} ../{side}{arguments}; echo "exit status $?") > {side}.run/passmap-output{errors}"#,
            variables.join(" ")
        ));
        commands
    }
}
