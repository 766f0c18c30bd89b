//! Columns of text that fit the terminal.

use std::fmt::Display;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::output::{DIM, PLAIN};
use crate::text;

const GAP: usize = 2;
/// The last column is cut, but not below this; other columns go first.
const LAST_COLUMN_MINIMUM: usize = 24;

/// Printable text in one style.
#[derive(Clone)]
pub(super) struct Cell(String, Style);

pub(super) fn cell(text: impl Display) -> Cell {
    styled(PLAIN, text)
}

pub(super) fn styled(style: Style, text: impl Display) -> Cell {
    Cell(text::printable(text), style)
}

/// Rows of cells, in columns as wide as their widest cell.
#[derive(Default)]
pub(super) struct Table {
    headings: Vec<&'static str>,
    /// Each row with the lines that follow it.
    rows: Vec<(Vec<Cell>, String)>,
}

/// The columns and rows of standard output, if that is a terminal.
pub(super) fn terminal_size() -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|size| size.ws_col > 0)?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

impl Table {
    pub(super) fn with_headings(headings: &[&'static str]) -> Table {
        Table { headings: headings.to_vec(), rows: Vec::new() }
    }

    pub(super) fn row(&mut self, cells: impl Into<Vec<Cell>>) {
        self.row_with_details(cells, String::new());
    }

    pub(super) fn row_with_details(&mut self, cells: impl Into<Vec<Cell>>, details: String) {
        self.rows.push((cells.into(), details));
    }

    /// The table at its full width.
    pub(super) fn render(&self) -> String {
        self.fitted(usize::MAX, &[])
    }

    /// Fits `width` by dropping the `expendable` columns in order, then cutting the last one. Empty columns go too.
    pub(super) fn fitted(&self, width: usize, expendable: &[&str]) -> String {
        let heading = (self.headings.iter().map(|heading| styled(DIM, heading)).collect::<Vec<_>>(), String::new());
        let lines: Vec<_> = [&heading]
            .into_iter()
            .filter(|(cells, _)| !cells.is_empty() && !self.rows.is_empty())
            .chain(&self.rows)
            .collect();
        let count = self.rows.iter().map(|(cells, _)| cells.len()).max().unwrap_or(0);
        let widest = |column: usize| {
            lines.iter().filter_map(|(cells, _)| cells.get(column)).map(|cell| cell.0.width()).max().unwrap_or(0)
        };
        let is_used = |column: &usize| {
            self.rows.iter().any(|(cells, _)| cells.get(*column).is_some_and(|cell| !cell.0.is_empty()))
        };
        let mut columns: Vec<_> = (0..count).filter(is_used).map(|column| (column, widest(column))).collect();
        let before_last =
            |columns: &[(usize, usize)]| columns.iter().rev().skip(1).map(|(_, width)| width + GAP).sum::<usize>();
        for name in expendable {
            if before_last(&columns) + columns.last().map_or(0, |&(_, last)| last.min(LAST_COLUMN_MINIMUM)) > width {
                columns.retain(|&(column, _)| self.headings[column] != *name);
            }
        }
        let mut rendered = String::new();
        for (cells, details) in lines {
            let (mut used, mut owed) = (0, 0);
            for (Cell(content, style), column_width) in
                columns.iter().filter_map(|&(column, width)| Some((cells.get(column)?, width)))
            {
                let shown = text::shortened(content, width.saturating_sub(used + owed));
                if !shown.is_empty() && used + owed < width {
                    rendered += &format!("{:owed$}{style}{shown}{style:#}", "");
                    (used, owed) = (used + owed + shown.width(), 0);
                }
                owed += column_width.saturating_sub(shown.width()) + GAP;
            }
            rendered.extend(["\n", details]);
        }
        rendered
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn no_line_is_wider_than_the_terminal(rows in prop::collection::vec(["[a漢\n]{0,9}", "[a]{0,9}", "[a漢 ]{0,40}"], 0..4), width in 1..60usize) {
            let mut table = Table::with_headings(&["A", "B", "C"]);
            rows.iter().for_each(|row| table.row(row.iter().map(cell).collect::<Vec<_>>()));
            let rendered = anstream::adapter::strip_str(&table.fitted(width, &["B"])).to_string();
            prop_assert!(rendered.lines().all(|line| line.width() <= width), "{rendered}");
        }
    }
}
