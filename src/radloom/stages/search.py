"""search: fits each split's autoencoders, which the models then share."""

import shutil

from radloom.params.models import Search
from radloom.runtime.files import write_csv, write_json, write_parquet
from radloom.runtime.progress import say
from radloom.runtime.shards import Shard
from radloom.workspace.layout import Results


def search(params: Search, device: str, results: Results, jobs: int, shard: Shard | None = None) -> None:
    from radloom.validation.latent_search import LatentSearch  # late, so that a skipped search takes no time
    from radloom.workspace.dataset_files import load_dataset

    dataset = load_dataset(results)
    latent = LatentSearch(dataset, params, device, results.encoders, jobs)
    panels = latent.panels()  # a wrong pattern shows before any work
    results.search_record.unlink(missing_ok=True)
    latent.fit(shard)
    if shard:
        return
    errors = latent.errors()
    write_parquet(results.reconstruction_errors, errors)
    write_csv(results.reconstruction_errors.with_suffix(".csv"), errors)
    if panels:
        write_parquet(results.latent_scatter, latent.scatter(panels))
    write_json(results.search_record, {"study": dataset.description.digest, "scatter": bool(panels)})


def skip_search(results: Results) -> None:
    """Leaves what a new study would have: a record for DVC, and nothing of an earlier search."""
    shutil.rmtree(results.search_record.parent, ignore_errors=True)
    write_json(results.search_record, {"skipped": True})
    say("No model uses the shared autoencoders, so none is trained.")
