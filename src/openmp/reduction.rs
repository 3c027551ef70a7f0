//! Reductions. A thread keeps a scalar's partial result in a variable, and hands all of them to the runtime as one struct.
//!
//! The runtime then picks a path. On the tree path it merges the structs pairwise through a function of ours, and one thread
//! adds the last to the originals. On the atomic path, which suits small teams, every thread adds its own.

use super::atomic::atomic_update_with;
use super::nesting;
use super::runtime::{self, Purpose, Site, clause, int, word};
use super::synchronize::{Wait, critical};
use crate::{
    CType, Error, FloatCond, FunctionBuilder, IntCond, Opcode, Operand, Ordering, Result, Signature, Value, ValueType,
    Variable,
};

/// OpenMP's own reduction operators. The first six take integers or floats, and the rest only integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Add,
    /// `*`
    Mul,
    /// The least, as signed numbers or floats.
    Min,
    /// The greatest, likewise.
    Max,
    /// `&&`, which gives 0 or 1.
    LogicalAnd,
    /// `||`, likewise.
    LogicalOr,
    /// The least, as unsigned numbers.
    UnsignedMin,
    /// The greatest, likewise.
    UnsignedMax,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
}

type Initialize<'a> = dyn Fn(&mut FunctionBuilder<'_>, Value) -> Result<()> + 'a;
type Combine<'a> = dyn Fn(&mut FunctionBuilder<'_>, Value, Value) -> Result<()> + 'a;

enum Kind<'a> {
    BuiltIn(Operator, ValueType),
    Custom(CType, Box<Initialize<'a>>, Box<Combine<'a>>),
}

/// Shared memory into which the threads' partial results are combined.
pub struct Reduction<'a> {
    original: Operand,
    kind: Kind<'a>,
}

impl Operator {
    /// The node that does its work, if there is one.
    fn opcode(self, ty: ValueType) -> Option<Opcode> {
        use Opcode::*;
        let [on_integers, on_floats] = match self {
            Self::Add => [Add, Fadd],
            Self::Mul => [Mul, Fmul],
            Self::Min => [Smin, Fminnum],
            Self::Max => [Smax, Fmaxnum],
            Self::UnsignedMin => [Umin; 2],
            Self::UnsignedMax => [Umax; 2],
            Self::And => [And; 2],
            Self::Or => [Or; 2],
            Self::Xor => [Xor; 2],
            Self::LogicalAnd | Self::LogicalOr => return None,
        };
        Some(if ty.is_float() { on_floats } else { on_integers })
    }

    fn identity(self, ty: ValueType) -> Result<Operand> {
        if !ty.is_valid() || ty.lane_bits() > 128 || ty.is_float() && self as u8 > Self::LogicalOr as u8 {
            return Err(Error::new(format!("`reduce` has no `{self:?}` on {ty}")));
        }
        let least = i128::MIN >> (128 - ty.lane_bits());
        Ok(match self {
            Self::Add | Self::LogicalOr | Self::UnsignedMax | Self::Or | Self::Xor => 0.into(),
            Self::Mul | Self::LogicalAnd => 1.into(),
            Self::UnsignedMin | Self::And => (-1).into(),
            Self::Min if ty.is_float() => f64::INFINITY.into(),
            Self::Max if ty.is_float() => f64::NEG_INFINITY.into(),
            Self::Min => (!least).into(),
            Self::Max => least.into(),
        })
    }

    /// Builds `a operator b`.
    pub fn apply(self, f: &mut FunctionBuilder<'_>, a: Value, b: Value) -> Result<Value> {
        let ty = a.ty();
        if let Some(opcode) = self.opcode(ty) {
            return f.operation(opcode, &[a.into(), b.into()]);
        }
        let [a, b] = [a, b]
            .map(|each| if ty.is_float() { f.fcmp(FloatCond::Une, each, 0) } else { f.icmp(IntCond::Ne, each, 0) });
        let truth = if self == Self::LogicalAnd { f.and(a?, b?) } else { f.or(a?, b?) }?;
        if ty.is_float() { f.uitofp(truth, ty) } else { f.zext(truth, ty) }
    }
}

impl<'a> Reduction<'a> {
    /// Reduces the `ty` at `address` by one of OpenMP's operators.
    pub fn new(operator: Operator, ty: ValueType, address: impl Into<Operand>) -> Self {
        Self { original: address.into(), kind: Kind::BuiltIn(operator, ty) }
    }

    /// Reduces any `ty` at `address`. `initialize` fills a thread's copy at an address, and `combine` merges what is at its
    /// second address into what is at its first. The thread's variable holds the address of its copy.
    pub fn custom(
        ty: &CType,
        address: impl Into<Operand>,
        initialize: impl Fn(&mut FunctionBuilder<'_>, Value) -> Result<()> + 'a,
        combine: impl Fn(&mut FunctionBuilder<'_>, Value, Value) -> Result<()> + 'a,
    ) -> Self {
        Self { original: address.into(), kind: Kind::Custom(ty.clone(), Box::new(initialize), Box::new(combine)) }
    }

    fn ty(&self) -> CType {
        match &self.kind {
            Kind::BuiltIn(_, ty) => CType::scalar(*ty),
            Kind::Custom(ty, ..) => ty.clone(),
        }
    }

    fn check(&self) -> Result<()> {
        if let Kind::BuiltIn(operator, ty) = self.kind { operator.identity(ty).map(drop) } else { Ok(()) }
    }

    fn start(&self, f: &mut FunctionBuilder<'_>, own: Value) -> Result<Variable> {
        match &self.kind {
            &Kind::BuiltIn(operator, ty) => f.variable(ty, operator.identity(ty)?),
            Kind::Custom(_, initialize, _) => {
                f.region("combiner", |f| initialize(f, own)).and_then(|()| f.variable(ValueType::POINTER, own))
            }
        }
    }

    fn merge(&self, f: &mut FunctionBuilder<'_>, target: Value, source: Value) -> Result<()> {
        match &self.kind {
            &Kind::BuiltIn(operator, ty) => {
                let (a, b) = (f.load(ty, target)?, f.load(ty, source)?);
                operator.apply(f, a, b).and_then(|result| f.store(result, target))
            }
            Kind::Custom(_, _, combine) => f.region("combiner", |f| combine(f, target, source)),
        }
    }

    fn merge_atomically(&self, f: &mut FunctionBuilder<'_>, target: Value, source: Value) -> Result<()> {
        match self.kind {
            Kind::BuiltIn(operator, ty) if !ty.is_vector() && matches!(ty.bits(), 8 | 16 | 32 | 64) => {
                let own = f.load(ty, source)?;
                match operator.opcode(ty) {
                    Some(opcode) => super::atomic_update(f, opcode, target, own, Ordering::Relaxed),
                    None => atomic_update_with(f, ty, target, Ordering::Relaxed, |f, old| operator.apply(f, old, own)),
                }
                .map(drop)
            }
            _ => critical(f, ".atomic_reduction", |f| self.merge(f, target, source)),
        }
    }
}

/// Gives `body` a variable for each reduction, which starts as the operator's identity, and then combines the threads'
/// variables into the originals. All of the team must come here. With `Nowait`, the results are there after the next barrier.
pub fn reduce(
    f: &mut FunctionBuilder<'_>,
    reductions: &[Reduction<'_>],
    wait: Wait,
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Variable]) -> Result<()>,
) -> Result<()> {
    nesting::check_whole_team(f, "reduce")?;
    if reductions.is_empty() {
        return f.region("reduce", |f| body(f, &[])).and_then(|()| wait.build(f));
    }
    let layout = CType::structure(&reductions.iter().map(Reduction::ty).collect::<Vec<_>>());
    let fields = |f: &mut FunctionBuilder<'_>, start: Value| runtime::fields(f, &layout, start);
    let merge_all = |f: &mut FunctionBuilder<'_>, targets: &[Value], sources: &[Value], is_atomic: bool| {
        let merge = if is_atomic { Reduction::merge_atomically } else { Reduction::merge };
        (0..reductions.len()).try_for_each(|index| merge(&reductions[index], f, targets[index], sources[index]))
    };
    let originals = reductions.iter().map(|each| clause(f, "reduce", each.original, ValueType::POINTER));
    let originals = originals.collect::<Result<Vec<_>>>()?;
    reductions.iter().try_for_each(Reduction::check)?;

    // What the combiners capture follows the struct.
    let (signature, size) =
        (Signature::new(&[CType::POINTER, CType::POINTER], CType::VOID), layout.size().next_multiple_of(8));
    let pairwise = f.closure("reduce", &signature, (0, size), |f| {
        let (targets, sources) = (fields(f, f.argument(0)?)?, fields(f, f.argument(1)?)?);
        merge_all(f, &targets, &sources, false).and_then(|()| f.ret_void())
    })?;
    let start = runtime::room(f, size.saturating_add(pairwise.size))?;
    let own = fields(f, start)?;
    let partials = reductions.iter().zip(&own).map(|(each, &own)| each.start(f, own)).collect::<Result<Vec<_>>>()?;
    f.region("reduce", |f| body(f, &partials))?;
    for ((reduction, partial), &own) in reductions.iter().zip(partials).zip(&own) {
        if let Kind::BuiltIn(..) = reduction.kind {
            f.store(partial, own)?;
        }
    }
    f.offset(start, size).and_then(|environment| f.store_captures(&pairwise, environment))?;

    let (site, lock) = (Site::new(f, Purpose::Reduction)?, runtime::lock(f, ".reduction")?);
    let arguments = [int(f, reductions.len() as u64)?, word(f, size)?, start, f.address(pairwise.function)?, lock];
    let path = site.ask(f, "__kmpc_reduce_nowait", &arguments)?;
    let (holds_result, is_atomic) = (f.icmp(IntCond::Eq, path, 1)?, f.icmp(IntCond::Eq, path, 2)?);
    f.if_then(holds_result, |f| {
        merge_all(f, &originals, &own, false).and_then(|()| site.call(f, "__kmpc_end_reduce_nowait", &[lock]))
    })?;
    f.if_then(is_atomic, |f| merge_all(f, &originals, &own, true))?;
    wait.build(f)
}
