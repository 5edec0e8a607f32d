//! What views ask the app to do. They are carried out after the frame is drawn.

use crate::layout::{Inspector, PaneId};
use crate::runner::ArrayUse;
use crate::what_if::Question;
use std::path::PathBuf;
use tirx_ir::StmtId;
use tirx_lowering::Options;

#[derive(Debug)]
pub enum Command {
    ChooseFile,
    OpenFile(PathBuf),
    /// An index into `tirx_samples::SAMPLES`.
    OpenSample(usize),
    ShowGallery(bool),
    Lower(Options),
    CancelLowering,
    ShowNotice(String),
    DismissNotice,

    /// Lines count from 1. The pane that was clicked, if any, does not scroll.
    Select {
        stage: usize,
        line: usize,
        clicked: Option<PaneId>,
    },
    /// A statement of the source.
    SelectStatement(StmtId),
    /// Of the selected op, by its index.
    SelectCallback(usize),
    /// To the next or previous line that holds a statement.
    MoveSelection(Direction),

    /// In the current pane.
    ShowStage(usize),
    Step(Direction),
    MakeCurrent(PaneId),
    AddPane,
    ClosePane(PaneId),
    Inspect(Inspector),
    /// Moves a group of tabs to a column of the window's full height, or back.
    ToggleTall(PaneId),

    WhatIf(Question),
    CloseWhatIf,

    Run,
    ChooseArray(String, ArrayUse),
    UseArray(String, ArrayUse, PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Back,
    Forward,
}

pub type Commands = Vec<Command>;
