//! What colliders do to the drops of a liquid beside them, as in `walls.wgsl`, whose comments explain it.

use bevy::prelude::*;

use super::{
    columns::Body,
    contact_force::Touch,
    fluid::{DropState, pressure_of},
    motion::ParticleContext,
};
use crate::{
    gpu::record::GpuEnum,
    maths::{in_cone, rotate},
    simulation::{
        backend::interact::{
            Grid,
            fluid::{
                FluidParams, LEAST_OVERLAP, LEAST_RESTING_DEPTH, MOST_WALL_GRIP, MOST_WALLS,
                PROBE_OFFSET, TOUCHING_DEPTH, WALL_REACH,
            },
        },
        colliders::{
            record::{ColliderRecord, ColliderRole},
            sweep::SweptSphere,
        },
        data::bvh::items_meeting,
    },
};

/// The surface that reaches deepest into a sphere. The depth is in spacings.
#[derive(Clone, Copy)]
struct Overlap {
    normal: Vec3,
    depth: f32,
    /// The collider's first entry.
    item: u32,
}

#[derive(Clone, Copy)]
struct Wall {
    overlap: Overlap,
    /// The share of the kernel that it fills, and how that falls for each spacing that the drop moves.
    share: f32,
    slope: Vec3,
}

impl Wall {
    /// `depth` is that of a flat wall that would fill as much. `hidden` is the part of its normal that an earlier wall has too.
    fn new(overlap: Overlap, depth: f32, hidden: Vec3, fluid: &FluidParams) -> Self {
        let rise = fluid.wall_share * depth;
        Self {
            overlap,
            share: (1.0 - hidden.length()) * rise * depth,
            slope: 2.0 * rise * (overlap.normal - hidden),
        }
    }
}

impl ParticleContext<'_> {
    /// `time` is a share of the colliders' step.
    fn deepest_overlap(
        &self,
        centre: Vec3,
        radius: f32,
        time: f32,
        spacing: f32,
    ) -> Option<Overlap> {
        let substep = self.substep;
        let tree = substep.step.scene.index.collider_tree();
        let mut deepest = None::<Overlap>;
        for item in items_meeting(substep.scene, tree, centre - radius, centre + radius) {
            let collider: ColliderRecord = substep.scene.get(item);
            if collider.layers & self.layers == 0 || collider.role != ColliderRole::Solid.id() {
                continue;
            }
            let pose = collider.pose_at(time);
            let sphere = SweptSphere::new(
                collider.to_grown(centre, time),
                Vec3::ZERO,
                radius,
                centre,
                pose.rotation,
            );
            let Some(hit) = collider.shape().sweep(&sphere, &substep.step.scene.data) else {
                continue;
            };
            let normal = substep.flattened(rotate(pose.rotation, hit.normal));
            let depth = (-hit.gap / spacing).min(WALL_REACH);
            let tag_of = |other: Overlap| substep.scene.get::<ColliderRecord>(other.item).tag;
            let is_deeper = deepest
                .map_or(depth > 0.0, |other| (depth, tag_of(other)) > (other.depth, collider.tag));
            if is_deeper && normal.length() > 0.5 {
                deepest = Some(Overlap {
                    normal: normal.normalize(),
                    depth,
                    item: item - collider.owner_offset,
                });
            }
        }
        deepest
    }

    fn find_walls(
        &self,
        position: Vec3,
        time: f32,
        fluid: &FluidParams,
    ) -> [Option<Wall>; MOST_WALLS as usize] {
        let spacing = fluid.spacing;
        let radius = WALL_REACH * spacing + (self.radius() - 0.5 * spacing).max(0.0);
        let search =
            |offset: Vec3| self.deepest_overlap(position + offset * spacing, radius, time, spacing);
        let mut walls = [None; _];
        let Some(nearest) = search(Vec3::ZERO) else {
            return walls;
        };

        let probes = if self.substep.is_planar { 2 } else { 3 };
        let depths = (0..probes).map(|probe| {
            let aside = match self.substep.is_planar {
                true => nearest.normal.xy().perp().extend(0.0) * (1.0 - 2.0 * probe as f32),
                false => in_cone(nearest.normal, 2.0, Vec2::new(0.5, probe as f32 / 3.0)),
            };
            search(PROBE_OFFSET * aside).map_or(0.0, |found| found.depth.min(nearest.depth))
        });
        let depth = depths.sum::<f32>() / probes as f32;
        walls[0] = Some(Wall::new(nearest, depth, Vec3::ZERO, fluid));

        let (mut offset, mut second_normal) = (nearest.normal * nearest.depth, Vec3::ZERO);
        for wall in &mut walls[1..] {
            let Some(found) = search(offset).filter(|found| found.depth >= LEAST_OVERLAP) else {
                break;
            };
            let normal = found.normal;
            let cosine = normal.dot(nearest.normal);
            let likest =
                if normal.dot(second_normal) > cosine { second_normal } else { nearest.normal };
            let likeness = normal.dot(likest).max(0.0);
            let depth = (found.depth + normal.dot(offset))
                .min(found.depth / (1.0 - likeness).max(1e-6))
                .clamp(0.0, nearest.depth);
            *wall = Some(Wall::new(Overlap { depth, ..found }, depth, likeness * likest, fluid));
            if cosine < -0.5 {
                break;
            }
            offset += (normal - cosine * nearest.normal) * found.depth
                / (1.0 - cosine * cosine).max(1e-2);
            second_normal = normal;
        }
        walls
    }

    /// `sum` is that of the kernel over the neighbours of a drop, which has just entered its frame.
    pub fn press_on_walls(
        &mut self,
        body: &Body,
        sum: f32,
        grid: &Grid,
        fluid: &FluidParams,
    ) -> DropState {
        let substep = self.substep;
        let own = self.plan_move(body, grid.dt, substep.params.span);
        let time = own.span.x.midpoint(own.span.y);
        let position = body.position + body.velocity * grid.prediction_time + self.anchor
            - own.frame_way * (1.0 - time);
        let walls = self.find_walls(position, time, fluid);

        let whole = fluid.rest_density + 1.0;
        let open = walls.iter().flatten().fold(whole, |open, wall| open * (1.0 - wall.share));
        let density = self.relaxed_density(sum + whole - open, fluid);

        let push = pressure_of(density) * grid.radius * grid.radius * open
            / (fluid.rest_density * fluid.spacing * grid.dt);
        let mut change = Vec3::ZERO;
        for wall in walls.iter().flatten().filter(|wall| push > 0.0 && wall.share > 0.0) {
            let Overlap { normal, depth, item } = wall.overlap;
            let collider: ColliderRecord = substep.scene.get(item);
            let way = collider.displacement(position, own.span) - own.carried();
            let relative =
                substep.flattened(body.velocity - way * substep.motion_params.pace / grid.dt);
            let slip = relative - normal * relative.dot(normal);
            let pressing = wall.slope * push / (1.0 - wall.share);
            let grip =
                substep.motion_params.friction * pressing.length() / slip.length().max(1e-30);
            let gained = pressing - slip * grip.min(MOST_WALL_GRIP);
            change += gained;
            let rests = (LEAST_RESTING_DEPTH..TOUCHING_DEPTH).contains(&depth);
            let touch = if rests { Touch::Lasting } else { Touch::None };
            self.push_collider(&collider, position, time, -gained, touch);
        }
        DropState { density, from_walls: change / grid.dt }
    }
}
