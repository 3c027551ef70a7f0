//! The program's options, outputs and failures.

use std::fs;
use std::process::{Command, Stdio};

use crate::tools::{Outcome, SELDAG, command, files_in, repository, run};
use crate::{Scratch, Suite, random_ir};

const POPCOUNT: &str = "define i32 @count(i32 %x) {\n  %n = call i32 @llvm.ctpop.i32(i32 %x)\n  ret i32 %n\n}\ndeclare i32 @llvm.ctpop.i32(i32)\n";

fn seldag(arguments: &[&str]) -> Command {
    command(SELDAG, [&["-mtriple=x86_64-linux-gnu"], arguments].concat())
}

/// The message of a run that must exit with 1.
fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{command:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn names_its_output_as_llc_does(scratch: &Scratch) -> Outcome {
    let input = scratch.file("a b.ll", POPCOUNT);
    run(seldag(&[]).arg(&input))?;
    run(seldag(&["--filetype", "obj"]).arg(&input))?;
    run(seldag(&["-filetype=null", "-o"]).arg(scratch.path("nothing")).arg(&input))?;
    assert_eq!(files_in(&scratch.path("")), ["a b.ll", "a b.o", "a b.s"].map(|name| scratch.path(name)));
    assert!(fs::read(scratch.path("a b.o")).unwrap().starts_with(b"\x7fELF"));
    let piped = run(seldag(&["-O3", "-"]).stdin(fs::File::open(&input).unwrap()))?;
    assert_eq!(piped, fs::read_to_string(scratch.path("a b.s")).unwrap());
    Ok(())
}

fn features_come_from_functions_and_options(scratch: &Scratch) -> Outcome {
    let uses_popcnt = |attributes: &str, options: &[&str]| {
        let input = scratch.file("in.ll", POPCOUNT.replacen('{', &format!("{attributes} {{"), 1));
        run(seldag(options).args(["-o", "-"]).arg(input)).unwrap().contains("popcntl")
    };
    assert!(!uses_popcnt("", &[]));
    assert!(uses_popcnt("", &["-mattr=+popcnt"]) && uses_popcnt("", &["--mcpu=x86-64-v2"]));
    assert!(uses_popcnt(r#""target-features"="+popcnt""#, &[]) && uses_popcnt(r#""target-cpu"="znver3""#, &[]));
    assert!(
        !uses_popcnt(r#""target-cpu"="x86-64""#, &["-mcpu=haswell"])
            && !uses_popcnt(r#""target-cpu"="haswell""#, &["-mattr=-popcnt"])
    );
    Ok(())
}

fn bad_options_are_named(scratch: &Scratch) -> Outcome {
    let input = scratch.file("in.ll", POPCOUNT);
    let complaints = [
        ("-mcpu=z80", "x86-64-v3"),
        ("-mattr=+retpoline", "`retpoline`"),
        ("-mattr=-sse2", "`sse2`"),
        ("-mtriple=x86_64-pc-windows-msvc", "x86_64-unknown-linux-gnu"),
        ("-target-abi=lp64d", "sysv"),
        ("-mtriple=mips-linux-gnu", "riscv64"),
        ("-filetype=exe", "asm, obj, null"),
        ("-O7", "0, 1, 2, 3"),
        ("--threads=0", "from 1"),
        ("--disable-rule=mul_pow2,frob", "`frob`"),
        ("--combine-limit=-1", "a number"),
        ("--frobnicate", "frobnicate"),
    ];
    for (option, wanted) in complaints {
        let message = failure(seldag(&[option]).arg(&input));
        assert!(message.contains(wanted), "{option}: {message}");
    }
    assert!(failure(seldag(&[]).arg(scratch.path("absent.ll"))).contains("absent.ll"));
    assert_eq!(files_in(&scratch.path("")), [input]);
    Ok(())
}

fn a_failure_leaves_the_output_alone(scratch: &Scratch) -> Outcome {
    let output = scratch.file("out.s", "precious");
    for broken in
        ["define void @late() {\n  frob\n}", "define void @late() {\n  call void asm \"frob\", \"\"()\n  ret void\n}"]
    {
        let message = failure(seldag(&["-o"]).arg(&output).arg(scratch.file("in.ll", format!("{POPCOUNT}{broken}"))));
        assert!(message.contains("in.ll:7:") && message.contains("`late`"), "{message}");
        assert_eq!((fs::read_to_string(&output).unwrap().as_str(), files_in(&scratch.path("")).len()), ("precious", 2));
    }
    Ok(())
}

/// A limit on the size of files interrupts the write with a signal.
fn an_interrupt_leaves_nothing(scratch: &Scratch) -> Outcome {
    let input = scratch.file("in.ll", random_ir::module(1, true));
    assert!(run(command("sh", ["-c", "ulimit -f 1; exec \"$0\" \"$1\"", SELDAG]).arg(&input)).is_err());
    assert_eq!(files_in(&scratch.path("")), [input]);
    Ok(())
}

fn a_fault_can_be_bisected(scratch: &Scratch) -> Outcome {
    let function = |name: &str, operation: &str| {
        format!("define i32 @{name}(i32 %x) {{ %y = {operation} i32 %x, 16  ret i32 %y }}\n")
    };
    let input = scratch.file("in.ll", function("first", "udiv") + &function("second", "urem"));
    let divisions = |option: &str| {
        let output = seldag(&[option, "-o", "-"]).arg(&input).output().unwrap();
        (String::from_utf8_lossy(&output.stdout).matches("divl").count(), String::from_utf8(output.stderr).unwrap())
    };
    assert_eq!(divisions("--combine-limit=0"), (2, String::new()));
    assert_eq!(
        divisions("--combine-limit=1"),
        (1, "seldag: the last rewrite, number 1, is `udiv_pow2` in function `first`\n".into())
    );
    assert_eq!(
        divisions("--combine-limit=9"),
        (0, "seldag: the last rewrite, number 2, is `urem_pow2` in function `second`\n".into())
    );
    assert_eq!(divisions("--disable-rule=udiv_pow2").0, 1);
    // Wherever combining stops, the program is right.
    let case = repository("tests/cases/memory/store-merge-long-run.ll");
    (0..40).step_by(3).try_for_each(|limit| {
        scratch.execute(&case, &["-filetype=obj", &format!("--combine-limit={limit}")], &[]).map(drop)
    })
}

fn a_full_disk_or_closed_pipe_is_an_error(scratch: &Scratch) -> Outcome {
    let input = scratch.file("in.ll", random_ir::module(1, true));
    assert!(failure(seldag(&["-o", "/dev/full"]).arg(&input)).contains("cannot write /dev/full"));
    let mut child = seldag(&["-o", "-"]).arg(&input).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().code(), Some(1));
    Ok(())
}

fn threads_do_not_change_the_bytes(scratch: &Scratch) -> Outcome {
    let input = scratch.file("in.ll", random_ir::module(2, true));
    for kind in ["-filetype=obj", "-filetype=asm"] {
        let outputs = ["1", "2", "5"]
            .map(|threads| seldag(&[kind, "--threads", threads, "-o", "-"]).arg(&input).output().unwrap().stdout);
        assert!(outputs[0].len() > 10_000 && outputs.iter().all(|output| *output == outputs[0]));
    }
    Ok(())
}

fn reports_times_and_rules(scratch: &Scratch) -> Outcome {
    let input = scratch.file("in.ll", "define i32 @f(i32 %x) {\n  %y = udiv i32 %x, 8\n  ret i32 %y\n}");
    let table =
        seldag(&["-time-passes", "--stats-json"]).arg(scratch.path("stats.json")).arg(input).output().unwrap().stderr;
    let statistics: serde_json::Value = serde_json::from_slice(&fs::read(scratch.path("stats.json")).unwrap()).unwrap();
    assert_eq!(statistics["rules"], serde_json::json!({ "udiv_pow2": 1 }));
    assert_eq!(statistics["nodes"], 5);
    for phase in ["read", "combine", "legalize", "select", "allocate", "emit"] {
        assert!(statistics["seconds"][phase].is_f64() && String::from_utf8_lossy(&table).contains(phase));
    }
    Ok(())
}

fn graphs_render_whatever_the_names(scratch: &Scratch) -> Outcome {
    let name = r#"../<b>&\22\5CN]é"#;
    let input = scratch.file(
        "in.ll",
        format!("{POPCOUNT}define i32 @\"{name}\"() {{\n  %r = call i32 @\"{name}\"()\n  ret i32 %r\n}}"),
    );
    run(seldag(&["-filetype=null", "--dot"]).arg(scratch.path("all")).arg(&input))?;
    let graphs = files_in(&scratch.path("all"));
    assert_eq!(graphs.len(), 14);
    for graph in graphs {
        let picture = run(command("dot", ["-Tsvg"]).arg(&graph))?;
        assert!(picture.contains("count: ") || picture.contains("../&lt;b&gt;&amp;&quot;\\N]é: "), "{picture}");
    }
    run(seldag(&["-O0", "-filetype=null", "--only=count", "--dot"]).arg(scratch.path("one")).arg(&input))?;
    let stages = ["1-built", "2-legalized", "3-selected", "4-allocated"];
    assert_eq!(files_in(&scratch.path("one")), stages.map(|stage| scratch.path(&format!("one/count.{stage}.dot"))));
    assert!(failure(seldag(&["--only=absent", "--dot"]).arg(scratch.path("none")).arg(&input)).contains("`absent`"));
    Ok(())
}

fn the_example_runs(scratch: &Scratch) -> Outcome {
    assert_eq!(
        scratch.execute(&repository("examples/hello.ll"), &["-relocation-model=pic"], &[])?,
        "gcd(1071, 462) = 21\n"
    );
    Ok(())
}

fn other_targets_name_what_they_know(scratch: &Scratch) -> Outcome {
    let compile = |options: &[&str], text: &str| {
        let mut command = seldag(options);
        command.args(["-o", "-"]).arg(scratch.file("in.ll", format!("{text}\n{POPCOUNT}")));
        command
    };
    let (arm, riscv) = ("-mtriple=aarch64-linux-gnu", "-mtriple=riscv64-linux-gnu");
    let soft_float = "!0 = !{i32 1, !\"target-abi\", !\"lp64\"}";
    let complaints: [(&[&str], &str, &str); 7] = [
        (&[arm, "-mcpu=haswell"], "", "neoverse-n1"),
        (&[arm, "-mattr=+reserve-x20"], "", "neon"),
        (&[riscv, "-mattr=-d"], "", "`d`"),
        (&[riscv, "-target-abi=ilp32"], "", "lp64d"),
        (&[riscv], soft_float, "`lp64`"),
        (&[arm], "target datalayout = \"E-m:e-i64:64\"", "has `E`, where aarch64 has `e`"),
        (&[], "target datalayout = \"e-m:e-i64:64-n32:64-S128\"", "`n32:64`"),
    ];
    for (options, text, wanted) in complaints {
        let message = failure(&mut compile(options, text));
        assert!(message.contains(wanted), "{options:?}: {message}");
    }
    run(&mut compile(&[arm, "-mattr=+sve2,+v8.2a"], ""))?;
    assert!(run(&mut compile(&[riscv, "-mattr=+zbb,+zicbom"], ""))?.contains("cpopw"));
    assert!(run(&mut compile(&[riscv, "-mattr=-m"], ""))?.contains("call __muldi3"));
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add("command_line/output_names", &[], names_its_output_as_llc_does);
    suite.add("command_line/features", &[], features_come_from_functions_and_options);
    suite.add("command_line/bad_options", &[], bad_options_are_named);
    suite.add("command_line/other_targets", &[], other_targets_name_what_they_know);
    suite.add("command_line/failure_keeps_output", &[], a_failure_leaves_the_output_alone);
    suite.add("command_line/unwritable_output", &[], a_full_disk_or_closed_pipe_is_an_error);
    suite.add("command_line/interrupt", &[], an_interrupt_leaves_nothing);
    suite.add("command_line/bisect", &["gcc"], a_fault_can_be_bisected);
    suite.add("command_line/threads", &[], threads_do_not_change_the_bytes);
    suite.add("command_line/statistics", &[], reports_times_and_rules);
    suite.add("command_line/graphs", &["dot"], graphs_render_whatever_the_names);
    suite.add("command_line/example", &["gcc"], the_example_runs);
}
