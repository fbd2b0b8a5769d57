"""The default tracker on targets that fly, turn, shake and cross."""

from contextlib import closing

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scenes import SIZE, disc, follow, frame, ground, sprite

import keepsight
from keepsight.evaluation import load
from keepsight.geometry import Box, iou
from keepsight.video.writer import OVERLAY_CODING, VideoEncoder


def center_errors(results, boxes):
    return np.hypot(*(np.array([r.box.center for r in results]) - [box.center for box in boxes]).T)


def share_followed(results, boxes, pixels):
    return np.mean((center_errors(results, boxes) < pixels) & [result.present for result in results])


def ball_at(time):
    """Thrown at time 0, in frames. At time 10 it bounces, and keeps 80% of its speed."""
    if time <= 10:
        return Box.around((130 + 46 * time, 208 - 62 * time + 8.8 * time**2), (10, 10))
    time -= 10
    return Box.around((590 - 37 * time, 468 - 91 * time + 8.8 * time**2), (10, 10))


def thrown(times, exposure=0.0, ruler=True):
    backdrop = Image.new("RGB", (640, 480), (25, 28, 32))
    if ruler:
        pen = ImageDraw.Draw(backdrop)
        pen.rectangle((60, 300, 460, 311), (235, 235, 225))
        for x in range(60, 461, 20):
            pen.line((x, 300, x, 305), (20, 20, 20))
    rng, moments = np.random.default_rng(0), np.linspace(-0.5, 0.5, 7) * exposure
    views = [np.mean([frame(backdrop, (disc("white"), ball_at(t + m))) for m in moments], 0) for t in times]
    noisy = [(view + rng.normal(0, 2, view.shape)).clip(0, 255).astype(np.uint8) for view in views]
    return noisy, [ball_at(time) for time in times]


@pytest.mark.parametrize("preset", ["default", "accurate"])
@pytest.mark.parametrize(("ruler", "exposure"), [(False, 0), (True, 0), (True, 0.15)])
def test_a_thrown_ball_is_followed_from_the_next_frame_and_through_a_bounce(preset, ruler, exposure):
    frames, boxes = thrown(range(21), exposure, ruler)
    results = follow(keepsight.create(preset=preset), frames, boxes[0])
    assert share_followed(results[:1], boxes[1:2], 5) == 1
    assert share_followed(results, boxes[1:], 5) >= 0.9
    assert center_errors(results, boxes[1:])[[result.present for result in results]].max() < 10


def test_earlier_boxes_give_the_target_a_velocity():
    frames, boxes = thrown(range(10))
    tracker = keepsight.create(redetect=False)
    tracker.init(frames[2], boxes[2], 2 / 30, [(0, boxes[0]), (1 / 30, boxes[1])])
    results = [tracker.update(frames[index], index / 30) for index in range(3, 10)]
    assert share_followed(results, boxes[3:], 5) == 1


def test_corrections_in_a_row_give_the_target_a_velocity():
    frames, boxes = thrown(range(10))
    tracker = keepsight.create(redetect=False)
    tracker.init(frames[0], boxes[0])
    for index in 1, 2:
        tracker.correct(frames[index], boxes[index])
    assert share_followed([tracker.update(picture) for picture in frames[3:]], boxes[3:], 5) == 1


@pytest.mark.parametrize("direction", [1, -1])
def test_times_let_it_bridge_dropped_frames(direction):
    kept = [*range(8), 17, 18, 19, 28, 29]
    boxes = [Box(10 + 9 * index, 100, 20, 20) for index in kept]
    frames = [frame(ground(0), (sprite(1), box)) for box in boxes]
    tracker = keepsight.create(redetect=False)
    tracker.init(frames[0], boxes[0], 0)
    results = [
        tracker.update(f, direction * index / 25) for f, index in zip(frames[1:], kept[1:], strict=True)
    ]
    assert share_followed(results, boxes[1:], 3) == 1


@pytest.mark.parametrize(
    "backdrop", [ground(0), Image.new("RGB", SIZE, (40, 90, 50))], ids=["clutter", "plain"]
)
def test_a_fast_tiny_ball_is_followed(backdrop):
    boxes = [
        Box(20 + abs((20 * t + 280) % 560 - 280), 20 + abs((15 * t + 200) % 400 - 200), 6, 6)
        for t in range(60)
    ]
    results = follow(keepsight.create(), [frame(backdrop, (disc("yellow"), box)) for box in boxes], boxes[0])
    assert share_followed(results, boxes[1:], 6) >= 0.9
    assert center_errors(results, boxes[1:])[[result.present for result in results]].max() < 6


@pytest.mark.parametrize("gap", [0, 10])
@pytest.mark.parametrize("speed", [4, 7])
def test_it_keeps_its_own_disc_when_twins_cross_and_lowers_its_confidence(gap, speed):
    own, twin = (
        [Box(x + step * t, y, 30, 30) for t in range(240 // speed)]
        for x, y, step in ((30, 100, speed), (270, 100 + gap, -speed))
    )
    frames = [frame(ground(0), (disc("red"), a), (disc("red"), b)) for a, b in zip(own, twin, strict=True)]
    results = follow(keepsight.create(), frames, own[0])
    confidence = [result.confidence for result in results]
    assert results[-1].present
    assert iou(results[-1].box, own[-1]) > 0.6
    assert min(confidence[80 // speed : 160 // speed]) < 0.7 * min(confidence[:8])


def toy_car():
    image = Image.new("RGBA", (128, 128))
    pen = ImageDraw.Draw(image)
    for x in 20, 88:
        pen.rectangle((x, 48, x + 18, 78), (15, 15, 15))
    pen.rounded_rectangle((7, 51, 120, 75), 8, (200, 40, 35))
    pen.rectangle((70, 54, 82, 72), (150, 200, 230))
    pen.rectangle((32, 54, 40, 72), (150, 200, 230))
    return image


@pytest.mark.parametrize("preset", ["default", "accurate"])
@pytest.mark.parametrize("seed", range(2))
def test_a_long_car_is_followed_round_a_loop(preset, seed):
    frames, boxes = [], []
    for angle in np.arange(41) * 9:
        car = toy_car().rotate(angle, Image.Resampling.BICUBIC)
        place = Box.around(
            (320 + 150 * np.sin(np.radians(angle)), 240 + 150 * np.cos(np.radians(angle))), car.size
        )
        left, top, right, bottom = car.getbbox()
        frames.append(frame(ground(seed, (640, 480)), (car, place)))
        boxes.append(Box(place.x + left, place.y + top, right - left, bottom - top))
    results = follow(keepsight.create(preset=preset), frames, boxes[0])
    assert all(result.present for result in results)
    assert center_errors(results, boxes[1:]).max() < 15
    assert iou([result.box for result in results], boxes[1:]).mean() > 0.65


@pytest.mark.parametrize("box", [Box(128, 79, 64, 78), Box(60, 120, 24, 20), Box(60, 40, 190, 150)])
def test_a_shaken_picture_is_followed_to_a_fifth_of_a_pixel(box):
    rng = np.random.default_rng(0)
    still = Image.fromarray(frame(ground(3), (sprite(3), box)))
    shifts = np.vstack([[0, 0], rng.normal(0, 3, (60, 2))])
    frames = [
        still.transform(SIZE, Image.Transform.AFFINE, (1, 0, -x, 0, 1, -y), Image.Resampling.BICUBIC)
        for x, y in shifts
    ]
    boxes = [box._replace(x=box.x + x, y=box.y + y) for x, y in shifts]
    errors = center_errors(follow(keepsight.create(), frames, box), boxes[1:])
    assert np.sqrt(np.mean(errors**2)) < 0.2


def real_frames(data, dataset, name, count):
    (sequence,) = load(data / dataset).only([name])
    return [image for image, _ in zip(sequence.frames, range(count), strict=False)], sequence.boxes[:count]


def test_a_number_plate_is_followed_while_the_camera_shakes(data):
    frames, cars = real_frames(data, "otb", "BlurCar2", 251)
    plate = Box(276, 247, 24, 14)
    place = (np.array(plate.center) - cars[0, :2]) / cars[0, 2:]
    plates = [Box.around(car[:2] + place * car[2:], plate.size) for car in cars[1:]]
    assert share_followed(follow(keepsight.create(), frames, plate), plates, 15) >= 0.9


@pytest.mark.parametrize("blank", [0, 2])
def test_a_face_is_present_again_soon_after_the_picture_turns_grey(data, blank):
    frames, boxes = real_frames(data, "otb", "Girl", 70)
    frames[30:] = [np.asarray(Image.fromarray(image).convert("L").convert("RGB")) for image in frames[30:]]
    frames[30 : 30 + blank] = [np.zeros_like(frames[0])] * blank
    results = follow(keepsight.create(), frames, (56, 20, 31, 45))[39:]
    assert all(result.present for result in results)
    assert iou([result.box for result in results], boxes[40:]).min() > 0.4


SMEARED = pytest.mark.xfail(reason="the box stays with the roadside", strict=True, raises=AssertionError)


@pytest.mark.parametrize(
    "coding",
    [None, {"preset": "ultrafast", "crf": "1"}, pytest.param(OVERLAY_CODING, marks=SMEARED)],
    ids=["arrays", "decoded pictures", "compressed again"],
)
def test_a_tiny_truck_is_followed(data, coding, tmp_path):
    frames, boxes = real_frames(data, "uav123_10fps", "truck4_1", 121)
    if coding:
        with closing(VideoEncoder(tmp_path / "truck.mp4", 30, coding=coding)) as writer:
            for image in frames:
                writer.write(image)
        with keepsight.open_video(tmp_path / "truck.mp4") as video:
            frames = [video.frame(index).picture for index in range(len(frames))]
    results = follow(keepsight.create(), frames, (812, 167, 11, 8))
    assert share_followed(results, [Box(*box) for box in boxes[1:]], 8) >= 0.9
