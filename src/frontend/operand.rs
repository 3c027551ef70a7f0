//! Values, variables and literals, and how each becomes a node of the current function.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::{FunctionBuilder, Symbol};
use crate::dag::{SDValue, ValueType};
use crate::error::{Result, bail};

/// The result of an operation. It can be used wherever that operation is certain to have been done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(super) function: u32,
    pub(super) node: SDValue,
    pub(super) ty: ValueType,
}

impl Value {
    /// Its type.
    pub fn ty(self) -> ValueType {
        self.ty
    }
}

/// A mutable local variable that has no address. It is turned into SSA values, and so lives in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub(super) function: u32,
    pub(super) number: u32,
    ty: ValueType,
}

impl Variable {
    /// The type of its values.
    pub fn ty(self) -> ValueType {
        self.ty
    }
}

/// What an operation takes. A number gets the type that is needed in its place, in every lane.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// That value.
    Value(Value),
    /// What the variable holds now.
    Variable(Variable),
    /// The symbol's address.
    Symbol(Symbol),
    /// An integer, which must fit its type as signed or as unsigned.
    Int(i128),
    /// A float, which is rounded to its type.
    Float(f64),
}

macro_rules! operand_from {
    ($($variant:ident($($source:ty),*))*) => {$($(
        impl From<$source> for Operand {
            #[inline]
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*)*};
}

operand_from!(Value(Value) Variable(Variable) Symbol(Symbol) Int(bool, i32, u32, i64, u64, i128) Float(f64));

impl Operand {
    /// A number has none of its own.
    #[inline]
    pub fn ty(self) -> Option<ValueType> {
        match self {
            Self::Value(Value { ty, .. }) | Self::Variable(Variable { ty, .. }) => Some(ty),
            Self::Symbol(_) => Some(ValueType::POINTER),
            Self::Int(_) | Self::Float(_) => None,
        }
    }

    pub(super) fn describe(self) -> String {
        match self {
            Self::Int(number) => format!("the number {number}"),
            Self::Float(number) => format!("the number {number:?}"),
            _ => self.ty().map(|ty| ty.to_string()).unwrap_or_default(),
        }
    }
}

fn float_bits(number: f64, lane: ValueType) -> u128 {
    fn convert<F: Float>(number: f64) -> u128
    where
        Double: FloatConvert<F>,
    {
        Double::from_bits(number.to_bits().into()).convert(&mut false).value.to_bits()
    }
    match lane {
        ValueType::F64 => number.to_bits().into(),
        ValueType::F32 => convert::<Single>(number),
        ValueType::F16 => convert::<Half>(number),
        ValueType::BF16 => convert::<BFloat>(number),
        ValueType::F80 => convert::<X87DoubleExtended>(number),
        _ => convert::<Quad>(number),
    }
}

pub(super) fn fits(number: i128, bits: u32) -> bool {
    bits >= 128 || matches!(number >> (bits - 1), -1..=1)
}

pub(super) fn check_type(operation: &str, ty: ValueType) -> Result<()> {
    if !ty.is_valid() {
        bail!(
            "`{operation}`: no value has the type {ty}; the limits are {} bits and {} lanes",
            ValueType::MAX_BITS,
            ValueType::MAX_LANES
        );
    }
    Ok(())
}

impl FunctionBuilder<'_> {
    /// `operand`, which must be a `ty`, as a node of this function.
    #[inline]
    pub(super) fn typed(&mut self, operation: &str, operand: impl Into<Operand>, ty: ValueType) -> Result<SDValue> {
        self.resolve(operation, operand.into(), ty)
    }

    fn resolve(&mut self, operation: &str, operand: Operand, ty: ValueType) -> Result<SDValue> {
        self.check_open(operation)?;
        let stamp = self.frame().stamp;
        Ok(match operand {
            Operand::Value(value) if value.ty == ty && value.function == stamp => value.node,
            Operand::Value(value) if value.ty == ty => self.capture(operation, value)?,
            Operand::Variable(variable) if variable.ty == ty && variable.function == stamp => {
                self.builder().read_variable(variable.number)
            }
            Operand::Variable(variable) if variable.ty == ty => self.capture_variable(operation, variable)?,
            Operand::Symbol(symbol) if ty == ValueType::POINTER => {
                self.context.declaration(operation, symbol)?;
                self.builder().symbol_address(symbol.id)
            }
            Operand::Int(number) if ty.is_int() && fits(number, ty.lane_bits()) => self.dag().constant(ty, number),
            Operand::Int(number) if ty.is_float() && number as f64 as i128 == number => {
                self.resolve(operation, Operand::Float(number as f64), ty)?
            }
            Operand::Float(number) if ty.is_float() => self.dag().constant(ty, float_bits(number, ty.lane()) as i128),
            _ => bail!("`{operation}` needs {ty} here, but got {}", operand.describe()),
        })
    }

    /// An operand that says its own type.
    #[inline]
    pub(super) fn untyped(&mut self, operation: &str, operand: impl Into<Operand>) -> Result<(SDValue, ValueType)> {
        let operand = operand.into();
        let Some(ty) = operand.ty() else {
            bail!("`{operation}` cannot tell the type of {}; make it a `constant`", operand.describe())
        };
        Ok((self.resolve(operation, operand, ty)?, ty))
    }

    /// A number, or any other operand, as a value of type `ty`.
    pub fn constant(&mut self, ty: ValueType, number: impl Into<Operand>) -> Result<Value> {
        check_type("constant", ty)?;
        self.value_for("constant", number, ty)
    }

    /// An operand of `operation`, which any error names, as a value of type `ty`.
    pub(crate) fn value_for(&mut self, operation: &str, operand: impl Into<Operand>, ty: ValueType) -> Result<Value> {
        self.typed(operation, operand, ty).map(|node| self.value(node))
    }

    /// The address of a function or of data. For a thread-local variable, that of the running thread's copy.
    pub fn address(&mut self, symbol: Symbol) -> Result<Value> {
        self.value_for("address", symbol, ValueType::POINTER)
    }

    /// A new variable, which is set to `initial` here. On a path that does not come this way it starts as zero.
    pub fn variable(&mut self, ty: ValueType, initial: impl Into<Operand>) -> Result<Variable> {
        check_type("variable", ty)?;
        let (value, function) = (self.typed("variable", initial, ty)?, self.frame().stamp);
        let mut builder = self.builder();
        let number = builder.add_variable(ty);
        builder.write_variable(number, value);
        Ok(Variable { function, number, ty })
    }

    /// What `variable` holds now.
    pub fn get(&mut self, variable: Variable) -> Result<Value> {
        self.typed("get", variable, variable.ty).map(|node| self.value(node))
    }

    /// Changes what `variable` holds.
    pub fn set(&mut self, variable: Variable, value: impl Into<Operand>) -> Result<()> {
        if variable.function != self.frame().stamp {
            bail!("`set` got a variable of another function; to share one with a closure, keep it in a `stack_slot`");
        }
        let value = self.typed("set", value, variable.ty)?;
        self.builder().write_variable(variable.number, value);
        Ok(())
    }
}
