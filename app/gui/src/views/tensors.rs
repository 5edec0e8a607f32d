//! The tensors of the current stage.

use crate::command::{Command, Commands};
use crate::document::Document;
use crate::theme::{self, Palette};
use crate::widgets::{self, Text};
use egui::Ui;
use tirx_ir::MemoryScope;
use tirx_view::{Role, TensorRow, Tensors};

const ROW_HEIGHT: f32 = 34.0;

pub fn show(ui: &mut Ui, document: &Document, stage: usize, commands: &mut Commands) {
    let (palette, tensors) = (Palette::of(ui), &document.tensors[stage]);
    if tensors.rows.is_empty() {
        return drop(widgets::note(ui, "This stage has no tensors."));
    }
    ui.spacing_mut().item_spacing.y = 2.0;
    let (scalars, rows): (Vec<_>, Vec<_>) = tensors.rows.iter().partition(|row| row.role == Role::Scalar);
    for group in rows.chunk_by(|a, b| section(a) == section(b)) {
        let heading = Text::new(section(group[0]), theme::strong(theme::SMALL), palette.muted);
        let remark = if group[0].role == Role::Allocation { totals(tensors) } else { String::new() };
        heading.then(remark, theme::text(theme::SMALL), palette.faint).show(ui);
        widgets::rule(ui);
        for row in group {
            // A row out of sight only takes up room. Unrolled kernels have thousands.
            let id = ui.scope_id().with(row.tensor.id());
            let height = ui.data(|data| data.get_temp(id)).unwrap_or(ROW_HEIGHT);
            let room = egui::Rect::from_min_size(ui.cursor().min, egui::vec2(ui.available_width(), height));
            if ui.is_rect_visible(room) {
                let height = ui.scope(|ui| show_row(ui, row, stage, commands)).response.rect.height();
                ui.data_mut(|data| data.insert_temp(id, height));
            } else {
                ui.allocate_space(room.size());
            }
        }
        ui.add_space(2.0);
    }
    if !scalars.is_empty() {
        widgets::heading(ui, "Scalar variables, in registers");
        widgets::rule(ui);
        let names: Vec<_> =
            scalars.iter().map(|row| format!("{}:\u{a0}{}", row.tensor.name(), row.tensor.dtype)).collect();
        Text::new(names.join(", "), theme::mono(theme::CODE - 0.5), palette.text).show(ui);
    }
}

fn section(row: &TensorRow) -> &'static str {
    match row.role {
        Role::Allocation | Role::Scalar => "Allocated",
        Role::Parameter => "Parameters",
        Role::View { .. } => "Views",
    }
}

fn totals(tensors: &Tensors) -> String {
    let shared = (tensors.allocated_bytes(MemoryScope::is_shared), "shared");
    let local = (tensors.allocated_bytes(|scope| scope == MemoryScope::Local), "a thread");
    let total = |(bytes, whose): (Option<i64>, &str)| {
        bytes.filter(|&bytes| bytes > 0).map(|bytes| format!("   {} {whose}", tirx_view::bytes(bytes)))
    };
    [shared, local].into_iter().filter_map(total).collect()
}

/// A view takes one line, since variants make many; its other facts show on hover.
fn show_row(ui: &mut Ui, row: &TensorRow, stage: usize, commands: &mut Commands) {
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    ui.spacing_mut().item_spacing.y = 0.0;
    let base = if let Role::View { of } = &row.role { Some(of) } else { None };
    let right = match base {
        Some(base) => Text::new(format!("of {base}"), small, palette.memory(row.tensor.scope)),
        None => Text::new(&row.size, small, palette.text),
    };
    widgets::row(
        ui,
        |ui| drop(right.show_within(ui, 100.0)),
        |ui| {
            let name = Text::new(row.tensor.name(), theme::strong(theme::BODY), palette.text);
            let name = name.then(format!(" {}", row.ty), theme::mono(theme::CODE - 0.5), palette.text);
            let response = if row.line.is_some() { name.show_link(ui) } else { name.show(ui) };
            commands.extend(row.line.filter(|_| response.clicked()).map(|line| Command::Select {
                stage,
                line,
                clicked: None,
            }));
            if base.is_some() {
                response.on_hover_ui(|ui| {
                    facts(row, palette)
                        .then(format!(" · spans {}", row.size), theme::text(theme::SMALL), palette.muted)
                        .show(ui);
                });
            }
        },
    );
    if base.is_none() {
        facts(row, palette).show(ui);
    }
    if let Some(layout) = &row.layout {
        Text::new(layout, theme::mono(theme::CODE - 1.0), palette.muted).show(ui);
    }
    ui.add_space(2.0);
}

fn facts(row: &TensorRow, palette: &Palette) -> Text {
    let layout = if row.layout.is_none() && row.tensor.shape.len() > 1 { " · row-major" } else { "" };
    let who = format!("{} {}", if row.role == Role::Parameter { "from" } else { "by" }, row.allocator);
    let scope = Text::new(row.tensor.scope.name(), theme::strong(theme::SMALL), palette.memory(row.tensor.scope));
    scope.then(format!("{layout} · {}", who.replace("line ", "line\u{a0}")), theme::text(theme::SMALL), palette.muted)
}
