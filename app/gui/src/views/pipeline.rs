//! The strip of stages, in the order in which they are made.

use crate::command::{Command, Commands};
use crate::document::Document;
use crate::theme::{self, Palette};
use crate::widgets::Icon;
use egui::{Align2, Color32, Rect, Role, Sense, Shape, Stroke, Ui, WidgetInfo, vec2};

const HEIGHT: f32 = 20.0;
const ROW_GAP: f32 = 3.0;
/// How far the point of a step reaches into the next.
const POINT: f32 = 5.0;
const PADDING: f32 = 16.0;
const ICON: f32 = 13.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Changed,
    Unchanged,
    Failed,
    NotReached,
}

struct Step<'a> {
    name: &'a str,
    summary: &'a str,
    fate: Fate,
    width: f32,
}

pub fn show(ui: &mut Ui, document: &Document, current: usize, commands: &mut Commands) {
    let steps = steps(ui, document);
    let width = ui.available_width() - POINT;
    let rows = rows(&steps, width);
    let height = rows.len() as f32 * (HEIGHT + ROW_GAP) - ROW_GAP;
    let (area, _) = ui.allocate_exact_size(vec2(width, height), Sense::hover());
    let current = if document.fails_to_parse() { 0 } else { current };
    for (row, range) in rows.into_iter().enumerate() {
        let spare = (width - steps[range.clone()].iter().map(|step| step.width).sum::<f32>()) / range.len() as f32;
        let mut corner = area.min + vec2(0.0, row as f32 * (HEIGHT + ROW_GAP));
        for index in range {
            let rect = Rect::from_min_size(corner, vec2(steps[index].width + spare, HEIGHT));
            corner.x = rect.right();
            if show_step(ui, &steps[index], rect, index == current) {
                commands.push(Command::ShowStage(index));
            }
        }
    }
}

fn steps<'a>(ui: &Ui, document: &'a Document) -> Vec<Step<'a>> {
    let trace = &document.trace;
    let failed = trace.failure.as_ref().map(|_| if document.fails_to_parse() { 0 } else { trace.stages.len() });
    let made = trace
        .stages
        .iter()
        .map(|stage| (&*stage.name, &*stage.summary, if stage.changed { Fate::Changed } else { Fate::Unchanged }));
    let missing = trace.missing_stages().into_iter().map(|name| (name, "", Fate::NotReached));
    let step = |(index, (name, summary, fate)): (usize, (&'a str, &'a str, Fate))| {
        let fate = if failed == Some(index) { Fate::Failed } else { fate };
        let text = ui.painter().layout_no_wrap(name.into(), theme::text(theme::SMALL), Color32::PLACEHOLDER).size().x;
        Step { name, summary, fate, width: text + PADDING + if fate == Fate::Failed { ICON } else { 0.0 } }
    };
    made.chain(missing).enumerate().map(step).collect()
}

/// As few rows as hold the steps, of about equal length.
fn rows(steps: &[Step], width: f32) -> Vec<std::ops::Range<usize>> {
    let fill = |limit: f32| {
        let (mut rows, mut start, mut used) = (Vec::new(), 0, 0.0);
        for (index, step) in steps.iter().enumerate() {
            if used + step.width > limit && index > start {
                rows.push(std::mem::replace(&mut start, index)..index);
                used = 0.0;
            }
            used += step.width;
        }
        rows.push(start..steps.len());
        rows
    };
    let fewest = fill(width);
    let narrower = (50..100).map(|percent| fill(width * percent as f32 / 100.0));
    narrower.into_iter().find(|rows| rows.len() == fewest.len()).unwrap_or(fewest)
}

/// Returns whether it was clicked.
fn show_step(ui: &mut Ui, step: &Step, rect: Rect, current: bool) -> bool {
    let palette = Palette::of(ui);
    let reached = step.fate != Fate::NotReached;
    let response =
        ui.interact(rect, ui.scope_id().with(step.name), if reached { Sense::click() } else { Sense::hover() });
    let (fill, outline, ink) = match (step.fate, current) {
        (Fate::Failed, true) => (palette.error, palette.error, palette.on_accent),
        (Fate::Failed, false) => (palette.tint(palette.error), palette.error, palette.error),
        (_, true) => (palette.accent, palette.accent, palette.on_accent),
        (Fate::Changed, _) => (palette.selected_line, palette.selected_line, palette.text),
        (Fate::Unchanged, _) => (palette.chrome, palette.border, palette.faint),
        (Fate::NotReached, _) => (palette.chrome, palette.chrome, palette.faint.gamma_multiply(0.7)),
    };
    let outline = if reached && (response.hovered() || response.has_focus()) { palette.accent } else { outline };
    let body = Rect::from_min_max(rect.min.round(), rect.max.round()).shrink2(vec2(2.5, 0.5));
    let (notch, point) = (body.left_center() + vec2(POINT, 0.0), body.right_center() + vec2(POINT, 0.0));
    // It starts at the notch, from which the whole shape can be filled as a fan.
    let corners = vec![notch, body.left_top(), body.right_top(), point, body.right_bottom(), body.left_bottom()];
    let painter = ui.painter();
    painter.add(Shape::convex_polygon(corners, fill, Stroke::new(1.0, outline)));
    let centre = rect.center() + vec2(POINT * 0.7 + if step.fate == Fate::Failed { ICON / 2.0 } else { 0.0 }, 0.0);
    let text = painter.text(centre, Align2::CENTER_CENTER, step.name, theme::text(theme::SMALL), ink);
    if step.fate == Fate::Failed {
        Icon::Cross.paint(painter, text.left_center() - vec2(ICON / 2.0 + 1.0, 0.0), ink);
    }
    let (suffix, remark) = match step.fate {
        Fate::Changed => ("", ""),
        Fate::Unchanged => (", no change", "It changed nothing in this kernel."),
        Fate::Failed => (", failed", "Lowering stopped here."),
        Fate::NotReached => (", not reached", "Lowering stopped before it."),
    };
    response.widget_info(|| WidgetInfo::selected(Role::Button, reached, current, format!("{}{suffix}", step.name)));
    response.on_hover_text(format!("{}\n{remark}", step.summary).trim()).clicked()
}
