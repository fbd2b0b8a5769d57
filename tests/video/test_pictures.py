import av
import numpy as np
import pytest
from footage import ColorTracker, decoded, make_video, number_in, picture, red_box
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import keepsight
from keepsight.features.picture import ArrayPicture
from keepsight.geometry import Box
from keepsight.video.decoded import DecodedStill, Display


def gradient(size=(64, 48)):
    x, y = np.meshgrid(np.linspace(0, 1, size[0]), np.linspace(0, 1, size[1]))
    return (np.dstack([x, y, 1 - x * y]) * 215 + 20).astype(np.uint8)


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", ["ITU601", "ITU709", "BT2020"])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p", "yuv444p", "yuv411p", "yuv420p10le", "nv12"])
def test_crops_from_the_planes_have_the_colours_that_were_encoded(pixel_format, matrix, full_range):
    image = gradient()
    frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(
        format=pixel_format, dst_colorspace=matrix, dst_color_range="JPEG" if full_range else "MPEG"
    )
    still, region = DecodedStill(frame, Display((64, 48))), Box(5.3, 4.5, 50, 38)
    assert difference(still.crop(region, (32, 20)), ArrayPicture(image).crop(region, (32, 20))) < (
        1 if still.is_yuv else 2.2
    )
    assert difference(still.rgb(), image) < 2.2


@given(
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
    st.tuples(st.floats(-30, 50), st.floats(-30, 50), st.floats(2, 120), st.floats(2, 120)),
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
)
def test_a_crop_of_a_turned_frame_is_that_of_the_upright_picture(turn, region, size):
    frame = av.VideoFrame.from_ndarray(gradient((63, 47)), "rgb24").reformat(format="yuv420p")
    display = Display((47, 63) if turn[0] else (63, 47), (1, 1), *turn)
    still = DecodedStill(frame, display)
    expected = ArrayPicture(display.upright(gradient((63, 47)))).crop(Box(*region), size)
    assert still.crop(Box(*region), size).shape == (size[1], size[0], 3)
    assert difference(still.crop(Box(*region), size), expected) < 4


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_phone_video_is_tracked_and_rendered_upright(degrees, mirrored, tmp_path):
    """A player turns the stored picture anticlockwise by the angle, and then mirrors it."""
    path = make_video(
        tmp_path / "phone.mp4",
        6,
        draw=lambda n: np.rot90(picture(n)[:, :: -1 if mirrored else 1], -degrees // 90),
        prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    results = list(keepsight.track(path, red_box(0), tracker=ColorTracker))
    assert all(result.box == pytest.approx(red_box(result.frame), abs=1) for result in results)
    keepsight.render(results, path, tmp_path / "overlay.mp4")
    overlay = decoded(tmp_path / "overlay.mp4")[5][1]
    assert difference(overlay[56:], picture(5)[56:]) < 3
    assert keepsight.open_video(tmp_path / "overlay.mp4").size == (160, 96)
    with av.open(str(path)) as container:  # as CVAT shows it
        stored = next(container.decode(video=0))
    only_turned = np.rot90(stored.to_ndarray(format="rgb24"), stored.rotation // 90)
    flip_x, flip_y = keepsight.open_video(path).mirrored
    assert difference(only_turned[:: -1 if flip_y else 1, :: -1 if flip_x else 1], picture(0)) < 3


def test_wide_pixels_are_stretched_as_a_player_does_and_undone_for_cvat(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = 2

    path = make_video(tmp_path / "wide.mp4", 5, draw=lambda n: picture(2 * n)[:, ::2], prepare=widen)
    assert keepsight.open_video(path).size == (160, 96)
    results = list(keepsight.track(path, red_box(0), tracker=ColorTracker))
    assert results[4].box.center == pytest.approx(red_box(8).center, abs=1)
    keepsight.export(results, path, tmp_path / "boxes.xml")
    assert 'xtl="5.00" ytl="30.00" xbr="15.00" ybr="46.00"' in (tmp_path / "boxes.xml").read_text()


def test_a_thermal_camera_keeps_its_contrast():
    faint = 7000 + gradient()[..., 0].astype(np.uint16)
    still = DecodedStill(av.VideoFrame.from_ndarray(faint, "gray16le"), Display((64, 48)))
    assert np.ptp(still.crop(Box(0, 0, 64, 48), (32, 24))) > 230


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_photographs_are_turned_as_their_exif_says(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for index in range(3):
        stored = np.rot90(picture(index), {3: 2, 6: 1, 8: 3}[orientation])
        Image.fromarray(stored).save(tmp_path / f"{index}.jpg", exif=exif, quality=98)
    last = list(keepsight.track(tmp_path, red_box(0), tracker=ColorTracker))[-1]
    assert last.box == pytest.approx(red_box(2), abs=1)


def test_a_folder_is_read_in_natural_order_and_odd_sizes_render(tmp_path):
    folder = tmp_path / "mes vidéos 50%"
    folder.mkdir()
    for index in range(12):
        name = f"img{index + 1}.{'PNG' if index % 2 else 'png'}"
        Image.fromarray(picture(index, (161, 97))).save(folder / name)
    for stray in "notes.txt", "._img1.png":
        (folder / stray).write_text("not a frame")
    video = keepsight.open_video(folder, fps=10)
    assert [(number_in(f.picture.rgb()), f.time) for f in video.frames()] == [(n, n / 10) for n in range(12)]
    results = list(keepsight.track(video, red_box(4), at=4, tracker=ColorTracker))
    assert [result.box for result in results] == [red_box(index) for index in range(12)]
    keepsight.render(results, video, folder / "é.mp4")
    overlay = decoded(folder / "é.mp4")
    assert [time for time, _ in overlay] == pytest.approx(np.arange(12) / 10)
    assert difference(overlay[-1][1][56:97, :161], picture(11, (161, 97))[56:]) < 3


def test_a_broken_image_is_named_and_one_of_another_size_is_refused(tmp_path, caplog):
    for index in range(4):
        Image.fromarray(picture(index)).save(tmp_path / f"{index}.png")
    (tmp_path / "2.png").write_bytes((tmp_path / "2.png").read_bytes()[:80])
    results = keepsight.track(tmp_path, red_box(0), tracker=ColorTracker)
    assert [result.present for result in results] == [True, True, False, True]
    assert "2.png, is damaged" in caplog.text
    Image.fromarray(picture(3, (200, 96))).save(tmp_path / "3.png")
    with pytest.raises(ValueError, match=r"3\.png is 200 x 96 but the first frame is 160 x 96"):
        list(keepsight.track(tmp_path, red_box(0), tracker=ColorTracker))
