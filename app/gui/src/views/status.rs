//! The bottom bar, and messages about the window as a whole.

use super::run;
use crate::command::{Command, Commands};
use crate::document::Document;
use crate::layout::Inspector;
use crate::runner::Runner;
use crate::theme::{self, Palette};
use crate::widgets::{self, Icon, Text};
use egui::{Align2, Stroke, StrokeKind, Ui};

pub fn show(ui: &mut Ui, document: &Document, stage: usize, runner: &Runner, commands: &mut Commands) {
    let (palette, font) = (Palette::of(ui), theme::text(theme::SMALL));
    let right = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.x = 14.0;
        Text::new(format!("{} engine", document.trace.engine.name()), font.clone(), palette.faint).show(ui);
        Text::new("← → stages   ↑ ↓ lines", font.clone(), palette.faint).show(ui);
        let errors = document.trace.failure.as_ref().map_or(0, |failure| failure.errors.len());
        let counts = [(errors, "error", palette.error), (document.problems.len() - errors, "warning", palette.warning)];
        for (number, noun, colour) in counts.into_iter().filter(|(number, ..)| *number > 0) {
            if Text::new(tirx_view::count(number, noun), theme::strong(theme::SMALL), colour).show_link(ui).clicked() {
                commands.push(Command::Inspect(Inspector::Problems));
            }
        }
        if let Some((_, verdict, colour)) = runner.outcome.as_ref().map(|outcome| run::verdict(outcome, palette))
            && Text::new(format!("Last run: {verdict}"), theme::strong(theme::SMALL), colour).show_link(ui).clicked()
        {
            commands.push(Command::Inspect(Inspector::Run));
        }
    };
    widgets::row(ui, right, |ui| {
        let summary = document.trace.stages.get(stage).map_or("Lowering stopped here.", |stage| &stage.summary);
        let name = Text::new(format!("{}   ", document.stage_name(stage)), theme::strong(theme::SMALL), palette.text);
        name.prose(summary, font.clone(), palette.muted).show_line(ui);
    });
}

pub fn notice(ui: &mut Ui, text: &str, commands: &mut Commands) {
    let colour = Palette::of(ui).error;
    let dismiss =
        |ui: &mut Ui| commands.extend(Icon::Cross.button(ui, "Dismiss").clicked().then_some(Command::DismissNotice));
    widgets::row(ui, dismiss, |ui| drop(Text::default().prose(text, theme::text(theme::BODY), colour).show(ui)));
}

/// Covers the window while a file is dragged over it.
pub fn drop_hint(ui: &Ui) {
    if ui.input(|input| input.raw.hovered_files.is_empty()) {
        return;
    }
    let (palette, screen) = (Palette::of(ui), ui.ctx().content_rect());
    let painter = ui.ctx().layer_painter(egui::LayerId::new(egui::Order::Foreground, ui.scope_id().with("drop")));
    painter.rect(
        screen,
        0.0,
        palette.surface.gamma_multiply(0.9),
        Stroke::new(3.0, palette.accent),
        StrokeKind::Inside,
    );
    painter.text(
        screen.center(),
        Align2::CENTER_CENTER,
        "Drop a kernel to open it",
        theme::strong(22.0),
        palette.accent,
    );
}
