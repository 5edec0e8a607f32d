//! From the launch, through each filter and the scope switch, to the selected statement's inter and intra.

use super::threads;
use crate::command::{Command, Commands};
use crate::document::Document;
use crate::theme::{self, Palette};
use crate::widgets::{self, Icon, Text};
use egui::Ui;
use tirx_lowering::reach::{Step, StepKind};

pub fn show(ui: &mut Ui, document: &Document, commands: &mut Commands) {
    let Some((stmt, _)) = threads::subject(ui, document, commands) else { return };
    let Some(Some(arrivals)) = widgets::answer(ui, document.answers.arrivals.get(stmt.id()), threads::SEARCHING) else {
        return;
    };
    ui.spacing_mut().item_spacing.y = 2.0;
    for step in &arrivals.chain {
        widgets::rule(ui);
        show_step(ui, document, step, commands);
    }
    widgets::rule(ui);
    widgets::note(ui, "An axis reads [extent, offset]. The counts are of one CTA.");
}

fn show_step(ui: &mut Ui, document: &Document, step: &Step, commands: &mut Commands) {
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    let (icon, colour) = match step.kind {
        StepKind::Launch => (Icon::Play, palette.faint),
        StepKind::Followed => (Icon::Check, palette.success),
        StepKind::Unfollowed => (Icon::Warning, palette.warning),
        StepKind::ScopeSwitch => (Icon::Forward, palette.faint),
        StepKind::Inter | StepKind::Intra => (Icon::Dash, palette.faint),
    };
    icon.item(ui, colour, |ui| {
        let name = Text::new(&step.title, theme::strong(theme::BODY), palette.text);
        if !matches!(step.kind, StepKind::Launch | StepKind::Followed | StepKind::Unfollowed) {
            return drop(name.prose(&format!("   {}", step.detail), small, palette.muted).show(ui));
        }
        let (counts, colour) = match (step.believed, step.actual) {
            (Some(believed), Some(actual)) if believed == actual => (tirx_view::count(actual, "thread"), palette.muted),
            (Some(believed), Some(actual)) => (format!("{believed} believed, {actual} real"), palette.warning),
            (Some(believed), None) => (format!("{believed} believed, real unknown"), palette.warning),
            (None, Some(actual)) => (format!("{actual} real"), palette.warning),
            (None, None) => (String::new(), palette.muted),
        };
        let counts = |ui: &mut Ui| drop(Text::new(counts, small, colour).show(ui));
        widgets::row(ui, counts, |ui| {
            let line = tirx_view::line_of(&document.trace, &step.stmt);
            let clicked = name.show_link(ui).clicked();
            commands.extend(line.filter(|_| clicked).map(|line| Command::Select { stage: 0, line, clicked: None }));
        });
        widgets::note(ui, &step.detail);
    });
}
