import json

import numpy as np
import pytest
from photo_scenes import photographed, place, texture

from consensac.errors import InputError
from consensac.io.images import read_image, write_image
from consensac.vision import ObjectIndex, recognize

OBJECTS = {f"cover {seed}": texture(seed, (200, 150)) for seed in range(8)}
BACKGROUND = texture(50, (640, 420))
PLACED = [
    ("cover 1", [[20, 30], [190, 20], [200, 160], [30, 140]]),
    ("cover 1", [[400, 20], [400, 180], [280, 180], [280, 20]]),
    ("cover 1", [[400, 182], [400, 342], [280, 342], [280, 182]]),
    ("cover 4", [[230, 380], [60, 400], [50, 250], [220, 270]]),
    ("cover 6", [[480, 220], [680, 240], [670, 390], [470, 380]]),
]


@pytest.fixture(scope="module")
def index():
    return ObjectIndex.build(OBJECTS)


@pytest.fixture(scope="module")
def scene():
    image = BACKGROUND
    for name, outline in PLACED:
        image = place(image, OBJECTS[name], outline)
    image[330:, 40:130] = 90  # Hides a corner of cover 4.
    return photographed(image, 0, gain=0.7)


def test_every_copy_is_found_once_and_outlined(index, scene):
    detections = recognize(scene, index)
    assert len(detections) == len(PLACED)
    for name, outline in PLACED:
        assert min(np.abs(found.outline - outline).max() for found in detections if found.name == name) < 1


def test_nothing_is_found_where_there_is_nothing(index):
    for image in (BACKGROUND, OBJECTS["cover 1"][:, ::-1], np.zeros((100, 100))):
        assert recognize(image, index) == []


def test_of_two_objects_that_look_alike_only_the_right_one_is_reported(scene):
    edition = OBJECTS["cover 1"].copy()
    edition[:, :70] = OBJECTS["cover 2"][:, :70]
    names = [found.name for found in recognize(scene, {"other edition": edition, "cover 1": OBJECTS["cover 1"]})]
    assert names == ["cover 1"] * 3


def test_a_shared_logo_is_not_the_object(index):
    image = BACKGROUND.copy()
    image[100:160, 100:160] = OBJECTS["cover 3"][40:100, 60:120]
    assert recognize(image, index) == []


def test_a_saved_index_gives_the_same_answer(index, scene, tmp_path):
    index.save(tmp_path / "covers.index")
    for fresh, loaded in zip(recognize(scene, index), recognize(scene, tmp_path / "covers.index"), strict=True):
        assert fresh.name == loaded.name and np.array_equal(fresh.outline, loaded.outline)


def test_files_that_are_no_index_are_refused(index, tmp_path):
    path = tmp_path / "index.npz"
    index.save(path)
    for content in (path.read_bytes()[:5000], b"", b"words"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not an object index"):
            ObjectIndex.load(path)
    np.savez(path, format_version=1, names=np.array([{}], object))
    with pytest.raises(InputError, match="not an object index"):
        ObjectIndex.load(path)
    np.savez(path, format_version=99)
    with pytest.raises(InputError, match="version 99"):
        ObjectIndex.load(path)


def test_command(scene, tmp_path, command):
    (folder := tmp_path / "objects").mkdir()
    assert "no images" in command("recognize", "--objects", folder, "--save-index", tmp_path / "index")[1]
    write_image(folder / "$5 café $x^.png", OBJECTS["cover 4"])
    write_image(folder / "blank.png", np.zeros((40, 40), np.uint8))
    write_image(present := tmp_path / "present.png", scene)
    write_image(absent := tmp_path / "absent.png", BACKGROUND)
    status, text = command("recognize", "--objects", folder, "--save-index", saved := tmp_path / "index")
    assert status == 0 and "blank.png has too little texture" in text
    status, text = command("recognize", present, "--objects", saved, "--json", "--plot", tmp_path / "plot.png")
    assert [found["name"] for found in json.loads(text.splitlines()[0])["detections"]] == ["$5 café $x^.png"]
    assert status == 0 and read_image(tmp_path / "plot.png").std() > 10
    status, text = command("recognize", absent, "--objects", folder)
    assert status == 1 and text.startswith("nothing found")


def test_the_box_among_twenty_other_objects(data):
    others = sorted(data.glob("horizon/york*/*.jpg"))
    objects = {path.name: path for path in [data / "photos/box.png", *others[:20]]}
    index = ObjectIndex.build(objects)
    (found,) = recognize(data / "photos/box_in_scene.png", index)
    assert found.name == "box.png"
    assert np.abs(found.outline - [[118, 160], [285, 175], [268, 298], [90, 272]]).max() < 4
    assert not any(recognize(path, index) for path in others[-4:])
