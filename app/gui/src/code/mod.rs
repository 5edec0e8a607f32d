//! A pane that shows one stage.

mod highlight;
mod listing;
mod wrap;

use crate::command::{Command, Commands};
use crate::document::Document;
use crate::layout::{HEADER, PaneId};
use crate::theme::{self, Palette};
use crate::views::problems;
use crate::widgets::{self, Icon, Text};
use egui::{
    Align, ComboBox, Frame, Layout, RichText, Role, ScrollArea, Sense, Stroke, Ui, UiBuilder, WidgetInfo, vec2,
};
pub use listing::ListingView;

pub struct StagePane {
    /// May lie past a failure. The pane then shows the failure, and the stage again once that is mended.
    stage: usize,
    listing: Option<ListingView>,
}

impl StagePane {
    pub fn new(stage: usize) -> Self {
        Self { stage, listing: None }
    }

    pub fn stage(&self) -> usize {
        self.stage
    }

    pub fn set_stage(&mut self, stage: usize) {
        *self = Self::new(stage);
    }

    pub fn reveal(&mut self) {
        if let Some(listing) = &mut self.listing {
            listing.reveal = true;
        }
    }

    pub fn header(
        &self,
        ui: &mut Ui,
        id: PaneId,
        document: &Document,
        current: bool,
        closable: bool,
        commands: &mut Commands,
    ) {
        let palette = Palette::of(ui);
        let stage = self.stage.min(document.last_stage());
        let name = document.stage_name(stage);
        ui.spacing_mut().item_spacing.y = 0.0;
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), HEADER), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Make {name} the current stage")));
        if response.clicked() {
            commands.push(Command::MakeCurrent(id));
        }
        ui.painter().rect_filled(rect, 0.0, palette.chrome);
        let underline = if current { Stroke::new(2.0, palette.accent) } else { Stroke::new(1.0, palette.border) };
        ui.painter().hline(rect.x_range(), rect.bottom() - underline.width / 2.0, underline);
        let inside = rect.shrink2(vec2(4.0, 2.0)).translate(vec2(0.0, -1.0));
        let ui = &mut ui.new_child(UiBuilder::new().max_rect(inside).layout(Layout::left_to_right(Align::Center)));
        stage_picker(ui, id, document, stage, commands);
        if current {
            let meaning = "The pipeline strip, the arrow keys, the tensors and Run follow this pane.";
            widgets::chip(ui, "current", palette.accent).on_hover_text(meaning);
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if closable && Icon::Cross.button(ui, &format!("Close the {name} pane")).clicked() {
                commands.push(Command::ClosePane(id));
            }
            Text::new(remark(document, stage), theme::text(theme::SMALL), palette.muted).show_line(ui);
        });
    }

    pub fn body(&mut self, ui: &mut Ui, id: PaneId, document: &Document, commands: &mut Commands) {
        let stage = self.stage.min(document.last_stage());
        match document.trace.stages.get(stage) {
            Some(made) => {
                self.listing.get_or_insert_with(|| ListingView::new(made.kind)).show(ui, id, document, stage, commands)
            }
            None => {
                ui.spacing_mut().item_spacing.y = 4.0;
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    Frame::new().inner_margin(14).show(ui, |ui| problems::show_failure(ui, document, commands));
                });
            }
        }
    }
}

fn stage_picker(ui: &mut Ui, id: PaneId, document: &Document, stage: usize, commands: &mut Commands) {
    let palette = Palette::of(ui);
    ui.visuals_mut().widgets.inactive.weak_bg_fill = palette.chrome;
    ui.visuals_mut().widgets.inactive.bg_stroke.color = palette.chrome;
    let title = RichText::new(document.stage_name(stage)).font(theme::strong(theme::BODY));
    let picker = ComboBox::from_id_salt("stage").width(0.0).selected_text(title).show_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().button_padding.y = 1.0;
        for index in 0..=document.last_stage() {
            let unchanged = document.trace.stages.get(index).is_some_and(|stage| !stage.changed);
            let label = format!("{}{}", document.stage_name(index), if unchanged { "  (no change)" } else { "" });
            let label = RichText::new(label).color(if unchanged { palette.faint } else { palette.text });
            if ui.selectable_label(index == stage, label).clicked() {
                commands.extend([Command::MakeCurrent(id), Command::ShowStage(index)]);
            }
        }
    });
    let name = format!("Stage shown: {}", document.stage_name(stage));
    picker.response.widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, &name));
}

/// How the stage relates to the one before, and to the selection.
fn remark(document: &Document, stage: usize) -> String {
    let Some(made) = document.trace.stages.get(stage) else { return String::new() };
    let link = document.selection.as_ref().filter(|selection| !selection.subjects.is_empty()).map(|selection| {
        let lines = tirx_view::count(selection.lines_in(stage).len(), "line");
        match stage.cmp(&selection.stage) {
            std::cmp::Ordering::Equal => format!("line {} selected", selection.line),
            _ if selection.lines_in(stage).is_empty() => "the selection has no line here".into(),
            std::cmp::Ordering::Less => format!("the selection came from {lines}"),
            std::cmp::Ordering::Greater if document.callback.is_some() => format!("the callback made {lines}"),
            std::cmp::Ordering::Greater => format!("the selection became {lines}"),
        }
    });
    (!made.changed).then(|| "no change".into()).into_iter().chain(link).collect::<Vec<_>>().join("  ·  ")
}
