//! Rewrites the paths in the shell commands that passmap writes.

use passmap_support::shell::quote;

use super::is_relative;

/// Commands that change folder begin with this one, and reach the map's folder by its variable.
const REMEMBER_FOLDER: &str = "map=$PWD";
const FROM_FOLDER: &str = "\"$map\"/";

/// Flags that have a path joined on. The value of any other, such as a macro, may be mere text.
const PATH_FLAGS: [&str; 7] =
    ["-load=", "-load-pass-plugin=", "--ld-path=", "--sysroot=", "--gcc-toolchain=", "-I", "-L"];

/// Passes each path that is absolute, or relative to the map's folder, through `change`.
pub(super) fn rewrite(commands: &mut Vec<String>, change: impl Fn(&str) -> String) {
    commands.retain(|command| command != REMEMBER_FOLDER);
    let changes_folder = commands.iter().any(|command| pieces(command).any(|piece| piece == "cd"));
    for command in commands.iter_mut() {
        let rewritten =
            |piece: &str| word(piece, changes_folder, &change).unwrap_or_else(|| piece.to_owned());
        *command = pieces(command).map(rewritten).collect();
    }
    if commands.iter().any(|command| command.contains(FROM_FOLDER)) {
        commands.insert(0, REMEMBER_FOLDER.to_owned());
    }
}

/// `None` if the word stays as it is.
fn word(text: &str, changes_folder: bool, change: impl Fn(&str) -> String) -> Option<String> {
    let is_anchored = text.contains(FROM_FOLDER);
    let unanchored = text.replacen(FROM_FOLDER, "", 1);
    let [word] = <[String; 1]>::try_from(shell_words::split(&unanchored).ok()?).ok()?;
    let flag = PATH_FLAGS.into_iter().find(|flag| word.starts_with(flag)).unwrap_or_default();
    let path = &word[flag.len()..];
    let is_ours = path.starts_with('/') || is_relative(path) && (is_anchored || !changes_folder);
    // A word that the shell would expand does not come back from being quoted.
    let is_literal = || quote(&word) == unanchored || format!("{flag}{}", quote(path)) == unanchored;
    let new = (is_ours && is_literal()).then(|| change(path)).filter(|new| new != path)?;
    let anchor = if changes_folder && is_relative(&new) { FROM_FOLDER } else { "" };
    Some(format!("{flag}{anchor}{}", quote(&new)))
}

/// The words of a command with their quotes, and each character that stands between them.
fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (mut open, mut is_escaped) = (None, false);
        let ends_word = |c: char| {
            match (open, c) {
                _ if is_escaped => is_escaped = false,
                (None | Some('"'), '\\') => is_escaped = true,
                (None, '\'' | '"') => open = Some(c),
                (None, _) => return " \n();|&<>".contains(c),
                (Some(quote), _) => open = Some(quote).filter(|&quote| quote != c),
            }
            false
        };
        let piece;
        (piece, rest) = rest.split_at_checked(rest.find(ends_word).unwrap_or(rest.len()).max(1))?;
        Some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(absolute: &[&str], relative: &[&str]) {
        let mut commands = absolute.iter().map(|&command| command.to_owned()).collect();
        rewrite(&mut commands, |path| path.replace("/it's", ".."));
        assert_eq!(commands, relative);
        rewrite(&mut commands, |path| path.replace("..", "/it's"));
        assert_eq!(commands, absolute);
    }

    #[test]
    fn only_paths_change() {
        check(
            &[
                r"'/it'\''s/opt' -load='/it'\''s/a b.so' '-DA=/it'\''s' witnesses/a.ll < '/it'\''s/é.ll' | /bin/cat",
            ],
            &[r"../opt -load='../a b.so' '-DA=/it'\''s' witnesses/a.ll < ../é.ll | /bin/cat"],
        );
    }

    #[test]
    fn commands_that_change_folder_remember_the_map_s() {
        check(
            &[r#"cd "$(mktemp -d)""#, r"(cd '/it'\''s' && cc -I'/it'\''s/a b' ../a.c) > a.bc"],
            &["map=$PWD", r#"cd "$(mktemp -d)""#, r#"(cd "$map"/.. && cc -I"$map"/'../a b' ../a.c) > a.bc"#],
        );
    }
}
