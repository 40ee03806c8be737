//! Documents, and the pages made of them.

mod common;

use passmap_map::check::{self, Divergence, Evidence, Tracer};
use passmap_map::model::{Map, Relation, View, Witness};
use passmap_reports::{Cell, Document, check_page};

use common::{HOSTILE, interaction, pass};

struct Untraced;

impl Tracer for Untraced {
    fn divergences(&self, _: &str) -> Vec<Divergence> {
        Vec::new()
    }

    fn witness(&self, _: &str, _: &Divergence) -> Option<Evidence> {
        None
    }
}

fn checked(baseline: &Map, candidate: &Map) -> String {
    check_page(
        &check::Comparison::new(baseline, candidate, check::Settings::default(), &[]).unwrap().run(&Untraced),
    )
}

#[test]
fn a_check_shows_a_lost_edge_with_its_witness() {
    let mut candidate = Map { passes: vec![pass(HOSTILE, false), pass("unswitch", false)], ..Map::default() };
    candidate.provenance.stages.interact = true;
    let mut baseline = candidate.clone();
    baseline.interactions.push(interaction(
        Relation::Enables,
        &candidate.passes[0],
        &candidate.passes[1],
        40,
    ));
    baseline.interactions[0].witness = Some("w".into());
    let views = vec![View { title: "unswitch alone".into(), ..View::default() }];
    baseline.witnesses.push(Witness {
        id: "w".into(),
        commands: vec!["opt w.ll".into()],
        views,
        ..Witness::default()
    });

    let page = checked(&baseline, &candidate);
    for part in [r#"class="notice bad">1 regression"#, "&lt;img src=x", "unswitch alone", "opt w.ll</pre>"] {
        assert!(page.contains(part), "no {part}");
    }
    assert!(!page.contains("<img"));
    assert!(checked(&baseline, &baseline).contains(r#"class="notice good">No finding"#));
}

#[test]
fn what_is_empty_is_left_out() {
    let mut page = Document::new("title");
    page.folded("details", |page| {
        page.list([""; 0]).table(&["column"], Vec::<Vec<Cell>>::new()).commands(&[""; 0]);
    });
    assert_eq!(page.html(), Document::new("title").html());
}

#[test]
fn sections_with_one_title_have_links_of_their_own() {
    let page = Document::new("title").section("lua/lvm.c").section("lua lvm c").html();
    for anchor in ["section-lua-lvm-c", "section-lua-lvm-c_"] {
        assert!(page.contains(&format!("href=\"#{anchor}\"")) && page.contains(&format!("id=\"{anchor}\"")));
    }
}
