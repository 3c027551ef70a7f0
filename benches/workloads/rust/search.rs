//! Searches made-up text with regular expressions on two threads, passes the counts through JSON, and
//! catches a panic.

use std::sync::atomic::{AtomicUsize, Ordering};

use indexmap::IndexMap;

static DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        DROPPED.fetch_add(1, Ordering::SeqCst);
    }
}

fn descend(depth: usize, list: &[usize]) -> usize {
    let _guard = Counted;
    if depth == 0 { list[list.len()..][0] } else { std::hint::black_box(descend(depth - 1, list)) + 1 }
}

fn sample(words: usize) -> String {
    let mut state = 1u64;
    let word = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let number = (((state >> 40) % 40000) >> (state >> 61)).wrapping_mul(0x9e3779b97f4a7c15);
        let letters: String =
            (0..2 + number % 9).map(|place| char::from(b'a' + ((number >> (5 * place)) % 26) as u8)).collect();
        if state % 13 == 0 { format!("{letters}@{}.{}\n", number % 1000, state % 97) } else { letters + " " }
    };
    (0..words).map(word).collect()
}

fn main() {
    let text = sample(400_000);
    let count = |pattern: &str| regex::Regex::new(pattern).unwrap().captures_iter(&text).count();
    let found = std::thread::scope(|scope| {
        let other = scope.spawn(|| [r"(\w+)@(\d+)\.(\d+)", r"(?i)QU[aeiou]\p{L}*"].map(count));
        ([r"\b[a-f]{3,}\b", r"(?m)^\S+ \S+$"].map(count), other.join().unwrap())
    });
    let searcher = aho_corasick::AhoCorasick::new(text.split(' ').filter(|word| word.len() > 5).take(3000)).unwrap();
    println!("{found:?} {}", searcher.find_overlapping_iter(&text).count());

    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    text.split_whitespace().for_each(|word| *counts.entry(word).or_default() += 1);
    counts.sort_by(|a, m, b, n| n.cmp(m).then(a.cmp(b)));
    let rows = counts.iter().map(|(word, &count)| serde_json::json!({ "word": word, "share": count as f64 / 7.0 }));
    let written = serde_json::to_string_pretty(&Vec::from_iter(rows)).unwrap();
    println!("{} {}", written.len(), serde_json::from_str::<serde_json::Value>(&written).unwrap()[99]);

    std::panic::set_hook(Box::new(|_| {}));
    let caught = std::panic::catch_unwind(|| descend(50, std::hint::black_box(&[1, 2])));
    println!("{:?} {DROPPED:?}", caught.unwrap_err().downcast_ref::<String>());
}
