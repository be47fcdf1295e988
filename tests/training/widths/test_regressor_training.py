import numpy as np
import pytest

from crackline.segment.runtime import create_session
from crackline.widths import regressor

torch = pytest.importorskip("torch")

from crackline.training.widths import loop, network  # noqa: E402
from crackline.training.widths.dataset import STORED_RADIUS, render_strips  # noqa: E402
from crackline.training.widths.view_pairs import sample_view_pairs  # noqa: E402

INPUT_COLUMNS = slice(STORED_RADIUS - regressor.INPUT_RADIUS, STORED_RADIUS + regressor.INPUT_RADIUS + 1)


@pytest.fixture(scope="module")
def strips():
    return render_strips(150, seed=12345)


@pytest.fixture(scope="module")
def pairs():
    grey = np.full((300, 300), 160, np.uint8)
    grey[:, 147:153] = 0
    return sample_view_pairs([(grey, np.array([[149.5, 0.0], [149.5, 299.0]]))], 12, seed=0)


def test_shipped_interval_covers_unseen_rendered_cracks(strips):
    low, _, high = np.concatenate(
        [
            regressor.predict_widths(strip[:, INPUT_COLUMNS].astype(np.float32)).quantiles
            for strip in strips.profiles
        ]
    ).T
    widths = strips.targets[..., 0].ravel()
    assert 0.85 < np.mean((low <= widths) & (widths <= high)) < 0.95


def test_view_weights_convert_widths_to_photo_pixels(pairs):
    levels = pairs.profiles.astype(float) ** (1 / 2.2)
    widths = (1 - levels / levels[..., :1]).sum(axis=-1)
    # A stain adds to the light lost in some views.
    assert np.quantile(pairs.weights @ widths[..., None], (0, 0.6)) == pytest.approx(6, rel=0.15)


def test_training_reduces_loss_and_export_matches(strips, pairs, tmp_path):
    torch.manual_seed(0)
    model = network.WidthNetwork()
    luminance, targets = (
        torch.tensor(strips.profiles[..., INPUT_COLUMNS]).float(),
        torch.tensor(strips.targets).float(),
    )
    initial_loss = loop.compute_loss(model(luminance), targets).item()
    loop.train_network(model, strips, pairs, step_count=15)
    assert loop.compute_loss(model(luminance), targets).item() < initial_loss

    loop.export_network(model, tmp_path / "regressor.onnx")
    session = create_session(tmp_path / "regressor.onnx", 1, "cpu")
    for station_count in (1, 7, 48):
        profiles = luminance[0, :station_count]
        expected = model(torch.stack([profiles, profiles.flip(-1)])).mean(0).detach().numpy()
        assert session.run(None, {"luminance": profiles.numpy()})[0] == pytest.approx(expected, abs=1e-3)
