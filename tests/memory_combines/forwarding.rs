//! Loads of what is known, and stores that change nothing or that nothing reads.

use super::*;

const USE: &str = "%x = load i16, ptr %r2  store i16 %x, ptr %p";

fn past(between: &str) -> String {
    format!("store i64 %i, ptr %r {between} {USE}")
}

fn last_stored_number(dag: &SelectionDAG) -> Option<u64> {
    dag.unsigned_constant(nodes(dag).filter_map(|node| dag.as_store(node)).last().unwrap().value)
}

#[test]
fn from_a_wider_store_past_what_cannot_alias() {
    assert_eq!(accesses(&merged(&past(""))), "store i64, store i16");
    assert_eq!(
        accesses(&merged(&past("store i8 0, ptr %q  store i8 0, ptr %r5"))),
        "store i64, store i8, store i8, store i16"
    );
}

#[test]
fn bits_are_reinterpreted() {
    assert_eq!(last_stored_number(&merged(&format!("store float -2.0, ptr %r {USE}"))), Some(0xc000));
}

#[test]
fn not_past_a_possible_write_or_an_acquire() {
    for between in ["store i8 0, ptr %s", "store i8 0, ptr %r3", "call void @g()", "fence acquire"] {
        stays(&past(between));
    }
}

#[test]
fn not_if_volatile_or_partly_covered() {
    stays(&past("").replace("load", "load volatile"));
    stays(&past("").replace("%r2", "%r7"));
}

#[test]
fn from_a_dominating_block_if_no_path_writes() {
    let diamond = |side: &str| {
        past(&format!("%c = trunc i64 %i to i1  br i1 %c, label %side, label %end  side: {side} br label %end  end:"))
    };
    assert_eq!(accesses(&merged(&diamond("store i8 0, ptr %q"))), "store i64, store i8, store i16");
    stays(&diamond("store i8 0, ptr %s"));
}

#[test]
fn not_into_a_loop_that_writes() {
    stays(
        &(past("br label %top  top:")
            + " store i8 0, ptr %s  %c = trunc i64 %i to i1  br i1 %c, label %top, label %end  end:"),
    );
}

#[test]
fn from_a_wider_load_which_is_never_widened() {
    let both = |first: &str, second: &str| {
        format!(
            "%a = load {first}, ptr %r  store {first} %a, ptr %q  %b = load {second}, ptr %r  store {second} %b, ptr %p"
        )
    };
    assert_eq!(accesses(&merged(&both("i64", "i16"))), "load i64, store i64, store i16");
    stays(&both("i16", "i64"));
}

#[test]
fn from_a_fill_of_known_length() {
    let filled = |size: &str| format!("call void @llvm.memset.p0.i64(ptr %r, i8 7, i64 {size}, i1 false) {USE}");
    assert_eq!(last_stored_number(&merged(&filled("1000"))), Some(0x0707));
    stays(&filled("%i"));
}

#[test]
fn a_store_of_what_was_loaded_goes() {
    let back = |between: &str| format!("%a = load i32, ptr %r {between} store i32 %a, ptr %r");
    assert_eq!(accesses(&merged(&back("store i8 0, ptr %r4"))), "store i8");
    stays(&back("store i8 0, ptr %s"));
    stays(&back("").replace("store", "store volatile"));
}

#[test]
fn a_store_that_is_overwritten_before_any_read_goes() {
    let twice = |between: &str| format!("store i8 1, ptr %r1 {between} store i64 %i, ptr %r");
    assert_eq!(accesses(&merged(&twice(""))), "store i64");
    stays(&twice("%x = load i8, ptr %s  store i8 %x, ptr %p"));
    stays(&twice("call void @g()"));
    stays(&twice("").replace("%r1", "%r8"));
}
