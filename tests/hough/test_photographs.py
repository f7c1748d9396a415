import json

import numpy as np
import pytest

from consensac import hough

cv2 = pytest.importorskip("cv2")
find_edges = pytest.importorskip("consensac.vision.edges").find_edges

DISCS = [(18, 60, 200), (30, 90, 80), (55, 260, 150)]


def photographed(image, rng):
    blurred = cv2.GaussianBlur(image, (0, 0), 1)
    return (blurred + rng.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8)


def discs(rng, scale=1):
    image = np.full((300 * scale, 400 * scale, 3), 128, np.uint8)
    # The first is as bright as the ground, and differs only in colour.
    for (radius, x, y), colour in zip(DISCS, [(200, 92, 128), (30, 30, 30), (250, 250, 200)], strict=True):
        cv2.circle(image, (x * scale, y * scale), radius * scale, colour, -1)
    cv2.rectangle(image, (130 * scale, 220 * scale), (180 * scale, 270 * scale), (0, 0, 0), -1)
    return photographed(image, rng)


@pytest.fixture
def run(run):
    return lambda line, status=0: run(f"hough {line}", status).output


@pytest.mark.parametrize("scale", [1, 4])
def test_discs_are_found_in_the_full_images_coordinates(rng, scale):
    found = hough.circles(find_edges(discs(rng, scale)))
    assert np.allclose(sorted((c.radius, *c.center) for c in found), np.multiply(DISCS, scale), atol=0.6)


@pytest.mark.parametrize("thickness", [1, 2, 3])
def test_a_drawn_stroke_is_one_shape(rng, thickness):
    image = np.full((300, 400), 240, np.uint8)
    cv2.line(image, (20, 30), (380, 110), 0, thickness, cv2.LINE_AA)
    cv2.circle(image, (200, 200), 60, 0, thickness, cv2.LINE_AA)
    edges = find_edges(photographed(image, rng))
    (line,), (circle,) = hough.lines(edges), hough.circles(edges)
    assert np.allclose(sorted(line.ends.tolist()), [(20, 30), (380, 110)], atol=[4, 1.2])
    assert np.allclose((*circle.center, circle.radius), (200, 200, 60), atol=0.5)


@pytest.mark.parametrize("blur", [0.1, 1.5, 4])
def test_noise_holds_nothing(rng, blur):
    noise = cv2.GaussianBlur(rng.normal(size=(300, 400)), (0, 0), blur)
    edges = find_edges((128 + 40 * noise / noise.std()).clip(0, 255).astype(np.uint8))
    assert not hough.lines(edges)
    assert not hough.circles(edges)


def test_the_twelve_whole_sweets(data):
    found = hough.circles(find_edges(data / "photos/smarties.png"))
    assert len(found) == 12
    assert all(25 < circle.radius < 29 for circle in found)


def test_every_rule_of_the_sudoku(data):
    found = hough.lines(find_edges(data / "photos/sudoku.png"))
    # Where each line crosses the middle row, or the middle column, of the puzzle.
    x = [(n.distance - 280 * np.sin(n.angle)) / np.cos(n.angle) for n in found if abs(np.cos(n.angle)) > 0.9]
    y = [(n.distance - 280 * np.cos(n.angle)) / np.sin(n.angle) for n in found if np.sin(n.angle) > 0.9]
    for crossings, first, last in (x, 45, 510), (y, 72, 525):
        gaps = np.diff(sorted(place for place in crossings if first < place < last))
        assert len(gaps) == 9
        assert gaps.min() > 38


def test_the_commands(run, rng, tmp_path):
    cv2.imwrite("discs.png", discs(rng))
    record = json.loads(run("circles discs.png --json --plot circles.png"))
    assert [round(circle["radius"]) for circle in record["circles"]] == [55, 30, 18]
    assert run("circles discs.png --min-radius 25 --max-radius 40").startswith("1 circle among")
    assert run("circles discs.png --radius 18").startswith("1 circle among")
    assert run("circles discs.png --max 2").startswith("2 circles among")
    cv2.imwrite("bar.png", np.tile(np.repeat(np.uint8([0, 200, 0]), 60), (150, 1)))
    record = json.loads(run("lines bar.png --json --plot lines.png"))
    assert np.allclose(sorted(line["distance"] for line in record["lines"]), [59.5, 119.5], atol=0.51)
    assert all(cv2.imread(name).std() > 10 for name in ("circles.png", "lines.png"))


def test_the_commands_without_a_result(run):
    cv2.imwrite("blank.png", np.zeros((40, 40), np.uint8))
    assert run("lines blank.png --plot lines.png", 1).startswith("no lines")
    assert json.loads(run("circles blank.png --json --plot circles.png", 1))["circles"] == []
    assert "over the input" in run("circles blank.png --plot blank.png", 2)
    assert "not both" in run("circles blank.png --radius 9 --max-radius 20", 2)
    assert "missing.png" in run("lines missing.png", 2)


def test_a_drawn_line_is_found_at_any_angle_and_a_row_of_slanted_dashes_is_not():
    for angle in np.radians(np.arange(0, 90, 3.7)):
        image = np.full((300, 300), 240, np.uint8)
        reach = np.rint(130 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        cv2.line(image, (150 - reach).tolist(), (150 + reach).tolist(), 0, 1)
        assert len(hough.lines(find_edges(image))) == 1
    image = np.full((300, 900), 240, np.uint8)
    for x in range(20, 850, 80):
        cv2.line(image, (x, 148), (x + 45, 152), 0, 1, cv2.LINE_AA)
    assert not hough.lines(find_edges(image))


def test_the_rough_gradients_of_an_unsmoothed_image_are_good_enough():
    y, x = np.mgrid[-100:100, -100:100]
    for angle in np.radians(np.arange(0, 90, 4.3)):
        image = np.uint8(200) * (x * np.cos(angle) + y * np.sin(angle) > 0.3)
        (line,) = hough.lines(cv2.Canny(image, 50, 100), gradients=cv2.spatialGradient(image))
        assert abs(np.sin(line.angle - angle)) < 0.01
    image = np.uint8(200) * (np.hypot(x, y) < 60)
    assert len(hough.circles(cv2.Canny(image, 50, 100), gradients=cv2.spatialGradient(image))) == 1
