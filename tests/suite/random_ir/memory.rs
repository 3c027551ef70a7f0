//! Random statements that give the memory combines and the masked accesses work. They share the first
//! bytes of `%out`, so that accesses overlap in every way.

use super::{BOOL, Generator, Type};

/// How much of `%out` is written and read again; [`Generator::keep`] stores above it.
pub const SHARED_BYTES: u64 = 1024;
const POINTERS: Type = Type { bits: 64, is_float: false, lanes: 0 };

impl Generator {
    pub(super) fn memory_statement(&mut self) {
        match self.below(6) {
            0 | 1 => self.store_run(),
            2 => self.store_pieces(),
            3 => self.join_loads(),
            4 => self.fill_or_copy(),
            _ => self.store_and_reload(),
        }
    }

    /// A pointer into either buffer, with the alignment that it is known to have.
    fn place(&mut self, buffer: &str, offset: u64) -> String {
        format!("ptr {}, align {}", self.address(buffer, offset), 1 << (offset | 16).trailing_zeros())
    }

    fn small_offset(&mut self) -> u64 {
        self.below(8) * self.pick(&[1, 2, 4, 8])
    }

    fn load_at(&mut self, ty: Type, buffer: &str, offset: u64) -> String {
        let place = self.place(buffer, offset);
        let kind = self.volatility(ty);
        self.emit(format!("load {kind}{ty}, {place}"))
    }

    fn store_at(&mut self, ty: Type, value: &str, offset: u64) {
        let place = self.place("%out", offset);
        let kind = self.volatility(ty);
        self.line(format!("store {kind}{ty} {value}, {place}"));
    }

    fn volatility(&mut self, ty: Type) -> &'static str {
        if ty.lanes == 0 && self.below(24) == 0 { "volatile " } else { "" }
    }

    /// Now and then, a store that may or may not touch its neighbours.
    fn disturb(&mut self) {
        if self.below(8) == 0 {
            let (value, offset) = (self.operand(BOOL.int(8)), self.small_offset());
            self.store_at(BOOL.int(8), &value, offset);
        }
    }

    /// Neighbouring stores of constants or of loads, in any order, which may overlap their source.
    fn store_run(&mut self) {
        let (ty, count, style) =
            (BOOL.int(self.pick(&[8, 8, 16, 32, 64])), self.pick(&[2, 3, 4, 8, 16]), self.below(5));
        let (size, target, source, buffer) =
            (u64::from(ty.bits / 8), self.small_offset(), self.small_offset(), self.pick(&["%in", "%out"]));
        let mut waiting = Vec::new();
        for index in 0..count {
            let offset = source + size * if style == 1 { count - 1 - index } else { index };
            waiting.push((
                if style == 0 { self.constant(ty) } else { self.load_at(ty, buffer, offset) },
                target + size * index,
            ));
            while !waiting.is_empty() && (index + 1 == count || style == 2 || style == 3 && self.below(2) == 0) {
                let (value, offset) = waiting.remove(self.below(waiting.len() as u64) as usize);
                self.store_at(ty, &value, offset);
            }
        }
    }

    /// The pieces of an integer or the lanes of a vector, in order or reversed.
    fn store_pieces(&mut self) {
        let (piece, count, is_reversed) =
            (BOOL.int(self.pick(&[8, 8, 16, 32])), self.pick(&[2, 4, 8]), self.below(3) == 0);
        let whole = if self.below(2) == 0 { Type { lanes: count, ..piece } } else { piece.int(piece.bits * count) };
        let (source, target, first) = (self.variable(whole), self.small_offset(), self.pick(&[0, 0, 1]));
        for index in first..count {
            let value = if whole.lanes > 0 {
                self.emit(format!("extractelement {whole} {source}, i32 {index}"))
            } else {
                let shift = self.pick(&["lshr", "ashr"]);
                let lowered = self.emit(format!("{shift} {whole} {source}, {}", index * piece.bits));
                self.convert(whole, lowered, piece)
            };
            let place = if is_reversed { count - 1 - index } else { index };
            self.store_at(piece, &value, target + u64::from(place * piece.bits / 8));
            self.disturb();
        }
    }

    /// An integer from narrower loads, in order or reversed.
    fn join_loads(&mut self) {
        let (whole, buffer, start) =
            (BOOL.int(self.pick(&[16, 32, 64])), self.pick(&["%in", "%out"]), self.small_offset());
        let piece = whole.int(self.pick(&[8, 8, whole.bits / 2]));
        let (count, is_reversed) = (self.pick(&[2, whole.bits / piece.bits]), self.below(2) == 0);
        let lowest = self.below((whole.bits / piece.bits - count + 1).into()) as u32;
        let mut total = "0".to_owned();
        for index in 0..count {
            let loaded = self.load_at(piece, buffer, start + u64::from(index * piece.bits / 8));
            let wide = self.emit(format!("zext {piece} {loaded} to {whole}"));
            let place = lowest + if is_reversed { count - 1 - index } else { index };
            let (placed, join) =
                (self.emit(format!("shl {whole} {wide}, {}", place * piece.bits)), self.pick(&["or", "or", "add"]));
            total = self.emit(format!("{join} {whole} {total}, {placed}"));
            self.disturb();
        }
        self.keep((whole, total));
    }

    fn fill_or_copy(&mut self) {
        let (offset, size) = (self.small_offset(), self.pick(&[3, 8, 16, 24, 32, 45, 300]));
        let target = self.address("%out", offset);
        if self.below(2) == 0 {
            let byte = self.operand(BOOL.int(8));
            self.line(format!("call void @llvm.memset.p0.i64(ptr {target}, i8 {byte}, i64 {size}, i1 false)"));
        } else {
            let (buffer, offset) = (self.pick(&["@table", "@table", "%in", "%out"]), self.small_offset());
            let source = self.address(buffer, offset);
            self.line(format!("call void @llvm.memmove.p0.p0.i64(ptr {target}, ptr {source}, i64 {size}, i1 false)"));
        }
        self.reload();
    }

    fn plain_type(&mut self) -> Type {
        Type { bits: self.pick(&[8, 16, 32, 64]), is_float: false, lanes: self.pick(&[0, 0, 0, 2, 4, 3]) }
    }

    fn reload(&mut self) -> (Type, String, u64) {
        let (ty, offset, buffer) =
            (self.plain_type(), self.small_offset(), self.pick(&["%out", "%out", "%out", "@table"]));
        let value = self.load_at(ty, buffer, offset);
        self.keep((ty, value.clone()));
        (ty, value, offset)
    }

    fn store_and_reload(&mut self) {
        let (ty, offset) = (self.plain_type(), self.small_offset());
        let value = self.operand(ty);
        self.store_at(ty, &value, offset);
        let (ty, value, offset) = self.reload();
        self.disturb();
        self.store_at(ty, &value, offset);
    }

    /// The address of each lane, some of them equal.
    fn scattered(&mut self, buffer: &str, ty: Type) -> String {
        let indices = Type { lanes: ty.lanes, ..POINTERS }.int(self.pick(&[32, 64]));
        let any = self.variable(indices);
        let small = self.emit(format!("and {indices} {any}, {}", indices.splat(15)));
        let addresses = self.emit(format!("getelementptr {}, ptr {buffer}, {indices} {small}", ty.lane()));
        format!("<{} x ptr> align {} {addresses}", ty.lanes, ty.bits / 8)
    }

    /// A masked access of any kind; a load may be extended.
    pub(super) fn masked_access(&mut self, lanes: u32) {
        let lane = self.new_type(false);
        let ty = Type { lanes, bits: if lane.is_float { lane.bits } else { self.pick(&[8, 16, 32, 64]) }, ..lane };
        let mask = if self.below(6) == 0 { self.constant(ty.int(1)) } else { self.condition(lanes) };
        let (mask, data, kind) = (format!("{} {mask}", ty.int(1)), self.operand(ty), self.below(6));
        let (buffer, align) = (if kind < 3 { self.pick(&["%in", "%out"]) } else { "%out" }, self.pick(&[1, 8, 8]));
        let (address, pointer) = if kind % 3 == 2 {
            (self.scattered(buffer, ty), format!(".v{lanes}p0"))
        } else {
            let offset = self.below(8) * align;
            (
                format!("ptr align {align} {}", self.address(buffer, offset)),
                if kind % 3 == 0 { ".p0" } else { "" }.to_owned(),
            )
        };
        let name = ["load", "expandload", "gather", "store", "compressstore", "scatter"][kind as usize];
        let name = format!("@llvm.masked.{name}.{}{pointer}", ty.suffix());
        if kind >= 3 {
            return self.line(format!("call void {name}({ty} {data}, {address}, {mask})"));
        }
        let loaded = self.emit(format!("call {ty} {name}({address}, {mask}, {ty} {data})"));
        let wide = if ty.is_float { ty } else { ty.int(self.pick(&[8, 16, 32, 64])) };
        let value = self.convert(ty, loaded, wide);
        self.keep((wide, value));
    }
}
