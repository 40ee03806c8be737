//! Shares the programs of one experiment out among machines.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;

use passmap_programs::Program;

/// One of several shares, written `I/N` with I from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    pub const MOST: u32 = 10_000;

    pub fn new(index: u32, count: u32) -> Option<Self> {
        (1 <= index && index <= count && count <= Self::MOST).then_some(Self { index, count })
    }

    pub fn index(self) -> u32 {
        self.index
    }

    pub fn count(self) -> u32 {
        self.count
    }

    /// This shard's programs. Every machine that has the same inputs makes the same choice.
    pub fn select(self, programs: &[Program]) -> Vec<Program> {
        let owners = owners(&programs.iter().map(|program| program.weight).collect::<Vec<_>>(), self.count);
        programs
            .iter()
            .zip(owners)
            .filter(|(_, owner)| *owner == self.index)
            .map(|(p, _)| p.clone())
            .collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard =
            |(index, count): (&str, &str)| Self::new(index.trim().parse().ok()?, count.trim().parse().ok()?);
        let help = || format!("expected I/N, such as 2/4, with I from 1 to N and N up to {}", Self::MOST);
        text.split_once('/').and_then(shard).ok_or_else(help)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Gives each item, from the heaviest down, to the shard that has least so far.
fn owners(weights: &[u64], count: u32) -> Vec<u32> {
    let mut loads: BinaryHeap<Reverse<(u64, u32)>> = (1..=count).map(|shard| Reverse((0, shard))).collect();
    let mut order: Vec<usize> = (0..weights.len()).collect();
    order.sort_by_key(|&item| Reverse(weights[item]));
    let mut owners = vec![0; weights.len()];
    for item in order {
        if let Some(mut least) = loads.peek_mut() {
            let Reverse((load, shard)) = &mut *least;
            *load += weights[item].max(1);
            owners[item] = *shard;
        }
    }
    owners
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_large_program_is_balanced_by_many_small_ones() {
        assert_eq!(owners(&[10, 10, 40, 10, 10], 2), [2, 2, 1, 2, 2]);
        assert_eq!(owners(&[0, 0], 3), [1, 2]);
    }

    #[test]
    fn shards_count_from_one() {
        assert_eq!(" 2 / 4".parse::<Shard>().unwrap().to_string(), "2/4");
        for text in ["0/4", "5/4", "2", "-1/4", "1/99999"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
