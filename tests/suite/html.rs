//! The page of `--html`, in headless Chromium. `SELDAG_SCREENSHOTS=DIR` also saves what it looks like.

use std::path::Path;

use crate::tools::{Outcome, SELDAG, command, repository, run};
use crate::{Scratch, Suite};

const NAME: &str = "</title></script><img src=x onerror='document.title=1'>&amp; λ";

/// Clicks a value of the input, and replaces the page with its title and what is marked in each column.
const PROBE: &str = r#"<script>
    [...document.querySelectorAll('#input b')].find((value) => value.textContent === CLICKED).click();
    const marked = [...document.querySelectorAll('section')].map((column) => {
        const view = column.lastChild.getBoundingClientRect(), lines = [...column.querySelectorAll('p.marked, p.heir')];
        const isSeen = column.id === 'input' || lines.length === 0 || lines.some((line) => {
            const top = line.getBoundingClientRect().top;
            return view.top <= top && top <= view.bottom;
        });
        return `${column.id}${isSeen ? '' : ' (hidden)'}: ${lines.map((line) => line.textContent.trim()).join(' ; ')}`;
    });
    const foreign = document.querySelectorAll('[src], [href], img').length;
    if (location.hash) document.documentElement.textContent = encodeURI([document.title, foreign, ...marked].join('\n'));
</script>"#;

/// The title, the number of elements that would load something, and each column's marked lines.
fn click(scratch: &Scratch, page: &Path, value: &str) -> Outcome<Vec<String>> {
    let probed = scratch
        .file("probed.html", std::fs::read_to_string(page).unwrap() + &PROBE.replace("CLICKED", &format!("{value:?}")));
    let chromium = |fragment: &str| {
        let mut chromium = command(
            "chromium",
            ["--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--window-size=2600,800"],
        );
        chromium.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
        chromium
            .arg(format!("--user-data-dir={}", scratch.path("profile").display()))
            .arg(format!("file://{}{fragment}", probed.display()));
        chromium
    };
    if let Some(folder) = std::env::var_os("SELDAG_SCREENSHOTS") {
        run(chromium("").arg(format!(
            "--screenshot={}",
            Path::new(&folder).join(page.file_name().unwrap()).with_extension("png").display()
        )))?;
    }
    let dom = run(chromium("#report").arg("--dump-dom"))?;
    let encoded = dom.trim_end().trim_end_matches("</html>").rsplit('>').next().unwrap().replace("&amp;", "&");
    let mut pieces = encoded.split('%');
    let mut bytes: Vec<u8> = pieces.next().unwrap().into();
    pieces.for_each(|piece| {
        bytes.extend([u8::from_str_radix(&piece[..2], 16).unwrap()].into_iter().chain(piece[2..].bytes()))
    });
    Ok(String::from_utf8(bytes).unwrap().lines().map(str::to_owned).collect())
}

#[track_caller]
fn assert_marked(report: &[String], column: &str, text: &str) {
    assert!(
        report.iter().any(|line| line.starts_with(&format!("{column}: ")) && line.contains(text)),
        "{column}, {text}: {report:#?}"
    );
}

fn markup(scratch: &Scratch) -> Outcome {
    let text = format!(
        r#"define i64 @"{NAME}"(ptr %p, i64 %"<b>") {{ ; <script>alert(1)</script>
  %"a&b" = udiv i64 %"<b>", 16
  %address = getelementptr i8, ptr %p, i64 24
  %word = load i64, ptr %address
  %bits = call i64 @llvm.ctpop.i64(i64 %word)
  %sum = call i64 @"{NAME}"(ptr %p, i64 %"a&b")
  %all = add i64 %sum, %bits
  ret i64 %all
}}
declare i64 @llvm.ctpop.i64(i64)
define void @other() {{ ret void }}"#
    );
    let (input, page) = (scratch.file("in.ll", text), scratch.path("markup.html"));
    run(command(SELDAG, ["-mtriple=x86_64-linux-gnu", "-filetype=null", "--only", NAME, "--html"])
        .arg(&page)
        .arg(&input))?;
    let report = click(scratch, &page, "%address")?;
    assert_marked(&report, "assembly", "24(%rdi)");
    let report = click(scratch, &page, "%\"a&b\"")?;
    assert_eq!(report[..2], [NAME, "0"]);
    for (column, text) in [
        ("input", "udiv i64"),
        ("built", "= udiv"),
        ("combined", "= lshr"),
        ("selected", "shrq $4"),
        ("assembly", "shrq $4"),
    ] {
        assert_marked(&report, column, text);
    }
    // The rule's place is true.
    let (_, place) = report.last().unwrap().split_once("udiv_pow2 ").unwrap();
    let (file, rest) = place.split_once(':').unwrap();
    let (number, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap());
    let source = std::fs::read_to_string(repository(file)).unwrap();
    assert!(
        rest.starts_with(source.lines().nth(number.parse::<usize>().unwrap() - 1).unwrap().trim())
            && rest.starts_with("combine udiv_pow2")
    );

    run(command(SELDAG, ["-filetype=null", "--html"]).arg(scratch.path("all.html")).arg(&input))?;
    let index = std::fs::read_to_string(scratch.path("all.html")).unwrap();
    assert!(
        index.matches("<a href").count() == 2 && !index.contains("<img") && scratch.path("all.other.html").exists()
    );
    Ok(())
}

fn large(scratch: &Scratch) -> Outcome {
    let step =
        |i: usize| format!("  %m{i} = mul i64 %x{i}, {}\n  %x{} = xor i64 %m{i}, %x{}\n", 2 * i + 1001, i + 1, i / 2);
    let text =
        format!("define i64 @large(i64 %x0) {{\n{}  ret i64 %x1000\n}}", (0..1000).map(step).collect::<String>());
    let page = scratch.path("large.html");
    run(command(SELDAG, ["-mtriple=x86_64-linux-gnu", "-filetype=null", "--html"])
        .arg(&page)
        .arg(scratch.file("in.ll", text)))?;
    let report = click(scratch, &page, "%m900")?;
    ["built", "selected", "allocated", "assembly"].iter().for_each(|column| assert_marked(&report, column, "2801"));
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add("html/markup", &["chromium"], markup);
    suite.add("html/large", &["chromium"], large);
}
