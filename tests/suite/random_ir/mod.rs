//! Random LLVM IR with no undefined behaviour: every operation on odd integers and vectors, under
//! branches, loops, calls and register pressure. Its `main` prints a hash of each function's results.

mod memory;

use std::fmt::{self, Write};

use memory::SHARED_BYTES;

pub const FUNCTIONS: usize = 24;
pub const INPUT_BYTES: usize = 2048;
pub const BUFFER_BYTES: u64 = 32768;
const WIDTHS: [u32; 24] =
    [1, 8, 8, 16, 16, 32, 32, 32, 32, 64, 64, 64, 64, 3, 7, 12, 24, 33, 48, 65, 128, 128, 200, 256];
const LANES: [u32; 14] = [2, 2, 4, 4, 4, 8, 8, 16, 16, 32, 3, 1, 6, 20];

#[derive(Clone, Copy, PartialEq)]
struct Type {
    bits: u32,
    is_float: bool,
    /// Zero for a scalar.
    lanes: u32,
}

impl Type {
    fn int(self, bits: u32) -> Type {
        Type { bits, is_float: false, ..self }
    }

    fn lane(self) -> Type {
        Type { lanes: 0, ..self }
    }

    fn total_bits(self) -> u32 {
        self.bits * self.lanes.max(1)
    }

    /// As intrinsics spell it.
    fn suffix(self) -> String {
        format!(
            "{}{}{}",
            if self.lanes > 0 { format!("v{}", self.lanes) } else { String::new() },
            if self.is_float { 'f' } else { 'i' },
            self.bits
        )
    }

    fn splat(self, lane: impl fmt::Display) -> String {
        if self.lanes > 0 { format!("splat ({} {lane})", self.lane()) } else { lane.to_string() }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.is_float) {
            (0, false) => write!(formatter, "i{}", self.bits),
            (0, true) => formatter.write_str(if self.bits == 32 { "float" } else { "double" }),
            _ => write!(formatter, "<{} x {}>", self.lanes, self.lane()),
        }
    }
}

const BOOL: Type = Type { bits: 1, is_float: false, lanes: 0 };

#[derive(Default)]
struct Generator {
    state: u64,
    truncates_vectors: bool,
    text: String,
    helpers: String,
    next_name: usize,
    block: usize,
    /// The values that the current place may use.
    values: Vec<(Type, String)>,
    /// A function keeps to a few types, so that its values feed each other.
    palette: Vec<Type>,
    stored: u64,
}

impl Generator {
    fn below(&mut self, bound: u64) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 29).wrapping_mul(0x94d0_49bb_1331_11eb).rotate_left(29) % bound
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    fn new_type(&mut self, with_vectors: bool) -> Type {
        let lanes = if with_vectors && self.below(3) > 0 { self.pick(&LANES) } else { 0 };
        let is_float = self.below(6) == 0;
        let bits = if is_float { self.pick(&[32, 64]) } else { self.pick(&WIDTHS) };
        // llc miscompiles odd widths in these numbers of lanes.
        let bits = if matches!(lanes, 1 | 6 | 20 | 32) { bits.next_power_of_two().max(8) } else { bits };
        Type { bits: if lanes > 4 { bits.min(64) } else { bits }, is_float, lanes }
    }

    fn name(&mut self) -> usize {
        self.next_name += 1;
        self.next_name
    }

    fn line(&mut self, text: String) {
        _ = writeln!(self.text, "  {text}");
    }

    fn emit(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.name());
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn start_block(&mut self, block: usize) {
        self.block = block;
        _ = writeln!(self.text, "b{block}:");
    }

    fn intrinsic(&mut self, name: &str, result: impl fmt::Display, arguments: &[(Type, &str)]) -> String {
        let list: Vec<String> = arguments.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        let declaration = format!(
            "declare {result} @llvm.{name}({})\n",
            arguments.iter().map(|(ty, _)| ty.to_string()).collect::<Vec<_>>().join(", ")
        );
        if !self.helpers.contains(&declaration) {
            self.helpers += &declaration;
        }
        self.emit(format!("call {result} @llvm.{name}({})", list.join(", ")))
    }

    fn scalar_constant(&mut self, ty: Type) -> String {
        if ty.is_float {
            return self.pick(&["0.0", "-0.0", "1.0", "-2.5", "1024.0", "0.125"]).to_owned();
        }
        let (power, random) = (1i128 << self.below(ty.bits.min(126).into()), i128::from(self.below(u64::MAX) as i64));
        let number =
            self.pick(&[0, 1, -1, 2, 3, 7, 10, 255, power, power - 1, -power, random, random % 100, random % 100_000]);
        let unused = 128u32.saturating_sub(ty.bits);
        (number << unused >> unused).to_string()
    }

    fn constant(&mut self, ty: Type) -> String {
        if ty.lanes == 0 || self.below(2) == 0 {
            return ty.splat(self.scalar_constant(ty));
        }
        format!(
            "<{}>",
            (0..ty.lanes).map(|_| format!("{} {}", ty.lane(), self.scalar_constant(ty))).collect::<Vec<_>>().join(", ")
        )
    }

    fn address(&mut self, buffer: &str, offset: u64) -> String {
        self.emit(format!("getelementptr i8, ptr {buffer}, i64 {offset}"))
    }

    fn load(&mut self, ty: Type) -> String {
        // Reading back what was stored, at other types, exercises the memory combines.
        let (buffer, range) = self.pick(&[("%in", 512), ("%in", 512), ("%out", 64)]);
        let offset = self.below(range);
        let (address, whole) =
            (self.address(buffer, offset), ty.int(if ty.is_float { 16 } else { ty.bits.next_multiple_of(8) }));
        let loaded = self.emit(format!("load {whole}, ptr {address}, align 1"));
        self.convert(whole, loaded, ty)
    }

    fn variable(&mut self, ty: Type) -> String {
        let known: Vec<String> =
            self.values.iter().filter(|(other, _)| *other == ty).map(|(_, value)| value.clone()).collect();
        match self.below(8) {
            choice if choice == 0 || known.is_empty() => self.load(ty),
            1..4 => known[known.len() - 1].clone(),
            _ => self.pick(&known),
        }
    }

    fn operand(&mut self, ty: Type) -> String {
        if self.below(3) == 0 { self.constant(ty) } else { self.variable(ty) }
    }

    /// Between any two types of one shape.
    fn convert(&mut self, from: Type, value: String, to: Type) -> String {
        let operation = match (from.is_float, to.is_float) {
            _ if from == to => return value,
            (true, false) if from.lanes > 0 && !self.truncates_vectors => {
                let bits = self.emit(format!("fcmp olt {from} {value}, zeroinitializer"));
                return self.convert(from.int(1), bits, to);
            }
            (true, false) if to.bits > 128 || self.below(2) == 0 => {
                let (sign, magnitude) = (
                    self.pick(&['s', 'u']),
                    self.intrinsic(&format!("fabs.{}", from.suffix()), from, &[(from, &value)]),
                );
                let limit = 2f64
                    .powi((to.bits - u32::from(sign == 's')).min(if from.bits == 32 { 127 } else { 1023 }) as i32)
                    .to_bits();
                let fits = self.emit(format!("fcmp olt {from} {magnitude}, {}", from.splat(format!("{limit:#018x}"))));
                let safe = self.emit(format!(
                    "select {} {fits}, {from} {}, {from} zeroinitializer",
                    from.int(1),
                    if sign == 's' { value } else { magnitude }
                ));
                return self.emit(format!("fpto{sign}i {from} {safe} to {to}"));
            }
            (true, false) => {
                let sign = self.pick(&['s', 'u']);
                return self.intrinsic(
                    &format!("fpto{sign}i.sat.{}.{}", to.suffix(), from.suffix()),
                    to,
                    &[(from, &value)],
                );
            }
            // Where such a number is too large for a float, llc misses the overflow.
            (false, true) if from.bits > 128 && to.bits == 32 => {
                let double = self.convert(from, value, Type { bits: 64, ..to });
                return self.convert(Type { bits: 64, ..to }, double, to);
            }
            (false, true) => self.pick(&["sitofp", "uitofp"]),
            (true, true) => ["fptrunc", "fpext"][usize::from(to.bits > from.bits)],
            _ if to.bits < from.bits => "trunc",
            _ => self.pick(&["zext", "sext"]),
        };
        self.emit(format!("{operation} {from} {value} to {to}"))
    }

    fn condition(&mut self, lanes: u32) -> String {
        let mut ty = Type { lanes, ..self.pick(&self.palette.clone()) };
        ty = if lanes > 4 && ty.bits > 64 { ty.int(32) } else { ty };
        let (a, b) = (self.variable(ty), self.operand(ty));
        let floats = [
            "fcmp oeq", "fcmp ogt", "fcmp oge", "fcmp olt", "fcmp ole", "fcmp one", "fcmp ord", "fcmp uno", "fcmp ueq",
            "fcmp ugt", "fcmp uge", "fcmp ult", "fcmp ule", "fcmp une",
        ];
        let integers = [
            "icmp eq", "icmp ne", "icmp ult", "icmp ule", "icmp ugt", "icmp uge", "icmp slt", "icmp sle", "icmp sgt",
            "icmp sge",
        ];
        let compare = self.pick(if ty.is_float { &floats } else { &integers[..] });
        let result = self.emit(format!("{compare} {ty} {a}, {b}"));
        if self.below(4) > 0 {
            return result;
        }
        let (logic, other) = (self.pick(&["and", "or", "xor"]), self.condition(lanes));
        self.emit(format!("{logic} {} {result}, {other}", ty.int(1)))
    }

    fn integer_operation(&mut self, ty: Type) -> String {
        let (a, b, suffix) = (self.variable(ty), self.operand(ty), ty.suffix());
        match self.below(12) {
            0..4 => {
                let operation = self.pick(&["add", "sub", "mul", "and", "or", "xor"]);
                self.emit(format!("{operation} {ty} {a}, {b}"))
            }
            4 | 5 => {
                let (operation, fixed) = (self.pick(&["shl", "lshr", "ashr"]), ty.splat(self.below(ty.bits.into())));
                let amount = if self.below(2) == 0 || ty.bits == 1 {
                    fixed
                } else {
                    self.emit(format!("urem {ty} {b}, {}", ty.splat(ty.bits)))
                };
                self.emit(format!("{operation} {ty} {a}, {amount}"))
            }
            6 if ty.bits > 2 => {
                let literal = Some(self.scalar_constant(ty))
                    .filter(|number| !matches!(number.as_str(), "0" | "-1") && self.below(3) > 0);
                let divisor = literal.map(|number| ty.splat(number)).unwrap_or_else(|| {
                    let even = self.emit(format!("and {ty} {b}, {}", ty.splat(-3)));
                    self.emit(format!("or {ty} {even}, {}", ty.splat(1)))
                });
                let operation = self.pick(&["udiv", "sdiv", "urem", "srem"]);
                self.emit(format!("{operation} {ty} {a}, {divisor}"))
            }
            7 => {
                let name = self.pick(&["smin", "smax", "umin", "umax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat"]);
                self.intrinsic(&format!("{name}.{suffix}"), ty, &[(ty, &a), (ty, &b)])
            }
            8 => match self.pick(&[
                "abs",
                "ctlz",
                "cttz",
                "ctpop",
                "bitreverse",
                if ty.bits.is_multiple_of(16) { "bswap" } else { "ctpop" },
            ]) {
                name @ ("abs" | "ctlz" | "cttz") => {
                    self.intrinsic(&format!("{name}.{suffix}"), ty, &[(ty, &a), (BOOL, "false")])
                }
                name => self.intrinsic(&format!("{name}.{suffix}"), ty, &[(ty, &a)]),
            },
            // llc cannot take the amount modulo such a width.
            9 if ty.bits <= 128 || ty.bits.is_power_of_two() => {
                let (name, other) =
                    (self.pick(&["fshl", "fshr"]), if self.below(2) == 0 { a.clone() } else { self.variable(ty) });
                self.intrinsic(&format!("{name}.{suffix}"), ty, &[(ty, &a), (ty, &other), (ty, &b)])
            }
            _ => {
                let (name, pair) =
                    (self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]), format!("{{{ty}, {}}}", ty.int(1)));
                let both = self.intrinsic(&format!("{name}.with.overflow.{suffix}"), &pair, &[(ty, &a), (ty, &b)]);
                let [value, overflows] = [0, 1].map(|index| self.emit(format!("extractvalue {pair} {both}, {index}")));
                self.emit(format!("select {} {overflows}, {ty} {b}, {ty} {value}", ty.int(1)))
            }
        }
    }

    /// An operation that may give poison, and a `select` that takes it only where it does not.
    fn unchosen_poison(&mut self, ty: Type) -> String {
        let (a, b, other, tests) = (self.variable(ty), self.variable(ty), self.operand(ty), ty.int(1));
        let (operation, spoilers) = match self.below(3) {
            0 => (
                format!("{} {ty} {a}, {b}", self.pick(&["shl", "lshr", "ashr"])),
                format!("udiv {ty} {b}, {}", ty.splat(ty.bits)),
            ),
            1 => (format!("or disjoint {ty} {a}, {b}"), format!("and {ty} {a}, {b}")),
            _ => (
                format!("{} exact {ty} {a}, {}", self.pick(&["lshr", "ashr"]), ty.splat(1)),
                format!("and {ty} {a}, {}", ty.splat(1)),
            ),
        };
        let [risky, spoilers] = [operation, spoilers].map(|instruction| self.emit(instruction));
        let is_defined = self.emit(format!("icmp eq {ty} {spoilers}, zeroinitializer"));
        let is_odd = self.emit(format!("trunc {ty} {risky} to {tests}"));
        let both = self.emit(format!("select {tests} {is_defined}, {tests} {is_odd}, {tests} zeroinitializer"));
        self.emit(format!("select {tests} {both}, {ty} {risky}, {ty} {other}"))
    }

    /// A NaN's bits are not defined, so none is ever kept.
    fn without_nan(&mut self, ty: Type, value: &str) -> String {
        let is_nan = self.emit(format!("fcmp uno {ty} {value}, {value}"));
        self.emit(format!("select {} {is_nan}, {ty} {}, {ty} {value}", ty.int(1), ty.splat("3.0")))
    }

    fn float_operation(&mut self, ty: Type) -> String {
        let (a, b, suffix) = (self.variable(ty), self.operand(ty), ty.suffix());
        let result = match self.pick(&[
            "fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fabs", "sqrt", "floor", "ceil", "trunc", "rint",
            "copysign", "minimum", "maximum",
        ]) {
            "fneg" => self.emit(format!("fneg {ty} {a}")),
            name @ ("copysign" | "minimum" | "maximum") => {
                self.intrinsic(&format!("{name}.{suffix}"), ty, &[(ty, &a), (ty, &b)])
            }
            name @ ("fadd" | "fsub" | "fmul" | "fdiv" | "frem") => self.emit(format!("{name} {ty} {a}, {b}")),
            name => self.intrinsic(&format!("{name}.{suffix}"), ty, &[(ty, &a)]),
        };
        if self.below(4) == 0 {
            let compare = self.pick(&["ult", "olt", "une", "oeq", "ueq", "one"]);
            let holds = self.emit(format!("fcmp {compare} {ty} {result}, {b}"));
            self.values.push((ty.int(1), holds));
        }
        self.without_nan(ty, &result)
    }

    fn lane_index(&mut self, ty: Type) -> String {
        if self.below(3) > 0 {
            return self.below(ty.lanes.into()).to_string();
        }
        let any = self.variable(BOOL.int(32));
        self.emit(format!("urem i32 {any}, {}", ty.lanes))
    }

    fn lane_operation(&mut self, ty: Type) -> String {
        let source = Type {
            lanes: self.pick(&if ty.bits > 64 {
                [2, 2, 3, ty.lanes.max(1)]
            } else {
                [ty.lanes.max(2), ty.lanes.max(4), if ty.bits.is_power_of_two() && ty.lanes <= 16 { 16 } else { 8 }, 3]
            }),
            ..ty
        };
        let (a, b) = (self.variable(source), self.operand(source));
        if ty.lanes == 0 && !ty.is_float && self.below(2) == 0 {
            let name = self.pick(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
            return self.intrinsic(&format!("vector.reduce.{name}.{}", source.suffix()), ty, &[(source, &a)]);
        }
        if ty.lanes == 0 {
            let index = self.lane_index(source);
            return self.emit(format!("extractelement {source} {a}, i32 {index}"));
        }
        if self.below(3) == 0 {
            let (vector, lane, index) = (self.operand(ty), self.operand(ty.lane()), self.lane_index(ty));
            return self.emit(format!("insertelement {ty} {vector}, {} {lane}, i32 {index}", ty.lane()));
        }
        let (count, start, style) = (u64::from(source.lanes), self.below(source.lanes.into()), self.below(10));
        let lanes = (0..u64::from(ty.lanes)).map(|lane| {
            [
                start + lane,
                lane / 2 + lane % 2 * count,
                2 * lane,
                2 * lane + 1,
                (count + lane) / 2 + lane % 2 * count,
                u64::from(ty.lanes) - 1 - lane,
                start,
                lane + self.below(2) * count,
                self.below(count),
                self.below(64),
            ][style as usize]
                % (2 * count)
        });
        let mask: Vec<String> = lanes.map(|lane| format!("i32 {lane}")).collect();
        self.emit(format!("shufflevector {source} {a}, {source} {b}, {} <{}>", ty.int(32), mask.join(", ")))
    }

    fn bit_cast(&mut self, ty: Type) -> String {
        let lanes = self.pick(&[0, 2, 4, 8, 16]);
        let lanes = if lanes > 0 && ty.total_bits().is_multiple_of(lanes) { lanes } else { 0 };
        let lanes = if ty.total_bits() <= 64 && self.below(3) == 0 { ty.total_bits() } else { lanes };
        let from = Type { bits: ty.total_bits() / lanes.max(1), is_float: false, lanes };
        let value = self.variable(from);
        let cast = self.emit(format!("bitcast {from} {value} to {ty}"));
        if ty.is_float { self.without_nan(ty, &cast) } else { cast }
    }

    /// Passes values through a new function that returns one of them.
    fn call(&mut self, ty: Type) -> String {
        let mut types: Vec<Type> = (0..self.below(9)).map(|_| self.pick(&self.palette.clone())).collect();
        let (chosen, name) = (self.below(types.len() as u64 + 1) as usize, self.name());
        types.insert(chosen, ty);
        let parameters: Vec<String> = types.iter().enumerate().map(|(index, ty)| format!("{ty} %p{index}")).collect();
        _ = writeln!(
            self.helpers,
            "define internal {ty} @h{name}({}) noinline {{\n  ret {ty} %p{chosen}\n}}",
            parameters.join(", ")
        );
        let arguments: Vec<String> = types.iter().map(|&ty| format!("{ty} {}", self.operand(ty))).collect();
        self.emit(format!("call {ty} @h{name}({})", arguments.join(", ")))
    }

    fn store(&mut self, ty: Type, value: String, offset: u64) {
        let whole = if ty.is_float { ty } else { ty.int(ty.bits.next_multiple_of(8)) };
        let (value, address) = (self.convert(ty, value, whole), self.address("%out", offset));
        self.line(format!("store {whole} {value}, ptr {address}, align 1"));
    }

    fn keep(&mut self, (ty, value): (Type, String)) {
        let offset = SHARED_BYTES + self.stored % (BUFFER_BYTES - 2 * SHARED_BYTES);
        self.stored += u64::from(ty.bits.div_ceil(8) * ty.lanes.max(1));
        self.store(ty, value, offset);
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.pick(&self.palette.clone());
        let value = match self.below(27) {
            0 if depth > 0 => return self.branches(depth),
            1 if depth > 0 => return self.counted_loop(depth),
            2 | 12 => return self.memory_statement(),
            13 | 14 if ty.lanes > 0 => return self.masked_access(ty.lanes),
            3 | 4 => {
                let from = Type { lanes: ty.lanes, ..self.pick(&self.palette.clone()) };
                let from = if from.lanes > 4 && from.bits > 64 { from.int(16) } else { from };
                let value = self.variable(from);
                self.convert(from, value, ty)
            }
            5 | 6 => {
                let lanes = self.pick(&[0, ty.lanes, ty.lanes]);
                let (condition, a, b) = (self.condition(lanes), self.operand(ty), self.operand(ty));
                self.emit(format!("select {} {condition}, {ty} {a}, {ty} {b}", Type { lanes, ..BOOL }))
            }
            7 => {
                let condition = self.condition(ty.lanes);
                self.convert(ty.int(1), condition, ty)
            }
            8 | 9 if self.palette.iter().any(|ty| ty.lanes > 0) => self.lane_operation(ty),
            10 if ty.total_bits() <= 512 => self.bit_cast(ty),
            11 => self.call(ty),
            15 if !ty.is_float && ty.bits > 2 => self.unchosen_poison(ty),
            _ if ty.is_float => self.float_operation(ty),
            _ => self.integer_operation(ty),
        };
        self.values.push((ty, value.clone()));
        if self.below(3) == 0 {
            self.keep((ty, value));
        }
    }

    /// Some statements whose values are forgotten afterwards, and one value for each of `types`.
    fn scope(&mut self, depth: u32, types: &[Type]) -> Vec<String> {
        let known = self.values.len();
        (0..self.below(8)).for_each(|_| self.statement(depth - 1));
        let results = types.iter().map(|&ty| self.operand(ty)).collect();
        self.values.truncate(known);
        results
    }

    fn phi_types(&mut self) -> Vec<Type> {
        (0..1 + self.below(12)).map(|_| self.pick(&self.palette.clone())).collect()
    }

    /// An `if` or a `switch` whose last way goes straight to the join.
    fn branches(&mut self, depth: u32) {
        let (types, join) = (self.phi_types(), self.name());
        let (arms, direct) =
            ((0..self.pick(&[1, 1, 2, 5])).map(|_| self.name()).collect::<Vec<_>>(), self.scope(1, &types));
        if let [only] = arms[..] {
            let condition = self.condition(0);
            self.line(format!("br i1 {condition}, label %b{only}, label %b{join}"));
        } else {
            let (any, base, stride) =
                (self.variable(BOOL.int(8)), self.below(40) as i64 - 20, self.pick(&[1, 1, 3, 9]));
            let narrowed = self.emit(format!("srem i8 {any}, 23"));
            let cases: String = (0..2 + self.below(10) as i64)
                .map(|case| format!(" i8 {}, label %b{}", base + case * stride, self.pick(&arms)))
                .collect();
            self.line(format!("switch i8 {narrowed}, label %b{join} [{cases} ]"));
        }
        let mut incoming = vec![(self.block, direct)];
        for arm in arms {
            self.start_block(arm);
            let results = self.scope(depth, &types);
            incoming.push((self.block, results));
            self.line(format!("br label %b{join}"));
        }
        self.start_block(join);
        for (index, ty) in types.into_iter().enumerate() {
            let list: Vec<String> =
                incoming.iter().map(|(block, values)| format!("[{}, %b{block}]", values[index])).collect();
            let phi = self.emit(format!("phi {ty} {}", list.join(", ")));
            self.values.push((ty, phi));
        }
    }

    fn counted_loop(&mut self, depth: u32) {
        let (types, header, exit) = (self.phi_types(), self.name(), self.name());
        let initial = self.scope(1, &types);
        self.line(format!("br label %b{header}"));
        let (before, outer_text) = (self.block, std::mem::take(&mut self.text));
        self.block = header;
        self.values.extend(types.iter().enumerate().map(|(index, &ty)| (ty, format!("%l{header}.{index}"))));
        let next = self.scope(depth, &types);
        let count = self.emit(format!("add i32 %l{header}, 1"));
        let again = self.emit(format!("icmp ult i32 {count}, 3"));
        self.line(format!("br i1 {again}, label %b{header}, label %b{exit}"));
        let (latch, body) = (self.block, std::mem::replace(&mut self.text, outer_text));
        self.start_block(header);
        self.line(format!("%l{header} = phi i32 [0, %b{before}], [{count}, %b{latch}]"));
        for (index, ty) in types.iter().enumerate() {
            self.line(format!(
                "%l{header}.{index} = phi {ty} [{}, %b{before}], [{}, %b{latch}]",
                initial[index], next[index]
            ));
        }
        self.text += &body;
        self.start_block(exit);
    }

    fn function(&mut self, number: usize) {
        let with_vectors = self.below(2) == 0;
        self.palette = (0..1 + self.below(4)).map(|_| self.new_type(with_vectors)).collect();
        _ = writeln!(self.text, "define void @f{number}(ptr noalias %in, ptr %out) noinline {{");
        self.start_block(0);
        (0..30).for_each(|_| self.statement(2));
        for value in std::mem::take(&mut self.values) {
            if self.below(2) == 0 {
                self.keep(value);
            }
        }
        self.text += "  ret void\n}\n";
    }
}

/// A module of functions `f0`, `f1`, ..., and the table of them that [`DRIVER`] runs.
/// Vectors of floats are converted to integers only if `truncates_vectors`.
pub fn module(seed: u64, truncates_vectors: bool) -> String {
    functions(seed, FUNCTIONS, truncates_vectors)
}

/// Bytes of which many make edge values.
pub fn input(seed: u64) -> Vec<u8> {
    let mut generator = Generator { state: seed, ..Generator::default() };
    let byte = |_| {
        let any = generator.below(256) as u8;
        generator.pick(&[any, any, any, 0, 0, 0xff, 0x80, 1][seed as usize % 2 * 2..])
    };
    (0..INPUT_BYTES).map(byte).collect()
}

pub fn functions(seed: u64, count: usize, truncates_vectors: bool) -> String {
    let mut generator = Generator { state: seed << 32, truncates_vectors, ..Generator::default() };
    (0..count).for_each(|number| generator.function(number));
    let table: String = (0..count).map(|number| format!("ptr @f{number}, ")).collect();
    let constants: Vec<String> = (0..128).map(|_| format!("i32 {}", generator.scalar_constant(BOOL.int(32)))).collect();
    generator.helpers += &format!("@table = internal constant [128 x i32] [{}], align 16\n", constants.join(", "));
    format!("{}{}@functions = constant [{} x ptr] [{table}ptr null]\n", generator.text, generator.helpers, count + 1)
}

/// Calls each function on random bytes, and on bytes that make edge values, and prints a hash of what it stores.
pub const DRIVER: &str = r#"
#include <stdio.h>
#include <string.h>
extern void (*const functions[])(unsigned char *, unsigned char *);
int main(void) {
  static _Alignas(16) unsigned char in[2048], out[32768];
  static const unsigned char edges[] = {0, 0, 0, 0xff, 0xff, 0x80, 0x7f, 1};
  for (int f = 0; functions[f]; f++) {
    unsigned long state = 1, hash = 0;
    for (int round = 0; round < 12; round++) {
      for (int i = 0; i < sizeof in; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        in[i] = round % 3 == 0 ? state >> 56 : round % 3 == 1 || i == 0 || state >> 62 == 0 ? edges[state >> 40 & 7] : in[i - 1];
      }
      memset(out, round, sizeof out);
      functions[f](in, out);
      for (int i = 0; i < sizeof out; i++) hash = hash * 1099511628211u + out[i];
    }
    printf("f%d %016lx\n", f, hash);
  }
}
"#;
