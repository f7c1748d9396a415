"""Records, routines and slots: what compiled code and Python see of one another."""

from __future__ import annotations

import gc
import threading

import numpy as np
import pytest

from consensac.numerics.arena import Arena, copy, empty, first, new
from consensac.numerics.order import count_within, smallest
from consensac.numerics.records import record, slot
from consensac.numerics.routines import in_python, routine
from consensac.numerics.words import Floats, Record


@record
class Node(Record):
    value: float
    numbers: Floats
    next: Node | None

    @routine
    def add(self, step: float = 2.0) -> None:
        self.value += step

    @slot
    def some(self, count: int) -> Floats: ...


@routine
def chain(arena: Arena, numbers: Floats, length: int) -> Node | None:
    if length == 0:
        return None
    node = new(arena, Node, length, copy(arena, numbers), chain(arena, numbers, length - 1))
    node.add()
    return node


@routine
def total_of_some(node: Node, count: int) -> tuple[float, int]:
    some, total = node.some(count), 0.0
    for number in some:
        total += number
    return total, len(some)


@routine
def leading(node: Node, count: int) -> Floats:
    return first(node.numbers, count)


@in_python
def multiples(node: Node, count: int) -> Floats:
    if count < 0:
        raise KeyboardInterrupt(count)
    return node.numbers * count


@routine
def reserve(arena: Arena, count: int) -> Floats:
    return empty(arena, np.float64, count)


def test_both_languages_see_the_same_fields():
    node = chain(Arena(), np.arange(3.0), 2)
    assert (node.value, node.next.value, node.next.next) == (4, 3, None)
    node.value = 10
    node.add(step=1)
    assert node.value == 11 and node.numbers.tolist() == [0, 1, 2]


def test_a_slot_is_empty_compiled_or_in_python():
    node, totals = chain(Arena(), np.arange(3.0), 1), []
    for filling in None, leading, multiples:
        node.some = filling
        totals.append(total_of_some(node, 2))
    assert totals == [(0, 0), (1, 2), (6, 3)]
    with pytest.raises(TypeError, match="must have the signature"):
        node.some = total_of_some


def test_an_exception_crosses_compiled_code_in_any_thread():
    node, caught = chain(Arena(), np.arange(3.0), 1), []
    node.some = multiples

    def call():
        with pytest.raises(KeyboardInterrupt) as raised:
            total_of_some(node, -7)
        caught.append(raised.value.args)

    call()
    (thread := threading.Thread(target=call)).start()
    thread.join()
    assert caught == [(-7,), (-7,)]


def test_an_array_keeps_its_arena():
    numbers = chain(Arena(), np.arange(50_000.0), 3).next.numbers[10:]
    gc.collect()
    others = [chain(Arena(), np.zeros(50_000), 3) for _ in range(5)]
    assert np.array_equal(numbers, np.arange(10, 50_000)) and not others[0].numbers.any()


def test_too_much_memory_is_an_error():
    with pytest.raises(MemoryError):
        reserve(Arena(), 2**58)


def test_a_wrong_array_is_refused():
    for numbers in np.arange(3), np.arange(6.0)[::2]:
        with pytest.raises(TypeError):
            chain(Arena(), numbers, 1)


def test_order_statistics_agree_with_sorting():
    squares = np.append(np.random.default_rng(0).lognormal(0, 9, 200), [0, 0, np.inf]).astype(np.float32)
    assert [smallest(squares, rank) for rank in range(1, 204)] == np.sort(squares).tolist()
    assert count_within(squares, 1.0) == (squares <= 1).sum()
