//! What the vertex stage reads of a swarm, on either backend.

use bevy::prelude::*;

use super::{
    look::Form,
    texels::{Piece, WIDTH},
};
use crate::{
    gpu::memory::ByteRange,
    simulation::{pool::attributes::Planes, runtime::Live, store::Store},
};

/// The tables, the ledger, the particles and the attributes. The CPU has them all in one piece.
pub(super) fn words_of(Live { loaded, pool, .. }: &Live, form: Form) -> (Vec<Piece>, Planes) {
    let pool = match pool {
        Store::Gpu(pool) => pool,
        Store::Cpu(pool) => {
            let (texels, planes) = pool.texels();
            return (vec![Piece::Memory(texels)], planes);
        }
    };
    let [mut tables, mut ledger, mut particles, attributes] = [
        pool.tables.buffer.allocation(),
        pool.ledger.allocation(),
        pool.particles().allocation(),
        pool.attributes.buffer.allocation(),
    ]
    .map(|allocation| ByteRange::whole(&allocation));
    // A texture takes only what drawing reads.
    tables.offset = size_of_val(&loaded.shape.entries[..]) as u64;
    tables.size -= tables.offset;
    ledger.size = size_of::<UVec4>() as u64;
    particles.size = particles.size.min(u64::from(pool.bound()) * size_of::<[UVec4; 2]>() as u64);

    let pieces = [tables, ledger, particles, attributes].map(Piece::Buffer);
    let starts =
        [1, 2, 3].map(|piece| WIDTH * pieces[..piece].iter().map(Piece::rows).sum::<u32>());
    (
        pieces.into(),
        if form == Form::Texels { pool.planes().in_texels(starts) } else { pool.planes() },
    )
}
