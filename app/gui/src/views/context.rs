//! Every field of the selected op's `DispatchContext`.

use super::dispatch;
use crate::answers::Explanation;
use crate::command::{Command, Commands};
use crate::document::Document;
use crate::theme::{self, Palette};
use crate::widgets::{self, Text};
use egui::{Role, Sense, Ui, WidgetInfo};
use tirx_lowering::dispatch::ContextField;
use tirx_view::{CallbackRow, FieldValues};

pub fn show(ui: &mut Ui, document: &Document, commands: &mut Commands) {
    let Some(decision) = document.decision() else { return dispatch::overview(ui, document, commands) };
    let Some(Explanation { context, .. }) = dispatch::explanation(ui, document, decision) else { return };
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    ui.spacing_mut().item_spacing.y = 2.0;
    widgets::note(ui, ContextField::OVERVIEW);
    // What the variant did comes before what it was given, since the inspector is seldom tall enough for both.
    let was_used = |each: &&FieldValues| {
        matches!(each.field, ContextField::Callbacks | ContextField::SharedState) && !each.values.is_empty()
    };
    let (used, others): (Vec<_>, Vec<_>) = context.fields.iter().partition(was_used);
    for FieldValues { field, values, .. } in used.into_iter().chain(others) {
        widgets::rule(ui);
        let name = Text::new(format!("{}   ", field.name()), theme::strong(theme::BODY), palette.text);
        match &values[..] {
            _ if values.is_empty() => name.then("empty", small.clone(), palette.muted),
            _ if *field == ContextField::Callbacks => {
                name.then("click one to light it up", small.clone(), palette.faint)
            }
            [only] => name.prose(only, small.clone(), palette.text),
            lines => {
                lines.iter().fold(name, |text, line| text.prose(&format!("\n{line}"), small.clone(), palette.text))
            }
        }
        .show(ui);
        widgets::note(ui, field.meaning());
        if *field == ContextField::Callbacks {
            for (index, row) in context.callbacks.iter().enumerate() {
                let is_first = index == 0 || context.callbacks[index - 1].kind != row.kind;
                if callback(ui, row, is_first, document.callback == Some(index)) {
                    commands.push(Command::SelectCallback(index));
                }
            }
        }
    }
}

/// True where it is clicked.
fn callback(ui: &mut Ui, row: &CallbackRow, explained: bool, selected: bool) -> bool {
    let palette = Palette::of(ui);
    let fill = if selected { palette.selected_line } else { palette.chrome };
    let card = widgets::card(ui, fill, |ui| {
        Text::new(row.kind.name(), theme::strong(theme::SMALL), palette.accent).show(ui);
        let mut code = Text::new(&row.code, theme::mono(theme::CODE - 1.0), palette.text);
        code.0.wrap.max_rows = 4;
        code.show(ui);
        row.remark.iter().for_each(|remark| drop(widgets::note(ui, remark)));
        if explained {
            widgets::note(ui, row.kind.meaning());
        }
    });
    if row.placed.is_empty() {
        widgets::note(ui, "It has no statement in the next stage to light up.");
        return false;
    }
    let response = card.interact(Sense::click()).on_hover_cursor(egui::CursorIcon::PointingHand);
    response
        .widget_info(|| WidgetInfo::selected(Role::Button, true, selected, format!("Light up {}", row.kind.name())));
    response.clicked()
}
