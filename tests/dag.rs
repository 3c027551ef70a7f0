//! The DAG library, used as a library.

use petgraph::Direction;
use petgraph::visit::IntoNeighborsDirected;
use seldag::dag::*;

const I32: ValueType = ValueType::I32;

fn argument(dag: &mut SelectionDAG, ty: ValueType, number: u32) -> SDValue {
    dag.node_with(Opcode::Argument, ty, &[], number)
}

fn ret(dag: &mut SelectionDAG, chain: SDValue, values: &[SDValue]) -> NodeId {
    let node = dag.node(Opcode::Ret, ValueType::CHAIN, &[&[chain], values].concat()).node();
    dag.analyze_control_flow();
    node
}

#[test]
fn equal_nodes_are_one_and_constants_fold() {
    let dag = &mut SelectionDAG::default();
    let (x, seven) = (argument(dag, I32, 0), dag.constant(I32, 7));
    let sum = dag.binary(Opcode::Add, x, seven);
    assert_eq!(dag.binary(Opcode::Add, seven, x), sum);
    assert_ne!(dag.binary(Opcode::Sub, seven, x), dag.binary(Opcode::Sub, x, seven));
    assert_eq!(dag.binary_constant(Opcode::Mul, seven, 0x7fff_ffff), dag.constant(I32, 0x7fff_fff9));
    let undefined = dag.binary_constant(Opcode::Udiv, seven, 0);
    assert_eq!(dag[undefined].opcode, Opcode::Udiv);
    // Construction does no algebra.
    assert_ne!(dag.binary_constant(Opcode::Mul, x, 1), x);
}

#[test]
fn nodes_are_shared_only_where_they_dominate() {
    let dag = &mut SelectionDAG::default();
    let (x, condition) = (argument(dag, I32, 0), argument(dag, ValueType::I1, 1));
    let above = dag.binary(Opcode::Mul, x, x);
    dag.node(Opcode::Branch, ValueType::CHAIN, &[dag.entry_token(Block::ENTRY), condition]);
    let exits = [dag.add_block(), dag.add_block()].map(|block| {
        dag[Block::ENTRY].successors.push(Edge { target: block, weight: 1.0 });
        dag.append_to(block);
        dag.node(Opcode::Ret, ValueType::CHAIN, &[dag.entry_token(block)]).node()
    });
    dag.analyze_control_flow();
    let made = exits.map(|exit| {
        dag.insert_before(exit);
        (dag.binary(Opcode::Mul, x, x), dag.binary(Opcode::Add, x, x))
    });
    assert_eq!((made[0].0, made[1].0), (above, above));
    assert_ne!(made[0].1, made[1].1);
    dag.verify().unwrap();
}

#[test]
fn plain_loads_merge_and_volatile_ones_do_not() {
    let dag = &mut SelectionDAG::default();
    let plain =
        Load::new(dag.entry_token(Block::ENTRY), argument(dag, ValueType::POINTER, 0), I32, MemOperand::aligned(4));
    assert_eq!(dag.load(plain), dag.load(plain));
    let volatile = Load { memory: plain.memory.volatile(), ..plain };
    assert_ne!(dag.load(volatile), dag.load(volatile));
}

#[test]
fn views_give_back_what_was_put_in() {
    let dag = &mut SelectionDAG::default();
    let (wide, narrow) = (I32.vector(4), ValueType::I8.vector(4));
    let (address, mask, value) =
        (argument(dag, ValueType::POINTER, 0), argument(dag, wide.as_bool(), 1), argument(dag, wide, 2));
    let memory = MemOperand::aligned(16).expanding().offset_by(4);
    let load = Load {
        extension: Some((Extension::Sign, narrow)),
        ..Load::new(dag.entry_token(Block::ENTRY), address, wide, memory)
    };
    let node = dag.masked_load(MaskedLoad { load, mask, passthrough: value });
    let seen = dag.as_masked_load(node).unwrap();
    assert_eq!(
        (seen.load.extension, seen.load.address, seen.mask, seen.passthrough),
        (load.extension, address, mask, value)
    );
    assert!(seen.load.memory.align() == 4 && seen.load.memory.is_expanding() && dag.as_load(node).is_none());

    let store = Store {
        chain: node.result(1),
        value,
        address,
        memory_type: narrow,
        memory: MemOperand::aligned(1).atomic(Ordering::Release),
    };
    let chain = dag.store(store);
    let seen = dag.as_store(chain.node()).unwrap();
    assert_eq!(
        (dag[chain].opcode, seen.memory_type, seen.memory.ordering()),
        (Opcode::TruncStore, narrow, Ordering::Release)
    );
    let chain = dag.masked_store(MaskedStore { store: Store { chain, memory_type: wide, ..store }, mask });
    assert_eq!(dag.as_masked_store(chain.node()).map(|masked| (masked.store.value, masked.mask)), Some((value, mask)));
    ret(dag, chain, &[]);
    dag.verify().unwrap();
}

#[test]
fn replacing_a_value_removes_what_only_it_used_and_mends_the_chain() {
    let dag = &mut SelectionDAG::default();
    let (entry, address, x) =
        (dag.entry_token(Block::ENTRY), argument(dag, ValueType::POINTER, 0), argument(dag, I32, 1));
    let load = dag.load(Load::new(entry, address, I32, MemOperand::aligned(4)));
    let sum = dag.binary(Opcode::Add, load.value(), x);
    let exit = ret(dag, load.result(1), &[sum, sum]);
    assert_eq!(dag.users(sum).collect::<Vec<_>>(), [(exit, 2), (exit, 1)]);
    dag.replace_node(sum.node(), &[x]);
    assert_eq!((dag.operands(exit), dag.use_count(x)), (&[entry, x, x][..], 2));
    assert_eq!(dag.to_string(), "bb0:\n  t0: ch = block_entry\n  t1: i32 = argument r1\n  t2: ch = ret t0, t1, t1\n");
    dag.verify().unwrap();
}

/// Every claim about a few chained operations on a byte holds for all 256 bytes.
#[test]
fn known_bits_and_sign_bits_are_sound() {
    use Opcode::*;
    let steps = [
        (And, 0x3c),
        (Or, 0x81),
        (Xor, 0x55),
        (Add, 12),
        (Sub, 3),
        (Mul, 6),
        (Shl, 2),
        (Lshr, 3),
        (Ashr, 2),
        (Udiv, 5),
        (Urem, 9),
    ];
    let (dag, byte) = (&mut SelectionDAG::default(), ValueType::I8);
    let mut known_in_all = 0;
    for chain in
        steps.iter().flat_map(|a| steps.iter().flat_map(move |b| [Zext, Sext].map(|extension| (*a, extension, *b))))
    {
        let build = |dag: &mut SelectionDAG, x: SDValue| {
            let narrow = dag.binary_constant(chain.0.0, x, chain.0.1);
            let wide = dag.node(chain.1, ValueType::I16, &[narrow]);
            dag.binary_constant(chain.2.0, wide, chain.2.1)
        };
        let x = argument(dag, byte, 0);
        let result = build(dag, x);
        let (known, sign_bits) = (dag.known_bits(result), dag.sign_bits(result));
        known_in_all += (known.zeros | known.ones).count_ones() + sign_bits - 1;
        for input in 0..256 {
            let input = dag.constant(byte, input);
            let folded = build(dag, input);
            let value = dag.unsigned_constant(folded).unwrap();
            assert!(value & known.zeros == 0 && !value & known.ones == 0, "{chain:?}");
            assert!((value as u16).leading_zeros().max((value as u16).leading_ones()) >= sign_bits, "{chain:?}");
        }
    }
    assert!(known_in_all > 3000);
}

#[test]
fn the_verifier_names_what_is_wrong() {
    let complaint = |build: fn(&mut SelectionDAG, SDValue, SDValue)| {
        let dag = &mut SelectionDAG::default();
        let (entry, x) = (dag.entry_token(Block::ENTRY), argument(dag, ValueType::I64, 0));
        build(dag, entry, x);
        dag.verify().unwrap_err().to_string()
    };
    let mismatch = complaint(|dag, entry, x| {
        let sum = dag.node(Opcode::Add, I32, &[x, x]);
        ret(dag, entry, &[sum]);
    });
    assert!(mismatch.contains("the types do not fit `add`"), "{mismatch}");
    let lost_store = complaint(|dag, entry, x| {
        dag.store_value(entry, x, x, MemOperand::aligned(8));
        ret(dag, entry, &[]);
    });
    assert!(lost_store.contains("no chain leads"), "{lost_store}");
    let too_late = complaint(|dag, entry, x| {
        let square = dag.binary(Opcode::Mul, x, x);
        let sum = dag.binary(Opcode::Add, square, x);
        dag.move_before(sum.node(), square.node());
        ret(dag, entry, &[sum]);
    });
    assert!(too_late.contains("not defined before its use"), "{too_late}");
    assert!(complaint(|dag, _, _| dag.analyze_control_flow()).contains("terminator"));
}

#[test]
fn petgraph_algorithms_work_on_it() {
    let dag = &mut SelectionDAG::default();
    let x = argument(dag, I32, 0);
    let square = dag.binary(Opcode::Mul, x, x);
    let entry = dag.entry_token(Block::ENTRY);
    let exit = ret(dag, entry, &[square]);
    let order = petgraph::algo::toposort(&*dag, None).unwrap();
    assert_eq!((order.len(), order[0]), (4, exit));
    assert!(petgraph::algo::has_path_connecting(&*dag, exit, x.node(), None));
    assert_eq!(dag.neighbors_directed(square.node(), Direction::Incoming).collect::<Vec<_>>(), [exit]);
}
