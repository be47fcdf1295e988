import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from crackline import detect
from crackline.cli import main
from crackline.errors import CracklineError, format_missing_extra
from crackline.labels import Sample, read_dataset
from crackline.photo import open_photo
from crackline.segment import DEFAULT_MODEL, load_model
from crackline.synthetic import render_wall
from crackline.training.model_file import load_network, save_model
from crackline.training.optimization import compute_learning_rate
from crackline.training.recipe import Recipe, SceneSettings, load_recipe
from crackline.training.run import train
from crackline.training.splitting import split_dataset

QUICK = Recipe(steps=6, batch=2, crop_px=64, validations=3)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for directory in ("walls/images", "walls/masks", "plain"):
        (root / directory).mkdir(parents=True)
    for seed in range(6):
        wall = render_wall(128, 96, seed, widths_px=(3.0,))
        Image.fromarray(wall.rgb).save(root / f"walls/images/{seed}.png")
        Image.fromarray(wall.mask).save(root / f"walls/masks/{seed}.png")
    Image.fromarray(render_wall(128, 96, widths_px=()).rgb).save(root / "plain/0.png")
    return root


@pytest.fixture(scope="module")
def walls(data):
    return read_dataset(data / "walls")


def test_run_learns_and_records_its_split_and_curves(walls, tmp_path):
    model = load_model(train(QUICK.with_overrides(steps=120, batch=4, learning_rate=0.01), walls, tmp_path))
    unseen = render_wall(128, 96, 99, widths_px=(3.0,))
    found = model.predict_photo(open_photo(unseen.rgb)) >= 255 * model.card.threshold
    assert 2 * (found & unseen.mask).sum() / (found.sum() + unseen.mask.sum()) > 0.5

    parts = json.loads((tmp_path / "run.json").read_text())["split"]
    assert sorted(parts["train"] + parts["val"]) == sorted(sample.name for sample in walls)
    rows = csv.DictReader((tmp_path / "curves.csv").read_text().splitlines())
    best = max(rows, key=lambda row: float(row["ods"]))
    assert model.card.threshold == pytest.approx(float(best["best_threshold"]), abs=1e-4)


def test_recipe_enables_int8(walls, tmp_path):
    exact, small = (
        train(QUICK.with_overrides(int8=int8), walls, tmp_path / str(int8)) for int8 in (False, True)
    )
    assert small.stat().st_size < exact.stat().st_size / 2
    photo = walls[0].open_photo()
    difference = load_model(small).predict_photo(photo).astype(int) - load_model(exact).predict_photo(photo)
    assert np.abs(difference).mean() < 3


def test_resumed_run_equals_uninterrupted_run(walls, tmp_path):
    recipe = QUICK.with_overrides(network="fcn8s", width=1 / 32)  # it has dropout

    def stop(line):
        if "step 4" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, walls, tmp_path / "stopped", log=stop)
    messages = []
    train(recipe, walls, tmp_path / "stopped", log=messages.append)
    assert not any("step 2" in line for line in messages)
    train(recipe, walls, tmp_path / "whole")
    stopped, whole = (load_file(tmp_path / name / "model.safetensors") for name in ("stopped", "whole"))
    torch.testing.assert_close(stopped, whole)

    with pytest.raises(CracklineError, match="other settings"):
        train(recipe.with_overrides(seed=1), walls, tmp_path / "whole")


def test_directory_with_other_files_is_not_overwritten(walls, tmp_path):
    (tmp_path / "model.onnx").write_text("mine")
    with pytest.raises(CracklineError, match="unrelated files"):
        train(QUICK, walls, tmp_path)
    assert (tmp_path / "model.onnx").read_text() == "mine"


def test_fine_tuned_model_keeps_the_credits(data, tmp_path):
    assert (
        main(["train", str(data / "walls"), "-o", str(tmp_path), "--init", "default", "--epochs", "1"]) == 0
    )
    assert set(load_model().card.data_credits) < set(load_model(tmp_path / "model.onnx").card.data_credits)


def test_scene_photos_are_pseudo_labelled_to_files(data, walls, tmp_path):
    scenes = SceneSettings(
        labelled="walls", surfaces=["plain"], clutter=["plain"], cutouts="plain", cracked=["walls/images"]
    )
    recipe = QUICK.with_overrides(scenes=scenes, batch=8)
    with pytest.raises(CracklineError, match="need a model"):
        train(recipe, walls, tmp_path / "first", data_directory=data)
    model = load_model(
        train(recipe.with_overrides(init="default"), walls, tmp_path / "second", data_directory=data)
    )
    assert model.card.recipe["scenes"]["cracked"] == ["walls/images"]
    pseudo_labelled = [
        s for s in read_dataset(tmp_path / "second/pseudo-labels/dataset") if "cracked" in s.name
    ]
    assert len(pseudo_labelled) == len(walls)
    masks, expected = (
        np.stack([sample.mask() for sample in samples]) for samples in (pseudo_labelled, walls)
    )
    assert (masks & expected).sum() > 0.5 * (masks | expected).sum()


def test_distilled_model_credits_its_teacher_without_a_path(walls, tmp_path):
    recipe = QUICK.with_overrides(teacher=str(DEFAULT_MODEL), distillation=0.5, reuse=2)
    card = load_model(train(recipe, walls, tmp_path / "run")).card
    assert set(load_model().card.data_credits) < set(card.data_credits)
    assert card.recipe["teacher"] == "default.onnx"
    with pytest.raises(CracklineError, match="teacher has no effect"):
        train(recipe.with_overrides(distillation=0), walls, tmp_path / "other")


@pytest.mark.skipif(sys.platform != "linux", reason="torch's launcher is only tried on Linux")
def test_two_processes_train_one_model(data, tmp_path):
    (tmp_path / "recipe.toml").write_text("steps = 4\nbatch = 4\ncrop_px = 64\nvalidations = 2")
    launch = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    command = [sys.executable, *launch.split(), "--local-addr", "127.0.0.1", "-m", "crackline", "train"]
    options = [data / "walls", "-o", tmp_path / "run", "--recipe", tmp_path / "recipe.toml"]
    environment = {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"}
    result = subprocess.run(
        [*command, *options], env=environment, capture_output=True, text=True, timeout=240
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("step 4") == 1
    assert load_model(tmp_path / "run/model.onnx").card.recipe["steps"] == 4


def test_step_schedule():
    recipe = Recipe(schedule="step", learning_rate=0.001, decay_at=[0.5], decay_factor=0.01)
    np.testing.assert_allclose(
        [compute_learning_rate(recipe, at) for at in (0, 0.49, 0.5)], [1e-3, 1e-3, 1e-5]
    )


@pytest.mark.parametrize(
    ("text", "message"), [("epoch = 3", "epoch"), ("steps = 1\nepochs = 1", "only one"), ("batch =", "TOML")]
)
def test_invalid_recipe_names_the_setting(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(CracklineError, match=message):
        load_recipe(tmp_path / "recipe.toml")


def test_bundled_recipes_are_valid(pytestconfig):
    recipes = [load_recipe(path) for path in pytestconfig.rootpath.glob("recipes/*.toml")]
    assert len(recipes) == 11
    shipped = Recipe(**load_model().card.recipe).with_overrides(init=None)
    assert shipped in recipes


def test_fine_tuning_keeps_the_initial_model_if_it_scores_best(walls, tmp_path):
    messages = []
    divergent = QUICK.with_overrides(
        init="default", steps=2, validations=2, schedule="step", learning_rate=0.2, averaging=0
    )
    model = load_model(train(divergent, walls, tmp_path, log=messages.append))
    torch.testing.assert_close(
        load_file(tmp_path / "model.safetensors"), load_file(DEFAULT_MODEL.with_suffix(".safetensors"))
    )
    assert model.card.threshold == load_model().card.threshold
    assert "that model is kept" in messages[-1]
    rows = csv.DictReader((tmp_path / "curves.csv").read_text().splitlines())
    assert [(row["step"], row["kept"]) for row in rows] == [("0", "1"), ("1", "0"), ("2", "0")]


@pytest.mark.parametrize(("given", "expected"), [(None, load_model().card.min_confidence), (0.3, 0.3)])
def test_fine_tuned_model_keeps_min_confidence(walls, tmp_path, given, expected):
    recipe = QUICK.with_overrides(init="default", steps=1, keep="last", card={"min_confidence": given})
    assert load_model(train(recipe, walls, tmp_path)).card.min_confidence == expected


def test_min_confidence_is_lowered_for_less_confident_weights(walls, tmp_path):
    network, card = load_network("default")
    save_model(network, replace(card, min_confidence=0.99), tmp_path / "strict.onnx")
    recipe = QUICK.with_overrides(init=str(tmp_path / "strict.onnx"), steps=1, keep="last")
    model = load_model(train(recipe, walls, tmp_path / "run"))
    assert 0.5 < model.card.min_confidence <= 0.8
    assert detect(walls[0].photo(), model=model).cracks


def test_init_interpolation_averages_initial_and_trained_weights(walls, tmp_path):
    recipe = QUICK.with_overrides(init="default", steps=1, keep="last", schedule="step", averaging=0)
    paths = [train(recipe.with_overrides(init_interpolation=w), walls, tmp_path / str(w)) for w in (0, 0.5)]
    initial, trained, mixed = (load_network(path)[0].head.bias for path in ("default", *paths))
    assert not torch.allclose(initial, trained)
    torch.testing.assert_close(mixed, (initial + trained) / 2)


def test_both_subsets_of_a_split_contain_cracks(walls):
    plain = [Sample(f"plain{n}", f"plain{n}", Path()) for n in range(40)]
    for seed in range(5):
        subsets = split_dataset([*walls[:2], *plain], Recipe(seed=seed))
        assert [sum(sample in walls for sample in subset) for subset in subsets] == [1, 1]
        assert sum(map(len, subsets)) == 42
    with pytest.raises(CracklineError, match="at least two"):
        split_dataset([walls[0], *plain], Recipe())
    with pytest.raises(CracklineError, match="no validation photo has a crack"):
        split_dataset([*walls, replace(plain[0], part="val")], Recipe())


def test_test_part_is_never_trained_on(walls):
    test = [replace(sample, part="test") for sample in walls[3:]]
    assert {sample for subset in split_dataset([*walls[:3], *test], Recipe()) for sample in subset} == {
        *walls[:3]
    }
    with pytest.raises(CracklineError, match="test directory"):
        split_dataset(test, Recipe())


@pytest.mark.parametrize("text", ["not JSON", '{"version": 1}'])
def test_foreign_manifest_is_rejected(walls, tmp_path, text):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(CracklineError, match="choose a new"):
        train(QUICK, walls, tmp_path)


def test_init_does_not_silently_override_the_network(data, tmp_path, capsys):
    assert main(["train", str(data / "walls"), "-o", str(tmp_path), "--init", "default", "--network", "unet"])
    assert "omit --network" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["train", "reproduce"])
def test_missing_torch_names_the_extra(data, tmp_path, command):
    code = "import sys; sys.modules['torch'] = None; from crackline.cli import main; sys.exit(main())"
    arguments = [sys.executable, "-c", code, command, data / "walls", "-o", tmp_path]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.stderr == f"crackline: training {format_missing_extra('train')}\n"
