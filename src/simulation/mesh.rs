//! Reads the triangles of a mesh.

use bevy::{
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

/// Its positions, and three indices for each triangle, which may be out of range. An error has the cause and the fix.
pub(crate) fn triangles_of(mesh: &Mesh) -> Result<(Vec<Vec3>, Vec<[u32; 3]>), &'static str> {
    let is_gone = |_| "its data is not in the main world; add `MAIN_WORLD` to its `asset_usage`";
    let positions = mesh.try_attribute_option(Mesh::ATTRIBUTE_POSITION).map_err(is_gone)?;
    let positions = (positions.and_then(|values| values.as_float3()))
        .ok_or("it has no positions; give it `Mesh::ATTRIBUTE_POSITION`, as `Float32x3`")?;
    let (list, restart): (Vec<u32>, _) = match mesh.try_indices_option().map_err(is_gone)? {
        Some(Indices::U16(list)) => (list.iter().map(|&own| own.into()).collect(), u16::MAX.into()),
        Some(Indices::U32(list)) => (list.clone(), u32::MAX),
        None => ((0..positions.len() as u32).collect(), u32::MAX),
    };
    let indices = match mesh.primitive_topology() {
        PrimitiveTopology::TriangleList => list.as_chunks().0.to_vec(),
        PrimitiveTopology::TriangleStrip => {
            // Every other triangle of a strip is wound the other way.
            let wound =
                |(index, own): (usize, &[u32])| [own[index % 2], own[1 - index % 2], own[2]];
            list.split(|&index| index == restart)
                .flat_map(|strip| strip.windows(3).enumerate().map(wound))
                .collect()
        }
        _ => Err("it is made of points or lines; use a mesh of triangles")?,
    };
    Ok((bytemuck::cast_slice(positions).to_vec(), indices))
}
