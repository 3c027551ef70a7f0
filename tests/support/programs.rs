//! Real programs as single modules of LLVM IR. Their sources come from crates, and are cached with the
//! IR under `target/tmp`.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::tools::{Outcome, Platform, command, files_in, repository, run};

pub struct Program {
    /// The file of its driver in `benches/workloads`, whose extension gives the language.
    driver: &'static str,
    /// A crate with its version, and the folder there that holds the library. Rust has its own manifest.
    package: [&'static str; 3],
    /// Folders, and files without their extension, with spaces between.
    sources: &'static str,
    options: &'static str,
    /// It is never profiled, so that it shows what tuning does for other programs.
    #[allow(dead_code, reason = "only the benchmark asks")]
    pub is_set_aside: bool,
}

const fn program(
    driver: &'static str,
    package: [&'static str; 3],
    sources: &'static str,
    options: &'static str,
) -> Program {
    Program { driver, package, sources, options, is_set_aside: false }
}

const fn set_aside(program: Program) -> Program {
    Program { is_set_aside: true, ..program }
}

pub const PROGRAMS: [Program; 12] = [
    program("sqlite.c", ["libsqlite3-sys", "0.41.0", "sqlite3"], "sqlite3", "-DNDEBUG"),
    program("lua.c", ["lua-src", "551.1.1", "lua-5.4.9"], ".", "-DLUA_USE_LINUX"),
    program("zlib.c", ["libz-sys", "1.1.33", "src/zlib"], ".", "-DHAVE_UNISTD_H"),
    program(
        "bzip2.c",
        ["bzip2-sys", "0.1.13", "bzip2-1.0.8"],
        "blocksort bzlib compress crctable decompress huffman randtable",
        "-DNDEBUG",
    ),
    program("zstd.c", ["zstd-sys", "2.2.1", "zstd/lib"], "common compress decompress", "-DZSTD_DISABLE_ASM"),
    program(
        "luau.cpp",
        ["luau0-src", "0.24.0", "luau"],
        "Ast/src Common/src Bytecode/src Compiler/src VM/src",
        "-DNDEBUG -IAst/include -ICommon/include -IBytecode/include -ICompiler/include -IVM/include",
    ),
    program("meshopt.cpp", ["meshopt", "0.7.0", "vendor/src"], ".", "-DNDEBUG"),
    program("rust/search.rs", [""; 3], "", ""),
    set_aside(program(
        "quickjs.c",
        ["rquickjs-sys", "0.15.0", "quickjs"],
        "quickjs libregexp libunicode dtoa",
        "-DNDEBUG -D_GNU_SOURCE",
    )),
    set_aside(program(
        "opus.c",
        ["audiopus_sys", "0.2.2", "opus"],
        "silk silk/float celt/bands celt/celt celt/celt_decoder celt/celt_encoder celt/celt_lpc celt/cwrs celt/entcode celt/entdec \
         celt/entenc celt/kiss_fft celt/laplace celt/mathops celt/mdct celt/modes celt/pitch celt/quant_bands celt/rate celt/vq \
         src/opus src/opus_decoder src/opus_encoder src/repacketizer src/analysis src/mlp src/mlp_data",
        "-DOPUS_BUILD -DVAR_ARRAYS -DHAVE_LRINTF -Iinclude -Icelt -Isilk -Isilk/float",
    )),
    set_aside(program(
        "webp.c",
        ["libwebp-sys", "0.14.5", "vendor"],
        "sharpyuv src/dec src/dsp src/enc src/utils",
        "-DNDEBUG",
    )),
    set_aside(program("rust/crunch.rs", [""; 3], "", "")),
];

fn changed(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl Program {
    pub fn name(&self) -> &'static str {
        self.driver.rsplit(['/', '.']).nth(1).unwrap_or_default()
    }

    fn language(&self) -> &'static str {
        self.driver.rsplit('.').next().unwrap_or_default()
    }

    /// Rust's library is at hand for the host alone.
    #[allow(dead_code, reason = "only the benchmark asks")]
    pub fn suits(&self, platform: &Platform) -> bool {
        self.language() != "rs" || platform.emulator.is_empty()
    }

    fn cache(&self) -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(match self.package {
            ["", ..] => "rust".to_owned(),
            [name, version, _] => format!("{name}-{version}"),
        })
    }

    /// Has cargo download the crate, as the dependency of an empty package.
    fn fetch(&self) -> Outcome<PathBuf> {
        static FETCHING: Mutex<()> = Mutex::new(());
        let (_guard, [name, version, folder], manifest) =
            (FETCHING.lock(), self.package, self.cache().join("Cargo.toml"));
        let text = format!(
            "[workspace]\n[package]\nname = \"fetch\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n[dependencies]\n{name} = \"={version}\"\n"
        );
        std::fs::write(&manifest, text).map_err(|cause| cause.to_string())?;
        let metadata =
            run(command(env!("CARGO"), ["metadata", "--format-version=1", "--manifest-path"]).arg(&manifest))?;
        let metadata: serde_json::Value = serde_json::from_str(&metadata).map_err(|cause| cause.to_string())?;
        let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
        let found = package
            .and_then(|package| package["manifest_path"].as_str())
            .ok_or(format!("cargo did not fetch {name}"))?;
        Ok(Path::new(found).with_file_name(folder))
    }

    /// The program and its driver, optimised at `level` (such as `-O2`) and joined, as text.
    pub fn ir(&self, platform: &Platform, level: &str) -> Outcome<PathBuf> {
        let joined = self.cache().join(format!("{}-{}{level}.ll", self.name(), platform.name));
        let (driver, partial) = (repository("benches/workloads").join(self.driver), joined.with_extension("partial"));
        if changed(&joined) <= changed(&driver) {
            std::fs::create_dir_all(self.cache()).map_err(|cause| cause.to_string())?;
            match self.language() {
                "rs" => self.with_rustc(platform, &partial)?,
                _ => self.with_clang(platform, level, driver, &partial)?,
            }
            std::fs::rename(partial, &joined).map_err(|cause| cause.to_string())?;
        }
        Ok(joined)
    }

    fn with_clang(&self, platform: &Platform, level: &str, driver: PathBuf, output: &Path) -> Outcome {
        let (folder, pieces) = (self.fetch()?, tempfile::tempdir().map_err(|cause| cause.to_string())?);
        let sources = self.sources.split(' ').map(|name| folder.join(name)).flat_map(|path| match path.is_dir() {
            true => files_in(&path),
            false => vec![path.with_extension(self.language())],
        });
        let mut link = command("llvm-link-22", ["-S".as_ref(), "-o".as_ref(), output.as_os_str()]);
        for (index, source) in
            sources.filter(|path| path.extension() == Some(self.language().as_ref())).chain([driver]).enumerate()
        {
            let (bitcode, mut clang) = (pieces.path().join(format!("{index}.bc")), platform.clang(level));
            run(clang
                .current_dir(&folder)
                .args(["-c", "-I.", "-o"])
                .arg(&bitcode)
                .args(self.options.split(' '))
                .arg(source))?;
            link.arg(bitcode);
        }
        run(&mut link).map(drop)
    }

    /// The standard library comes with debug information, which the other programs lack.
    fn with_rustc(&self, platform: &Platform, output: &Path) -> Outcome {
        let (bitcode, cpu) = (output.with_extension("rustc.bc"), platform.features.trim_start_matches("-mcpu="));
        let mut cargo =
            command(env!("CARGO"), ["rustc", "--release", "--locked", "--bin", self.name(), "--target-dir"]);
        cargo
            .arg(self.cache().join(cpu))
            .current_dir(repository("benches/workloads/rust"))
            .env("RUSTFLAGS", format!("-Ctarget-cpu={cpu}"));
        run(cargo.args(["--", &format!("--emit=llvm-bc={}", bitcode.display())]))?;
        run(command("opt-22", ["-S", "--strip-debug", "-o"]).arg(output).arg(bitcode)).map(drop)
    }
}
