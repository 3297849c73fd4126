//! The ranges that settings must lie in.

use std::{borrow::Cow, fmt::Debug};

use bevy::prelude::*;
use thiserror::Error;

use crate::octree::MAX_COORDINATE;

/// A setting is out of range.
#[derive(Error, Clone, Debug, PartialEq, Eq)]
#[error("{setting} is {value}, but must be {expected}")]
pub struct SettingError {
    setting: &'static str,
    value: String,
    expected: Cow<'static, str>,
}

impl SettingError {
    pub(crate) fn new(
        setting: &'static str,
        value: impl Debug,
        expected: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { setting, value: format!("{value:?}"), expected: expected.into() }
    }

    /// Which one, in words.
    pub fn setting(&self) -> &str {
        self.setting
    }
}

/// Fails unless `holds`, with the message "`setting` is `value`, but must be `expected`".
pub(crate) fn require(
    holds: bool,
    setting: &'static str,
    value: impl Debug,
    expected: &'static str,
) -> Result<(), SettingError> {
    if holds { Ok(()) } else { Err(SettingError::new(setting, value, expected)) }
}

/// Checks a length, speed or rate, which may be zero but not negative.
pub(crate) fn amount(setting: &'static str, value: f32) -> Result<(), SettingError> {
    require((0.0..=MAX_COORDINATE).contains(&value), setting, value, "from 0 to 1e18")
}

pub(crate) fn vector(setting: &'static str, value: Vec3) -> Result<(), SettingError> {
    let in_range = value.abs().cmple(Vec3::splat(MAX_COORDINATE)).all();
    require(in_range, setting, value.to_array(), "from -1e18 to 1e18 on each axis")
}

pub(crate) fn positive(setting: &'static str, value: f32) -> Result<(), SettingError> {
    require((1e-18..=MAX_COORDINATE).contains(&value), setting, value, "from 1e-18 to 1e18")
}

pub(crate) fn signed(setting: &'static str, value: f32) -> Result<(), SettingError> {
    require(value.abs() <= MAX_COORDINATE, setting, value, "from -1e18 to 1e18")
}

pub(crate) fn duration(setting: &'static str, seconds: f32) -> Result<(), SettingError> {
    require((1e-3..=86_400.0).contains(&seconds), setting, seconds, "from 0.001 to 86,400 seconds")
}
