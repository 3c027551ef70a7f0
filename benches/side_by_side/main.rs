//! seldag beside `llc-22` on real programs, as a Markdown table of ratios for each target. Arguments name
//! the programs and targets to take. With `levels`, it compares levels and threads instead.

mod levels;
mod measure;
#[path = "../../tests/support/programs.rs"]
mod programs;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/support/tools.rs"]
mod tools;

use std::path::Path;

use measure::COLUMNS;
use programs::{PROGRAMS, Program};
use tools::{ALL_PLATFORMS, Outcome, PLATFORMS, Platform};

fn geometric_mean(all: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = all.into_iter().fold((0.0, 0.0), |(count, sum), each| (count + 1.0, sum + each.ln()));
    f64::exp(sum / count)
}

fn print_row(name: &str, ratios: [f64; COLUMNS.len()]) {
    let cell = |(ratio, (_, is_speed)): (f64, (&str, bool))| {
        if is_speed { format!(" {:.1} |", 1.0 / ratio) } else { format!(" {ratio:.2} |") }
    };
    println!("| {name} |{}", ratios.into_iter().zip(COLUMNS).map(cell).collect::<String>());
}

fn table(platform: &Platform, programs: &[&Program], folder: &Path) -> Outcome {
    println!(
        "\n| {} | {} |\n|{}",
        platform.name,
        COLUMNS.map(|column| column.0).join(" | "),
        " --- |".repeat(1 + COLUMNS.len())
    );
    for group in programs.chunk_by(|a, b| a.is_set_aside == b.is_set_aside) {
        let mut rows = Vec::new();
        for program in group {
            rows.push(measure::columns(platform, program, folder)?.map(|[own, llc]| own / llc));
            print_row(program.name(), rows[rows.len() - 1]);
        }
        let name = if group[0].is_set_aside { "**Mean of those set aside**" } else { "**Mean**" };
        print_row(name, std::array::from_fn(|column| geometric_mean(rows.iter().map(|row| row[column]))));
    }
    Ok(())
}

fn main() -> Outcome {
    let words: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let known: Vec<&str> = PROGRAMS
        .iter()
        .map(Program::name)
        .chain(ALL_PLATFORMS.map(|platform| platform.name))
        .chain(["levels"])
        .collect();
    if let Some(unknown) = words.iter().find(|word| !known.contains(&word.as_str())) {
        return Err(format!("`{unknown}` is none of {}", known.join(", ")));
    }
    let is_named = |name: &str| words.iter().any(|word| word == name);
    let mut platforms: Vec<Platform> = ALL_PLATFORMS.into_iter().filter(|platform| is_named(platform.name)).collect();
    if platforms.is_empty() {
        platforms.extend(&PLATFORMS[..if is_named("levels") { 1 } else { PLATFORMS.len() }]);
    }
    let (folder, takes_all) =
        (tempfile::tempdir().map_err(|cause| cause.to_string())?, !PROGRAMS.iter().any(|each| is_named(each.name())));
    platforms.iter().try_for_each(|platform| {
        let programs: Vec<&Program> =
            PROGRAMS.iter().filter(|each| each.suits(platform) && (takes_all || is_named(each.name()))).collect();
        (if is_named("levels") { levels::report } else { table })(platform, &programs, folder.path())
    })
}
