"""Finds the embedding model: in a folder, in the hub's cache, or on the hub."""

import re
from contextlib import suppress
from pathlib import Path

from turnpost.logs import Explained

TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_NEEDS = f"needs {TOKENIZER} and one of {', '.join(_WEIGHTS)}"


def weights_in(folder: Path) -> Path:
    for name in _WEIGHTS:
        if (folder / name).is_file() and (folder / TOKENIZER).is_file():
            return folder / name
    raise Explained(f"routing.local_model: {folder} {_NEEDS}")


def find(name: str, beside: Path) -> Path | None:
    """The model's folder, or None if it must be downloaded. Makes no network call."""
    folder = beside / Path(name).expanduser()
    if folder.is_dir():
        return folder
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise Explained(f"routing.local_model: there is no folder {folder}")
    from huggingface_hub import try_to_load_from_cache

    tokenizer = try_to_load_from_cache(name, TOKENIZER)
    cached = any(isinstance(try_to_load_from_cache(name, file), str) for file in _WEIGHTS)
    return Path(tokenizer).parent if cached and isinstance(tokenizer, str) else None


def download(name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    # Mirrors set this to mean "for ever", and httpx2 cannot connect with over 24 days to wait.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
    folder = Path(hf_hub_download(name, TOKENIZER)).parent
    for file in _WEIGHTS:
        with suppress(RemoteEntryNotFoundError):
            hf_hub_download(name, file)
            return folder
    raise Explained(f"routing.local_model: {name} {_NEEDS}")
