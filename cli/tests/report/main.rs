//! `passmap report`, and its page in real browsers.

mod audit;
mod browser;
#[path = "../common/mod.rs"]
mod common;
mod launch;
mod maps;
mod pages;

use std::path::PathBuf;

use common::Scratch;
use serde_json::Value;

const PAGE: &str = "passmap-out/report/index.html";

/// Writes the report of a map, and returns a copy of its page that has nothing beside it.
fn page_of(scratch: &Scratch, map: &Value) -> PathBuf {
    scratch.write("passmap-out/map.json", map.to_string());
    scratch.passmap(&["report"]).exits(0);
    scratch.write("alone/page.html", scratch.read(PAGE))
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
