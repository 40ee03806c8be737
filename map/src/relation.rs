//! The relations between two passes, with all that the graph and the reports need to know of each.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Enables,
    Undoes,
    Subsumes,
    Blocks,
    Conflicts,
    OrderMatters,
    IndependentOf,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RelationInfo {
    /// The edge's type in Cypher.
    pub name: &'static str,
    /// What the graph calls [`crate::model::Interaction::amount`].
    pub amount: Option<&'static str>,
    /// The edge's properties in the graph.
    pub properties: &'static [&'static str],
    /// What an edge from a to b means, for the schema.
    pub definition: &'static str,
    /// The same for a report: a title, a colon and a sentence.
    pub legend: &'static str,
    /// Headings for the partners of a pass at the edge's start and at its end; one if it has no direction.
    pub roles: &'static [&'static str],
    /// Its place in a report's lists and palette.
    pub rank: usize,
}

impl Relation {
    pub const ALL: [Self; 7] = [
        Self::Enables,
        Self::Undoes,
        Self::Subsumes,
        Self::Blocks,
        Self::Conflicts,
        Self::OrderMatters,
        Self::IndependentOf,
    ];

    pub const fn info(self) -> RelationInfo {
        const EDITS: &[&str] = &["edits", "functions", "of", "programs", "witness", "witness_function"];
        match self {
            Self::Enables => RelationInfo {
                name: "enables",
                amount: Some("edits"),
                properties: EDITS,
                definition: "b makes some edits only after a",
                legend: "A enables B: B makes edits after A that it does not make without it.",
                roles: &["Enables", "Is enabled by"],
                rank: 0,
            },
            Self::Undoes => RelationInfo {
                name: "undoes",
                amount: Some("edits"),
                properties: EDITS,
                definition: "a reverts edits of b",
                legend: "A undoes B: run after B, A reverts edits of B.",
                roles: &["Undoes", "Is undone by"],
                rank: 3,
            },
            Self::Subsumes => RelationInfo {
                name: "subsumes",
                amount: Some("edits"),
                properties: EDITS,
                definition: "b no longer makes some edits: a made them, or removed the code",
                legend: "A subsumes B: A makes B's edits itself, or removes their code.",
                roles: &["Subsumes", "Is subsumed by"],
                rank: 2,
            },
            Self::Blocks => RelationInfo {
                name: "blocks",
                amount: Some("edits"),
                properties: EDITS,
                definition: "b no longer makes some edits, though the code is still there",
                legend: "A blocks B: after A, B no longer makes edits, though their code is still there.",
                roles: &["Blocks", "Is blocked by"],
                rank: 1,
            },
            Self::Conflicts => RelationInfo {
                name: "conflicts",
                amount: Some("size"),
                properties: &["size", "functions", "of", "programs", "witness", "witness_function"],
                definition: "their edits collide; one edge for each pair",
                legend: "A conflicts with B: given the same code, they make edits that cannot both apply.",
                roles: &["Conflicts with"],
                rank: 4,
            },
            Self::OrderMatters => RelationInfo {
                name: "order_matters",
                amount: Some("distance"),
                properties: &[
                    "distance",
                    "functions",
                    "of",
                    "programs",
                    "better_first",
                    "witness",
                    "witness_function",
                ],
                definition: "the two orders are not equivalent; one edge for each pair",
                legend: "Order matters: A then B gives other code than B then A.",
                roles: &["Order matters with"],
                rank: 5,
            },
            Self::IndependentOf => RelationInfo {
                name: "independent_of",
                amount: None,
                properties: &["functions", "of", "programs"],
                definition: "they change the same functions and never interact; one edge for each pair",
                legend: "A is independent of B: they change the same functions, and never affect each other.",
                roles: &["Is independent of"],
                rank: 6,
            },
        }
    }

    /// All of them, as a report lists them.
    pub fn by_rank() -> impl Iterator<Item = Self> {
        let mut all = Self::ALL;
        all.sort_by_key(|relation| relation.info().rank);
        all.into_iter()
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn amount_name(self) -> Option<&'static str> {
        self.info().amount
    }

    pub fn is_symmetric(self) -> bool {
        self.info().roles.len() == 1
    }
}
