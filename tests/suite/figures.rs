//! The graphs in `docs/combines` are what seldag draws today. `BLESS=1` draws them again.

use crate::Suite;
use crate::tools::{command, files_in, repository, run};

pub fn add(suite: &mut Suite) {
    let inputs = files_in(&repository("docs/combines")).into_iter();
    for input in inputs.filter(|path| path.extension().is_some_and(|extension| extension == "ll")) {
        let name = input.file_stem().unwrap().to_str().unwrap().to_owned();
        suite.add(format!("figures/{name}"), &["dot"], move |scratch| {
            scratch.compile(&input, &["--dot", scratch.path("").to_str().unwrap()], "unused")?;
            for (stage, moment) in [("1-built", "before"), ("2-combined", "after")] {
                let drawn = std::fs::read_to_string(scratch.path(&format!("{name}.{stage}.dot"))).unwrap();
                let graph = input.with_extension(format!("{moment}.dot"));
                crate::expect_contents(&graph, &drawn)?;
                if std::env::var_os("BLESS").is_some() {
                    run(command("dot", ["-Tsvg", "-o"]).arg(graph.with_extension("svg")).arg(&graph))?;
                }
            }
            Ok(())
        });
    }
}
