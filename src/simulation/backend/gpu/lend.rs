//! The WGSL modules through which users' kernels work on swarms, and their bindings.

use bevy::prelude::*;
use encase::ShaderType;

use super::{GpuParticles, part::Part, targets::address_table};
use crate::{
    gpu::{
        dispatch::{Bindable, Binding},
        kernel::{
            compose::{EmbeddedShader, embedded_shader},
            generate::{Wgsl, constants},
        },
    },
    simulation::data::{
        NONE,
        counters::write_len_word,
        particle::{PARTICLE, particle_words},
        stored_attributes::{ADDRESS_PART_BIT, StoredAttributes, WordPart},
    },
};

fn write_constants(wgsl: &mut Wgsl) {
    write_len_word(wgsl);
    constants!(wgsl, ADDRESS_PART_BIT);
    wgsl.variants::<WordPart>("PART");
}

pub(crate) static SWARM: EmbeddedShader =
    embedded_shader!("swarm.wgsl", PARTICLE).generating(write_constants);
pub(crate) static OTHER_SWARM: EmbeddedShader = embedded_shader!("other_swarm.wgsl", PARTICLE)
    .generating(|wgsl| {
        for line in SWARM.text.lines().filter(|line| !line.starts_with("#define_import_path")) {
            wgsl.line(
                line.replace(" motes_", " other_motes_")
                    .replace("(motes_", "(other_motes_")
                    .replace("@group(91)", "@group(92)"),
            );
        }
        write_constants(wgsl);
    });

/// The names of the bindings in each of the two modules.
pub(crate) type BindingNames = [&'static str; 4];
pub(crate) const FIRST_NAMES: BindingNames =
    ["motes_particles", "motes_counters", "motes_layout", "motes_attributes"];
pub(crate) const OTHER_NAMES: BindingNames = [
    "other_motes_particles",
    "other_motes_counters",
    "other_motes_layout",
    "other_motes_attributes",
];

/// As in `swarm.wgsl`.
#[derive(Clone, Copy, ShaderType, Reflect)]
struct SwarmLayout {
    addresses: [UVec4; 16],
    numbers: u32,
    stride: u32,
    first_word: u32,
    channel_stride: u32,
    custom: u32,
    high_serial: u32,
    tag: u32,
}

impl GpuParticles {
    /// It must have [buffers of its own](Self::move_out).
    pub fn lend(
        &self,
        attributes: &StoredAttributes,
        names: BindingNames,
    ) -> impl Iterator<Item = (&'static str, Binding)> {
        let (particles, channels) = (self.region(Part::Particles), self.channels());
        let first_word = |channel| self.storage().first_word_of(channel).unwrap_or(NONE);
        let layout = SwarmLayout {
            addresses: address_table(attributes),
            numbers: attributes.addresses.len() as u32,
            stride: particle_words(self.layout.is_half_precision) as u32,
            first_word: particles.first,
            channel_stride: channels.channel_stride,
            custom: first_word(channels.custom),
            high_serial: first_word(channels.high_serial),
            tag: first_word(channels.tag),
        };
        let [counters, words] =
            [Part::Counters, Part::Attributes].map(|part| self.region(part).buffer.raw().binding());
        names.into_iter().zip([
            particles.buffer.binding(),
            counters,
            Binding::uniform(layout),
            words,
        ])
    }
}
