import av
import numpy as np
import pytest
from footage import decoded

import keepsight
from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.video.decoded import DecodedStill, Display

PQ, HLG = 16, 18
SIDE = 32  # of a patch
PATCHES = np.array([(0, 0, 0), (60, 60, 60), (180, 180, 180), (170, 70, 50), (60, 150, 90), (70, 80, 180)])
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])


def pq_signal(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg_signal(nits):
    luminance = np.maximum(nits @ BT2020_LUMA, 1e-9)[:, None]
    scene = nits / 1000 * (luminance / 1000) ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def bt2020(rgb):
    luma = rgb @ BT2020_LUMA
    return luma, (rgb[:, 2] - luma) / 1.8814, (rgb[:, 0] - luma) / 1.4746


def ycgco(rgb):
    red, green, blue = rgb.T
    rescale = 219 / 224  # its chroma has the range of its luma
    return (red + 2 * green + blue) / 4, (2 * green - red - blue) / 4 * rescale, (red - blue) / 2 * rescale


def constant_luminance(rgb):
    light = np.where(rgb < 0.081, rgb / 4.5, ((rgb + 0.099) / 1.099) ** (1 / 0.45)) @ BT2020_LUMA
    luma = np.where(light < 0.018, 4.5 * light, 1.099 * light**0.45 - 0.099)
    blue, red = rgb[:, 2] - luma, rgb[:, 0] - luma
    return luma, blue / np.where(blue > 0, 1.5816, 1.9404), red / np.where(red > 0, 0.9936, 1.7184)


def patches_frame(yuv, matrix, transfer=1, pixel_format="yuv420p10le"):
    """A row of flat patches, from Y in 0..1 and U and V about 0."""
    levels = np.round(np.array(yuv) * [[876], [896], [896]] + [[64], [512], [512]]).astype(np.uint16)
    frame = av.VideoFrame(SIDE * levels.shape[1], SIDE, "yuv444p10le")
    for plane, row in zip(frame.planes, levels, strict=True):
        np.frombuffer(plane, np.uint16).reshape(SIDE, -1)[:, : frame.width] = row.repeat(SIDE)
    frame = frame.reformat(format=pixel_format)
    frame.colorspace, frame.color_trc, frame.color_range = matrix, transfer, 1
    frame.color_primaries = 1 if transfer == 1 else 9
    return frame


def saved(frame, path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"qp": "0"})
        coder = stream.codec_context
        coder.width, coder.height, coder.pix_fmt = frame.width, frame.height, frame.format.name
        for tag in "colorspace", "color_trc", "color_primaries", "color_range":
            setattr(stream.codec_context, tag, getattr(frame, tag))
        container.mux(stream.encode(frame) + stream.encode())
    return path


def centers(image):
    side = image.shape[0]
    return image[side - 4, side // 2 :: side].astype(int)


def hdr_patches(transfer, nits):
    return bt2020({PQ: pq_signal, HLG: hlg_signal}[transfer](nits)), 9, transfer


SDR_AS_NITS = 203 * (PATCHES / 255) ** 2.4 @ BT709_TO_BT2020.T
KINDS = {
    "PQ": (hdr_patches(PQ, SDR_AS_NITS), 6),
    "HLG": (hdr_patches(HLG, SDR_AS_NITS), 6),
    "YCgCo": ((ycgco(PATCHES / 255), 8), 3),
    "constant luminance": ((constant_luminance(PATCHES / 255), 10), 3),
}


@pytest.mark.parametrize("pixel_format", ["yuv420p10le", "p010le"])
@pytest.mark.parametrize("kind", KINDS)
def test_crops_and_whole_pictures_have_the_colours_that_were_encoded(kind, pixel_format):
    arguments, tolerance = KINDS[kind]
    frame = patches_frame(*arguments, pixel_format=pixel_format)
    still = DecodedStill(frame, Display((frame.width, frame.height)))
    whole, half = Box(0, 0, *still.size), (frame.width // 2, SIDE // 2)
    for image in still.rgb(), still.rgb(half), still.crop(whole, half):
        assert centers(image) == pytest.approx(PATCHES, abs=tolerance)
    assert np.ptp(centers(still.brightness(whole, half))[:3] - PATCHES[:3, 0]) < 2 * tolerance


@pytest.mark.parametrize("kind", KINDS)
def test_the_overlay_is_ordinary_video_with_the_same_colours(kind, tmp_path):
    arguments, tolerance = KINDS[kind]
    path, overlay = saved(patches_frame(*arguments), tmp_path / "in.mp4"), tmp_path / "overlay.mp4"
    keepsight.render([TrackResult(Box(2, 2, 4, 4), 1, True, 0, 0.0)], path, overlay)
    assert centers(decoded(overlay)[0][1]) == pytest.approx(PATCHES, abs=tolerance + 3)
    with av.open(str(overlay)) as container:
        frame = next(container.decode(video=0))
    assert (frame.colorspace, frame.color_trc, frame.color_primaries) == (1, 1, 1)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_highlights_are_compressed_and_not_clipped(transfer):
    frame = patches_frame(*hdr_patches(transfer, np.outer([100, 203, 400, 1000], [1, 1, 1])))
    greys = centers(DecodedStill(frame, Display((frame.width, SIDE))).rgb())
    assert np.ptp(greys, axis=1).max() <= 2
    assert np.diff(greys[:, 1]).min() >= 4
    assert 220 <= greys[1, 1] <= 235  # white paper


@pytest.mark.parametrize("pixel_format", ["yuv420p", "nv12", "gbrp", "gray"])
@pytest.mark.parametrize("matrix", range(18))
def test_grey_is_grey_under_any_matrix(matrix, pixel_format):
    frame = patches_frame(([0.5], [0], [0]), matrix, pixel_format=pixel_format)
    frame.color_range = 1 if pixel_format in ("yuv420p", "nv12") else 2
    still = DecodedStill(frame, Display((SIDE, SIDE)))
    assert np.abs(still.rgb() - 128.0).max() <= 3
    assert np.abs(still.crop(Box(0, 0, 9, 9), (4, 4)) - 128.0).max() <= 3
