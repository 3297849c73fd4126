//! Makes the draw order of a swarm on the CPU.

use bevy::prelude::*;

use super::Listing;
use crate::{draw::data_texture::BufferSource, simulation::backend::cpu::CpuParticles};

/// Lists a swarm on the CPU, and gives each piece exactly the places that it fills.
pub(in crate::draw) fn list_on_cpu(
    particles: &CpuParticles,
    listing: Listing,
    back: Vec3,
) -> BufferSource {
    let Listing { cut, is_sorted, instances, overstep } = listing;
    let mut assigned = vec![cut.assignments.is_empty().then_some(0..=0); instances as usize];
    cut.assignments
        .iter()
        .for_each(|own| assigned[own.instance as usize] = Some(own.pieces.clone()));
    // The depth and the entry of each particle, by piece.
    let mut by_piece = vec![Vec::new(); cut.pieces.len()];
    for (entry, ((position, velocity, age), instance)) in
        (1_u32..).zip(particles.states().zip(particles.instances()))
    {
        if age >= 0.0
            && let Some(pieces) = &assigned[instance as usize]
        {
            // Adding zero makes both zeros one depth.
            let depth =
                if cut.has_strands { -age } else { (position + velocity * overstep).dot(back) }
                    + 0.0;
            by_piece[cut.piece_at(pieces, depth)].push((depth, entry));
        }
    }
    cut.pieces.iter_mut().zip(&by_piece).for_each(|(piece, own)| piece.range = 0..own.len() as u32);
    let mut texels = vec![UVec4::ZERO; cut.place_from(0).div_ceil(4).max(1) as usize];
    let entries: &mut [u32] = bytemuck::cast_slice_mut(&mut texels);
    for (piece, mut own) in cut.pieces.iter().zip(by_piece) {
        if is_sorted {
            own.sort_by(|one, other| one.0.total_cmp(&other.0));
        }
        entries[piece.range.start as usize..]
            .iter_mut()
            .zip(own)
            .for_each(|(entry, (_, own))| *entry = own);
    }
    BufferSource::Memory(texels)
}
