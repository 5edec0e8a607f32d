//! The decision table: each candidate in the order tried, with what it needed and what it found.

use crate::command::{Command, Commands};
use crate::theme::{self, Palette};
use crate::what_if::Question;
use crate::widgets::{self, Icon, Text};
use egui::Ui;
use tirx_lowering::Forcing;
use tirx_lowering::dispatch::{Condition, Decision};
use tirx_view::{CandidateRow, DecisionTable, Fate};

pub fn show(ui: &mut Ui, decision: &Decision, table: &DecisionTable, line: Option<usize>, commands: &mut Commands) {
    let mut rows = |ui: &mut Ui, rows: &[CandidateRow]| {
        for row in rows {
            widgets::rule(ui);
            candidate(ui, decision, row, line, commands);
        }
    };
    rows(ui, &table.rows);
    if let Some(summary) = table.folded_summary() {
        widgets::rule(ui);
        if widgets::fold(ui, "folded variants", &summary) {
            rows(ui, &table.folded);
        }
    }
}

fn candidate(ui: &mut Ui, decision: &Decision, row: &CandidateRow, line: Option<usize>, commands: &mut Commands) {
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    let (icon, colour) = match row.fate {
        Fate::Won => (Icon::Check, palette.success),
        Fate::Failed => (Icon::Cross, palette.error),
        Fate::Stopped => (Icon::Warning, palette.warning),
        Fate::WouldPass | Fate::WouldFail | Fate::Untried => (Icon::Dash, palette.muted),
    };
    icon.item(ui, colour, |ui| {
        let offer = |ui: &mut Ui| {
            let is_offered = row.fate == Fate::WouldPass && line.is_some();
            if is_offered && widgets::link(ui, "Compare", &format!("Compare with {}", row.name)).clicked() {
                let forcing = Forcing::Variant(row.name.clone());
                commands.push(Command::WhatIf(Question { line, forcing, arch: None }));
            }
        };
        widgets::row(ui, offer, |ui| {
            let font = if row.fate == Fate::Won { theme::strong(theme::BODY) } else { theme::text(theme::BODY) };
            let label = row.origin.label().map(|label| format!("  ({label})")).unwrap_or_default();
            let name = Text::new(&row.name, font, palette.text).then(label, small.clone(), palette.keyword);
            name.then(format!("   {}", row.verdict), small.clone(), colour).show(ui).on_hover_ui(|ui| {
                widgets::note(ui, &format!("Priority {}. {}", row.priority, row.summary));
            });
        });
        if row.fate == Fate::Won {
            choices(ui, decision, row);
        }
        row.unmet.iter().for_each(|unmet| condition(ui, unmet, false));
        row.trouble.iter().for_each(|why| drop(widgets::note(ui, why)));
        let met = format!("{} met", tirx_view::count(row.met.len(), "condition"));
        if !row.met.is_empty() && widgets::fold(ui, &row.name, &met) {
            row.met.iter().for_each(|met| condition(ui, met, true));
        }
    });
}

fn condition(ui: &mut Ui, condition: &Condition, holds: bool) {
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    let colour = if holds { palette.success } else { palette.error };
    Text::new(format!("{}  ", condition.name), theme::strong(theme::SMALL), colour)
        .then("needs ", small.clone(), palette.muted)
        .prose(&condition.needed, small.clone(), palette.text)
        .then("; found ", small.clone(), palette.muted)
        .prose(&condition.found, small.clone(), palette.text)
        .show(ui);
    if let Some(remedy) = condition.remedy.as_ref().filter(|_| !holds) {
        Text::new("To meet it: ", small.clone(), palette.accent).prose(remedy, small, palette.muted).show(ui);
    }
}

fn choices(ui: &mut Ui, decision: &Decision, winner: &CandidateRow) {
    let (palette, small) = (Palette::of(ui), theme::text(theme::SMALL));
    widgets::note(ui, &winner.summary);
    for choice in &decision.choices {
        let limit = choice.limited_by.as_ref().map(|limit| format!("  (limit: {limit})")).unwrap_or_default();
        Text::new(format!("{}  ", choice.name), small.clone(), palette.muted)
            .prose(&choice.value, theme::strong(theme::SMALL), palette.text)
            .prose(&limit, small.clone(), palette.muted)
            .show(ui);
    }
}
