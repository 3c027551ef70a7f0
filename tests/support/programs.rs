//! Real C programs as single modules of LLVM IR. Their sources come from crates, and are cached with
//! the IR under `target/tmp`.

use std::path::{Path, PathBuf};

use super::tools::{Outcome, Platform, command, files_in, repository, run};

pub struct Program {
    /// Also the name of its driver in `benches/workloads`.
    pub name: &'static str,
    package: &'static str,
    version: &'static str,
    folder: &'static str,
    /// The C files of that folder to compile; none means all.
    sources: &'static [&'static str],
    definition: &'static str,
}

pub const PROGRAMS: [Program; 4] = [
    Program {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        sources: &["sqlite3"],
        definition: "-DNDEBUG",
    },
    Program {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        sources: &[],
        definition: "-DLUA_USE_LINUX",
    },
    Program {
        name: "zlib",
        package: "libz-sys",
        version: "1.1.33",
        folder: "src/zlib",
        sources: &[],
        definition: "-DHAVE_UNISTD_H",
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        version: "0.1.13",
        folder: "bzip2-1.0.8",
        sources: &["blocksort", "bzlib", "compress", "crctable", "decompress", "huffman", "randtable"],
        definition: "-DNDEBUG",
    },
];

impl Program {
    fn cache(&self) -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{}", self.package, self.version))
    }

    /// Has cargo download the crate, as the dependency of an empty package.
    fn fetch(&self) -> Outcome<PathBuf> {
        static FETCHING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _guard = FETCHING.lock();
        let manifest = self.cache().join("Cargo.toml");
        let text = format!(
            "[workspace]\n[package]\nname = \"fetch\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n[dependencies]\n{} = \"={}\"\n",
            self.package, self.version
        );
        std::fs::create_dir_all(self.cache())
            .and_then(|()| std::fs::write(&manifest, text))
            .map_err(|cause| cause.to_string())?;
        let metadata =
            run(command(env!("CARGO"), ["metadata", "--format-version=1", "--manifest-path"]).arg(&manifest))?;
        let metadata: serde_json::Value = serde_json::from_str(&metadata).map_err(|cause| cause.to_string())?;
        let package =
            metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == self.package);
        let found = package
            .and_then(|package| package["manifest_path"].as_str())
            .ok_or(format!("cargo did not fetch {}", self.package))?;
        Ok(Path::new(found).with_file_name(self.folder))
    }

    /// The program and its driver, compiled by clang at `level` (such as `-O2`) and joined.
    pub fn ir(&self, platform: &Platform, level: &str) -> Outcome<PathBuf> {
        let (joined, driver) = (
            self.cache().join(format!("{}-{}{level}.ll", self.name, platform.name)),
            repository(&format!("benches/workloads/{}.c", self.name)),
        );
        let changed = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        if changed(&joined) > changed(&driver) {
            return Ok(joined);
        }
        let folder = self.fetch()?;
        let is_source = |path: &PathBuf| {
            path.extension().is_some_and(|extension| extension == "c")
                && (self.sources.is_empty() || self.sources.iter().any(|name| path.file_stem() == Some(name.as_ref())))
        };
        let partial = joined.with_extension("partial");
        let mut link = command("llvm-link-22", ["-S".as_ref(), "-o".as_ref(), partial.as_os_str()]);
        for (index, source) in files_in(&folder).into_iter().filter(is_source).chain([driver]).enumerate() {
            let bitcode = joined.with_extension(format!("{index}.bc"));
            run(platform
                .clang(level)
                .args(["-c", self.definition, "-I"])
                .arg(&folder)
                .arg(source)
                .arg("-o")
                .arg(&bitcode))?;
            link.arg(bitcode);
        }
        run(&mut link)?;
        std::fs::rename(partial, &joined).map_err(|cause| cause.to_string())?;
        Ok(joined)
    }
}
