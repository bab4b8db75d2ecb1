// Uses each crate of the graph that bench/builds.py times, and prints what they make of this file.
// With a number as its argument, it runs that many rounds of the workload instead.
mod workload;

use quote::ToTokens;
use rand::{rngs::StdRng, Rng, SeedableRng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Summary {
    items: usize,
    words: BTreeMap<String, usize>,
    largest: u64,
}

fn main() {
    if let Some(rounds) = std::env::args().nth(1) {
        return println!("{}", workload::run(rounds.parse().unwrap()));
    }
    let file = syn::parse_file(include_str!("main.rs")).unwrap();
    let text = file.to_token_stream().to_string();
    let mut words = BTreeMap::new();
    for found in regex::Regex::new(r"\b\p{Lu}\w+").unwrap().find_iter(&text) {
        *words.entry(found.as_str().to_owned()).or_default() += 1;
    }
    let largest = (0..1000).into_par_iter().map(|seed| StdRng::seed_from_u64(seed).gen()).max().unwrap();
    let summary = Summary { items: file.items.len(), words, largest };
    let json = serde_json::to_string(&summary).unwrap();
    assert_eq!(serde_json::from_str::<Summary>(&json).unwrap(), summary);
    println!("{json}");
}
