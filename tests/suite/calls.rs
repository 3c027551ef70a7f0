//! Calls between seldag's code and gcc's, both ways, over generated C signatures.

use std::fmt::Write;

use crate::tools::{Outcome, command, run};
use crate::{CONFIGURATIONS, Scratch, Suite, placement};

const SIGNATURES: usize = 400;
const SCALARS: [&str; 11] = [
    "_Bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "float",
    "int",
    "unsigned",
    "long",
    "__int128",
    "double",
];
/// From here on, a scalar is passed to `...` as itself.
const FIRST_UNPROMOTED: usize = 6;
const STRUCTS: [&[&str]; 20] = [
    &["signed char"],
    &["short", "signed char", "short"],
    &["int", "int", "int"],
    &["long", "long"],
    &["long", "long", "long"],
    &["__int128"],
    &["float"],
    &["float", "float"],
    &["float", "float", "float"],
    &["float", "float", "float", "float"],
    &["float", "float", "float", "float", "float"],
    &["double"],
    &["double", "double"],
    &["double", "double", "double"],
    &["double", "double", "double", "double"],
    &["float", "int"],
    &["signed char", "double"],
    &["float", "double"],
    &["double", "long"],
    &["unsigned", "float", "double"],
];
const TYPES: usize = SCALARS.len() + STRUCTS.len();

fn name(ty: usize) -> String {
    SCALARS.get(ty).map_or_else(|| format!("struct s{ty}"), |scalar| (*scalar).to_owned())
}

/// How to reach each scalar of a variable.
fn fields(ty: usize, variable: &str) -> Vec<String> {
    match ty.checked_sub(SCALARS.len()) {
        None => vec![variable.to_owned()],
        Some(index) => (0..STRUCTS[index].len()).map(|field| format!("{variable}.f{field}")).collect(),
    }
}

fn fresh(ty: usize, variable: &str) -> String {
    fields(ty, variable)
        .iter()
        .fold(format!("{} {variable};", name(ty)), |text, field| text + &format!(" FILL({field});"))
}

fn noted(ty: usize, variable: &str) -> String {
    fields(ty, variable).iter().map(|field| format!(" NOTE({field});")).collect()
}

/// The callees and their callers. Both fill values from one sequence, and note what they get in one hash.
fn sources() -> [String; 2] {
    let mut state = 7u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    let mut header = "#include <stdarg.h>\n#include <stdio.h>\nextern unsigned long hash, state;\n\
        #define FILL(x) state = state * 6364136223846793005u + 1, x = _Generic(x, __int128: (__int128)(long)state * 0x7654321987, _Bool: state >> 63, default: (long)state >> 9)\n\
        #define NOTE(x) hash = hash * 31 + (long)x + _Generic(x, __int128: (long)((__int128)x >> 64), default: 0)\n"
        .to_owned();
    for (index, members) in STRUCTS.iter().enumerate() {
        _ = writeln!(
            header,
            "{} {{ {} }};",
            name(SCALARS.len() + index),
            members.iter().enumerate().map(|(field, ty)| format!("{ty} f{field}; ")).collect::<String>()
        );
    }
    let (mut callees, mut callers, mut calls) =
        ("unsigned long hash, state;\n".to_owned(), String::new(), String::new());
    for number in 0..SIGNATURES {
        // A few types at a time, so that each kind of register runs out at each place.
        let (palette, count, result) =
            ([below(TYPES), below(TYPES), below(SCALARS.len())], 1 + below(14), below(TYPES));
        let named = if number % 3 == 0 { 1 + below(count) } else { usize::MAX };
        let types: Vec<usize> = (0..count)
            .map(|index| palette[below(3)].max(if index + 1 >= named { FIRST_UNPROMOTED } else { 0 }))
            .collect();
        let parameters: Vec<String> = types
            .iter()
            .take(named)
            .enumerate()
            .map(|(index, &ty)| format!("{} a{index}", name(ty)))
            .chain((named <= count).then(|| "...".to_owned()))
            .collect();
        let prototype = format!("{} f{number}({})", name(result), parameters.join(", "));
        let each = |text: &dyn Fn(usize, &str) -> String, skipped: usize| {
            types
                .iter()
                .enumerate()
                .skip(skipped)
                .map(|(index, &ty)| text(ty, &format!("a{index}")))
                .collect::<String>()
        };
        let unnamed = each(&|ty, variable| format!("{0} {variable} = va_arg(list, {0}); ", name(ty)), named);
        let unnamed =
            if named <= count { format!("va_list list; va_start(list, a{}); {unnamed}", named - 1) } else { unnamed };
        _ = writeln!(callees, "{prototype} {{ {unnamed}{} {} return r; }}", each(&noted, 0), fresh(result, "r"));
        let arguments = each(&|_, variable| format!(", {variable}"), 0);
        _ = writeln!(
            callers,
            "{prototype};\nvoid call{number}(void) {{ {} {} r = f{number}({});{} }}",
            each(&fresh, 0),
            name(result),
            &arguments[2..],
            noted(result, "r")
        );
        _ = writeln!(calls, "hash = state = {number}; call{number}(); printf(\"f{number} %lx\\n\", hash);");
    }
    [format!("{header}{callees}"), format!("{header}{callers}int main(void) {{ {calls} }}")]
}

fn both_ways(scratch: &Scratch) -> Outcome {
    let (mut objects, mut modules) = (Vec::new(), Vec::new());
    for (name, text) in ["callees.c", "callers.c"].into_iter().zip(sources()) {
        let source = scratch.file(name, text);
        objects.push(source.with_extension("gcc.o"));
        modules.push(source.with_extension("ll"));
        run(command(scratch.platform.gcc, ["-O1", "-fPIC", "-fno-inline", "-w", "-c", "-o"])
            .args(objects.last())
            .arg(&source))?;
        run(scratch.platform.clang("-O1").args(["-fno-inline", "-S", "-o"]).args(modules.last()).arg(&source))?;
    }
    let expected = scratch.link_and_run(&[&objects[0], &objects[1]], &[])?;
    assert_eq!(expected.lines().count(), SIGNATURES);
    for (options, side) in CONFIGURATIONS.into_iter().flat_map(|options| [(options, 0), (options, 1)]) {
        let printed = scratch.link_and_run(
            &[&scratch.compile(&modules[side], options, "own")?, &objects[1 - side]],
            &[placement(options)],
        )?;
        let wrong: Vec<&str> = printed
            .lines()
            .zip(expected.lines())
            .filter(|(found, wanted)| found != wanted)
            .map(|(found, _)| found)
            .collect();
        assert!(printed == expected, "{options:?} on {}: {wrong:?}", modules[side].display());
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("calls", &["gcc", "clang-22"], both_ways);
}
