//! The function through seldag.

use seldag::{
    CType, Code, Context, FunctionBuilder, IntCond, Jit, Opcode, Operand, Options, Result, Signature, Symbol, Value,
    ValueType, Variable,
};

use crate::Compiler;
use crate::program::{Arithmetic, Function, Source, Step, VARIABLES, host};

pub struct Seldag {
    context: Context,
    jit: Jit,
    signature: Signature,
}

struct Scope {
    variables: Vec<Variable>,
    memory: Value,
    host: Symbol,
}

fn opcode(arithmetic: Arithmetic) -> Opcode {
    use Opcode::*;
    [Add, Sub, Mul, And, Or, Xor, Shl, Lshr][arithmetic as usize]
}

fn build(f: &mut FunctionBuilder<'_>, scope: &Scope, counter: Value, steps: &[Step]) -> Result<()> {
    let variables = &scope.variables;
    steps.iter().try_for_each(|step| match *step {
        Step::Compute(own, arithmetic, source) => {
            let source: Operand = match source {
                Source::Variable(other) => variables[other].into(),
                Source::Constant(number) => number.into(),
                Source::Counter => counter.into(),
            };
            let result = f.operation(opcode(arithmetic), &[variables[own].into(), source])?;
            f.set(variables[own], result)
        }
        Step::Load(own, offset) => {
            let address = f.offset(scope.memory, offset)?;
            let word = f.load(ValueType::I64, address)?;
            let sum = f.add(variables[own], word)?;
            f.set(variables[own], sum)
        }
        Step::Store(own, offset) => f.offset(scope.memory, offset).and_then(|address| f.store(variables[own], address)),
        Step::Call(own, other) => {
            let arguments = [f.get(variables[own])?, f.get(variables[other])?];
            f.call(scope.host, &arguments).and_then(|result| f.set(variables[own], result))
        }
        Step::If(own, other, ref guarded) => {
            let is_less = f.icmp(IntCond::Slt, variables[own], variables[other])?;
            f.if_then(is_less, |f| build(f, scope, counter, guarded))
        }
    })
}

fn build_function(f: &mut FunctionBuilder<'_>, host: Symbol, loops: &[Vec<Step>]) -> Result<()> {
    let (memory, trips) = (f.argument(0)?, f.argument(1)?);
    let variables = (0..VARIABLES).map(|_| f.variable(ValueType::I64, trips)).collect::<Result<_>>()?;
    let scope = Scope { variables, memory, host };
    for steps in loops {
        f.for_range(0, trips, |f, counter| build(f, &scope, counter, steps))?;
    }
    let sum = scope.variables.iter().try_fold(trips, |sum, &variable| f.add(sum, variable))?;
    f.ret(sum)
}

impl Compiler for Seldag {
    const NAME: &str = "seldag";
    type Blank = ();
    type Code = Code;

    fn new() -> Self {
        let mut jit = Jit::new();
        jit.symbol("host", host as *const ());
        let signature = Signature::new(&[CType::I64, CType::I64], CType::I64);
        Self { context: Context::new(Options::jit()).unwrap(), jit, signature }
    }

    fn blank() {}

    fn compile(&mut self, (): (), loops: &[Vec<Step>]) -> (Code, Function) {
        let mut module = self.context.module();
        let host = module.import("host", &self.signature).unwrap();
        module.function("f", &self.signature, |f| build_function(f, host, loops)).unwrap();
        // SAFETY: the module has no initializers, and the function has that type.
        unsafe {
            let code = self.jit.load(module).unwrap();
            let function = code.function("f").unwrap();
            (code, function)
        }
    }
}
