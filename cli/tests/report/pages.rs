//! The pages, each test in Chromium and in Firefox.

use crate::browser::{Browser, DOWN, END, ENTER, ESCAPE, LEFT, RIGHT, TAB, UP};
use crate::common::{Scratch, fixture};
use crate::launch::Engine;
use crate::maps::{self, FORMULA, HOSTILE};
use crate::{PAGE, page_of};
use serde_json::{Value, json};

macro_rules! in_each_browser {
    ($($test:ident,)*) => {
        mod chromium { $(#[test] fn $test() { super::$test(super::Engine::Chromium) })* }
        mod firefox { $(#[test] fn $test() { super::$test(super::Engine::Firefox) })* }
    };
}

in_each_browser! {
    a_reader_explores_a_real_map,
    a_dense_map_opens_group_by_group_and_works_by_keyboard,
    names_stay_text_in_every_view_at_any_width,
    a_document_draws_its_diffs,
}

fn a_reader_explores_a_real_map(engine: Engine) {
    let scratch = Scratch::new();
    let source = std::fs::read_to_string(fixture("report/loop.ll")).unwrap();
    scratch.write("loop.ll", source.replace("@walk", &format!("@\"{HOSTILE}\"")));
    let passes = "licm,simple-loop-unswitch<nontrivial>,simplifycfg,sroa";
    scratch.passmap(&["map", "loop.ll", "--llvm", "19", "--no-measure", "--passes", passes]).exits(0);
    let page = scratch.write("alone/page.html", scratch.read(PAGE));
    let browser = Browser::start(engine);

    browser.open(&page, "");
    browser.expect("h1", "Pipeline O3");
    browser.expect("[data-step='40']", "licm<no-allowspeculation>");
    let middle = |of: &str| {
        let found = browser.eval(&format!("document.querySelector(\"{of}\").getBoundingClientRect()"));
        found["y"].as_f64().unwrap() + found["height"].as_f64().unwrap() / 2.0
    };
    let end = browser.eval("document.querySelector('.arcs .feeds').dataset.ends.split(' ')[1]");
    let row = format!("[data-step='{}']", end.as_str().unwrap());
    assert!((middle(".arcs .feeds .head") - middle(&row)).abs() < 1.0, "an arc ends beside its step");
    browser.click(".arcs .feeds .head");
    browser.expect("h1", " feeds ");
    browser.expect(".commands pre", "-opt-bisect-limit=");
    browser.expect("h2", HOSTILE);
    browser.click("h1 a");
    browser.expect(".commands pre", "--llvm=19 --candidate-edit=skip:");

    browser.click(".bar a[href='#/overview']");
    browser.expect(".findings li", "licm enables simple-loop-unswitch");
    browser.expect(".lead", "LLVM 19");
    browser.expect(".notice", "--no-measure");
    browser.expect(".definition", "An edit is one instruction");

    browser.press(&format!("/function:sroa{ENTER}"));
    browser.expect(".notice", "This pass is in the base pipeline");

    browser.press(&format!("/LICM{ENTER}"));
    browser.expect("h1", "licm loop pass");
    browser.expect(".partner", "simple-loop-unswitch");
    assert!(!browser.texts("main")[0].contains("in the base"));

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
    browser.open(&page, "#/pipeline/O2");
    browser.expect(".run .unit", "instcombine + simplifycfg");
    browser.open(&page, "#/pass/no-such-pass%");
    browser.expect("h1", "Not found");
    browser.finish();
}

fn a_dense_map_opens_group_by_group_and_works_by_keyboard(engine: Engine) {
    let scratch = Scratch::new();
    let page = page_of(&scratch, &maps::dense());
    let browser = Browser::start(engine);
    browser.open(&page, "#/map");
    assert!(browser.texts(".node.group").is_empty() && browser.texts(".line").len() > 10);

    let corner = || browser.eval("document.querySelector('.node').getBoundingClientRect()");
    let before = corner();
    browser.drag([60, 170], [160, 200]);
    assert_eq!(corner()["x"].as_f64().map(f64::round), before["x"].as_f64().map(|x| (x + 100.0).round()));
    browser.press("+");
    assert!(corner()["width"].as_f64() > before["width"].as_f64());

    browser.press("+");
    let zoomed = corner();

    // Tab goes from the map to its first pass, and on until it meets an edge.
    browser.eval("document.querySelector('.diagram').focus()");
    let reached = (0..50).find(|_| {
        browser.press(TAB);
        browser.eval("document.activeElement.matches('.line')") == true
    });
    assert!(reached.is_some_and(|presses| presses > 0));
    let (edge, panned) = (browser.texts(".caption").remove(0), corner());
    assert!(edge.contains(" enables ") && panned["width"] == zoomed["width"], "{edge}");
    browser.press(ENTER);
    browser.expect(".edges [aria-current]", &edge);
    browser.back();
    assert_eq!((browser.texts(".caption").remove(0), corner()), (edge, panned.clone()));
    browser.reload();
    assert_eq!(corner(), panned);
    browser.press(ESCAPE);
    assert_eq!(browser.eval("document.activeElement.title"), "Zoom out");

    browser.eval("document.querySelector('#strength').focus()");
    browser.press(END);
    browser.click(".node.group");
    browser.expect(".trail", "group of");
    browser.click("#focus");
    browser.press(&format!("pass-00{ENTER}"));
    browser.expect(".node.centre", "pass-00");
    browser.expect(".node.group", "more passes");
    browser.click("button[title='Save SVG']");
    assert!(browser.download("map-enables-pass-00.svg").contains(">pass-00</text>"));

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

    // In a narrow window, the headings and the status line lie over the cells.
    browser.resize(600, 500);
    for key in [DOWN, RIGHT, UP, LEFT] {
        browser.press(&key.repeat(19));
        let corners = "(cell => (box => [[box.left + 1, box.top + 1], [box.right - 2, box.bottom - 2]]
            .map(point => document.elementFromPoint(...point) === cell))(cell.getBoundingClientRect()))";
        assert_eq!(
            browser.eval(&format!("{corners}(document.activeElement)")),
            json!([true, true]),
            "{key:?}"
        );
    }
    browser.go("#/matrix/enables?value=edits");
    browser.click(".controls > button");
    assert!(browser.download("matrix-enables-edits.svg").contains(">edits, over all functions</text>"));

    browser.go("#/matrix/requires");
    browser.expect(".notice", "passmap map --source DIR");
    browser.finish();
}

fn names_stay_text_in_every_view_at_any_width(engine: Engine) {
    let scratch = Scratch::new();
    let edit = json!({"edit": HOSTILE, "explanation": HOSTILE, "diff": {"rows": [["-", HOSTILE, ""]]}});
    let place = json!({"pass": HOSTILE, "edits": [{"edit": HOSTILE, "description": HOSTILE, "better": 1, "changed": 1}]});
    let why = json!({"functions": [{"name": HOSTILE, "edits": [edit]}]});
    scratch.write(
        "passmap-out/repairs.json",
        json!({"format_version": 1, "why": why, "place": [place]}).to_string(),
    );
    let page = page_of(&scratch, &maps::everywhere(HOSTILE));
    let browser = Browser::start(engine);
    browser.open(&page, "");
    let x = browser.eval(&format!("encodeURIComponent({})", Value::from(HOSTILE)));
    let views = "overview step/X/0 step/X/0/starves/0 passes pass/X pass/X-analysis pipeline pipeline/X programs program/X audit audit/X failures repairs map/enables \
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
    browser.go(&format!("#/pair/{}/formula", x.as_str().unwrap()));
    assert_eq!(browser.texts(".diff .noted + tr .note"), [HOSTILE]);
    assert_eq!(browser.texts(".diff .noted .after"), [HOSTILE]);
    browser.expect(".marks", "an edit that this edge is about");
    let labels = "[...document.querySelectorAll('.diff .moved')].map(cell => getComputedStyle(cell, '::after').content)";
    assert_eq!(browser.eval(labels), json!(["\"moved away\"", "\"moved here\""]));
    browser.click(".bar a[href='#/repairs']");
    assert_eq!(browser.texts(".diff .deleted"), [HOSTILE]);
    browser.go("#/audit");
    assert_eq!(
        browser.eval("[...document.querySelectorAll('th:not(:last-child)')].every(th => th.offsetHeight)"),
        true
    );
    browser.click(".sentence .witness");
    browser.expect(".diff", HOSTILE);
    browser.go("#/matrix/requires");
    browser.click(".controls > button");
    let picture =
        scratch.write("passmap-out/report/charts/saved.svg", browser.download("matrix-requires.svg"));
    assert!(std::fs::read_to_string(picture).unwrap().contains(">d</text>"));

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
    browser.click("tbody a");
    browser.expect("h1", FORMULA);
    browser.back();
    assert!(browser.texts("tbody tr")[0].contains(FORMULA));
    browser.click("[data-action=save-csv]");
    browser.click(".table ~ .table [data-action=save-csv]");
    assert!(browser.download("passes-analyses.csv").contains("required by"));
    let csv = browser.download("passes.csv");
    assert!(csv.lines().nth(1).unwrap().starts_with(r#""'=HYPERLINK(""x"",1)","'@SUM(A1)","1","#), "{csv}");
    browser.finish();
}

fn a_document_draws_its_diffs(engine: Engine) {
    let map: passmap_map::model::Map = serde_json::from_value(maps::everywhere(HOSTILE)).unwrap();
    let mut document = passmap_reports::Document::new(HOSTILE);
    document.section(HOSTILE).sentence(HOSTILE).view(&map.witnesses[0].views[0]).commands(&[HOSTILE]);
    let scratch = Scratch::new();
    let browser = Browser::start(engine);
    browser.open(&scratch.write("page.html", document.html()), "");
    assert_eq!(browser.texts(".diff .same"), [HOSTILE; 2]);
    browser.expect(".diff .before mark", "script");
    browser.click("[data-action=copy]");
    browser.expect("[data-action=copy]", "Copied");
    let paper = || browser.eval("getComputedStyle(document.body).backgroundColor");
    let before = paper();
    browser.click("#theme");
    assert_ne!(paper(), before);
    browser.reload();
    assert_ne!(paper(), before);
    assert_eq!(browser.complaints(), Vec::<String>::new());

    // The checks of all these tests would notice an error and a request.
    browser.open(&scratch.write("bad.html", "<img src=missing.png><script>undefinedName</script>"), "");
    let complaints = browser.complaints().join("\n");
    assert!(complaints.contains("undefinedName") && complaints.contains("request for file:"), "{complaints}");
}
