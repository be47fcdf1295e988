"""The registration stage: features, candidate pairs and verified pairs of an element, each computed once."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from crackline.executors import SerialPool, WorkerPool
from crackline.geometry.connected_components import label_graph_components
from crackline.mapping.cache import Cache, open_cache
from crackline.photo import PhotoError
from crackline.registration import Features, PairRegistration, Refusal, find_candidate_pairs
from crackline.registration.candidates import QUICK, THOROUGH, SearchEffort
from crackline.registration.tasks import (
    decode_features,
    decode_keypoints,
    decode_pair,
    extract_from_jpeg,
    register_by_tracking,
    register_encoded,
)
from crackline.survey import PhotoRecord, Survey

_EXHAUSTIVE_PHOTO_COUNT = 8
"""Up to this many photos, every pair from two groups is tried; above it, only neighbours by name."""
_THOROUGH_SEARCH_PIXELS = 4_000_000
"""From this mean photo size on, the thorough search costs little beside detection."""
_REDUNDANT_OVERLAP = 0.65
_MAX_THINNED_FRACTION = 0.6

type _Pair = tuple[str, str]


@dataclass(frozen=True)
class ElementLinks:
    """The registrations among an element's photos, which are given by index.

    Attributes:
        pairs: The result for each (source, target) that was tried.
        generations: For each photo, the number of the run in which it was first mapped.
    """

    pairs: Mapping[tuple[int, int], PairRegistration | Refusal]
    generations: Sequence[int]


def link_photos(
    survey: Survey, records: Sequence[PhotoRecord], cache: Cache, pool: WorkerPool
) -> ElementLinks:
    """Register the photos of one element with each other, doing only the work that `cache` lacks."""
    indices = {record.source.content_key: index for index, record in enumerate(records)}
    state_key = f"element/{records[0].element}"
    state = json.loads(cache.get(state_key) or '{"searched": [], "pairs": []}')
    pairs = {(a, b) for a, b in state["pairs"] if a in indices and b in indices}
    if (searched := set(state["searched"])) != indices.keys():
        # A photo whose preview is missing or damaged stays alone, and is searched once it is restored.
        keys = _extract_features(survey, records, cache, pool) if len(records) > 1 else []
        is_large = np.mean([record.width * record.height for record in records]) >= _THOROUGH_SEARCH_PIXELS
        pairs = (
            _search_pairs(keys, searched, pairs, THOROUGH if is_large else QUICK, cache, pool)
            if keys
            else set()
        )
        state = {
            "searched": keys if len(records) > 1 else list(indices),
            "pairs": sorted(pairs),
        }
        cache.put(state_key, json.dumps(state).encode())
    results = {(indices[a], indices[b]): _load_pair(cache, (a, b)) for a, b in sorted(pairs)}
    results |= _track_frames(survey, records, results, cache, pool)
    return ElementLinks(results, _load_generations(records, cache))


def load_features(survey: Survey, name: str) -> Features:
    """Return the features of one photo, from the cache if it has them."""
    return decode_features(load_encoded_features(survey, name))


def load_encoded_features(survey: Survey, name: str) -> bytes:
    """Return `load_features` in its compact form, for `decode_features`."""
    record = survey.get_record(name)
    with open_cache(survey) as cache:
        if not _extract_features(survey, [record], cache, SerialPool()):
            raise PhotoError(name, "its preview is missing or damaged; run `crackline detect` again")
        return cache.get(f"features/{record.source.content_key}")


def _load_generations(records: Sequence[PhotoRecord], cache: Cache) -> list[int]:
    """Return each photo's generation, which stays with it in any element. New photos get the next one."""
    keys = [f"generation/{record.photo_id}" for record in records]
    if new_keys := [key for key in keys if key not in cache]:
        generation = b"%d" % (int(cache.get("generation") or 0) + 1)
        for key in ("generation", *new_keys):
            cache.put(key, generation)
    return [int(cache.get(key)) for key in keys]


def _extract_features(
    survey: Survey, records: Sequence[PhotoRecord], cache: Cache, pool: WorkerPool
) -> list[str]:
    """Cache the features that are missing, and return the keys of the photos that have features."""
    missing = [
        record
        for record in records
        if f"features/{record.source.content_key}" not in cache and survey.get_preview_path(record).is_file()
    ]
    previews = (survey.get_preview_path(record).read_bytes() for record in missing)
    sizes = [(record.width, record.height) for record in missing]
    for record, features in zip(missing, pool.map(extract_from_jpeg, previews, sizes), strict=True):
        if features:
            cache.put(f"features/{record.source.content_key}", features)
    return [key for record in records if f"features/{(key := record.source.content_key)}" in cache]


def _search_pairs(
    keys: list[str],
    searched: set[str],
    pairs: set[_Pair],
    effort: SearchEffort,
    cache: Cache,
    pool: WorkerPool,
) -> set[_Pair]:
    """Return `pairs` and the candidates for the photos that are not `searched`, all registered.

    In a burst of nearly equal photos every vote stays inside the burst, so the search is repeated with one
    photo from each.
    """
    remaining = keys
    while True:
        new_keys = [key for key in remaining if key not in searched]
        pairs = _register_pairs([*pairs, *_find_candidates(new_keys, remaining, effort, cache)], cache, pool)
        thinned = _remove_redundant_photos(remaining, pairs, cache)
        if not 1 < len(thinned) <= _MAX_THINNED_FRACTION * len(remaining):
            break
        remaining = thinned
    # The index misses weak overlaps, such as a close-up within an overview.
    indices = {key: index for index, key in enumerate(keys)}
    joined = [
        (indices[a], indices[b]) for a, b in pairs if isinstance(_load_pair(cache, (a, b)), PairRegistration)
    ]
    labels = label_graph_components(len(keys), *np.array(joined, np.int64).reshape(-1, 2).T)
    fallback = combinations(keys, 2) if len(keys) <= _EXHAUSTIVE_PHOTO_COUNT else pairwise(keys)
    return _register_pairs(
        [*pairs, *((a, b) for a, b in fallback if labels[indices[a]] != labels[indices[b]])], cache, pool
    )


def _register_pairs(candidates: Iterable[_Pair], cache: Cache, pool: WorkerPool) -> set[_Pair]:
    """Cache the result of each candidate that has none, and return the distinct candidates."""
    pairs = {(min(pair), max(pair)) for pair in candidates}
    missing = [(a, b) for a, b in sorted(pairs) if f"pair/{a}/{b}" not in cache]
    inputs = ((cache.get(f"features/{a}"), cache.get(f"features/{b}")) for a, b in missing)
    for (a, b), result in zip(missing, pool.map(register_encoded, inputs), strict=True):
        cache.put(f"pair/{a}/{b}", result)
    return pairs


def _find_candidates(
    new_keys: Sequence[str], keys: Sequence[str], effort: SearchEffort, cache: Cache
) -> list[_Pair]:
    if not new_keys:
        return []
    keypoints = {
        key: np.copy(decode_keypoints(cache.get(f"features/{key}"))[: effort.keypoint_count]) for key in keys
    }
    pairs = find_candidate_pairs([keypoints[key] for key in new_keys], list(keypoints.values()), effort)
    return [(new_keys[source], keys[target]) for source, target in pairs]


def _remove_redundant_photos(keys: Sequence[str], pairs: Iterable[_Pair], cache: Cache) -> list[str]:
    """Return `keys` without each photo that mostly coincides with an earlier one."""
    near = defaultdict(set)
    for a, b in pairs:
        if (
            isinstance(result := _load_pair(cache, (a, b)), PairRegistration)
            and result.overlap > _REDUNDANT_OVERLAP
        ):
            near[a].add(b)
            near[b].add(a)
    kept: dict[str, None] = {}
    for key in keys:
        if kept.keys().isdisjoint(near[key]):
            kept[key] = None
    return list(kept)


def _load_pair(cache: Cache, pair: _Pair) -> PairRegistration | Refusal:
    return decode_pair(cache.get(f"pair/{pair[0]}/{pair[1]}"))


def _track_frames(
    survey: Survey,
    records: Sequence[PhotoRecord],
    results: Mapping[tuple[int, int], PairRegistration | Refusal],
    cache: Cache,
    pool: WorkerPool,
) -> dict[tuple[int, int], PairRegistration]:
    """Link consecutive frames of a video that did not register, by tracking the frames between them."""
    registered = {frozenset(pair) for pair, result in results.items() if isinstance(result, PairRegistration)}
    keys, tasks = {}, {}
    for index, (first, second) in enumerate(pairwise(records)):
        a, b = first.source, second.source
        if (
            a.time_s is None
            or b.time_s is None
            or a.sha256 != b.sha256
            or frozenset((index, index + 1)) in registered
        ):
            continue
        keys[index, index + 1] = key = f"track/{a.content_key}/{b.content_key}"
        if key not in cache:
            with suppress(PhotoError):  # the video was moved, and the frames stay apart until it is back
                features = cache.get(f"features/{a.content_key}"), cache.get(f"features/{b.content_key}")
                if all(features):
                    tasks[key] = (survey.find_photo_path(first.name), a.time_s, b.time_s, features)
    for key, result in zip(tasks, pool.map(register_by_tracking, tasks.values()), strict=True):
        cache.put(key, result)
    tracked = {pair: decode_pair(cache.get(key)) for pair, key in keys.items() if key in cache}
    return {pair: result for pair, result in tracked.items() if isinstance(result, PairRegistration)}
