//! The two behaviours in Rust, for machines with no compute shaders. Their WGSL has the comments.

use std::sync::{Arc, RwLock};

use bevy::prelude::*;
use bevy_motes::{AttributeFields, Hit, Neighbour, Others, Twin, TwinParticle, Twins};

use super::{
    arena::{TILE, index_of, tile_at},
    effects::{BULLET_SHADER, Bullet, ENEMY_SHADER, Enemy, SPACING},
    flow::FlowField,
};

const IMP: i32 = 3;
const GHOUL: i32 = 6;
const BRUTE: i32 = 30;

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, add_twins);
}

fn add_twins(mut twins: ResMut<Twins>, assets: Res<AssetServer>, field: Res<FlowField>) {
    let flow = field.directions.clone();
    twins.add(assets.load(ENEMY_SHADER), move |behaviour| {
        Some(EnemyTwin { player: behaviour.get_param("player")?.xy(), flow: flow.clone() })
    });
    twins.add(assets.load(BULLET_SHADER), |_| Some(BulletTwin));
}

struct EnemyTwin {
    player: Vec2,
    flow: Arc<RwLock<Vec<Vec2>>>,
}

impl Twin for EnemyTwin {
    fn fields() -> AttributeFields {
        AttributeFields::of::<Enemy>()
    }

    fn spawn(&self, particle: &mut TwinParticle) {
        let health = match particle.random(0) {
            ..=0.75 => IMP,
            ..=0.985 => GHOUL,
            _ => BRUTE,
        };
        particle.write(&Enemy { health, full_health: health, ..default() });
    }

    fn think(&self, particle: &mut TwinParticle, _: &Others) {
        let offset = self.player - particle.position.xy();
        let heading = match index_of(tile_at(particle.position.xy())) {
            Some(tile) if offset.length() > 1.5 * TILE => self.flow.read().unwrap()[tile],
            _ => offset.normalize_or_zero(),
        };
        particle.write(&Enemy { heading, ..particle.read() });
    }

    fn interact(&self, particle: &mut TwinParticle, neighbours: &[Neighbour]) {
        let own: Enemy = particle.read();
        let (mut push, mut blocked) = (Vec2::ZERO, 0.0);
        for other in neighbours {
            let towards = other.offset.xy() / other.distance.max(0.001);
            let overlap = 1.0 - other.distance / SPACING;
            push -= towards * overlap;
            blocked += overlap * towards.dot(own.heading).max(0.0);
        }
        let pace =
            (3.5 + 2.5 * particle.random(1)) * ((1.0 - 3.0 * blocked).max(0.0) - 2.0 * own.flash);
        let wanted = own.heading * pace + 7.0 * push;
        particle.velocity = particle.velocity.lerp(wanted.extend(0.0), 0.25);
    }

    fn update(&self, particle: &mut TwinParticle) {
        let own: Enemy = particle.read();
        particle.alive = own.health > 0;
        particle.write(&Enemy { flash: (own.flash - 5.0 * particle.dt).max(0.0), ..own });
    }

    fn was_hit(&self, particle: &mut TwinParticle, hit: &Hit) {
        let (own, bullet): (Enemy, Bullet) = (particle.read(), hit.other.read());
        particle.write(&Enemy { health: own.health - bullet.damage, flash: 1.0, ..own });
    }

    fn color(&self, particle: &TwinParticle) -> LinearRgba {
        let own: Enemy = particle.read();
        let skin = match own.full_health {
            GHOUL => Vec3::new(0.12, 0.5, 1.5),
            BRUTE => Vec3::new(3.0, 0.35, 0.12),
            _ => Vec3::new(0.5, 0.12, 1.3).lerp(Vec3::new(1.3, 0.12, 0.7), particle.random(2)),
        };
        LinearRgba::from_vec3(skin.lerp(Vec3::new(5.0, 3.5, 3.0), own.flash * own.flash))
    }

    fn size(&self, particle: &TwinParticle) -> f32 {
        let own: Enemy = particle.read();
        0.8 + 0.035 * own.full_health as f32 + 0.2 * own.flash
    }
}

struct BulletTwin;

impl Twin for BulletTwin {
    fn fields() -> AttributeFields {
        AttributeFields::of::<Bullet>()
    }

    fn hit(&self, particle: &mut TwinParticle, _: &Hit) {
        particle.raise(0, Vec4::splat(particle.read::<Bullet>().damage as f32));
    }
}
