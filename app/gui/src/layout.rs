//! The arrangement of stage panes and inspectors.

use crate::code::StagePane;
use crate::command::{Command, Commands};
use crate::document::Document;
use crate::runner::Runner;
use crate::theme::{self, Palette};
use crate::views;
use crate::widgets::Icon;
use egui::{Color32, Frame, Margin, RichText, ScrollArea, Stroke, Ui, Visuals, WidgetText};
use egui_tiles::{
    Container, Linear, LinearDir, SimplificationOptions, TabState, Tile, TileId, Tiles, Tree, UiResponse,
};

pub type PaneId = TileId;

/// The height of tab bars, and of the stage panes' headers.
pub const HEADER: f32 = 26.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inspector {
    Scopes,
    Threads,
    Chain,
    Dispatch,
    Context,
    Function,
    Run,
    Tensors,
    Problems,
}

enum Pane {
    Stage(Box<StagePane>),
    Inspector(Inspector),
}

pub struct Layout {
    tree: Tree<Pane>,
    /// The pane that the pipeline strip, the arrow keys, the tensors and Run follow.
    current: PaneId,
    /// The row of stage panes and that of inspectors, until the first frame has shared the height between them.
    unsized_rows: Option<[TileId; 2]>,
    /// The group of tabs that has a column to itself.
    tall: Option<Moved>,
}

struct Moved {
    tabs: TileId,
    from: TileId,
    index: usize,
    share: Option<f32>,
}

impl Default for Layout {
    fn default() -> Self {
        use Inspector::*;
        let mut tiles = Tiles::default();
        let panes = [0, 1].map(|stage| tiles.insert_pane(Pane::Stage(Box::new(StagePane::new(stage)))));
        let mut code = Linear::new(LinearDir::Horizontal, panes.into());
        code.shares.set_share(panes[0], 0.86);
        let mut inspectors = Linear::new(LinearDir::Horizontal, Vec::new());
        let groups: [(&[_], _); 4] = [
            (&[Scopes], 0.8),
            (&[Threads, Chain], 1.08),
            (&[Dispatch, Context, Function, Run], 1.22),
            (&[Tensors, Problems], 0.9),
        ];
        for (group, share) in groups {
            let tabs = group.iter().map(|&inspector| tiles.insert_pane(Pane::Inspector(inspector))).collect();
            let tabs = tiles.insert_tab_tile(tabs);
            inspectors.add_child(tabs);
            inspectors.shares.set_share(tabs, share);
        }
        let rows = [code, inspectors].map(|row| tiles.insert_container(row));
        let main = tiles.insert_vertical_tile(rows.into());
        let root = tiles.insert_horizontal_tile(vec![main]);
        Self {
            tree: Tree::new(egui::Id::unique("panes"), root, tiles),
            current: panes[1],
            unsized_rows: Some(rows),
            tall: None,
        }
    }
}

impl Layout {
    pub fn show(&mut self, ui: &mut Ui, document: &Document, runner: &mut Runner, commands: &mut Commands) {
        if let Some([code, inspectors]) = self.unsized_rows.take()
            && let Some(Tile::Container(Container::Linear(root))) =
                self.tree.tiles.parent_of(code).and_then(|rows| self.tree.tiles.get_mut(rows))
        {
            let height = ui.available_height().max(1.0);
            let below = (height * 0.36).max(292.0).min(height * 0.5);
            root.shares.set_share(code, 2.0 * (height - below) / height);
            root.shares.set_share(inspectors, 2.0 * below / height);
        }
        let (stage, closable) = (document.made(self.current_stage()), self.stages().len() > 1);
        let palette = Palette::of(ui);
        let (current, tall) = (self.current, self.tall.as_ref().map(|moved| moved.tabs));
        self.tree.ui(&mut Panes { document, runner, commands, palette, current, stage, closable, tall }, ui);
    }

    /// The stage of each pane, oldest pane first.
    pub fn stages(&self) -> Vec<(PaneId, usize)> {
        let stage = |(&id, tile): (&TileId, &Tile<Pane>)| match tile {
            Tile::Pane(Pane::Stage(pane)) => Some((id, pane.stage())),
            _ => None,
        };
        let mut stages: Vec<_> = self.tree.tiles.iter().filter_map(stage).collect();
        stages.sort_by_key(|(id, _)| id.0);
        stages
    }

    fn panes(&mut self) -> impl Iterator<Item = (PaneId, &mut StagePane)> {
        self.tree.tiles.iter_mut().filter_map(|(&id, tile)| match tile {
            Tile::Pane(Pane::Stage(pane)) => Some((id, &mut **pane)),
            _ => None,
        })
    }

    pub fn current_stage(&self) -> usize {
        self.stages().into_iter().find(|&(id, _)| id == self.current).map_or(0, |(_, stage)| stage)
    }

    /// Arranges the panes for another kernel: the source in the first, the opening stage in the second.
    pub fn open(&mut self, document: &Document) {
        if self.stages().len() == 1 {
            self.add_pane(document.opening_stage);
        }
        for ((id, _), stage) in self.stages().into_iter().zip([0, document.opening_stage]) {
            self.make_current(id);
            self.show_stage(stage);
        }
        self.bring_forward(if document.trace.dispatches.is_empty() {
            Inspector::Function
        } else {
            Inspector::Dispatch
        });
        self.bring_forward(Inspector::Tensors);
        self.refresh(document);
    }

    /// Follows a new lowering of the same kernel.
    pub fn refresh(&mut self, document: &Document) {
        self.panes().for_each(|(_, pane)| pane.set_stage(pane.stage()));
        if document.trace.failure.is_some() && self.stages().iter().all(|&(_, stage)| stage < document.last_stage()) {
            self.bring_forward(Inspector::Problems);
        }
    }

    pub fn show_stage(&mut self, stage: usize) {
        let current = self.current;
        self.panes().filter(|(id, _)| *id == current).for_each(|(_, pane)| pane.set_stage(stage));
    }

    pub fn make_current(&mut self, pane: PaneId) {
        self.current = pane;
    }

    /// Scrolls the panes to the selection.
    pub fn reveal(&mut self, except: Option<PaneId>) {
        self.panes().filter(|(id, _)| Some(*id) != except).for_each(|(_, pane)| pane.reveal());
    }

    pub fn add_pane(&mut self, stage: usize) {
        let Some(parent) = self.tree.tiles.parent_of(self.current) else { return };
        let pane = self.tree.tiles.insert_pane(Pane::Stage(Box::new(StagePane::new(stage))));
        if let Some(Tile::Container(container)) = self.tree.tiles.get_mut(parent) {
            container.add_child(pane);
        }
        self.tree.make_active(|id, _| id == pane);
        self.current = pane;
    }

    pub fn close_pane(&mut self, pane: PaneId) {
        let Some((other, _)) = self.stages().into_iter().rfind(|&(id, _)| id != pane) else { return };
        self.tree.remove_recursively(pane);
        if self.current == pane {
            self.current = other;
        }
    }

    /// Where no pane shows `stage` or a later one, the newest pane goes to it.
    pub fn show_stage_somewhere(&mut self, stage: usize) {
        let stages = self.stages();
        if let Some(&(newest, _)) = stages.last().filter(|_| stages.iter().all(|&(_, shown)| shown < stage)) {
            self.make_current(newest);
            self.show_stage(stage);
        }
    }

    pub fn toggle_tall(&mut self, tabs: TileId) {
        if let Some(moved) = self.tall.take() {
            self.place(moved.tabs, moved.from, moved.index, moved.share);
            if moved.tabs == tabs {
                return;
            }
        }
        let (Some(root), Some(from)) = (self.tree.root, self.tree.tiles.parent_of(tabs)) else { return };
        let Some(container) = self.tree.tiles.get_container(from) else { return };
        let index = container.children().position(|&child| child == tabs).unwrap_or(0);
        let share = if let Container::Linear(row) = container { Some(row.shares[tabs]) } else { None };
        self.tall = Some(Moved { tabs, from, index, share });
        self.place(tabs, root, usize::MAX, Some(0.45));
    }

    fn place(&mut self, tile: TileId, container: TileId, index: usize, share: Option<f32>) {
        // A container that was emptied meanwhile is gone, and the tile then stays where it is.
        if self.tree.tiles.get(tile).is_some() {
            self.tree.move_tile_to_container(tile, container, index, false);
        }
        if let (Some(Tile::Container(Container::Linear(row))), Some(share)) =
            (self.tree.tiles.get_mut(container), share)
        {
            row.shares.set_share(tile, share);
        }
    }

    pub fn bring_forward(&mut self, inspector: Inspector) {
        self.tree.make_active(|_, tile| matches!(tile, Tile::Pane(Pane::Inspector(other)) if *other == inspector));
    }
}

struct Panes<'a> {
    document: &'a Document,
    runner: &'a mut Runner,
    commands: &'a mut Commands,
    palette: &'static Palette,
    current: PaneId,
    /// The current stage, or after a failure the last that was made.
    stage: usize,
    closable: bool,
    tall: Option<TileId>,
}

impl Panes<'_> {
    fn inspect(&mut self, ui: &mut Ui, inspector: Inspector, height: f32) {
        let Self { document, commands, stage, .. } = self;
        match inspector {
            Inspector::Scopes => views::scopes::show(ui, document, height, commands),
            Inspector::Threads => views::threads::show(ui, document, height, commands),
            Inspector::Dispatch => views::dispatch::show(ui, document, commands),
            Inspector::Chain => views::chain::show(ui, document, commands),
            Inspector::Context => views::context::show(ui, document, commands),
            Inspector::Function => views::function::show(ui, document, *stage),
            Inspector::Run => views::run::show(ui, document, *stage, self.runner, commands),
            Inspector::Tensors => views::tensors::show(ui, document, *stage, commands),
            Inspector::Problems => views::problems::show(ui, document, commands),
        }
    }
}

impl egui_tiles::Behavior<Pane> for Panes<'_> {
    fn pane_ui(&mut self, ui: &mut Ui, id: TileId, pane: &mut Pane) -> UiResponse {
        match pane {
            Pane::Stage(pane) => {
                pane.header(ui, id, self.document, id == self.current, self.closable, self.commands);
                pane.body(ui, id, self.document, self.commands);
            }
            Pane::Inspector(inspector) => {
                let margin = Margin { left: 10, right: 10, top: 8, bottom: 6 };
                let height = ui.available_height() - margin.sum().y;
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                    Frame::new().inner_margin(margin).show(ui, |ui| {
                        ui.spacing_mut().interact_size.y = 14.0;
                        self.inspect(ui, *inspector, height);
                    });
                });
            }
        }
        UiResponse::None
    }

    fn tab_title_for_pane(&mut self, pane: &Pane) -> WidgetText {
        let title = match pane {
            Pane::Stage(pane) => self.document.stage_name(pane.stage()).into(),
            Pane::Inspector(Inspector::Scopes) => "Scope tree".into(),
            Pane::Inspector(Inspector::Threads) => "Threads".into(),
            Pane::Inspector(Inspector::Dispatch) => "Dispatch".into(),
            Pane::Inspector(Inspector::Chain) => "Chain".into(),
            Pane::Inspector(Inspector::Context) => "Context".into(),
            Pane::Inspector(Inspector::Function) => "Function".into(),
            Pane::Inspector(Inspector::Run) => "Run".into(),
            Pane::Inspector(Inspector::Tensors) => "Tensors".into(),
            Pane::Inspector(Inspector::Problems) if self.document.problems.is_empty() => "Problems".into(),
            Pane::Inspector(Inspector::Problems) => format!("Problems ({})", self.document.problems.len()),
        };
        RichText::new(title).font(theme::strong(theme::BODY)).into()
    }

    fn top_bar_right_ui(&mut self, tiles: &Tiles<Pane>, ui: &mut Ui, id: TileId, tabs: &egui_tiles::Tabs, _: &mut f32) {
        let Some(active) = tabs.active.and_then(|active| tiles.get_pane(&active)) else { return };
        let title = self.tab_title_for_pane(active);
        let (icon, name) = if self.tall == Some(id) {
            (Icon::Down, format!("Put {} back", title.text()))
        } else {
            (Icon::Tall, format!("Give {} the full height", title.text()))
        };
        ui.add_space(4.0);
        self.commands.extend(icon.button(ui, &name).clicked().then_some(Command::ToggleTall(id)));
    }

    fn simplification_options(&self) -> SimplificationOptions {
        SimplificationOptions {
            prune_single_child_tabs: false,
            prune_single_child_containers: false,
            ..Default::default()
        }
    }

    fn min_size(&self) -> f32 {
        120.0
    }

    fn tab_bar_height(&self, _: &egui::Style) -> f32 {
        HEADER
    }

    fn tab_title_spacing(&self, _: &Visuals) -> f32 {
        10.0
    }

    fn tab_bar_color(&self, _: &Visuals) -> Color32 {
        self.palette.chrome
    }

    fn tab_bg_color(&self, _: &Visuals, _: &Tiles<Pane>, _: TileId, state: &TabState) -> Color32 {
        if state.active { self.palette.surface } else { Color32::TRANSPARENT }
    }

    fn tab_outline_stroke(&self, _: &Visuals, _: &Tiles<Pane>, _: TileId, _: &TabState) -> Stroke {
        Stroke::NONE
    }

    fn tab_text_color(&self, _: &Visuals, _: &Tiles<Pane>, _: TileId, state: &TabState) -> Color32 {
        if state.active { self.palette.text } else { self.palette.faint }
    }

    fn resize_stroke(&self, _: &egui::Style, state: egui_tiles::ResizeState) -> Stroke {
        match state {
            egui_tiles::ResizeState::Idle => Stroke::new(1.0, self.palette.border),
            _ => Stroke::new(2.0, self.palette.accent),
        }
    }
}
