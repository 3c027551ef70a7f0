//! Every pure intrinsic of a description must compute what it does in llc's build, on the same inputs.

use seldag::dag::ValueType;
use seldag::isa::IntrinsicInfo;

use crate::Suite;
use crate::tools::{Platform, command, run};

/// Calls each function with assorted bytes and floats, and prints a hash of its results.
const DRIVER: &str = r#"
#include <stdio.h>
#include <string.h>
extern struct { void (*call)(void *, void *); char *name; } tests[];
int main(void) {
  for (int test = 0; tests[test].call; test++) {
    unsigned long state = 1, hash = 0;
    for (int round = 0; round < 200; round++) {
      union { unsigned char bytes[256]; float floats[64]; double doubles[32]; } in;
      unsigned long out[4] = {0};
      for (int place = 0; place < 256; place++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        int random = state >> 40;
        switch (round % 5) {
          case 0: in.bytes[place] = random; break;
          case 1: in.bytes[place] = place % 8 ? 0 : random % 70; break;
          case 2: in.bytes[place] = "\0\1\x7f\x80\xff"[random % 5]; break;
          case 3: in.floats[place / 4] = (random % 41 - 20) / 4.f; break;
          case 4: in.doubles[place / 8] = (random % 41 - 20) / 4.; break;
        }
      }
      // Which of several NaNs these give depends on the order of their operands.
      if (round % 5 >= 3 || !strstr(tests[test].name, "fmadd") && !strstr(tests[test].name, "41.dp")) tests[test].call(&in, out);
      for (int place = 0; place < 4; place++) hash = (hash << 7 | hash >> 57) * 31 + out[place];
    }
    printf("%s %lx\n", tests[test].name, hash);
  }
}
"#;

fn spell(ty: ValueType) -> String {
    match ty {
        _ if ty.is_vector() => format!("<{} x {}>", ty.lanes(), spell(ty.lane())),
        ValueType::F32 => "float".to_owned(),
        ValueType::F64 => "double".to_owned(),
        _ => ty.to_string(),
    }
}

fn function(number: usize, info: &IntrinsicInfo, result: ValueType) -> String {
    let is_word = ["aarch64.", ".round.", "ps2ph"].iter().any(|part| info.name.contains(part));
    let (mut loads, mut arguments) = (String::new(), Vec::new());
    for (index, &(ty, is_immediate)) in info.parameters.iter().enumerate() {
        if is_immediate {
            let constant = match info.name {
                name if name.contains("dp") => 0x33,
                name if name.contains(".lane") => 1,
                _ => 1 + number % 3,
            };
            arguments.push(format!("{} {constant}", if is_word { "i32" } else { "i8" }));
        } else {
            let ty = spell(ty);
            loads += &format!(
                "%p{index} = getelementptr i8, ptr %in, i64 {}\n%a{index} = load {ty}, ptr %p{index}, align 1\n",
                32 * index
            );
            arguments.push(format!("{ty} %a{index}"));
        }
    }
    // Of a reduction of narrow lanes, only the low bits are defined.
    let is_reduction =
        ["addv", "minv", "maxv", "addlv"].iter().any(|end| info.name.ends_with(end)) && result == ValueType::I32;
    let bits = info.parameters[0].0.lane_bits() << usize::from(info.name.ends_with("lv"));
    let (keep, kept) = match is_reduction {
        true => (format!("%k = and i32 %r, {}", (u64::MAX >> (64 - bits)) as i32), "%k"),
        false => (String::new(), "%r"),
    };
    let (name, result, arguments) = (info.name, spell(result), arguments.join(", "));
    format!(
        "@name{number} = constant [{} x i8] c\"{name}\\00\"
         define void @test{number}(ptr %in, ptr %out) {{
           {loads} %r = call {result} @llvm.{name}({arguments})
           {keep} store {result} {kept}, ptr %out, align 1
           ret void
         }}\n",
        name.len() + 1
    )
}

/// Sets of features, each with parts of the names that it cannot compile or this machine cannot run.
fn variants(platform: &Platform) -> Vec<(&'static str, Vec<&'static str>)> {
    if platform.name == "aarch64" {
        return vec![("-mattr=+crc,+aes,+sha2,+dotprod", Vec::new())];
    }
    let host = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let needs = [("sha_ni", &["sha"][..]), ("vaes", &["enc.256", "last.256", "dec.256"]), ("vpclmulqdq", &["qdq.256"])];
    let lacking: Vec<&str> =
        needs.iter().filter(|(flag, _)| !host.contains(flag)).flat_map(|(_, parts)| *parts).copied().collect();
    vec![
        ("-mattr=+aes,+sha,+pclmul,+crc32,+vaes,+vpclmulqdq", lacking.clone()),
        ("-mattr=+aes,+sha,+pclmul,+crc32,-avx", [&["avx", "fma", ".256", "ps2ph"][..], &lacking].concat()),
    ]
}

pub fn add(suite: &mut Suite) {
    let [_, v3, _, aarch64, ..] = crate::tools::ALL_PLATFORMS;
    suite.add_on_each(&[v3, aarch64], "intrinsics", &["gcc", "llc-22", "opt-22"], |scratch| {
        let (platform, driver) = (&scratch.platform, scratch.file("driver.c", DRIVER));
        let all = seldag::Target::for_triple(Some(platform.triple)).unwrap().description.intrinsics;
        for (features, left_out) in variants(platform) {
            let chosen =
                all.iter().filter(|info| !info.has_effect && !left_out.iter().any(|part| info.name.contains(part)));
            let functions: Vec<String> =
                chosen.enumerate().map(|(number, info)| function(number, info, info.result.unwrap())).collect();
            let rows: String =
                (0..functions.len()).map(|n| format!("[2 x ptr] [ptr @test{n}, ptr @name{n}], ")).collect();
            let table =
                format!("@tests = constant [{} x [2 x ptr]] [{rows}[2 x ptr] zeroinitializer]", functions.len() + 1);
            // opt adds the declarations, and the types in their names.
            let (module, object) = (scratch.path("all.ll"), scratch.path("llc.o"));
            run(command("opt-22", ["-S", "-o"])
                .arg(&module)
                .arg(scratch.file("bare.ll", functions.concat() + &table)))?;
            run(platform.llc("-O2").args([features, "-o"]).arg(&object).arg(&module))?;
            let expected = scratch.link_and_run(&[&object, &driver], &["-pie"])?;
            assert!(expected.lines().count() > 100);
            for level in ["-O2", "-O0"] {
                let printed = scratch.execute(&module, &[level, features, "-filetype=obj"], &[&driver])?;
                let wrong: Vec<_> =
                    printed.lines().zip(expected.lines()).filter(|(ours, theirs)| ours != theirs).collect();
                assert!(wrong.is_empty() && printed.len() > 1000, "{features} {level}: {wrong:?}");
            }
        }
        Ok(())
    });
}
