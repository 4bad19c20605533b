//! Tells strings that hold a number or text from bitmaps.

/// A string of up to this many bytes is often printable by chance: a check-in on the 2nd alone is `@`.
pub const SHORT: usize = 4;

/// Whether the start of a string is a number, a word, or mostly text, as JSON and MessagePack are.
pub fn is_text(start: &[u8]) -> bool {
    if start.len() <= SHORT {
        let is_number = start.iter().all(|byte| byte.is_ascii_digit() || b"-.".contains(byte));
        return is_number
            || start.len() > 1 && start.iter().all(u8::is_ascii_alphanumeric)
            || matches!(start, b"{}" | b"[]");
    }
    // Every other bit, which is the letter U again and again.
    if start.iter().all(|byte| *byte == 0b0101_0101) {
        return false;
    }
    let printable = |c: &char| !c.is_control() || c.is_ascii_whitespace();
    let valid = start.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
    let printable_bytes: usize = valid.filter(printable).map(char::len_utf8).sum();
    // In random bits, under half of the bytes are printable, and a short string needs a clearer majority.
    let needed = if start.len() < 32 { 0.9 } else { 0.7 };
    printable_bytes as f64 >= needed * start.len() as f64
}
