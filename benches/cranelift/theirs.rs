//! The function through Cranelift, at `opt_level=speed` and without its verifier.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, FuncRef, InstBuilder, MemFlagsData, Opcode, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};

use crate::Compiler;
use crate::program::{Arithmetic, Function, Source, Step, VARIABLES, host};

pub struct Cranelift {
    context: Context,
    builder: FunctionBuilderContext,
}

/// A module whose memory is freed with it.
pub struct Owned(Option<JITModule>);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: its function is no longer called.
        self.0.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

struct Scope {
    variables: Vec<Variable>,
    memory: Value,
    host: FuncRef,
}

fn opcode(arithmetic: Arithmetic) -> Opcode {
    use Opcode::*;
    [Iadd, Isub, Imul, Band, Bor, Bxor, Ishl, Ushr][arithmetic as usize]
}

/// Goes on in a block whose predecessors are all known.
fn enter(f: &mut FunctionBuilder<'_>, block: Block) {
    f.seal_block(block);
    f.switch_to_block(block);
}

fn build(f: &mut FunctionBuilder<'_>, scope: &Scope, counter: Value, steps: &[Step]) {
    let variables = &scope.variables;
    for step in steps {
        let (Step::Compute(own, ..)
        | Step::Load(own, _)
        | Step::Store(own, _)
        | Step::Call(own, _)
        | Step::If(own, ..)) = *step;
        let old = f.use_var(variables[own]);
        let new = match *step {
            Step::Compute(_, arithmetic, source) => {
                let source = match source {
                    Source::Variable(other) => f.use_var(variables[other]),
                    Source::Constant(number) => f.ins().iconst(I64, number),
                    Source::Counter => counter,
                };
                let (instruction, graph) = f.ins().Binary(opcode(arithmetic), I64, old, source);
                graph.first_result(instruction)
            }
            Step::Load(_, offset) => {
                let word = f.ins().load(I64, MemFlagsData::trusted(), scope.memory, offset);
                f.ins().iadd(old, word)
            }
            Step::Call(_, other) => {
                let other = f.use_var(variables[other]);
                let call = f.ins().call(scope.host, &[old, other]);
                f.inst_results(call)[0]
            }
            Step::Store(_, offset) => {
                f.ins().store(MemFlagsData::trusted(), old, scope.memory, offset);
                continue;
            }
            Step::If(_, other, ref guarded) => {
                let (other, inside, after) = (f.use_var(variables[other]), f.create_block(), f.create_block());
                let is_less = f.ins().icmp(IntCC::SignedLessThan, old, other);
                f.ins().brif(is_less, inside, &[], after, &[]);
                enter(f, inside);
                build(f, scope, counter, guarded);
                f.ins().jump(after, &[]);
                enter(f, after);
                continue;
            }
        };
        f.def_var(variables[own], new);
    }
}

/// The same blocks as seldag's `for_range` makes.
fn build_loop(f: &mut FunctionBuilder<'_>, scope: &Scope, trips: Value, steps: &[Step]) {
    let (inside, after, zero) = (f.create_block(), f.create_block(), f.ins().iconst(I64, 0));
    let (counter, has_trips) = (f.append_block_param(inside, I64), f.ins().icmp(IntCC::SignedLessThan, zero, trips));
    f.ins().brif(has_trips, inside, &[zero.into()], after, &[]);
    f.switch_to_block(inside);
    build(f, scope, counter, steps);
    let one = f.ins().iconst(I64, 1);
    let next = f.ins().iadd(counter, one);
    let goes_on = f.ins().icmp(IntCC::NotEqual, next, trips);
    f.ins().brif(goes_on, inside, &[next.into()], after, &[]);
    f.seal_block(inside);
    enter(f, after);
}

fn build_function(f: &mut FunctionBuilder<'_>, host: FuncRef, loops: &[Vec<Step>]) {
    let entry = f.create_block();
    f.append_block_params_for_function_params(entry);
    enter(f, entry);
    let (memory, trips) = (f.block_params(entry)[0], f.block_params(entry)[1]);
    let scope = Scope { variables: (0..VARIABLES).map(|_| f.declare_var(I64)).collect(), memory, host };
    scope.variables.iter().for_each(|&variable| f.def_var(variable, trips));
    loops.iter().for_each(|steps| build_loop(f, &scope, trips, steps));
    let sum = scope.variables.iter().fold(trips, |sum, &variable| {
        let value = f.use_var(variable);
        f.ins().iadd(sum, value)
    });
    f.ins().return_(&[sum]);
}

impl Compiler for Cranelift {
    const NAME: &str = "cranelift";
    type Blank = JITModule;
    type Code = Owned;

    fn new() -> Self {
        Self { context: Context::new(), builder: FunctionBuilderContext::new() }
    }

    fn blank() -> JITModule {
        let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
        let mut builder = JITBuilder::with_flags(&flags, default_libcall_names()).unwrap();
        builder.symbol("host", host as *const u8);
        JITModule::new(builder)
    }

    fn compile(&mut self, mut module: JITModule, loops: &[Vec<Step>]) -> (Owned, Function) {
        module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.extend([AbiParam::new(I64); 2]);
        signature.returns.push(AbiParam::new(I64));
        let host = module.declare_function("host", Linkage::Import, signature).unwrap();
        let own = module.declare_function("f", Linkage::Export, signature).unwrap();
        let host = module.declare_func_in_func(host, &mut self.context.func);
        let mut f = FunctionBuilder::new(&mut self.context.func, &mut self.builder);
        build_function(&mut f, host, loops);
        f.finalize(module.target_config());
        module.define_function(own, &mut self.context).unwrap();
        module.finalize_definitions().unwrap();
        // SAFETY: the function has that type.
        let function = unsafe { std::mem::transmute::<*const u8, Function>(module.get_finalized_function(own)) };
        (Owned(Some(module)), function)
    }
}
