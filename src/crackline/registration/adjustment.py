"""Joint least-squares refinement of the transforms from several photos to one plane.

Coordinates are normalised: 0 at a photo's centre and 1 at its corners. Each photo has a homography and one
radial distortion coefficient. Tie points alone leave the plane's perspective free and let a sweep drift, so a
prior holds each photo near a square-on view.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crackline.geometry.polylines import Floats, Integers

TIE_POINT_COUNT = 32
_PARAMETER_COUNT = 9
_DISTORTION_SIGMA = 0.03
_MAX_ITERATIONS = 40
_STEP = 1e-6
_MAX_DENSE_SIZE = 900
"""Up to this many unknowns, a dense solution takes less time than importing SciPy."""


@dataclass(frozen=True)
class Problem:
    """L links among N photos.

    Attributes:
        sources: (L,) photo indices.
        targets: (L,) photo indices. Residuals are measured in the target.
        source_xy: (L, TIE_POINT_COUNT, 2) tie points.
        target_xy: The same points in the target.
        tie_sigmas: (L,) the standard deviation of a tie point.
        plane_to_photo: (N, 3, 3) from a square-on view to the photo; the identity unless it was measured.
        view_sigmas: (N,) the expected anisotropy relative to that square-on view.
    """

    sources: Integers
    targets: Integers
    source_xy: Floats
    target_xy: Floats
    tie_sigmas: Floats
    plane_to_photo: Floats
    view_sigmas: Floats


class Poses(NamedTuple):
    """(N, 3, 3) homographies from undistorted photo coordinates to the plane, and (N,) distortions."""

    homographies: Floats
    distortions: Floats

    def update(self, steps: Floats) -> Poses:
        """Apply (N, 9) steps, or one (1, 9) step to all: 8 homography entries, then the distortion."""
        increments = np.eye(3) + np.pad(steps[:, :8], ((0, 0), (0, 1))).reshape(-1, 3, 3)
        return Poses(self.homographies @ increments, self.distortions + steps[:, 8])

    def select(self, indices: Integers) -> Poses:
        """Return the poses at `indices`."""
        return Poses(self.homographies[indices], self.distortions[indices])


def undistort_points(points_xy: Floats, distortions: Floats) -> Floats:
    """Apply (N,) radial coefficients to (N, M, 2) points."""
    return np.asarray(
        points_xy * (1 + distortions[:, None, None] * (points_xy[..., :1] ** 2 + points_xy[..., 1:] ** 2))
    )


def adjust_poses(problem: Problem, initial: Floats) -> tuple[Poses, Floats]:
    """Return the Levenberg-Marquardt optimum from `initial` homographies, and each link's RMS residual."""

    def compute_residuals(poses: Poses) -> Floats:
        ties = _compute_tie_residuals(problem, poses.select(problem.sources), poses.select(problem.targets))
        return np.concatenate([ties.ravel(), _compute_prior_residuals(problem, poses).ravel()])

    poses, damping = Poses(initial, np.zeros(len(initial))), 1.0
    residuals = compute_residuals(poses)
    for _ in range(_MAX_ITERATIONS):
        equations = _build_normal_equations(problem, poses)
        for _ in range(10):
            # The damping also fixes the similarity that no residual depends on.
            steps = _solve_damped(*equations, damping)
            trial = poses.update(steps.reshape(-1, _PARAMETER_COUNT))
            trial_residuals = compute_residuals(trial)
            if (gain := residuals @ residuals - trial_residuals @ trial_residuals) > 0:
                poses, residuals, damping = trial, trial_residuals, max(damping / 10, 1e-3)
                break
            damping *= 10
        if not gain > 1e-4 * (residuals @ residuals) + 0.01:
            break
    ties = _compute_tie_residuals(problem, poses.select(problem.sources), poses.select(problem.targets))
    return poses, np.sqrt(2 * (ties**2).mean(axis=1)) * problem.tie_sigmas


def _solve_damped(
    values: Floats, rows: Integers, columns: Integers, gradient: Floats, damping: float
) -> Floats:
    size = len(gradient)
    if size <= _MAX_DENSE_SIZE:
        normal = np.bincount(rows * size + columns, values, size**2).reshape(size, size)
        return np.asarray(np.linalg.solve(normal + damping * np.eye(size), -gradient), np.float64)
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    damped = sparse.csc_array((values, (rows, columns))) + damping * sparse.eye_array(size, format="csc")
    return np.asarray(spsolve(damped, -gradient, permc_spec="MMD_AT_PLUS_A"))


def _compute_tie_residuals(problem: Problem, sources: Poses, targets: Poses) -> Floats:
    relative = np.linalg.solve(targets.homographies, sources.homographies).transpose(0, 2, 1)
    projected = undistort_points(problem.source_xy, sources.distortions) @ relative[:, :2] + relative[:, 2:]
    errors = projected[..., :2] / projected[..., 2:] - undistort_points(
        problem.target_xy, targets.distortions
    )
    return np.asarray(errors.reshape(len(errors), -1) / problem.tie_sigmas[:, None])


def _compute_prior_residuals(problem: Problem, poses: Poses) -> Floats:
    """Return each photo's anisotropy, perspective and distortion, in standard deviations."""
    views = poses.homographies @ problem.plane_to_photo
    views = views / views[:, 2:, 2:]
    (a, b), (c, d) = (views[:, :2, :2] - views[:, :2, 2:] * views[:, 2:, :2]).transpose(1, 2, 0)
    norm = np.hypot(a + d, b - c)
    deviations = np.column_stack([(a - d) / norm, (b + c) / norm, views[:, 2, :2] / 2])
    return np.column_stack([deviations / problem.view_sigmas[:, None], poses.distortions / _DISTORTION_SIGMA])


def _build_normal_equations(problem: Problem, poses: Poses) -> tuple[Floats, Integers, Integers, Floats]:
    """Return the coordinate entries of J^T J (duplicates add up), and J^T r."""
    sources, targets = poses.select(problem.sources), poses.select(problem.targets)
    ties, by_source = _compute_jacobians(lambda p: _compute_tie_residuals(problem, p, targets), sources)
    _, by_target = _compute_jacobians(lambda p: _compute_tie_residuals(problem, sources, p), targets)
    priors, by_photo = _compute_jacobians(lambda p: _compute_prior_residuals(problem, p), poses)
    indices = np.arange(len(priors) * _PARAMETER_COUNT).reshape(-1, _PARAMETER_COUNT)
    link_indices = np.hstack([indices[problem.sources], indices[problem.targets]])
    blocks: Sequence[tuple[Floats, Floats, Integers]] = (
        (np.concatenate([by_source, by_target], axis=1), ties, link_indices),
        (by_photo, priors, indices),
    )
    values, rows, columns, gradient = [], [], [], np.zeros(indices.size)
    for jacobian, residuals, block_indices in blocks:
        values.append((jacobian @ jacobian.transpose(0, 2, 1)).ravel())
        rows.append(np.repeat(block_indices, block_indices.shape[1], axis=1).ravel())
        columns.append(np.tile(block_indices, block_indices.shape[1]).ravel())
        np.add.at(gradient, block_indices, (jacobian @ residuals[..., None])[..., 0])
    return np.concatenate(values), np.concatenate(rows), np.concatenate(columns), gradient


def _compute_jacobians(function: Callable[[Poses], Floats], poses: Poses) -> tuple[Floats, Floats]:
    """Return the (N, M) values of a row-wise `function`, and their (N, 9, M) forward differences."""
    values = function(poses)
    shifted = [function(poses.update(step[None])) for step in _STEP * np.eye(_PARAMETER_COUNT)]
    return values, (np.stack(shifted, axis=1) - values[:, None]) / _STEP
