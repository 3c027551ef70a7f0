//! A function's machine instructions over virtual registers, for a code generator with its own allocator and emitter.
//!
//! The function is in SSA form. Its blocks are in reverse postorder, and each ends with one terminator. Arguments,
//! results and fixed operands are `copy` instructions to and from physical registers. There is no prologue yet. On
//! AArch64 and RISC-V an instruction may stand for several, as when its constant or offset is large.

use crate::dump::Dump;
use crate::isa::{InstInfo, Piece, Reg, RegSet};
use crate::machine::{self, Anchor, Inst, MachineFunction};

/// What [`StagedFunction::select`](crate::StagedFunction::select) gives.
#[derive(Clone, Debug)]
pub struct Selected {
    /// The first is the entry.
    pub blocks: Vec<MachineBlock>,
    /// By their numbers.
    pub registers: Vec<VirtualRegister>,
    /// For each class of the target, the physical registers that may be allocated, best first.
    pub classes: Vec<Vec<&'static str>>,
    /// The size and the alignment of each stack slot. The first is the incoming arguments, and the second the outgoing ones.
    pub slots: Vec<(u64, u32)>,
    /// The bytes of the constants that are loaded from memory. Each is aligned to its size.
    pub constants: Vec<Vec<u8>>,
    /// The blocks of each jump table.
    pub jump_tables: Vec<Vec<usize>>,
}

/// A basic block of instructions.
#[derive(Clone, Debug)]
pub struct MachineBlock {
    /// What is defined on entry.
    pub phis: Vec<Phi>,
    /// In order.
    pub instructions: Vec<Instruction>,
    /// A conditional branch goes to the first if its condition holds, and otherwise to the second.
    pub successors: Vec<usize>,
    /// How often it is estimated to run, for one call of the function.
    pub frequency: f32,
}

/// A virtual register whose value depends on the edge by which its block was entered.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The virtual register that it defines.
    pub result: usize,
    /// Each predecessor, and the virtual register that comes from there; none if any value will do.
    pub incoming: Vec<(usize, Option<usize>)>,
}

/// What a virtual register needs.
#[derive(Clone, Debug)]
pub struct VirtualRegister {
    /// An index into [`Selected::classes`].
    pub class: usize,
    /// How many of its bytes matter.
    pub bytes: u8,
    /// An instruction that makes its value anywhere. A phi's operand that has one may be defined by nothing else.
    pub recipe: Option<Instruction>,
}

/// A register of either kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// An index into [`Selected::registers`].
    Virtual(usize),
    /// By its widest name.
    Physical(&'static str),
}

/// One machine instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// Its row in the target's table. A target of your own has a constant for each in its module `tables`.
    pub opcode: u16,
    /// It in the target's assembly syntax, with `%v1` for a virtual register.
    pub text: String,
    /// What that syntax shows, in its order.
    pub operands: Vec<MachineOperand>,
    /// The register that it defines.
    pub result: Option<Register>,
    /// The registers that it reads, those of an address included.
    pub sources: Vec<Register>,
    /// The physical registers that it reads without naming them, such as a call's arguments.
    pub implicit_uses: Vec<&'static str>,
    /// Those that it writes or clobbers without naming them.
    pub implicit_defs: Vec<&'static str>,
    /// The result must be in the register of the first source.
    pub is_tied: bool,
    /// The result must not be in the register of any other source.
    pub is_early: bool,
    /// It changes the processor's flags.
    pub sets_flags: bool,
    /// It needs the flags that were last set.
    pub reads_flags: bool,
}

impl Instruction {
    /// The first word of its text.
    pub fn mnemonic(&self) -> &str {
        self.text.split_whitespace().next().unwrap_or_default()
    }
}

/// An operand of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MachineOperand {
    /// A register.
    Register(Register),
    /// A number.
    Immediate(i64),
    /// A condition, as the syntax spells it.
    Condition(&'static str),
    /// A place in memory, or a symbol.
    Address(Address),
}

/// `origin + base + index * scale + displacement`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// What the linker or the frame's layout adds.
    pub origin: Option<Origin>,
    /// A register that is added.
    pub base: Option<Register>,
    /// A register that is added so many times.
    pub index: Option<(Register, u8)>,
    /// A number that is added.
    pub displacement: i32,
}

/// What an address counts from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The symbol of this name. One without a name is `.Lsymbol` and a number.
    Symbol(String),
    /// The GOT's entry for that symbol.
    Got(String),
    /// An index into [`Selected::slots`].
    Slot(usize),
    /// An index into [`Selected::constants`].
    Constant(usize),
    /// An index into [`Selected::jump_tables`].
    JumpTable(usize),
}

struct Translator<'a>(&'a Dump<'a>);

impl Translator<'_> {
    fn name(&self, reg: Reg) -> &'static str {
        self.0.context.description.registers[reg.number()].names.last().copied().unwrap_or_default()
    }

    fn register(&self, reg: Reg) -> Option<Register> {
        (reg != Reg::NONE)
            .then(|| if reg.is_virtual() { Register::Virtual(reg.index()) } else { Register::Physical(self.name(reg)) })
    }

    fn address(
        &self,
        machine::Address { anchor, base, index, scale, displacement }: machine::Address,
    ) -> MachineOperand {
        let (symbols, number) = (&self.0.context.module.symbols, anchor.number() as usize);
        let name = |id| match String::from_utf8_lossy(&symbols[id].name) {
            name if name.is_empty() => format!(".Lsymbol{number}"),
            name => name.into_owned(),
        };
        let origin = match anchor {
            Anchor::Symbol(id) => Some(Origin::Symbol(name(id))),
            Anchor::Got(id) => Some(Origin::Got(name(id))),
            Anchor::Slot(_) => Some(Origin::Slot(number)),
            Anchor::Pool(_) => Some(Origin::Constant(number)),
            Anchor::Table(_) => Some(Origin::JumpTable(number)),
            Anchor::None | Anchor::Block(_) | Anchor::Previous => None,
        };
        MachineOperand::Address(Address {
            origin,
            base: self.register(base),
            index: self.register(index).zip(Some(scale)),
            displacement,
        })
    }

    fn instruction(&self, inst: &Inst) -> Instruction {
        let description = self.0.context.description;
        let info = &description.instructions[usize::from(inst.opcode)];
        let operand = |piece: Piece| match piece {
            Piece::Text(_) | Piece::Label => None,
            Piece::Register { slot, .. } => self.register(inst.regs[usize::from(slot)]).map(MachineOperand::Register),
            Piece::Address => Some(self.address(inst.address())),
            Piece::Symbol => Some(
                self.address(machine::Address { displacement: inst.displacement, ..machine::Address::at(inst.anchor) }),
            ),
            Piece::Immediate { is_second, .. } => {
                Some(MachineOperand::Immediate(if is_second { inst.displacement.into() } else { inst.imm }))
            }
            Piece::Condition(names) => Some(MachineOperand::Condition(names[usize::from(inst.cond)])),
        };
        let only_if = |flags: u16, set: RegSet| if info.is(flags) { set } else { RegSet::EMPTY };
        let allocated = description.classes.iter().fold(RegSet::EMPTY, |all, class| all | class.members);
        let names = |set: RegSet| set.iter().map(|reg| self.name(reg)).collect();
        Instruction {
            opcode: inst.opcode,
            text: self.0.instruction_text(inst),
            operands: description.syntax.of(inst.opcode).filter_map(operand).collect(),
            result: self.register(inst.regs[0]),
            sources: inst.regs[1..].iter().filter_map(|&reg| self.register(reg)).collect(),
            implicit_uses: names(
                info.fixed_uses
                    | only_if(InstInfo::CALL | InstInfo::LEAVES | InstInfo::PASSES, inst.passed_registers()),
            ),
            implicit_defs: names(
                info.fixed_defs | only_if(InstInfo::CALL, allocated & !description.convention.preserved),
            ),
            is_tied: info.is(InstInfo::TIED),
            is_early: info.is(InstInfo::EARLY),
            sets_flags: info.is(InstInfo::SETS_FLAGS),
            reads_flags: info.is(InstInfo::READS_FLAGS),
        }
    }
}

impl Selected {
    pub(super) fn new(dump: &Dump<'_>, function: &MachineFunction) -> Self {
        let translator = Translator(dump);
        let phi = |block: &machine::MachineBlock, phi: &machine::Phi| Phi {
            result: phi.result.index(),
            incoming: function
                .incoming(block, phi)
                .map(|(edge, reg)| (edge.block as usize, (reg != Reg::NONE).then(|| reg.index())))
                .collect(),
        };
        let block = |block: &machine::MachineBlock| MachineBlock {
            phis: function.phis_of(block).iter().map(|each| phi(block, each)).collect(),
            instructions: function.insts[block.range()]
                .iter()
                .filter(|inst| inst.marker().is_none())
                .map(|inst| translator.instruction(inst))
                .collect(),
            successors: block.successors.iter().map(|edge| edge.block as usize).collect(),
            frequency: block.frequency,
        };
        let register = |reg: &machine::VirtualReg| VirtualRegister {
            class: reg.class.into(),
            bytes: reg.bytes,
            recipe: reg.recipe.map(|index| translator.instruction(&function.recipes[index as usize])),
        };
        let classes = dump.context.description.classes.iter();
        Self {
            blocks: function.blocks.iter().map(block).collect(),
            registers: function.virtual_regs.iter().map(register).collect(),
            classes: classes.map(|class| class.order.iter().map(|&reg| translator.name(reg)).collect()).collect(),
            slots: function.slots.values().map(|slot| (slot.size, slot.align)).collect(),
            constants: function.pool.iter().map(|entry| entry.to_vec()).collect(),
            jump_tables: function
                .jump_tables
                .iter()
                .map(|table| table.iter().map(|&block| block as usize).collect())
                .collect(),
        }
    }
}
