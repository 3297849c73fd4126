//! Orders passes after the sky of Bevy's atmosphere, which a liquid must be able to refract.

use bevy::{
    core_pipeline::{
        core_3d::{main_opaque_pass_3d, main_transparent_pass_3d},
        schedule::Core3d,
    },
    ecs::schedule::{InternedSystemSet, NodeId, ScheduleGraph, graph::Direction},
    prelude::*,
};

/// The passes of a 3D view that need its sky to have been drawn.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct AfterSky;

/// The sky's system is private, so it is known by its place: after the opaque pass, before the transparent one, and in no
/// other order or set. Coming after any such system can make no cycle.
fn sky_passes(graph: &ScheduleGraph) -> Vec<InternedSystemSet> {
    let node_of = |set| graph.system_sets.get_key(set).map(NodeId::Set);
    let [opaque, transparent] = [
        main_opaque_pass_3d.into_system_set().intern(),
        main_transparent_pass_3d.into_system_set().intern(),
    ]
    .map(node_of);
    let lies_between = |node, before: Option<NodeId>, after: Option<NodeId>| {
        let linked = |way| graph.dependency().graph().neighbors_directed(node, way);
        linked(Direction::Incoming).eq(before) && linked(Direction::Outgoing).eq(after)
    };
    let own_set = |(key, system, _): (_, &bevy::ecs::system::ScheduleSystem, _)| {
        let (node, set) = (NodeId::System(key), *system.default_system_sets().first()?);
        let sets = graph.hierarchy().graph().neighbors_directed(node, Direction::Incoming);
        let is_sky = lies_between(node, opaque, transparent)
            && sets.eq(node_of(set))
            && lies_between(node_of(set)?, None, None);
        is_sky.then_some(set)
    };
    graph.systems.iter().filter_map(own_set).collect()
}

/// It runs when the render world starts, since Bevy may add the sky after this plugin has finished.
pub(super) fn order_after_sky(mut schedules: ResMut<Schedules>) {
    if let Some(schedule) = schedules.get_mut(Core3d) {
        for sky in sky_passes(schedule.graph()) {
            schedule.configure_sets(AfterSky.after(sky));
        }
    }
}
