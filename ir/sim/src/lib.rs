//! A small virtual GPU that runs TIRx at any lowering stage.
