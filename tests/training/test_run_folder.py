import pytest

import meleye
from meleye.training.run_folder import KeepBest, claim
from meleye.training.stages import EpochLog, read_log


def test_a_folder_is_one_runs_alone(tmp_path):
    with claim(tmp_path, {"epochs": 2}), pytest.raises(meleye.InputError, match="Another process"):
        claim(tmp_path, {"epochs": 2}).__enter__()
    with pytest.raises(meleye.InputError, match="epochs was 2, not 3"):
        claim(tmp_path, {"epochs": 3}).__enter__()


@pytest.mark.parametrize(("name", "text"), [("notes.txt", ""), ("settings.json", "[1]"), ("settings.json", "{")])
def test_a_folder_of_other_files_is_left_as_it_is(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(meleye.InputError, match="holds other files"):
        claim(tmp_path, {"epochs": 2}).__enter__()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, text)]


def test_the_best_model_outlasts_a_restart_and_a_failed_save(tiny, tmp_path, monkeypatch):
    model, path = tiny(), tmp_path / "model.keras"

    def end_epoch(epoch, quality):
        keeper = KeepBest(path)  # as after a restart
        keeper.set_model(model)
        model.weights[1].assign([epoch] * 8)
        keeper.on_epoch_end(epoch - 1, {"val_quality": quality})

    def save_half(partial):
        partial.write_bytes(b"PK")
        raise OSError("No space left on device")

    for epoch, quality in enumerate([10, 30, 20], 1):
        end_epoch(epoch, quality)
    monkeypatch.setattr(model, "save", save_half)
    with pytest.raises(OSError, match="No space"):
        end_epoch(4, 40)
    assert KeepBest(path).best == (2, 30)
    assert meleye.load_model(path).get_weights()[1].tolist() == [2] * 8
    assert list(tmp_path.iterdir()) == [path]


def test_an_epoch_that_runs_twice_has_one_row(tmp_path):
    log = EpochLog(tmp_path / "log.csv")
    for epoch, logs in [(-1, {"val_found": 5}), (0, {"loss": 3}), (1, {"loss": 2}), (1, {"loss": 1})]:
        log.on_epoch_end(epoch, logs)
    assert read_log(log.path) == [{"epoch": 0, "val_found": 5}, {"epoch": 1, "loss": 3}, {"epoch": 2, "loss": 1}]
