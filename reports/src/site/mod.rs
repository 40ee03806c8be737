//! The report of a map.

use passmap_graph::findings::findings;
use passmap_graph::model::Map;

use crate::Document;

/// One file of a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Relative to the report's folder, with `/` between its parts.
    pub path: String,
    pub content: String,
}

/// The files of a map's report. The first is `index.html`, which needs none of the others.
pub fn report(map: &Map) -> Vec<File> {
    let mut page = Document::new("Pass map");
    for topic in findings(map).chunk_by(|a, b| a.topic == b.topic) {
        page.section(topic[0].topic.title()).list(topic.iter().map(ToString::to_string));
    }
    vec![File { path: "index.html".to_owned(), content: page.html() }]
}
