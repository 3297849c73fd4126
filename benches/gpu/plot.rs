//! Draws how time and memory grow with the number of particles.

use std::{error::Error, path::Path, sync::Mutex};

use plotters::prelude::*;

#[derive(Clone, Copy)]
pub struct Cost {
    pub count: u32,
    pub ms: f64,
    pub megabytes: f64,
}

static LINES: Mutex<Vec<(&str, Vec<Cost>)>> = Mutex::new(Vec::new());
const COLOURS: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0)];

pub fn add(name: &'static str, costs: Vec<Cost>) {
    LINES.lock().unwrap().push((name, costs));
}

pub fn save(file: &Path, adapter: &str) -> Result<(), Box<dyn Error>> {
    let lines = LINES.lock().unwrap();
    if lines.is_empty() {
        return Err("no `scaling` case has run".into());
    }
    let range = |part: fn(&Cost) -> f64| {
        let values = lines.iter().flat_map(|(_, costs)| costs).map(part);
        (values.clone().fold(f64::MAX, f64::min) / 1.5..values.fold(0.0, f64::max) * 1.5)
            .log_scale()
    };
    let page = SVGBackend::new(file, (900, 380)).into_drawing_area();
    page.fill(&WHITE)?;
    let parts: [(_, fn(&Cost) -> f64); 2] = [
        (format!("Milliseconds a step, {adapter}"), |cost| cost.ms),
        ("Megabytes".into(), |cost| cost.megabytes),
    ];
    for (half, (title, part)) in page.split_evenly((1, 2)).iter().zip(parts) {
        let mut chart = ChartBuilder::on(half)
            .caption(title, ("sans-serif", 20))
            .margin(14)
            .set_left_and_bottom_label_area_size(44)
            .build_cartesian_2d(range(|cost| cost.count.into()), range(part))?;
        chart
            .configure_mesh()
            .label_style(("sans-serif", 15))
            .light_line_style(TRANSPARENT)
            .x_desc("particles")
            .x_label_formatter(&|&count| {
                if count < 9e5 {
                    format!("{:.0}k", count / 1e3)
                } else {
                    format!("{:.0}M", count / 1e6)
                }
            })
            .y_label_formatter(&|&value| (value as f32).to_string())
            .draw()?;
        for ((name, costs), colour) in lines.iter().zip(COLOURS) {
            let points = costs.iter().map(|cost| (f64::from(cost.count), part(cost)));
            let style = colour.filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(points, style).point_size(3))?
                .label(*name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        chart
            .configure_series_labels()
            .label_font(("sans-serif", 15))
            .position(SeriesLabelPosition::UpperLeft)
            .draw()?;
    }
    Ok(page.present()?)
}
