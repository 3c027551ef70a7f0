//! Tells instructions apart, and reads those that only compute. A constant expression is read here
//! too: it is an instruction with brackets round its operands and a type on each.

use super::{Body, Value};
use crate::dag::{FloatCond, IntCond, NodeFlags, Opcode, OpcodeInfo, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result, bail};
use crate::reader::types::Type;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Binary(Opcode),
    Cast(Opcode),
    /// Between a pointer and an integer of any width.
    Resize,
    Negate,
    Compare,
    FloatCompare,
    ElementPointer,
    ExtractElement,
    InsertElement,
    Shuffle,
}

impl Operation {
    #[inline]
    pub(super) fn named(word: &[u8]) -> Option<Operation> {
        use Operation::*;
        Some(match word {
            b"getelementptr" => ElementPointer,
            b"icmp" => Compare,
            b"fcmp" => FloatCompare,
            b"add" => Binary(Opcode::Add),
            b"sub" => Binary(Opcode::Sub),
            b"mul" => Binary(Opcode::Mul),
            b"and" => Binary(Opcode::And),
            b"or" => Binary(Opcode::Or),
            b"xor" => Binary(Opcode::Xor),
            b"shl" => Binary(Opcode::Shl),
            b"lshr" => Binary(Opcode::Lshr),
            b"ashr" => Binary(Opcode::Ashr),
            b"udiv" => Binary(Opcode::Udiv),
            b"sdiv" => Binary(Opcode::Sdiv),
            b"urem" => Binary(Opcode::Urem),
            b"srem" => Binary(Opcode::Srem),
            b"fadd" => Binary(Opcode::Fadd),
            b"fsub" => Binary(Opcode::Fsub),
            b"fmul" => Binary(Opcode::Fmul),
            b"fdiv" => Binary(Opcode::Fdiv),
            b"frem" => Binary(Opcode::Frem),
            b"fneg" => Negate,
            b"zext" => Cast(Opcode::Zext),
            b"sext" => Cast(Opcode::Sext),
            b"trunc" => Cast(Opcode::Trunc),
            b"fpext" => Cast(Opcode::Fpext),
            b"fptrunc" => Cast(Opcode::Fptrunc),
            b"fptosi" => Cast(Opcode::Fptosi),
            b"fptoui" => Cast(Opcode::Fptoui),
            b"sitofp" => Cast(Opcode::Sitofp),
            b"uitofp" => Cast(Opcode::Uitofp),
            b"bitcast" => Cast(Opcode::Bitcast),
            b"ptrtoint" | b"inttoptr" | b"ptrtoaddr" => Resize,
            b"extractelement" => ExtractElement,
            b"insertelement" => InsertElement,
            b"shufflevector" => Shuffle,
            _ => return None,
        })
    }
}

/// Refuses an integer where `opcode` works on floats, and the reverse.
#[inline]
pub(super) fn check_domain(opcode: Opcode, ty: ValueType) -> Result<()> {
    if opcode.is(if ty.is_float() { OpcodeInfo::INT } else { OpcodeInfo::FLOAT }) {
        bail!("`{}` does not work on {ty}", opcode.name());
    }
    Ok(())
}

impl Body<'_, '_, '_> {
    /// Its value, and whether it ends the block.
    #[inline]
    pub(super) fn read_instruction(&mut self) -> Result<(Value, bool)> {
        const END: (Value, bool) = (Value::Void, true);
        let start = self.lexer;
        let word = self.lexer.word();
        let value = match word {
            b"load" => self.read_load()?,
            b"store" => self.read_store()?,
            b"phi" => self.read_phi()?,
            b"br" => return self.read_branch().map(|()| END),
            b"call" | b"tail" | b"notail" | b"musttail" => self.read_call(word)?,
            b"ret" => return self.read_return().map(|()| END),
            b"switch" => return self.read_switch().map(|()| END),
            b"indirectbr" => return self.read_indirect_branch().map(|()| END),
            b"unreachable" => {
                self.builder.unreachable();
                return Ok(END);
            }
            b"select" => self.read_select()?,
            b"alloca" => Value::Scalar(self.read_alloca()?),
            b"freeze" => self.read_freeze()?,
            b"fence" => self.read_fence()?,
            b"va_arg" => Value::Scalar(self.read_va_arg()?),
            b"extractvalue" | b"insertvalue" => self.read_member_access(word == b"insertvalue")?,
            b"invoke" | b"callbr" => return self.read_call(word).map(|value| (value, true)),
            b"landingpad" => self.read_landing_pad()?,
            b"resume" => return self.read_resume().map(|()| END),
            b"atomicrmw" => Value::Scalar(self.read_atomic_update()?),
            b"cmpxchg" => self.read_compare_exchange()?,
            b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" | b"addrspacecast" => {
                return Err(
                    Error::unsupported(format_args!("the instruction `{}`", word.escape_ascii())).at(start.offset)
                );
            }
            _ => Value::Scalar(
                self.read_operation(Operation::named(word).ok_or_else(|| start.expected("an instruction"))?, false)?,
            ),
        };
        Ok((value, false))
    }

    /// Passes wrapping, exactness and fast-math flags, and returns those that nodes keep.
    #[inline]
    pub(super) fn read_flags(&mut self) -> Result<NodeFlags> {
        let mut flags = NodeFlags::NONE;
        loop {
            if matches!(self.lexer.peek(), b'i' | b'p') && self.lexer.peek_second() != b'n' {
                return Ok(flags);
            }
            let word = self.lexer.peek_word();
            match word {
                b"inbounds" | b"nuw" | b"nsw" | b"nneg" | b"samesign" | b"nusw" | b"inrange" => {}
                b"fast" | b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" | b"reassoc" => {}
                b"exact" => flags = NodeFlags::EXACT,
                b"disjoint" => flags = NodeFlags::DISJOINT,
                _ => return Ok(flags),
            }
            self.lexer.advance(word.len());
            if word == b"inrange" && self.lexer.peek() == b'(' {
                self.lexer.skip_group()?;
            }
        }
    }

    /// The operand after a comma, which has type `ty`. Only a constant expression spells that out.
    #[inline]
    fn second_operand(&mut self, ty: ValueType, is_constant: bool) -> Result<SDValue> {
        self.lexer.expect(b',')?;
        if is_constant { self.scalar_of(ty) } else { self.scalar(ty) }
    }

    fn read_condition<T: Copy>(&mut self, all: &[T], name: impl Fn(T) -> &'static str) -> Result<T> {
        let (start, word) = (self.lexer, self.lexer.word());
        all.iter().copied().find(|&each| name(each).as_bytes() == word).ok_or_else(|| start.expected("a condition"))
    }

    #[inline]
    pub(super) fn read_operation(&mut self, operation: Operation, is_constant: bool) -> Result<SDValue> {
        let operation = match operation {
            // Of a number that is not negative, the signed conversion is the same, and cheaper.
            Operation::Cast(Opcode::Uitofp) if self.lexer.at_word("nneg") => Operation::Cast(Opcode::Sitofp),
            Operation::Cast(Opcode::Zext)
                if self.builder.holds_words_signed() && self.lexer.eat_word("nneg") && self.lexer.at_word("i32") =>
            {
                Operation::Cast(Opcode::Sext)
            }
            _ => operation,
        };
        let flags = self.read_flags()?;
        let condition = match operation {
            Operation::Compare => self.read_condition(&IntCond::ALL, IntCond::name)? as u32,
            Operation::FloatCompare => {
                let spelling = |condition: FloatCond| match condition {
                    FloatCond::Never => "false",
                    FloatCond::Always => "true",
                    _ => condition.name(),
                };
                self.read_condition(&FloatCond::ALL, spelling)? as u32
            }
            _ => 0,
        };
        if is_constant {
            self.lexer.expect(b'(')?;
        }
        let value = match operation {
            Operation::ElementPointer => self.read_element_pointer()?,
            _ => {
                let first = self.typed_scalar()?;
                self.read_other_operands(operation, first, flags, condition, is_constant)?
            }
        };
        if is_constant {
            self.lexer.expect(b')')?;
        }
        Ok(value)
    }

    #[inline]
    fn read_other_operands(
        &mut self,
        operation: Operation,
        first: SDValue,
        flags: NodeFlags,
        condition: u32,
        is_constant: bool,
    ) -> Result<SDValue> {
        let ty = self.builder.dag.ty(first);
        match operation {
            Operation::Binary(opcode) => {
                let second = self.second_operand(ty, is_constant)?;
                check_domain(opcode, ty)?;
                if is_constant
                    && ty.lane_bits() > 128
                    && matches!(opcode, Opcode::Udiv | Opcode::Sdiv | Opcode::Urem | Opcode::Srem)
                {
                    return Err(Error::unsupported(
                        "a constant expression that divides integers of more than 128 bits",
                    ));
                }
                if opcode == Opcode::Frem && ty.lane() == ValueType::F80 && !is_constant {
                    return self.call_for_each_lane("fmodl", &[first, second], ty);
                }
                Ok(self.builder.binary(opcode, first, second, flags))
            }
            Operation::Compare | Operation::FloatCompare => {
                let (opcode, second) = (
                    if matches!(operation, Operation::Compare) { Opcode::Icmp } else { Opcode::Fcmp },
                    self.second_operand(ty, is_constant)?,
                );
                check_domain(opcode, ty)?;
                if opcode == Opcode::Fcmp
                    && matches!(FloatCond::ALL[condition as usize], FloatCond::Never | FloatCond::Always)
                {
                    return Ok(self.builder.dag.constant(ty.as_bool(), (condition != 0).into()));
                }
                Ok(self.builder.dag.node_with(opcode, ty.as_bool(), &[first, second], condition))
            }
            Operation::Negate => {
                check_domain(Opcode::Fneg, ty).map(|()| self.builder.dag.node(Opcode::Fneg, ty, &[first]))
            }
            Operation::Cast(_) | Operation::Resize => {
                self.lexer.expect_word("to")?;
                let to = self.value_type()?;
                match operation {
                    Operation::Cast(opcode) if opcode.converts(ty, to) => {
                        Ok(if ty == to { first } else { self.builder.dag.node(opcode, to, &[first]) })
                    }
                    Operation::Resize if ty.is_int() && to.is_int() && ty.as_bool() == to.as_bool() => {
                        Ok(self.builder.dag.resize(Opcode::Zext, first, to))
                    }
                    _ => bail!("this cast cannot go from {ty} to {to}"),
                }
            }
            _ if !ty.is_vector() => bail!("expected a vector, found {ty}"),
            Operation::Shuffle => self.read_shuffle(first),
            _ => self.read_lane_access(first, matches!(operation, Operation::InsertElement)),
        }
    }

    fn read_lane_access(&mut self, vector: SDValue, inserts: bool) -> Result<SDValue> {
        let ty = self.builder.dag.ty(vector);
        let mut operands = vec![vector];
        operands.extend(inserts.then(|| self.second_operand(ty.lane(), true)).transpose()?);
        self.lexer.expect(b',')?;
        let (index, result) = (self.typed_scalar()?, if inserts { ty } else { ty.lane() });
        let dag = &mut *self.builder.dag;
        if !dag.ty(index).is_int() || dag.ty(index).is_vector() {
            bail!("the index of a lane is an integer");
        }
        Ok(match dag.unsigned_constant(index) {
            Some(lane) if lane >= ty.lanes().into() => dag.undef(result),
            Some(lane) => dag.node_with(
                if inserts { Opcode::InsertLane } else { Opcode::ExtractLane },
                result,
                &operands,
                lane as u32,
            ),
            None => {
                operands.push(dag.resize(Opcode::Zext, index, ValueType::I64));
                dag.node(if inserts { Opcode::InsertElement } else { Opcode::ExtractElement }, result, &operands)
            }
        })
    }

    fn read_shuffle(&mut self, first: SDValue) -> Result<SDValue> {
        let ty = self.builder.dag.ty(first);
        let second = self.second_operand(ty, true)?;
        self.lexer.expect(b',')?;
        let (start, mask_type) = (self.lexer, self.value_type()?);
        let lanes = if self.lexer.peek() == b'<' {
            self.read_lanes(mask_type)?
        } else {
            let mask = self.scalar(mask_type)?;
            (0..mask_type.lanes()).map(|lane| self.builder.dag.extract_lane(mask, lane)).collect()
        };
        let dag = &mut *self.builder.dag;
        let number = |&lane: &SDValue| {
            if dag[lane].opcode == Opcode::Undef {
                Some(SelectionDAG::ANY_LANE)
            } else {
                dag.unsigned_constant(lane).filter(|&lane| lane < 2 * u64::from(ty.lanes()))
            }
        };
        let picked: Option<Vec<u64>> = lanes.iter().map(number).collect();
        let picked = picked
            .filter(|_| mask_type.is_vector() && mask_type.lanes() * ty.lane_bits() <= ValueType::MAX_BITS)
            .ok_or_else(|| start.expected("a constant vector of lane numbers"))?;
        let mut defined = picked.iter().copied().filter(|&lane| lane != SelectionDAG::ANY_LANE);
        match defined.next() {
            Some(only) if defined.clone().next().is_some() && defined.all(|lane| lane == only) => {
                let lane =
                    dag.extract_lane(if only < ty.lanes().into() { first } else { second }, only as u32 % ty.lanes());
                Ok(dag.node(Opcode::Splat, ty.vector(mask_type.lanes()), &[lane]))
            }
            _ => Ok(dag.shuffle(first, second, &picked)),
        }
    }

    pub(super) fn read_select(&mut self) -> Result<Value> {
        self.read_flags()?;
        let condition = self.typed_scalar()?;
        let mut arms = [(Type::Void, Value::Void); 2];
        for arm in &mut arms {
            self.lexer.expect(b',')?;
            let ty = self.ty()?;
            *arm = (ty, self.value(ty)?);
        }
        let (dag, locals) = (&mut *self.builder.dag, &mut self.scratch.locals);
        let (yes, no, condition_type) = (locals.scalars(&arms[0].1), locals.scalars(&arms[1].1), dag.ty(condition));
        let fits = |(&yes, &no): (&SDValue, &SDValue)| {
            dag.ty(yes) == dag.ty(no) && (condition_type == ValueType::I1 || condition_type == dag.ty(yes).as_bool())
        };
        if yes.len() != no.len() || !yes.iter().zip(no).all(fits) {
            bail!("`select` needs a boolean and two values of one type");
        }
        let scalars: smallvec::SmallVec<[SDValue; 2]> =
            yes.iter().zip(no).map(|(&yes, &no)| dag.select(condition, yes, no)).collect();
        Ok(locals.pack(arms[0].0, scalars))
    }

    fn read_freeze(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        let value = self.value(ty)?;
        let dag = &mut *self.builder.dag;
        let frozen: Vec<SDValue> = self
            .scratch
            .locals
            .scalars(&value)
            .iter()
            .map(|&scalar| dag.node(Opcode::Freeze, dag.ty(scalar), &[scalar]))
            .collect();
        Ok(self.scratch.locals.pack(ty, frozen))
    }

    fn read_member_access(&mut self, inserts: bool) -> Result<Value> {
        let ty = self.ty()?;
        let whole = self.value(ty)?;
        let inserted = inserts
            .then(|| self.lexer.expect(b',').and_then(|()| self.ty()).and_then(|ty| self.value(ty)))
            .transpose()?;
        let (mut member, mut first) = (ty, 0);
        while self.eat_operand_comma() {
            let (start, index) = (self.lexer, self.lexer.number()?);
            let (inner, _, before) =
                self.scratch.types.member(member, index).ok_or_else(|| start.error("there is no such member"))?;
            (member, first) = (inner, first + before as usize);
        }
        let (range, locals) = (first..first + self.scratch.types.leaf_count(member) as usize, &mut self.scratch.locals);
        let Some(inserted) = inserted else { return Ok(locals.pack(member, locals.scalars(&whole)[range].to_vec())) };
        let (mut scalars, new, dag) = (locals.scalars(&whole).to_vec(), locals.scalars(&inserted), &*self.builder.dag);
        if !scalars[range.clone()].iter().map(|&each| dag.ty(each)).eq(new.iter().map(|&each| dag.ty(each))) {
            bail!("the member has another type");
        }
        scalars[range].copy_from_slice(new);
        Ok(locals.pack(ty, scalars))
    }
}
