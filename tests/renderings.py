"""Clips of random texture, tracks for them, and ways to measure what a rendering did."""

from fractions import Fraction

import av
import numpy as np

from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.video.decoded import plane_pixels

SIZE = (320, 192)


def texture(seed, size=SIZE, grain=1.0, shift=(0, 0)):
    """Periodic noise in about 128 ± 100, smooth over `grain` pixels, moved by exactly `shift`."""
    across, down = np.fft.rfftfreq(size[0]), np.fft.fftfreq(size[1])[:, None]
    spectrum = np.fft.rfft2(np.random.default_rng(seed).normal(size=size[::-1]))
    spectrum *= np.exp(-2 * (np.pi * grain) ** 2 * (across**2 + down**2))
    values = np.fft.irfft2(spectrum * np.exp(-2j * np.pi * (across * shift[0] + down * shift[1])), size[::-1])
    return (128 + 33 * values / values.std()).clip(20, 235)


def save(path, lumas, pixel_format="yuv444p", prepare=None, **tags):
    """A lossless clip with that luma, and chroma that has as much detail."""
    with av.open(str(path), "w") as container:
        codec, options = ("ffv1", {}) if path.suffix == ".mkv" else ("libx264", {"qp": "0"})
        stream = container.add_stream(codec, 30, options)
        coder = stream.codec_context
        (coder.height, coder.width), coder.pix_fmt = lumas[0].shape, pixel_format
        for tag, value in tags.items():
            setattr(stream.codec_context, tag, value)
        if prepare:
            prepare(container, stream)
        for index, luma in enumerate(lumas):
            frame = av.VideoFrame(coder.width, coder.height, pixel_format)
            for tag, value in tags.items():
                setattr(frame, tag, value)
            gain = 2 ** (frame.format.components[0].bits - 8)
            for plane, values in zip(views(frame), (luma, 255 - luma, luma), strict=True):
                down, across = (round(a / b) for a, b in zip(luma.shape, plane.shape, strict=True))
                plane[:] = (values[::down, ::across] * gain).round()
            frame.pts, frame.time_base = index, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def views(frame):
    return [
        plane_pixels(plane, "u1" if frame.format.components[0].bits == 8 else "<u2") for plane in frame.planes
    ]


def planes(path):
    """Y, U and V of each frame, on the scale of 8 bits."""
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield [plane / 2 ** (frame.format.components[0].bits - 8) for plane in views(frame)]


def lumas(path):
    return [luma for luma, _, _ in planes(path)]


def psnr(first, second):
    return 10 * np.log10(255**2 / max(np.mean((first - second) ** 2), 1e-9))


def within(box, margin=0):
    left, top, right, bottom = (max(round(edge), 0) for edge in Box(*box).corners)
    return np.s_[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def seen(frame, box, confidence=0.95, id=0, **fields):
    return TrackResult(Box(*box), confidence, True, frame, frame / 30, id, **fields)


def lost(frame, box, id=0):
    return TrackResult(Box(*box), 0.05, False, frame, frame / 30, id)
