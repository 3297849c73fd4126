//! A kernel works out the damage of a blast, which lands in a component of each crate.

use bevy::{prelude::*, render::render_resource::ShaderType};
use bevy_motes::{Reduction, prelude::*};

pub fn main() {
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, MotesPlugins));
    game(&mut app);
    app.run();
}

pub fn game(app: &mut App) {
    app.add_systems(Startup, explode).add_systems(Update, report);
}

const WGSL: &str = "
struct Blast { center: vec3<f32>, power: f32 }

@group(0) @binding(0) var<uniform> blast: Blast;
@group(0) @binding(1) var<storage, read> positions: array<vec3<f32>>;
@group(0) @binding(2) var<storage, read_write> damages: array<u32>;

@compute @workgroup_size(64)
fn hurt(@builtin(global_invocation_id) id: vec3<u32>) {
    let left = blast.power - 10.0 * distance(positions[id.x], blast.center);
    damages[id.x] = u32(round(max(left, 0.0)));
}
";

#[derive(Clone, Copy, ShaderType, Reflect)]
struct Blast {
    center: Vec3,
    power: f32,
}

/// In the end the crates have 30, 20, 10, 0 and 0, and a `Readout<u32>` has their sum.
#[derive(Component)]
pub struct Damage(pub u32);

impl From<u32> for Damage {
    fn from(damage: u32) -> Self {
        Self(damage)
    }
}

fn explode(mut commands: Commands, compute: Res<Compute>) -> Result {
    let places = [0.0, 1.0, 2.0, 3.0, 4.0].map(|x| Vec3::X * x);
    let crates = places.map(|place| commands.spawn(Transform::from_translation(place)).id());
    commands.spawn(Camera3d::default());

    let kernel = compute.kernel(Shader::from_wgsl(WGSL, "blast.wgsl"), "hurt");
    let positions = compute.buffer(&places)?;
    let damages = compute.zeroed::<u32>(places.len())?;
    compute
        .dispatch(&kernel, places.len())
        .uniform("blast", Blast { center: Vec3::ZERO, power: 30.0 })
        .bind("positions", &positions)
        .bind("damages", &damages)
        .run();
    commands.spawn(compute.read(&damages).onto::<Damage>(crates));

    let total = compute.value(0_u32)?;
    compute.reduce(&damages, Reduction::Sum, &total)?;
    commands.spawn(compute.read(&total));
    Ok(())
}

fn report(total: Single<&Readout<u32>, Added<Readout<u32>>>, crates: Query<&Damage>) {
    let damages: Vec<_> = crates.iter().map(|damage| damage.0).collect();
    info!("outcome: {damages:?}, {} in all, asked in frame {}", ***total, total.stamp().frame);
}
