//! The ELF flags and attributes by which a linker tells that objects go together.

use object::elf;

use super::tables::*;
use crate::emit::Identity;
use crate::isa::Features;

/// In their canonical order, with their versions. Zicond is left out: GNU ld before 2.41 refuses its name.
const EXTENSIONS: [(Features, &str); 10] = [
    (FEATURE_M, "m2p0"),
    (FEATURE_A, "a2p1"),
    (FEATURE_F, "f2p2"),
    (FEATURE_D, "d2p2"),
    (FEATURE_C, "c2p0"),
    (FEATURE_V, "v1p0"),
    (FEATURE_F, "zicsr2p0"),
    (FEATURE_ZBA, "zba1p0"),
    (FEATURE_ZBB, "zbb1p0"),
    (FEATURE_ZBS, "zbs1p0"),
];
const HAS_COMPRESSED: u32 = 1;
const PASSES_DOUBLES: u32 = 4;
const FILE_TAG: u8 = 1;
const STACK_ALIGN_TAG: u8 = 4;
const ARCHITECTURE_TAG: u8 = 5;

/// `body` after its `prefix` and a length that counts all three.
fn with_length(prefix: &[u8], body: &[u8]) -> Vec<u8> {
    [prefix, &((prefix.len() + 4 + body.len()) as u32).to_le_bytes(), body].concat()
}

pub fn identify(features: Features) -> Identity {
    let present = EXTENSIONS.iter().filter(|(feature, _)| features.contains(*feature));
    let architecture = present.fold("rv64i2p1".to_owned(), |text, (_, name)| text + "_" + name);
    let stack_align = DESCRIPTION.convention.stack_align as u8;
    let attributes = with_length(
        &[FILE_TAG],
        &[&[STACK_ALIGN_TAG, stack_align, ARCHITECTURE_TAG], architecture.as_bytes(), &[0]].concat(),
    );
    Identity {
        elf_flags: PASSES_DOUBLES | if features.contains(FEATURE_C) { HAS_COMPRESSED } else { 0 },
        attributes: Some((
            ".riscv.attributes",
            elf::SHT_RISCV_ATTRIBUTES,
            [b"A".to_vec(), with_length(&[], &[b"riscv\0", &attributes[..]].concat())].concat(),
        )),
        // As in objects, the linker is not asked to shorten anything.
        directives: format!(
            "\t.attribute arch, \"{architecture}\"\n\t.attribute stack_align, {stack_align}\n\t.option norelax\n"
        ),
    }
}
