use seldag::openmp::*;

use crate::*;

/// What iteration `index` contributes.
fn term(operator: Operator, index: i64) -> i64 {
    match operator {
        Operator::Mul => 1 + i64::from(index % 8 == 0),
        Operator::And => !(1 << (index % 5)),
        Operator::Max => -3 - index,
        Operator::LogicalOr => i64::from(index == 39) * 4,
        Operator::UnsignedMin | Operator::UnsignedMax => index - 7,
        _ => index * 7 % 41 + 2,
    }
}

#[test]
fn built_in_operators() {
    use Operator::*;
    type Apply = fn(i64, i64) -> i64;
    let cases: [(Operator, i64, Apply); 11] = [
        (Add, 5, |a, b| a + b),
        (Mul, 3, |a, b| a * b),
        (Min, 50, i64::min),
        (Max, -50, i64::max),
        (LogicalAnd, 9, |a, b| (a != 0 && b != 0).into()),
        (LogicalOr, 0, |a, b| (a != 0 || b != 0).into()),
        (UnsignedMin, -1, |a, b| (a as u64).min(b as u64) as i64),
        (UnsignedMax, 0, |a, b| (a as u64).max(b as u64) as i64),
        (And, -1, |a, b| a & b),
        (Or, 64, |a, b| a | b),
        (Xor, 1, |a, b| a ^ b),
    ];
    for ty in [ValueType::I16, ValueType::I32, I64, ValueType::int(128), ValueType::F32, ValueType::F64] {
        let cases = &cases[..if ty.is_float() { 6 } else { cases.len() }];
        let narrow = |f: Builder, word: Value| match ty.bits() {
            _ if ty.is_float() => f.sitofp(word, ty),
            128 => f.sext(word, ty),
            _ => f.trunc(word, ty),
        };
        for (index, &(operator, start, apply)) in cases.iter().enumerate() {
            let wait = [Wait::Barrier, Wait::Nowait][index % 2];
            let program = Program::new(|f, cells, threads| {
                let total = f.stack_slot(&CType::scalar(ty))?;
                f.constant(ty, start).and_then(|start| f.store(start, total))?;
                parallel(f, &Parallel::new().num_threads(threads), |f, _| {
                    reduce(f, &[Reduction::new(operator, ty, total)], wait, |f, partials| {
                        workshare(f, &Loop::new(Range::new(0, 40)).nowait(), |f, counters| {
                            let term = read(f, cells, counters[0]).and_then(|word| narrow(f, word))?;
                            let own = f.get(partials[0])?;
                            operator.apply(f, own, term).and_then(|next| f.set(partials[0], next))
                        })
                    })
                })?;
                let result = f.load(ty, total)?;
                let result = if ty.is_float() { f.fptosi(result, I64) } else { f.sext(result, ValueType::int(128)) }?;
                f.trunc(result, I64).and_then(|result| write(f, cells, 0, result))
            });
            let terms: Vec<i64> = (0..40).map(|index| term(operator, index)).collect();
            let expected = terms.iter().copied().fold(start, apply);
            program.run(&terms, |cells, threads| {
                assert_eq!(cells[0], expected, "{operator:?} on {ty}, {threads} threads")
            });
        }
    }
}

#[test]
fn a_combiner_of_the_users_beside_an_operator() {
    let pair = CType::array(&CType::I64, 2);
    let program = Program::team(|f, cells| {
        let (modulus, plain) = (read(f, cells, 3)?, cell(f, cells, 2)?);
        let initialize = |f: Builder, own| write(f, own, 0, 0).and(write(f, own, 1, 1));
        let combine = |f: Builder, target, source| {
            read(f, source, 0).and_then(|addend| slow_update(f, target, 0, 1, addend))?;
            let (a, b) = (read(f, target, 1)?, read(f, source, 1)?);
            let product = f.mul(a, b).and_then(|product| f.urem(product, modulus))?;
            write(f, target, 1, product)
        };
        let both = [Reduction::custom(&pair, cells, initialize, combine), Reduction::new(Operator::Add, I64, plain)];
        reduce(f, &both, Wait::Barrier, |f, partials| {
            let own = f.get(partials[0])?;
            write(f, own, 0, 10).and(write(f, own, 1, 3)).and(f.set(partials[1], 2))
        })?;
        read(f, cells, 0).and_then(|seen| count(f, cells, 4, seen)).map(drop)
    });
    program.leaves(&[1, 2, 3, 1009], |threads| {
        vec![1 + 10 * threads, 2 * 3i64.pow(threads as u32) % 1009, 3 + 2 * threads, 1009, (1 + 10 * threads) * threads]
    });
}
