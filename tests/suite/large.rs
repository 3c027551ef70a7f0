//! Branches, frames and constants that are too large for one instruction, and functions too large to keep their memory.

use crate::tools::Outcome;
use crate::{CONFIGURATIONS, Scratch, Suite};

/// A loop of three rounds. Each branches round `stores` stores in one of three ways, unless it is its turn.
fn long_loop(stores: usize) -> String {
    let body = "store volatile i8 %byte, ptr %far\n".repeat(stores);
    let stage = |number: usize, test: &str| {
        format!(
            "s{number}:\n{test}\nbr i1 %c{number}, label %body{number}, label %s{}, !prof !0\nbody{number}:\n{body}%old{number} = load i32, ptr %count\n%new{number} = add i32 %old{number}, 1\nstore i32 %new{number}, ptr %count\nbr label %s{}\n",
            number + 1,
            number + 1
        )
    };
    let tests =
        ["%c0 = icmp eq i32 %i, 0", "%bit = and i32 %i, 1\n%c1 = icmp ne i32 %bit, 0", "%c2 = icmp ugt i32 %i, 1"];
    let stages: String = tests.iter().enumerate().map(|(number, test)| stage(number, test)).collect();
    format!(
        "define i32 @main() {{\nentry:\n%count = alloca i32\n%room = alloca [400 x i8]\n%far = getelementptr i8, ptr %room, i64 300\nstore i32 -3, ptr %count\nbr label %loop\n\
         loop:\n%i = phi i32 [0, %entry], [%next, %s3]\n%byte = trunc i32 %i to i8\nbr label %s0\n{stages}\
         s3:\n%next = add i32 %i, 1\n%again = icmp ult i32 %next, 3\nbr i1 %again, label %loop, label %exit\n\
         exit:\n%result = load i32, ptr %count\nret i32 %result\n}}\n!0 = !{{!\"branch_weights\", i32 9, i32 1}}"
    )
}

fn branches(scratch: &Scratch) -> Outcome {
    // The last puts more than a mebibyte under each branch.
    for stores in [20, 300, 9000, 270_000] {
        let input = scratch.file("long.ll", long_loop(stores));
        CONFIGURATIONS[..2].iter().try_for_each(|options| scratch.execute(&input, options, &[]).map(drop))?;
    }
    assert!(scratch.path("program.o").metadata().unwrap().len() > 3 << 20);
    Ok(())
}

/// Keeps constants at both ends of a frame and in its caller's stack arguments, across a call.
fn frames_and_constants(scratch: &Scratch) -> Outcome {
    let constants: [i64; 10] = [
        0x7fff_ffff,
        0x8000_0000,
        -0x8000_0001,
        0x7fff_f800,
        0xffff_ffff,
        0x1234_5678_9abc_def1,
        i64::MIN,
        i64::MAX,
        -0x1_0001,
        0x5555_5555_5555_5555,
    ];
    let sum = constants.iter().fold(0i64, |sum, &constant| sum.wrapping_mul(3).wrapping_add(constant));
    let list = |item: &dyn Fn(usize, i64) -> String, separator: &str| {
        constants.iter().enumerate().map(|(index, &constant)| item(index, constant)).collect::<Vec<_>>().join(separator)
    };
    for (size, moves_stack) in [(400, false), (2040, false), (5000, true), (70_001, false), (3_000_001, true)] {
        let stores = list(
            &|index, _| {
                format!(
                    "%p{index} = getelementptr i8, ptr %room, i64 {}\nstore volatile i64 %a{index}, ptr %p{index}, align 1",
                    (size - 8) * index / 9
                )
            },
            "\n",
        );
        let loads = list(
            &|index, _| {
                format!(
                    "%v{index} = load volatile i64, ptr %p{index}, align 1\n%t{index} = mul i64 %s{index}, 3\n%s{} = add i64 %t{index}, %v{index}",
                    index + 1
                )
            },
            "\n",
        );
        let text = format!(
            "declare i32 @getpid()\ndefine i64 @f({}, i64 %s0) {{\n%room = alloca [{size} x i8]\n%more = alloca i8, i64 {}\n{stores}\ncall i32 @getpid()\n{loads}\nret i64 %s10\n}}\n\
             define i32 @main() {{\n%sum = call i64 @f({}, i64 0)\n%wrong = icmp ne i64 %sum, {sum}\n%code = zext i1 %wrong to i32\nret i32 %code\n}}",
            list(&|index, _| format!("i64 %a{index}"), ", "),
            if moves_stack { "%s0" } else { "1" },
            list(&|_, constant| format!("i64 {constant}"), ", "),
        );
        let input = scratch.file("frame.ll", text);
        CONFIGURATIONS.iter().try_for_each(|options| scratch.execute(&input, options, &[]).map(drop))?;
    }
    Ok(())
}

/// Each case of a sparse switch counts itself and picks the next. The count is checked while the thread unwinds.
fn switch_and_handler(scratch: &Scratch) -> Outcome {
    for count in [30, 20_000] {
        let value = |case: usize| case * 7919 % (count + 1) * 1000;
        let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
        let text = format!(
            "declare void @pthread_exit(ptr)\ndeclare void @_exit(i32)\ndeclare i32 @__gcc_personality_v0(...)\n\
             define i32 @main() personality ptr @__gcc_personality_v0 {{\nentry:\nbr label %loop\n\
             loop:\n%key = phi i64 [0, %entry]{}\n%sum = phi i64 [0, %entry]{}\nswitch i64 %key, label %done [{}]\n{}\
             done:\ninvoke void @pthread_exit(ptr null) to label %missed unwind label %pad\nmissed:\nret i32 2\n\
             pad:\nlandingpad {{ptr, i32}} cleanup\n%wrong = icmp ne i64 %sum, {}\n%code = zext i1 %wrong to i32\n\
             call i32 @puts(ptr @said)\ncall i32 @fflush(ptr null)\ncall void @_exit(i32 %code)\nunreachable\n}}\n\
             declare i32 @puts(ptr)\ndeclare i32 @fflush(ptr)\n@said = private constant [7 x i8] c\"caught\\00\"",
            each(&|case| format!(", [{}, %c{case}]", value(case + 1))),
            each(&|case| format!(", [%s{case}, %c{case}]")),
            each(&|case| format!("i64 {}, label %c{case}\n", value(case))),
            each(&|case| format!("c{case}:\n%s{case} = add i64 %sum, {case}\nbr label %loop\n")),
            (0..count).sum::<usize>(),
        );
        let input = scratch.file("switch.ll", text);
        for options in &CONFIGURATIONS[..3] {
            assert_eq!(scratch.execute(&input, options, &[])?, "caught\n");
        }
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("large/switch_and_handler", &["gcc"], switch_and_handler);
    suite.add_everywhere("large/branches", &["gcc"], branches);
    suite.add_everywhere("large/frames_and_constants", &["gcc"], frames_and_constants);
}
