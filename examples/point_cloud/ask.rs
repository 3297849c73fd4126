//! The lines of an ask file, and the lines that answer them.

use std::path::Path;

use bevy::{
    math::{DVec3, bounding::Aabb3d},
    prelude::*,
};
use bevy_motes::{Answer, prelude::*};
use serde_json::json;

const FORMS: [&str; 4] =
    ["sphere X Y Z R", "box X0 Y0 Z0 X1 Y1 Z1", "nearest X Y Z K", "ray X Y Z DX DY DZ R"];

#[derive(Clone, Copy)]
pub struct Question {
    /// Counted from 1.
    pub line: usize,
    pub probe: Probe,
    pub reply: Reply,
}

#[derive(Clone, Copy)]
pub enum Reply {
    Count,
    /// Of up to so many points.
    List(u32),
    Hit,
}

/// Empty lines, and all after a `#`, are skipped. Places are in the point file's coordinates, and
/// `origin` is that of its cloud.
pub fn read(path: &Path, origin: DVec3) -> Result<Vec<Question>, String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = (1..).zip(
        text.trim_start_matches('\u{feff}')
            .lines()
            .map(|line| line.split('#').next().unwrap_or_default()),
    );
    let question = |(line, text)| match parse(text, origin) {
        Ok((probe, reply)) => Ok(Question { line, probe, reply }),
        Err(cause) => Err(format!("{}: line {line}: {cause}", path.display())),
    };
    lines.filter(|(_, text)| !text.trim().is_empty()).map(question).collect()
}

fn parse(line: &str, origin: DVec3) -> Result<(Probe, Reply), String> {
    let mut words = line.split_whitespace();
    let kind = words.next().unwrap_or_default().to_lowercase();
    let form = FORMS
        .into_iter()
        .find(|form| form.split(' ').next() == Some(&kind))
        .ok_or_else(|| format!("{kind:?} is no query; write one of: {}", FORMS.join("; ")))?;
    let number = |word: &str| {
        word.parse::<f64>()
            .ok()
            .filter(|number| number.abs() <= 1e18)
            .ok_or_else(|| format!("{word:?} is not a number from -1e18 to 1e18"))
    };
    let numbers: Vec<_> = words.map(number).collect::<Result<_, _>>()?;
    if numbers.len() != form.split(' ').count() - 1 {
        return Err(format!("it has {} numbers; write `{form}`", numbers.len()));
    }
    let vector = |first: usize| DVec3::from_slice(&numbers[first..]);
    let (place, last) = ((vector(0) - origin).as_vec3(), numbers[numbers.len() - 1]);
    match kind.as_str() {
        "box" if vector(0).cmpgt(vector(3)).any() => {
            Err("the first corner must be the least on each axis".into())
        }
        "box" => Ok((
            Probe::aabb(Aabb3d { min: place.into(), max: (vector(3) - origin).as_vec3a() }),
            Reply::Count,
        )),
        "nearest" if last < 0.0 || last.fract() != 0.0 => {
            Err(format!("K is {last}, but must be a whole number from 0 on"))
        }
        "nearest" => Ok((Probe::nearest(place, last as u32), Reply::List(last as u32))),
        _ if last < 0.0 => Err(format!("R is {last}, but must not be negative")),
        "sphere" => Ok((Probe::sphere(place, last as f32), Reply::Count)),
        _ => {
            let direction = Dir3::new((vector(3) / vector(3).abs().max_element()).as_vec3())
                .map_err(|_| "the direction must not be 0 0 0")?;
            Ok((Probe::ray(Ray3d::new(place, direction), last as f32), Reply::Hit))
        }
    }
}

impl Question {
    /// A particle's serial number is its row, since the file is the first thing that its swarm is given.
    pub fn answer(self, answer: Answer<ParticleId>) -> Result<String, String> {
        if !answer.is_complete() {
            return Err(format!(
                "line {}: the query met its bound on work, as where very many points coincide",
                self.line
            ));
        }
        let (ids, distances): (Vec<_>, Vec<_>) =
            answer.points().map(|found| (found.id.serial(), found.distance)).unzip();
        Ok(match self.reply {
            Reply::Count => format!(r#"{{"count": {}}}"#, answer.count()),
            Reply::List(_) => format!(r#"{{"ids": {ids:?}, "distances": {distances:?}}}"#),
            Reply::Hit => format!(
                r#"{{"id": {}, "distance": {}}}"#,
                json!(ids.first()),
                distances.first().map_or("null".into(), |distance| format!("{distance:?}"))
            ),
        })
    }
}
