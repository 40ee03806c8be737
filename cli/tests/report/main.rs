//! `passmap report`, and its page in a real browser.

mod browser;
#[path = "../common/mod.rs"]
mod common;
mod maps;

use std::path::PathBuf;

use browser::{Browser, DOWN, ENTER, RIGHT};
use common::{Scratch, fixture};
use maps::{FORMULA, HOSTILE};
use serde_json::Value;

const PAGE: &str = "passmap-out/report/index.html";

/// Writes the report of a map, and returns a copy of its page that has nothing beside it.
fn page_of(scratch: &Scratch, map: &Value) -> PathBuf {
    scratch.write("passmap-out/map.json", map.to_string());
    scratch.passmap(&["report"]).exits(0);
    scratch.write("alone/page.html", scratch.read(PAGE))
}

#[test]
fn a_reader_explores_a_real_map() {
    let scratch = Scratch::new();
    let source = std::fs::read_to_string(fixture("report/loop.ll")).unwrap();
    scratch.write("loop.ll", source.replace("@walk", &format!("@\"{HOSTILE}\"")));
    let passes = "licm,simple-loop-unswitch<nontrivial>,simplifycfg";
    scratch.passmap(&["map", "loop.ll", "--llvm", "19", "--no-measure", "--passes", passes]).exits(0);
    let page = scratch.write("alone/page.html", scratch.read(PAGE));
    let browser = Browser::start();

    browser.open(&page, "");
    browser.expect(".findings li", "licm enables simple-loop-unswitch");
    browser.expect(".lead", "LLVM 19");
    browser.expect(".notice", "--no-measure");

    browser.press(&format!("/LICM{ENTER}"));
    browser.expect("h1", "licm loop pass");
    browser.expect(".partner", "simple-loop-unswitch");

    browser.click(".bar a[href='#/matrix']");
    browser.click(".heat a[aria-label^='licm enables simple-loop-unswitch']");
    browser.expect(".edges [aria-current]", "in 1 of 1 function");
    browser.expect("h2", HOSTILE);
    browser.expect(".diff td.inserted", "br i1");
    browser.expect(".commands pre", "-passes=");
    browser.expect(".commands pre", "'simple-loop-unswitch<nontrivial>' INPUT");
    let (link, witness) = (browser.eval("location.hash"), browser.texts(".diff td"));

    browser.open(&page, link.as_str().unwrap());
    assert_eq!(browser.texts(".diff td"), witness);
    browser.open(&page, "#/pair/licm/simple-loop-unswitch/enables");
    assert_eq!(browser.texts(".diff td"), witness);
    browser.open(&page, "#/pipeline/O3");
    browser.expect(".run .unit", "instcombine + simplifycfg");
    browser.open(&page, "#/pass/no-such-pass%");
    browser.expect("h1", "Not found");
    browser.finish();
}

#[test]
fn a_dense_map_opens_group_by_group_and_works_by_keyboard() {
    let scratch = Scratch::new();
    let page = page_of(&scratch, &maps::dense());
    let browser = Browser::start();
    browser.open(&page, "#/map");
    assert!(browser.texts(".node.group").is_empty() && browser.texts(".line").len() > 10);

    let corner = || browser.eval("document.querySelector('.node').getBoundingClientRect()");
    let before = corner();
    browser.drag([60, 170], [160, 200]);
    assert_eq!(corner()["x"].as_f64().map(f64::round), before["x"].as_f64().map(|x| (x + 100.0).round()));
    browser.press("+");
    assert!(corner()["width"].as_f64() > before["width"].as_f64());

    browser.click("#strength option[value=all]");
    browser.click(".node.group");
    browser.expect(".trail", "group of");
    browser.click("#focus");
    browser.press(&format!("pass-00{ENTER}"));
    browser.expect(".node.centre", "pass-00");
    browser.expect(".node.group", "more passes");
    browser.click("button[title='Save SVG']");
    assert!(browser.download("map-enables.svg").contains(">pass-00</text>"));

    browser.go("#/matrix/enables");
    browser.eval("document.querySelector('.heat a[tabindex=\"0\"]').focus()");
    browser.press(&format!("{RIGHT}{DOWN}{DOWN}"));
    let (cell, sentence) = (browser.eval("document.activeElement.id"), browser.texts(".status").remove(0));
    assert!(cell.as_str().unwrap().starts_with("cell-2-"), "{cell}");
    browser.press(ENTER);
    browser.expect(".edges [aria-current]", &sentence);
    browser.back();
    browser.expect(".status", &sentence);
    assert_eq!(browser.eval("document.activeElement.id"), cell);

    browser.go("#/matrix/requires");
    browser.expect(".notice", "passmap map --source DIR");
    browser.finish();
}

#[test]
fn names_stay_text_in_every_view_at_any_width() {
    let scratch = Scratch::new();
    let page = page_of(&scratch, &maps::everywhere(HOSTILE));
    let browser = Browser::start();
    browser.open(&page, "");
    let x = browser.eval(&format!("encodeURIComponent({})", Value::from(HOSTILE)));
    let views = "passes pass/X pass/X-analysis pipeline pipeline/X programs program/X audit failures map/enables \
                 map/requires?pass=X matrix/enables matrix/requires?pass=X pair/X/formula pair/X/formula/order_matters ";
    for width in [1400, 360] {
        browser.resize(width, 800);
        for view in views.split(' ') {
            browser.go(&format!("#/{}", view.replace('X', x.as_str().unwrap())));
            browser.expect("main", &HOSTILE[..30]);
            assert_eq!(browser.eval("document.querySelectorAll('img').length"), 0, "{view}");
            assert_eq!(
                browser.eval("document.documentElement.scrollWidth <= innerWidth"),
                true,
                "{view} at {width}"
            );
        }
    }
    browser.press("/onerror");
    browser.expect("[role=option]", HOSTILE);
    browser.press(ENTER);
    browser.expect("h1", HOSTILE);
    for chart in std::fs::read_dir(scratch.path("passmap-out/report/charts")).unwrap() {
        browser.open(&chart.unwrap().path(), "");
        browser.expect("svg text", &HOSTILE[..20]);
        assert_eq!(browser.eval("document.querySelectorAll('img, script, parsererror').length"), 0);
    }

    browser.open(&page, "#/passes");
    browser.click("th.number button");
    browser.click("th.number button");
    browser.expect("tbody tr:first-child", FORMULA);
    browser.click("[data-action=save-csv]");
    let csv = browser.download("passmap.csv");
    assert!(csv.lines().nth(1).unwrap().starts_with(r#""'=HYPERLINK(""x"",1)","'@SUM(A1)","1","#), "{csv}");
    browser.finish();
}

#[test]
fn a_document_draws_its_diffs() {
    let map: passmap_graph::model::Map = serde_json::from_value(maps::everywhere(HOSTILE)).unwrap();
    let mut document = passmap_reports::Document::new(HOSTILE);
    document.section(HOSTILE).sentence(HOSTILE).view(&map.witnesses[0].views[0]).commands(&[HOSTILE]);
    let scratch = Scratch::new();
    let browser = Browser::start();
    browser.open(&scratch.write("page.html", document.html()), "");
    assert_eq!(browser.texts(".diff .same"), [HOSTILE; 2]);
    browser.expect(".diff .before mark", "script");
    browser.click("[data-action=copy]");
    browser.expect("[data-action=copy]", "Copied");
    let paper = || browser.eval("getComputedStyle(document.body).backgroundColor");
    let before = paper();
    browser.click("#theme");
    assert_ne!(paper(), before);
    assert_eq!(browser.complaints(), Vec::<String>::new());

    // The checks of all these tests would notice an error and a request.
    browser.open(&scratch.write("bad.html", "<img src=missing.png><script>undefinedName</script>"), "");
    let complaints = browser.complaints().join("\n");
    assert!(complaints.contains("undefinedName") && complaints.contains("request for file:"), "{complaints}");
}

#[test]
fn the_report_is_written_again_without_charts_that_are_gone() {
    let scratch = Scratch::new();
    page_of(&scratch, &maps::everywhere("gvn"));
    let (stale, own) = ("passmap-out/report/charts/speedup-gvn.svg", "passmap-out/report/charts/mine.svg");
    assert!(scratch.read(stale).contains("gvn alone"));
    let mut charts = std::fs::read_dir(scratch.path("passmap-out/report/charts")).unwrap().flatten();
    assert!(charts.all(|chart| passmap_reports::is_chart_name(chart.file_name().to_str().unwrap())));
    scratch.write(own, "<svg/>");
    scratch.write("passmap-out/map.json", maps::everywhere("licm").to_string());
    assert_eq!(scratch.passmap(&["report", "--map", "passmap-out/map.json"]).exits(0).stdout.trim(), PAGE);
    assert!(!scratch.path(stale).exists() && scratch.path(own).exists());
}

#[test]
fn a_missing_or_damaged_map_is_refused() {
    let scratch = Scratch::new();
    scratch.passmap(&["report"]).refuses(&["passmap-out", "passmap map"]);
    page_of(&scratch, &maps::everywhere("gvn"));
    let page = scratch.read(PAGE);
    scratch.write("passmap-out/map.json", "{\"format_version\": 1, \"passes\": [");
    scratch.passmap(&["report"]).refuses(&["map.json"]);
    assert!(scratch.read(PAGE) == page);
}
