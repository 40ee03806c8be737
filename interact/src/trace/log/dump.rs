//! Cuts functions out of dumps, in a form that does not depend on the rest of the module.
//!
//! A dump numbers metadata and attribute groups by the whole module and does not define them, so a
//! change to one function renumbers the others. Here every node becomes `!0`, a function's own group is
//! replaced by the attributes that the comment above it lists, and a call's group is dropped.

use std::collections::BTreeSet;

/// A definition in a dump.
pub(in crate::trace) struct Cut<'a> {
    pub name: String,
    attributes: &'a str,
    text: &'a str,
}

/// The definitions in a dump of a module, an SCC or a function. A dump of a loop has none.
pub(in crate::trace) fn cut(dump: &str) -> impl Iterator<Item = Cut<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = match from {
            0 if dump.starts_with("define ") => 0,
            _ => from + dump[from..].find("\ndefine ")? + 1,
        };
        from = start + dump[start..].find("\n}\n")? + 2;
        let (above, text) = (dump[..start].lines().next_back(), &dump[start..from]);
        let attributes = above.and_then(|line| line.strip_prefix("; Function Attrs: ")).unwrap_or_default();
        Some(Cut { name: globals(text).next()?, attributes, text })
    })
}

impl Cut<'_> {
    pub fn portable(&self) -> String {
        let mut text = String::with_capacity(self.text.len());
        for (index, line) in self.text.lines().filter(|line| !is_debug_info(line)).enumerate() {
            push_line(&mut text, line, if index == 0 { self.attributes } else { "" });
        }
        text
    }
}

/// The names after each `@`, without quotes or escapes.
pub(in crate::trace) fn globals(text: &str) -> impl Iterator<Item = String> {
    text.match_indices('@').map(|(at, _)| {
        let rest = &text[at + 1..];
        match rest.strip_prefix('"') {
            Some(quoted) => unescape(quoted.split('"').next().unwrap_or(quoted)),
            None => rest.chars().take_while(|&c| c.is_ascii_alphanumeric() || "-$._".contains(c)).collect(),
        }
    })
}

pub(in crate::trace) fn mentioned(text: &str) -> BTreeSet<String> {
    globals(text).collect()
}

fn is_debug_info(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("#dbg_") || line.trim_start_matches("tail ").starts_with("call void @llvm.dbg.")
}

fn push_line(out: &mut String, line: &str, attributes: &str) {
    let mut rest = line;
    while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'"' | b';' | b'!' | b'#')) {
        out.push_str(&rest[..at]);
        let (mark, after) = rest[at..].split_at(1);
        let past_digits = after.trim_start_matches(|c: char| c.is_ascii_digit());
        rest = match mark {
            ";" => "",
            "\"" => {
                let end = after.find('"').map_or(after.len(), |end| end + 1);
                out.extend([mark, &after[..end]]);
                &after[end..]
            }
            _ if past_digits.len() == after.len() => {
                out.push_str(mark);
                after
            }
            "!" => {
                out.push_str("!0");
                past_digits
            }
            _ => {
                out.push_str(attributes);
                out.truncate(out.trim_end_matches(' ').len());
                past_digits
            }
        };
    }
    out.push_str(rest);
    out.truncate(out.trim_end_matches(' ').len());
    out.push('\n');
}

fn unescape(quoted: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = quoted;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = if code.is_some() { &escaped[2..] } else { escaped.strip_prefix('\\').unwrap_or(escaped) };
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn module_numbers_go_and_strings_stay() {
        let dump = "; Function Attrs: nounwind\ndefine void @\"a\\22b\"() #7 {\nentry:   ; preds = %x\n  \
                    call void asm \"#1; !2\", \"\"() #12, !srcloc !34\n    #dbg_value(i32 0, !5)\n  ret void\n}\n\
                    \ndefine void @g() {\n  ret void\n}\n";
        let cuts: Vec<Cut> = cut(dump).collect();
        assert_eq!(cuts.iter().map(|cut| cut.name.as_str()).collect::<Vec<_>>(), ["a\"b", "g"]);
        assert_eq!(
            cuts[0].portable(),
            "define void @\"a\\22b\"() nounwind {\nentry:\n  call void asm \"#1; !2\", \"\"(), !srcloc !0\n  ret void\n}\n"
        );
    }
}
