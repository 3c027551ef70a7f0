//! Runs the programs in `tests/cases`, whose `main` returns 0 if they are compiled correctly. C and C++
//! go through clang first, and `NAME.peer.c` or `NAME.peer.cpp` is the other side of a call, compiled by gcc.

use crate::tools::{ALL_PLATFORMS, PLATFORMS, command, files_in, repository, run};
use crate::{CONFIGURATIONS, Suite};

pub fn add(suite: &mut Suite) {
    for path in files_in(&repository("tests/cases")).iter().flat_map(|folder| files_in(folder)) {
        let name = path.strip_prefix(repository("tests")).unwrap().display().to_string();
        let language = path.extension().unwrap().display().to_string();
        if name.contains(".peer.") {
            continue;
        }
        let (is_ir, platforms) = (language == "ll", if language == "cpp" { &PLATFORMS[..] } else { &ALL_PLATFORMS });
        suite.add_on_each(platforms, &name, if is_ir { &["gcc"] } else { &["gcc", "clang-22"] }, move |scratch| {
            let (peer, mut inputs, mut others) = (path.with_extension(format!("peer.{language}")), Vec::new(), None);
            for level in ["-O2", "-O0"].into_iter().filter(|_| !is_ir) {
                inputs.push(scratch.path(&format!("case{level}.ll")));
                run(scratch.platform.clang(level).args(["-S", "-o"]).args(inputs.last()).arg(&path))?;
            }
            inputs.extend(is_ir.then_some(path));
            if peer.exists() {
                let object = others.insert(scratch.path("peer.o"));
                run(command(scratch.platform.gcc, ["-c", "-O1", "-w", "-fPIC", "-o"]).arg(object).arg(peer))?;
            }
            inputs.iter().try_for_each(|input| {
                let others = others.as_deref();
                CONFIGURATIONS
                    .iter()
                    .try_for_each(|options| scratch.execute(input, options, others.as_slice()).map(drop))
            })
        });
    }
}
