// Searches a made-up log with regular expressions, and takes what it finds to JSON and back.
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::fmt::Write;

#[derive(Debug, Deserialize, PartialEq, Serialize)]
struct Request {
    user: String,
    path: Vec<String>,
    status: u16,
    seconds: f64,
}

fn log(lines: u64) -> String {
    let words = ["index", "café", "search", "images", "Ärger", "api", "v2"];
    let mut text = String::new();
    for line in 0..lines {
        let mixed = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
        let word = |shift: u32| words[(mixed >> shift) as usize % words.len()];
        let (user, status, eighths) = (mixed % 997, 200 + mixed % 4 * 100, mixed % 64);
        writeln!(text, "user{user}@example.org GET /{}/{} {status} {:.3}s", word(3), word(9), eighths as f64 / 8.0).unwrap();
    }
    text
}

pub fn run(rounds: u32) -> usize {
    let text = log(5000);
    let mut total = 0;
    for _ in 0..rounds {
        let line = Regex::new(r"(?m)^([a-z0-9]+)@\S+ GET /(\S+) ([0-9]{3}) ([0-9.]+)s$").unwrap();
        let requests: Vec<Request> = line
            .captures_iter(&text)
            .map(|found| Request {
                user: found[1].to_owned(),
                path: found[2].split('/').map(str::to_owned).collect(),
                status: found[3].parse().unwrap(),
                seconds: found[4].parse().unwrap(),
            })
            .collect();
        let json = serde_json::to_string(&requests).unwrap();
        assert_eq!(serde_json::from_str::<Vec<Request>>(&json).unwrap(), requests);
        let tree: serde_json::Value = serde_json::from_str(&json).unwrap();
        let pretty = serde_json::to_string_pretty(&tree).unwrap();
        total += Regex::new(r"\p{Lu}\w+|[45]00").unwrap().find_iter(&pretty).count();
    }
    total
}
