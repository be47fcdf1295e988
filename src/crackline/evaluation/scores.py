"""Segmentation metrics, accumulated as pixel counts so that no image stays in memory."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crackline.evaluation.matching import count_centreline_matches, count_tolerant_matches
from crackline.labels.dataset import Mask, Sample
from crackline.photo import Photo

Probability = NDArray[np.uint8]
Predictor = Callable[[Photo], tuple[Probability, Mask]]
"""Maps a photo to its probability map (0 to 255) and its mask."""

TOLERANCE_PX = 2
_BOOTSTRAP_SAMPLE_COUNT = 1000
_MAX_EXACT_FLOAT32 = 1 << 24
# The counts stored per image. "tolerant": within `tolerance_px`; "optimal": at the image's best threshold.
_COUNT_NAMES = (
    *("tp", "fp", "fn", "tn"),
    *(f"{kind}_{count}" for kind in ("tolerant", "centreline", "optimal") for count in ("tp", "fp", "fn")),
)


def apply_threshold(probability: Probability, threshold: float) -> tuple[Probability, Mask]:
    """Return `probability` and the mask of its pixels at or above `threshold`, which is in [0, 1]."""
    return probability, probability >= math.ceil(round(threshold * 255, 6))


def _divide_or_nan(numerator: Any, denominator: Any) -> Any:
    """0 / 0 is NaN: a metric is undefined when both prediction and ground truth are empty."""
    with np.errstate(invalid="ignore"):
        return np.divide(numerator, denominator)


def _compute_f1(tp: Any, fp: Any, fn: Any) -> Any:
    return _divide_or_nan(2 * tp, 2 * tp + fp + fn)


def _compute_miou(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
    return (_divide_or_nan(tp, tp + fp + fn) + _divide_or_nan(tn, tn + fp + fn)) / 2


def _compute_metrics(counts: NDArray[Any]) -> dict[str, Any]:
    """Compute the metrics that derive from `counts`, whose last axis follows `_COUNT_NAMES`."""
    columns = np.moveaxis(counts, -1, 0)
    (tp, fp, fn, tn), (tolerant_tp, tolerant_fp, _), centreline, optimal = np.split(columns, [4, 7, 10])
    precision, recall, f1 = _divide_or_nan(tp, tp + fp), _divide_or_nan(tp, tp + fn), _compute_f1(tp, fp, fn)
    tolerant_precision, tolerant_recall = (
        _divide_or_nan(tp + fp - tolerant_fp, tp + fp),
        _divide_or_nan(tolerant_tp, tp + fn),
    )
    return {
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "iou": _divide_or_nan(tp, tp + fp + fn),
        "miou": _compute_miou(tp, fp, fn, tn),
        "cliou": _divide_or_nan(centreline[0], centreline.sum(axis=0)),
        "f1_tolerant": np.where(
            tolerant_tp > 0,
            _divide_or_nan(2 * tolerant_precision * tolerant_recall, tolerant_precision + tolerant_recall),
            f1,
        ),
        "ois": _compute_f1(*optimal),
        "precision_two_class": (precision + _divide_or_nan(tn, tn + fn)) / 2,
        "recall_two_class": (recall + _divide_or_nan(tn, tn + fp)) / 2,
        "f1_two_class": (f1 + _compute_f1(tn, fn, fp)) / 2,
    }


def _compute_histogram(probability: Probability) -> NDArray[np.int64]:
    flat = probability.ravel()
    counts = np.zeros(256, np.int64)
    for start in range(0, flat.size, _MAX_EXACT_FLOAT32):
        chunk = flat[None, start : start + _MAX_EXACT_FLOAT32]
        counts += cv2.calcHist([chunk], [0], None, [256], [0, 256]).ravel().astype(np.int64)
    return counts


@dataclass(frozen=True, eq=False)
class Curve:
    """True and false positive pixel counts at each threshold level from 0 to 256."""

    tp: NDArray[np.int64]
    fp: NDArray[np.int64]

    @property
    def precision(self) -> NDArray[np.float64]:
        return np.asarray(_divide_or_nan(self.tp, self.tp + self.fp))

    @property
    def recall(self) -> NDArray[np.float64]:
        return np.asarray(_divide_or_nan(self.tp, self.tp[0]))

    @property
    def f1(self) -> NDArray[np.float64]:
        return np.asarray(_compute_f1(self.tp, self.fp, self.tp[0] - self.tp))

    @property
    def false_positive_rate(self) -> NDArray[np.float64]:
        return np.asarray(_divide_or_nan(self.fp, self.fp[0]))

    @property
    def auc(self) -> float:
        return -float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def best_level(self) -> int:
        """The level from 1 to 255 with the highest F1; 255 if the ground truth is empty."""
        if not self.tp[0]:
            return 255
        f1 = self.f1[1:256]
        best_indexes = np.flatnonzero(f1 == f1.max())
        return int(best_indexes[len(best_indexes) // 2]) + 1

    @property
    def ods(self) -> float:
        return float(self.f1[self.best_level])

    def get_confusion_counts(self, level: int) -> tuple[int, int, int, int]:
        """Return TP, FP, FN and TN at threshold `level`."""
        tp, fp = int(self.tp[level]), int(self.fp[level])
        return tp, fp, int(self.tp[0]) - tp, int(self.fp[0]) - fp


@dataclass(frozen=True, eq=False)
class ImageScore:
    """The counts of one image."""

    name: str
    group: str
    counts: NDArray[np.int64]
    auc: float

    def get_count(self, name: str) -> int:
        return int(self.counts[_COUNT_NAMES.index(name)])

    @property
    def metrics(self) -> dict[str, float]:
        return {name: float(value) for name, value in _compute_metrics(self.counts).items()} | {
            "auc": self.auc
        }


@dataclass(frozen=True, eq=False)
class Scores:
    """Metrics pooled over all pixels of a dataset. An undefined one, such as recall without cracks, is NaN.

    `auc`, `ods`, `ois`, `miou_at_ods` and `best_threshold` (0..1) come from the probabilities, the others
    from the masks. `*_two_class` are means over crack and background.
    """

    precision: float
    recall: float
    f1: float
    iou: float
    miou: float
    cliou: float
    f1_tolerant: float
    precision_two_class: float
    recall_two_class: float
    f1_two_class: float
    auc: float
    ods: float
    ois: float
    miou_at_ods: float
    best_threshold: float
    tolerance_px: int
    curve: Curve = field(repr=False)
    images: tuple[ImageScore, ...] = field(repr=False)
    f1_sums: NDArray[np.float64] = field(repr=False)
    """Per threshold level, the sum of F1 over the images with cracks."""

    @property
    def metrics(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if isinstance(value, float)}

    def compute_image_means(self) -> dict[str, float]:
        """Average each metric over the images where it is defined; ODS and OIS over those with cracks."""
        metrics = _compute_metrics(np.array([image.counts for image in self.images]))
        metrics["auc"] = np.array([image.auc for image in self.images])
        has_cracks = np.isfinite(metrics["recall"])
        metrics["ois"] = metrics["ois"][has_cracks]
        means = {
            name: float(_divide_or_nan(np.nansum(row), np.isfinite(row).sum()))
            for name, row in metrics.items()
        }
        return means | {"ods": float(_divide_or_nan(self.f1_sums[1:256].max(), has_cracks.sum()))}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """Seeded 95% bootstrap intervals. Tiles of a photo are correlated, so groups are resampled."""
        groups: dict[str, NDArray[np.int64]] = {}
        for image in self.images:
            groups[image.group] = groups.get(image.group, 0) + image.counts
        if len(groups) < 2:
            return {}
        counts = np.array(list(groups.values()), float)
        rng = np.random.default_rng(0)
        weights = np.full(len(groups), 1 / len(groups))
        resampled = np.array(
            [rng.multinomial(len(groups), weights) @ counts for _ in range(_BOOTSTRAP_SAMPLE_COUNT)]
        )
        return {
            name: (float(np.nanquantile(row, 0.025)), float(np.nanquantile(row, 0.975)))
            for name, row in _compute_metrics(resampled).items()
            if np.isfinite(row).any()
        }


class ScoreAccumulator:
    """Accumulates counts image by image, and computes `Scores` from them."""

    def __init__(self, tolerance_px: int = TOLERANCE_PX) -> None:
        self._tolerance_px = tolerance_px
        self._curves = np.zeros((2, 257), np.int64)
        self._f1_sums = np.zeros(257)
        self._images: list[ImageScore] = []

    def add(self, sample: Sample, truth: Mask, probability: Probability, mask: Mask) -> ImageScore:
        crack_histogram = _compute_histogram(probability[truth])
        histograms = np.pad(
            [crack_histogram, _compute_histogram(probability) - crack_histogram], ((0, 0), (0, 1))
        )
        cumulative_counts = histograms[:, ::-1].cumsum(axis=1)[:, ::-1]
        self._curves += cumulative_counts
        curve = Curve(*cumulative_counts)
        if curve.tp[0]:
            self._f1_sums += curve.f1
        tp = np.count_nonzero(truth & mask)
        fp, fn = np.count_nonzero(mask) - tp, curve.tp[0] - tp
        counts = [
            *(tp, fp, fn, truth.size - tp - fp - fn),
            *count_tolerant_matches(truth, mask, self._tolerance_px),
            *count_centreline_matches(truth, mask),
            *curve.get_confusion_counts(curve.best_level)[:3],
        ]
        self._images.append(ImageScore(sample.name, sample.group, np.array(counts, np.int64), curve.auc))
        return self._images[-1]

    def merge(self, other: ScoreAccumulator) -> None:
        self._curves += other._curves
        self._f1_sums += other._f1_sums
        self._images += other._images

    def compute_scores(self) -> Scores:
        pooled = sum((image.counts for image in self._images), np.zeros(len(_COUNT_NAMES), np.int64))
        curve = Curve(*self._curves.copy())
        return Scores(
            **{name: float(value) for name, value in _compute_metrics(pooled).items()},
            auc=curve.auc,
            ods=curve.ods,
            miou_at_ods=float(_compute_miou(*curve.get_confusion_counts(curve.best_level))),
            best_threshold=curve.best_level / 255 if curve.tp[0] else math.nan,
            tolerance_px=self._tolerance_px,
            curve=curve,
            images=tuple(self._images),
            f1_sums=self._f1_sums.copy(),
        )


def evaluate(samples: Iterable[Sample], predict: Predictor, tolerance_px: int = TOLERANCE_PX) -> Scores:
    """Score `predict` against the ground truth of `samples`, at the resolution of the labels."""
    accumulator = ScoreAccumulator(tolerance_px)
    for sample in samples:
        accumulator.add(sample, sample.mask(), *predict(sample.open_photo()))
    return accumulator.compute_scores()
