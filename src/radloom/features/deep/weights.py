"""Where an encoder's files are, and their digest. Their download is the only use of the network."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from radloom.errors import InputError, MachineError, listing
from radloom.params.extract import Extract
from radloom.runtime.progress import say
from radloom.runtime.stamp import digest, file_digest

FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_NEEDED = f"An encoder needs {listing(FILES)}. Weights in any other format could run code, and are not read."


@dataclass(frozen=True)
class Weights:
    """An encoder's files.

    Attributes:
        digest: Of the files' content. It alone is part of a cache key.
        name: The model of the hub with its commit, `owner/model@commit`, or else the name of its folder.
        folder: Where the files are.
    """

    digest: str
    name: str = field(repr=False)
    folder: Path = field(repr=False)


def find_weights(params: Extract) -> Weights:
    """Those that `params` names, downloaded if this machine lacks them. Refuses others than `encoder_digest` states."""
    if find_spec("transformers") is None:
        raise InputError("Deep features need an extra. In radloom's folder, run:  pip install '.[deep]'")
    if params.encoder_folder:
        folder, name = params.encoder_folder, params.encoder_folder.name
        missing = [file for file in FILES if not (folder / file).is_file()]
        if missing:
            raise InputError(
                f"The encoder's folder {folder} has no {listing(missing)}. {_NEEDED} "
                "Name the right folder in extract.encoder_folder."
            )
    else:
        model, _, revision = params.encoder.partition("@")
        folder = _download(model, FILES[0], revision or "main").parent  # the hub's cache names it after the commit
        name = f"{model}@{folder.name}"
        for file in FILES[1:]:
            _download(model, file, folder.name)

    found = digest([file_digest(folder / file) for file in FILES])
    if params.encoder_digest not in (None, found):
        raise InputError(
            f"The encoder in {folder} has other weights than are required: its digest is {found}, and not "
            f"{params.encoder_digest}. Its features would not be comparable. Name a folder with the original files "
            "in extract.encoder_folder."
        )
    return Weights(found, name, folder)


def _download(model: str, file: str, revision: str) -> Path:
    """A file that is in the hub's cache is taken from there, without asking whether its branch has moved."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, file, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        if file == FILES[-1]:
            say(f"Downloading the encoder {model}.")
        return Path(hf_hub_download(model, file, revision=revision))
    except errors.RemoteEntryNotFoundError:
        raise InputError(
            f"extract.encoder: {model} has no {file}. {_NEEDED} Check its name, or choose another."
        ) from None
    except Exception as error:  # of the hub, of its HTTP client or of the disk
        raise MachineError(
            f"extract.encoder: {model}, revision {revision}, could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check its name and the connection. Without a connection, copy its files to a "
            "folder, and name that in extract.encoder_folder."
        ) from None
