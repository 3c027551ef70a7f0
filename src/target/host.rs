//! The optional features of the processor that this runs on, by their names in the descriptions.

/// Each name is the standard library's, and then the description's if that differs.
#[allow(unused_macros, reason = "other hosts detect nothing")]
macro_rules! detect {
    ($test:ident: $($name:tt $(as $own:literal)?),*) => {
        vec![$(([$($own,)? $name][0], std::arch::$test!($name))),*]
    };
}

pub fn features() -> Vec<(&'static str, bool)> {
    std::cfg_select! {
        target_arch = "x86_64" => { detect!(is_x86_feature_detected:
            "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "fma", "f16c", "avx512f", "avx512dq", "avx512bw", "avx512vl", "popcnt",
            "lzcnt", "bmi1" as "bmi", "bmi2", "movbe", "cmpxchg16b" as "cx16", "aes", "sha", "pclmulqdq" as "pclmul", "vaes", "vpclmulqdq"
        ) }
        target_arch = "aarch64" => { detect!(is_aarch64_feature_detected: "lse", "sve", "sve2", "crc", "aes", "sha2", "dotprod") }
        target_arch = "riscv64" => { detect!(is_riscv_feature_detected: "zba", "zbb", "zbs") }
        _ => { Vec::new() }
    }
}
