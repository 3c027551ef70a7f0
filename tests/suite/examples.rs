//! The examples run, and the README and the tutorial quote them truly.

use std::path::{Path, PathBuf};

use crate::Suite;
use crate::tools::{Outcome, SELDAG, command, repository, run};

/// `cargo test` builds the examples, but not when it is asked for this test alone.
fn example(name: &str) -> Outcome<PathBuf> {
    let path = Path::new(SELDAG).with_file_name("examples").join(name);
    if path.exists() { Ok(path) } else { Err("run `cargo build --examples` first".into()) }
}

pub fn add(suite: &mut Suite) {
    for name in ["jit", "dag", "selection"].into_iter().chain(cfg!(feature = "openmp").then_some("openmp")) {
        suite.add(format!("examples/{name}"), &[], move |_| {
            run(&mut command(example(name)?, [""; 0])).map(|printed| assert!(!printed.is_empty()))
        });
    }
    suite.add("examples/object", &["gcc"], |scratch| {
        let object = scratch.file("hello.o", command(example("object")?, [""; 0]).output().unwrap().stdout);
        scratch.link_and_run(&[&object], &[]).map(|printed| assert_eq!(printed, "47 = 5 * 9 + 2\n"))
    });
    suite.add("examples/tutorial", &["gcc", "gdb"], |scratch| {
        let (tutorial, source, walk) =
            (example("tutorial")?, repository("examples/tutorial/walk.tally"), scratch.path("walk"));
        run(&mut command(&tutorial, [&source, &walk]))?;
        for mut program in [command(&tutorial, [&source]), command(&walk, [""; 0])] {
            assert_eq!(run(&mut program)?, "44\n385\n11\n");
        }
        let session =
            run(command("gdb", ["-batch", "-ex", "break walk.tally:4", "-ex", "run", "-ex", "backtrace"]).arg(&walk))?;
        assert!(session.contains("step () at") && session.contains("walk.tally:16"), "{session}");
        let mistake =
            run(&mut command(&tutorial, [scratch.file("wrong.tally", "fn main() { return main(1); }")])).unwrap_err();
        assert!(mistake.contains("`main` takes 0 arguments, but got 1"), "{mistake}");
        Ok(())
    });
    for (page, sources) in [
        ("README.md", &["examples/jit.rs"][..]),
        ("docs/openmp.md", &["examples/openmp.rs"]),
        ("docs/library.md", &["examples/dag.rs", "examples/selection.rs", "examples/object.rs"]),
        ("docs/tutorial.md", &["examples/tutorial/generate.rs", "examples/tutorial/main.rs"]),
        (
            "docs/own_target.md",
            &["examples/own_target/build.rs", "examples/own_target/src/main.rs", "examples/own_target/src/helpers.rs"],
        ),
    ] {
        suite.add(format!("examples/quoted_in/{page}"), &[], move |_| {
            let read = |path: &str| std::fs::read_to_string(repository(path)).unwrap();
            let squeezed = |text: &str| text.split_whitespace().collect::<String>();
            let (page, sources) = (read(page), squeezed(&sources.iter().map(|path| read(path)).collect::<String>()));
            let quotes: Vec<&str> =
                page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
            assert!(!quotes.is_empty());
            quotes
                .iter()
                .find(|quote| !sources.contains(&squeezed(quote)))
                .map_or(Ok(()), |quote| Err(format!("no example has\n{quote}")))
        });
    }
}
