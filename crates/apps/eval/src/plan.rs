//! An experiment as its results' folder stores it. A plan is the same on every machine.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::names::digest;
use crate::suite::Kind;

/// One of `count` equal parts of a run. `index` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("write i/n with i from 1 to n, as in 1/4")]
pub struct InvalidShard;

impl FromStr for Shard {
    type Err = InvalidShard;

    fn from_str(written: &str) -> Result<Self, InvalidShard> {
        let (index, count) = written.split_once('/').ok_or(InvalidShard)?;
        let index = index.trim().parse().map_err(|_| InvalidShard)?;
        let count = count.trim().parse().map_err(|_| InvalidShard)?;
        if !(1..=count).contains(&index) {
            return Err(InvalidShard);
        }
        Ok(Self { index, count })
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Plan {
    pub version: u32,
    pub date: String,
    pub shard: Option<Shard>,
    /// Whether every trial has passed or failed, so that there is nothing to resume.
    pub is_finished: bool,
    pub suites: Vec<PlannedSuite>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedSuite {
    pub name: String,
    pub kind: Kind,
    /// The suite's file. The path counts from the project's root, if it is inside it.
    pub path: String,
    /// The name of the suite's folder among the results.
    pub folder: String,
    pub threshold: Option<f64>,
    pub runs: usize,
    pub variants: Vec<PlannedVariant>,
    pub cases: Vec<PlannedCase>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedVariant {
    pub name: String,
    pub model: String,
    pub harness: Option<String>,
    pub digest: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedCase {
    pub id: String,
    pub text: String,
    pub should_trigger: Option<bool>,
    pub is_model_written: bool,
    pub digest: String,
}

/// One trial, by its indexes in a plan.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TrialIndex {
    pub suite: usize,
    pub case: usize,
    pub run: usize,
    pub variant: usize,
}

impl Plan {
    /// The trials of this shard. Those that are compared with each other are adjacent and in one
    /// shard, so that a run that stops early leaves whole pairs.
    pub fn trials(&self) -> impl Iterator<Item = TrialIndex> + Send + '_ {
        self.first_variant_trials().flat_map(|first| {
            let variants = 0..self.suites[first.suite].variants.len();
            variants.map(move |variant| TrialIndex { variant, ..first })
        })
    }

    /// This shard's trials of each suite's first variant: suite by suite, and then run by run.
    pub fn first_variant_trials(&self) -> impl Iterator<Item = TrialIndex> + Send + '_ {
        let of_all_shards = self.suites.iter().enumerate().flat_map(|(suite, planned)| {
            (0..planned.runs).flat_map(move |run| {
                let cases = 0..planned.cases.len();
                cases.map(move |case| TrialIndex { suite, case, run, variant: 0 })
            })
        });
        let is_in_shard = |position: usize| {
            self.shard.is_none_or(|shard| position % shard.count + 1 == shard.index)
        };
        of_all_shards
            .enumerate()
            .filter(move |(position, _)| is_in_shard(*position))
            .map(|(_, index)| index)
    }

    /// The digest of all that a trial depends on. A stored trial counts only while it is the same.
    pub fn key(&self, index: TrialIndex) -> String {
        let suite = &self.suites[index.suite];
        digest([
            &suite.cases[index.case].digest,
            &suite.variants[index.variant].digest,
            &index.run.to_string(),
        ])
    }
}
