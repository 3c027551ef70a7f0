//! Running the programs that tests and benchmarks lean on.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub type Outcome<T = ()> = Result<T, String>;

pub const SELDAG: &str = env!("CARGO_BIN_EXE_seldag");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn command<A: AsRef<OsStr>>(program: impl AsRef<OsStr>, arguments: impl IntoIterator<Item = A>) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// What `command` prints, if it succeeds.
pub fn run(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Names a program that runs another with AVX-512 emulated, for a host that lacks it.
const AVX512_EMULATOR: &str = "SELDAG_AVX512_EMULATOR";

/// A target with one choice of features, and how to link and run its programs on an x86-64 host.
#[derive(Clone, Copy)]
pub struct Platform {
    pub name: &'static str,
    pub triple: &'static str,
    pub gcc: &'static str,
    /// With its arguments; empty if programs run on the host.
    pub emulator: &'static [&'static str],
    /// What chooses its features, for seldag and llc, and for clang.
    pub features: &'static str,
    pub march: &'static str,
    /// Every feature of the target that has instructions.
    pub all_features: &'static str,
}

const X86_64: Platform = Platform {
    name: "x86_64",
    triple: "x86_64-linux-gnu",
    gcc: "gcc",
    emulator: &[],
    features: "-mcpu=x86-64",
    march: "-march=x86-64",
    all_features: "+avx512bw,+avx512dq,+avx512vl,+popcnt,+lzcnt,+bmi,+bmi2,+movbe,+cx16,+aes,+sha,+pclmul,+vaes,+vpclmulqdq",
};
const AARCH64: Platform = Platform {
    name: "aarch64",
    triple: "aarch64-linux-gnu",
    gcc: "aarch64-linux-gnu-gcc",
    emulator: &["qemu-aarch64"],
    features: "-mattr=+neon",
    march: "-march=armv8-a",
    all_features: "+neon,+sve,+lse,+crc,+aes,+sha2,+dotprod",
};
const RISCV64: Platform = Platform {
    name: "riscv64",
    triple: "riscv64-linux-gnu",
    gcc: "riscv64-linux-gnu-gcc",
    emulator: &["qemu-riscv64", "-cpu", "rv64,v=true,vlen=128,vext_spec=v1.0,rvv_ta_all_1s=true"],
    features: "-mattr=+m,+a,+f,+d,+c",
    march: "-march=rv64gc",
    all_features: "+m,+a,+d,+c,+v,+zba,+zbb,+zbs,+zicond",
};

/// Each target with its default features.
pub const PLATFORMS: [Platform; 3] = [X86_64, AARCH64, RISCV64];

/// Those, and each with more vector hardware.
pub const ALL_PLATFORMS: [Platform; 7] = [
    X86_64,
    Platform { name: "x86-64-v3", features: "-mcpu=x86-64-v3", march: "-march=x86-64-v3", ..X86_64 },
    Platform { name: "x86-64-v4", features: "-mcpu=x86-64-v4", march: "-march=x86-64-v4", ..X86_64 },
    AARCH64,
    Platform { name: "sve", features: "-mattr=+sve", march: "-march=armv8.2-a+sve", ..AARCH64 },
    RISCV64,
    Platform { name: "rv64gcv", features: "-mattr=+m,+a,+f,+d,+c,+v", march: "-march=rv64gcv", ..RISCV64 },
];

impl Platform {
    /// Whether this machine's processor has what the platform's code needs.
    pub fn is_native(&self) -> bool {
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        return match self.name {
            "x86-64-v4" => is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("avx512dq"),
            "x86-64-v3" => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2"),
            name => name == X86_64.name,
        };
        #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
        false
    }

    pub fn avx512_emulator(&self) -> Option<std::ffi::OsString> {
        std::env::var_os(AVX512_EMULATOR).filter(|_| self.name == "x86-64-v4")
    }

    /// Links objects, assembly text or C into `program`.
    pub fn link(&self, inputs: &[&Path], program: &Path, options: &[&str]) -> Outcome {
        // An emulator of a whole machine does not have this one's libraries.
        let options = if self.avx512_emulator().is_some() { &["-static", "-Wl,--no-fatal-warnings"] } else { options };
        run(command(self.gcc, ["-O1", "-w", "-Wl,--fatal-warnings", "-o"])
            .arg(program)
            .args(options)
            .args(inputs)
            .args(["-Wl,--as-needed", "-lstdc++", "-lm", "-latomic", "-pthread"]))
        .map(drop)
    }

    pub fn runner(&self, program: &Path) -> Command {
        let Some((emulator, options)) = self.emulator.split_first() else {
            return self
                .avx512_emulator()
                .map_or_else(|| Command::new(program), |emulator| command(emulator, [program]));
        };
        let mut command = command(emulator, options);
        command.args(["-L", &format!("/usr/{}", self.triple)]).arg(program);
        command
    }

    /// clang, making position-independent IR. Where its vectorizer would make scalable vectors, that is off.
    pub fn clang(&self, level: &str) -> Command {
        let mut command = command("clang-22", [level, "-fPIC", "-emit-llvm", "-w", "-target", self.triple, self.march]);
        command.args(["-Xclang", "-fexperimental-max-bitint-width=1024"]);
        command
            .args(["-mllvm", "-scalable-vectorization=off"].iter().filter(|_| ["sve", "rv64gcv"].contains(&self.name)));
        command
    }

    /// The library's options for this platform.
    pub fn options(&self) -> seldag::Options<'static> {
        let (cpu, features) = (self.features.strip_prefix("-mcpu="), self.features.strip_prefix("-mattr="));
        let (triple, cpu, features) =
            (Some(self.triple.into()), cpu.map(str::to_owned), features.unwrap_or_default().into());
        seldag::Options { triple, cpu, features, verify: true, ..Default::default() }
    }

    /// llc, making a position-independent object.
    pub fn llc(&self, level: &str) -> Command {
        command("llc-22", [level, "-filetype=obj", "-relocation-model=pic", "-mtriple", self.triple, self.features])
    }
}

/// The files of a folder, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files
}

/// The seconds that a command takes, and its peak memory in megabytes.
#[allow(dead_code, reason = "only the benchmarks ask")]
pub fn measure(measured: &Command) -> Outcome<[f64; 2]> {
    let start = std::time::Instant::now();
    let printed =
        run(command("time", ["-f", "%M", "-o", "/dev/stdout"]).arg(measured.get_program()).args(measured.get_args()))?;
    let kilobytes: f64 = printed.trim().parse().map_err(|_| format!("expected a number, found `{printed}`"))?;
    Ok([start.elapsed().as_secs_f64(), kilobytes / 1024.0])
}
