//! One frame of the dashboard.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::entry::{Entry, Group};
use super::keys::HELP;
use super::pane::{self, Content, Tab};
use super::state::{Field, Mode, Places, State};
use super::theme::{Theme, Tone};
use crate::status::WorkOutcome;
use crate::store::State as WorkerState;
use crate::{present, text};

const MOST_FOOTER_ROWS: usize = 4;
const MOST_REASON_ROWS: usize = 3;

pub(super) fn draw(frame: &mut Frame, state: &mut State) {
    let footer = footer(state, frame.area().width.into());
    let [top, middle, bottom] = Layout::vertical([Length(1), Fill(1), Length(footer.len() as u16)]).areas(frame.area());
    let longest = state.entries.iter().map(|entry| entry.name.width()).max().unwrap_or(0) as u16;
    let has_costs = middle.width >= 120 && state.board.as_ref().is_some_and(|board| board.cost.is_some());
    let [left, right] = Layout::horizontal([
        Length(
            (longest + if has_costs { 28 } else { 19 }).max(if has_costs { 40 } else { 26 }).min(middle.width / 5 * 2),
        ),
        Fill(1),
    ])
    .areas(middle);
    state.places = Places::default();
    header(frame, state, top);
    list(frame, state, left);
    details(frame, state, right);
    if let (Mode::Typing(..), Some(last)) = (&state.mode, footer.last()) {
        frame.set_cursor_position((last.width() as u16, bottom.bottom().saturating_sub(1)));
    }
    frame.render_widget(Paragraph::new(footer), bottom);
    if let Mode::Help = state.mode {
        help(frame, state.theme);
    }
}

pub(super) fn panel(theme: Theme) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(theme.style(Tone::Faint))
        .title_style(ratatui::style::Style::new().not_dim())
}

pub(super) fn lines(theme: Theme, content: Content) -> Paragraph<'static> {
    Paragraph::new(Vec::from_iter(content.into_iter().map(|(tone, line)| Line::from(theme.span(tone, line)))))
}

/// The repository, the queue and the cost.
fn header(frame: &mut Frame, state: &State, area: Rect) {
    let (theme, Some(board)) = (state.theme, &state.board) else { return };
    let cost = Line::from_iter([
        theme.span(Tone::Faint, " total "),
        theme.span(Tone::Strong, present::cost(board.cost.or(Some(0.0))) + " "),
    ]);
    let queue = match &board.queue[..] {
        [] => theme.span(Tone::Faint, "empty"),
        queue => {
            let visits = queue.iter().map(|visit| format!("{} → {}", text::list(&visit.names), visit.target));
            theme.span(Tone::Busy, Vec::from_iter(visits).join("; "))
        }
    };
    let title = [
        theme.span(Tone::Strong, format!(" {}", text::shortened(&board.repository, 24))),
        theme.span(Tone::Faint, "   queue: "),
        queue,
    ];
    let [left, right] = Layout::horizontal([Fill(1), Length(cost.width() as u16)]).areas(area);
    frame.render_widget(Line::from_iter(title), left);
    frame.render_widget(cost, right);
}

fn list(frame: &mut Frame, state: &mut State, area: Rect) {
    let (theme, inner) = (state.theme, area.inner(Margin::new(1, 1)));
    let mut rows: Vec<(Option<usize>, Line)> = Vec::new();
    let mut index = 0;
    for group in state.entries.chunk_by(|one, other| one.group == other.group) {
        rows.extend((index > 0).then(|| (None, Line::default())));
        let heading = [
            theme.span(Tone::Strong, format!(" {}", group[0].group.heading())),
            theme.span(Tone::Faint, format!(" {}", group.len())),
        ];
        rows.push((None, Line::from_iter(heading)));
        for entry in group {
            rows.push((Some(index), entry.line(theme, inner.width.into(), index == state.selected)));
            index += 1;
        }
    }
    let (height, selected) =
        (usize::from(inner.height), rows.iter().position(|(index, _)| *index == Some(state.selected)).unwrap_or(0));
    // The row above the selected one may be its heading.
    state.list_offset = state
        .list_offset
        .min(selected.saturating_sub(1))
        .max((selected + 1).saturating_sub(height))
        .min(rows.len().saturating_sub(height));
    let below = rows.iter().skip(state.list_offset + height).filter(|(index, _)| index.is_some()).count();
    let above = rows.iter().take(state.list_offset).filter(|(index, _)| index.is_some()).count();

    let mut block = panel(theme);
    if !state.filter.is_empty() {
        block = block.title(theme.span(Tone::Needy, format!(" /{} ", state.filter)));
    }
    let more = |count, arrow| {
        Line::from_iter((count > 0).then(|| theme.span(Tone::Plain, format!(" {arrow} {count} more ")))).right_aligned()
    };
    frame.render_widget(block.title(more(above, '↑')).title_bottom(more(below, '↓')), area);
    for ((index, line), place) in rows.into_iter().skip(state.list_offset).zip(inner.rows()) {
        frame.render_widget(line, place);
        state.places.entries.extend(index.map(|index| (place, index)));
    }
}

fn details(frame: &mut Frame, state: &mut State, area: Rect) {
    let (theme, inner) = (state.theme, area.inner(Margin::new(2, 1)));
    state.places.pane = inner;
    let Some(entry) = state.entry().cloned() else {
        let advice = if state.filter.is_empty() {
            "There are no worktrees. Press n to start a task."
        } else {
            "Nothing matches. Esc clears the filter."
        };
        frame.render_widget(panel(theme), area);
        frame.render_widget(Line::from_iter(state.board.as_ref().map(|_| theme.span(Tone::Faint, advice))), inner);
        return;
    };
    let title =
        [theme.span(Tone::Strong, format!(" {} ", entry.name)), theme.span(entry.tone, format!("{} ", entry.word))];
    let summary = summary(&entry, inner.width.into());
    let [above, tabs, below] = Layout::vertical([Length(summary.len() as u16), Length(1), Fill(1)]).areas(inner);
    frame.render_widget(lines(theme, summary), above);
    state.places.pane = below;

    let mut block = panel(theme).title(Line::from_iter(title));
    if entry.row.is_some() {
        tab_bar(frame, state, tabs);
        let conflicts = pane::conflicts(&entry);
        let content = match &state.pane {
            _ if state.tab == Tab::Conflicts => Some(&conflicts),
            Some((subject, content)) if subject.name.as_str() == entry.name && subject.tab == state.tab => {
                Some(content)
            }
            _ => None,
        };
        let size = (below.width.into(), below.height.into());
        let visible = content.map(|content| pane::visible(content, state.tab, size, &mut state.scroll));
        frame.render_widget(lines(theme, visible.unwrap_or_default()), below);
    }
    if state.scroll > 0 {
        let away =
            format!(" {} {} ", text::count(state.scroll, "row"), if state.tab.grows() { "below" } else { "above" });
        block = block.title_bottom(Line::from(theme.span(Tone::Plain, away)).right_aligned());
    }
    frame.render_widget(block, area);
}

/// Its figures, why it is in its state or else what its agent said last, and what it would conflict with.
pub(super) fn summary(entry: &Entry, width: usize) -> Content {
    let status = entry.row.as_ref().map(|row| &row.status);
    let last_words = status.filter(|_| entry.group == Group::Ready).and_then(|status| status.last_activity.as_ref());
    let (tone, words) = entry.reason.as_ref().map_or((Tone::Plain, last_words), |reason| (entry.tone, Some(reason)));
    let rows = words.iter().flat_map(|words| words.lines()).flat_map(|line| pane::wrapped(line, width));
    let others: Vec<_> = status.iter().flat_map(|status| &status.conflicts).map(|conflict| &conflict.with).collect();
    let conflict = (!others.is_empty()).then(|| (Tone::Bad, format!("≠ would conflict with {}", text::list(others))));
    let lines = [(Tone::Faint, entry.figures())]
        .into_iter()
        .chain(rows.take(MOST_REASON_ROWS).map(|row| (tone, row)))
        .chain(conflict);
    lines.map(|(tone, line)| (tone, text::shortened(&line, width))).collect()
}

fn tab_bar(frame: &mut Frame, state: &mut State, area: Rect) {
    let (theme, mut x) = (state.theme, area.x + 1);
    frame.render_widget(theme.span(Tone::Faint, "─".repeat(area.width.into())), area);
    for (number, tab) in (1..).zip(Tab::ALL) {
        let label = match tab == state.tab {
            true => theme
                .span(Tone::Strong, format!("[{number} {tab:?}]"))
                .patch_style(ratatui::style::Style::new().not_dim()),
            false => theme.span(Tone::Faint, format!(" {number} {tab:?} ")),
        };
        let place = Rect { x, width: label.width() as u16, ..area }.intersection(area);
        x += label.width() as u16 + 1;
        frame.render_widget(label, place);
        state.places.tabs.push((place, tab));
    }
}

/// What was last said, and below it the keys, a question or what is being typed.
fn footer(state: &State, width: usize) -> Vec<Line<'static>> {
    let theme = state.theme;
    let rows = |tone, text: &str| {
        Vec::from_iter(
            pane::wrapped(text, width.saturating_sub(2))
                .iter()
                .map(|row| Line::from(theme.span(tone, format!(" {row}")))),
        )
    };
    let mut footer = state.said.as_ref().map(|(tone, text)| rows(*tone, &text.replace('\n', " "))).unwrap_or_default();
    footer.truncate(MOST_FOOTER_ROWS);
    let last = match &state.mode {
        Mode::Browsing | Mode::Help => vec![key_hints(state, width)],
        Mode::Asking(question) => rows(Tone::Strong, &format!("{} [y/N]", question.text)),
        Mode::Typing(field, line) => {
            let label = match field {
                Field::Filter => "Filter".to_owned(),
                Field::Task => "New task".to_owned(),
                Field::NameFor { .. } => "Its name".to_owned(),
                Field::Message { name, now } => format!("{} {name}", if *now { "Interrupt" } else { "Tell" }),
            };
            rows(Tone::Plain, &format!("{label}: {}", line.replace('\n', "↵")))
        }
    };
    let hidden = last.len().saturating_sub(MOST_FOOTER_ROWS);
    footer.extend(last.into_iter().skip(hidden));
    footer
}

/// The keys that suit the selected entry come first.
fn key_hints(state: &State, width: usize) -> Line<'static> {
    use WorkOutcome::{Blocked, ChangesRequested, CiFailed, Conflict, NeedsApproval, Refused, VerifyFailed, Waiting};
    let status = state.entry().and_then(|entry| Some((entry.group, &entry.row.as_ref()?.status)));
    let own: &[&str] =
        match status.map(|(group, it)| (group, it.attention.as_ref().map(|it| it.outcome), it.worktree.state)) {
            None => &[],
            Some((_, Some(Blocked), _)) => &["m answer", "a attach", "d remove"],
            Some((_, Some(Waiting), _)) => &["a attach", "m message", "l land"],
            Some((_, Some(Conflict | VerifyFailed | Refused | CiFailed | ChangesRequested), _)) => {
                &["f fix", "l land", "a attach", "d remove"]
            }
            Some((_, Some(NeedsApproval), _)) => &["A approve", "m message", "d remove"],
            Some((_, _, WorkerState::Queued | WorkerState::Planning | WorkerState::Running)) => {
                &["m message", "a attach", "s stop"]
            }
            Some((Group::Ready, ..)) => &["l land", "L land all", "m message", "d remove"],
            Some((Group::InReview, ..)) => &["m message", "f fix", "a attach"],
            Some((Group::Landed, ..)) => &["c clean up", "u undo"],
            Some(_) => &["r resume", "a attach", "m message", "d remove"],
        };
    let (theme, always) = (state.theme, ["? help", "q quit"]);
    let mut hints: Vec<_> = own.iter().chain(&["n new", "/ filter"]).copied().collect();
    while hints.iter().chain(&always).map(|hint| hint.len() + 2).sum::<usize>() > width && hints.pop().is_some() {}
    let spans = |hint: &str| -> [Span; 2] {
        [theme.span(Tone::Strong, format!(" {}", &hint[..1])), theme.span(Tone::Faint, format!("{} ", &hint[1..]))]
    };
    Line::from_iter(hints.into_iter().chain(always).flat_map(spans))
}

fn help(frame: &mut Frame, theme: Theme) {
    let area = frame.area().centered(Length(66), Length(HELP.len() as u16 + 2));
    let rows = HELP.map(|(keys, what)| {
        Line::from_iter([theme.span(Tone::Strong, format!(" {keys:<11}")), theme.span(Tone::Plain, what)])
    });
    frame.render_widget(Clear, area);
    frame.render_widget(
        Paragraph::new(rows.to_vec()).block(panel(theme).title(theme.span(Tone::Strong, " Keys "))),
        area,
    );
}
