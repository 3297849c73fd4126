//! Optional data of each particle, kept beside the particles in channels of one word a slot.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};
use encase::ShaderType;
use serde::{Deserialize, Serialize};

use super::{
    TEXELS,
    particle::PARTICLE,
    stored_attributes::{ADDRESS_PART_BIT, WordPart},
};
use crate::{
    effect::collision::Layers,
    gpu::kernel::{
        compose::{EmbeddedShader, embedded_shader},
        generate::constants,
    },
    maths::MATHS,
};

pub(crate) static ATTRIBUTES: EmbeddedShader =
    embedded_shader!("attributes.wgsl", MATHS, PARTICLE, TEXELS).generating(|wgsl| {
        constants!(
            wgsl,
            TINT_CHANNELS,
            TINT_SIZE_CHANNEL,
            HIT_NORMAL_CHANNEL,
            STUCK_POSITION_CHANNEL,
            DEFLECTION_VELOCITY_CHANNEL,
            EFFECT_LAYERS,
            ADDRESS_PART_BIT
        );
        wgsl.variants::<WordPart>("PART");
    });

// The attributes that take several channels. Each `*_CHANNEL` counts from the attribute's first.
/// A tint is a colour in two words of half floats, and then a factor on size.
pub(crate) const TINT_CHANNELS: u32 = 3;
const TINT_SIZE_CHANNEL: u32 = 2;
/// A hit is a position, and then a packed normal, which is zero if there was no hit.
pub(crate) const HIT_CHANNELS: u32 = 4;
pub(crate) const HIT_NORMAL_CHANNEL: u32 = 3;
/// A stuck particle has the tag of its collider, and then its offset from its [anchor](Attribute::StuckAnchor) in that collider's frame.
pub(crate) const STUCK_CHANNELS: u32 = 4;
pub(crate) const STUCK_POSITION_CHANNEL: u32 = 1;
/// A deflection is a delay in seconds, and then a velocity in two words of narrow floats.
pub(crate) const DEFLECTION_CHANNELS: u32 = 3;
const DEFLECTION_VELOCITY_CHANNEL: u32 = 1;

/// Layers are stored XOR this mask, so that a new channel's zeros stand for it. It stands for the layers of the effect.
pub(crate) const EFFECT_LAYERS: u32 = 0x5a3c_96e1;

/// The word of [`Attribute::Layers`].
pub(crate) fn pack_layers(layers: Option<Layers>) -> u32 {
    layers.map_or(0, |layers| layers.0 ^ EFFECT_LAYERS)
}

/// The mask that such a word stands for, in an effect with the mask `of_effect`.
pub(crate) fn unpack_layers(word: u32, of_effect: u32) -> u32 {
    if word == 0 { of_effect } else { word ^ EFFECT_LAYERS }
}

/// An optional value of each particle, which takes one or more channels. Each is added when it is first needed,
/// so its zeros must be right for the particles that are already alive.
///
/// Saved swarms name these by their order, so add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Attribute {
    Mass,
    /// The high word of the serial number.
    HighSerial,
    /// The index of the particle's instance.
    Instance,
    /// The tint and size that a burst or a parent gave it.
    SpawnTint,
    /// The colour and size that a behaviour gave it.
    BehaviourTint,
    /// Where its emitter was when it was born. In local space, this and the next two are within its instance's frame.
    Origin,
    /// The rotation of its [`Orientation`](crate::maths::Orientation), packed into two words.
    Rotation,
    /// The scale of that, stored XOR 1.0.
    Scale,
    /// In local space, its position within its instance's frame. Its position in the world follows from that.
    Local,
    /// The last velocity with which it clearly went somewhere, or zero. What is drawn along the velocity keeps that
    /// direction when it comes to rest.
    Heading,
    /// How colliders bend the line along which drawing carries it until the next step: from some time on, a velocity is
    /// added to its own.
    Deflection,
    /// If it was born between two steps, the seconds that colliders then had yet to be moved through. It waits for those,
    /// and so meets no collider where that was before its birth.
    Lateness,
    /// The velocity of the collider below a ball, against which a pile comes to rest.
    Ground,
    /// The collider that it sticks to, and where.
    Stuck,
    /// Where it first hit something in the last step, and the normal there.
    Hit,
    /// The index of its trail's ring of points.
    Trail,
    /// On a ribbon, the number of the unbroken strand that it is part of, and then its distance from that strand's start.
    Strand,
    /// The `Attributes` of a behaviour, or those of its twin.
    Custom,
    /// The tag that its emitter or burst gave it.
    Tag,
    /// The layers that its emitter or burst gave it in place of the effect's. See [`pack_layers`].
    Layers,
    /// Where it was when the step began, for sweeping it against other particles and sensors. See [`way`](super::way).
    Way,
    /// If it hits other particles and has waited where it bounced, the way that it would have gone meanwhile. Its next move makes up for that.
    OwedWay,
    /// During a move in which it waits like that, the velocity that it is to leave with. It is zero between moves.
    AfterWait,
    /// The tag of the collider that [`Ground`](Self::Ground) is about, which feels the damping of the pile.
    GroundTag,
    /// How much a drop of a liquid has been compressed of late.
    Compression,
    /// The point of its collider's surface that it sticks to, before that is scaled.
    StuckAnchor,
}

/// Where each of a swarm's attribute channels is. `attributes.wgsl` describes the fields.
#[derive(Clone, Copy, Default, Pod, Zeroable, ShaderType, Reflect)]
#[repr(C)]
pub(crate) struct Channels {
    pub capacity: u32,
    pub count: u32,
    pub first_word: u32,
    pub first_other_word: u32,
    pub channel_stride: u32,
    pub slot_stride: u32,
    pub first_trail: u32,
    pub trail_stride: u32,
    pub mass: u32,
    pub high_serial: u32,
    pub instance: u32,
    pub spawn_tint: u32,
    pub behaviour_tint: u32,
    pub origin: u32,
    pub rotation: u32,
    pub scale: u32,
    pub local: u32,
    pub heading: u32,
    pub deflection: u32,
    pub lateness: u32,
    pub ground: u32,
    pub stuck: u32,
    pub hit: u32,
    pub trail: u32,
    pub strand: u32,
    pub custom: u32,
    pub custom_count: u32,
    pub tag: u32,
    pub layers: u32,
    pub way: u32,
    pub trail_points: u32,
    pub accelerations: u32,
    pub neighbour_forces: u32,
    pub is_half_precision: u32,
    pub count_texel: u32,
    pub particle_texel: u32,
    pub compression: u32,
    pub ground_tag: u32,
    pub after_wait: u32,
    pub owed_way: u32,
    pub padding: UVec3,
    pub stuck_anchor: u32,
}

impl Channels {
    /// The channels that a snapshot reads: the mass, the high word of the serial number, the instance and the tag, any of
    /// which may be [`NONE`](super::NONE), and then those of the behaviour.
    pub fn of_snapshot(&self) -> impl Iterator<Item = u32> + use<> {
        let custom = self.custom;
        [self.mass, self.high_serial, self.instance, self.tag]
            .into_iter()
            .chain((0..self.custom_count).map(move |own| custom + own))
    }

    /// The same channels in a data texture, where the counters, the particles and the attributes start at these texels.
    pub fn in_texels(self, count_texel: u32, particle_texel: u32, attribute_texel: u32) -> Self {
        let [first_word, first_trail] =
            [self.first_word, self.first_trail].map(|word| word + 4 * attribute_texel);
        Self { count_texel, particle_texel, first_word, first_trail, ..self }
    }
}
