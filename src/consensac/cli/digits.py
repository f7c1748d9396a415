"""A measured value with only the digits that its standard error supports."""

import math

_ERROR_DIGITS = 2  # as the Guide to the Expression of Uncertainty in Measurement advises
_MOST_DIGITS = 12  # of a value whose error is mere rounding: micrometres in map coordinates
_MOST_PLACES, _SMALLEST, _LARGEST = 7, 1e-4, 1e9  # that read better without an exponent


def with_error(value: float, error: float) -> tuple[str, str]:
    """Both, rounded to the same decimal place.

    >>> with_error(5403210.12348, 0.00271), with_error(1.23456e-7, 9.99e-10)
    (('5403210.1235', '0.0027'), ('1.235e-07', '1.0e-09'))
    """
    if not (math.isfinite(value) and abs(value) * 10.0 ** (1 - _MOST_DIGITS) < error < math.inf):
        return f"{value + 0.0:.{_MOST_DIGITS}g}", f"{error:.1g}"
    places = _ERROR_DIGITS - 1 - _exponent(f"{error:.{_ERROR_DIGITS - 1}e}")
    value, error = round(value, places) + 0.0, round(error, places)
    if (places <= _MOST_PLACES or abs(value) >= _SMALLEST) and max(abs(value), error) < _LARGEST:
        return f"{value:.{max(places, 0)}f}", f"{error:.{max(places, 0)}f}"
    return (
        f"{value:.{max(places + _exponent(f'{value:.15e}'), 0)}e}" if value else "0",
        f"{error:.{_ERROR_DIGITS - 1}e}",
    )


def _exponent(scientific: str) -> int:
    return int(scientific.partition("e")[2])
