//! Running the current stage, and its verdict.

use super::problems;
use crate::command::{Command, Commands};
use crate::document::Document;
use crate::runner::{ArrayUse, Outcome, Runner};
use crate::theme::{self, Palette};
use crate::widgets::{self, Icon, Text};
use egui::{Button, Color32, DragValue, Grid, ProgressBar, Role, Sense, Ui, WidgetInfo, vec2};
use tirx_ir::Number;
use tirx_run::{Backend, Comparison, Report};
use tirx_view::Problem;

/// The toolbar's button, which names the stage that will run.
pub fn button(ui: &mut Ui, document: &Document, stage: usize, runner: &Runner, commands: &mut Commands) {
    let palette = Palette::of(ui);
    let name = format!("Run {}", document.stage_name(runner.stage_to_run(&document.trace, stage)));
    let enabled = !document.fails_to_parse();
    let ink = if enabled { palette.on_accent } else { palette.faint };
    let shown = if ui.ctx().content_rect().width() < 1000.0 { "Run" } else { &name };
    let text = ui.painter().layout_no_wrap(shown.into(), theme::strong(theme::BODY), ink);
    let size = vec2(text.size().x + 36.0, ui.spacing().interact_size.y);
    let (rect, response) = ui.allocate_exact_size(size, if enabled { Sense::click() } else { Sense::hover() });
    let lit = response.hovered() || response.has_focus();
    let fill = if enabled { palette.blend(palette.accent, if lit { 0.85 } else { 1.0 }) } else { palette.raised };
    ui.painter().rect_filled(rect, theme::RADIUS, fill);
    Icon::Play.paint(ui.painter(), rect.left_center() + vec2(14.0, 0.0), ink);
    ui.painter().galley(rect.left_center() + vec2(26.0, -text.size().y / 2.0), text, ink);
    response.widget_info(|| WidgetInfo::labeled(Role::Button, enabled, &name));
    let hint =
        if enabled { format!("{name} on {} (Ctrl+R)", runner.backend) } else { "Mend the file's errors first".into() };
    commands.extend(response.on_hover_text(hint).clicked().then_some(Command::Run));
}

pub fn verdict(outcome: &Outcome, palette: &Palette) -> (Icon, &'static str, Color32) {
    match outcome {
        Outcome::Finished(report) if !report.is_verified() => (Icon::Dash, "Ran, not compared", palette.muted),
        Outcome::Finished(report) if report.passed() => (Icon::Check, "Passed", palette.success),
        Outcome::Finished(_) => (Icon::Cross, "Failed", palette.error),
        Outcome::Failed { .. } => (Icon::Cross, "No result", palette.error),
        Outcome::Unavailable(_) => (Icon::Warning, "Cannot use a GPU here", palette.warning),
        Outcome::Cancelled => (Icon::Dash, "Cancelled", palette.muted),
    }
}

pub fn show(ui: &mut Ui, document: &Document, stage: usize, runner: &mut Runner, commands: &mut Commands) {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 21.0;
        ui.horizontal_wrapped(|ui| {
            ui.selectable_value(&mut runner.backend, Backend::Simulator, "Simulator");
            ui.selectable_value(&mut runner.backend, Backend::Gpu, "GPU");
            ui.add_space(8.0);
            let label = ui.colored_label(Palette::of(ui).muted, "Seed");
            ui.add(DragValue::new(&mut runner.seed).range(0..=u32::MAX)).labelled_by(label.id);
        });
    });
    widgets::rule(ui);
    if let Some(progress) = runner.progress() {
        ui.horizontal(|ui| {
            ui.add(egui::Spinner::new().size(14.0));
            ui.label(progress.phase.to_string());
        });
        if let Some(fraction) = progress.fraction {
            ui.add(ProgressBar::new(fraction).desired_height(5.0).fill(Palette::of(ui).accent));
        }
        if ui.button("Cancel the run").clicked() {
            runner.cancel();
        }
    } else if let Some(outcome) = &runner.outcome {
        show_outcome(ui, document, outcome, commands);
        if matches!(outcome, Outcome::Unavailable(_)) && ui.button("Run on the simulator instead").clicked() {
            runner.backend = Backend::Simulator;
            commands.push(Command::Run);
        }
    } else {
        let name = document.stage_name(runner.stage_to_run(&document.trace, stage));
        widgets::note(
            ui,
            &format!("Run takes `{name}` to {}, and compares its outputs with those of the source.", runner.backend),
        );
    }
    if runner.stage_to_run(&document.trace, stage) != stage {
        widgets::note(ui, "The simulator does not run CUDA source. It runs the stage from which that is emitted.");
    }
    widgets::rule(ui);
    arrays(ui, document, runner, commands);
}

fn show_outcome(ui: &mut Ui, document: &Document, outcome: &Outcome, commands: &mut Commands) {
    let (icon, verdict, colour) = verdict(outcome, Palette::of(ui));
    ui.horizontal(|ui| {
        icon.show(ui, colour);
        Text::new(verdict, theme::strong(theme::TITLE), colour).show(ui);
    });
    match outcome {
        Outcome::Finished(report) => {
            show_report(ui, report);
            let warnings: Vec<_> =
                report.warnings.iter().map(|each| Problem::new(each, &document.trace.source)).collect();
            problems::list(ui, document, &warnings, commands);
        }
        Outcome::Failed { stage, problems } => {
            widgets::note(ui, &format!("`{stage}` did not run to its end."));
            problems::list(ui, document, problems, commands);
        }
        Outcome::Unavailable(problems) => {
            let sentences = problems.iter().flat_map(|problem| std::iter::once(&problem.message).chain(&problem.help));
            sentences.for_each(|sentence| drop(widgets::note(ui, sentence)));
        }
        Outcome::Cancelled => {}
    }
}

fn show_report(ui: &mut Ui, report: &Report) {
    let palette = Palette::of(ui);
    let fact = |ui: &mut Ui, name: &str, value: &str| {
        let name = Text::new(format!("{name}  "), theme::text(theme::SMALL), palette.muted);
        name.prose(value, theme::text(theme::SMALL), palette.text).show(ui);
    };
    Text::default().prose(&report.headline(), theme::text(theme::BODY), palette.text).show(ui);
    fact(ui, "Time", &report.timing.to_string());
    if let Some(error) = report.largest_error() {
        fact(ui, "Largest error", &if error == 0.0 { "0".into() } else { format!("{error:.2e}") });
    }
    for Comparison { tensor, reference, wrong, elements, first_wrong, .. } in &report.comparisons {
        let Some(first) = first_wrong else { continue };
        fact(
            ui,
            "First wrong",
            &format!("`{tensor}{:?}` is {}, expected {}", first.index, short(first.actual), short(first.expected)),
        );
        widgets::note(ui, &format!("{wrong} of the {elements} elements of `{tensor}` differ from {reference}."));
    }
    if !report.settings.is_empty() {
        fact(
            ui,
            "With",
            &report.settings.iter().map(|(name, value)| format!("`{name}={value}`")).collect::<Vec<_>>().join(", "),
        );
    }
    if let Some(why) = &report.not_compared {
        fact(ui, "Not compared with the source", why);
    }
}

/// With no more digits than tell a `float32` from its neighbours, where it is one.
fn short(number: Number) -> String {
    match number {
        Number::Float(value) if f64::from(value as f32) == value => format!("{:?}", value as f32),
        _ => number.to_string(),
    }
}

/// For each tensor parameter, where its input and its expected value come from.
fn arrays(ui: &mut Ui, document: &Document, runner: &mut Runner, commands: &mut Commands) {
    let Some(module) = document.trace.source_module() else { return };
    let width = ui.available_width() / 3.0;
    Grid::new("arrays").min_col_width(width.min(56.0)).max_col_width(width).spacing([10.0, 3.0]).show(ui, |ui| {
        ["Tensor", "Input", "Expected"].into_iter().for_each(|heading| widgets::heading(ui, heading));
        ui.end_row();
        for name in module.entry().buffer_map.iter().map(|(_, tensor)| tensor.name()) {
            ui.monospace(name);
            for (purpose, default, noun) in
                [(ArrayUse::Input, "seeded…", "input"), (ArrayUse::Expected, "none…", "expected")]
            {
                let key = (name.to_owned(), purpose);
                let file = runner
                    .arrays
                    .get(&key)
                    .and_then(|path| path.file_name())
                    .map(|file| file.to_string_lossy().into_owned());
                ui.horizontal(|ui| {
                    if file.is_some() && Icon::Cross.button(ui, &format!("Forget the {noun} file of {name}")).clicked()
                    {
                        runner.arrays.remove(&key);
                    }
                    let button = ui.add(Button::new(file.as_deref().unwrap_or(default)).small().truncate());
                    if button.on_hover_text(format!("Choose a .npy file as the {noun} value of {name}")).clicked() {
                        commands.push(Command::ChooseArray(name.into(), purpose));
                    }
                });
            }
            ui.end_row();
        }
    });
}
