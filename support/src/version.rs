//! Checks the version of a YAML file before anything else in it, since a newer file may fail in any way.

use serde_yaml::Value;

#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct BadVersion {
    pub line: usize,
    pub reason: String,
}

/// Refuses a version above `newest` under any of `keys`, whatever their case. A file without one passes,
/// and so does one that is no YAML mapping: its own reader says what is wrong.
pub fn check_yaml(text: &str, keys: &[&str], newest: u32) -> Result<(), BadVersion> {
    let Ok(Value::Mapping(entries)) = serde_yaml::from_str(text) else { return Ok(()) };
    let is_wanted = |key: &&str| keys.contains(&key.trim().to_lowercase().replace(['-', ' '], "_").as_str());
    for (key, value) in
        entries.iter().filter_map(|(key, value)| Some((key.as_str().filter(is_wanted)?, value)))
    {
        let written = match value {
            Value::Null => continue,
            Value::String(text) => text.clone(),
            other => serde_yaml::to_string(other).unwrap_or_default(),
        };
        let reason = match written.trim().parse::<u64>() {
            Ok(found) if found <= newest.into() => continue,
            Ok(found) => {
                format!("it has {key} {found}, and this passmap reads up to {newest}; upgrade passmap")
            }
            Err(_) => format!("`{}` is no version of this format; write `{key}: {newest}`", written.trim()),
        };
        let line =
            text.lines().position(|line| line.trim_start_matches([' ', '"', '\'', '{']).starts_with(key));
        return Err(BadVersion { line: line.unwrap_or(0) + 1, reason });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_may_be_quoted_or_absent_but_not_newer() {
        let check = |text| check_yaml(text, &["version"], 1).map_err(|bad| format!("{}: {bad}", bad.line));
        for text in ["version: 1", "Version: ' 1'", "version:", "other: 9", "[not, a, mapping"] {
            assert_eq!(check(text), Ok(()), "{text}");
        }
        assert!(check("# version: 1\nversion: 2").unwrap_err().starts_with("2: it has version 2"));
        assert!(check("version: one").unwrap_err().ends_with("write `version: 1`"));
    }
}
