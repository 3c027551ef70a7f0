//! Multiplies big integers, renders Markdown made from their digits, and compresses and hashes the page.

use num_bigint::BigUint;
use sha2::{Digest, Sha512_256};

fn main() {
    let product: BigUint = (1..20_000u32).map(BigUint::from).product();
    let residue = product.modpow(&(BigUint::from(3u8).pow(1200)), &((BigUint::from(1u8) << 2203) - 1u8));
    let digits = product.to_str_radix(36) + &residue.to_string();
    let marks = ["\n\n# ", " *", "* ", "\n- ", " `", "` ", " [", "](x) ", "\n> ", " **", "** ", " &amp; ", "\n\n"];
    let pieces = digits
        .as_bytes()
        .chunks(5)
        .map(|word| String::from_utf8_lossy(word) + marks[usize::from(word[0]) % marks.len()]);
    let (source, mut page) = (pieces.collect::<String>().repeat(40), String::new());
    pulldown_cmark::html::push_html(&mut page, pulldown_cmark::Parser::new(&source));
    let packed = miniz_oxide::deflate::compress_to_vec(page.as_bytes(), 6);
    let back = miniz_oxide::inflate::decompress_to_vec(&packed).unwrap();
    println!("{} {} {:x}", page.len(), packed.len(), Sha512_256::digest(back));
}
