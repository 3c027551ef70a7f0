//! Operations on values: arithmetic, comparisons, conversions and lanes.

use super::operand::check_type;
use super::{FunctionBuilder, Operand, Value};
use crate::dag::{FloatCond, IntCond, Opcode, OpcodeInfo, SDValue, Shape, ValueType};
use crate::error::{Result, bail};

macro_rules! operations {
    ($operands:tt: $($name:ident $opcode:ident $summary:literal)*) => {
        $(operations!(@one $operands $name $opcode $summary);)*
    };
    (@one ($($operand:ident),*) $name:ident $opcode:ident $summary:literal) => {
        #[doc = $summary]
        #[inline]
        pub fn $name(&mut self, $($operand: impl Into<Operand>),*) -> Result<Value> {
            self.operation(Opcode::$opcode, &[$($operand.into()),*])
        }
    };
}

macro_rules! conversions {
    ($($name:ident $opcode:ident $summary:literal)*) => {$(
        #[doc = $summary]
        #[inline]
        pub fn $name(&mut self, value: impl Into<Operand>, to: ValueType) -> Result<Value> {
            self.convert(Opcode::$opcode, value.into(), to)
        }
    )*};
}

/// The nodes that [`FunctionBuilder::operation`] makes: those of LLVM's that take one type and no immediate.
fn is_plain_operation(opcode: Opcode) -> bool {
    let info = opcode.info();
    let is_uniform =
        info.operands.iter().all(|&shape| shape == Shape::T) && matches!(info.results, [Shape::T | Shape::Bool]);
    opcode.is(OpcodeInfo::LANEWISE) && is_uniform && !matches!(opcode, Opcode::Icmp | Opcode::Fcmp | Opcode::SextInreg)
}

impl FunctionBuilder<'_> {
    operations! { (a, b):
        add Add "`a + b`, wrapping."
        sub Sub "`a - b`, wrapping."
        mul Mul "`a * b`, wrapping."
        udiv Udiv "The unsigned quotient."
        sdiv Sdiv "The signed quotient, rounded towards zero. The least number over -1 is undefined."
        urem Urem "The unsigned remainder."
        srem Srem "The signed remainder, which has the sign of `a`."
        and And "Bitwise and."
        or Or "Bitwise or."
        xor Xor "Bitwise exclusive or."
        shl Shl "`a << b`"
        lshr Lshr "`a >> b`, shifting in zeros."
        ashr Ashr "`a >> b`, shifting in the sign."
        smin Smin "The lesser, as signed numbers."
        smax Smax "The greater, as signed numbers."
        umin Umin "The lesser, as unsigned numbers."
        umax Umax "The greater, as unsigned numbers."
        fadd Fadd "The sum of floats."
        fsub Fsub "The difference of floats."
        fmul Fmul "The product of floats."
        fdiv Fdiv "The quotient of floats."
    }

    operations! { (a):
        fneg Fneg "The float with its sign flipped."
        fabs Fabs "The float without its sign."
        fsqrt Fsqrt "The square root."
    }

    conversions! {
        zext Zext "An integer, widened with zeros."
        sext Sext "An integer, widened with its sign."
        trunc Trunc "The low bits of an integer."
        fpext Fpext "A float, widened."
        fptrunc Fptrunc "A float, rounded to a narrower type."
        sitofp Sitofp "A signed integer as a float."
        uitofp Uitofp "An unsigned integer as a float."
        fptosi Fptosi "A float as a signed integer, rounded towards zero. The result is undefined if it does not fit."
        fptoui Fptoui "A float as an unsigned integer, likewise."
        fptosi_sat FptosiSat "A float as the nearest signed integer towards zero that fits; zero for a NaN."
        fptoui_sat FptouiSat "A float as an unsigned integer, likewise."
        bitcast Bitcast "The same bits as another type."
    }

    /// The type of the first operand that has one, if all of them have it.
    #[inline]
    fn common_type(operation: &str, operands: &[Operand], is_float: Option<bool>) -> Result<ValueType> {
        let mut types = operands.iter().filter_map(|operand| operand.ty());
        match types.next() {
            Some(ty) if types.all(|other| other == ty) && is_float.is_none_or(|is_float| is_float == ty.is_float()) => {
                Ok(ty)
            }
            _ => {
                let kind = is_float.map_or("values", |is_float| if is_float { "floats" } else { "integers" });
                let given: Vec<String> = operands.iter().map(|operand| operand.describe()).collect();
                bail!("`{operation}` needs {kind} of one type, but got {}", given.join(" and "))
            }
        }
    }

    /// Any arithmetic node whose operands have one type, such as `Ctpop`, `Rotl`, `Mulhu`, `SaddSat`, `Fma` or `Ffloor`.
    /// `SaddOverflows` and its like give an `i1`.
    pub fn operation(&mut self, opcode: Opcode, operands: &[Operand]) -> Result<Value> {
        let (name, info) = (opcode.name(), opcode.info());
        if !is_plain_operation(opcode) || operands.len() != info.operands.len() {
            bail!("`{name}` is not an arithmetic operation on {} values of one type", operands.len());
        }
        let is_float = opcode.is(OpcodeInfo::INT | OpcodeInfo::FLOAT).then(|| opcode.is(OpcodeInfo::FLOAT));
        let ty = Self::common_type(name, operands, is_float)?;
        if opcode == Opcode::Bswap && !ty.lane_bits().is_multiple_of(16) {
            bail!("`bswap` needs an even number of bytes, but got {ty}");
        }
        let mut nodes = [SDValue::default(); 3];
        for (node, &operand) in nodes.iter_mut().zip(operands) {
            *node = self.typed(name, operand, ty)?;
        }
        let (nodes, dag) = (&mut nodes[..operands.len()], self.dag());
        if let (Opcode::Rotl | Opcode::Rotr | Opcode::Fshl | Opcode::Fshr, [.., amount]) = (opcode, &mut *nodes)
            && !ty.lane_bits().is_power_of_two()
        {
            *amount = dag.binary_constant(Opcode::Urem, *amount, ty.lane_bits().into());
        }
        let node = dag.node(opcode, if info.results[0] == Shape::T { ty } else { ty.as_bool() }, nodes);
        Ok(self.value(node))
    }

    fn compare(&mut self, opcode: Opcode, condition: u32, [a, b]: [Operand; 2]) -> Result<Value> {
        let name = opcode.name();
        let ty = Self::common_type(name, &[a, b], Some(opcode == Opcode::Fcmp))?;
        let operands = [self.typed(name, a, ty)?, self.typed(name, b, ty)?];
        let node = self.dag().node_with(opcode, ty.as_bool(), &operands, condition);
        Ok(self.value(node))
    }

    /// Compares integers, and gives an `i1`.
    pub fn icmp(&mut self, condition: IntCond, a: impl Into<Operand>, b: impl Into<Operand>) -> Result<Value> {
        self.compare(Opcode::Icmp, condition as u32, [a.into(), b.into()])
    }

    /// Compares floats, and gives an `i1`.
    pub fn fcmp(&mut self, condition: FloatCond, a: impl Into<Operand>, b: impl Into<Operand>) -> Result<Value> {
        self.compare(Opcode::Fcmp, condition as u32, [a.into(), b.into()])
    }

    /// `yes` where `condition` is true, and otherwise `no`. The condition is an `i1`, or has one for each lane.
    pub fn select(
        &mut self,
        condition: impl Into<Operand>,
        yes: impl Into<Operand>,
        no: impl Into<Operand>,
    ) -> Result<Value> {
        let (condition, yes, no) = (condition.into(), yes.into(), no.into());
        let ty = Self::common_type("select", &[yes, no], None)?;
        let condition = self.typed(
            "select",
            condition,
            condition.ty().filter(|&own| own == ty.as_bool()).unwrap_or(ValueType::I1),
        )?;
        let (yes, no) = (self.typed("select", yes, ty)?, self.typed("select", no, ty)?);
        let node = self.dag().select(condition, yes, no);
        Ok(self.value(node))
    }

    /// A conversion to the type that the value has is the value itself.
    fn convert(&mut self, opcode: Opcode, value: Operand, to: ValueType) -> Result<Value> {
        check_type(opcode.name(), to)?;
        let (node, from) = self.untyped(opcode.name(), value)?;
        let resizes = matches!(opcode, Opcode::Zext | Opcode::Sext | Opcode::Trunc) && to.is_int()
            || matches!(opcode, Opcode::Fpext | Opcode::Fptrunc) && to.is_float();
        if from == to && (resizes || opcode == Opcode::Bitcast) {
            return Ok(self.value(node));
        }
        if !opcode.converts(from, to) {
            bail!("`{}` cannot turn {from} into {to}", opcode.name());
        }
        let node = self.dag().node(opcode, to, &[node]);
        Ok(self.value(node))
    }

    /// A vector of `lanes` copies of a scalar.
    pub fn splat(&mut self, value: impl Into<Operand>, lanes: u32) -> Result<Value> {
        let (node, ty) = self.untyped("splat", value)?;
        if ty.is_vector() || lanes == 0 || !ty.vector(lanes).is_valid() {
            bail!("`splat` cannot make {lanes} lanes of {ty}");
        }
        let node = self.dag().build_vector(ty.vector(lanes), &vec![node; lanes as usize]);
        Ok(self.value(node))
    }

    fn vector_with_lane(&mut self, operation: &str, vector: Operand, lane: u32) -> Result<(SDValue, ValueType)> {
        let (node, ty) = self.untyped(operation, vector)?;
        if !ty.is_vector() || lane >= ty.lanes() {
            bail!("`{operation}` needs a vector with a lane {lane}, but got {ty}");
        }
        Ok((node, ty))
    }

    /// One lane of a vector.
    pub fn extract_lane(&mut self, vector: impl Into<Operand>, lane: u32) -> Result<Value> {
        let (vector, _) = self.vector_with_lane("extract_lane", vector.into(), lane)?;
        let node = self.dag().extract_lane(vector, lane);
        Ok(self.value(node))
    }

    /// The vector with one lane replaced.
    pub fn insert_lane(&mut self, vector: impl Into<Operand>, lane: u32, value: impl Into<Operand>) -> Result<Value> {
        let (vector, ty) = self.vector_with_lane("insert_lane", vector.into(), lane)?;
        let value = self.typed("insert_lane", value, ty.lane())?;
        let node = self.dag().node_with(Opcode::InsertLane, ty, &[vector, value], lane);
        Ok(self.value(node))
    }

    /// A vector of `lanes`, which count through those of `a` and then those of `b`.
    pub fn shuffle(&mut self, a: impl Into<Operand>, b: impl Into<Operand>, lanes: &[u32]) -> Result<Value> {
        let (a, ty) = self.vector_with_lane("shuffle", a.into(), 0)?;
        let (b, count) = (self.typed("shuffle", b, ty)?, u32::try_from(lanes.len()).unwrap_or(u32::MAX));
        if count == 0 || !ty.vector(count).is_valid() || lanes.iter().any(|&lane| lane >= 2 * ty.lanes()) {
            bail!("`shuffle` cannot pick the lanes {lanes:?} from two {ty}");
        }
        let node = self.dag().shuffle(a, b, &lanes.iter().map(|&lane| lane.into()).collect::<Vec<_>>());
        Ok(self.value(node))
    }
}
