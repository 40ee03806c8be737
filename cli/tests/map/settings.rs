use crate::common::{Scratch, fixture};
use crate::{case, edges, saved};

#[test]
fn settings_of_version_1_are_defaults_that_flags_override() {
    let scratch = Scratch::new();
    let sample = std::fs::read_to_string(fixture("map/saved/passmap-1.yaml")).unwrap();
    let as_on_windows =
        format!("\u{feff}{}", sample.replace('\n', "\r\n").replace("no-measure: true", "No_Measure : yes"));
    scratch.write("project/passmap.yaml", as_on_windows);
    scratch.write("project/sum.ll", std::fs::read(case("repeated-sum.ll")).unwrap());
    scratch.passmap(&["map", "--config", "project/passmap.yaml"]).exits(0);
    let map = saved(&scratch, "project/maps/small");
    assert!(edges(&map).contains("gvn subsumes early-cse"));
    assert_eq!(map["provenance"]["opt_flags"][0], "-unroll-threshold=0");
    assert_eq!(map["provenance"]["stages"]["measure"], false);

    scratch.passmap(&["map", "--config=project/passmap.yaml", "--passes", "dce", "-o", "other"]).exits(0);
    assert_eq!(saved(&scratch, "other")["provenance"]["passes"], "dce");
}

#[test]
fn a_setting_without_a_value_keeps_the_default() {
    let scratch = Scratch::new();
    scratch.write("passmap.yaml", "diff:\n  format:\n  stat:\n");
    let file = case("repeated-sum.ll");
    assert_eq!(scratch.passmap(&["diff", &file, &file]).exits(0).stdout, "");
}

#[test]
fn bad_settings_name_their_line() {
    for (text, words) in [
        ("llvm: 19\nplugn: a.so\n", &["passmap.yaml:2", "did you mean `plugin`?"][..]),
        ("map:\n  base: none\n  timeout: soon\n", &["passmap.yaml:3", "`soon`"]),
        ("no-measure: perhaps\n", &["passmap.yaml:1", "true or false"]),
        ("version: 2\n", &["upgrade passmap"]),
        ("llvm: [19\n", &["not valid YAML", "line"]),
    ] {
        let scratch = Scratch::new();
        scratch.write("passmap.yaml", text);
        scratch.passmap(&["doctor"]).refuses(words);
    }
}

#[test]
fn completions_cover_the_commands() {
    let script = Scratch::new().passmap(&["completions", "bash"]).exits(0).stdout;
    assert!(script.contains("--opt-flag") && script.contains("merge"));
}
