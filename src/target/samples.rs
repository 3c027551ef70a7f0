//! Every instruction of a target with assorted operands, as text and as bytes, for comparing the
//! encoder with an assembler.

use super::Target;
use crate::emit::{CodeBuffer, Context, Printer};
use crate::isa::{Description, Features, InstInfo, Piece, Reg, RelocationModel};
use crate::machine::{Address, Anchor, Branch, Inst};
use crate::module::{Module, SymbolId};

/// With sixteen or thirty-two registers in a class, every one of them gets a turn in every operand.
const ROUNDS: usize = 32;
const NUMBERS: [i64; 14] =
    [0, 1, -1, 2, 5, 31, 127, 128, -128, -129, 0x1234, -0x1234_5678, 0x7fff_ffff, 0x1234_5678_9abc];

impl Target {
    /// Several instances of each instruction. One that stands for several comes as those, on as many lines.
    #[doc(hidden)]
    pub fn sample_instructions(&'static self, features: Features) -> Vec<(String, Vec<u8>)> {
        let mut module = Module::default();
        let symbol = module.symbol(b"symbol");
        let context = Context {
            module: &module,
            description: self.description,
            format: &self.format,
            relocation_model: RelocationModel::Static,
            features,
            function_sections: false,
            data_sections: false,
        };
        let opcodes = (0..)
            .zip(self.description.instructions)
            .skip(Inst::FIRST_TARGET_OPCODE.into())
            .filter(|(_, info)| !info.is(InstInfo::DEPENDENT));
        let instances = opcodes.flat_map(|(opcode, info)| {
            (0..ROUNDS).map(move |round| self.instance(opcode, info, round, symbol, features))
        });
        let both_ways = instances.map(|inst| {
            let (mut printer, mut buffer) =
                (Printer::new(context, symbol), CodeBuffer { features, ..CodeBuffer::default() });
            let mut real = Vec::new();
            self.finishing.iter().for_each(|finishing| (finishing.layout.append)(&mut real, inst));
            for inst in &real {
                (self.format.encode)(&mut buffer, inst);
                printer.instruction(inst).str("\n");
            }
            (String::from_utf8_lossy(&printer.text).into_owned(), buffer.bytes)
        });
        both_ways.collect()
    }

    fn instance(&self, opcode: u16, info: &InstInfo, round: usize, symbol: SymbolId, features: Features) -> Inst {
        let register = |class: u8, turn: usize| {
            let order = self.description.classes[usize::from(class)].order;
            order[turn % order.len()]
        };
        let mut inst = Inst::new(opcode);
        for (slot, class) in info.classes.into_iter().enumerate() {
            inst.regs[slot] = class.map_or(Reg::NONE, |class| register(class, round + slot * (1 + round / 7)));
        }
        if info.is(InstInfo::TIED) {
            inst.regs[1] = inst.regs[0];
        }
        for piece in self.description.syntax.of(opcode) {
            match piece {
                Piece::Immediate { min, max, is_second: false } => {
                    inst.imm = NUMBERS[round % NUMBERS.len()].clamp(min, max)
                }
                Piece::Immediate { min, max, is_second: true } => {
                    inst.displacement = (round as i64 * 5 % 67).clamp(min, max) as i32
                }
                Piece::Condition(names) => inst.cond = (round % names.len()) as u8,
                Piece::Symbol => inst.anchor = Anchor::Symbol(symbol),
                Piece::Label => inst = inst.leading_to(0),
                Piece::Address => {
                    let base =
                        if round % 16 == 15 { self.description.convention.stack_pointer } else { register(0, round) };
                    inst.set_address(Address {
                        anchor: if round % 8 == 6 { Anchor::Symbol(symbol) } else { Anchor::None },
                        base: if round % 11 == 6 { Reg::NONE } else { base },
                        index: if round.is_multiple_of(3) { Reg::NONE } else { register(0, round * 7) },
                        scale: 1 << (round / 3 % 4),
                        displacement: NUMBERS[round * 5 % 13] as i32,
                    });
                }
                Piece::Text(_) | Piece::Register { .. } => {}
            }
        }
        self.finishing.iter().for_each(|finishing| (finishing.make_sample_valid)(&mut inst, round));
        if inst.target().is_some() {
            inst.placed(Branch { distance: 0, size: (self.format.branch_size)(&inst, 0, features) })
        } else {
            inst
        }
    }
}

/// Keeps the operands of a loop out of the registers that it clobbers.
pub(super) fn separate_early_result(description: &Description, inst: &mut Inst) {
    let info = &description.instructions[usize::from(inst.opcode)];
    let mut spare = description.classes[0].order.iter().rev();
    for reg in inst.regs.iter_mut().filter(|reg| info.is(InstInfo::EARLY) && info.fixed_defs.contains(**reg)) {
        *reg = spare.next().copied().unwrap_or(*reg);
    }
}
