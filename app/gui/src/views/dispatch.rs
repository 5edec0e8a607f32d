//! The variant that the selected tile op got, and why not the others.

use crate::command::{Command, Commands};
use crate::document::Document;
use crate::theme::{self, Palette};
use crate::widgets::{self, Icon, Text};
use egui::Ui;
use tirx_ir::StmtKind;
use tirx_view::{DispatchView, Status, VariantGroup};

pub fn show(ui: &mut Ui, document: &Document, commands: &mut Commands) {
    let subject = document.subject();
    let Some(view) = subject.and_then(|stmt| document.dispatches.iter().find(|view| view.stmt == stmt.id())) else {
        return overview(ui, document, commands);
    };
    for (index, group) in view.variants.iter().enumerate() {
        if index > 0 {
            widgets::rule(ui);
        }
        variant(ui, view, group);
    }
    if view.variants.is_empty() {
        widgets::note(ui, &format!("`{}` has no variant for this target.", view.op));
    }
}

/// With no dispatched op selected: all of them, to choose from.
fn overview(ui: &mut Ui, document: &Document, commands: &mut Commands) {
    let palette = Palette::of(ui);
    let is_tile_op = |stmt: &tirx_ir::Stmt| matches!(stmt.kind(), StmtKind::Tile(_));
    let why = if document.subject().is_some_and(is_tile_op) {
        "Lowering stopped before this op was dispatched."
    } else if !document.dispatches.is_empty() {
        "The selected line is not a tile op. These are:"
    } else if document.trace.failure.is_some() {
        "Lowering stopped before any tile op was dispatched."
    } else {
        "This kernel has no tile ops, so dispatch has nothing to choose."
    };
    widgets::note(ui, why);
    for view in &document.dispatches {
        widgets::rule(ui);
        let line = view.line.map(|line| format!("line {line}")).unwrap_or_default();
        let place = |ui: &mut Ui| drop(Text::new(line, theme::text(theme::SMALL), palette.faint).show(ui));
        widgets::row(ui, place, |ui| {
            let op =
                Text::new(format!("{} {}", view.scope, view.op), theme::strong(theme::BODY), palette.scope(view.scope));
            let (winner, colour) = view.winner().map_or(("no variant", palette.error), |name| (name, palette.text));
            if op.then(format!(" → {winner}"), theme::mono(theme::CODE), colour).show_link(ui).clicked() {
                commands.push(Command::SelectStatement(view.stmt));
            }
        });
    }
}

fn variant(ui: &mut Ui, view: &DispatchView, group: &VariantGroup) {
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    let (icon, colour) = match group.status {
        Status::Chosen => (Icon::Check, palette.success),
        Status::Rejected | Status::Declined => (Icon::Cross, palette.error),
        Status::Crashed | Status::NotModelled => (Icon::Warning, palette.warning),
        Status::OnRequest => (Icon::Cross, palette.faint),
        Status::Excluded | Status::NotReached => (Icon::Dash, palette.faint),
    };
    let chosen = group.status == Status::Chosen;
    icon.item(ui, colour, |ui| {
        let font = if chosen { theme::strong(theme::BODY + 0.5) } else { theme::text(theme::BODY) };
        let forced = view.forced.as_ref().is_some_and(|name| group.names.contains(name));
        let status = format!("{}{}", group.status.name(), if forced { ", named by dispatch=" } else { "" });
        let names =
            Text::new(group.names.join(", "), font, if colour == palette.faint { palette.muted } else { palette.text });
        let names = names.then(format!("   {}", status.replace(' ', "\u{a0}")), small.clone(), colour).show(ui);
        if !group.met.is_empty() {
            names.on_hover_ui(|ui| {
                widgets::heading(ui, "Conditions met");
                group.met.iter().for_each(|met| drop(widgets::note(ui, &format!("{}: {met}", met.name))));
            });
        }
        if group.status != Status::NotReached {
            widgets::note(ui, &group.reason);
        }
        if let Some(remedy) = &group.remedy {
            Text::new("To get it: ", small.clone(), palette.accent)
                .prose(remedy, small.clone(), palette.muted)
                .show(ui);
        }
        if chosen {
            choices(ui, view);
        }
    });
}

fn choices(ui: &mut Ui, view: &DispatchView) {
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    let fact = |name: &str, value: &str| {
        Text::new(format!("{name}  "), small.clone(), palette.muted).prose(
            value,
            theme::strong(theme::SMALL),
            palette.text,
        )
    };
    for choice in &view.choices {
        let limit = choice.limited_by.as_ref().map(|limit| format!("  (limit: {limit})")).unwrap_or_default();
        fact(&choice.name, &choice.value).prose(&limit, small.clone(), palette.muted).show(ui);
    }
    if !view.callbacks.is_empty() {
        fact("callbacks", &view.callbacks.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ")).show(ui);
    }
}
