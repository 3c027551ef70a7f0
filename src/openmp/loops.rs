//! Loops whose iterations a team shares out.
//!
//! The runtime sees only the iterations' numbers, from zero to the last, as unsigned 64-bit integers. So neither the width, the
//! sign nor the step of a counter can overflow anything. Each thread takes one chunk of numbers after another from a
//! [`Source`], and the inner loop over a chunk has just the user's counter.

use super::nesting;
use super::parallel::{Parallel, parallel};
use super::reduction::{Reduction, reduce};
use super::runtime::{self, Purpose, Site, clause, int, integer_clause, word};
use super::synchronize::Wait;
use crate::{Block, CType, Error, FunctionBuilder, IntCond, Opcode, Operand, Result, Value, ValueType, Variable};

const WORD: ValueType = ValueType::I64;

/// The values of a loop's counter. Its type, of at most 64 bits, is that of the operands, or else `i64`.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    start: Operand,
    end: Operand,
    step: Operand,
    is_unsigned: bool,
    is_inclusive: bool,
}

/// How iterations are given to threads.
#[derive(Clone, Copy, Debug, Default)]
pub enum Schedule {
    /// Each thread gets one run of them.
    #[default]
    Static,
    /// The threads get chunks of this size in turn.
    StaticChunked(Operand),
    /// A thread that is free takes a chunk of this size.
    Dynamic(Operand),
    /// Likewise, but the chunks start large and shrink to this size.
    Guided(Operand),
    /// As `OMP_SCHEDULE` or `omp_set_schedule` says.
    Runtime,
}

/// A loop for [`workshare`], with its clauses.
#[derive(Clone, Debug)]
pub struct Loop {
    ranges: Vec<Range>,
    schedule: Schedule,
    is_ordered: bool,
    wait: Wait,
}

impl Range {
    /// From `start` up to just before `end`, as signed numbers.
    pub fn new(start: impl Into<Operand>, end: impl Into<Operand>) -> Self {
        Self { start: start.into(), end: end.into(), step: 1.into(), is_unsigned: false, is_inclusive: false }
    }

    /// A signed step. With a negative one the counter goes down towards `end`, and with zero there are no iterations.
    pub fn step(self, step: impl Into<Operand>) -> Self {
        Self { step: step.into(), ..self }
    }

    /// Compares `start` and `end` as unsigned numbers.
    pub fn unsigned(self) -> Self {
        Self { is_unsigned: true, ..self }
    }

    /// Lets the counter reach `end`.
    pub fn inclusive(self) -> Self {
        Self { is_inclusive: true, ..self }
    }

    fn count(self, f: &mut FunctionBuilder<'_>) -> Result<Counted> {
        let ty = self.start.ty().or(self.end.ty()).or(self.step.ty()).unwrap_or(WORD);
        if !ty.is_int() || ty.is_vector() || ty.bits() > 64 {
            return Err(Error::new(format!("`workshare` needs a counter of at most 64 bits, but got {ty}")));
        }
        let [start, end, step] = [self.start, self.end, self.step].map(|each| clause(f, "workshare", each, ty));
        let (start, end, step) = (start?, end?, step?);
        let (descends, moves) = (f.icmp(IntCond::Slt, step, 0)?, f.icmp(IntCond::Ne, step, 0)?);
        let (low, high) = (f.select(descends, end, start)?, f.select(descends, start, end)?);
        let order = match (self.is_unsigned, self.is_inclusive) {
            (false, false) => IntCond::Slt,
            (false, true) => IntCond::Sle,
            (true, false) => IntCond::Ult,
            (true, true) => IntCond::Ule,
        };
        let has_trips = f.icmp(order, low, high).and_then(|is_in_order| f.and(is_in_order, moves))?;
        let distance = f.sub(high, low).and_then(|distance| f.sub(distance, !self.is_inclusive))?;
        let stride = f.sub(0, step).and_then(|back| f.select(descends, back, step)).and_then(|size| f.umax(size, 1))?;
        let last = f.udiv(distance, stride).and_then(|last| f.zext(last, WORD))?;
        Ok(Counted { start, step, has_trips, trips: f.add(last, 1)? })
    }
}

struct Counted {
    start: Value,
    step: Value,
    has_trips: Value,
    /// It means nothing if there are none.
    trips: Value,
}

impl Counted {
    fn counter(&self, f: &mut FunctionBuilder<'_>, number: Value) -> Result<Value> {
        let distance = f.trunc(number, self.start.ty()).and_then(|number| f.mul(number, self.step))?;
        f.add(self.start, distance)
    }
}

impl Loop {
    /// A loop over `range`, with a static schedule and a barrier at its end.
    pub fn new(range: Range) -> Self {
        Self { ranges: vec![range], schedule: Schedule::Static, is_ordered: false, wait: Wait::Barrier }
    }

    /// Adds an inner loop, whose bounds are those that it has now. The iterations of all the loops are shared out as one.
    pub fn collapse(mut self, inner: Range) -> Self {
        self.ranges.push(inner);
        self
    }

    /// Chooses the schedule.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Lets the body use [`ordered`](super::ordered).
    pub fn ordered(self) -> Self {
        Self { is_ordered: true, ..self }
    }

    /// Leaves out the barrier.
    pub fn nowait(self) -> Self {
        Self { wait: Wait::Nowait, ..self }
    }

    /// The runtime's number for the schedule, and the size of a chunk.
    fn runtime_schedule(&self) -> (i32, Operand) {
        const ORDERED: i32 = 32;
        const NONMONOTONIC: i32 = 1 << 30;
        let (kind, chunk) = match self.schedule {
            Schedule::StaticChunked(chunk) => (33, chunk),
            Schedule::Static => (34, 1.into()),
            Schedule::Dynamic(chunk) => (35, chunk),
            Schedule::Guided(chunk) => (36, chunk),
            Schedule::Runtime => (37, 1.into()),
        };
        let modifier = if self.is_ordered { ORDERED } else { NONMONOTONIC * i32::from(!self.is_precomputed()) };
        (kind + modifier, chunk)
    }

    /// Whether a thread can work out all its chunks from the first.
    fn is_precomputed(&self) -> bool {
        !self.is_ordered && matches!(self.schedule, Schedule::Static | Schedule::StaticChunked(_))
    }
}

/// Where a thread gets its chunks.
struct Source {
    site: Site,
    last: Value,
    /// The addresses to which the runtime writes: whether this is the last chunk, its two ends, and the stride.
    answers: [Value; 4],
    kind: SourceKind,
}

enum SourceKind {
    Precomputed {
        next: Variable,
        span: Value,
        stride: Value,
    },
    /// The runtime has functions for each width, and those for 32 bits take no lock to steal a chunk.
    Dispatched {
        is_narrow: Value,
    },
}

impl Source {
    fn open(f: &mut FunctionBuilder<'_>, clauses: &Loop, trips: Value) -> Result<Self> {
        let (site, last, zero, one) = (Site::new(f, Purpose::Loop)?, f.sub(trips, 1)?, word(f, 0)?, word(f, 1)?);
        let [is_last, low, high, stride] = [zero, zero, last, one].map(|initial| runtime::record(f, &[initial]));
        let answers @ [is_last, low, high, stride] = [is_last?, low?, high?, stride?];
        let (schedule, chunk) = clauses.runtime_schedule();
        let chunk = integer_clause(f, "schedule", chunk, WORD).and_then(|chunk| f.smax(chunk, 1))?;
        let (schedule, chunk) = (int(f, schedule)?, f.umin(chunk, trips)?);
        if clauses.is_precomputed() {
            site.call(f, "__kmpc_for_static_init_8u", &[schedule, is_last, low, high, stride, one, chunk])?;
            let (low, high, stride) = (f.load(WORD, low)?, f.load(WORD, high)?, f.load(WORD, stride)?);
            let kind = SourceKind::Precomputed { next: f.variable(WORD, low)?, span: f.sub(high, low)?, stride };
            return Ok(Self { site, last, answers, kind });
        }
        // That leaves room for the runtime's sums. It then writes only the low halves of the answers.
        let kind = SourceKind::Dispatched { is_narrow: f.icmp(IntCond::Ult, trips, 1 << 29)? };
        let source = Self { site, last, answers, kind };
        source.dispatch(f, "init", &[schedule, zero, last, one, chunk], CType::VOID)?;
        Ok(source)
    }

    fn dispatch(
        &self,
        f: &mut FunctionBuilder<'_>,
        name: &str,
        rest: &[Value],
        result: CType,
    ) -> Result<Option<Value>> {
        let SourceKind::Dispatched { is_narrow } = self.kind else { return Ok(None) };
        let arguments = self.site.with(rest);
        let signature = runtime::signature_of(&arguments, result);
        let [narrow, wide] =
            [4, 8].map(|bytes| runtime::import(f, &format!("__kmpc_dispatch_{name}_{bytes}u"), &signature));
        let function = f.select(is_narrow, narrow?, wide?)?;
        f.call_indirect(function, &signature, &arguments)
    }

    /// Gives the first and last number of the next chunk, or else goes to `done`.
    fn next(&self, f: &mut FunctionBuilder<'_>, done: Block) -> Result<[Value; 2]> {
        let more = f.block();
        if let SourceKind::Precomputed { next, span, stride } = self.kind {
            let (low, has_more) = (f.get(next)?, f.icmp(IntCond::Ule, next, self.last)?);
            f.branch(has_more, more, done).and_then(|()| f.switch_to(more))?;
            f.operation(Opcode::UaddSat, &[low.into(), stride.into()]).and_then(|following| f.set(next, following))?;
            return Ok([low, f.add(low, span).and_then(|high| f.umin(high, self.last))?]);
        }
        let answer = self.dispatch(f, "next", &self.answers, CType::I32)?.map_or(0.into(), Operand::from);
        f.icmp(IntCond::Ne, answer, 0).and_then(|has_more| f.branch(has_more, more, done))?;
        f.switch_to(more)?;
        Ok([f.load(WORD, self.answers[1])?, f.load(WORD, self.answers[2])?])
    }

    fn close(&self, f: &mut FunctionBuilder<'_>) -> Result<()> {
        match self.kind {
            SourceKind::Precomputed { .. } => self.site.call(f, "__kmpc_for_static_fini", &[]),
            SourceKind::Dispatched { .. } => Ok(()),
        }
    }
}

/// Runs the iterations from `low` to `high`. The counters of collapsed loops are the digits of an iteration's number.
fn run_chunk(
    f: &mut FunctionBuilder<'_>,
    ranges: &[Counted],
    [low, high]: [Value; 2],
    after: Block,
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]) -> Result<()>,
) -> Result<()> {
    let (past, inside) = (f.add(high, 1)?, f.block());
    let (first, step, past) = match ranges {
        [only] => (only.counter(f, low)?, only.step, only.counter(f, past)?),
        _ => (low, word(f, 1)?, past),
    };
    let position = f.variable(first.ty(), first)?;
    f.fall_into(inside)?;
    let current = f.get(position)?;
    let mut counters = vec![current; ranges.len()];
    if let [outer, inner @ ..] = ranges
        && !inner.is_empty()
    {
        let mut rest = current;
        for (counter, range) in counters[1..].iter_mut().zip(inner).rev() {
            *counter = f.urem(rest, range.trips).and_then(|digit| range.counter(f, digit))?;
            rest = f.udiv(rest, range.trips)?;
        }
        counters[0] = outer.counter(f, rest)?;
    }
    body(f, &counters)?;
    let next = f.add(current, step)?;
    f.set(position, next)?;
    f.icmp(IntCond::Ne, next, past).and_then(|goes_on| f.branch(goes_on, inside, after))
}

fn share_out(
    f: &mut FunctionBuilder<'_>,
    region: &str,
    clauses: &Loop,
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]) -> Result<()>,
) -> Result<()> {
    nesting::check_whole_team(f, region)?;
    let ranges = clauses.ranges.iter().map(|range| range.count(f)).collect::<Result<Vec<_>>>()?;
    let (mut has_trips, mut trips) = (ranges[0].has_trips, ranges[0].trips);
    for inner in &ranges[1..] {
        (has_trips, trips) = (f.and(has_trips, inner.has_trips)?, f.mul(trips, inner.trips)?);
    }
    f.if_then(has_trips, |f| {
        let (source, head, done) = (Source::open(f, clauses, trips)?, f.block(), f.block());
        f.fall_into(head)?;
        let chunk = source.next(f, done)?;
        run_chunk(f, &ranges, chunk, head, |f, counters| {
            f.region(region, |f| body(f, counters))?;
            if clauses.is_ordered {
                source.dispatch(f, "fini", &[], CType::VOID)?;
            }
            Ok(())
        })?;
        f.switch_to(done).and_then(|()| source.close(f))
    })?;
    clauses.wait.build(f)
}

/// OpenMP's `for`: the team runs each iteration once. The body gets the counters, outermost first.
pub fn workshare(
    f: &mut FunctionBuilder<'_>,
    clauses: &Loop,
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]) -> Result<()>,
) -> Result<()> {
    share_out(f, if clauses.is_ordered { nesting::ORDERED_LOOP } else { nesting::LOOP }, clauses, body)
}

/// A [`workshare`] in a [`reduce`] in a [`parallel`] without clauses. The body gets the counters and the partial results.
pub fn parallel_for(
    f: &mut FunctionBuilder<'_>,
    clauses: &Loop,
    reductions: &[Reduction<'_>],
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value], &[Variable]) -> Result<()>,
) -> Result<()> {
    parallel(f, &Parallel::new(), |f, _| {
        reduce(f, reductions, Wait::Nowait, |f, partials| {
            workshare(f, &clauses.clone().nowait(), |f, counters| body(f, counters, partials))
        })
    })
}

/// The team runs each of `count` sections once. `section` is called to build each, with its number.
pub fn sections(
    f: &mut FunctionBuilder<'_>,
    count: u32,
    wait: Wait,
    mut section: impl FnMut(&mut FunctionBuilder<'_>, u32) -> Result<()>,
) -> Result<()> {
    share_out(f, "sections", &Loop { wait, ..Loop::new(Range::new(0, count)) }, |f, counters| {
        let (cases, after): (Vec<_>, _) = ((0..count).map(|number| (number.into(), f.block())).collect(), f.block());
        f.switch(counters[0], &cases, after)?;
        for (number, (_, block)) in (0..count).zip(cases) {
            f.switch_to(block)?;
            f.region("sections", |f| section(f, number))?;
            f.jump(after)?;
        }
        f.switch_to(after)
    })
}
