"""The training loop of the default tracker's head."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from tqdm import tqdm

from keepsight.features.model import Model
from keepsight.files import contents_digest
from keepsight.trackers.checks import check_settings, within
from keepsight.trackers.hybrid.head import OUTPUTS, Head, expose
from keepsight.training.checkpoints import Checkpoint
from keepsight.training.hybrid.clips import VIEWS, make_clip
from keepsight.training.hybrid.cutouts import PhotoLibrary
from keepsight.training.hybrid.loss import Batch, head_loss
from keepsight.training.hybrid.muon import Muon
from keepsight.training.hybrid.publish import publish
from keepsight.training.photos import photos_digest

CHECKPOINT_STEPS = 250
WARM_UP_STEPS = 30
COOLING = 0.7  # the last share of the steps, over which the learning rate falls to 0
HEAD_START = 100  # clips made before the first step


@dataclass(frozen=True)
class HybridTraining:
    steps: int = within(7000, 1, 10**7)
    batch_clips: int = within(8, 2, 1000)
    new_clips: int = within(3, 1, 1000)  # made for each step; the rest of a batch has been seen before
    kept_clips: int = within(1000, 2, 10**5)  # 1.4 MB each
    learning_rate: float = within(0.02, 0, 1)  # Muon's, for the hidden convolutions; Adam's is a fifth

    def __post_init__(self) -> None:
        check_settings(self)
        if self.kept_clips < self.batch_clips:
            raise ValueError(f"kept_clips is {self.kept_clips}; expected at least batch_clips")


def train_hybrid(
    photos: Sequence[Path], folder: Path, work: Path, settings: HybridTraining, seed: int, device: str
) -> None:
    """Add the default tracker's files to a model folder that has its backbone."""
    library = PhotoLibrary(photos)
    model = Model(folder, device, torch.get_num_threads())
    backbone = contents_digest(folder / "backbone.safetensors")
    checkpoint = Checkpoint(work / "hybrid").then("hybrid", backbone, photos_digest(photos), settings, seed)
    head = _fit(ClipStore(library, model, settings.kept_clips, seed), checkpoint, settings, seed)
    publish(head, library, folder, seed)


class ClipStore:
    """The backbone's maps of the latest made-up clips. A clip depends only on its number and the seed."""

    def __init__(self, library: PhotoLibrary, model: Model, size: int, seed: int) -> None:
        self.device = model.torch_device
        self._library, self._backbone, self._size, self._seed = (
            library,
            model.network("backbone-3"),
            size,
            seed,
        )
        self._clips: deque[list[Tensor]] = deque(maxlen=size)
        self._made = 0

    def advance_to(self, count: int) -> None:
        for number in range(max(self._made, count - self._size), count):
            clip = make_clip(self._library, np.random.default_rng([self._seed, 0, number]))
            maps = self._backbone(expose(clip.pixels).round().byte().numpy())
            stored = [torch.as_tensor(m).to(torch.bfloat16, memory_format=torch.channels_last) for m in maps]
            labels = [clip.boxes, clip.visible, clip.size_errors, torch.full((VIEWS,), clip.recast)]
            self._clips.append([tensor.to(self.device) for tensor in stored + labels])
        self._made = count

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        chosen = [self._clips[index] for index in rng.choice(len(self._clips), count, replace=False)]
        *maps, boxes, visible, size_errors, recast = map(torch.cat, zip(*chosen, strict=True))
        return Batch(maps, boxes, visible, size_errors, recast)


def _fit(store: ClipStore, checkpoint: Checkpoint, settings: HybridTraining, seed: int) -> Head:
    ahead = settings.batch_clips + min(HEAD_START, settings.steps)
    store.advance_to(1)
    head = _new_head([m.shape[1] for m in store.draw(1, np.random.default_rng(seed)).maps], seed)
    head.to(store.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    hidden = {name: p for name, p in head.named_parameters() if p.ndim == 4 and not name.startswith("output")}
    others = [p for name, p in head.named_parameters() if name not in hidden]
    rates = settings.learning_rate, settings.learning_rate / 5
    optimisers = Muon(hidden.values(), rates[0], weight_decay=0.03), torch.optim.Adam(others, rates[1])
    kind = torch.device(store.device).type
    halved = kind == "cuda" or torch.backends.cpu.get_cpu_capability() == "AVX512"  # elsewhere it is slower

    done = _restore(checkpoint.load(store.device), head, optimisers)
    bar = tqdm(range(done, settings.steps), "hybrid head", settings.steps, initial=done, disable=None)
    for step in bar:
        store.advance_to(ahead + (step + 1) * settings.new_clips)
        rng = np.random.default_rng([seed, 1, step])
        batch = store.draw(settings.batch_clips, rng)
        with torch.autocast(kind, torch.bfloat16, halved):
            loss, figures = head_loss(
                head, batch if halved else batch._replace(maps=[m.float() for m in batch.maps]), rng
            )
        head.zero_grad()
        loss.backward()
        pace = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / settings.steps) / COOLING)
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * pace
            optimiser.step()
        bar.set_postfix(figures, refresh=False)
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == settings.steps:
            checkpoint.save(_state(step + 1, head, optimisers))
    return head


def _new_head(channels: list[int], seed: int) -> Head:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        head = Head(channels)
    head.output.weight.data *= 0.1
    head.output.bias = torch.nn.Parameter(-4 * torch.eye(OUTPUTS)[0])  # most cells are not the target
    return head


def _state(step: int, head: Head, optimisers: Sequence[Optimizer]) -> dict[str, Tensor]:
    state = {"step": torch.tensor(step)} | {f"head/{name}": t for name, t in head.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, moments in optimiser.state_dict()["state"].items():
            state |= {f"{number}/{index}/{name}": tensor for name, tensor in moments.items()}
    return state


def _restore(state: dict[str, Tensor], head: Head, optimisers: Sequence[Optimizer]) -> int:
    """Undo `_state`, and give the number of steps done."""
    if not state:
        return 0
    head.load_state_dict({name: state[f"head/{name}"] for name in head.state_dict()})
    for number, optimiser in enumerate(optimisers):
        moments: dict[int, dict[str, Tensor]] = {}
        for key in (key for key in state if key.startswith(f"{number}/")):
            _, index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = state[key]
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return int(state["step"])
