//! The CTAs of a launch and the threads of one CTA, as squares. The threads that arrive are drawn over the
//! outline of the box that dispatch believes, and each team is one block of its scope's colour.

use crate::theme::{self, Palette};
use crate::widgets;
use egui::{Align2, Color32, Rect, Role, Sense, Stroke, StrokeKind, Ui, WidgetInfo, pos2, vec2};
use tirx_ir::ExecScope;
use tirx_view::{Arrival, Arrivals, Membership, Threads};

const LANES: i64 = Threads::WARP_SIZE;
const WARPS_IN_GROUP: i64 = Threads::WARPS_PER_WARPGROUP;
/// CUDA's limit.
const MOST_THREADS: i64 = 1024;
const LABELS: f32 = 44.0;
const RULER: f32 = 13.0;
const GROUP_GAP: f32 = 3.0;

pub fn show(ui: &mut Ui, threads: &Threads, arrivals: &Arrivals, height: f32) {
    let top = ui.cursor().top();
    if let Some(ctas) = threads.ctas().filter(|_| threads.has_box()) {
        show_ctas(ui, threads, ctas);
    }
    match threads.threads_per_cta.or(arrivals.reach.threads_per_cta.map(|total| total as i64)) {
        Some(total @ 1..=MOST_THREADS) => {
            show_threads(ui, threads, arrivals, total, height - (ui.cursor().top() - top));
            legend(ui, threads, arrivals, total);
        }
        Some(total) => {
            drop(widgets::note(ui, &format!("A CTA of {total} threads is not drawn: CUDA allows 1 to {MOST_THREADS}.")))
        }
        None => drop(widgets::note(ui, "The threads are not drawn: their number is known only at run time.")),
    }
}

fn paint_cell(ui: &Ui, rect: Rect, membership: Membership, colour: Color32) {
    let palette = Palette::of(ui);
    let (fill, outline) = match membership {
        Membership::Active => (colour, Stroke::NONE),
        Membership::Possible => (palette.surface, Stroke::new(1.0, colour)),
        Membership::Idle => (palette.raised, Stroke::NONE),
    };
    ui.painter().rect(rect, 0.0, fill, outline, StrokeKind::Inside);
}

fn team_colour(palette: &Palette, threads: &Threads) -> Color32 {
    if threads.untracked.is_some() { palette.faint } else { palette.scope(threads.scope) }
}

fn paint_thread(ui: &Ui, rect: Rect, arrival: Arrival, colour: Color32) {
    let palette = Palette::of(ui);
    let (membership, colour) = match arrival {
        Arrival::Arrives => (Membership::Active, colour),
        Arrival::Missing => (Membership::Active, palette.missing),
        Arrival::Uncounted => (Membership::Active, palette.error),
        Arrival::Possible => (Membership::Possible, colour),
        Arrival::Idle => (Membership::Idle, colour),
    };
    paint_cell(ui, rect, membership, colour);
}

/// Of the kinds of thread in the picture, where believed and real differ.
fn legend(ui: &mut Ui, threads: &Threads, arrivals: &Arrivals, total: i64) {
    if arrivals.agrees() {
        return;
    }
    let palette = Palette::of(ui);
    let kinds: std::collections::BTreeSet<_> = (0..total as usize).map(|thread| arrivals.thread(thread)).collect();
    let entry = |ui: &mut Ui, words: &str| {
        let mut text = widgets::Text::default();
        text.0.append(&words.replace(' ', "\u{a0}"), 13.0, egui::TextFormat::simple(theme::text(10.5), palette.muted));
        let at = ui.label(ui.painter().layout_job(text.0)).rect.left_center();
        Rect::from_center_size(at + vec2(4.5, 0.0), vec2(9.0, 9.0))
    };
    ui.horizontal_wrapped(|ui| {
        if arrivals.reach.believed.is_some() {
            let swatch = entry(ui, "dispatch's box");
            ui.painter().rect_stroke(swatch, 0.0, Stroke::new(1.0, palette.text), StrokeKind::Inside);
        }
        for kind in kinds.into_iter().filter(|&kind| kind != Arrival::Idle) {
            let swatch = entry(ui, kind.words());
            paint_thread(ui, swatch, kind, team_colour(palette, threads));
        }
    });
}

fn label(ui: &Ui, at: egui::Pos2, align: Align2, text: impl ToString) {
    ui.painter().text(at, align, text, theme::text(10.5), Palette::of(ui).muted);
}

fn role(membership: Membership) -> &'static str {
    match membership {
        Membership::Active => "is in the box that dispatch believes",
        Membership::Possible => "may be in the box: that is chosen at run time",
        Membership::Idle => "is outside the box that dispatch believes",
    }
}

fn show_ctas(ui: &mut Ui, threads: &Threads, ctas: i64) {
    const PITCH: f32 = 13.0;
    const CAPTION: f32 = 150.0;
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), PITCH), Sense::hover());
    label(ui, rect.left_center(), Align2::LEFT_CENTER, "CTAs");
    let drawn = ctas.min(((rect.width() - LABELS - CAPTION) / PITCH).max(1.0) as i64);
    let cell = |index: i64| {
        Rect::from_min_size(rect.min + vec2(LABELS + index as f32 * PITCH, 1.0), vec2(PITCH - 2.0, PITCH - 2.0))
    };
    (0..drawn).for_each(|index| paint_cell(ui, cell(index), threads.cta(index), Palette::of(ui).scope(ExecScope::Cta)));
    let span = if threads.span == ExecScope::Cluster { "a cluster" } else { "the grid" };
    let caption =
        if drawn < ctas { format!("the first {drawn} of {ctas}") } else { format!("{ctas} in {span}, as believed") };
    label(ui, cell(drawn).left_center() + vec2(4.0, 0.0), Align2::LEFT_CENTER, caption);
    if let Some(index) =
        response.hover_pos().and_then(|at| (0..drawn).find(|&index| cell(index).expand(1.0).contains(at)))
    {
        response.on_hover_text_at_pointer(format!("CTA {index} of {span} {}", role(threads.cta(index))));
    }
}

/// Where each thread is drawn: a row for each warp, and a gap after each warpgroup.
struct Sheet {
    origin: egui::Pos2,
    pitch: egui::Vec2,
    warps: i64,
}

impl Sheet {
    fn cell(&self, thread: i64) -> Rect {
        let (warp, lane) = (thread / LANES, thread % LANES);
        let y = warp as f32 * self.pitch.y + (warp / WARPS_IN_GROUP) as f32 * GROUP_GAP;
        Rect::from_min_size(self.origin + vec2(lane as f32 * self.pitch.x, y), self.pitch)
    }

    /// The outline of the threads that are `inside`.
    fn paint_box(&self, ui: &Ui, inside: impl Fn(i64) -> bool) {
        let (painter, stroke) = (ui.painter(), Stroke::new(1.0, Palette::of(ui).text));
        for thread in (0..self.warps * LANES).filter(|&thread| inside(thread)) {
            let mut cell = self.cell(thread).translate(vec2(-0.5, -0.5));
            if !inside(thread - LANES) {
                painter.hline(cell.x_range(), cell.top(), stroke);
            }
            if inside(thread + LANES) {
                cell.max.y = self.cell(thread + LANES).top() - 0.5;
            } else {
                painter.hline(cell.x_range(), cell.bottom(), stroke);
            }
            if thread % LANES == 0 || !inside(thread - 1) {
                painter.vline(cell.left(), cell.y_range(), stroke);
            }
            if thread % LANES == LANES - 1 || !inside(thread + 1) {
                painter.vline(cell.right(), cell.y_range(), stroke);
            }
        }
    }

    fn paint_labels(&self, ui: &Ui, left: f32) {
        label(ui, pos2(left, self.origin.y - 1.0), Align2::LEFT_BOTTOM, "lane");
        for lane in [0, 8, 16, 24, 31] {
            label(ui, self.cell(lane).center_top() - vec2(0.0, 1.0), Align2::CENTER_BOTTOM, lane);
        }
        let every = [1, WARPS_IN_GROUP].into_iter().find(|&every| every as f32 * self.pitch.y >= 11.0).unwrap_or(8);
        for warp in (0..self.warps).step_by(every as usize) {
            let y = self.cell(warp * LANES).top() + self.pitch.y.max(11.0) / 2.0;
            label(ui, pos2(left, y), Align2::LEFT_CENTER, format!("warp {warp}"));
        }
    }
}

fn show_threads(ui: &mut Ui, threads: &Threads, arrivals: &Arrivals, total: i64, height: f32) {
    let palette = Palette::of(ui);
    let warps = (total + LANES - 1) / LANES;
    let gaps = ((warps - 1) / WARPS_IN_GROUP) as f32 * GROUP_GAP;
    let across = ((ui.available_width() - LABELS) / LANES as f32 + 0.15).floor().clamp(2.0, 18.0);
    let thinnest = (56 / warps).clamp(3, 11) as f32;
    let down = ((height - RULER - gaps) / warps as f32).min(across * 1.6).floor().max(thinnest);
    let size = vec2(ui.available_width(), RULER + warps as f32 * down + gaps);
    let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
    let sheet = Sheet { origin: (rect.min + vec2(LABELS, RULER)).round(), pitch: vec2(across, down), warps };
    sheet.paint_labels(ui, rect.left());
    let hovered = response.hover_pos().and_then(|at| (0..total).find(|&thread| sheet.cell(thread).contains(at)));
    let colour = team_colour(palette, threads);
    let arrival = |thread: i64| arrivals.thread(thread as usize);
    let takes_part = |thread| arrival(thread) == Arrival::Arrives;
    let together =
        |a, b| b < total && threads.untracked.is_none() && takes_part(b) && threads.team(a) == threads.team(b);
    let first_team = (0..total).find(|&thread| takes_part(thread)).map_or(0, |thread| threads.team(thread));
    for thread in 0..total {
        let (cell, team) = (sheet.cell(thread), threads.team(thread));
        let strength = match hovered.filter(|&hovered| takes_part(hovered)) {
            Some(hovered) if threads.team(hovered) != team => 0.35,
            _ if threads.untracked.is_some() => 0.95,
            None if threads.scope != ExecScope::Thread && (team - first_team) % 2 == 1 => 0.6,
            _ => 0.95,
        };
        // The threads of a team are joined by a paler ground, which fills the seams between them.
        if takes_part(thread) && threads.scope != ExecScope::Thread {
            let below =
                if together(thread, thread + LANES) { sheet.cell(thread + LANES).top() } else { cell.bottom() - 1.0 };
            let joined = thread % LANES < LANES - 1 && together(thread, thread + 1);
            let corner = pos2(cell.right() - if joined { 0.0 } else { 1.0 }, below);
            ui.painter().rect_filled(Rect::from_min_max(cell.min, corner), 0.0, palette.blend(colour, strength * 0.55));
        }
        let square = Rect::from_min_max(cell.min, cell.max - vec2(1.0, 1.0));
        paint_thread(ui, square, arrival(thread), palette.blend(colour, strength));
    }
    sheet.paint_box(ui, |thread| (0..total).contains(&thread) && arrivals.is_believed(thread as usize));
    let active = (0..total).filter(|&thread| matches!(arrival(thread), Arrival::Arrives | Arrival::Uncounted)).count();
    response.widget_info(|| {
        WidgetInfo::labeled(Role::Image, true, format!("{active} of a CTA's {total} threads surely arrive"))
    });
    if let Some(thread) = hovered {
        let (warp, lane) = (thread / LANES, thread % LANES);
        let (group, within) = (warp / WARPS_IN_GROUP, warp % WARPS_IN_GROUP);
        let ids = format!("warpid {warp}, laneid {lane}\nwgid {group}, wid_in_wg {within}");
        response.on_hover_text_at_pointer(format!("Thread {thread}: {}\n{ids}", arrival(thread).words()));
    }
}
