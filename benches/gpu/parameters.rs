//! Many instances of one effect, with parameters of their own and with none.

use bevy::prelude::*;
use bevy_motes::prelude::*;

use crate::{
    games::{Puff, add_camera, grid, round_image},
    measure::{Outcome, added_frame_ms, require},
    rig::{Device, Rig},
};

const PUFF: Puff = Puff::new(200, 8.0, Blend::Alpha, 0.3, 25.0);

/// The parameters of one of `count` instances. They are 1 on average, so that both sides draw as much.
fn vary(emitter: &mut Emitter, index: u32, count: u32) {
    let share = (index % count) as f32 / count as f32;
    emitter.set_param("power", 0.9 + 0.2 * share);
    emitter.set_param("glow", Color::hsl(360.0 * share, 1.0, 0.7));
    emitter.set_param("drift", Vec2::from_angle(6.0 * share).extend(0.0));
}

fn spells(device: Device, count: u32, are_varied: bool) -> Rig {
    let mut rig = Rig::new(device);
    add_camera(&mut rig, Msaa::Sample4);
    let texture = rig.add(round_image(2));
    let spell = (PUFF.ours(&texture).with(Rate(PUFF.rate())))
        .with(Parameter::new("power", 1.0))
        .with(Parameter::new("glow", Color::WHITE))
        .with(Parameter::new("drift", Vec3::NEG_Y));
    let drives = [
        (Driven::Size, "power"),
        (Driven::Speed, "power"),
        (Driven::Tint, "glow"),
        (Driven::Gravity, "drift"),
    ];
    let spell = rig.effect(
        drives.into_iter().fold(spell, |spell, (setting, name)| spell.with(setting.by(name))),
    );
    for (index, place) in (0..).zip(grid(count, count)) {
        let emitter = rig.place(&spell, place);
        if are_varied {
            vary(&mut rig.get_mut(emitter), index, count);
        }
    }
    rig.settle_all();
    rig.step(150);
    rig
}

/// The peer is the same scene with all instances alike.
pub fn instances(device: Device, count: u32) -> Outcome {
    let mut empty = Rig::new(device);
    add_camera(&mut empty, Msaa::Sample4);
    let [mut alike, mut varied, mut changing] =
        [false, true, true].map(|own| spells(device, count, own));
    changing.app.add_systems(
        Update,
        move |mut emitters: Query<&mut Emitter>, clock: Res<SimulationClock>| {
            (clock.steps() as u32..)
                .zip(&mut emitters)
                .for_each(|(index, mut own)| vary(&mut own, index, count));
        },
    );
    let [same, own, changed] = added_frame_ms(&mut empty, [&mut alike, &mut varied, &mut changing]);
    let alive = [alike, varied, changing].map(|mut rig| {
        rig.world().query::<&SwarmStats>().iter(rig.world()).map(|stats| stats.alive).sum::<u32>()
    });
    let notes = format!(
        "{} against {} alike, and {} if all change in every frame; on the CPU {:.2}, {:.2} and {:.2}; {alive:?} alive",
        own.whole, same.whole, changed.whole, own.cpu.ms, same.cpu.ms, changed.cpu.ms
    );
    let expected = count * PUFF.count;
    let check =
        require(alive.iter().all(|alive| alive.abs_diff(expected) <= expected / 100), || {
            notes.clone()
        });
    Outcome { ms: own.whole.ms, peer_ms: Some(same.whole.ms), check, notes }
}
