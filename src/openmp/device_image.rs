//! What the offload runtime loads onto its x86-64 host device.
//!
//! That device has its own copies of mapped data, but is this process, and its images are shared libraries. So one image
//! serves every target region: its only kernel jumps to the function that it is given as an argument.

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

use super::runtime;
use crate::{CType, Data, Error, FunctionBuilder, Linkage, Result, Signature, Storage, Value, ValueType};

const KERNEL: &str = "seldag_kernel";
/// `endbr64; jmp *%rsi`. The runtime puts an argument of its own first.
const CODE: [u8; 6] = [0xf3, 0x0f, 0x1e, 0xfa, 0xff, 0xe6];
const PAGE: u64 = 4096;

/// Every address is its offset in the file. The first page holds the tables, and the second the code.
fn shared_library() -> object::write::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    let (name, text_name) = (writer.add_dynamic_string(KERNEL.as_bytes()), writer.add_section_name(b".text"));
    writer.reserve_file_header();
    writer.reserve_program_headers(4);
    writer.reserve_null_section_index();
    writer.reserve_dynsym_section_index();
    writer.reserve_dynstr_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynamic_section_index();
    let text = writer.reserve_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_null_dynamic_symbol_index();
    writer.reserve_dynamic_symbol_index();
    let (symbols, strings, hash) = (writer.reserve_dynsym(), writer.reserve_dynstr()?, writer.reserve_hash(1, 2));
    let tags = [
        (elf::DT_SYMTAB, symbols),
        (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>() as u64),
        (elf::DT_STRTAB, strings),
        (elf::DT_STRSZ, writer.dynstr_len().into()),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ];
    let (dynamic, tables_end) = (writer.reserve_dynamic(tags.len()), writer.reserved_len());
    let size = CODE.len() as u64;
    writer.reserve(size, PAGE);
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    writer.write_file_header(&FileHeader { e_type: elf::ET_DYN, e_machine: elf::EM_X86_64, ..Default::default() })?;
    writer.write_align_program_headers();
    let data = elf::PF_R | elf::PF_W;
    for (p_type, p_flags, addresses, p_align) in [
        (elf::PT_LOAD, data, 0..tables_end, PAGE),
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, PAGE..PAGE + size, PAGE),
        (elf::PT_DYNAMIC, data, dynamic..tables_end, 8),
        (elf::PT_GNU_STACK, data, 0..0, 16),
    ] {
        let ([p_offset, p_vaddr, p_paddr], [p_filesz, p_memsz]) =
            ([addresses.start; 3], [addresses.end - addresses.start; 2]);
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr,
            p_filesz,
            p_memsz,
            p_align,
        });
    }
    writer.write_null_dynamic_symbol();
    writer.write_dynamic_symbol(&Sym {
        section: Some(text.0),
        st_name: writer.dynamic_string_offset(Some(name)),
        st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
        st_value: PAGE,
        st_size: size,
        st_other: Default::default(),
        st_shndx: Default::default(),
    });
    writer.write_dynstr();
    writer.write_hash(1, 2, |index| (index == 1).then(|| elf::hash(KERNEL.as_bytes())));
    writer.write_align_dynamic();
    tags.into_iter().try_for_each(|(tag, value)| writer.write_dynamic(tag, value))?;
    writer.pad_until(PAGE);
    writer.write(&CODE);
    writer.write_shstrtab();
    writer.write_null_section_header();
    writer.write_dynsym_section_header(symbols, 1);
    writer.write_dynstr_section_header(strings);
    writer.write_hash_section_header(hash);
    writer.write_dynamic_section_header(dynamic);
    writer.write_section_header(&SectionHeader {
        sh_name: writer.section_name_offset(Some(text_name)),
        sh_type: elf::SHT_PROGBITS,
        sh_flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        sh_addr: PAGE,
        sh_offset: PAGE,
        sh_size: size,
        sh_addralign: 16,
        ..Default::default()
    });
    writer.write_shstrtab_section_header();
    Ok(bytes)
}

/// Builds the runtime's records on the heap, and registers them. Gives the address by which it then knows the kernel.
///
/// They are never taken back, because the runtime goes on using a library's addresses after it is unregistered, and the JIT
/// gives those to other modules.
fn build_registration(f: &mut FunctionBuilder<'_>) -> Result<Value> {
    // A `__tgt_bin_desc`, its one image, the image's one entry, the kernel's name, and the library.
    const IMAGE: u64 = 32;
    const ENTRY: u64 = IMAGE + 32;
    const NAME: u64 = ENTRY + 56;
    const LIBRARY: u64 = (NAME + KERNEL.len() as u64 + 1).next_multiple_of(16);
    const VERSION_AND_KIND: [u8; 4] = [1, 0, 1, 0];
    let library = shared_library().map_err(|cause| Error::new(cause.to_string()))?;
    let mut bytes = vec![0; LIBRARY as usize];
    for (offset, part) in [(0, &[1][..]), (ENTRY + 8, &VERSION_AND_KIND), (NAME, KERNEL.as_bytes())] {
        bytes[offset as usize..][..part.len()].copy_from_slice(part);
    }
    let end = LIBRARY + library.len() as u64;
    let template = f.module().data(Storage::Constant, Data::aligned(16).bytes(&bytes).bytes(&library))?;
    let size = runtime::word(f, end)?;
    let start = runtime::ask(f, "malloc", &[size], CType::POINTER)?;
    f.copy_memory(start, template, size)?;
    for (first, targets) in
        [(8, &[IMAGE, ENTRY, NAME][..]), (IMAGE, &[LIBRARY, end, ENTRY, NAME]), (ENTRY + 16, &[0, NAME])]
    {
        for (place, &target) in (first..).step_by(8).zip(targets) {
            let (place, target) = (f.offset(start, place)?, f.offset(start, target)?);
            f.store(target, place)?;
        }
    }
    runtime::call(f, "__tgt_register_lib", &[start]).map(|()| start)
}

/// The address that stands for the kernel. The module registers the image when it is loaded.
pub fn kernel(f: &mut FunctionBuilder<'_>) -> Result<Value> {
    const NAME: &str = "openmp.kernel";
    let mut module = f.module();
    let is_new = module.find(NAME).is_none();
    let holder =
        runtime::once(&mut module, (NAME, Linkage::Local, Storage::Mutable), |_| Ok(Data::aligned(8).zeros(8)))?;
    if is_new {
        let start = module.declare_function("openmp.register", Linkage::Local, &Signature::new(&[], CType::VOID))?;
        module.define(start, |f| {
            build_registration(f).and_then(|kernel| f.store(kernel, holder)).and_then(|()| f.ret_void())
        })?;
        module.run_at_start(start)?;
    }
    f.load(ValueType::POINTER, holder)
}
