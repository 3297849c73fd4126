//! The tile map: its walls, and the shortest ways round them.

use std::{cmp::Reverse, collections::BinaryHeap};

use bevy::prelude::*;

/// The tiles along each side of the map, whose middle is the origin.
pub const TILES: i32 = 96;
/// The width of a tile.
pub const TILE: f32 = 2.0;

/// The map is cut into square plots of this many tiles, with a ruin on each.
const PLOT: i32 = 12;
/// The walls of each kind of ruin, as two corners in the tiles of its plot.
const RUINS: [&[[i32; 4]]; 5] = [
    &[[3, 8, 10, 9], [9, 4, 10, 8]],
    &[[5, 3, 6, 10]],
    &[[3, 3, 5, 5], [7, 7, 9, 9]],
    &[[2, 3, 9, 4], [2, 4, 3, 8]],
    &[[3, 6, 10, 7]],
];

#[derive(Resource)]
pub struct Arena {
    pub walls: Vec<Rect>,
    /// For each tile, row by row, whether no wall is on it.
    is_open: Vec<bool>,
}

impl Default for Arena {
    fn default() -> Self {
        let plots = TILES / PLOT;
        let ruin = |index: i32| {
            let plot = IVec2::new(index % plots, index / plots);
            let corner = move |x, y| (plot * PLOT + IVec2::new(x, y) - TILES / 2).as_vec2() * TILE;
            RUINS[(plot.x + 2 * plot.y + plot.x * plot.y / 3) as usize % RUINS.len()]
                .iter()
                .map(move |&[x0, y0, x1, y1]| Rect::from_corners(corner(x0, y0), corner(x1, y1)))
        };
        let walls: Vec<_> = (0..plots * plots).flat_map(ruin).collect();
        let is_open = |tile: IVec2| {
            let middle = ((tile - TILES / 2).as_vec2() + 0.5) * TILE;
            !walls.iter().any(|wall| wall.contains(middle))
        };
        Self { is_open: all_tiles().map(is_open).collect(), walls }
    }
}

fn all_tiles() -> impl Iterator<Item = IVec2> {
    (0..TILES * TILES).map(|index| IVec2::new(index % TILES, index / TILES))
}

pub fn tile_at(point: Vec2) -> IVec2 {
    (point / TILE + 0.5 * TILES as f32).floor().as_ivec2()
}

/// Where a tile is in a list of all, if it is on the map.
pub fn index_of(tile: IVec2) -> Option<usize> {
    let is_on_map = tile.min_element() >= 0 && tile.max_element() < TILES;
    is_on_map.then(|| (tile.y * TILES + tile.x) as usize)
}

/// The distances of the two tiles beside one along an axis.
fn beside(distances: &[f32], tile: IVec2, axis: IVec2) -> [f32; 2] {
    [tile - axis, tile + axis].map(|own| index_of(own).map_or(f32::MAX, |index| distances[index]))
}

impl Arena {
    /// For each tile, the direction of the shortest way to `goal`. It is zero in a wall.
    pub fn flow_to(&self, goal: IVec2) -> Vec<Vec2> {
        let distances = self.distances_from(goal);
        let direction = |(tile, &own): (IVec2, &f32)| {
            let slopes = IVec2::AXES.map(|axis| {
                let [before, after] = beside(&distances, tile, axis);
                (own - before.min(after)).max(0.0).copysign(before - after)
            });
            if own < f32::MAX { Vec2::from(slopes).normalize_or_zero() } else { Vec2::ZERO }
        };
        all_tiles().zip(&distances).map(direction).collect()
    }

    /// The length in tiles of the way to each tile, by fast marching. Unlike a search along the grid, that favours no direction.
    fn distances_from(&self, start: IVec2) -> Vec<f32> {
        let mut distances = vec![f32::MAX; self.is_open.len()];
        // The bits of positive floats are in the order of their values.
        let mut front = BinaryHeap::from([Reverse((0, start.to_array()))]);
        while let Some(Reverse((bits, tile))) = front.pop() {
            let tile = IVec2::from(tile);
            let Some(index) = index_of(tile).filter(|&index| distances[index] == f32::MAX) else {
                continue;
            };
            distances[index] = f32::from_bits(bits);
            for next in [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y].map(|way| tile + way) {
                if index_of(next).is_some_and(|own| self.is_open[own] && distances[own] == f32::MAX)
                {
                    let [x, y] = IVec2::AXES.map(|axis| {
                        let [before, after] = beside(&distances, next, axis);
                        before.min(after)
                    });
                    let gap = (x - y).abs().min(1.0);
                    let distance = x.min(y) + 0.5 * (gap + (2.0 - gap * gap).sqrt());
                    front.push(Reverse((distance.to_bits(), next.to_array())));
                }
            }
        }
        distances
    }
}
