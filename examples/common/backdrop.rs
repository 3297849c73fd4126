//! Scenery that is not the point of any example.

use bevy::prelude::*;

/// A rectangle that faces +Z, and fades from the colour at its foot to that at its top.
pub fn gradient(size: Vec2, foot: Color, top: Color) -> Mesh {
    let colors = [top, top, foot, foot].map(|color| color.to_linear().to_f32_array());
    Mesh::from(Rectangle::from_size(size))
        .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors.to_vec())
}

/// Makes the parts of a 3D object.
#[derive(bevy::ecs::system::SystemParam)]
pub struct Props<'w> {
    pub meshes: ResMut<'w, Assets<Mesh>>,
    materials: ResMut<'w, Assets<StandardMaterial>>,
}

impl Props<'_> {
    pub fn of<M: Into<Mesh>, S: Into<StandardMaterial>>(
        &mut self,
        mesh: M,
        material: S,
    ) -> impl Bundle + Clone + use<M, S> {
        (Mesh3d(self.meshes.add(mesh)), MeshMaterial3d(self.materials.add(material)))
    }
}

pub fn matte(color: Color) -> StandardMaterial {
    StandardMaterial { perceptual_roughness: 0.95, reflectance: 0.1, ..color.into() }
}

pub fn unlit(color: Color) -> StandardMaterial {
    StandardMaterial { unlit: true, fog_enabled: false, cull_mode: None, ..color.into() }
}

/// A line of text at the bottom left.
pub fn caption(text: &str) -> impl Bundle + use<> {
    (
        Text::new(text),
        Node { position_type: PositionType::Absolute, left: px(16), bottom: px(12), ..default() },
    )
}
