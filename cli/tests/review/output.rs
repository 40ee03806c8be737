//! The forms of a review.

use crate::common::Scratch;
use crate::{passmap, planted, with_work};

#[test]
fn text_markdown_and_html_lead_with_the_pattern_and_show_its_diff() {
    let scratch = with_work();
    let command = format!("compare O3 O3 work.c --llvm 19 --no-measure {}", planted("drop-flag"));
    let text =
        passmap(&scratch, &format!("{command} --markdown r.md --html r.html --keep-ir ir")).exits(1).stdout;
    let first_screen = Vec::from_iter(text.lines().take(8)).join("\n");
    assert!(first_screen.contains("ChangePass") && first_screen.contains("add lost nsw"), "{text}");
    let markdown = scratch.read("r.md");
    assert!(markdown.contains("```diff\n") && markdown.contains("`add` lost `nsw`"), "{markdown}");
    assert_eq!(passmap(&scratch, &format!("{command} --format markdown")).stdout, markdown);
    assert!(scratch.read("r.html").contains("data-diff"));

    let kept = passmap(&scratch, "diff ir/baseline ir/candidate --stat").exits(1).stdout;
    assert!(kept.contains("@sum") && !kept.contains("@mask"), "{kept}");
}

#[test]
fn markdown_fits_a_comment_and_keeps_names_as_text() {
    let scratch = Scratch::new();
    let function = |name: String, intrinsic: String| {
        let (long, call) = ("long".repeat(60), "memory(none) nounwind willreturn");
        format!("define void @\"{name}{long}\"() {{\ncall void @llvm.{intrinsic}() {call}\nret void\n}}\n")
    };
    let alike =
        (0..150).map(|number| function(format!("<img src=x> | ``` @team {number}"), "donothing".to_owned()));
    // Each intrinsic gives a group of its own.
    let unlike = (0..150).map(|it| {
        function(format!("f{it}"), format!("tag{it}")) + &format!("declare void @llvm.tag{it}()\n")
    });
    scratch.write("many.ll", String::from_iter(alike.chain(unlike)));
    let markdown =
        passmap(&scratch, "compare none dce many.ll --llvm 19 --no-measure --format md").exits(1).stdout;
    assert!(markdown.len() <= 65_536 && markdown.contains("left out for length"), "{}", markdown.len());
    assert!(
        markdown.contains("The ten largest of 151 groups cover 53% of the places and no more, as"),
        "{markdown}"
    );
    assert!(markdown.contains("in ````<img src=x> | ``` @team"), "{markdown}");
}
