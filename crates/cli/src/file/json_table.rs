//! The first objects of a JSON file as a table, whose columns are the paths of their fields.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::json::{Framing, Objects};
use super::json_fields::unwrapped;

/// Deeper paths, and further ones, are those of objects that use their keys as data.
const MAX_PATH_BYTES: usize = 256;
const MAX_COLUMNS: usize = 2_000;

/// What the start of a JSON file shows.
#[derive(Default)]
pub struct JsonTable {
    /// The paths of all values that are not objects, in the order in which they first appear.
    pub paths: Vec<Vec<u8>>,
    /// The first value at each path that is not null or empty, as text.
    pub examples: Vec<Vec<u8>>,
    /// The path of a list of objects, which may be where the rows are.
    pub inner_list: Option<String>,
    pub objects: usize,
    /// The index of each of the `paths`.
    known: HashMap<String, usize>,
}

impl JsonTable {
    /// Damaged objects are passed over here, and the last one is cut off in most files.
    pub fn read(head: &[u8], framing: Framing) -> Self {
        let mut table = Self::default();
        let mut objects = Objects::new(head, framing);
        while let Ok(Some((_, text))) = objects.read() {
            if let Ok(object) = serde_json::from_str(&String::from_utf8_lossy(text)) {
                table.objects += 1;
                table.add_fields("", &object);
            }
        }
        table
    }

    fn add_fields(&mut self, prefix: &str, object: &Map<String, Value>) {
        for (key, value) in object.iter().filter(|(key, _)| prefix.len() + key.len() <= MAX_PATH_BYTES) {
            let path = format!("{prefix}{key}");
            match value.as_object().and_then(unwrapped).unwrap_or(value) {
                Value::Object(inner) => self.add_fields(&format!("{path}."), inner),
                value => self.add_value(path, value),
            }
        }
    }

    fn add_value(&mut self, path: String, value: &Value) {
        if value.get(0).is_some_and(Value::is_object) {
            self.inner_list.get_or_insert_with(|| path.clone());
        }
        if self.paths.len() < MAX_COLUMNS && !self.known.contains_key(&path) {
            self.known.insert(path.clone(), self.paths.len());
            self.paths.push(path.clone().into());
            self.examples.push(Vec::new());
        }
        if let Some(&index) =
            self.known.get(&path).filter(|index| self.examples[**index].is_empty() && !value.is_null())
        {
            self.examples[index] = value.as_str().map_or_else(|| value.to_string(), Into::into).into();
        }
    }
}
