"""Finding, for each character of a label, a font on this computer that has it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

from PIL import ImageFont

from keepsight.files import expand
from keepsight.video.source import log

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
FONT_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),  # Linux
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),  # macOS
    *("$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"),
)
# Plain faces that cover many scripts are tried first, in this order.
PREFERRED = ("Arial Unicode", "DejaVuSans", "NotoSans-Regular", "arial", "NotoSansCJK-Regular", "msyh")
NO_CHARACTER = "\U0010ffff"  # never assigned, so it draws a font's mark for a missing one
PROBE_HEIGHT = 16  # pixels


@lru_cache(maxsize=64)
def font(height: int, file: Path | None = None) -> Font:
    """The font in `file` at that height in pixels, or else Pillow's own, which has little but ASCII."""
    return ImageFont.load_default(height) if file is None else ImageFont.truetype(str(file), height)


def font_runs(text: str) -> list[tuple[str, Path | None]]:
    """`text` in pieces, each with the file to give to `font`.

    A character that no font has becomes its code point, such as U+8ECA, so that labels stay distinct.
    """
    if text.isascii():
        return [(text, None)]
    drawable = "".join(c if c.isascii() or _file_with(c) else f"U+{ord(c):04X}" for c in text)
    return [("".join(run), file) for file, run in groupby(drawable, _file_with)]


@cache
def _file_with(character: str) -> Path | None:
    found = next((file for file in _font_files() if _has(file, character)), None)
    if found is None and not character.isascii():
        log.warning(f"no font here has U+{ord(character):04X}; install one, such as Noto Sans, to draw it")
    return found


def _has(file: Path, character: str) -> bool:
    with suppress(OSError):  # a broken font, or one of bitmaps in other sizes
        face = font(PROBE_HEIGHT, file)
        glyph, missing = ((face.getlength(c), bytes(face.getmask(c))) for c in (character, NO_CHARACTER))
        return glyph != missing
    return False


@cache
def _font_files() -> list[Path]:
    """After the preferred ones, short names go first, since bold and italic faces have longer ones."""
    places = {name: place for place, name in enumerate(PREFERRED)}
    return sorted(_installed(), key=lambda file: (places.get(file.stem, len(places)), len(file.stem), file))


def _installed() -> Iterator[Path]:
    for folder in (expand(os.path.expandvars(name)) for name in FONT_FOLDERS):
        for file in folder.rglob("*") if folder.is_absolute() else ():
            # Apple's font of last resort has a labelled square for every character.
            if file.suffix.lower() in (".ttf", ".ttc", ".otf") and file.stem != "LastResort":
                yield file
