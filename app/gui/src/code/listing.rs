//! The lines of a stage. Only the rows in sight are coloured and drawn.

use super::highlight::Highlighter;
use super::wrap::{Row, wrap};
use crate::command::{Command, Commands};
use crate::document::{Document, Mark};
use crate::layout::PaneId;
use crate::theme::{self, Palette};
use crate::widgets::{Icon, Text};
use egui::{Align2, Rangef, Rect, Role, ScrollArea, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};
use tirx_ir::Severity;
use tirx_lowering::StageKind;

const ROW_HEIGHT: f32 = 16.0;
const LEFT_MARGIN: f32 = 18.0;
const GUTTER_GAP: f32 = 10.0;
const SCROLL_BAR: f32 = 12.0;

pub struct ListingView {
    highlighter: Highlighter,
    rows: Vec<Row>,
    columns: usize,
    /// Whether to scroll to the selection in the next frame.
    pub reveal: bool,
    /// The scroll offset of the last frame, if there was one.
    offset: Option<f32>,
}

/// What the rows of one frame share.
struct Sheet<'a> {
    document: &'a Document,
    stage: usize,
    pane: PaneId,
    /// From 1.
    selected: Option<usize>,
    linked: &'a [usize],
    gutter: f32,
    column_width: f32,
}

impl ListingView {
    pub fn new(kind: StageKind) -> Self {
        Self { highlighter: Highlighter::new(kind), rows: Vec::new(), columns: usize::MAX, reveal: true, offset: None }
    }

    pub fn show(&mut self, ui: &mut Ui, pane: PaneId, document: &Document, stage: usize, commands: &mut Commands) {
        let lines = &document.lines[stage];
        let area = ui.available_rect_before_wrap();
        let column_width = ui.fonts_mut(|fonts| fonts.glyph_width(&theme::mono(theme::CODE), '0'));
        let gutter = LEFT_MARGIN + lines.len().to_string().len().max(2) as f32 * column_width + GUTTER_GAP;
        let columns = ((area.width() - gutter - SCROLL_BAR) / column_width) as usize;
        let rewrapped = columns != self.columns;
        if rewrapped {
            (self.rows, self.columns, self.reveal) = (wrap(lines, columns), columns, true);
            ui.ctx().request_discard("the rows changed");
            ui.ctx().request_repaint();
        }
        let selection = document.selection.as_ref();
        let selected = selection.filter(|selection| selection.stage == stage).map(|selection| selection.line);
        let linked = selection.map_or(&[][..], |selection| selection.lines_in(stage));
        let sheet = Sheet { document, stage, pane, selected, linked, gutter, column_width };
        let mut scroll = ScrollArea::vertical().auto_shrink(false);
        // A scroll area springs back to its length in the pass before, so new rows are revealed in the next.
        if !rewrapped && std::mem::take(&mut self.reveal) {
            let lines = if selected.is_some() { selected.as_slice() } else { linked };
            if let Some(offset) = self.offset_showing(lines, area.height()) {
                scroll = scroll.vertical_scroll_offset(offset);
            }
        }
        // A blank row at the end lets the top row be whole when the last is in sight.
        let rows = self.rows.len();
        let output = scroll.show_rows(ui, ROW_HEIGHT, rows + 1, |ui, visible| {
            visible.filter(|&index| index < rows).for_each(|index| self.show_row(ui, &sheet, index, commands));
        });
        if !rewrapped {
            self.offset = Some(output.state.clamped_offset().y);
        }
        self.paint_overview(ui, area, linked);
    }

    fn first_row(&self, line: usize) -> usize {
        self.rows.partition_point(|row| row.line + 1 < line)
    }

    /// Where to scroll to see as many of `lines` as fit. None where there are none, or they are in sight already.
    fn offset_showing(&self, lines: &[usize], height: f32) -> Option<f32> {
        let capacity = ((height / ROW_HEIGHT) as usize).max(1);
        let rows: Vec<_> = lines.iter().flat_map(|&line| self.first_row(line)..self.first_row(line + 1)).collect();
        let fitting = |from: usize| rows[from..].partition_point(|&row| row < rows[from] + capacity);
        let best = (0..rows.len()).rev().max_by_key(|&from| fitting(from))?;
        let (first, end) = (rows[best], rows[best + fitting(best) - 1] + 1);
        let in_sight = |top: f32| first as f32 * ROW_HEIGHT >= top && end as f32 * ROW_HEIGHT <= top + height;
        let top =
            first.saturating_sub((capacity - (end - first)).div_ceil(2)).min(self.rows.len().saturating_sub(capacity));
        (!self.offset.is_some_and(in_sight)).then_some(top as f32 * ROW_HEIGHT)
    }

    fn show_row(&mut self, ui: &mut Ui, sheet: &Sheet, index: usize, commands: &mut Commands) {
        let (palette, row) = (Palette::of(ui), self.rows[index].clone());
        let (lines, line, is_first) = (&sheet.document.lines[sheet.stage], row.line + 1, row.bytes.start == 0);
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::CLICK);
        let (selected, linked) = (sheet.selected == Some(line), sheet.linked.binary_search(&line).is_ok());
        let mark = sheet.document.marks.get(&line).filter(|_| sheet.stage == 0);
        let background = match mark {
            Some(mark) => Some(palette.blend(palette.severity(mark.severity), if selected { 0.2 } else { 0.1 })),
            None if selected => Some(palette.selected_line),
            None if linked => Some(palette.linked_line),
            None => response.hovered().then_some(palette.chrome),
        };
        let painter = ui.painter();
        if let Some(background) = background {
            painter.rect_filled(rect, 0.0, background);
        }
        if selected || linked {
            painter.rect_filled(rect.with_max_x(rect.left() + 3.0), 0.0, palette.accent);
        }
        if is_first {
            let colour = if selected || linked { palette.accent } else { palette.faint };
            let at = pos2(rect.left() + sheet.gutter - GUTTER_GAP, rect.center().y);
            painter.text(at, Align2::RIGHT_CENTER, line, theme::mono(theme::CODE - 1.0), colour);
        }
        let mut text = Text::default();
        let mut start = row.bytes.start;
        for &(end, token) in self.highlighter.tokens(lines, row.line) {
            let end = end.min(row.bytes.end);
            if end > start {
                let piece = &lines[row.line][std::mem::replace(&mut start, end)..end];
                text = text.then(piece, theme::mono(theme::CODE), token.colour(palette));
            }
        }
        let galley = painter.layout_job(text.0);
        let left = rect.left() + sheet.gutter + row.indent as f32 * sheet.column_width;
        let right = left + galley.size().x;
        painter.galley(pos2(left, rect.center().y - galley.size().y / 2.0), galley, palette.text);
        if let Some(mark) = mark.filter(|_| is_first) {
            paint_mark(ui, mark, rect, right);
        }
        let name = sheet.document.stage_name(sheet.stage);
        let label = || format!("{name} {line}: {}", lines[row.line][row.bytes.clone()].trim());
        response.widget_info(|| WidgetInfo::selected(Role::Button, true, selected || linked, label()));
        if response.clicked() {
            commands.push(Command::Select { stage: sheet.stage, line, clicked: Some(sheet.pane) });
        }
        response.context_menu(|ui| {
            if ui.button("Copy line").clicked() {
                ui.ctx().copy_text(lines[row.line].clone());
            }
            if ui.button("Copy stage").clicked() {
                ui.ctx().copy_text(sheet.document.trace.stages[sheet.stage].listing().text());
            }
        });
        if let Some(mark) = mark {
            response.on_hover_text_at_pointer(&mark.message);
        }
    }

    /// Ticks on the scroll bar, for linked lines that may be out of sight.
    fn paint_overview(&self, ui: &Ui, area: Rect, linked: &[usize]) {
        if self.rows.len() as f32 * ROW_HEIGHT <= area.height() {
            return;
        }
        let y = |line| (area.top() + area.height() * self.first_row(line) as f32 / self.rows.len() as f32).round();
        let mut painted = f32::MIN;
        for &line in linked {
            if y(line) > painted {
                painted = y(line + 1).max(y(line) + 2.0) - 0.5;
                let span = Rangef::new(y(line), painted + 0.5);
                ui.painter().vline(area.right() - 2.0, span, Stroke::new(4.0, Palette::of(ui).accent));
            }
        }
    }
}

fn paint_mark(ui: &Ui, mark: &Mark, row: Rect, text_end: f32) {
    let colour = Palette::of(ui).severity(mark.severity);
    let icon = if mark.severity == Severity::Error { Icon::Cross } else { Icon::Warning };
    icon.paint(ui.painter(), pos2(row.left() + 11.0, row.center().y), colour);
    if mark.opaque {
        let tag = ui.painter().layout_no_wrap("not evaluated".into(), theme::strong(theme::SMALL - 0.5), colour);
        let left = row.right() - SCROLL_BAR - tag.size().x - 4.0;
        if left > text_end + 8.0 {
            ui.painter().galley(pos2(left, row.center().y - tag.size().y / 2.0), tag, colour);
        }
    }
}
