//! Runs the programs in `tests/cases`, whose `main` returns 0 if they are compiled correctly. C goes
//! through clang first, and `NAME.peer.c` is the other side of a call, compiled by gcc.

use crate::tools::{files_in, repository, run};
use crate::{CONFIGURATIONS, Suite};

pub fn add(suite: &mut Suite) {
    for path in files_in(&repository("tests/cases")).iter().flat_map(|folder| files_in(folder)) {
        let name = path.strip_prefix(repository("tests")).unwrap().display().to_string();
        if name.ends_with(".peer.c") {
            continue;
        }
        let is_c = name.ends_with(".c");
        suite.add_on_all_features(&name, if is_c { &["gcc", "clang-22"] } else { &["gcc"] }, move |scratch| {
            let (peer, mut inputs) = (path.with_extension("peer.c"), Vec::new());
            for level in ["-O2", "-O0"].into_iter().filter(|_| is_c) {
                inputs.push(scratch.path(&format!("case{level}.ll")));
                run(scratch.platform.clang(level).args(["-S", "-o"]).args(inputs.last()).arg(&path))?;
            }
            inputs.extend((!is_c).then_some(path));
            let others: Vec<_> = peer.exists().then_some(peer.as_path()).into_iter().collect();
            inputs.iter().try_for_each(|input| {
                CONFIGURATIONS.iter().try_for_each(|options| scratch.execute(input, options, &others).map(drop))
            })
        });
    }
}
