"""What it takes to write a compiled model of your own."""

from consensac.engine.dataset import Dataset, Frame, Nature, Side
from consensac.engine.formulas import Formulas
from consensac.engine.model import Model, Pitfalls, Submodel
from consensac.numerics.kernel import callback, inline

__all__ = ["Dataset", "Formulas", "Frame", "Model", "Nature", "Pitfalls", "Side", "Submodel", "callback", "inline"]
