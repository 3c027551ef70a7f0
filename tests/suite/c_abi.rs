//! Random C signatures, with structs, unions and unnamed arguments, between the builder's code and gcc's.
//!
//! gcc's `main` calls our `relay`, which passes every argument on to gcc's `check` and returns its result.

use std::fmt::Write;

use fastrand::Rng;
use seldag::{CType, Context, FileType, Module, Options, RelocationModel, Signature};

use crate::Suite;
use crate::tools::{command, run};

const FUNCTIONS: u64 = 150;

#[derive(Clone)]
struct Type {
    ours: CType,
    name: String,
    /// What follows a variable's name to reach each scalar that is set.
    paths: Vec<(String, &'static str)>,
}

fn scalar(rng: &mut Rng, floats: u8) -> Type {
    let all = [
        (CType::F32, "float"),
        (CType::F64, "double"),
        (CType::BOOL, "_Bool"),
        (CType::I8, "int8_t"),
        (CType::U8, "uint8_t"),
        (CType::I16, "int16_t"),
        (CType::U16, "uint16_t"),
        (CType::I32, "uint32_t"),
        (CType::I64, "int64_t"),
        (CType::POINTER, "char *"),
        (CType::scalar(seldag::ValueType::I128), "__int128"),
    ];
    let (ours, name) = all[if rng.u8(..4) < floats { rng.usize(..2) } else { rng.usize(2..all.len()) }].clone();
    Type { ours, name: name.into(), paths: vec![(String::new(), name)] }
}

fn random_type(rng: &mut Rng, depth: u32, floats: u8, c: &mut String) -> Type {
    if depth == 0 || rng.u8(..3) < 3 - depth as u8 {
        return scalar(rng, floats);
    }
    let (is_union, mut members, mut text, mut paths) = (rng.u8(..7) == 0, Vec::new(), String::new(), Vec::new());
    for index in 0..[1, 1, 2, 2, 2, 3, 4][rng.usize(..7)] {
        let (member, length) = (random_type(rng, depth - 1, floats, c), (rng.u8(..5) == 0).then(|| rng.u64(1..5)));
        _ = write!(
            text,
            "{} m{index}{}; ",
            member.name,
            length.map(|length| format!("[{length}]")).unwrap_or_default()
        );
        let elements =
            length.map_or(vec![String::new()], |length| (0..length).map(|each| format!("[{each}]")).collect());
        for element in elements.iter().filter(|_| !is_union || index == 0) {
            paths.extend(member.paths.iter().map(|(path, name)| (format!(".m{index}{element}{path}"), *name)));
        }
        members.push(length.map_or(member.ours.clone(), |length| CType::array(&member.ours, length)));
    }
    let (name, ours) =
        (format!("t{}", c.len()), if is_union { CType::union(&members) } else { CType::structure(&members) });
    let (keyword, size, align) = (if is_union { "union" } else { "struct" }, ours.size(), ours.align());
    _ = writeln!(
        c,
        "typedef {keyword} {{ {text}}} {name}; _Static_assert(sizeof({name}) == {size} && _Alignof({name}) == {align}, \"\");"
    );
    Type { ours, name, paths }
}

/// C that gives a variable random contents, and C that checks them.
fn contents(rng: &mut Rng, variable: &str, ty: &Type) -> [String; 2] {
    let mut text = [format!("{} {variable}; ", ty.name), String::new()];
    for (path, name) in &ty.paths {
        let value = if *name == "_Bool" {
            rng.u8(..2).to_string()
        } else {
            format!("({name})({}L * {})", rng.i32(..), rng.i32(..))
        };
        _ = write!(text[0], "{variable}{path} = {value}; ");
        _ = write!(text[1], "assert({variable}{path} == {value}); ");
    }
    text
}

fn add_function(number: u64, module: &mut Module<'_>, c: &mut String) -> seldag::Result<()> {
    let rng = &mut Rng::with_seed(number);
    let (floats, count) = (rng.u8(..5), rng.usize(1..14));
    let named = if rng.bool() { count } else { rng.usize(1..=count) };
    let (result, types): (_, Vec<Type>) = (
        random_type(rng, 2, floats, c),
        (0..count)
            .map(|_| {
                let depth = rng.u32(..3);
                random_type(rng, depth, floats, c)
            })
            .collect(),
    );
    let values: Vec<_> = types.iter().enumerate().map(|(index, ty)| contents(rng, &format!("a{index}"), ty)).collect();
    let ([make_result, check_result], returned) = (contents(rng, "r", &result), &result.name);
    let joined = |each: &dyn Fn(usize) -> String, range: std::ops::Range<usize>, between: &str| {
        range.map(each).collect::<Vec<_>>().join(between)
    };
    let parameters = joined(&|index| format!("{} a{index}", types[index].name), 0..named, ", ")
        + if named < count { ", ..." } else { "" };
    let fetch = |index: usize| {
        let passed = match (&*types[index].name, types[index].ours.is_aggregate(), types[index].ours.size()) {
            ("float", ..) => "double",
            (_, false, ..4) => "int",
            (name, ..) => name,
        };
        format!("{} a{index} = va_arg(list, {passed});", types[index].name)
    };
    let start = if named < count { format!("va_list list; va_start(list, a{});", named - 1) } else { String::new() };
    let (fetched, checks, makes) = (
        joined(&fetch, named..count, " "),
        joined(&|index| values[index][1].clone(), 0..count, ""),
        joined(&|index| values[index][0].clone(), 0..count, ""),
    );
    let arguments = joined(&|index| format!("a{index}"), 0..count, ", ");
    _ = writeln!(c, "{returned} check{number}({parameters}) {{ {start} {fetched} {checks} {make_result} return r; }}");
    _ = writeln!(c, "{returned} relay{number}({parameters});");
    _ = writeln!(
        c,
        "__attribute__((constructor)) void test{number}(void) {{ {makes} {returned} r = relay{number}({arguments}); {check_result} passed++; }}"
    );

    let all: Vec<CType> = types.iter().map(|ty| ty.ours.clone()).collect();
    let signature = if named < count { Signature::variadic } else { Signature::new }(&all[..named], result.ours);
    let check = module.import(&format!("check{number}"), &signature)?;
    let relay = module.function(&format!("relay{number}"), &signature, |f| {
        let mut arguments = (0..named).map(|index| f.argument(index)).collect::<Result<Vec<_>, _>>()?;
        if named < count {
            let list = f.va_start()?;
            all[named..].iter().try_for_each(|ty| f.va_arg(list, ty).map(|value| arguments.push(value)))?;
        }
        let result = f.call_variadic(check, &arguments, &all[named..])?;
        f.ret(result.unwrap())
    });
    relay.map(drop)
}

/// `say` hands its list of arguments to `vprintf`.
fn add_say(module: &mut Module<'_>) -> seldag::Result<()> {
    let vprintf = module.import("vprintf", &Signature::new(&[CType::POINTER, CType::POINTER], CType::I32))?;
    let say = module.function("say", &Signature::variadic(&[CType::POINTER], CType::VOID), |f| {
        let list = f.va_start().and_then(|list| f.va_forward(list))?;
        f.call_void(vprintf, &[f.argument(0)?, list])?;
        f.ret_void()
    });
    say.map(drop)
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("builder/c_abi", &["gcc"], |scratch| {
        let mut c = String::new();
        let objects = [(true, FileType::Object, "relays.o"), (false, FileType::Assembly, "relays.s")].map(|(optimize, file_type, name)| {
            let options = Options { optimize, file_type, relocation_model: RelocationModel::Pic, ..scratch.platform.options() };
            let mut context = Context::new(options).unwrap();
            let mut module = context.module();
            c = "#include <assert.h>\n#include <stdarg.h>\n#include <stdint.h>\nint passed;\nvoid say(const char *, ...);\n".into();
            c += "int main(void) { say(\"%d %.1f\", passed, 0.5); }\n";
            (0..FUNCTIONS).try_for_each(|number| add_function(number, &mut module, &mut c)).and(add_say(&mut module)).unwrap();
            scratch.file(name, module.finish().unwrap())
        });
        let peer = scratch.path("peer.o");
        run(command(scratch.platform.gcc, ["-c", "-O1", "-w", "-Wno-psabi", "-o"]).arg(&peer).arg(scratch.file("peer.c", c)))?;
        for object in objects {
            assert_eq!(scratch.link_and_run(&[&peer, &object], &[])?, format!("{FUNCTIONS} 0.5"));
        }
        Ok(())
    });
}
