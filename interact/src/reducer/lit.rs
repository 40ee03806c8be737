//! Writes a test for lit and FileCheck, in the manner of those in LLVM's `PhaseOrdering` folder.

use std::collections::BTreeMap;

use passmap_support::shell::quote;
use passmap_support::words::printable;

const ATTRIBUTES: &str = "; Function Attrs: ";

/// One run of `opt` on the test.
pub struct Invocation<'a> {
    pub prefix: &'a str,
    pub flags: &'a [String],
    pub pipeline: &'a str,
    /// The function as `opt` then prints it.
    pub printed: &'a str,
    /// Whether the ends of lines count, and all of the header, with the comment that lists its attributes.
    pub is_strict: bool,
}

/// `spelling` is the function's name as the IR has it, with its `@`.
pub fn test(module: &str, spelling: &str, comment: &[String], runs: &[Invocation]) -> String {
    let mut lines = Vec::from_iter(runs.iter().map(run_line));
    lines.extend(required_target(module).map(|target| format!("; REQUIRES: {target}-registered-target")));
    lines.push(String::new());
    lines.extend(comment.iter().map(|line| format!("; {}", inert(line))));
    lines.push(String::new());
    for line in module.lines().skip_while(|line| line.is_empty()) {
        lines.push(line.to_owned());
        if is_header(line, spelling) {
            lines.extend(runs.iter().flat_map(|run| checks(run, spelling)));
        }
    }
    lines.join("\n") + "\n"
}

/// The lines of one function in a printed module.
pub fn definition(module: &str, spelling: &str) -> String {
    let mut lines = module.lines().skip_while(|line| !is_header(line, spelling));
    lines.by_ref().take_while(|line| *line != "}").chain(["}"]).flat_map(|line| [line, "\n"]).collect()
}

/// As [`definition`], after the comment that lists its attributes, if it has one.
pub fn definition_with_attributes(module: &str, spelling: &str) -> String {
    let above = module.lines().take_while(|line| !is_header(line, spelling)).last();
    let comment = above.filter(|line| line.starts_with(ATTRIBUTES)).map(|line| format!("{line}\n"));
    comment.unwrap_or_default() + &definition(module, spelling)
}

/// Whether the checks for one run would fail on the other's output, whatever the values are called.
pub fn tell_apart(runs: &[Invocation; 2], spelling: &str) -> bool {
    let [first, second] = runs.each_ref().map(|run| {
        let mut numbers = BTreeMap::new();
        let text = checks(&Invocation { prefix: "", ..*run }, spelling).join("\n");
        let numbered = |part: &str| {
            let (name, rest) = part.split_at(part.find([':', ']']).unwrap_or(0));
            let next = numbers.len();
            format!("{}{rest}", numbers.entry(name.to_owned()).or_insert(next))
        };
        Vec::from_iter(text.split("[[").map(numbered))
    });
    // Without strictness, a check also matches a line that goes on.
    let is_within = |short: &[String], long: &[String]| {
        let [short, long] = [short, long].map(|parts| parts.join("[["));
        short.lines().count() == long.lines().count()
            && short.lines().zip(long.lines()).all(|(a, b)| b.starts_with(a))
    };
    !is_within(&first, &second) && !is_within(&second, &first)
}

fn is_header(line: &str, spelling: &str) -> bool {
    line.starts_with("define ") && line.contains(&format!("{spelling}("))
}

/// A colon after capitals could make a directive of a comment.
fn inert(comment: &str) -> String {
    let part = |part: &str| match part.strip_suffix(':') {
        Some(word) if word.ends_with(|c: char| c.is_ascii_uppercase()) => format!("{word} :"),
        _ => part.to_owned(),
    };
    printable(comment).split_inclusive(':').map(part).collect()
}

fn run_line(run: &Invocation) -> String {
    let flags: String = run.flags.iter().map(|flag| format!("{} ", quote(flag))).collect();
    let prefix =
        if run.prefix == "CHECK" { String::new() } else { format!(" --check-prefix={}", run.prefix) };
    let opt = format!("opt {flags}-passes={} -S", quote(run.pipeline)).replace('%', "%%");
    format!("; RUN: {opt} < %s | FileCheck %s{prefix}")
}

fn required_target(module: &str) -> Option<&'static str> {
    const TARGETS: [(&str, &str); 9] = [
        ("x86", "x86"),
        ("i686", "x86"),
        ("aarch64", "aarch64"),
        ("arm64", "aarch64"),
        ("arm", "arm"),
        ("riscv", "riscv"),
        ("powerpc", "powerpc"),
        ("s390x", "systemz"),
        ("wasm", "webassembly"),
    ];
    let triple = module.lines().find_map(|line| line.strip_prefix("target triple = \""))?;
    TARGETS.into_iter().find(|(start, _)| triple.starts_with(start)).map(|(_, target)| target)
}

fn checks(run: &Invocation, spelling: &str) -> Vec<String> {
    let (prefix, mut variables, mut follows) = (run.prefix, BTreeMap::new(), true);
    let mut printed = run.printed.lines().peekable();
    let attributes = printed.next_if(|line| line.starts_with(ATTRIBUTES)).filter(|_| run.is_strict);
    let mut lines =
        Vec::from_iter(attributes.map(|line| format!("; {prefix}: {}{{{{$}}}}", literal(&line[2..]))));
    lines.push(match printed.next().filter(|_| run.is_strict) {
        Some(header) => format!("; {prefix}: {}", pattern(header, &mut variables)),
        None => format!("; {prefix}-LABEL: define {{{{.*}}}}{}(", literal(spelling)),
    });
    // A line that lacks a flag or metadata at its end must not pass for one that has it.
    let end = if run.is_strict { "{{$}}" } else { "" };
    for line in printed {
        let line = line.split("; preds = ").next().unwrap_or(line).trim_end();
        let directive = if std::mem::replace(&mut follows, !line.is_empty()) { "-NEXT:" } else { ":     " };
        let check = format!("; {prefix}{directive}  {}{end}", pattern(line, &mut variables));
        lines.extend((!line.is_empty()).then_some(check));
    }
    lines.push(";".to_owned());
    lines
}

/// Local values become variables, and the numbers of attributes and metadata match any.
fn pattern(line: &str, variables: &mut BTreeMap<String, String>) -> String {
    let (mut out, mut rest) = (String::new(), line);
    while let Some(at) = rest.find(['%', '#', '!', '"']) {
        let (sigil, after) = (&rest[at..=at], &rest[at + 1..]);
        let length = match sigil {
            "\"" => after.find('"').map_or(after.len(), |end| end + 1),
            "%" => {
                after.find(|c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c)).unwrap_or(after.len())
            }
            _ => after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()),
        };
        let (name, before) = (&after[..length], &rest[..at]);
        match sigil {
            _ if sigil == "\"" || name.is_empty() => out += &literal(&rest[..=at + length]),
            // FileCheck would read a third bracket as part of the variable.
            "%" if before.ends_with('[') => out += &format!("{}{{{{%[^ ,)]+}}}}", literal(before)),
            "%" => out += &(literal(before) + &variable(name, variables)),
            _ => out += &format!("{}{sigil}{{{{[0-9]+}}}}", literal(before)),
        }
        rest = &after[length..];
    }
    out + &literal(rest)
}

fn variable(name: &str, variables: &mut BTreeMap<String, String>) -> String {
    if let Some(known) = variables.get(name) {
        return format!("[[{known}]]");
    }
    let mut variable = name.to_ascii_uppercase().replace(['-', '$', '.'], "_");
    if variable.starts_with(|c: char| c.is_ascii_digit()) {
        variable.insert_str(0, "TMP");
    }
    while variables.values().any(|taken| *taken == variable) {
        variable.push('_');
    }
    variables.insert(name.to_owned(), variable.clone());
    format!("[[{variable}:%.*]]")
}

fn literal(text: &str) -> String {
    text.replace("{{", "{{\\{\\{}}").replace("[[", "{{\\[\\[}}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_variables_and_strings_stay_text() {
        let mut variables = BTreeMap::new();
        let mut check = |line, expected| assert_eq!(pattern(line, &mut variables), expected);
        check(
            "%a.b = add i32 %0, %0, !tbaa !5",
            "[[A_B:%.*]] = add i32 [[TMP0:%.*]], [[TMP0]], !tbaa !{{[0-9]+}}",
        );
        check(
            "%a_b = call i32 asm \"%x [[\"(i32 %a.b) #3",
            "[[A_B_:%.*]] = call i32 asm \"%x {{\\[\\[}}\"(i32 [[A_B]]) #{{[0-9]+}}",
        );
    }
}
