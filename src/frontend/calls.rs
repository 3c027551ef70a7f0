//! Calls, returns and unnamed arguments, by the C calling convention.

use smallvec::SmallVec;

use super::operand::check_type;
use super::{FunctionBuilder, Operand, Symbol, Value};
use crate::abi::{CType, Signature};
use crate::builder::CallKind;
use crate::dag::{SDValue, ValueType};
use crate::error::{Result, bail};

/// A whole frame has no more.
const MAX_STACK_BYTES: u64 = 1 << 30;

pub(super) fn check_size(operation: &str, ty: &CType) -> Result<()> {
    if ty.size() > MAX_STACK_BYTES {
        bail!("`{operation}`: a type on the stack has at most {MAX_STACK_BYTES} bytes");
    }
    Ok(())
}

/// The type of the value that stands for an argument.
fn argument_type(operation: &str, ty: &CType) -> Result<ValueType> {
    let Some(value_type) = ty.value_type() else { bail!("`{operation}`: an argument cannot be `void`") };
    check_size(operation, ty).and(check_type(operation, value_type)).map(|()| value_type)
}

pub(super) fn check_signature(name: &str, signature: &Signature) -> Result<()> {
    let result = Some(&signature.result).filter(|ty| ty.value_type().is_some());
    signature.parameters.iter().chain(result).try_for_each(|ty| argument_type(name, ty).map(drop))
}

impl FunctionBuilder<'_> {
    /// `unnamed` gives the types of the arguments past the named ones, or else their values do.
    fn make_call(
        &mut self,
        operation: &str,
        (callee, signature): (Operand, &Signature),
        arguments: &[Value],
        unnamed: Option<&[CType]>,
        kind: CallKind,
    ) -> Result<Option<Value>> {
        let named = signature.parameters.len();
        let own_types: Vec<CType> = arguments.iter().skip(named).map(|value| CType::scalar(value.ty)).collect();
        let unnamed = unnamed.unwrap_or(&own_types);
        let callee_name = |this: &Self| match callee {
            Operand::Symbol(symbol) => format!("`{}`", this.context.name_of(symbol.id)),
            _ => "the callee".to_owned(),
        };
        let address = self.typed(operation, callee, ValueType::POINTER)?;
        let count = named + if signature.is_variadic { unnamed.len() } else { 0 };
        if arguments.len() != count {
            bail!("`{operation}`: {} takes {count} arguments, but got {}", callee_name(self), arguments.len());
        }
        let mut nodes = SmallVec::<[SDValue; 8]>::new();
        for (index, (ty, &argument)) in signature.parameters.iter().chain(unnamed).zip(arguments).enumerate() {
            let wanted = argument_type(operation, ty)?;
            if argument.ty != wanted {
                bail!(
                    "`{operation}`: {} takes {wanted} as argument {index}, but got {}",
                    callee_name(self),
                    argument.ty
                );
            }
            nodes.push(self.typed(operation, argument, wanted)?);
        }
        let result = self.builder().c_call(address, signature, &nodes, unnamed, kind)?;
        Ok(result.map(|node| self.value(node)))
    }

    fn call_symbol(
        &mut self,
        operation: &str,
        function: Symbol,
        arguments: &[Value],
        unnamed: Option<&[CType]>,
    ) -> Result<Option<Value>> {
        let signature = self.context.signature(operation, function)?.clone();
        self.make_call(operation, (function.into(), &signature), arguments, unnamed, CallKind::Normal)
    }

    /// Calls a function, and returns its result.
    ///
    /// An aggregate is given by its address, and the callee gets a copy. One that is returned lies in a stack slot of this
    /// call, whose address is the result. Further arguments of a variadic function get C's promotions, as signed numbers.
    pub fn call(&mut self, function: Symbol, arguments: &[Value]) -> Result<Value> {
        let has_result = self.context.signature("call", function)?.result != CType::VOID;
        match has_result.then(|| self.call_symbol("call", function, arguments, None)).transpose()?.flatten() {
            Some(result) => Ok(result),
            None => bail!("`call`: `{}` returns nothing; use `call_void`", self.context.name_of(function.id)),
        }
    }

    /// Calls a function, and drops any result.
    pub fn call_void(&mut self, function: Symbol, arguments: &[Value]) -> Result<()> {
        self.call_symbol("call_void", function, arguments, None).map(drop)
    }

    /// Calls a variadic function whose last arguments have the types `unnamed`, which may be structs or unsigned.
    pub fn call_variadic(&mut self, function: Symbol, arguments: &[Value], unnamed: &[CType]) -> Result<Option<Value>> {
        self.call_symbol("call_variadic", function, arguments, Some(unnamed))
    }

    /// Calls the function at an address.
    pub fn call_indirect(
        &mut self,
        callee: impl Into<Operand>,
        signature: &Signature,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        check_signature("call_indirect", signature)?;
        self.make_call("call_indirect", (callee.into(), signature), arguments, None, CallKind::Normal)
    }

    /// Ends the block with a jump to a function that takes over this one's frame, and returns in its place. The two have
    /// one result type, the callee needs no more stack arguments than this function has, and stack slots are gone by then.
    pub fn tail_call(&mut self, callee: impl Into<Operand>, signature: &Signature, arguments: &[Value]) -> Result<()> {
        self.check_may_leave("tail_call").and(check_signature("tail_call", signature))?;
        if signature.result != self.frame().signature.result {
            bail!("`tail_call` needs a callee with this function's result type");
        }
        self.make_call("tail_call", (callee.into(), signature), arguments, None, CallKind::MustTail)?;
        self.close()
    }

    fn check_may_leave(&self, operation: &str) -> Result<()> {
        match self.regions().next() {
            Some(name) => bail!("`{operation}` crosses the border of the region `{name}`"),
            None => self.check_open(operation),
        }
    }

    /// Ends the block by returning `value`. An aggregate is given by its address.
    pub fn ret(&mut self, value: impl Into<Operand>) -> Result<()> {
        self.check_may_leave("ret")?;
        let (value, result) = (value.into(), self.frame().signature.result.clone());
        let Some(ty) = result.value_type() else {
            bail!("`ret` got {}, but the function returns nothing", value.describe())
        };
        let value = self.typed("ret", value, ty)?;
        self.builder().c_return(&result, Some(value))?;
        self.close()
    }

    /// Ends the block by returning from a function that has no result.
    pub fn ret_void(&mut self) -> Result<()> {
        self.check_may_leave("ret_void")?;
        if let Some(ty) = self.frame().signature.result.value_type() {
            bail!("`ret_void` is in a function that returns {ty}");
        }
        self.builder().c_return(&CType::VOID, None)?;
        self.close()
    }

    /// In a variadic function: the address of a new `va_list`, which stands before the first unnamed argument.
    pub fn va_start(&mut self) -> Result<Value> {
        self.check_open("va_start")?;
        let (variadics, mut builder) = (&self.context.target.variadics, self.builder());
        let list = builder.static_allocation(variadics.list_bytes, 8);
        builder.start_unnamed_arguments(variadics, list).map(|()| self.value(list))
    }

    /// The next argument of the `va_list` at the address `list`.
    pub fn va_arg(&mut self, list: impl Into<Operand>, ty: &CType) -> Result<Value> {
        argument_type("va_arg", ty)?;
        let (list, variadics) = (self.typed("va_arg", list, ValueType::POINTER)?, &self.context.target.variadics);
        self.builder().c_unnamed_argument(variadics, list, ty).map(|node| self.value(node))
    }

    /// The pointer that a function such as `vprintf` takes for the `va_list` at `list`, which is then used up.
    pub fn va_forward(&mut self, list: impl Into<Operand>) -> Result<Value> {
        if self.context.target.variadics.banks.is_empty() {
            self.load(ValueType::POINTER, list)
        } else {
            self.constant(ValueType::POINTER, list)
        }
    }
}
