//! The intrinsics that the reader knows, by name.

use crate::dag::{Opcode, ValueType};
use crate::module::Module;

/// What an intrinsic that only makes or moves lanes does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    Reverse,
    /// By a signed distance; the other two are how LLVM 22 spells it.
    Splice,
    SpliceLeft,
    SpliceRight,
    Extract,
    Insert,
    Interleave,
    /// Lane `n` is `n`.
    Count,
    Compress,
}

/// Where the lanes of a masked access lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    /// As in a plain vector.
    Fixed,
    /// Those that are on, side by side.
    Dense,
    /// Each at its own address.
    Scattered,
}

/// How memory holds a group of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Consecutive,
    Interleaved,
    /// One lane of each, which an argument picks.
    OneLane,
    /// One value for all the lanes of each.
    Replicated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// It tells the optimiser or a debugger something, and has no result.
    Ignored,
    /// It returns its first argument.
    Identity,
    /// A node of the same meaning. `abs` has a further argument, which is a hint.
    Node(Opcode),
    /// `ctlz` or `cttz`, and the node for when zero is ruled out.
    Count(Opcode, Opcode),
    /// An operation, and the node that says whether it overflows; none for an unsigned borrow.
    Overflow(Opcode, Option<Opcode>),
    Reduce(Opcode),
    /// A float reduction in order, from a starting value.
    ReduceInOrder(Opcode),
    /// A function of libm, by the name of its `double` form.
    Math(&'static str),
    /// A side effect with no operands.
    Effect(Opcode),
    /// `scmp` if true, else `ucmp`.
    ThreeWay(bool),
    /// A left shift that saturates, signed if true.
    ShiftSaturating(bool),
    /// It always gives this integer.
    Constant(i8),
    MultiplyAdd,
    FloatClass,
    /// A function of libm that gives two results.
    Split(&'static str),
    Canonicalize,
    /// A sum or a difference, with a carry in and out.
    Carry(Opcode),
    /// A copy or a fill that must not become a call.
    Inline,
    Pattern,
    FirstLane,
    /// An access of so many vectors.
    LoadGroup(u8, Grouping),
    StoreGroup(Grouping),
    ObjectSize,
    PointerMask,
    LoadRelative,
    Copy {
        may_overlap: bool,
    },
    Fill,
    Lanes(Movement),
    Deinterleave,
    MaskedLoad(Spacing),
    MaskedStore(Spacing),
    /// Lane `n` is true if the first argument plus `n` is below the second.
    ActiveLanes,
    StackSave,
    StackRestore,
    VaStart,
    VaCopy,
    ThreadPointer,
    TypeNumber,
    FrameAddress,
    ReturnAddress,
    AddressOfReturnAddress,
    /// A function of the runtime that takes the same arguments.
    Runtime(&'static str),
}

/// The functions that intrinsics become, by the names of their `double` forms.
const MATH: [&str; 25] = [
    "powi",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "pow",
    "exp",
    "exp2",
    "exp10",
    "log",
    "log2",
    "log10",
    "round",
    "roundeven",
    "lround",
    "llround",
    "lrint",
    "llrint",
    "ldexp",
];

/// Those that give two results.
const SPLITS: [&str; 3] = ["frexp", "modf", "sincos"];

/// The form of a function for lanes like `ty`'s. The power of an integer is in the compiler's runtime instead.
pub fn math_name(name: &str, ty: ValueType) -> String {
    let index = [32, 64, 80].iter().position(|&bits| bits == ty.lane_bits()).unwrap_or(3);
    if name == "powi" { ["__powi", ["sf2", "df2", "xf2", "tf2"][index]] } else { [name, ["f", "", "l", "f128"][index]] }
        .concat()
}

pub fn declare_math(module: &mut Module) {
    for ty in [ValueType::F32, ValueType::F64, ValueType::F80, ValueType::F128] {
        MATH.iter().chain(&SPLITS).for_each(|name| _ = module.symbol(math_name(name, ty).as_bytes()));
    }
}

fn by_exact_name(name: &str) -> Option<Intrinsic> {
    use Intrinsic::*;
    let node = |name: &str| Opcode::ALL.into_iter().find(|opcode| opcode.name() == name);
    Some(match name {
        "lifetime"
        | "dbg"
        | "assume"
        | "experimental.noalias.scope.decl"
        | "donothing"
        | "sideeffect"
        | "va_end"
        | "var.annotation"
        | "invariant.end"
        | "pseudoprobe"
        | "fake.use"
        | "codeview.annotation" => Ignored,
        "expect"
        | "annotation"
        | "ptr.annotation"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "threadlocal.address"
        | "ssa.copy"
        | "arithmetic.fence" => Identity,
        "smin" | "smax" | "umin" | "umax" | "abs" | "ctpop" | "bswap" | "bitreverse" | "fshl" | "fshr" | "fabs"
        | "fma" => Node(node(name)?),
        "uadd.sat" | "sadd.sat" | "usub.sat" | "ssub.sat" | "fptosi.sat" | "fptoui.sat" => {
            Node(node(&name.replace('.', "_"))?)
        }
        "sqrt" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "copysign" | "minnum" | "maxnum" | "minimum"
        | "maximum" => Node(node(&format!("f{name}"))?),
        "minimumnum" => Node(Opcode::Fminnum),
        "maximumnum" => Node(Opcode::Fmaxnum),
        "ctlz" => Count(Opcode::Ctlz, Opcode::CtlzNonzero),
        "cttz" => Count(Opcode::Cttz, Opcode::CttzNonzero),
        "usub.with.overflow" => Overflow(Opcode::Sub, None),
        "uadd.with.overflow" | "sadd.with.overflow" | "ssub.with.overflow" | "umul.with.overflow"
        | "smul.with.overflow" => Overflow(node(&name[1..4])?, node(&format!("{}_overflows", &name[..4]))),
        "vector.reduce.fadd" => ReduceInOrder(Opcode::Fadd),
        "vector.reduce.fmul" => ReduceInOrder(Opcode::Fmul),
        "vector.reduce.fmin" => Reduce(Opcode::Fminnum),
        "vector.reduce.fmax" => Reduce(Opcode::Fmaxnum),
        "trap" | "ubsantrap" => Effect(Opcode::Trap),
        "debugtrap" => Effect(Opcode::DebugTrap),
        "scmp" | "ucmp" => ThreeWay(name == "scmp"),
        "sshl.sat" | "ushl.sat" => ShiftSaturating(name == "sshl.sat"),
        "is.constant" | "invariant.start" => Constant(0),
        "allow.runtime.check" | "allow.ubsan.check" | "experimental.widenable.condition" => Constant(1),
        "fmuladd" => MultiplyAdd,
        "is.fpclass" => FloatClass,
        "frexp" | "modf" | "sincos" => Split(SPLITS.into_iter().find(|known| *known == name)?),
        "canonicalize" => Canonicalize,
        "memcpy.inline" | "memset.inline" => Inline,
        "experimental.memset.pattern" => Pattern,
        "experimental.cttz.elts" => FirstLane,
        "x86.addcarry.32" | "x86.addcarry.64" => Carry(Opcode::Add),
        "x86.subborrow.32" | "x86.subborrow.64" => Carry(Opcode::Sub),
        _ if let Some(group) = name.strip_prefix("aarch64.neon.").and_then(group_access) => group,
        "objectsize" => ObjectSize,
        "ptrmask" => PointerMask,
        "load.relative" => LoadRelative,
        "memcpy" | "memmove" => Copy { may_overlap: name == "memmove" },
        "memset" => Fill,
        "masked.load" => MaskedLoad(Spacing::Fixed),
        "masked.expandload" => MaskedLoad(Spacing::Dense),
        "masked.gather" => MaskedLoad(Spacing::Scattered),
        "masked.store" => MaskedStore(Spacing::Fixed),
        "masked.compressstore" => MaskedStore(Spacing::Dense),
        "masked.scatter" => MaskedStore(Spacing::Scattered),
        "get.active.lane.mask" => ActiveLanes,
        "vector.reverse" | "experimental.vector.reverse" => Lanes(Movement::Reverse),
        "vector.splice" | "experimental.vector.splice" => Lanes(Movement::Splice),
        "vector.splice.left" => Lanes(Movement::SpliceLeft),
        "vector.splice.right" => Lanes(Movement::SpliceRight),
        "vector.extract" => Lanes(Movement::Extract),
        "vector.insert" => Lanes(Movement::Insert),
        "stepvector" | "experimental.stepvector" => Lanes(Movement::Count),
        "experimental.vector.compress" => Lanes(Movement::Compress),
        _ if name.trim_end_matches(['2', '3', '4', '5', '6', '7', '8']) == "vector.interleave" => {
            Lanes(Movement::Interleave)
        }
        _ if name.trim_end_matches(['2', '3', '4', '5', '6', '7', '8']) == "vector.deinterleave" => Deinterleave,
        "stacksave" => StackSave,
        "stackrestore" => StackRestore,
        "va_start" => VaStart,
        "va_copy" => VaCopy,
        "thread.pointer" => ThreadPointer,
        "eh.typeid.for" => TypeNumber,
        "frameaddress" => FrameAddress,
        "returnaddress" => ReturnAddress,
        "addressofreturnaddress" => AddressOfReturnAddress,
        "clear_cache" => Runtime("__clear_cache"),
        _ => match name.strip_prefix("vector.reduce.") {
            Some(
                operation @ ("add" | "mul" | "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax" | "fminimum"
                | "fmaximum"),
            ) => Reduce(node(operation)?),
            _ => Math(MATH.into_iter().find(|known| *known == name)?),
        },
    })
}

/// Such as `ld3`, `ld4lane`, `ld2r` or `st1x2`.
fn group_access(name: &str) -> Option<Intrinsic> {
    let (count, grouping) = match name.as_bytes().get(2..)? {
        [b'1', b'x', count] => (count, Grouping::Consecutive),
        [count] => (count, Grouping::Interleaved),
        [count, b'r'] => (count, Grouping::Replicated),
        [count, b'l', b'a', b'n', b'e'] => (count, Grouping::OneLane),
        _ => return None,
    };
    match (name.get(..2)?, count) {
        ("ld", b'2'..=b'4') => Some(Intrinsic::LoadGroup(count - b'0', grouping)),
        ("st", b'2'..=b'4') if grouping != Grouping::Replicated => Some(Intrinsic::StoreGroup(grouping)),
        _ => None,
    }
}

/// A name up to the types that it is overloaded on.
pub fn without_types(name: &str) -> &str {
    let end = name.match_indices('.').map(|(index, _)| index).find(|&index| is_type_suffix(&name[index + 1..]));
    &name[..end.unwrap_or(name.len())]
}

/// Whether a part of a name spells a type, as `i32`, `v4f32` and `p0` do.
fn is_type_suffix(part: &str) -> bool {
    matches!(part.as_bytes(), [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..])
        || part.starts_with("sl_")
        || part.starts_with("bf16")
}

impl Intrinsic {
    pub fn named(name: &[u8]) -> Option<Intrinsic> {
        let name = std::str::from_utf8(name.strip_prefix(b"llvm.")?).ok()?;
        match name.split('.').next()? {
            family @ ("lifetime" | "dbg" | "expect") => by_exact_name(family),
            _ => by_exact_name(without_types(name)),
        }
    }
}
