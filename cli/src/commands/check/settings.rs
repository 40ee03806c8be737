//! Reads limits and expectations from the `check:` section of the settings file.

use anyhow::{Context, bail};
use passmap_graph::check::Settings;
use serde_yaml::Value;

/// `command` has the flags that the section may also hold.
pub fn read(command: &clap::Command) -> anyhow::Result<Settings> {
    #[derive(Default, serde::Deserialize)]
    struct File {
        check: Option<Settings>,
    }
    let Some(file) = crate::settings::current() else { return Ok(Settings::default()) };
    let place = || file.path.display().to_string();
    refuse_unknown_keys(file, command)?;
    // Read from the text, so that an error has its line.
    let parsed: Option<File> = serde_yaml::from_str(&file.text).with_context(place)?;
    let settings = parsed.unwrap_or_default().check.unwrap_or_default();
    for expectation in &settings.expect {
        expectation.validate().with_context(place)?;
    }
    Ok(settings)
}

/// The section also holds flags, so serde lets every key pass; a misspelt `limits` must not.
fn refuse_unknown_keys(file: &crate::settings::Settings, command: &clap::Command) -> anyhow::Result<()> {
    let flags: Vec<_> = command.get_arguments().filter_map(clap::Arg::get_long).collect();
    let is_flag = |key: &str| {
        let key = key.trim_start_matches('-').to_lowercase().replace(['_', ' '], "-");
        flags.iter().any(|flag| *flag == key || key.strip_suffix('s') == Some(flag))
    };
    let document: Value = serde_yaml::from_str(&file.text)?;
    let keys = |value: &Value| -> Vec<String> {
        value
            .as_mapping()
            .into_iter()
            .flatten()
            .filter_map(|(key, _)| key.as_str().map(str::to_owned))
            .collect()
    };
    let sections =
        keys(&document).into_iter().filter(|key| key != "check" && key.eq_ignore_ascii_case("check"));
    let entries = keys(&document["check"])
        .into_iter()
        .filter(|key| !Settings::KEYS.contains(&key.as_str()) && !is_flag(key));
    if let Some(key) = sections.chain(entries).next() {
        let line = file
            .text
            .lines()
            .position(|line| line.trim_start().starts_with(&key))
            .map_or(1, |index| index + 1);
        let known = Settings::KEYS.into_iter().chain(["check"]).chain(flags.iter().copied());
        let cure = match passmap_support::suggest(&key.to_lowercase(), known) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("`check` holds its flags, and {}", Settings::KEYS.join(", ")),
        };
        bail!("{}:{line}: there is no setting `{key}`; {cure}", file.path.display());
    }
    Ok(())
}
