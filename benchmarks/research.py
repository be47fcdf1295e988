"""The measurements in docs/paper.md and docs/evaluation.md that `crackline reproduce` does not make.

python benchmarks/research.py best DEEPCRACK RUN...
python benchmarks/research.py adapt DATASET -o RUN
python benchmarks/research.py speed DATASET...
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import App, Parameter

from crackline.evaluation import ScoreAccumulator, count_centreline_matches, evaluate
from crackline.evaluation.output import format_markdown_table
from crackline.evaluation.scores import apply_threshold
from crackline.inspection import inspect_photo
from crackline.labels import read_dataset, split
from crackline.segment import load_model

app = App()


@app.command(name="best")
def score_runs(deepcrack: Path, *runs: Path) -> None:
    """Score training runs on DeepCrack's test part, on a GPU if there is one.

    From f1 on, the metrics are taken at the threshold in the model's card.
    """
    import torch

    from crackline.training.model_file import load_network, wrap_network

    test_set = read_dataset(deepcrack).parts["test"]
    names = ("ods", "miou_at_ods", "best_threshold", "f1", "miou", "precision", "recall", "cliou")
    rows = []
    for run in runs:
        network, card = load_network(run)
        model = wrap_network(network.to("cuda" if torch.cuda.is_available() else "cpu"), card)
        scores = evaluate(
            test_set, lambda photo, m=model: apply_threshold(m.predict_photo(photo), m.card.threshold)
        )
        row = {"run": run.name, "photos": len(test_set), "threshold": card.threshold}
        row |= {name: f"{scores.metrics[name]:.4f}" for name in names}
        row["f1, 95% interval"] = "{:.3f} to {:.3f}".format(*scores.intervals()["f1"])
        rows.append(row | {"ods, image mean": scores.compute_image_means()["ods"]})
    print(format_markdown_table(rows))


@app.command(name="adapt")
def measure_adaptation(
    dataset: Path, *, out: Annotated[Path, Parameter(alias="-o")], photos: int = 20, cpu_minutes: float = 10
) -> None:
    """Adapt the default model on `photos` samples of a dataset, and score `detect` on the others."""
    from crackline.training.recipe import Recipe
    from crackline.training.run import train

    samples = [replace(sample, part=None) for sample in read_dataset(dataset)]
    training_set, test_set = split(samples, (photos, len(samples) - photos))
    adapted = train(Recipe(init="default", cpu_minutes=cpu_minutes), training_set, out)
    rows = []
    for title, model in (("default", load_model()), ("adapted", load_model(adapted))):
        scores = evaluate(
            test_set, lambda photo, m=model: (m.predict_photo(photo), inspect_photo(photo, m).mask)
        )
        low, high = scores.intervals()["cliou"]
        metrics = {name: scores.metrics[name] for name in ("f1", "f1_tolerant", "ods", "cliou")}
        rows.append({"model": title, **metrics, "cliou, 95% interval": f"{low:.3f} to {high:.3f}"})
    print(f"Adapted on {len(training_set)} photos, validation included; scored on {len(test_set)}\n")
    print(format_markdown_table(rows))


@app.command(name="speed")
def measure_speed(*datasets: Path) -> None:
    """CPU seconds to read each set, and to score its own masks shifted by 3 px."""
    from skimage.morphology import skeletonize

    rows = []
    for dataset in datasets:
        samples, read_seconds = measure_cpu_time(read_dataset, dataset)
        seconds, pixels = np.zeros(3), 0
        for sample in samples:
            truth = sample.mask()
            mask = np.roll(truth, 3, axis=1)
            pixels += truth.size
            seconds += (
                measure_cpu_time(ScoreAccumulator().add, sample, truth, mask * np.uint8(255), mask)[1],
                measure_cpu_time(count_centreline_matches, truth, mask)[1],
                measure_cpu_time(skeletonize, truth)[1] + measure_cpu_time(skeletonize, mask)[1],
            )
        size = {
            "set": dataset.name,
            "photos": len(samples),
            "MP": round(pixels / 1e6),
            "read and check": read_seconds,
        }
        titles = ("all scores", "clIoU alone", "thinning both masks whole")
        rows.append(size | dict(zip(titles, seconds.tolist(), strict=True)))
    print(format_markdown_table(rows))


def measure_cpu_time(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


if __name__ == "__main__":
    app()
