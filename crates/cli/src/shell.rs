//! Text from the server, made safe to show on a terminal and to paste into a shell.

/// Whether a character shows as itself. Control characters, and marks that reorder or hide text, don't.
fn is_visible(c: char) -> bool {
    !c.is_control()
        && !matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{61c}' | '\u{feff}')
}

/// `text` with `\x1b` and the like in place of each byte that is not part of a visible character.
pub fn shown(text: &[u8]) -> String {
    let in_hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let mut shown = String::new();
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_visible(c) { shown.push(c) } else { shown.push_str(&in_hex(c.to_string().as_bytes())) }
        }
        shown.push_str(&in_hex(chunk.invalid()));
    }
    shown
}

/// One word of a command line. Invisible characters need the `$'…'` of bash and zsh; all else suits any POSIX shell.
pub fn word(text: &str) -> String {
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte)) {
        text.into()
    } else if text.chars().all(is_visible) {
        format!("'{}'", text.replace('\'', r"'\''"))
    } else {
        // With no quote left inside, the word also stays one word in a shell that doesn't know `$'…'`.
        format!("$'{}'", shown(text.replace('\\', r"\\").replace('\'', r"\x27").as_bytes()))
    }
}

/// An option with its value. A value that begins with a dash is joined to it, or it would be taken for an option.
pub fn option(name: &str, value: &str) -> String {
    format!("{name}{}{}", if value.starts_with('-') { '=' } else { ' ' }, word(value))
}
