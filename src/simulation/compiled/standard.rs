//! Turns the `StandardMaterial` of a mesh into the settings of a look.

use bevy::{mesh::UvChannel, prelude::*, render::render_resource::Face};

use crate::{
    effect::look::{
        Blend, DrawnBody, Emissive, Fog, Lit, Look, NormalMap, ParticleTexture, StandardSurface,
    },
    simulation::{
        assets::{AssetStores, NotReady},
        fault::unusable,
    },
};

/// Replaces the settings that the material of the look's mesh stands for. Returns a part of that material which
/// particles cannot show, if it has one.
pub(super) fn take_in(
    look: &mut Look,
    stores: &AssetStores,
) -> Result<Option<&'static str>, NotReady> {
    let DrawnBody::Mesh(mesh) = &mut look.body else {
        return Ok(None);
    };
    let Some(id) = mesh.material.as_ref().and_then(|material| material.id().try_typed().ok())
    else {
        return Ok(None);
    };
    let materials = stores.materials.as_ref();
    let materials = materials
        .ok_or_else(|| unusable("mesh's material", "the app lacks Bevy's `PbrPlugin`; add it"))?;
    let material: &StandardMaterial = stores.fetch(materials, id, "mesh's material")?;

    mesh.is_double_sided |= material.cull_mode.is_none();
    look.tint.0.scale(material.base_color.to_linear().to_vec4());
    look.texture = material.base_color_texture.clone().map(ParticleTexture::new);
    look.blend = match material.alpha_mode {
        AlphaMode::Opaque => Blend::Opaque,
        AlphaMode::Mask(cutoff) => Blend::Mask(cutoff),
        AlphaMode::AlphaToCoverage => Blend::Mask(0.5),
        AlphaMode::Blend => Blend::Alpha,
        AlphaMode::Premultiplied => Blend::Premultiplied,
        AlphaMode::Add => Blend::Additive,
        AlphaMode::Multiply => Blend::Multiply,
    };
    look.fog = (!material.fog_enabled).then_some(Fog(false));
    let is_lit = !material.unlit;
    look.lit = is_lit.then_some(Lit {
        translucency: material.diffuse_transmission,
        roughness: material.perceptual_roughness,
        metallic: material.metallic,
    });
    let if_lit = |map: &Option<Handle<Image>>| map.clone().filter(|_| is_lit);
    look.normal_map = if_lit(&material.normal_map_texture).map(NormalMap);
    if is_lit && material.emissive.to_vec3() != Vec3::ZERO {
        let color = material.emissive.with_alpha(1.0).into();
        look.emissive = Some(Emissive { color, image: material.emissive_texture.clone() });
    }
    look.standard = Some(StandardSurface {
        reflectance: material.reflectance,
        metallic_roughness: if_lit(&material.metallic_roughness_texture),
        occlusion: if_lit(&material.occlusion_texture),
        uv_transform: material.uv_transform,
        flips_normal_y: material.flip_normal_map_y,
        emissive_exposure_weight: material.emissive_exposure_weight,
    });

    let channels = [
        &material.base_color_channel,
        &material.emissive_channel,
        &material.metallic_roughness_channel,
        &material.normal_map_channel,
        &material.occlusion_channel,
    ];
    let left_out = [
        ("the clearcoat of a `StandardMaterial`", material.clearcoat > 0.0),
        ("the anisotropy of a `StandardMaterial`", material.anisotropy_strength > 0.0),
        ("the specular transmission of a `StandardMaterial`", material.specular_transmission > 0.0),
        (
            "the culling of front faces by a `StandardMaterial`",
            material.cull_mode == Some(Face::Front),
        ),
        ("the depth map of a `StandardMaterial`", material.depth_map.is_some()),
        ("the second UV channel of a `StandardMaterial`", channels.contains(&&UvChannel::Uv1)),
    ];
    Ok(left_out.into_iter().find(|(_, is_used)| *is_used).map(|(part, _)| part))
}
