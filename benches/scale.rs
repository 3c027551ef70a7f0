//! Time and peak memory of the program on modules that are large in one way each, at two sizes, as a
//! Markdown table. Each figure is the worst of the three targets, and a time the least of its rounds.

#[path = "../tests/support/shapes.rs"]
mod shapes;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/support/tools.rs"]
mod tools;

use std::path::Path;

use tools::{Outcome, PLATFORMS, SELDAG, command, measure};

const SIZES: [usize; 2] = [20_000, 200_000];
/// In a virtual machine, about every other round also waits for the host to supply its memory.
const ROUNDS: usize = 7;

/// Seconds and megabytes.
fn cost(input: &Path, triple: &str) -> Outcome<[f64; 2]> {
    let mut seldag = command(SELDAG, ["--threads=1", "-filetype=obj", "-mtriple", triple]);
    seldag.arg(input);
    (0..ROUNDS).try_fold([f64::INFINITY; 2], |least, _| measure(&seldag).map(|cost| [least[0].min(cost[0]), cost[1]]))
}

fn main() -> Outcome {
    let folder = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    println!(
        "| 200,000 | Seconds | Times that of 20,000 | Memory, MB | Times that of 20,000 |\n|{}",
        " --- |".repeat(5)
    );
    for (name, make) in shapes::SHAPES {
        let inputs = SIZES.map(|size| folder.path().join(format!("{size}.ll")));
        inputs
            .iter()
            .zip(SIZES)
            .try_for_each(|(path, size)| std::fs::write(path, make(size)))
            .map_err(|cause| cause.to_string())?;
        let mut worst = [0f64; 4];
        for platform in PLATFORMS {
            let (small, large) = (cost(&inputs[0], platform.triple)?, cost(&inputs[1], platform.triple)?);
            let figures = [large[0], large[0] / small[0], large[1], large[1] / small[1]];
            worst = std::array::from_fn(|column| worst[column].max(figures[column]));
        }
        println!("| {name} | {:.2} | {:.1} | {:.0} | {:.1} |", worst[0], worst[1], worst[2], worst[3]);
    }
    Ok(())
}
