//! Brings back what kernels have logged.

use std::{fmt, sync::Arc};

use bevy::prelude::*;

use super::{ring::Taints, source::Appended};
use crate::gpu::{
    command::{Command, Origin},
    context::{Compute, Stamp},
    kernel::log::{CAPACITY, Log, LogKind, RawLogEntry},
    memory::ByteRange,
};

/// A frame prints no more entries than this. The message has them all.
const PRINTED: usize = 256;

/// What kernels logged in one frame. It is also printed, at the level `info`.
///
/// ```wgsl
/// #import bevy_motes::log::log_vec3f
///
/// log_vec3f(7u, velocity);
/// ```
///
/// The first argument is a tag of your choice. The functions are `log_uint`, `log_int`, `log_float`,
/// `log_vec2f`, `log_vec3f`, `log_vec4f` and `log_vec3u`. They take one storage binding.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct KernelLog {
    /// By dispatch, then by thread, then in the order in which each thread logged them.
    pub entries: Vec<LogEntry>,
    /// How many more there were than the 16,384 that a frame can hold.
    pub lost: u32,
}

/// One value of a [`KernelLog`]. It displays with every digit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogEntry {
    /// The entry point.
    pub kernel: Arc<str>,
    /// When its dispatch was queued.
    pub stamp: Stamp,
    /// The `global_invocation_id`.
    pub thread: UVec3,
    /// The number that came with the value.
    pub tag: u32,
    /// The value.
    pub value: LogValue,
}

/// A logged value, by the function that logged it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the type that it holds")]
pub enum LogValue {
    Uint(u32),
    Int(i32),
    Float(f32),
    Vec2(Vec2),
    Vec3(Vec3),
    Vec4(Vec4),
    UVec3(UVec3),
}

impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { kernel, stamp: Stamp { frame, step }, thread, tag, value } = self;
        write!(f, "`{kernel}`, frame {frame}, step {step}, thread {thread}, tag {tag}: ")?;
        match value {
            LogValue::Uint(value) => write!(f, "{value}"),
            LogValue::Int(value) => write!(f, "{value}"),
            LogValue::Float(value) => write!(f, "{value:?}"),
            LogValue::Vec2(value) => write!(f, "{:?}", value.to_array()),
            LogValue::Vec3(value) => write!(f, "{:?}", value.to_array()),
            LogValue::Vec4(value) => write!(f, "{:?}", value.to_array()),
            LogValue::UVec3(value) => write!(f, "{value}"),
        }
    }
}

impl LogEntry {
    fn new(entry: &RawLogEntry, log: &Log, now: Stamp) -> Self {
        let floats = Vec4::from_array(entry.bits.to_array().map(f32::from_bits));
        // The GPU has only the low 32 bits of a frame or a step. This restores the high ones from
        // the present.
        let widen = |low: u32, now: u64| now.saturating_sub((now as u32).wrapping_sub(low).into());
        Self {
            kernel: log.name_of(entry.kernel()),
            stamp: Stamp {
                frame: widen(entry.frame, now.frame),
                step: widen(entry.step, now.step),
            },
            thread: entry.thread,
            tag: entry.tag,
            value: match entry.kind() {
                LogKind::Uint => LogValue::Uint(entry.bits.x),
                LogKind::Int => LogValue::Int(entry.bits.x as i32),
                LogKind::Float => LogValue::Float(floats.x),
                LogKind::Vec2f => LogValue::Vec2(floats.xy()),
                LogKind::Vec3f => LogValue::Vec3(floats.xyz()),
                LogKind::Vec4f => LogValue::Vec4(floats),
                LogKind::Vec3u => LogValue::UVec3(entry.bits.xyz()),
            },
        }
    }
}

pub(super) fn request(compute: Res<Compute>) {
    let Some(buffer) = compute.module_state::<Log>().take_due() else {
        return;
    };
    let whole = ByteRange::whole(&buffer.allocation);
    let count = ByteRange { size: 4, ..whole.clone() };
    let read =
        compute.ring().command(vec![Origin::Bytes(whole)], Taints::Ignore, |world, readback| {
            match readback {
                Ok(readback) => publish(world, Appended::decode(readback.bytes[0], Vec::new())),
                Err(error) => world.resource::<Compute>().report(error),
            }
        });
    // The read and the clear go together, since a dispatch between them would lose its entries.
    compute.push_together(read.into_iter().chain([Command::Clear(count)]));
}

fn publish(world: &mut World, Appended { mut items, lost }: Appended<RawLogEntry>) {
    if items.is_empty() {
        return;
    }
    items.sort_by_key(|entry| (entry.call, entry.thread.zyx().to_array()));
    let compute = world.resource::<Compute>();
    let log = compute.module_state::<Log>();
    let now = compute.stamp();
    let entries: Vec<_> = items.iter().map(|entry| LogEntry::new(entry, &log, now)).collect();
    entries.iter().take(PRINTED).for_each(|entry| info!("{entry}"));
    if entries.len() > PRINTED {
        info!("and {} more entries, which the `KernelLog` message has", entries.len() - PRINTED);
    }
    if lost > 0 {
        warn!(
            "kernels logged {lost} entries past the {CAPACITY} that a frame can hold; log from fewer threads"
        );
    }
    world.write_message(KernelLog { entries, lost });
}
