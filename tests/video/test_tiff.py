import subprocess
import sys

import av
import numpy as np
import psutil
import pytest
import tifffile
from footage import ColorTracker, number_in, picture, red_box
from PIL import Image, ImageOps

import keepsight
from keepsight.video.image_files import read_image

RGB = np.stack([picture(index) for index in range(6)])
GREY = RGB[..., 1]


def deep(pixels):
    """16 bits, of which 8 are used."""
    return 7424 + pixels.astype(np.uint16)


def one_at_a_time(path):
    for page in deep(RGB):
        tifffile.imwrite(path, page, append=True)


def with_a_thumbnail(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(RGB, metadata=None)
        writer.write(RGB[0, ::4, ::4], subfiletype=1, metadata=None)


def by_pillow(frames, **options):
    return lambda path: frames[0].save(path, save_all=True, append_images=frames[1:], **options)


def by_tifffile(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


PLANAR = deep(RGB).transpose(0, 3, 1, 2)
PICTURES = [Image.fromarray(frame) for frame in RGB]
STACKS = {
    "8-bit colour": (by_tifffile(RGB), RGB),
    "8-bit grey": (by_tifffile(GREY), GREY),
    "16-bit colour": (by_tifffile(deep(RGB)), RGB),
    "16-bit grey, big-endian": (by_tifffile(deep(GREY), byteorder=">"), GREY),
    "float BigTIFF": (by_tifffile(GREY.astype(np.float32) / 255, bigtiff=True), GREY),
    "deflate": (by_tifffile(deep(RGB), compression="zlib", predictor=True), RGB),
    "tiles": (by_tifffile(deep(RGB), tile=(32, 32)), RGB),
    "planar": (by_tifffile(PLANAR, photometric="rgb", planarconfig="separate"), RGB),
    "zero is white": (by_tifffile(255 - GREY, photometric="miniswhite"), GREY),
    "ImageJ channels": (by_tifffile(PLANAR, imagej=True, metadata={"axes": "TCYX"}), RGB),
    "ImageJ over 4 GB": (by_tifffile(deep(GREY), imagej=True, truncate=True, metadata={"axes": "TYX"}), GREY),
    "OME channels": (
        by_tifffile(PLANAR.swapaxes(0, 1), ome=True, photometric="minisblack", metadata={"axes": "CTYX"}),
        RGB,
    ),
    "appended": (one_at_a_time, RGB),
    "thumbnail": (with_a_thumbnail, RGB),
    "LZW": (by_pillow(PICTURES, compression="tiff_lzw"), RGB),
    "16-bit grey LZW": (by_pillow([Image.fromarray(f) for f in deep(GREY)], compression="tiff_lzw"), GREY),
    "palette": (by_pillow([image.quantize(8) for image in PICTURES]), RGB),
}


@pytest.mark.parametrize("with_extra", [False, True])
@pytest.mark.parametrize("kind", STACKS)
def test_every_page_of_a_stack_is_a_frame(kind, with_extra, tmp_path, monkeypatch, caplog):
    write, expected = STACKS[kind]
    write(path := tmp_path / "stack.tif")
    if not with_extra:
        monkeypatch.setattr("keepsight.video.tiff.find_spec", lambda _: None)
    with keepsight.open_video(path, fps=5) as video:
        assert (len(video), video.size, video.time_of(5)) == (6, (160, 96), 1)
        for index in 4, 1, 5:
            assert (video.frame(index).picture.rgb() == np.atleast_3d(expected[index])).all()
    assert str(path) not in [file.path for file in psutil.Process().open_files()]
    assert number_in(video.frame(3).picture.rgb()) == 3
    assert not caplog.records


def test_a_stack_with_a_hot_pixel_is_tracked_both_ways(tmp_path):
    frames = deep(RGB)
    frames[:, 90, 0] = 65535
    tifffile.imwrite(path := tmp_path / "stack.tiff", frames)
    results = keepsight.track(path, red_box(3), at=3, tracker=ColorTracker)
    assert [result.box for result in results] == [red_box(index) for index in range(6)]


def test_deep_colour_lzw_is_read_with_the_extra_and_names_it_without(tmp_path):
    pytest.importorskip("imagecodecs")
    tifffile.imwrite(path := tmp_path / "stack.tif", deep(RGB), compression="lzw")
    assert (keepsight.open_video(path).frame(5).picture.rgb() == RGB[5]).all()
    script = "import sys, keepsight; sys.modules['imagecodecs'] = None; keepsight.open_video(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "needs imagecodecs, which the 'tiff' extra installs" in done.stderr


def test_a_stack_in_time_and_depth_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "4d.tif", GREY.reshape(3, 2, 96, 160), imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(ValueError, match="has the axes time 3 x depth 2; expected one axis"):
        keepsight.open_video(tmp_path / "4d.tif")


def test_a_stack_in_a_folder_is_not_taken_for_one_frame(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", RGB)
    with pytest.raises(ValueError, match=r"stack\.tif is a stack of 6 frames"):
        keepsight.open_video(tmp_path)


def test_damage_and_an_early_end_are_named(tmp_path):
    tifffile.imwrite(path := tmp_path / "stack.tif", RGB, compression="zlib", metadata=None)
    with tifffile.TiffFile(path) as tiff:
        damaged, end = tiff.pages[2].dataoffsets[0], tiff.pages[4].offset
    content = bytearray(path.read_bytes()[:end])
    content[damaged : damaged + 20] = bytes(20)
    path.write_bytes(content)
    video = keepsight.open_video(path)
    assert [(number_in(f.picture.rgb()), f.damaged) for f in video.frames()] == [
        (0, 0),
        (1, 0),
        (1, 1),
        (3, 0),
    ]
    assert video.problems == [
        f"{path} ends after frame 3; it may be cut short",
        f"frame 2, in {path}, is damaged; carrying on",
    ]
    path.write_bytes(content[:20])
    with pytest.raises(ValueError, match="cannot be read as a TIFF file"):
        keepsight.open_video(path)


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_a_folder_of_deep_colour_images_keeps_its_low_bits(suffix, tmp_path):
    if suffix == ".tif":
        tifffile.imwrite(tmp_path / "0.tif", deep(RGB[5]))
    else:
        encoder = av.CodecContext.create("png", "w")
        encoder.width, encoder.height, encoder.pix_fmt = 160, 96, "rgb48be"
        frame = av.VideoFrame.from_ndarray(deep(RGB[5]), "rgb48be")
        (tmp_path / "0.png").write_bytes(bytes((encoder.encode(frame) + encoder.encode())[0]))
    assert (keepsight.open_video(tmp_path).frame(0).picture.rgb() == RGB[5]).all()


@pytest.mark.parametrize("name", ["plain.tif", "lzw.tif", "photo.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_turned_as_pillow_turns_it(orientation, name, tmp_path):
    image = Image.fromarray(RGB[5])
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / name, exif=image.getexif(), compression="tiff_lzw" if name == "lzw.tif" else None)
    assert np.array_equal(read_image(tmp_path / name), ImageOps.exif_transpose(image))
