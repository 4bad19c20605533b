//! A command, ready to be sent.

use signin_engine::slot::slot;
use signin_engine::text::{decimal, split_once};

use super::endpoint::Node;

/// Where a call goes.
#[derive(Clone)]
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
        Self { route: Route::Slot(slot(words[1].as_ref())), packed: command(words) }
    }

    /// A command whose key, which lies in `slot`, is not its first argument.
    pub fn in_slot(slot: u16, words: &[impl AsRef<[u8]>]) -> Self {
        Self { route: Route::Slot(slot), packed: command(words) }
    }

    /// The words that were packed. The client library's parser is slow at so many short ones.
    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.packed[..];
        let count = take_heading(&mut rest);
        (0..count).map(move |_| {
            let length = take_heading(&mut rest);
            let word = &rest[..length];
            rest = &rest[length + 2..];
            word
        })
    }

    /// A command for one particular node.
    pub fn on(node: &Node, words: &[impl AsRef<[u8]>]) -> Self {
        Self { route: Route::Node(node.clone()), packed: command(words) }
    }

    /// Whether it is one of the module's commands.
    pub fn is_for_module(&self) -> bool {
        // The name follows the line with the number of words, and the line with its own length.
        self.packed.splitn(3, |byte| *byte == b'\n').nth(2).is_some_and(|name| name.starts_with(b"SIGNIN."))
    }
}

/// Words in the wire format. An import packs each user once, as it is read, which `redis::Cmd` has no way to do.
#[derive(Default)]
pub struct PackedWords {
    bytes: Vec<u8>,
    count: usize,
}

impl PackedWords {
    #[inline]
    pub fn push(&mut self, word: &[u8]) {
        pack(word, &mut self.bytes);
        self.count += 1;
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.count = 0;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The bytes that are allocated.
    pub fn memory(&self) -> usize {
        self.bytes.capacity()
    }
}

/// The first words of a command whose first argument is its key, packed once for many calls.
pub struct Opening {
    slot: u16,
    words: PackedWords,
}

impl Opening {
    pub fn new(words: &[Vec<u8>]) -> Self {
        let mut packed = PackedWords::default();
        words.iter().for_each(|word| packed.push(word));
        Self { slot: slot(&words[1]), words: packed }
    }

    /// The call that goes on with `words`, the number of words in `list`, and `list`.
    pub fn call(&self, words: &[&[u8]], list: &PackedWords) -> Call {
        // Each word takes a few bytes beside its text, and so do the two numbers.
        let middle: usize = words.iter().map(|word| word.len() + 8).sum();
        let mut packed = Vec::with_capacity(24 + self.words.bytes.len() + middle + list.bytes.len());
        heading(b'*', self.words.count + words.len() + 1 + list.count, &mut packed);
        packed.extend_from_slice(&self.words.bytes);
        words.iter().for_each(|word| pack(word, &mut packed));
        pack(itoa::Buffer::new().format(list.count).as_bytes(), &mut packed);
        packed.extend_from_slice(&list.bytes);
        Call { route: Route::Slot(self.slot), packed }
    }
}

/// Appends one word.
#[inline]
fn pack(word: &[u8], packed: &mut Vec<u8>) {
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

/// Takes off the line that [`heading`] has written, and returns its length.
fn take_heading(packed: &mut &[u8]) -> usize {
    let (digits, rest) = split_once(&packed[1..], b'\r').expect("a call is well packed");
    *packed = &rest[1..];
    decimal(digits).expect("a call is well packed") as usize
}

fn command(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut packed = Vec::with_capacity(128);
    heading(b'*', words.len(), &mut packed);
    words.iter().for_each(|word| pack(word.as_ref(), &mut packed));
    packed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_as_the_client_library_does() {
        let mut list = PackedWords::default();
        list.push(b"a user\r\nof some length");
        let call = Opening::new(&["CMD".into(), "k{a}".into()]).call(&[b""], &list);
        let expected = redis::cmd("CMD").arg(&["k{a}", "", "1", "a user\r\nof some length"]).get_packed_command();
        assert_eq!(call.packed, expected);
        assert!(call.words().eq(["CMD", "k{a}", "", "1", "a user\r\nof some length"].map(str::as_bytes)));
        assert!(matches!(call.route, Route::Slot(15_495)));
    }
}
