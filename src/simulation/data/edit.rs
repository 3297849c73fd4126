//! Changes to the attributes of particles, as the records that both backends apply.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::id::RowList;
use crate::{
    gpu::record::{GpuEnum, Record, gpu_enum},
    maths::unrotate,
};

gpu_enum! {
    /// What an edit does with its value. Sums of integers stop at the ends of their range.
    pub(crate) enum EditOp {
        Set,
        AddFloat,
        AddSigned,
        AddUnsigned,
        SubtractUnsigned,
    }
}

/// A change to one number, of the particle with this serial number or of all those in a volume.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct EditRow {
    pub serial: UVec2,
    /// How many volumes were asked for before it.
    pub order: u32,
    /// A packed [`NumberAddress`](super::stored_attributes::NumberAddress).
    pub address: u32,
    /// An [`EditOp`], and the bits of its value.
    pub op: u32,
    pub value: u32,
    /// The particle must share one of these layers, unless they are all.
    pub layers: u32,
    /// It becomes 1 if the particle is found.
    pub count: u32,
}

impl EditRow {
    /// The bits of a number after the change.
    pub fn applied_to(&self, old: u32) -> u32 {
        match EditOp::from_id(self.op) {
            EditOp::Set => self.value,
            EditOp::AddFloat => (f32::from_bits(old) + f32::from_bits(self.value)).to_bits(),
            EditOp::AddSigned => (old as i32).saturating_add(self.value as i32) as u32,
            EditOp::AddUnsigned => old.saturating_add(self.value),
            EditOp::SubtractUnsigned => old.saturating_sub(self.value),
        }
    }
}

/// Whether an edit for some layers is for a particle with the mask `own`.
pub(crate) fn is_for_layers(layers: u32, own: u32) -> bool {
    layers == u32::MAX || layers & own != 0
}

gpu_enum! {
    pub(crate) enum VolumeKind {
        Sphere,
        Cuboid,
        Cone,
    }
}

/// A volume whose particles all get some edits.
#[derive(Clone, Copy, Pod, Zeroable, Reflect)]
#[repr(C)]
pub(crate) struct VolumeRecord {
    /// Its centre, or the apex of a cone.
    pub origin: Vec3,
    /// Nothing farther from that is inside.
    pub reach: f32,
    /// The rotation of a box, or the axis of a cone and the cosine of its half angle.
    pub turn: Vec4,
    /// Half the size of a box.
    pub half_size: Vec3,
    /// A [`VolumeKind`].
    pub kind: u32,
    /// What offsets along Z are multiplied by, which is 0 in a planar effect.
    pub depth: f32,
    /// As in [`EditRow`].
    pub layers: u32,
    /// The word at which its [`EditRow`]s start, and how many there are.
    pub first_edit: u32,
    pub edits: u32,
    /// The particles that were found in it.
    pub count: u32,
    #[reflect(ignore)]
    pub padding: [u32; 3],
}

impl VolumeRecord {
    pub fn contains(&self, position: Vec3) -> bool {
        let offset = (position - self.origin) * Vec3::new(1.0, 1.0, self.depth);
        offset.length_squared() <= self.reach * self.reach
            && match VolumeKind::from_id(self.kind) {
                VolumeKind::Sphere => true,
                VolumeKind::Cuboid => {
                    unrotate(Quat::from_vec4(self.turn), offset).abs().cmple(self.half_size).all()
                }
                VolumeKind::Cone => offset.dot(self.turn.xyz()) >= self.turn.w * offset.length(),
            }
    }
}

/// The edits of one dispatch.
#[derive(Default)]
pub(crate) struct EditBatch {
    /// They are sorted by serial number, and keep their order otherwise.
    pub by_id: Vec<EditRow>,
    pub volumes: Vec<(VolumeRecord, Vec<EditRow>)>,
}

impl EditBatch {
    /// The most volumes and the most edits by id, which bound the work of one thread.
    pub const MOST_VOLUMES: usize = 256;
    pub const MOST_ROWS: usize = 1 << 15;

    pub fn to_list(&self) -> RowList {
        let mut list = RowList { volumes: self.volumes.len() as u32, ..RowList::of(&self.by_id) };
        let mut first_edit = self.first_word_of_volume(self.volumes.len()) as u32;
        for (volume, edits) in &self.volumes {
            let record = VolumeRecord { first_edit, edits: edits.len() as u32, ..*volume };
            list.words.extend_from_slice(bytemuck::cast_slice(&[record]));
            first_edit += (EditRow::WORDS * edits.len()) as u32;
        }
        self.volumes
            .iter()
            .for_each(|(_, edits)| list.words.extend_from_slice(bytemuck::cast_slice(edits)));
        list
    }

    fn first_word_of_volume(&self, volume: usize) -> usize {
        EditRow::WORDS * self.by_id.len() + VolumeRecord::WORDS * volume
    }

    /// The word of the list that counts the particles of a row.
    pub fn count_word_of_row(row: usize) -> usize {
        EditRow::WORDS * row + std::mem::offset_of!(EditRow, count) / 4
    }

    /// The same for a volume.
    pub fn count_word_of_volume(&self, volume: usize) -> usize {
        self.first_word_of_volume(volume) + std::mem::offset_of!(VolumeRecord, count) / 4
    }
}
