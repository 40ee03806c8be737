//! Finds what a misspelt name meant.

/// The candidate nearest to `name`, if one is near enough to be what the user meant.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = name.chars().count().div_ceil(3);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&name, &lower);
            // `unswitch` is far from `simple-loop-unswitch` by edits, yet plainly means it.
            let rank = if name.len() >= 4 && lower.contains(&name) { distance.min(2) } else { distance };
            (rank <= allowed).then_some((rank, distance, candidate))
        })
        .min()
        .map(|(_, _, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::suggest;

    #[test]
    fn finds_typos_case_and_parts() {
        let names = ["licm", "lnicm", "gvn", "instcombine", "simple-loop-unswitch"];
        assert_eq!(suggest("lcim", names), Some("licm"));
        assert_eq!(suggest("InstCombine", names), Some("instcombine"));
        assert_eq!(suggest("loop-unswitch", names), Some("simple-loop-unswitch"));
        assert_eq!(suggest("teapot", names), None);
    }
}
