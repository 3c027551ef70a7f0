//! Functions that use the values of the function in which they are made.
//!
//! Such a value becomes a placeholder, and gets a place in the closure's environment. A block between the entry and
//! the body is filled last, with the loads. Constants and addresses of symbols are made again instead.

use hashbrown::HashMap;

use super::function::Frame;
use super::{FunctionBuilder, Linkage, Operand, StagedFunction, Symbol, Value, Variable};
use crate::abi::Signature;
use crate::dag::{MemOperand, Opcode, SDValue, ValueType};
use crate::error::{Result, bail};
use crate::module::SymbolId;

#[derive(Default)]
pub(super) struct Captures {
    /// Each value, with its offset in the environment.
    list: Vec<(Value, u64)>,
    placeholders: HashMap<Value, SDValue>,
    size: u64,
}

/// A function from [`FunctionBuilder::closure`], and the values that it needs.
#[derive(Clone, Debug)]
pub struct Closure {
    /// The function, which is local to the module.
    pub function: Symbol,
    /// The size of its environment in bytes. That must be aligned to eight.
    pub size: u64,
    captured: Vec<(Value, u64)>,
}

impl FunctionBuilder<'_> {
    /// The depth of the enclosing function that has this stamp.
    fn owner(&self, operation: &str, stamp: u32) -> Result<usize> {
        let frames = &self.context.frames;
        let mut makers = (0..self.depth).rev().take_while(|&depth| frames[depth + 1].captures.is_some());
        match makers.find(|&depth| frames[depth].stamp == stamp) {
            Some(depth) => Ok(depth),
            None => bail!("`{operation}` got a value or a variable of another function"),
        }
    }

    pub(super) fn capture(&mut self, operation: &str, value: Value) -> Result<SDValue> {
        let node = self.context.frames[self.owner(operation, value.function)?].dag[value.node];
        Ok(match node.opcode {
            Opcode::Constant => self.dag().constant(node.ty, node.payload().into()),
            Opcode::GlobalAddress | Opcode::GotAddress => {
                self.builder().symbol_address(SymbolId::from_u32(node.immediate))
            }
            _ => match self.frame().captures.as_ref().and_then(|captures| captures.placeholders.get(&value)) {
                Some(&known) => known,
                None => {
                    let placeholder = self.builder().placeholder(value.ty);
                    let captures = self.frame_mut().captures.get_or_insert_default();
                    captures.placeholders.insert(value, placeholder);
                    captures.list.push((value, captures.size));
                    captures.size += u64::from(value.ty.bytes()).next_multiple_of(8);
                    placeholder
                }
            },
        })
    }

    pub(super) fn capture_variable(&mut self, operation: &str, variable: Variable) -> Result<SDValue> {
        let owner = self.owner(operation, variable.function)?;
        let node = self.context.builder(owner).read_variable(variable.number);
        self.capture(operation, Value { function: variable.function, node, ty: variable.ty() })
    }

    /// Compiles a function whose `body` may use this one's values, and read what its variables hold now.
    ///
    /// It finds them in an *environment*, which is `offset` bytes past the pointer that is its argument number `argument`.
    /// Make room for that, fill it by [`store_captures`](Self::store_captures), and pass it when the closure is called.
    /// The closure's name is this function's, with `label` and a number added.
    pub fn closure(
        &mut self,
        label: &str,
        signature: &Signature,
        (argument, offset): (usize, u64),
        body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
    ) -> Result<Closure> {
        self.check_open("closure")?;
        let (depth, frame) = (self.depth + 1, self.frame());
        let location = frame.subprogram.as_ref().map(|_| frame.location);
        let name = format!(
            "{}.{label}.{}",
            self.context.name_of(frame.symbol),
            self.context.module.symbols.len() - self.context.runtime_symbols
        );
        let function = self.module().declare_function(&name, Linkage::Local, signature)?;
        self.context.check_undefined("closure", function)?;
        let attempt = || {
            let mut inner = Frame::start(self.context, depth, function.id, signature.clone())?;
            location.into_iter().for_each(|location| inner.set_location(location));
            let Captures { list, size, .. } = inner.build_closure((argument, offset), body)?;
            inner.finish()?;
            StagedFunction::start(self.context, depth)?.finish()?;
            Ok(Closure { function, size, captured: list })
        };
        attempt().inspect_err(|_| self.context.abandon(function.id))
    }

    fn build_closure(
        &mut self,
        (argument, offset): (usize, u64),
        body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
    ) -> Result<Captures> {
        let environment = self.offset(self.argument(argument)?, offset)?.node;
        let (loads, start) = (self.dag().add_block(), self.dag().add_block());
        self.builder().jump(loads);
        self.builder().switch_to(start);
        self.frame_mut().captures = Some(Captures::default());
        body(self)?;
        let captures = self.frame_mut().captures.take().unwrap_or_default();
        let mut builder = self.builder();
        builder.switch_to(loads);
        for (value, offset) in &captures.list {
            let address = builder.dag.offset_address(environment, *offset);
            let loaded = builder.load(value.ty, address, MemOperand::aligned(8));
            builder.define(captures.placeholders[value], loaded);
        }
        builder.jump(start);
        Ok(captures)
    }

    /// Fills the environment at `address` with the values that `closure` needs.
    pub fn store_captures(&mut self, closure: &Closure, address: impl Into<Operand>) -> Result<()> {
        let start = self.typed("store_captures", address, ValueType::POINTER)?;
        for &(value, offset) in &closure.captured {
            let (value, address) =
                (self.typed("store_captures", value, value.ty)?, self.dag().offset_address(start, offset));
            self.builder().store(value, address, MemOperand::aligned(8));
        }
        Ok(())
    }
}
