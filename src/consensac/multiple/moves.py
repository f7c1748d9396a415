"""Ways to improve a labelling: add an instance, split one, or merge one away. Each is kept only if it pays."""

from collections.abc import Iterator, Sequence

import numpy as np

from consensac.engine.z_curve import positions
from consensac.multiple.labelling import Instance, Labelling
from consensac.multiple.proposals import QUICK, propose
from consensac.multiple.scene import Scene
from consensac.numerics.memory import Array

_PIECE = 250  # samples, for an instance that holds most of the rows searched
_PATIENCE = 4  # proposals in a row that may come to nothing
_MOST_SPLITS = 12  # in one pass: a curved surface would split for ever
_DENSE = 5000  # rows
_BROAD = 0.1  # a threshold this large, over the data's spread, may span a whole group of structures


def add_instances(scene: Scene, labelling: Labelling, thorough: bool, most: float, least: int) -> tuple[Labelling, str]:
    """Search the unexplained rows until they hold nothing significant. Also says why it stopped."""
    tried, failures = np.zeros(scene.problem.count, bool), 0
    while len(labelling.instances) < most:
        free = (labelling.labels == 0) & ~tried
        instance, usable, reason = propose(scene, free, QUICK)
        if instance is None and thorough and scene.budget > QUICK:
            instance, usable, reason = propose(scene, free, scene.budget)
        if instance and (usual := _usual_threshold(scene, labelling, instance)):
            instance, usable, reason = propose(scene, free, QUICK, usual)
            usable = usable and instance is not None and not _usual_threshold(scene, labelling, instance)
        if instance is None:
            return labelling, reason
        if np.count_nonzero(free[instance.inliers]) * scene.thinning < least:
            return labelling, f"the next has fewer than {least} inliers"
        tried[instance.inliers], failures = True, failures + 1
        if usable and (scene.matched or not _engulfs(instance, labelling)):
            grown = _exchanged(scene, labelling, [], [instance])
            price = _price(scene, np.count_nonzero(grown.labels == len(grown.instances)))
            if not labelling.instances or _profit(grown, labelling, price) > 0:
                labelling, failures = grown, 0
        if scene.late:
            return labelling, "the time limit was reached"
        if failures == _PATIENCE:
            return labelling, "what is left lies beside the instances found, or has no shape of its own"
    return labelling, f"max_instances is {most}"


def _engulfs(instance: Instance, labelling: Labelling) -> bool:
    """A few strays on both sides of a known instance make a band that holds it again."""
    return any(np.median(instance.squares[other.inliers]) <= instance.threshold**2 for other in labelling.instances)


def _usual_threshold(scene: Scene, labelling: Labelling, instance: Instance) -> float | None:
    """That of the others, if this one's is so broad that it is just a slab around whatever they left."""
    usual = max((other.threshold for other in labelling.instances), default=np.inf)
    return usual if instance.threshold > max(5 * usual, 2 * _BROAD * scene.problem.dataset.spread) else None


def split_instances(scene: Scene, labelling: Labelling) -> Labelling:
    """One loose model can cover two structures, and then has more rows than either."""
    index = splits = 0
    while index < len(labelling.instances) and splits < _MOST_SPLITS and not scene.late:
        instance = labelling.instances[index]
        own = labelling.rows_of(instance)
        price = 0.4 * _price(scene, np.count_nonzero(own))
        options = [
            _exchanged(scene, labelling, [instance], pieces)
            for pieces in _partitions(scene, instance, own)
            if len(pieces) > 1 and _saving([instance], pieces, own) > 0.7 * price
        ]
        profits = [_profit(option, labelling, price) for option in options]
        if options and max(profits) > 0:
            labelling, splits = options[np.argmax(profits)], splits + 1
        else:
            index += 1
    return labelling


def merge_instances(scene: Scene, labelling: Labelling) -> Labelling:
    """Drop each instance whose rows the others explain nearly as well, or join it with the nearest."""
    index = len(labelling.instances) - 1
    while index >= 0 and len(labelling.instances) > 1:
        instance = labelling.instances[index]
        own, others = labelling.rows_of(instance), [other for other in labelling.instances if other is not instance]
        rows = np.count_nonzero(own)
        # More than labels and parameters could make up for.
        hopeless = -(_price(scene, rows) + 2 * rows + 10 * scene.model.freedom)
        options = []
        if rows < 100 or _saving([instance], others, own) > hopeless:
            options.append(_exchanged(scene, labelling, [instance], []))
        if rows and not scene.late:
            probes = np.flatnonzero(own)[:64]
            pair = [instance, min(others, key=lambda other: np.sort(other.squares[probes])[len(probes) // 2])]
            both = own | labelling.rows_of(pair[1])
            if (joint := scene.piece(both, _PIECE)) and (rows < 100 or _saving(pair, [joint], both) > hopeless):
                options.append(_exchanged(scene, labelling, pair, [joint]))
        profits = [_profit(labelling, option, _price(scene, _displaced(labelling, option))) for option in options]
        if options and min(profits) < 0:
            labelling = options[np.argmin(profits)]
        index = min(index, len(labelling.instances)) - 1
    return labelling


def _displaced(before: Labelling, after: Labelling) -> int:
    """The rows whose instance is gone. Each that is left stands in for the one that gave it the most rows."""
    heirs = (before.labels[after.rows_of(instance)] for instance in after.instances)
    return int(np.count_nonzero(before.labels) - sum(np.bincount(old, minlength=2)[1:].max() for old in heirs))


def _partitions(scene: Scene, instance: Instance, own: Array) -> Iterator[list[Instance]]:
    """Instances for the rows of one: for either side of a gap, for a tight core and the rest, and for eighths."""
    if np.count_nonzero(own) <= 2 * scene.model.sample_size:
        return
    cells = _halves(scene, own)
    yield _completed(scene, instance, own, [piece for cell in cells if (piece := scene.piece(cell, _PIECE))])
    tight = 0.8 * instance.scale
    core = scene.piece(own, 2 * _PIECE, tight, leap=np.inf)  # it may well be narrower than its noise
    if core and (rest := scene.piece(own & (core.squares > (3 * tight) ** 2), _PIECE)):
        yield _completed(scene, instance, own, [core, rest])
    if scene.threshold is None and instance.threshold > _BROAD * scene.problem.dataset.spread:
        yield _local_pieces(scene, instance, cells)


def _completed(scene: Scene, instance: Instance, own: Array, pieces: list[Instance]) -> list[Instance]:
    """A broad instance may hold more than two. Add pieces as tight as these, for the rows that they leave."""
    while 0 < len(pieces) < _MOST_SPLITS and not scene.late:
        widest = max(piece.threshold for piece in pieces)
        left = own & np.all([piece.squares > piece.threshold**2 for piece in pieces], axis=0)
        if widest > 0.5 * instance.threshold or np.count_nonzero(left) < 0.12 * np.count_nonzero(own):
            break
        if not (piece := scene.piece(left, _PIECE, pieces[0].threshold)):
            break
        pieces.append(piece)
    return pieces


def _local_pieces(scene: Scene, instance: Instance, cells: Sequence[Array]) -> list[Instance]:
    """The distinct, much tighter instances in the quarters of these cells."""
    pieces: list[Instance] = []
    for cell in (quarter for whole in cells for half in _halves(scene, whole) for quarter in _halves(scene, half)):
        piece = scene.piece(cell, _PIECE)
        known = any(np.mean(other.squares[cell] <= other.threshold**2) > 0.5 for other in pieces) if piece else True
        if piece and not known and piece.threshold < 0.5 * instance.threshold:
            pieces.append(piece)
    return pieces


def _halves(scene: Scene, mask: Array) -> tuple[Array, Array]:
    side = mask.copy()
    if mask.any():
        side[mask] = _two_means(positions(scene.problem)[:, mask])
    return side, mask & ~side


def _two_means(points: Array) -> Array:
    """Which of two clusters each point of a `[column, row]` table is in."""
    points = points - points.mean(axis=1, keepdims=True)
    side = np.linalg.eigh(points @ points.T)[1][:, -1] @ points > 0
    for _ in range(5):
        if not 0 < (count := np.count_nonzero(side)) < len(side):
            break
        one, other = points @ side / count, points @ ~side / (len(side) - count)
        side = (one - other) @ points > (one @ one - other @ other) / 2
    return side


def _exchanged(scene: Scene, before: Labelling, removed: Sequence[Instance], added: Sequence[Instance]) -> Labelling:
    """Refit and reassign in turn after a change, so that no instance keeps rows only because it came first."""
    fitted_to = {instance: before.rows_of(instance) for instance in before.instances if instance not in removed}
    labelling = before.with_instances([*fitted_to, *added])
    for _ in range(3):
        instances, free = [], labelling.labels == 0
        for instance in labelling.instances:
            own = labelling.rows_of(instance)
            if instance in fitted_to and np.count_nonzero(own != fitted_to[instance]) <= 0.03 * np.count_nonzero(own):
                instances.append(instance)
            elif refitted := scene.refitted(instance, own, free):
                instances.append(refitted)
                fitted_to[refitted] = own
        if instances == labelling.instances:
            break
        labelling = labelling.with_instances(instances)
    return labelling


def _saving(old: Sequence[Instance], new: Sequence[Instance], mask: Array) -> float:
    """A quick look at what these rows' residuals would cost less."""
    rows = np.flatnonzero(mask)
    before, after = (np.min([instance.costs[rows] for instance in group], axis=0) for group in (old, new))
    return float(np.maximum(before - after, -10).sum())


def _price(scene: Scene, rows: int | np.integer) -> float:
    """What an instance of so many rows must save. No real surface is exact, and dense rows share its flaws."""
    density = scene.problem.count**2 / (scene.problem.count**2 + _DENSE**2)
    return scene.model.residual_dimension * int(rows) * (0.3 + 1.5 * density)


def _profit(richer: Labelling, poorer: Labelling, price: float) -> float:
    extra = len(richer.instances) - len(poorer.instances)
    return poorer.cost - richer.cost - price * min(max(extra, 0.2), 2)
