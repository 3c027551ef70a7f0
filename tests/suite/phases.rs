//! Random functions must do the same after each phase, in the reference interpreter, and as machine code.
//! No phase may touch a byte that the function did not, or change its volatile accesses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use seldag::{Dump, Dumps, FileType, Options};

use crate::interpreter::{Interpreter, Program};
use crate::random_ir::{self, BUFFER_BYTES, INPUT_BYTES};
use crate::tools::{Outcome, Platform};
use crate::{Scratch, Suite, differential};

const FUNCTIONS: usize = 6;

/// Runs each function on the bytes of `input`, and prints what it leaves in its output.
const DRIVER: &str = r#"
#include <stdio.h>
#include <string.h>
extern void (*const functions[])(const unsigned char *, unsigned char *);
int main(void) {
  static _Alignas(16) unsigned char out[SIZE];
  for (int f = 0; functions[f]; f++) {
    memset(out, 0, sizeof out);
    functions[f](input, out);
    for (int i = 0; i < sizeof out; i++) printf("%02x", out[i]);
    puts("");
  }
}
"#;

/// The module at each stage that has DAGs, in order.
pub fn stages(platform: &Platform, text: &str) -> Outcome<Vec<(&'static str, Program)>> {
    let all = Mutex::new(BTreeMap::<_, Program>::new());
    let receiver = |dump: &Dump<'_>| {
        dump.dag()
            .into_iter()
            .for_each(|_| all.lock().unwrap().entry((dump.step, dump.stage.name())).or_default().add(dump));
        Ok(())
    };
    let options = Options {
        file_type: FileType::Null,
        dumps: Some(Dumps { only: None, receiver: &receiver }),
        ..platform.options()
    };
    seldag::compile("in.ll", text.as_bytes(), &options).map_err(|error| error.to_string())?;
    Ok(all.into_inner().unwrap().into_iter().map(|((_, stage), program)| (stage, program)).collect())
}

struct Behaviour {
    /// In hexadecimal.
    output: String,
    /// Of the two buffers.
    touched: [BTreeSet<u64>; 2],
    volatile: Vec<(u64, bool)>,
}

fn observe(program: &Program, function: &str, input: &[u8]) -> Outcome<Behaviour> {
    let mut interpreter = Interpreter::new(program);
    let buffers = [input, &[0; BUFFER_BYTES as usize]].map(|bytes| interpreter.memory.add(bytes));
    interpreter.call(function, &buffers)?;
    let memory = interpreter.memory;
    let bytes = memory
        .object(buffers[1])
        .iter()
        .map(|byte| if byte.is_poison() { "??".to_owned() } else { format!("{:02x}", byte.bits()) });
    let touched = memory.touched.each_ref().map(|all| all.range(..buffers[1] + BUFFER_BYTES).copied().collect());
    Ok(Behaviour { output: bytes.collect(), touched, volatile: memory.volatile.clone() })
}

fn first_difference(a: &str, b: &str) -> Option<usize> {
    a.bytes().zip(b.bytes()).position(|(a, b)| a != b).map(|digit| digit / 2)
}

fn check(scratch: &Scratch, seed: u64) -> Outcome {
    let text = random_ir::functions(!seed, FUNCTIONS, differential::truncates_vectors(&scratch.platform));
    let (input, stages) = (random_ir::input(seed), stages(&scratch.platform, &text)?);
    let driver = format!(
        "#define SIZE {BUFFER_BYTES}\nconst _Alignas(16) unsigned char input[{INPUT_BYTES}] = {{{}}};{DRIVER}",
        format!("{input:?}").trim_matches(['[', ']'])
    );
    let printed =
        scratch.execute(&scratch.file("in.ll", &text), &["-filetype=obj"], &[&scratch.file("driver.c", driver)])?;
    assert_eq!((printed.lines().count(), stages.len()), (FUNCTIONS, 5));
    for (number, from_machine) in printed.lines().enumerate() {
        let name = format!("f{number}");
        let seen = |(stage, program): &(&str, Program)| {
            observe(program, &name, &input).map_err(|cause| format!("once {stage}: {cause}"))
        };
        let first = seen(&stages[0])?;
        for stage in &stages[1..] {
            let (later, place) = (seen(stage)?, format!("`{name}`, once {}", stage.0));
            assert_eq!(first_difference(&first.output, &later.output), None, "the output of {place}");
            for (before, after) in first.touched.iter().zip(&later.touched) {
                assert_eq!(after.difference(before).next(), None, "a byte that is touched by {place}");
            }
            assert_eq!(first.volatile, later.volatile, "the volatile accesses of {place}");
        }
        assert_eq!(first_difference(&first.output, from_machine), None, "the output of `{name}` as machine code");
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    for seed in differential::seeds(0..2) {
        suite.add_on_all_features(&format!("phases/{seed}"), &["gcc"], move |scratch| check(scratch, seed));
    }
}
