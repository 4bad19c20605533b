//! A command, ready to be sent.

use signin_engine::slot::slot;

use super::endpoint::Node;

/// Where a call goes.
pub enum Route {
    /// To whichever node serves this slot.
    Slot(u16),
    Node(Node),
}

/// A command in the wire format, with its destination.
pub struct Call {
    pub route: Route,
    pub packed: Vec<u8>,
}

impl Call {
    /// A command whose first argument is its key.
    pub fn keyed(words: &[impl AsRef<[u8]>]) -> Self {
        Self::with_tail(words, 0, &[])
    }

    /// The same, followed by `count` more words that [`pack`] has put in `tail`.
    pub fn with_tail(words: &[impl AsRef<[u8]>], count: usize, tail: &[u8]) -> Self {
        Self { route: Route::Slot(slot(words[1].as_ref())), packed: command(words, count, tail) }
    }

    /// A command for one particular node.
    pub fn on(node: &Node, words: &[impl AsRef<[u8]>]) -> Self {
        Self { route: Route::Node(node.clone()), packed: command(words, 0, &[]) }
    }
}

/// Appends one word. An import packs each user once, as it is read, which `redis::Cmd` has no way to do.
#[inline]
pub fn pack(word: &[u8], packed: &mut Vec<u8>) {
    heading(b'$', word.len(), packed);
    packed.extend_from_slice(word);
    packed.extend_from_slice(b"\r\n");
}

/// Appends the line that gives the length of a word (`$`) or of a command (`*`).
#[inline]
fn heading(kind: u8, length: usize, packed: &mut Vec<u8>) {
    if length < 10 {
        return packed.extend_from_slice(&[kind, b'0' + length as u8, b'\r', b'\n']);
    }
    packed.push(kind);
    packed.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
    packed.extend_from_slice(b"\r\n");
}

fn command(words: &[impl AsRef<[u8]>], count: usize, tail: &[u8]) -> Vec<u8> {
    let mut packed = Vec::with_capacity(128 + tail.len());
    heading(b'*', words.len() + count, &mut packed);
    words.iter().for_each(|word| pack(word.as_ref(), &mut packed));
    packed.extend_from_slice(tail);
    packed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_as_the_client_library_does() {
        let mut tail = Vec::new();
        pack(b"a user\r\nof some length", &mut tail);
        let call = Call::with_tail(&["CMD", "k{a}", ""], 1, &tail);
        assert_eq!(call.packed, redis::cmd("CMD").arg(&["k{a}", "", "a user\r\nof some length"]).get_packed_command());
        assert!(matches!(call.route, Route::Slot(15_495)));
    }
}
