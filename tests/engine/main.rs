//! The engine.

mod migrations;
