//! Prologue and epilogue for targets whose calls leave the return address in a register.
//!
//! From the top: any saved argument registers, the return address, the frame pointer, the other saved
//! registers, and the slots. The stack pointer drops in two steps if the frame is too large for the
//! saves to reach from its bottom.

use smallvec::SmallVec;

use crate::dag::FrameFacts;
use crate::isa::{Description, Features, Mover, Reg};
use crate::layout::{FrameCode, FrameShape};
use crate::machine::{Address, Anchor, Inst, Marker, Unwind};

const WORD: i32 = 8;

pub struct LinkFrame {
    pub description: &'static Description,
    pub link_register: Reg,
    /// The instruction that puts an address in a register.
    pub load_address: u16,
    /// The largest frame that is made in one step.
    pub max_single_step: i32,
    /// How far below the top of the saved return address the frame pointer points.
    pub frame_pointer_depth: i32,
    /// The instruction that lowers the stack pointer page by page, and the register that says how far.
    pub probe: (u16, Reg),
    /// Those that sign the return address and check it, if there are any.
    pub signing: Option<[u16; 2]>,
}

impl LinkFrame {
    pub fn build(&self, shape: &FrameShape, code: &mut FrameCode) {
        let convention = &self.description.convention;
        let (stack, frame, has_base) = (convention.stack_pointer, convention.frame_pointer, shape.uses_frame_pointer);
        let mut saved: SmallVec<[Reg; 24]> = shape.saved.iter().collect();
        // Registers of one class stay neighbours, for targets that save two at once.
        saved.sort_by_key(|&reg| self.description.classes[0].members.contains(reg));
        saved.extend(
            has_base.then_some(frame).into_iter().chain((has_base || shape.has_calls).then_some(self.link_register)),
        );
        let aligned = |bytes: i32| (bytes as u32).next_multiple_of(convention.stack_align) as i32;
        let top = aligned(shape.saved_argument_bytes as i32);
        let above = top + WORD * saved.len() as i32;
        let total = aligned(above + shape.bytes as i32);
        let first_step = if total <= self.max_single_step { total } else { aligned(above) };
        let base_depth = top + self.frame_pointer_depth;

        let at = |base: Reg, displacement: i32| Address { base, displacement, ..Address::at(Anchor::None) };
        let set = |result: Reg, base: Reg, offset: i32| {
            Inst::unary(self.load_address, result, Reg::NONE).with_address(at(base, offset))
        };
        let unwind = |change: Unwind| Inst::marking(Marker::Unwind(change));
        let move_stack = |by: i32, depth: Option<i32>| {
            [Some(set(stack, stack, by)), depth.map(|depth| unwind(Unwind::Frame(stack, depth)))]
                .into_iter()
                .flatten()
                .filter(move |_| by != 0)
        };
        // Each saved register, with its distance below the top of the frame and its class.
        let places = saved.iter().enumerate().map(|(index, &reg)| {
            let class = self
                .description
                .classes
                .iter()
                .find(|class| class.members.contains(reg))
                .unwrap_or(&self.description.classes[0]);
            (reg, above - WORD * index as i32, class)
        });
        let word_sized = |table: &[Mover]| Mover::find(table, WORD as u8, Features::default()).opcode;

        let signing = self.signing.filter(|_| shape.signs_return_address);
        let toggle = |index: usize| {
            signing.into_iter().flat_map(move |pair| [Inst::new(pair[index]), unwind(Unwind::ToggleSigned)])
        };

        code.prologue.extend(toggle(0));
        code.prologue.extend(move_stack(-first_step, Some(first_step)));
        code.prologue.extend(places.clone().map(|(reg, depth, class)| {
            Inst::unary(word_sized(class.spills), Reg::NONE, reg).with_address(at(stack, first_step - depth))
        }));
        code.prologue.extend(places.clone().map(|(reg, depth, _)| unwind(Unwind::Saved(reg, -depth))));
        if has_base {
            code.prologue
                .extend([set(frame, stack, first_step - base_depth), unwind(Unwind::Frame(frame, base_depth))]);
        }
        let probed = first_step + if shape.is_probed { (total - first_step) & -(FrameFacts::PAGE as i32) } else { 0 };
        if probed > first_step {
            let ((probe, end), follow) = (self.probe, |reg| (!has_base).then(|| unwind(Unwind::Frame(reg, probed))));
            code.prologue.push(set(end, stack, first_step - probed));
            code.prologue.extend(follow(end).into_iter().chain([Inst::new(probe)]).chain(follow(stack)));
        }
        code.prologue.extend(move_stack(probed - total, (!has_base).then_some(total)));
        if shape.is_probed && total > probed {
            // A call touches no stack here, so the next frame's first page must start from one that was touched.
            let store = word_sized(self.description.classes[0].spills);
            code.prologue.push(Inst::unary(store, Reg::NONE, self.probe.1).with_address(at(stack, 0)));
        }

        if shape.moves_stack_pointer {
            code.epilogue.push(set(stack, frame, base_depth - first_step));
        } else {
            code.epilogue.extend(move_stack(total - first_step, (!has_base).then_some(first_step)));
        }
        code.epilogue.extend(has_base.then(|| unwind(Unwind::Frame(stack, first_step))));
        code.epilogue.extend(places.rev().map(|(reg, depth, class)| {
            Inst::unary(word_sized(class.reloads), reg, Reg::NONE).with_address(at(stack, first_step - depth))
        }));
        code.epilogue.extend(move_stack(first_step, Some(0)));
        code.epilogue.extend(toggle(1));

        (code.base, code.incoming) = if shape.moves_stack_pointer { (frame, base_depth) } else { (stack, total) };
        code.bottom = code.incoming - total;
    }
}
