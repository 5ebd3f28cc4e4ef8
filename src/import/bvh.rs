//! Biovision Hierarchy files. There is no specification; `docs/formats.md` gives the rules followed.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};

use super::Asset;
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error, quoted};
use crate::{Clip, Interpolation, Kind, Node, Place, Rig, Skin, Target, Track, Transform, Warning, WarningKind};

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Position,
    Rotation,
    Scale,
}

struct Joint {
    name: String,
    parent: Option<usize>,
    offset: Option<[f32; 3]>,
    /// Each channel's column in a frame, what it drives, and its axis.
    channels: Vec<(usize, Part, usize)>,
}

pub(super) fn read(text: &str, name: &str, budget: &mut Budget) -> Result<Asset> {
    let mut words = Words { rest: super::text::trim_end(text), line: 1, marks: Marks::default() };
    let (joints, columns) = hierarchy(&mut words, budget).within(|| Place::Line(words.line))?;
    let rig = rig(&joints)?;
    budget.check_depth(&rig)?;
    let (declared, frame_time) = motion_header(&mut words, &joints, budget).within(|| Place::Line(words.line))?;
    let (numbers, left_over) = frames(&mut words, columns, budget).within(|| Place::Line(words.line))?;
    let Marks { has_point, first_comma } = words.marks;
    if let Some((line, word)) = first_comma.filter(|_| has_point) {
        return Err(error!(
            Syntax at Place::Line(line), "{} has a comma, but other numbers have decimal points",
            quoted(word)
        ));
    }
    let count = numbers.len().checked_div(columns).unwrap_or(declared);
    ensure!(frame_time > 0.0 || count <= 1, OutOfRange, "the frame time is 0, but there are {count} frames");

    let mut asset = Asset::new(rig, []);
    let mut warn = |kind, cause| asset.warnings.push(Warning::new(kind, cause));
    if left_over > 0 {
        warn(
            WarningKind::Skipped,
            format!("frame {count}, the last, is dropped: it has {left_over} of {columns} numbers"),
        );
    }
    if count + usize::from(left_over > 0) != declared {
        warn(WarningKind::Inconsistent, format!("the header says {declared} frames, but the data has {count}"));
    }
    if first_comma.is_some() {
        warn(WarningKind::Guessed, "its commas are taken for decimal points".into());
    }
    let mut clip = Clip::new(name);
    if count > 0 && columns > 0 {
        let times: Arc<[f32]> = (0..count).map(|frame| (frame as f64 * frame_time) as f32).collect();
        for (index, joint) in joints.iter().enumerate() {
            let tracks = tracks(index, joint, &times, numbers.chunks_exact(columns), budget);
            clip = clip.with_tracks(tracks.within(|| Place::named_node(&joint.name))?);
        }
    }
    if frame_time > 0.0 {
        clip = clip.with_frame_rate(frame_time.recip() as f32)?;
    }
    asset.clips.push(clip);
    Ok(asset)
}

/// The text, a word at a time. Braces and colons are words of their own.
struct Words<'a> {
    rest: &'a str,
    line: usize,
    marks: Marks<'a>,
}

/// How the numbers so far have marked their decimals.
#[derive(Clone, Copy, Default)]
struct Marks<'a> {
    has_point: bool,
    /// The line, and the number.
    first_comma: Option<(usize, &'a str)>,
}

/// The text after any white space, and comments from `#` or `//` to the end of their lines.
pub(super) fn after_comments(text: &str) -> &str {
    let mut rest = text.trim_start();
    while rest.starts_with('#') || rest.starts_with("//") {
        rest = rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..].trim_start();
    }
    rest
}

impl<'a> Words<'a> {
    /// Skips white space and comments, and says whether a line ended in it.
    fn skip_space(&mut self) -> bool {
        let (space, rest) = self.rest.split_at(self.rest.len() - after_comments(self.rest).len());
        let ends = space.matches('\n').count().max(space.matches('\r').count());
        (self.rest, self.line) = (rest, self.line + ends);
        ends > 0
    }

    fn next(&mut self) -> Option<&'a str> {
        self.skip_space();
        let end = self.rest.find(|c: char| c.is_whitespace() || "{}:".contains(c)).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at_checked(end.max(1))?;
        Some(word)
    }

    fn word(&mut self, wanted: &str) -> Result<&'a str> {
        self.next().ok_or_else(|| error!(Damaged, "the file is cut short where {wanted} should be"))
    }

    fn keyword(&mut self, keyword: &str) -> Result<()> {
        let word = self.word(keyword)?;
        ensure!(word.eq_ignore_ascii_case(keyword), Syntax, "expected {keyword}, found {}", quoted(word));
        Ok(())
    }

    fn skip_colon(&mut self) {
        self.skip_space();
        self.rest = self.rest.strip_prefix(':').unwrap_or(self.rest);
    }

    fn number(&mut self, wanted: &str) -> Result<f64> {
        self.skip_space();
        // Columns of a fixed width leave no space before a wide negative number.
        let ends_number = |pair: &[u8]| match pair[1] {
            b'-' => pair[0].is_ascii_digit() || pair[0] == b'.',
            next => next.is_ascii_whitespace() || b"{}:#".contains(&next),
        };
        let (rest, length) =
            (self.rest, self.rest.as_bytes().windows(2).position(ends_number).map_or(self.rest.len(), |last| last + 1));
        self.rest = &rest[..length];
        let word = self.word(wanted)?;
        self.rest = &rest[word.len()..];

        let mut number = word.parse().ok();
        if number.is_none() && word.contains(',') {
            self.marks.first_comma.get_or_insert((self.line, word));
            number = word.replacen(',', ".", 1).parse().ok();
        }
        self.marks.has_point = self.marks.has_point || word.contains('.');
        let number = number.filter(|&number: &f64| (number as f32).is_finite());
        number.ok_or_else(|| error!(Syntax, "expected {wanted}, but {} is not a finite number", quoted(word)))
    }

    fn count(&mut self, wanted: &str) -> Result<usize> {
        let count = self.number(wanted)?;
        ensure!(count >= 0.0 && count.fract() == 0.0, Syntax, "expected {wanted}, found {count}");
        Ok(count as usize)
    }

    /// The rest of the line, up to any brace, and without any comment.
    fn name(&mut self) -> &'a str {
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.find(['\n', '\r', '{']).unwrap_or(self.rest.len()));
        let comment = [" #", "\t#", " //", "\t//"].into_iter().filter_map(|mark| name.trim_start().find(mark)).min();
        comment.map_or(name, |start| &name.trim_start()[..start]).trim()
    }
}

/// The joints, and how many numbers a frame has. End Sites are read and dropped.
fn hierarchy(words: &mut Words, budget: &Budget) -> Result<(Vec<Joint>, usize)> {
    words.keyword("HIERARCHY")?;
    let (mut joints, mut open, mut columns) = (Vec::<Joint>::new(), Vec::new(), 0);
    loop {
        let word = words.word(if open.is_empty() { "MOTION" } else { "a closing brace" })?;
        match (word.to_ascii_lowercase().as_str(), open.last().copied()) {
            ("root", parent @ None) | ("joint", parent @ Some(_)) => {
                budget.check_nodes(joints.len() + 1)?;
                open.push(joints.len());
                joints.push(Joint { name: words.name().into(), parent, offset: None, channels: Vec::new() });
                words.keyword("{")?;
            }
            ("offset", Some(joint)) => {
                ensure!(joints[joint].offset.is_none(), Duplicate, "joint {:?} has two offsets", joints[joint].name);
                joints[joint].offset = Some(offset(words)?);
            }
            ("channels", Some(joint)) => {
                for _ in 0..words.count("the number of channels")? {
                    let (part, axis) = channel(words.word("a channel")?)?;
                    let Joint { name, channels, .. } = &mut joints[joint];
                    // Z, X, Z is a sound order of rotations, but a position can be given only once.
                    let repeats = channels.iter().filter(|&&(_, p, a)| (p, a) == (part, axis)).count();
                    ensure!(
                        repeats < if part == Part::Rotation { 2 } else { 1 },
                        Duplicate,
                        "joint {name:?} repeats a channel"
                    );
                    channels.push((columns, part, axis));
                    columns += 1;
                }
            }
            ("end" | "endsite", Some(_)) => {
                words.name();
                words.keyword("{")?;
                // Some writers leave its offset out.
                words.skip_space();
                if !words.rest.starts_with('}') {
                    words.keyword("OFFSET")?;
                    offset(words)?;
                }
                words.keyword("}")?;
            }
            ("}", Some(_)) => _ = open.pop(),
            ("hierarchy", None) => {}
            ("motion", None) if !joints.is_empty() => return Ok((joints, columns)),
            (_, None) => return Err(error!(Syntax, "expected ROOT, or MOTION after one, found {}", quoted(word))),
            _ => {
                return Err(error!(Syntax, "expected OFFSET, CHANNELS, JOINT, End Site or }}, found {}", quoted(word)));
            }
        }
    }
}

fn offset(words: &mut Words) -> Result<[f32; 3]> {
    let mut number = || words.number("an offset").map(|number| number as f32);
    Ok([number()?, number()?, number()?])
}

fn channel(word: &str) -> Result<(Part, usize)> {
    let name = word.to_ascii_lowercase();
    let unknown = || error!(Syntax, "{} is not a channel, such as Xposition or Zrotation", quoted(word));
    let axis = ['x', 'y', 'z'].iter().position(|&axis| name.starts_with(axis)).ok_or_else(unknown)?;
    match &name[1..] {
        "position" => Ok((Part::Position, axis)),
        "rotation" => Ok((Part::Rotation, axis)),
        "scale" => Ok((Part::Scale, axis)),
        _ => Err(unknown()),
    }
}

/// One skin over every joint, bound at rest.
fn rig(joints: &[Joint]) -> Result<Rig> {
    let node = |joint: &Joint| {
        Node::new(&joint.name, joint.parent, Transform::from_translation(joint.offset.unwrap_or_default()))
    };
    let rig = Rig::new(joints.iter().map(node))?;
    let mut models: Vec<DAffine3> = Vec::new();
    for node in rig.nodes() {
        models.push(node.parent().map_or(DAffine3::IDENTITY, |parent| models[parent]) * node.rest().to_affine());
    }
    let binds: Vec<_> =
        models.iter().map(|model| glam::DMat4::from(model.inverse()).as_mat4().to_cols_array_2d()).collect();
    rig.with_skin(Skin::new(0..joints.len()).with_inverse_binds(&binds)?)
}

fn motion_header(words: &mut Words, joints: &[Joint], budget: &Budget) -> Result<(usize, f64)> {
    words.keyword("Frames")?;
    words.skip_colon();
    let frames = words.count("the number of frames")?;
    let (keys, limit) =
        (frames.saturating_mul(joints.iter().filter(|joint| !joint.channels.is_empty()).count()), budget.limits.keys);
    ensure!(keys <= limit, Limit, "{frames} frames make at least {keys} keys, and the limit is {limit}");
    let word = words.word("Frame Time")?;
    if !word.eq_ignore_ascii_case("FrameTime") {
        ensure!(word.eq_ignore_ascii_case("Frame"), Syntax, "expected Frame Time, found {}", quoted(word));
        words.keyword("Time")?;
    }
    words.skip_colon();
    let frame_time = words.number("the frame time")?;
    ensure!(frame_time >= 0.0, OutOfRange, "the frame time {frame_time} is negative");
    Ok((frames, frame_time))
}

/// A frame may be wrapped over lines but must end with one, or a missing number would shift all that follow. Returns the
/// numbers of whole frames, and how many were left over at the end.
fn frames(words: &mut Words, columns: usize, budget: &mut Budget) -> Result<(Vec<f64>, usize)> {
    let mut numbers = Vec::new();
    words.skip_space();
    while !words.rest.is_empty() {
        ensure!(columns > 0, CountMismatch, "there is motion data, but no channel");
        budget.decode(columns, size_of::<f64>())?;
        let (frame, mut first_line) = (numbers.len() / columns, None);
        for column in 0..columns {
            // If it began on an earlier line, the numbers may have been out of step from there.
            let is_last_line = first_line.is_none_or(|(_, found)| found == column);
            if frame > 0 && is_last_line && matches!(words.rest, "" | "-") {
                numbers.truncate(frame * columns);
                return Ok((numbers, column.max(1)));
            }
            ensure!(!words.rest.is_empty(), Damaged, "frame {frame} is cut short, with {column} of {columns} numbers");
            numbers.push(words.number("a channel's value")?);
            let line = words.line;
            let ended = words.skip_space() || words.rest.is_empty();
            if ended {
                first_line.get_or_insert((line, column + 1));
            } else if column + 1 == columns {
                return Err(match first_line {
                    Some((line, found)) => {
                        words.line = line;
                        error!(CountMismatch, "frame {frame} has {found} numbers, but there are {columns} channels")
                    }
                    None => error!(CountMismatch, "frame {frame} has more numbers than the {columns} channels"),
                });
            }
        }
    }
    Ok((numbers, 0))
}

fn tracks(
    node: usize,
    joint: &Joint,
    times: &Arc<[f32]>,
    frames: std::slice::ChunksExact<f64>,
    budget: &mut Budget,
) -> Result<Vec<Track>> {
    let mut tracks = Vec::new();
    for part in [Part::Position, Part::Rotation, Part::Scale] {
        let channels =
            || joint.channels.iter().filter(move |channel| channel.1 == part).map(|&(column, _, axis)| (column, axis));
        if channels().next().is_none() {
            continue;
        }
        budget.track(times.len(), 4 * times.len())?;
        let vector = |start: [f32; 3]| {
            let key = |frame: &[f64]| {
                channels().fold(start, |mut key, (column, axis)| {
                    key[axis] = frame[column] as f32;
                    key
                })
            };
            frames.clone().flat_map(key).collect::<Vec<_>>()
        };
        let rotation = |frame: &[f64]| {
            let rotations =
                channels().map(|(column, axis)| DQuat::from_axis_angle(DVec3::AXES[axis], frame[column].to_radians()));
            rotations.product::<DQuat>().as_quat().to_array()
        };
        let (target, kind, values) = match part {
            Part::Position => (Target::Translation(node.into()), Kind::Vec3, vector(joint.offset.unwrap_or_default())),
            Part::Rotation => {
                (Target::Rotation(node.into()), Kind::Quaternion, frames.clone().flat_map(rotation).collect())
            }
            Part::Scale => (Target::Scale(node.into()), Kind::Vec3, vector([1.0; 3])),
        };
        tracks.push(Track::new(target, kind, Interpolation::Linear, times.clone(), values)?);
    }
    Ok(tracks)
}
