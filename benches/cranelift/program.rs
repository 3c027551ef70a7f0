//! A random function in a form that both builders can follow: `f(memory, trips)` runs one loop after another
//! on a few variables, and returns their sum.

pub const VARIABLES: usize = 8;
pub const MEMORY_WORDS: usize = 256;
const MAX_LOOP_STEPS: usize = 40;

pub type Function = extern "C" fn(*mut i64, i64) -> i64;

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
}

#[derive(Clone, Copy)]
pub enum Source {
    Variable(usize),
    Constant(i64),
    Counter,
}

/// One operation. Its first number is the variable that it changes or stores.
pub enum Step {
    Compute(usize, Arithmetic, Source),
    /// Adds the word at a byte offset.
    Load(usize, i32),
    Store(usize, i32),
    /// Passes the variable and another to [`host`].
    Call(usize, usize),
    /// If the first variable is less than the second.
    If(usize, usize, Vec<Step>),
}

/// What the function calls.
pub extern "C" fn host(a: i64, b: i64) -> i64 {
    a.rotate_left(7) ^ b
}

fn step(random: &mut fastrand::Rng) -> Step {
    use Arithmetic::*;
    let (own, offset) = (random.usize(..VARIABLES), 8 * random.i32(0..MEMORY_WORDS as i32));
    let other = (own + random.usize(1..VARIABLES)) % VARIABLES;
    let (kind, constant) = (random.u32(..20), random.i64(1..1000));
    let mut one_of = |choices: &[Arithmetic]| choices[random.usize(..choices.len())];
    match kind {
        ..8 => Step::Compute(own, one_of(&[Add, Add, Sub, Xor, Mul]), Source::Variable(other)),
        8..11 => Step::Compute(own, one_of(&[Add, Mul, Xor, Or]), Source::Constant(constant)),
        11 => Step::Compute(own, And, Source::Constant(!constant)),
        12 => Step::Compute(own, one_of(&[Shl, Lshr]), Source::Constant(1 + constant % 5)),
        13 => Step::Compute(own, Add, Source::Counter),
        14..17 => Step::Load(own, offset),
        _ => Step::Store(own, offset),
    }
}

/// The bodies of the loops, with `operations` steps in all. Each has a call and a condition.
pub fn generate(operations: usize) -> Vec<Vec<Step>> {
    let mut random = fastrand::Rng::with_seed(operations as u64);
    let body = |start: usize| {
        let count = MAX_LOOP_STEPS.min(operations - start);
        let mut steps: Vec<Step> = (2..count).map(|_| step(&mut random)).collect();
        let (guarded, own) = (steps.split_off(steps.len() - count / 8), random.usize(1..VARIABLES));
        steps.insert(random.usize(..steps.len()), Step::If(own, random.usize(..own), guarded));
        steps.insert(random.usize(..steps.len()), Step::Call(random.usize(..own), own));
        steps
    };
    (0..operations).step_by(MAX_LOOP_STEPS).map(body).collect()
}
