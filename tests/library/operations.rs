use seldag::{Access, CType, Data, FloatCond, IntCond, Opcode, Ordering, Storage, ValueType as Type};

use crate::{binary, check};

#[test]
fn a_number_takes_the_type_of_its_place() {
    for ty in [Type::F32, Type::F64, Type::F128] {
        check(&[(10, 0, 28), (-10, 0, -1)], |f| {
            let x = f.sitofp(f.argument(0)?, ty)?;
            let y = f.fmul(2.5, x).and_then(|y| f.fadd(y, 3))?;
            let (is_negative, whole) = (f.fcmp(FloatCond::Olt, y, 0)?, f.fptosi(y, Type::I64)?);
            let result = f.select(is_negative, u64::MAX, whole)?;
            f.ret(result)
        });
    }
}

#[test]
fn a_rotation_of_an_odd_width_takes_any_amount() {
    check(&[(0x800001, 25, 3), (1, 4, 16)], |f| {
        let [a, b] = [f.trunc(f.argument(0)?, Type::int(24))?, f.trunc(f.argument(1)?, Type::int(24))?];
        let rotated =
            f.operation(Opcode::Rotl, &[a.into(), b.into()]).and_then(|rotated| f.zext(rotated, Type::I64))?;
        f.ret(rotated)
    });
}

#[test]
fn a_masked_load_keeps_the_lanes_that_it_does_not_read() {
    check(&[(0, 0, 400), (2, 0, 203), (9, 0, 10)], |f| {
        let lanes = Data::aligned(16).bytes([1u32, 2, 3, 4].map(u32::to_le_bytes).as_flattened());
        let (numbers, ty) = (f.module().data(Storage::Mutable, lanes)?, Type::I32.vector(4));
        let (all, limit) =
            (f.load(ty, numbers)?, f.trunc(f.argument(0)?, Type::I32).and_then(|limit| f.splat(limit, 4))?);
        let (mask, others) = (f.icmp(IntCond::Ule, all, limit)?, f.constant(ty, 100)?);
        let mut sums = f.masked_load(numbers, mask, others)?;
        for lanes in [[2, 3, 0, 1], [1, 0, 3, 2]] {
            sums = f.shuffle(sums, sums, &lanes).and_then(|moved| f.add(sums, moved))?;
        }
        let sum = f.extract_lane(sums, 0).and_then(|sum| f.zext(sum, Type::I64))?;
        f.ret(sum)
    });
}

#[test]
fn the_result_of_an_atomic_update_reaches_a_variable() {
    check(&[(0b1100, 0b1010, 0b1100_1110)], |f| {
        let cell = f.stack_slot(&CType::I64)?;
        f.store_with(f.argument(0)?, cell, Access::atomic(Ordering::Release))?;
        let old = f.atomic_rmw(Opcode::Or, cell, f.argument(1)?, Ordering::Relaxed)?;
        let (kept, next) = (f.variable(Type::I64, old)?, f.block());
        f.fall_into(next)?;
        let (high, zero) = (f.shl(kept, 4)?, f.constant(Type::I64, 0)?);
        let (now, _) = f.compare_exchange(cell, zero, 1, Ordering::SequentiallyConsistent)?;
        let both = f.or(high, now)?;
        f.ret(both)
    });
}

#[test]
fn memory_of_any_size_is_filled_and_copied() {
    check(&[(8, 3, 0x0303_0303_0303_0303), (5000, 1, 0x0101_0101_0101_0101)], |f| {
        let (size, byte) = (f.argument(0)?, f.trunc(f.argument(1)?, Type::I8)?);
        let (first, second) = (f.alloca(size)?, f.alloca(size)?);
        f.fill_memory(first, byte, size)?;
        f.copy_memory(second, first, size)?;
        let last = f.sub(size, 8).and_then(|offset| f.offset(second, offset))?;
        let word = f.load_with(Type::I64, last, Access::default())?;
        f.ret(word)
    });
}

#[test]
fn a_tail_call_takes_no_stack() {
    check(&[(5_000_000, 0, 12_500_002_500_000)], |f| {
        let (left, sum) = (f.argument(0)?, f.argument(1)?);
        let is_done = f.icmp(IntCond::Eq, left, 0)?;
        f.if_then(is_done, |f| f.ret(sum))?;
        let arguments = [f.sub(left, 1)?, f.add(sum, left)?];
        f.tail_call(f.this(), &binary(), &arguments)
    });
}
