//! `seldag cc` and `seldag c++`: clang's driver, with seldag in the place of its back end.
//!
//! clang says which jobs it would run. One that makes code is told to make bitcode instead, which is
//! compiled here. The others, such as preprocessing and linking, run as they are.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use seldag::{FileType, Options, RelocationModel};

use crate::files;

/// The starts of options that only LLVM's own back end would act on.
const REFUSED: [&str; 16] = [
    "-split-dwarf-file",
    "-fbasic-block-sections",
    "-fbasic-block-address-map",
    "-fstack-size-section",
    "-stack-usage-file",
    "-femulated-tls",
    "-fno-use-init-array",
    "-fno-zero-initialized-in-bss",
    "-exception-model=sjlj",
    "-ftrap-function",
    "-fembed-bitcode",
    "-mtls-size",
    "-trap-unreachable",
    "-x86-",
    "-aarch64-",
    "-riscv-",
];

fn find_clang() -> Result<OsString, String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = |name: &String| std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let mut names = (15..=22).rev().map(|version| format!("clang-{version}")).chain(["clang".to_owned()]);
    std::env::var_os("SELDAG_CLANG")
        .or_else(|| names.find(is_installed).map(OsString::from))
        .ok_or_else(|| "cannot find clang 15 to 22; install it, or name it in SELDAG_CLANG".to_owned())
}

fn cannot_run(command: &Command, cause: std::io::Error) -> String {
    format!("cannot run {}: {cause}", command.get_program().display())
}

/// A program and its arguments.
struct Job(Vec<OsString>);

impl Job {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    fn find(&self, option: &str) -> Option<usize> {
        self.0.iter().rposition(|argument| argument == option)
    }

    fn value(&self, option: &str) -> Option<&OsStr> {
        self.0.get(self.find(option)? + 1).map(OsString::as_os_str)
    }

    /// Where it asks for code, and which kind.
    fn action(&self) -> Option<(usize, FileType)> {
        self.find("-cc1")?;
        let object = self.find("-emit-obj").map(|place| (place, FileType::Object));
        object
            .or(self.find("-S").filter(|_| self.find("-emit-llvm").is_none()).map(|place| (place, FileType::Assembly)))
    }

    fn options(&self, file_type: FileType) -> Result<Options<'static>, String> {
        let words = || self.0.iter().filter_map(|argument| argument.to_str());
        if let Some(word) = words().find(|word| REFUSED.iter().any(|start| word.starts_with(start))) {
            return Err(format!("the option `{word}` is not supported"));
        }
        let text = |option: &str| self.value(option).map(|value| value.to_string_lossy().into_owned());
        let is_static = text("-mrelocation-model").is_some_and(|model| model == "static");
        Ok(Options {
            optimize: words().rfind(|word| word.starts_with("-O")).is_some_and(|level| level != "-O0"),
            cpu: text("-target-cpu"),
            abi: text("-target-abi"),
            relocation_model: if is_static { RelocationModel::Static } else { RelocationModel::Pic },
            file_type,
            function_sections: self.find("-ffunction-sections").is_some(),
            data_sections: self.find("-fdata-sections").is_some(),
            single_threaded: text("-mthread-model").is_some_and(|model| model == "single"),
            ..Options::default()
        })
    }

    fn run(mut self) -> Result<ExitStatus, String> {
        let (Some((action, file_type)), Some(output)) = (self.action(), self.value("-o").map(PathBuf::from)) else {
            return self.command().status().map_err(|cause| cannot_run(&self.command(), cause));
        };
        let (options, name) = (self.options(file_type)?, self.0[self.0.len() - 1].to_string_lossy().into_owned());
        self.0[action] = "-emit-llvm-bc".into();
        let mut command = self.command();
        command
            .args(["-o", "-", "-mllvm", "-scalable-vectorization=off"])
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit());
        let front_end = command.output().map_err(|cause| cannot_run(&command, cause))?;
        if front_end.status.success() {
            crate::heap::prepare_for(front_end.stdout.len());
            let compiled = seldag::compile(&name, &front_end.stdout, &options).map_err(|error| error.to_string())?;
            files::write(&output, &compiled.bytes)?;
        }
        Ok(front_end.status)
    }
}

/// What `clang -###` prints: a job on each line that starts with a space and a quote, and messages.
fn parse_plan(plan: &[u8]) -> Option<(Vec<Job>, Vec<&[u8]>)> {
    let (mut jobs, mut messages, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    for line in plan.split_inclusive(|&byte| byte == b'\n') {
        if pending.is_empty() && !line.starts_with(b" \"") {
            messages.push(line);
            continue;
        }
        // An argument may hold a line break.
        pending.extend_from_slice(line);
        if let Some(words) = shlex::bytes::split(&pending) {
            jobs.push(Job(words.into_iter().map(OsString::from_vec).collect()));
            pending.clear();
        }
    }
    pending.is_empty().then_some((jobs, messages))
}

/// Returns whether every job succeeded. One that failed has said why.
pub fn run(is_cxx: bool, arguments: &[OsString]) -> Result<bool, String> {
    let (clang, folder) =
        (find_clang()?, tempfile::tempdir().map_err(|cause| format!("cannot make a folder: {cause}"))?);
    let driver = |folder: &Path| {
        let mut command = Command::new(&clang);
        // Linking bitcode would leave code generation to LLVM. Every other option is the user's.
        command.args(is_cxx.then_some("--driver-mode=g++")).arg("-fno-lto").env("TMPDIR", folder);
        command.args(arguments.iter().filter(|argument| !argument.as_encoded_bytes().starts_with(b"-flto")));
        command
    };
    let mut planner = driver(folder.path());
    let plan = planner.arg("-###").output().map_err(|cause| cannot_run(&planner, cause))?;
    let (jobs, messages) = parse_plan(&plan.stderr).ok_or("cannot read the jobs that clang lists")?;
    let has = |option: &str| arguments.iter().any(|argument| argument == option);
    if has("-###") || jobs.iter().all(|job| job.action().is_none()) {
        let mut command = driver(folder.path());
        return command.status().map(|status| status.success()).map_err(|cause| cannot_run(&command, cause));
    }
    if jobs.iter().any(|job| job.0.iter().any(|word| word.as_encoded_bytes().starts_with(b"-flto"))) {
        return Err("link-time optimisation is not supported".to_owned());
    }
    let is_diagnostic = |line: &&[u8]| {
        ["warning:", "error:", "note:"].iter().any(|kind| memchr::memmem::find(line, kind.as_bytes()).is_some())
    };
    let shown = if has("-v") {
        plan.stderr.clone()
    } else {
        messages.into_iter().filter(is_diagnostic).flatten().copied().collect()
    };
    _ = std::io::stderr().write_all(&shown);
    if !plan.status.success() {
        return Ok(false);
    }
    for job in jobs {
        if !job.run()?.success() {
            return Ok(false);
        }
    }
    Ok(true)
}
