//! Calls to the runtime, and the records that they take.

use crate::{
    CType, Data, Error, FunctionBuilder, Linkage, Module, Operand, Result, Signature, Storage, Symbol, Value, ValueType,
};

/// What the flags of a source location tell the runtime and its tools about a call.
#[derive(Clone, Copy)]
pub enum Purpose {
    Plain = 0,
    /// The code has an atomic path.
    Reduction = 0x10,
    ExplicitBarrier = 0x20,
    ImplicitBarrier = 0x40,
    Loop = 0x200,
}

/// The first two arguments of most of the runtime's functions.
#[derive(Clone, Copy)]
pub struct Site {
    pub location: Value,
    pub thread: Value,
}

/// The data of that name, which is defined the first time.
pub fn once(
    module: &mut Module<'_>,
    (name, linkage, storage): (&str, Linkage, Storage),
    contents: impl FnOnce(&mut Module<'_>) -> Result<Data>,
) -> Result<Symbol> {
    let (is_new, symbol) = (module.find(name).is_none(), module.declare_data(name, linkage, storage)?);
    if is_new {
        contents(module).and_then(|data| module.define_data(symbol, data))?;
    }
    Ok(symbol)
}

/// The address of an `ident_t`: a reserved word, the flags, another, and the length and address of a text.
pub fn location(f: &mut FunctionBuilder<'_>, purpose: Purpose) -> Result<Value> {
    const FROM_A_COMPILER: u32 = 2;
    const TEXT: &str = ";unknown;unknown;0;0;;";
    let flags = FROM_A_COMPILER | purpose as u32;
    let name = format!("openmp.location.{flags}");
    let symbol = once(&mut f.module(), (&name, Linkage::Local, Storage::Constant), |module| {
        let words = [0, flags, 0, TEXT.len() as u32].map(u32::to_le_bytes);
        Ok(Data::aligned(8).bytes(words.as_flattened()).address(module.string(TEXT)?, 0))
    })?;
    f.address(symbol)
}

/// The lock of a critical section, under the name that clang gives it, so that the two exclude each other.
pub fn lock(f: &mut FunctionBuilder<'_>, name: &str) -> Result<Value> {
    let name = format!(".gomp_critical_user_{name}.var");
    let symbol = once(&mut f.module(), (&name, Linkage::Weak, Storage::Mutable), |_| Ok(Data::aligned(8).zeros(32)))?;
    f.address(symbol)
}

/// The user may have declared it in another way, so it is called by its address.
pub fn import(f: &mut FunctionBuilder<'_>, name: &str, signature: &Signature) -> Result<Symbol> {
    let mut module = f.module();
    module.needs_library("libomp.so.5", "OpenMP needs LLVM's runtime, from Debian's package libomp-22-dev");
    if name.starts_with("__tgt_") {
        let advice = "target constructs need LLVM's offload runtime, from Debian's package liboffload-22-dev";
        module.needs_library("libomptarget.so.22.1", advice);
    }
    module.find(name).map_or_else(|| module.import(name, signature), Ok)
}

pub fn signature_of(arguments: &[Value], result: CType) -> Signature {
    Signature::new(&arguments.iter().map(|value| CType::scalar(value.ty())).collect::<Vec<_>>(), result)
}

pub fn call_as(
    f: &mut FunctionBuilder<'_>,
    name: &str,
    signature: &Signature,
    arguments: &[Value],
) -> Result<Option<Value>> {
    import(f, name, signature).and_then(|function| f.call_indirect(function, signature, arguments))
}

pub fn call(f: &mut FunctionBuilder<'_>, name: &str, arguments: &[Value]) -> Result<()> {
    call_as(f, name, &signature_of(arguments, CType::VOID), arguments).map(drop)
}

pub fn ask(f: &mut FunctionBuilder<'_>, name: &str, arguments: &[Value], result: CType) -> Result<Value> {
    call_as(f, name, &signature_of(arguments, result), arguments)?
        .ok_or_else(|| Error::new(format!("`{name}` returns nothing")))
}

impl Site {
    pub fn new(f: &mut FunctionBuilder<'_>, purpose: Purpose) -> Result<Self> {
        let location = location(f, purpose)?;
        Ok(Self { location, thread: ask(f, "__kmpc_global_thread_num", &[location], CType::I32)? })
    }

    pub fn with(self, rest: &[Value]) -> Vec<Value> {
        [&[self.location, self.thread], rest].concat()
    }

    pub fn call(self, f: &mut FunctionBuilder<'_>, name: &str, rest: &[Value]) -> Result<()> {
        call(f, name, &self.with(rest))
    }

    /// Calls a function that returns an `int`.
    pub fn ask(self, f: &mut FunctionBuilder<'_>, name: &str, rest: &[Value]) -> Result<Value> {
        ask(f, name, &self.with(rest), CType::I32)
    }
}

pub fn int(f: &mut FunctionBuilder<'_>, number: impl Into<Operand>) -> Result<Value> {
    f.constant(ValueType::I32, number)
}

pub fn word(f: &mut FunctionBuilder<'_>, number: impl Into<Operand>) -> Result<Value> {
    f.constant(ValueType::I64, number)
}

/// The operand of the clause `name`, which must be a `ty`.
pub fn clause(f: &mut FunctionBuilder<'_>, name: &str, operand: Operand, ty: ValueType) -> Result<Value> {
    f.value_for(name, operand, ty)
}

/// The operand of a clause that takes a signed integer of any width, as a `ty`.
pub fn integer_clause(f: &mut FunctionBuilder<'_>, name: &str, operand: Operand, ty: ValueType) -> Result<Value> {
    match operand.ty().filter(|own| own.is_int() && !own.is_vector()) {
        Some(own) if own.bits() < ty.bits() => f.sext(operand, ty),
        Some(_) => f.trunc(operand, ty),
        None => clause(f, name, operand, ty),
    }
}

/// The address of each field of a struct that lies at `start`.
pub fn fields(f: &mut FunctionBuilder<'_>, layout: &CType, start: Value) -> Result<Vec<Value>> {
    layout.offsets().iter().map(|&offset| f.offset(start, offset)).collect()
}

/// The address of a struct on the stack that has these fields.
pub fn record(f: &mut FunctionBuilder<'_>, fields: &[Value]) -> Result<Value> {
    let ty = CType::structure(&fields.iter().map(|value| CType::scalar(value.ty())).collect::<Vec<_>>());
    let start = f.stack_slot(&ty)?;
    for (index, &value) in fields.iter().enumerate() {
        f.field(start, &ty, index).and_then(|address| f.store(value, address))?;
    }
    Ok(start)
}

/// The address of `size` bytes on the stack, aligned for anything.
pub fn room(f: &mut FunctionBuilder<'_>, size: u64) -> Result<Value> {
    f.stack_slot(&CType::array(&CType::scalar(ValueType::int(128)), size.div_ceil(16).max(1)))
}
