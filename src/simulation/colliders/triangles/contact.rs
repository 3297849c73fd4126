//! Where a moving point or ball first touches one triangle, as in `contact.wgsl`, whose comments explain it.

use bevy::prelude::*;

/// A straight path that starts at the origin.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub delta: Vec3A,
    pub radius: f32,
    pub tolerance: f32,
    pub is_ball: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub at: f32,
    pub normal: Vec3A,
    pub gap: f32,
    pub is_behind: bool,
    pub is_on_face: bool,
}

/// Of two at the same time, the deeper counts.
pub(super) fn earlier(first: Option<Touch>, other: Option<Touch>) -> Option<Touch> {
    match (first, other) {
        (Some(first), Some(other)) if (other.at, other.gap) < (first.at, first.gap) => Some(other),
        _ => first.or(other),
    }
}

/// Cuts a span of the path down to where `rate * at` is at most `room`.
fn clipped(span: Vec2, rate: f32, room: f32) -> Vec2 {
    if rate.abs() < 1e-30 {
        if room >= 0.0 { span } else { span.with_y(-2.0) }
    } else if rate < 0.0 {
        span.with_x(span.x.max(room / rate))
    } else {
        span.with_y(span.y.min(room / rate))
    }
}

impl Path {
    fn clipped_by_box(&self, span: Vec2, [a, b, c]: [Vec3A; 3], normal: Vec3A) -> Vec2 {
        let foot = normal * a.dot(normal);
        let way = self.delta - normal * self.delta.dot(normal);
        let least = Vec3A::splat(1e-18);
        let inverse = Vec3A::select(way.abs().cmplt(least), least, way).recip();
        let low = (a.min(b).min(c) - self.tolerance - foot) * inverse;
        let high = (a.max(b).max(c) + self.tolerance - foot) * inverse;
        Vec2::new(span.x.max(low.min(high).max_element()), span.y.min(low.max(high).min_element()))
    }

    fn touch_edge(&self, corner: Vec3A, edge: Vec3A, face_normal: Vec3A) -> Option<Touch> {
        let axis = edge.normalize_or_zero();
        let rate = self.delta.dot(axis);
        let span =
            clipped(clipped(Vec2::Y, -rate, -corner.dot(axis)), rate, (corner + edge).dot(axis));
        let start = axis * corner.dot(axis) - corner;
        let way = self.delta - axis * rate;
        let way_squared = way.length_squared().max(1e-30);
        let nearest = (-start.dot(way) / way_squared).clamp(-1e9, 1e9);
        let within = |at: f32| at.max(span.x).min(span.y);
        let sinks = (start + way * within(nearest)).length() < self.radius - self.tolerance;
        (span.x <= span.y && sinks).then(|| {
            let reach = self.radius + self.tolerance;
            let depth = (reach * reach - (start + way * nearest).length_squared()).max(0.0);
            let is_there = (start + way * span.x).length() <= reach;
            let at = if is_there { span.x } else { within(nearest - (depth / way_squared).sqrt()) };
            let offset = start + way * at;
            let gap = offset.length() - self.radius + self.tolerance;
            Touch {
                at,
                normal: offset.normalize_or(face_normal),
                gap,
                is_behind: false,
                is_on_face: false,
            }
        })
    }

    /// The contact with a triangle, if it can come by `limit`.
    pub fn touch_triangle(
        &self,
        limit: f32,
        corners @ [a, b, c]: [Vec3A; 3],
        normal: Vec3A,
        winding: f32,
    ) -> Option<Touch> {
        let Self { radius, tolerance, is_ball, .. } = *self;
        let (signed_height, rise) = (-a.dot(normal), self.delta.dot(normal));
        let last_height = signed_height + rise * limit;
        if signed_height.min(last_height).max(-signed_height.max(last_height))
            > radius + 4.0 * tolerance
        {
            return None;
        }
        let edges = [(a, b), (b, c), (c, a)].map(|(start, end)| {
            let outward = (end - start).cross(normal * winding).normalize_or_zero();
            (-outward.dot(start), outward.dot(self.delta))
        });
        if edges.iter().any(|(outside, rate)| outside + rate.min(0.0) > radius + tolerance) {
            return None;
        }
        let span = edges
            .iter()
            .fold(Vec2::Y, |span, &(outside, rate)| clipped(span, rate, tolerance - outside));
        let span = self.clipped_by_box(span, corners, normal);
        let is_behind = signed_height < if span.x == 0.0 { -0.5 * tolerance } else { 0.0 };
        let side = if is_behind { -1.0 } else { 1.0 };
        let (gap, closing) = (side * signed_height - radius, -side * rise);
        let gaps = gap - closing * span;
        let nears = closing > 0.0 && gaps.y < 2.0 * tolerance;
        let overlaps = is_ball && gaps.x < -tolerance;
        let on_face = (span.x <= span.y && gaps.x + radius > -tolerance && (nears || overlaps))
            .then(|| {
                let mut at = ((gap - 3.0 * tolerance) / closing.max(1e-30)).clamp(span.x, span.y);
                if at == span.x && !is_ball {
                    at = (at - 4.0 * tolerance / self.delta.length().max(1e-30)).max(0.0);
                }
                Touch {
                    at,
                    normal: side * normal,
                    gap: gap - closing * at,
                    is_behind,
                    is_on_face: true,
                }
            });
        let comes_from_above = on_face.is_some_and(|touch| touch.at > span.x || span.x == 0.0);
        if !is_ball || comes_from_above || gap.min(gap - closing) >= 0.0 {
            return on_face;
        }
        let features = [(a, b - a), (b, c - b), (c, a - c)]
            .into_iter()
            .chain(corners.map(|corner| (corner, Vec3A::ZERO)));
        features
            .map(|(corner, edge)| self.touch_edge(corner, edge, side * normal))
            .fold(on_face, earlier)
    }
}
