//! The recording as a picture: time runs to the right, and each stage has a row.

use super::Report;
use super::meter::{ProfileRow, RecordedSpan, Recording};
use super::role::Role;

const WIDTH: f64 = 960.0;
/// Where the bars begin, to the right of the names.
const LEFT: f64 = 140.0;
const PLOT_WIDTH: f64 = 730.0;
const LINE_HEIGHT: f64 = 18.0;
const ROW_GAP: f64 = 8.0;
const CHARACTERS_A_LINE: usize = 125;
const CHARACTERS_A_NAME: usize = 18;

/// Maps microseconds to the picture's x.
struct TimeScale {
    start: f64,
    length: f64,
}

impl TimeScale {
    fn x(&self, time: f64) -> f64 {
        LEFT + (time - self.start) / self.length * PLOT_WIDTH
    }
}

pub(super) fn draw(recording: &Recording) -> String {
    let start = recording
        .spans
        .iter()
        .map(|span| span.start)
        .reduce(f64::min)
        .unwrap_or(0.0);
    let end = recording
        .spans
        .iter()
        .map(|span| span.end)
        .fold(start + 1.0, f64::max);
    let scale = TimeScale {
        start,
        length: end - start,
    };

    let mut heading = Report::of(recording).advice().to_owned();
    if recording.is_cut_short {
        heading += " Only the first million spans are drawn.";
    }
    let mut body = String::new();
    let mut y = 6.0;
    for line in wrap(&heading) {
        y += LINE_HEIGHT;
        body += &text(16.0, y, "start", &line);
    }
    y += LINE_HEIGHT;
    let top = y;
    for (number, row) in recording.rows_in_order() {
        // A buffer has totals, and no calls to draw.
        if row.lanes.is_empty() {
            continue;
        }
        let spans: Vec<_> = recording
            .spans
            .iter()
            .filter(|span| span.row == number)
            .collect();
        let height = (8.0 * row.lanes.len() as f64).clamp(24.0, 64.0);
        body += &draw_row(row, &spans, &scale, y, height);
        y += height + ROW_GAP;
    }
    let height = y + 2.0 * LINE_HEIGHT;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}{body}</svg>\n",
        draw_axis(&scale, top, y),
    )
}

fn draw_row(
    row: &ProfileRow,
    spans: &[&RecordedSpan],
    scale: &TimeScale,
    y: f64,
    height: f64,
) -> String {
    let mut name: String = row.name.chars().take(CHARACTERS_A_NAME).collect();
    if name.len() < row.name.len() {
        name.push('…');
    }
    let baseline = y + height / 2.0 + 4.0;
    let mut svg = format!("<g><title>{}</title>\n", escape(&row.name));
    svg += &text(LEFT - 10.0, baseline, "end", &name);
    let covered = row.covered.as_secs_f64();
    svg += &text(WIDTH - 16.0, baseline, "end", &format!("{covered:.3} s"));

    let lane_height = height / row.lanes.len() as f64;
    for lane in 0..row.lanes.len() {
        let top = y + lane as f64 * lane_height;
        let in_lane = spans.iter().filter(|span| span.lane as usize == lane);
        for Bar { left, right, busy } in
            bars(in_lane.map(|span| (scale.x(span.start), scale.x(span.end))))
        {
            // A hairline between long neighbours shows where one call ends and the next begins.
            let width = if right - left > 4.0 {
                right - left - 0.8
            } else {
                (right - left).max(0.5)
            };
            let opacity = (busy / width).clamp(0.15, 1.0);
            svg += &format!(
                "<rect x=\"{left:.1}\" y=\"{top:.1}\" width=\"{width:.1}\" height=\"{:.1}\" \
                 fill=\"{}\" opacity=\"{opacity:.2}\"/>\n",
                lane_height * 0.92,
                colour(row.role),
            );
        }
    }
    svg + "</g>\n"
}

/// One or more spans drawn as one rectangle, paler the less of it they fill.
struct Bar {
    left: f64,
    right: f64,
    busy: f64,
}

/// Merges spans too thin to see, so that the file's size does not grow with the run's length.
fn bars(spans: impl Iterator<Item = (f64, f64)>) -> Vec<Bar> {
    let mut bars: Vec<Bar> = Vec::new();
    for (left, right) in spans {
        match bars.last_mut() {
            Some(bar) if right - bar.left < 2.0 => {
                bar.right = right;
                bar.busy = bar.busy + right - left;
            }
            _ => bars.push(Bar {
                left,
                right,
                busy: right - left,
            }),
        }
    }
    bars
}

fn draw_axis(scale: &TimeScale, top: f64, bottom: f64) -> String {
    let step = tick_spacing(scale.length);
    let (unit, microseconds) = if step >= 1e5 { ("s", 1e6) } else { ("ms", 1e3) };
    let mut svg = text(WIDTH - 16.0, top - 4.0, "end", "active");
    for tick in 0..=(scale.length / step) as u32 {
        let time = f64::from(tick) * step;
        let x = scale.x(scale.start + time);
        svg += &format!("<path d=\"M{x:.1} {top}V{bottom}\" stroke=\"#ddd\"/>\n");
        svg += &text(
            x,
            bottom + LINE_HEIGHT,
            "middle",
            &format!("{} {unit}", (time / microseconds) as f32),
        );
    }
    svg
}

/// The least round time of which at most ten make up `length`.
fn tick_spacing(length: f64) -> f64 {
    let power = 10f64.powf((length / 10.0).log10().floor());
    let round = [1.0, 2.0, 5.0].map(|factor| factor * power);
    round
        .into_iter()
        .find(|step| length / step <= 10.0)
        .unwrap_or(10.0 * power)
}

fn colour(role: Role) -> &'static str {
    match role {
        Role::Open => "#56b4e9",
        Role::Read | Role::Cache => "#0072b2",
        Role::SerialMap | Role::ParallelMap | Role::Buffer => "#8e6bbf",
        Role::Transfer { .. } | Role::Queued { .. } | Role::Detail => "#e69f00",
        Role::Wait => "#d7301f",
        Role::Train => "#009e73",
        Role::User => "#cc79a7",
        Role::Epoch => "#999999",
    }
}

/// Breaks a sentence into lines that fit the picture.
fn wrap(sentence: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in sentence.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < CHARACTERS_A_LINE => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

fn text(x: f64, y: f64, anchor: &str, content: &str) -> String {
    format!(
        "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{}</text>\n",
        escape(content)
    )
}

fn escape(text: &str) -> String {
    // XML cannot hold these characters at all, even escaped.
    let forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(forbidden, "\u{fffd}")
}
