"""The processes that process.py runs beside `keepsight`: its input maker and its baselines."""

import json
import os
import sys
import time
from pathlib import Path

WIDTH, HEIGHT, RATE, TARGETS = 1920, 1080, 30, 10


def opencv(video: str, output: str, boxes: str, overlay: str = "") -> None:
    """The script that an OpenCV user would write."""
    import cv2

    settings = cv2.TrackerNano.Params()
    settings.backbone = str(Path(os.environ["KEEPSIGHT_NANO"], "nanotrack_backbone_sim.onnx"))
    settings.neckhead = str(Path(os.environ["KEEPSIGHT_NANO"], "nanotrack_head_sim.onnx"))
    capture = cv2.VideoCapture(video)
    _, frame = capture.read()
    trackers = []
    for box in json.loads(boxes):
        trackers.append(cv2.TrackerNano.create(settings))
        trackers[-1].init(frame, [round(value) for value in box])
    writer = overlay and cv2.VideoWriter(overlay, cv2.VideoWriter.fourcc(*"mp4v"), RATE, frame.shape[1::-1])
    with Path(output).open("w") as rows:
        while (frame := capture.read()[1]) is not None:
            for tracker in trackers:
                _, box = tracker.update(frame)
                print(*box, sep=",", file=rows)
                if writer:
                    cv2.rectangle(frame, box, (0, 255, 0), 3)
            if writer:
                writer.write(frame)
    if writer:
        writer.release()


def decode_alone(video: str) -> None:
    """Prints the processor seconds of FFmpeg's decoder, on one thread."""
    import av

    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = 1
        began = time.process_time()
        for _ in container.decode(video=0):
            pass
        print(time.process_time() - began)


def track_alone(video: str, boxes: str, name: str) -> None:
    """Prints the processor seconds of the tracker's `update`, on frames that are already RGB arrays."""
    import av

    import keepsight

    tracker, spent = keepsight.create(name), 0.0
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = 1
        frames = (frame.to_ndarray(format="rgb24", threads=1) for frame in container.decode(video=0))
        tracker.init(next(frames), json.loads(boxes)[0])
        for frame in frames:
            began = time.process_time()
            tracker.update(frame)
            spent += time.process_time() - began
    print(spent)


def make_inputs(folder: str, frames: str, video: str = "", box: str = "") -> None:
    """Writes short.mp4 and long.mp4, which is the same ten times over, and prints the first boxes.

    The footage runs forwards and then backwards, so that it ends where it began.
    """
    import av

    count = int(frames)
    picture, boxes = _from_video(video, box, count // 2 + 1) if video else _made_up()
    short = Path(folder, "short.mp4")
    with av.open(short, "w") as container:
        stream = container.add_stream("h264", RATE, {"preset": "veryfast"})  # a keyframe every 250 frames
        coder = stream.codec_context
        coder.width, coder.height, coder.bit_rate, coder.thread_type = WIDTH, HEIGHT, 8_000_000, "FRAME"
        for index in range(count):
            frame = picture(min(index, count - index))
            frame.pts, frame.time_base, frame.pict_type = index, 1 / stream.codec_context.framerate, 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    with av.open(Path(folder, "long.mp4"), "w") as container:
        for repeat in range(10):
            with av.open(short) as source:
                stream = stream if repeat else container.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux(video=0) if packet.size):
                    shift = round(repeat * count / RATE / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    container.mux(packet)
    print(json.dumps(boxes))


def _made_up():
    """Textured cards that drift over a panning, textured ground."""
    import av
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)

    def texture(width, height, grains):
        noise = (random.integers(0, 256, (height // g + 2, width // g + 2, 3), np.uint8) for g in grains)
        layers = [np.asarray(Image.fromarray(layer).resize((width, height))) for layer in noise]
        return (sum(layer / len(grains) for layer in layers)).astype(np.uint8)

    def boxes_at(index):
        turns = [index / 25 + target for target in range(TARGETS)]
        return [
            [
                round(130 + 370 * (n % 5) + 90 * np.cos(t)),
                round(180 + 500 * (n // 5) + 120 * np.sin(t)),
                140,
                170,
            ]
            for n, t in enumerate(turns)
        ]

    ground = texture(WIDTH + 400, HEIGHT, (200, 60, 12, 4))
    cards = [texture(140, 170, (30,)) for _ in range(TARGETS)]

    def picture(index):
        image = ground[:, abs(index % 800 - 400) :][:, :WIDTH].copy()
        for card, (x, y, width, height) in zip(cards, boxes_at(index), strict=True):
            image[y : y + height, x : x + width] = card
        return av.VideoFrame.from_ndarray(image, "rgb24").reformat(format="yuv420p")

    return picture, boxes_at(0)


def _from_video(video, box, count):
    """Its first frames, stretched to 1080p. The ten targets are the one box, shifted a little."""
    from itertools import islice

    import av

    with av.open(video) as container:
        frames = list(islice(container.decode(video=0), count))
    scales = [WIDTH / frames[0].width, HEIGHT / frames[0].height] * 2
    x, y, width, height = (round(float(v) * scale) for v, scale in zip(box.split(","), scales, strict=True))
    boxes = [[x + target, y + target, width, height] for target in range(TARGETS)]
    return lambda index: frames[min(index, len(frames) - 1)].reformat(WIDTH, HEIGHT, "yuv420p"), boxes


if __name__ == "__main__":
    {part.__name__: part for part in (opencv, decode_alone, track_alone, make_inputs)}[sys.argv[1]](
        *sys.argv[2:]
    )
