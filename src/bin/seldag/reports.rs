//! What `--stats-json` and `--html` write.

use std::collections::BTreeMap;
use std::path::Path;

use seldag::{Explanation, Options, Phase, Statistics};

use crate::files;

pub fn json(statistics: &Statistics) -> String {
    let seconds: BTreeMap<&str, f64> =
        Phase::ALL.iter().map(|&phase| (phase.name(), statistics.time(phase).as_secs_f64())).collect();
    format!("{:#}\n", serde_json::json!({ "seconds": seconds, "nodes": statistics.nodes, "rules": statistics.rules }))
}

/// One function's page goes to `path`. Those of several go beside it, and `path` gets their index.
pub fn write_pages(
    path: &Path,
    name: &str,
    input: &[u8],
    options: &Options<'_>,
    only: Option<&str>,
) -> Result<(), String> {
    let (mut held, mut written) = (None::<Explanation>, Vec::new());
    let mut write_beside = |page: Explanation| {
        if path == Path::new("-") {
            return Err("standard output takes the page of one function; choose it with --only".to_owned());
        }
        let file = format!("{}.{}.html", path.file_stem().unwrap_or_default().display(), page.file_stem);
        files::write(&path.with_file_name(&file), page.html.as_bytes())?;
        written.push((page.function, file));
        Ok(())
    };
    let mut count = 0;
    let receiver = |page: Explanation| {
        count += 1;
        held.replace(page).map_or(Ok(()), &mut write_beside).map_err(seldag::Error::new)
    };
    seldag::explain(name, input, options, only, receiver).map_err(|error| error.to_string())?;
    match held {
        Some(page) if count == 1 => files::write(path, page.html.as_bytes()),
        last => {
            last.map_or(Ok(()), &mut write_beside)?;
            files::write(path, Explanation::index(name, &written).as_bytes())
        }
    }
}
