//! The twin of `heights.wgsl`, for the CPU.

use bevy::prelude::*;
use bevy_motes::{Twin, TwinParticle, Twins};

struct Heights {
    up: Vec3,
    range: Vec2,
}

impl Twin for Heights {
    fn color(&self, particle: &TwinParticle) -> LinearRgba {
        let height = (particle.position.dot(self.up) - self.range.x)
            / (self.range.y - self.range.x).max(1e-30);
        let low = vec3(0.02, 0.08, 0.4).lerp(vec3(0.02, 0.5, 0.3), (3.0 * height).clamp(0.0, 1.0));
        LinearRgba::from_vec3(low.lerp(vec3(1.6, 1.1, 0.3), (1.5 * height - 0.5).clamp(0.0, 1.0)))
    }
}

pub fn add_twin(mut twins: ResMut<Twins>, assets: Res<AssetServer>) {
    twins.add(assets.load("shaders/heights.wgsl"), |behaviour| {
        Some(Heights {
            up: behaviour.get_param("up")?.xyz(),
            range: behaviour.get_param("range")?.xy(),
        })
    });
}
