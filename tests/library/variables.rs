//! Random control flow over mutable variables must compute what a plain interpreter does.

use fastrand::Rng;
use seldag::{IntCond, ValueType};

use crate::{call, check, compile};

const STEPS: i64 = 60;

/// `target = a * 3 + b`, or a copy of `a`.
type Assignment = (usize, usize, Option<usize>);

struct Node {
    assignments: Vec<Assignment>,
    /// A variable modulo their number chooses among them.
    chooser: usize,
    successors: Vec<usize>,
}

fn random_graph(rng: &mut Rng, variables: usize) -> Vec<Node> {
    let count = rng.usize(1..25);
    let node = |_| Node {
        assignments: (0..rng.usize(..3))
            .map(|_| (rng.usize(..variables), rng.usize(..variables), rng.bool().then(|| rng.usize(..variables))))
            .collect(),
        chooser: rng.usize(..variables),
        successors: (0..[1, 2, 2, 6][rng.usize(..4)]).map(|_| rng.usize(..count)).collect(),
    };
    (0..count).map(node).collect()
}

fn interpret(graph: &[Node], mut values: Vec<i64>) -> i64 {
    let mut node = &graph[0];
    for step in (1..STEPS).rev() {
        for &(target, a, b) in &node.assignments {
            values[target] = b.map_or(values[a], |b| values[a].wrapping_mul(3).wrapping_add(values[b]));
        }
        node = &graph[node.successors[(values[node.chooser] ^ step) as usize % node.successors.len()]];
    }
    values.into_iter().fold(0, |hash, value| hash.wrapping_mul(31) ^ value)
}

#[test]
fn variables_follow_any_control_flow() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(2..20);
        let graph = random_graph(&mut rng, count);
        let mut order: Vec<usize> = (0..graph.len()).collect();
        rng.shuffle(&mut order);
        let codes = compile(|f| {
            let mut variables =
                vec![f.variable(ValueType::I64, f.argument(0)?)?, f.variable(ValueType::I64, f.argument(1)?)?];
            for number in 2..count {
                variables.push(f.variable(ValueType::I64, number as i64)?);
            }
            let (steps, exit) = (f.variable(ValueType::I64, STEPS)?, f.block());
            let blocks: Vec<_> = graph.iter().map(|_| f.block()).collect();
            f.jump(blocks[0])?;
            for &index in &order {
                let (node, rest) = (&graph[index], f.block());
                f.switch_to(blocks[index])?;
                let step = f.sub(steps, 1)?;
                f.set(steps, step)?;
                let is_done = f.icmp(IntCond::Eq, step, 0)?;
                f.branch(is_done, exit, rest)?;
                f.switch_to(rest)?;
                for &(target, a, b) in &node.assignments {
                    let value = match b {
                        Some(b) => f.mul(variables[a], 3).and_then(|tripled| f.add(tripled, variables[b]))?,
                        None => f.get(variables[a])?,
                    };
                    f.set(variables[target], value)?;
                }
                let choice = f
                    .xor(variables[node.chooser], steps)
                    .and_then(|mixed| f.urem(mixed, node.successors.len() as u64))?;
                let cases: Vec<_> = (0..).zip(node.successors.iter().map(|&successor| blocks[successor])).collect();
                f.switch(choice, &cases[1..], cases[0].1)?;
            }
            f.switch_to(exit)?;
            let zero = f.constant(ValueType::I64, 0)?;
            let hash = variables
                .iter()
                .try_fold(zero, |hash, &variable| f.mul(hash, 31).and_then(|hash| f.xor(hash, variable)))?;
            f.ret(hash)
        });
        for (code, (a, b)) in codes.iter().flat_map(|code| [(code, (1, 2)), (code, (-77, 1 << 40))]) {
            assert_eq!(
                call(code, a, b),
                interpret(&graph, [a, b].into_iter().chain(2..count as i64).collect()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_variable_is_zero_on_a_path_that_never_sets_it() {
    check(&[(1, 5, 5), (0, 5, 0)], |f| {
        let (is_set, mut late) = (f.icmp(IntCond::Ne, f.argument(0)?, 0)?, None);
        f.if_then(is_set, |f| f.variable(ValueType::I64, f.argument(1)?).map(|variable| late = Some(variable)))?;
        f.ret(late.unwrap())
    });
}

#[test]
fn variables_of_any_type_go_round_a_loop() {
    for ty in [
        ValueType::I1,
        ValueType::I8,
        ValueType::int(37),
        ValueType::I128,
        ValueType::int(200),
        ValueType::I32.vector(5),
    ] {
        check(&[(0, 0, 0), (7, 0, if ty == ValueType::I1 { 1 } else { 7 })], |f| {
            let count = f.variable(ty, 0)?;
            f.for_range(0, f.argument(0)?, |f, _| f.add(count, 1).and_then(|next| f.set(count, next)))?;
            let count = if ty.is_vector() { f.extract_lane(count, 4)? } else { f.get(count)? };
            let count =
                if count.ty().bits() > 64 { f.trunc(count, ValueType::I64)? } else { f.zext(count, ValueType::I64)? };
            f.ret(count)
        });
    }
}
