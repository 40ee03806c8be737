//! Writes commands as text that a POSIX shell runs, and that a terminal or a page can show.

use std::path::Path;
use std::process::Command;

/// The command as a line for a POSIX shell.
pub fn shell_text(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| quote(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
}

/// One word for a POSIX shell. Of `-flag=value`, only the value is quoted.
///
/// It holds no control character but for the newlines that end the word, which a shell would drop from
/// the output of `printf`.
pub fn quote(word: &str) -> String {
    let plain =
        |name: &str| name.starts_with('-') && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    match word.split_once('=') {
        Some((name, value)) if plain(name) => format!("{name}={}", quote_whole(value)),
        _ => quote_whole(word),
    }
}

/// A path as one word for a POSIX shell.
pub fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

fn quote_whole(word: &str) -> String {
    let (body, newlines) = word.split_at(word.trim_end_matches('\n').len());
    if !body.contains(char::is_control) {
        return shell_words::quote(word).into_owned();
    }
    // Dash has no `$'...'`.
    let mut format = String::new();
    for (at, character) in body.char_indices() {
        if character.is_control() || "\\%'!".contains(character) || at == 0 && character == '-' {
            format.extend(character.to_string().bytes().map(|byte| format!("\\{byte:03o}")));
        } else {
            format.push(character);
        }
    }
    let end = if newlines.is_empty() { String::new() } else { format!("'{newlines}'") };
    format!("\"$(printf '{format}')\"{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_words_reach_a_shell_intact() {
        let plain = ["-passes=loop(licm<a;b>)", "it's $HOME `x`", "-a=", "a b=c", "", "line\n"];
        let controls = ["--function=ctl\x01\x1b[31m", "-\x017%s\\n'\"`x`$y)!é\u{9b}", "a\nb\n\n", "\t"];
        for word in plain.into_iter().chain(controls) {
            let quoted = quote(word);
            assert!(!quoted.trim_end_matches(['\'', '\n']).contains(char::is_control), "{quoted:?}");
            for shell in ["sh", "bash"] {
                let output = Command::new(shell).args(["-c", &format!("printf %s {quoted}")]).output();
                assert_eq!(output.unwrap().stdout, word.as_bytes(), "{shell}: {quoted}");
            }
        }
    }
}
