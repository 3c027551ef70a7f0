//! A variable's initial value as bytes. Anything but a plain number is read as nodes, like a constant
//! in a function, and must then come to a number or an address that the linker can work out.

use super::{Body, BodyReader};
use crate::dag::{Opcode, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result};
use crate::isa::Subtarget;
use crate::module::{Data, DataRelocation, SymbolId};
use crate::reader::types::Type;

/// `plus - minus + addend`
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<SymbolId>,
    minus: Option<SymbolId>,
    addend: i64,
}

/// Recursion is as deep as the constant was nested.
fn evaluate(dag: &SelectionDAG, value: SDValue) -> Option<Sum> {
    let operand = |index: usize| evaluate(dag, dag.operand(value, index));
    let either =
        |a: Option<SymbolId>, b: Option<SymbolId>| if a.is_some() && b.is_some() { None } else { Some(a.or(b)) };
    match dag[value].opcode {
        Opcode::Constant => Some(Sum { addend: dag[value].payload(), ..Sum::default() }),
        Opcode::GlobalAddress | Opcode::GotAddress => {
            Some(Sum { plus: Some(SymbolId::from_u32(dag[value].immediate)), ..Sum::default() })
        }
        Opcode::Trunc if dag.ty(value).bits() >= 32 => operand(0),
        opcode @ (Opcode::Add | Opcode::Sub) => {
            let (a, mut b) = (operand(0)?, operand(1)?);
            if opcode == Opcode::Sub {
                b = Sum { plus: b.minus, minus: b.plus, addend: b.addend.wrapping_neg() };
            }
            Some(Sum {
                plus: either(a.plus, b.plus)?,
                minus: either(a.minus, b.minus)?,
                addend: a.addend.wrapping_add(b.addend),
            })
        }
        _ => None,
    }
}

/// The bits of an integer or float constant, lowest first and sign-extended to at least its width.
fn number_bits(dag: &SelectionDAG, value: SDValue) -> Option<Vec<u64>> {
    let count = dag.ty(value).bits().div_ceil(64) as usize;
    match dag[value].opcode {
        Opcode::Undef => Some(vec![0; count]),
        Opcode::Constant => Some(
            std::iter::once(dag[value].payload())
                .chain(std::iter::repeat(dag[value].payload() >> 63))
                .take(count)
                .map(|piece| piece as u64)
                .collect(),
        ),
        Opcode::Trunc => number_bits(dag, dag.operand(value, 0)),
        Opcode::Bitcast if !dag.source_type(value.node()).is_vector() => number_bits(dag, dag.operand(value, 0)),
        Opcode::Join => dag.operands(value.node()).iter().map(|&piece| dag.unsigned_constant(piece)).collect(),
        _ => None,
    }
}

impl<'a> BodyReader<'_, 'a> {
    /// Reads a type and a value, and returns their bytes and natural alignment.
    pub(in crate::reader) fn read_variable(&mut self, offset: usize, subtarget: &Subtarget) -> Result<(Data, u64)> {
        let (mut body, mut data) = (self.start(offset, subtarget), Data::default());
        let ty = body.ty()?;
        let size = body.scratch.types.size(ty);
        body.write_constant(ty, &mut data).map_err(|error| error.at(offset))?;
        data.pad_to(size);
        let limit = if data.is_zero() { Data::MAX_ZERO_BYTES } else { Data::MAX_WRITTEN_BYTES };
        if size > limit {
            return Err(Error::new(format!("this variable is larger than the limit of {limit} bytes")).at(offset));
        }
        Ok((data, body.scratch.types.align(ty)))
    }

    pub(in crate::reader) fn read_aliasee(&mut self, offset: usize, subtarget: &Subtarget) -> Result<(SymbolId, i64)> {
        let mut body = self.start(offset, subtarget);
        body.lexer.eat_word("ptr");
        let address = body.scalar(ValueType::POINTER)?;
        match evaluate(body.builder.dag, address) {
            Some(Sum { plus: Some(symbol), minus: None, addend }) => Ok((symbol, addend)),
            _ => Err(Error::new("an alias is a symbol plus an offset").at(offset)),
        }
    }
}

impl Body<'_, '_, '_> {
    /// Appends the constant that comes next, without any padding at its end.
    fn write_constant(&mut self, ty: Type, data: &mut Data) -> Result<()> {
        if let Type::Value(scalar @ (ValueType::I8 | ValueType::I16 | ValueType::I32 | ValueType::I64)) = ty
            && let Some(number) = self.lexer.small_integer()
        {
            data.push_bytes(&number.to_le_bytes()[..scalar.bytes() as usize]);
        } else if self.eat_blank() {
        } else if let Some(bytes) = self.read_text(ty)? {
            data.push_bytes(&bytes);
        } else if let Type::Aggregate(_) = ty {
            let start = data.size();
            self.read_members(ty, |body, member, offset| {
                data.pad_to(start + offset);
                body.write_constant(member, data)
            })?;
        } else {
            let start = self.lexer.offset;
            let value =
                self.scratch.types.value_type(ty).and_then(|ty| self.scalar(ty)).map_err(|error| error.at(start))?;
            self.write_value(value, data).ok_or_else(|| {
                Error::unsupported("an initializer that is more than a number, an address or a difference of addresses")
                    .at(start)
            })?;
        }
        Ok(())
    }

    fn write_value(&mut self, value: SDValue, data: &mut Data) -> Option<()> {
        let dag = &mut *self.builder.dag;
        let ty = dag.ty(value);
        let lane = |lane: u32| match dag[value].opcode {
            _ if !ty.is_vector() => value,
            Opcode::BuildVector => dag.operand(value, lane as usize),
            Opcode::Splat => dag.operand(value, 0),
            _ => dag.extract_lane(value, lane),
        };
        let lanes: smallvec::SmallVec<[SDValue; 4]> = (0..ty.lanes()).map(lane).collect();
        // Lanes that are not whole bytes are packed.
        let (mut bytes, mut length) = (Vec::new(), 0);
        for lane in lanes {
            let Some(pieces) = number_bits(dag, lane) else {
                let Sum { plus, minus, addend } = evaluate(dag, lane).filter(|_| matches!(ty.lane_bits(), 32 | 64))?;
                data.push_bytes(&std::mem::take(&mut bytes));
                data.push_address(DataRelocation { symbol: plus?, minus, addend, bytes: ty.lane().bytes() as u8 });
                length = 0;
                continue;
            };
            if ty.lane_bits().is_multiple_of(8) {
                bytes.extend(pieces.iter().flat_map(|piece| piece.to_le_bytes()).take(ty.lane().bytes() as usize));
                continue;
            }
            for bit in 0..ty.lane_bits() as usize {
                bytes.resize(length / 8 + 1, 0);
                bytes[length / 8] |= (pieces[bit / 64] >> (bit % 64) & 1) as u8 * (1 << (length % 8));
                length += 1;
            }
        }
        data.push_bytes(&bytes);
        Some(())
    }
}
