//! The System V `va_list`: two offsets into an area of saved registers, a pointer to the next stack
//! argument, and a pointer to that area.

use crate::abi::Assigner;
use crate::builder::{Builder, Variadics};
use crate::dag::{FrameSlot, IntCond, MemOperand, NodeFlags, Opcode, SDValue, ValueType};

pub const VARIADICS: Variadics = Variadics { list_bytes: 24, save_registers, start, next };

const STACK_FIELD: u64 = 8;
const AREA_FIELD: u64 = 16;

/// One kind of argument register: how it is saved, where its part of the area ends, and its offset's field.
struct Bank {
    ty: ValueType,
    end: u64,
    field: u64,
}

const BANKS: [Bank; 2] =
    [Bank { ty: ValueType::I64, end: 48, field: 0 }, Bank { ty: ValueType::I64.vector(2), end: 176, field: 4 }];

impl Bank {
    fn first_unnamed(&self, named: &Assigner) -> u64 {
        self.end - named.free(self.ty).count() as u64 * u64::from(self.ty.bytes())
    }
}

fn store_field(builder: &mut Builder<'_>, start: SDValue, offset: u64, value: SDValue) {
    let address = builder.dag.offset_address(start, offset);
    builder.store(value, address, MemOperand::aligned(4));
}

fn load_field(builder: &mut Builder<'_>, start: SDValue, offset: u64, ty: ValueType) -> SDValue {
    let address = builder.dag.offset_address(start, offset);
    builder.load(ty, address, MemOperand::aligned(4))
}

fn save_registers(builder: &mut Builder<'_>, named: &Assigner) -> FrameSlot {
    let slot = builder.dag.add_slot(BANKS[1].end, 16);
    let area = builder.dag.frame_address(slot);
    for bank in &BANKS {
        for (reg, offset) in named.free(bank.ty).zip((bank.first_unnamed(named)..).step_by(bank.ty.bytes() as usize)) {
            let value = builder.register_argument(reg, bank.ty, NodeFlags::NONE);
            store_field(builder, area, offset, value);
        }
    }
    slot
}

fn start(builder: &mut Builder<'_>, named: &Assigner, area: FrameSlot, list: SDValue) {
    for bank in &BANKS {
        let offset = builder.dag.constant(ValueType::I32, bank.first_unnamed(named).into());
        store_field(builder, list, bank.field, offset);
    }
    let [incoming, area] = [FrameSlot::INCOMING, area].map(|slot| builder.dag.frame_address(slot));
    let unnamed = builder.dag.offset_address(incoming, named.stack_size);
    store_field(builder, list, STACK_FIELD, unnamed);
    store_field(builder, list, AREA_FIELD, area);
}

fn next(builder: &mut Builder<'_>, list: SDValue, ty: ValueType) -> SDValue {
    let bank = &BANKS[usize::from(ty.is_float() || ty.is_vector())];
    let offset = load_field(builder, list, bank.field, ValueType::I32);
    let [stack, area] = [STACK_FIELD, AREA_FIELD].map(|field| load_field(builder, list, field, ValueType::POINTER));
    let (dag, size) = (&mut *builder.dag, u64::from(ty.bytes().max(8)));
    let is_in_area = dag.icmp_constant(IntCond::Ult, offset, bank.end.into());
    let wide_offset = dag.node(Opcode::Zext, ValueType::I64, &[offset]);
    let (in_area, next_offset) =
        (dag.binary(Opcode::Add, area, wide_offset), dag.offset_address(offset, bank.ty.bytes().into()));
    let raised = dag.offset_address(stack, size - 1);
    let on_stack = dag.binary_constant(Opcode::And, raised, -i128::from(size));
    let next_stack = dag.offset_address(on_stack, size);
    let [offset, stack, address] = [(next_offset, offset), (stack, next_stack), (in_area, on_stack)]
        .map(|(yes, no)| dag.select(is_in_area, yes, no));
    store_field(builder, list, bank.field, offset);
    store_field(builder, list, STACK_FIELD, stack);
    address
}
