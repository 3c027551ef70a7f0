//! Each level of both compilers, as a table and as a plot; a second thread; and a tiny module.

use std::fmt::Write;
use std::path::Path;

use crate::geometric_mean;
use crate::measure::{Build, median, run_times, seconds};
use crate::programs::Program;
use crate::tools::{Outcome, Platform, repository};

/// Whether it is llc, and the level. All figures are ratios to the first.
const LEVELS: [(bool, &str); 6] =
    [(true, "-O2"), (true, "-O0"), (true, "-O1"), (true, "-O3"), (false, "-O0"), (false, "-O2")];

fn label(&(is_llc, level): &(bool, &str)) -> String {
    format!("{} {level}", if is_llc { "llc" } else { "seldag" })
}

/// Compile time runs from 0.01 to 2, by its logarithm, and run time from 0.9 to 2.5.
fn plot(points: &[[f64; 2]]) -> String {
    let (x, y) = (|time: f64| 60.0 + 235.0 * (time.log10() + 2.0), |time: f64| 290.0 - 170.0 * (time - 0.9));
    let mut shapes = String::new();
    for tick in [0.01, 0.03, 0.1, 0.3, 1.0] {
        _ = write!(
            shapes,
            r##"<path d="M{0:.0} 18V290" stroke="#ddd"/><text x="{0:.0}" y="306" text-anchor="middle">{tick}</text>"##,
            x(tick)
        );
    }
    for tick in [1.0, 1.5, 2.0, 2.5] {
        _ = write!(
            shapes,
            r##"<path d="M60 {0:.0}H600" stroke="#ddd"/><text x="52" y="{0:.0}" dy="4" text-anchor="end">{tick}</text>"##,
            y(tick)
        );
    }
    for (point, level) in points.iter().zip(&LEVELS) {
        // llc's three upper levels lie close together.
        let (colour, right, down) = match level {
            (true, "-O1") => ("#555", -52, 4),
            (true, "-O3") => ("#555", 8, 12),
            (is_llc, _) => (if *is_llc { "#555" } else { "#c30" }, 8, -6),
        };
        let (x, y, text) = (x(point[0]), y(point[1]), label(level));
        _ = write!(
            shapes,
            r#"<g fill="{colour}" transform="translate({x:.0} {y:.0})"><circle r="4"/><text x="{right}" y="{down}">{text}</text></g>"#
        );
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 620 335" font-family="sans-serif" font-size="12">
<rect width="620" height="335" fill="white"/>{shapes}
<text x="330" y="327" text-anchor="middle">Compile time, as a share of llc -O2's</text>
<text transform="translate(18 155) rotate(-90)" text-anchor="middle">Run time, as a multiple of llc -O2's</text>
</svg>
"#
    )
}

pub fn report(platform: &Platform, programs: &[&Program], folder: &Path) -> Outcome {
    let builds = LEVELS.map(|(is_llc, level)| Build::new(is_llc, level, platform, folder));
    let (own, mut rows, mut gains) = (&builds[LEVELS.len() - 1], Vec::new(), Vec::new());
    for program in programs {
        let ir = program.ir(platform, "-O2")?;
        let compile = builds.iter().map(|build| build.compile_time(&ir)).collect::<Outcome<Vec<f64>>>()?;
        let alone = std::fs::read(own.object()).ok();
        gains.push(own.compile_time(&ir)? / median(5, || seconds(own.command(&ir).arg("--threads=2")))?);
        (std::fs::read(own.object()).ok() == alone).then_some(()).ok_or("two threads give other bytes")?;
        rows.push([compile, run_times(&builds)?]);
    }
    let point =
        |level: usize| [0, 1].map(|kind| geometric_mean(rows.iter().map(|row| row[kind][level] / row[kind][0])));
    let points: Vec<[f64; 2]> = (0..LEVELS.len()).map(point).collect();
    println!("\n| {} | Compile time | Run time |\n| --- | --- | --- |", platform.name);
    LEVELS
        .iter()
        .zip(&points)
        .for_each(|(level, [compile, run])| println!("| {} | {compile:.4} | {run:.2} |", label(level)));
    let tiny = median(101, || seconds(&mut own.command(&repository("examples/hello.ll"))))?;
    println!(
        "\nTwo threads are {:.2} times as fast as one. examples/hello.ll takes {:.1} ms.",
        geometric_mean(gains),
        tiny * 1e3
    );
    std::fs::write(repository("docs/levels.svg"), plot(&points)).map_err(|cause| cause.to_string())
}
