//! Keeping a result from flooding an agent's context: pages of lists and of texts, and a limit for all the rest.

use std::collections::VecDeque;
use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::{Kind, Result, bail};
use crate::text;

const PAGE_BYTES: usize = 16 * 1024;
const RESULT_BYTES: usize = 32 * 1024;

/// A report with one page of its list.
#[derive(Serialize, JsonSchema)]
pub(super) struct Paged<R> {
    #[serde(flatten)]
    pub(super) report: R,
    /// The `offset` of the next page. Null on the last.
    pub(super) next_offset: Option<usize>,
}

/// Keeps the items from `offset` on that fill a page, and at least one. Gives the offset of the next.
pub(super) fn page<T: Serialize>(items: &mut Vec<T>, offset: usize) -> Option<usize> {
    items.drain(..offset.min(items.len()));
    let mut bytes = 0;
    let fits = |item: &&T| {
        bytes += serde_json::to_string(item).map_or(0, |json| json.len());
        bytes <= PAGE_BYTES
    };
    let count = items.iter().take_while(fits).count().max(1);
    let next = (count < items.len()).then_some(offset + count);
    items.truncate(count);
    next
}

/// A part of a long text. Offsets count bytes.
#[derive(Serialize, JsonSchema)]
pub(super) struct TextPage {
    text: String,
    offset: usize,
    /// The `offset` of the next page. Null on the last.
    next_offset: Option<usize>,
    total_bytes: usize,
}

/// Takes in a text of any length, and keeps one page of it.
pub(super) struct Window {
    /// With none, the last page is kept.
    offset: Option<usize>,
    kept: VecDeque<u8>,
    total_bytes: usize,
}

impl Write for Window {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.offset {
            Some(offset) => {
                let wanted = bytes.iter().skip(offset.saturating_sub(self.total_bytes));
                self.kept.extend(wanted.take(PAGE_BYTES - self.kept.len()));
            }
            None => {
                self.kept.extend(&bytes[bytes.len().saturating_sub(PAGE_BYTES)..]);
                self.kept.drain(..self.kept.len().saturating_sub(PAGE_BYTES));
            }
        }
        self.total_bytes += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Window {
    pub(super) fn at(offset: Option<usize>) -> Window {
        Window { offset, kept: VecDeque::new(), total_bytes: 0 }
    }

    pub(super) fn page_of(whole: &str, offset: usize) -> Result<TextPage> {
        let mut window = Window::at(Some(offset));
        window.write_all(whole.as_bytes())?;
        window.into_page()
    }

    /// It is cut between lines where it has several, and never within a character.
    pub(super) fn into_page(mut self) -> Result<TextPage> {
        let (total_bytes, kept) = (self.total_bytes, &*self.kept.make_contiguous());
        let first = self.offset.unwrap_or(total_bytes - kept.len());
        if first > total_bytes {
            bail!(Kind::InvalidInput.because(format!("`offset` is past the end, which is at {total_bytes}")));
        }
        // JSON spells a control character in six bytes.
        let mut spelled = 0;
        let fits = |byte: &&u8| {
            spelled += if byte.is_ascii_control() && !b"\n\t".contains(byte) {
                6
            } else {
                1 + usize::from(b"\n\t\"\\".contains(byte))
            };
            spelled <= PAGE_BYTES
        };
        let starts_letter = |at: &usize| kept.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
        let (start, end) = if self.offset.is_some() {
            let fitting = kept.iter().take_while(fits).count();
            let after_line = kept[..fitting].iter().rposition(|&byte| byte == b'\n').map(|at| at + 1);
            let within_line = || (1..fitting).rev().find(starts_letter).unwrap_or(fitting);
            (0, if first + fitting == total_bytes { fitting } else { after_line.unwrap_or_else(within_line) })
        } else {
            let from = kept.len() - kept.iter().rev().take_while(fits).count();
            let after_line = (from + 1..kept.len()).find(|&at| kept[at - 1] == b'\n');
            let within_line = || (from..).find(starts_letter).unwrap_or(from);
            (if first + from == 0 { 0 } else { after_line.unwrap_or_else(within_line) }, kept.len())
        };
        let (text, next_offset) = (String::from_utf8_lossy(&kept[start..end]).into_owned(), Some(first + end));
        Ok(TextPage {
            text,
            offset: first + start,
            next_offset: next_offset.filter(|next| *next < total_bytes),
            total_bytes,
        })
    }
}

/// The result, with its longest texts and lists cut if it is too large, and then with a warning.
pub(super) fn shortened(mut result: Value) -> Value {
    let (mut limit, mut is_cut) = (8192, false);
    while result.to_string().len() > RESULT_BYTES && limit > 0 {
        cut(&mut result, limit);
        (limit, is_cut) = (limit / 2, true);
    }
    if let Some(warnings) = result["warnings"].as_array_mut().filter(|_| is_cut) {
        warnings.push("this result was too large, so its long texts and lists are cut; ask for less at a time".into());
    }
    result
}

fn cut(value: &mut Value, limit: usize) {
    match value {
        Value::String(text) => *text = text::beginning(text, limit.max(128)),
        Value::Array(items) => {
            items.truncate((limit / 16).max(1));
            items.iter_mut().for_each(|item| cut(item, limit));
        }
        Value::Object(keys) => keys.values_mut().for_each(|item| cut(item, limit)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..crate::unit_tests::seeded_cases() })]

        #[test]
        fn pages_are_bounded_and_add_up_to_the_text(runs in prop::collection::vec(("[aé€\u{1}\"\n]{1,3}", 0..9000usize), 0..5)) {
            let whole: String = runs.iter().map(|(piece, times)| piece.repeat(*times)).collect();
            let (mut joined, mut next) = (String::new(), Some(0));
            while let Some(offset) = next {
                let page = Window::page_of(&whole, offset).unwrap();
                prop_assert!(json!(page.text).to_string().len() <= PAGE_BYTES + 2 && page.next_offset != Some(offset));
                (joined, next) = (joined + &page.text, page.next_offset);
            }
            prop_assert!(joined == whole);

            let mut window = Window::at(None);
            whole.as_bytes().chunks(1000).for_each(|chunk| window.write_all(chunk).unwrap());
            let last = window.into_page().unwrap();
            prop_assert!(whole[last.offset..] == last.text && last.text.is_empty() == whole.is_empty());
        }
    }

    #[test]
    fn a_result_of_any_shape_fits() {
        let files = vec!["f".repeat(300); 300];
        let result = shortened(
            json!({ "items": vec![json!({ "files": files }); 30], "text": "é".repeat(90_000), "warnings": [] }),
        );
        assert!(result.to_string().len() < RESULT_BYTES + 200);
        assert_eq!(result["warnings"].as_array().map(Vec::len), Some(1));
    }
}
