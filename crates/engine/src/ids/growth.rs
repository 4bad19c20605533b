//! Adds users to the index parts and the text parts.

use super::change::Draft;
use super::entry::{self, Entry};
use super::head::HeadDraft;
use super::index::{self, Full, Indexed, NewIndexPart, Node};
use super::names::Part;
use super::parts::{Parts, Sought};
use super::seal::FULL_SIZE;
use super::store::{Store, damaged};
use super::texts::TextWriter;
use crate::{Error, Result};

/// The parts that change, still without their seals.
pub type Drafts<'a> = Vec<(Part, Draft<'a>)>;

/// Gives the next bits to `users`, who are all new. Those with a blank entry get a bit but can't be found.
pub fn append<'a>(parts: &Parts<'a, impl Store>, head: &mut HeadDraft, users: &[Sought]) -> Result<Drafts<'a>> {
    let mut drafts = Drafts::new();
    if !users.is_empty() {
        let first_bit = head.counts.users;
        head.counts.users += users.len() as u32;
        append_texts(parts, head, users.iter().map(|user| &user.entry).zip(first_bit..), &mut drafts)?;
        let findable = users.iter().zip(first_bit..).filter(|(user, _)| !entry::is_blank(&user.entry));
        let indexed = findable.map(|(user, bit)| Indexed { hash: user.hash, bit }).collect();
        extend_index(parts, head.counts.users, indexed, &mut drafts)?;
    }
    Ok(drafts)
}

/// The last stored part is revised even if nothing fits into it. An older head, which would give the same bits out
/// again, then disagrees with the part that it would add to.
fn append_texts<'a, 'e>(
    parts: &Parts<'a, impl Store>,
    head: &mut HeadDraft,
    entries: impl Iterator<Item = (&'e Entry, u32)>,
    drafts: &mut Drafts<'a>,
) -> Result<()> {
    let mut writer = match head.counts.text_parts.checked_sub(1) {
        Some(last) => TextWriter::after(parts.text_part(last)?),
        None => {
            head.counts.text_parts = 1;
            head.first_bits.push(0);
            TextWriter::new(0)
        }
    };
    for (entry, bit) in entries {
        while !writer.push(entry) {
            let full = std::mem::replace(&mut writer, TextWriter::new(FULL_SIZE));
            drafts.push((Part::Texts(head.counts.text_parts - 1), full.into_draft()));
            head.counts.text_parts += 1;
            head.first_bits.push(bit);
        }
    }
    drafts.push((Part::Texts(head.counts.text_parts - 1), writer.into_draft()));
    Ok(())
}

/// Puts `new` in the index, which then has `users` users.
fn extend_index<'a>(
    parts: &Parts<'a, impl Store>,
    users: u32,
    mut new: Vec<Indexed>,
    drafts: &mut Drafts<'a>,
) -> Result<()> {
    let mut rebuilt = rebuild_for(parts, users)?;
    let part_count = index::part_count(users);
    new.sort_unstable_by_key(|user| user.hash);
    for group in new.chunk_by(|one, other| one.hash.node(part_count) == other.hash.node(part_count)) {
        let node = group[0].hash.node(part_count);
        let inserted = match rebuilt.iter_mut().find(|part| part.node == node) {
            Some(part) => group.iter().try_for_each(|user| part.insert(*user)),
            None => {
                parts.index_part(node)?.insert(group).map(|draft| drafts.push((Part::Index(node.part_number()), draft)))
            }
        };
        inserted.map_err(|Full| full(parts.store))?;
    }
    drafts.extend(rebuilt.into_iter().map(|part| (Part::Index(part.node.part_number()), part.into_draft())));
    Ok(())
}

/// The parts that have to be built anew for an index of `users` users, holding those who are stored already.
fn rebuild_for(parts: &Parts<impl Store>, users: u32) -> Result<Vec<NewIndexPart>> {
    let stored_users = parts.head.counts.users;
    let stored_parts = index::part_count(stored_users);
    let size = index::part_size(users);
    let mut rebuilt = Vec::new();
    if stored_parts == 0 || size > index::part_size(stored_users) {
        let mut root = NewIndexPart::new(Node::ROOT, size);
        if stored_parts > 0 {
            let stored = parts.index_part(Node::ROOT)?;
            stored.users().try_for_each(|user| root.insert(user)).map_err(|Full| full(parts.store))?;
        }
        rebuilt.push(root);
    }
    for part_count in stored_parts.max(1)..index::part_count(users) {
        let node = Node::next_to_split(part_count);
        let unstored = rebuilt.iter().position(|part| part.node == node).map(|at| rebuilt.swap_remove(at));
        let parent = match &unstored {
            Some(part) => part.view(),
            None => parts.index_part(node)?,
        };
        rebuilt.extend(parent.split().map_err(|Full| full(parts.store))?);
    }
    Ok(rebuilt)
}

#[cold]
pub fn full(store: &impl Store) -> Error {
    damaged(store, format_args!("a part of its index has no empty slot"))
}
