//! Drawing the surface of a pool that fills a view at 1080p.

use bevy::{camera::Hdr, prelude::*};
use bevy_motes::prelude::*;

use crate::{
    duel::SCREEN,
    measure::{Outcome, added_frame_ms, require},
    rig::{Device, Rig},
};

/// The pool is this many drops deep.
const LAYERS: u32 = 16;

/// A lit scene on white, with a square pool of still drops that is 1 wide, if it is given a look.
fn scene(device: Device, count: u32, look: Option<Effect>) -> (Rig, Entity) {
    let mut rig = Rig::with_lights(device);
    let eye = Transform::from_xyz(0.0, 0.4, 0.45).looking_at(Vec3::Z * 0.05, Vec3::Y);
    let camera = rig.spawn_camera(SCREEN, (Camera3d::default(), Hdr, eye));
    rig.get_mut::<Camera>(camera).clear_color = Color::WHITE.into();
    rig.spawn((DirectionalLight::default(), Transform::default().looking_to(-Vec3::ONE, Vec3::Y)));
    if let Some(look) = look {
        let side = (count / LAYERS).isqrt();
        let mut random = fastrand::Rng::with_seed(1);
        let drops = (0..side * side * LAYERS).map(|index| {
            let cell = UVec3::new(index % side, index / side / side, index / side % side).as_vec3();
            let at =
                (cell + 0.4 * Vec3::new(random.f32(), random.f32(), random.f32())) / side as f32;
            Point::new(Vec3::new(at.x - 0.5, -at.y, at.z - 0.5))
        });
        rig.swarm_of(look.with(Size(1.0 / side as f32)), &drops.collect::<Vec<_>>());
    }
    rig.picture(camera);
    (rig, camera)
}

/// The time that the pool adds to a frame. The notes have that of the same drops as lit discs.
pub fn pool(device: Device, count: u32) -> Outcome {
    let drops = Effect::new(count);
    let discs = drops.clone().with(Blend::Mask(0.5)).with(Lit::SOLID);
    let [(mut empty, _), (mut liquid, camera), (mut discs, _)] =
        [None, Some(drops.with(LiquidSurface::WATER)), Some(discs)]
            .map(|look| scene(device, count, look));
    let [of_liquid, of_discs] = added_frame_ms(&mut empty, [&mut liquid, &mut discs]);
    let middle =
        liquid.picture(camera).get_color_at(SCREEN.x / 2, SCREEN.y / 2).unwrap().to_linear();
    Outcome {
        ms: of_liquid.whole.ms,
        peer_ms: None,
        check: require(middle.blue > 2.0 * middle.red, || format!("the water is {middle:?}")),
        notes: format!(
            "{:.2} of it on the CPU; {:.2} as lit discs",
            of_liquid.cpu.ms, of_discs.whole.ms
        ),
    }
}
