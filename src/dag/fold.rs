//! Constant folding of integers up to 64 bits, and the canonical place of a constant: on the right.

use super::{IntCond, Opcode, OpcodeInfo, SDNode, SDValue, SelectionDAG, low_mask, sign_extend};

/// Both operands are sign-extended from `bits`. Gives nothing where the result is not defined.
fn fold_binary(opcode: Opcode, bits: u32, a: i64, b: i64) -> Option<i64> {
    let (unsigned_a, unsigned_b) = (a as u64 & low_mask(bits), b as u64 & low_mask(bits));
    let amount = Some(unsigned_b).filter(|&amount| amount < bits.into());
    Some(match opcode {
        Opcode::Add => a.wrapping_add(b),
        Opcode::Sub => a.wrapping_sub(b),
        Opcode::Mul => a.wrapping_mul(b),
        Opcode::And => a & b,
        Opcode::Or => a | b,
        Opcode::Xor => a ^ b,
        Opcode::Shl => a << amount?,
        Opcode::Lshr => (unsigned_a >> amount?) as i64,
        Opcode::Ashr => a >> amount?,
        Opcode::Udiv => unsigned_a.checked_div(unsigned_b)? as i64,
        Opcode::Urem => unsigned_a.checked_rem(unsigned_b)? as i64,
        Opcode::Sdiv => a.checked_div(b)?,
        Opcode::Srem => a.checked_rem(b)?,
        _ => return None,
    })
}

impl SelectionDAG {
    /// The constant that `node` equals, if any. May swap its operands.
    #[inline]
    pub(super) fn fold(&mut self, node: &mut SDNode) -> Option<SDValue> {
        if node.count > 0 && self[node.operands[0]].is_leaf() { self.fold_leaf_operand(node) } else { None }
    }

    fn fold_leaf_operand(&mut self, node: &mut SDNode) -> Option<SDValue> {
        let [a, b, _] = node.operands;
        if node.count == 1 {
            return self.fold_unary(node, a);
        }
        self[a].opcode.eq(&Opcode::Constant).then_some(())?;
        if node.count == 2 && self[b].opcode != Opcode::Constant {
            if node.opcode == Opcode::Icmp {
                node.immediate = IntCond::ALL[node.immediate as usize].swapped() as u32;
            }
            if node.opcode == Opcode::Icmp || node.opcode.is(OpcodeInfo::COMMUTATIVE) {
                node.operands.swap(0, 1);
            }
            return None;
        }
        let result = match (node.opcode, self.signed_constant(a)?) {
            (Opcode::Select, condition) => return Some(node.operands[if condition != 0 { 1 } else { 2 }]),
            (Opcode::Icmp, left) => {
                let (condition, right) = (IntCond::ALL[node.immediate as usize], self.signed_constant(b)?);
                // Sign extension keeps the unsigned order too.
                i64::from(condition.accepts(if condition.is_signed() {
                    left.cmp(&right)
                } else {
                    (left as u64).cmp(&(right as u64))
                }))
            }
            (opcode, left) => fold_binary(opcode, node.ty.lane_bits(), left, self.signed_constant(b)?)?,
        };
        Some(self.constant(node.ty, result.into()))
    }

    fn fold_unary(&mut self, node: &SDNode, operand: SDValue) -> Option<SDValue> {
        let from = self.ty(operand);
        if self[operand].opcode == Opcode::Undef {
            return match node.opcode {
                Opcode::Trunc | Opcode::Anyext | Opcode::Bitcast | Opcode::ExtractLane | Opcode::Splat => {
                    Some(self.undef(node.ty))
                }
                Opcode::Freeze | Opcode::Zext | Opcode::Sext => Some(self.constant(node.ty, 0)),
                _ => None,
            };
        }
        let value = match node.opcode {
            Opcode::Freeze if self[operand].opcode == Opcode::ConstantVector => return Some(operand),
            Opcode::ExtractLane => self.constant_lane(operand, node.immediate)?,
            Opcode::Bitcast if node.ty.lane_bits().is_multiple_of(8) && node.ty.lane_bits() <= 64 => {
                let bytes = self.constant_bytes(operand)?;
                return Some(self.constant_from_bytes(node.ty, &bytes));
            }
            Opcode::Sext | Opcode::Zext | Opcode::Anyext | Opcode::Trunc
                if self[operand].opcode == Opcode::ConstantVector && node.ty.lane_bits() <= 64 =>
            {
                let kept = if node.opcode == Opcode::Sext { u64::MAX } else { low_mask(from.lane_bits()) };
                let lanes: Vec<_> = self.list(operand.node()).iter().map(|&lane| Some((lane & kept).into())).collect();
                return Some(self.constant_lanes(node.ty, lanes));
            }
            _ if self[operand].opcode == Opcode::Constant => self[operand].payload(),
            _ => return None,
        };
        let result: i128 = match node.opcode {
            Opcode::Sext | Opcode::Trunc | Opcode::Freeze | Opcode::Splat | Opcode::ExtractLane => value.into(),
            Opcode::Zext | Opcode::Anyext if from.lane_bits() <= 64 || value >= 0 => {
                (value as u64 & low_mask(from.lane_bits())).into()
            }
            Opcode::SextInreg => sign_extend(value as u64, node.immediate).into(),
            _ => return None,
        };
        // A constant that needs more than one leaf is no simpler than the node.
        (node.ty.lane_bits() <= 64 || i64::try_from(result).is_ok()).then(|| self.constant(node.ty, result))
    }
}
