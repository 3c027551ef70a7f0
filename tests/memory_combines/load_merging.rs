//! Narrow loads that are joined into one value.

use super::*;

fn joined(low: &str, between: &str, high: &str) -> String {
    format!(
        "%a = load i8, ptr {low} {between} %b = load i8, ptr {high}  %x = zext i8 %a to i16  %y = zext i8 %b to i16
        %z = shl i16 %y, 8  %w = or i16 %x, %z  store i16 %w, ptr %p"
    )
}

#[test]
fn in_either_order() {
    for (low, high, swaps) in [("%r", "%r1", false), ("%r1", "%r", true)] {
        let dag = merged(&joined(low, "", high));
        assert_eq!(accesses(&dag), "load i16, store i16");
        assert_eq!(nodes(&dag).any(|node| dag[node].opcode == Opcode::Bswap), swaps);
    }
}

#[test]
fn past_a_store_only_if_it_cannot_alias() {
    assert_eq!(accesses(&merged(&joined("%r", "store i8 0, ptr %q", "%r1"))), "store i8, load i16, store i16");
    stays(&joined("%r", "store i8 0, ptr %s", "%r1"));
    stays(&joined("%r", "call void @g()", "%r1"));
}

#[test]
fn not_with_a_gap_another_use_or_a_volatile_load() {
    stays(&joined("%r", "", "%r2"));
    stays(&(joined("%r", "", "%r1") + " store i8 %a, ptr %q"));
    stays(&joined("%r", "", "%r1").replace("%b = load", "%b = load volatile"));
}

#[test]
fn not_if_the_wide_load_would_be_misaligned() {
    assert_unchanged_on(&with_offsets(&joined("%r", "", "%r1")), &table(&[]));
}
