//! The patterns of `folds.ll` at other types, widths and offsets.

/// A type of LLVM IR, and its size in bytes.
type Scalar = (&'static str, u32);

const I8: Scalar = ("i8", 1);
const I16: Scalar = ("i16", 2);
const I32: Scalar = ("i32", 4);
const I64: Scalar = ("i64", 8);
const F32: Scalar = ("float", 4);
const F64: Scalar = ("double", 8);

const POINTERS: &str = "ptr noalias %out, ptr noalias %in, ptr noalias %keys";

/// Every pointer is 16-byte aligned.
fn align_at(offset: u32) -> u32 {
    1 << (offset | 16).trailing_zeros()
}

#[derive(Default)]
struct Writer {
    module: String,
    body: String,
    values: usize,
}

impl Writer {
    fn value(&mut self, text: String) -> String {
        self.values += 1;
        self.body += &format!("  %v{} = {text}\n", self.values);
        format!("%v{}", self.values)
    }

    fn at(&mut self, base: &str, offset: u32) -> String {
        if offset == 0 { base.into() } else { self.value(format!("getelementptr i8, ptr {base}, i64 {offset}")) }
    }

    fn load(&mut self, ty: &str, base: &str, offset: u32) -> String {
        let address = self.at(base, offset);
        self.value(format!("load {ty}, ptr {address}, align {}", align_at(offset)))
    }

    fn store(&mut self, ty: &str, value: &str, offset: u32) {
        let address = self.at("%out", offset);
        self.body += &format!("  store {ty} {value}, ptr {address}, align {}\n", align_at(offset));
    }

    fn finish(&mut self, name: String, parameter: Option<&str>, result: Option<(&str, &str)>) {
        let parameter = parameter.map_or(String::new(), |ty| format!(", {ty} %x"));
        let ((ty, value), body) = (result.unwrap_or(("void", "")), std::mem::take(&mut self.body));
        self.module +=
            &format!("define {ty} @{name}({POINTERS}{parameter}) nounwind {{\n{body}  ret {ty} {value}\n}}\n");
    }

    fn masked(&mut self, lanes: u32, from: Scalar, to: Scalar, kind: &str, passthrough: &str) {
        let [narrow, wide] = [from, to].map(|lane| format!("<{lanes} x {}>", lane.0));
        let keys = self.load(&wide, "%keys", 0);
        let mask = self.value(format!("icmp sgt {wide} {keys}, zeroinitializer"));
        let other = if passthrough == "loaded" { self.load(&narrow, "%out", 0) } else { passthrough.into() };
        let loaded = self.value(format!(
            "call {narrow} @llvm.masked.load.v{lanes}{}.p0(ptr align {} %in, <{lanes} x i1> {mask}, {narrow} {other})",
            from.0, from.1
        ));
        let mut value = self.value(format!("{} {narrow} {loaded} to {wide}", kind.replace("inreg", "zext")));
        for shift in ["shl", "ashr"].iter().filter(|_| kind == "inreg") {
            value = self.value(format!("{shift} {wide} {value}, splat ({} {})", to.0, 8 * (to.1 - from.1)));
        }
        self.store(&wide, &value, 0);
        self.finish(format!("masked_{kind}_{lanes}_{}_{}_{passthrough}", from.0, to.0), None, None);
    }

    fn copy(&mut self, count: u32, (ty, size): Scalar, [from, to]: [u32; 2], order: &str) {
        let source = |index: u32| from + size * if order == "reversed" { count - 1 - index } else { index };
        let mut waiting = Vec::new();
        for index in 0..count {
            waiting.push((self.load(ty, "%in", source(index)), to + size * index));
            if order != "batched" || index + 1 == count {
                waiting.drain(..).for_each(|(value, offset)| self.store(ty, &value, offset));
            }
        }
        self.finish(format!("copy_{order}_{count}_{ty}_{from}_{to}"), None, None);
    }

    fn constants(&mut self, (ty, size): Scalar, offset: u32, numbers: &[i32]) {
        for (number, index) in numbers.iter().zip(0..) {
            self.store(ty, &format!("{number}{}", if ty.starts_with('i') { "" } else { ".0" }), offset + size * index);
        }
        self.finish(format!("constants_{}_{ty}_{offset}_{}", numbers.len(), numbers[0].unsigned_abs()), None, None);
    }

    fn lanes(&mut self, count: u32, (ty, size): Scalar, offset: u32) {
        let vector = format!("<{count} x {ty}>");
        let loaded = self.load(&vector, "%in", 0);
        let sum = self.value(format!("{}add {vector} {loaded}, {loaded}", if ty.starts_with('i') { "" } else { "f" }));
        for lane in 0..count {
            let value = self.value(format!("extractelement {vector} {sum}, i64 {lane}"));
            self.store(ty, &value, offset + size * lane);
        }
        self.finish(format!("lanes_{count}_{ty}_{offset}"), None, None);
    }

    fn pieces(&mut self, whole: Scalar, (ty, size): Scalar, offset: u32, is_reversed: bool) {
        for start in (0..whole.1).step_by(size as usize) {
            let shifted =
                if start == 0 { "%x".into() } else { self.value(format!("lshr {} %x, {}", whole.0, 8 * start)) };
            let piece = self.value(format!("trunc {} {shifted} to {ty}", whole.0));
            self.store(ty, &piece, offset + if is_reversed { whole.1 - size - start } else { start });
        }
        self.finish(format!("pieces_{}_{ty}_{offset}_{is_reversed}", whole.0), Some(whole.0), None);
    }

    fn subvector(&mut self, lanes: u32, (ty, _): Scalar, first: u32, count: u32) {
        let loaded = self.load(&format!("<{lanes} x {ty}>"), "%in", 0);
        let picks = (first..first + count).map(|lane| format!("i32 {lane}")).collect::<Vec<_>>().join(", ");
        let part = self.value(format!(
            "shufflevector <{lanes} x {ty}> {loaded}, <{lanes} x {ty}> poison, <{count} x i32> <{picks}>"
        ));
        self.store(&format!("<{count} x {ty}>"), &part, 0);
        self.finish(format!("subvector_{lanes}_{ty}_{first}_{count}"), None, None);
    }

    fn element(&mut self, lanes: u32, (ty, _): Scalar, index: &str) {
        let loaded = self.load(&format!("<{lanes} x {ty}>"), "%out", 0);
        let lane = self.value(format!("extractelement <{lanes} x {ty}> {loaded}, i64 {index}"));
        self.finish(format!("element_{lanes}_{ty}_{}", index.replace('%', "")), Some("i64"), Some((ty, &lane)));
    }

    fn store_then_load(&mut self, (stored, _): Scalar, (ty, _): Scalar, offset: u32) {
        self.store(stored, "%x", 0);
        let loaded = self.load(ty, "%out", offset);
        self.finish(format!("store_{stored}_load_{ty}_{offset}"), Some(stored), Some((ty, &loaded)));
    }

    fn load_then_load(&mut self, (wide, _): Scalar, (ty, _): Scalar, offset: u32) {
        let (whole, part) = (self.load(wide, "%out", 0), self.load(ty, "%out", offset));
        let extended = self.value(format!("zext {ty} {part} to {wide}"));
        let sum = self.value(format!("add {wide} {whole}, {extended}"));
        self.finish(format!("load_{wide}_load_{ty}_{offset}"), None, Some((wide, &sum)));
    }

    /// `source` is a byte or a table.
    fn block_then_load(&mut self, source: &str, size: u32, (ty, _): Scalar, offset: u32) {
        let (name, source_type) = if source.starts_with('@') { ("memcpy.p0", "ptr align 8") } else { ("memset", "i8") };
        self.body += &format!(
            "  call void @llvm.{name}.p0.i64(ptr align 8 %out, {source_type} {source}, i64 {size}, i1 false)\n"
        );
        let loaded = self.load(ty, "%out", offset);
        let name = format!("{}_{}_{size}_load_{ty}_{offset}", &name[..6], source.replace(['%', '@', '-'], ""));
        self.finish(name, Some("i8"), Some((ty, &loaded)));
    }

    fn store_back(&mut self, ty: &str, offset: u32, other: Option<u32>) {
        let loaded = self.load(ty, "%out", offset);
        other.into_iter().for_each(|other| self.store("i16", "5", other));
        self.store(ty, &loaded, offset);
        self.finish(format!("store_back_{offset}_{}", other.unwrap_or(0)), None, None);
    }

    fn joined(&mut self, whole: Scalar, (ty, size): Scalar, offset: u32, is_reversed: bool) {
        let mut sum = None;
        for start in (0..whole.1).step_by(size as usize) {
            let piece = self.load(ty, "%out", offset + start);
            let mut term = self.value(format!("zext {ty} {piece} to {}", whole.0));
            let place = if is_reversed { whole.1 - size - start } else { start };
            if place != 0 {
                term = self.value(format!("shl {} {term}, {}", whole.0, 8 * place));
            }
            sum = Some(sum.map_or(term.clone(), |sum| self.value(format!("or {} {sum}, {term}", whole.0))));
        }
        self.finish(format!("joined_{}_{ty}_{offset}_{is_reversed}", whole.0), None, Some((whole.0, &sum.unwrap())));
    }
}

#[rustfmt::skip]
pub fn module() -> String {
    let table: Vec<String> = (1..=16).map(|index| format!("i32 {}", index * index * 37)).collect();
    let mut w = Writer { module: format!("@table = internal constant [16 x i32] [{}], align 8\n", table.join(", ")), ..Writer::default() };

    for (lanes, from, to, kind, passthrough) in [
        (8, I8, I16, "zext", "zeroinitializer"), (16, I8, I16, "sext", "poison"), (4, I16, I32, "sext", "zeroinitializer"),
        (4, I8, I32, "zext", "poison"), (8, I8, I32, "sext", "zeroinitializer"), (2, I32, I64, "sext", "zeroinitializer"),
        (4, I32, I64, "zext", "poison"), (2, I16, I64, "zext", "zeroinitializer"), (4, I16, I64, "sext", "poison"),
        (4, I16, I32, "zext", "loaded"), (8, I8, I16, "sext", "loaded"), (2, I32, I64, "sext", "loaded"),
        (8, I8, I16, "inreg", "zeroinitializer"), (4, I8, I32, "inreg", "zeroinitializer"), (2, I32, I64, "inreg", "poison"),
    ] { w.masked(lanes, from, to, kind, passthrough) }
    for (count, ty, offsets, order) in [
        (2, I8, [0, 6], "alternating"), (2, I16, [4, 0], "alternating"), (4, I16, [0, 0], "alternating"), (8, I16, [16, 48], "alternating"),
        (2, I64, [0, 0], "alternating"), (4, I64, [16, 0], "alternating"), (8, I8, [8, 24], "alternating"), (16, I8, [0, 0], "alternating"),
        (2, F32, [0, 8], "alternating"), (4, F32, [0, 0], "batched"), (2, F64, [16, 16], "batched"), (4, I8, [4, 12], "batched"),
        (8, I32, [0, 0], "batched"), (3, I32, [0, 0], "alternating"), (6, I8, [0, 0], "batched"), (2, I32, [40, 8], "batched"),
        (2, I8, [0, 0], "reversed"), (2, I16, [4, 8], "reversed"), (8, I8, [0, 0], "reversed"), (2, I64, [0, 0], "reversed"),
        (4, I8, [8, 4], "reversed"), (2, F32, [0, 0], "reversed"), (4, I32, [0, 0], "reversed"), (4, I16, [0, 0], "reversed"),
    ] { w.copy(count, ty, offsets, order) }
    for (ty, offset, numbers) in [
        (I8, 2, &[9, -3][..]), (I8, 0, &[1, 2, 3, 4, 5, 6, 7, 8]), (I16, 4, &[-5, 77]), (I16, 0, &[3, -1, 100, 8]), (I32, 8, &[12, 0]),
        (I32, 0, &[6, 7]), (I32, 0, &[4, 3, 2, 1]), (F32, 0, &[1, 2]), (I8, 16, &[0; 16]), (I16, 0, &[0; 8]), (I64, 32, &[0; 2]),
        (I64, 0, &[0; 4]), (F64, 0, &[0; 2]), (I32, 16, &[-1; 4]),
    ] { w.constants(ty, offset, numbers) }
    for (count, ty, offset) in [(2, I64, 0), (8, I16, 16), (4, F32, 0), (2, F64, 32), (16, I8, 0), (2, I32, 8)] { w.lanes(count, ty, offset) }
    for (whole, ty, offset, is_reversed) in [
        (I64, I8, 0, false), (I64, I16, 8, false), (I64, I32, 0, false), (I16, I8, 2, false), (I32, I8, 4, true), (I32, I16, 0, true),
    ] { w.pieces(whole, ty, offset, is_reversed) }
    for (lanes, ty, first, count) in [
        (4, I64, 2, 2), (16, I16, 8, 8), (8, I16, 4, 4), (32, I8, 16, 16), (8, F32, 0, 4), (4, I32, 2, 2), (16, I32, 8, 4), (16, I8, 4, 4),
    ] { w.subvector(lanes, ty, first, count) }
    for (lanes, ty, index) in [
        (8, I16, "5"), (16, I8, "11"), (2, F64, "1"), (4, I64, "3"), (8, I16, "%x"), (16, I8, "%x"), (2, F64, "%x"), (8, I32, "%x"),
    ] { w.element(lanes, ty, index) }
    for (stored, ty, offset) in [
        (I64, I32, 4), (I64, I8, 7), (I64, I8, 3), (I32, I16, 2), (I32, I8, 0), (I16, I8, 1), (F64, I64, 0), (I32, F32, 0), (I64, F64, 0),
        (F64, I32, 4), (I64, F32, 0), (I64, I16, 0),
    ] { w.store_then_load(stored, ty, offset) }
    for (wide, ty, offset) in [(I64, I8, 3), (I64, I32, 4), (I32, I16, 0), (I64, I16, 2)] { w.load_then_load(wide, ty, offset) }
    for (source, size, ty, offset) in [
        ("0", 64, I64, 24), ("-1", 16, I16, 6), ("7", 24, I64, 8), ("2", 48, F32, 20), ("%x", 32, I32, 8), ("%x", 8, I8, 3),
        ("%x", 24, I16, 10), ("%x", 64, I64, 16), ("@table", 16, I16, 4), ("@table", 64, I64, 40), ("@table", 24, I8, 8), ("@table", 8, I32, 4),
    ] { w.block_then_load(source, size, ty, offset) }
    for (ty, offset, other) in [
        ("i8", 3, None), ("double", 8, None), ("<4 x i32>", 16, None), ("i16", 2, Some(4)), ("i64", 8, Some(2)), ("float", 4, Some(12)),
    ] { w.store_back(ty, offset, other) }
    for (whole, ty, offset, is_reversed) in [
        (I16, I8, 0, false), (I64, I8, 8, false), (I64, I16, 0, false), (I32, I16, 4, false), (I16, I8, 2, true), (I64, I8, 0, true), (I64, I32, 0, true),
    ] { w.joined(whole, ty, offset, is_reversed) }
    w.module
}
