// The radii and the layers of a tree's points and nodes, as they lie in memory.
#define_import_path bevy_motes::octree::properties

// The words of a point: its radius and its layers.
const POINT_WORDS: u32 = 2u;
// The words of a `PropertySummary`, which are in the order of its fields.
const SUMMARY_WORDS: u32 = 4u;

// Where the properties are in their buffer, in words. That buffer starts with a copy of the tree's header.
struct PropertyLayout {
    // It is 0 if the tree has no such buffer, because all its points are alike.
    first_point: u32,
    first_node: u32,
    // The properties of each point, if all are alike.
    radius: f32,
    layers: u32,
}

// The radii and the layers of some points.
struct PropertySummary {
    least_radius: f32,
    most_radius: f32,
    // The layers that any of the points is on, and those that all of them are on.
    any_layers: u32,
    common_layers: u32,
}
