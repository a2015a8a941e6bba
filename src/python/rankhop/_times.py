"""Dates and durations, as the counts and units that C takes."""

from datetime import date, datetime, timedelta, timezone
from typing import Any

import numpy as np

from ._arrays import Array, ArrayLike, to_array
from ._ffi import ffi, lib, text

UNIT_NAMES = {
    code: text(lib.rh_time_unit_name(code))
    for code in ffi.typeof("rh_time_unit").elements
    if code != lib.RH_UNIT_NONE
}
_UNITS = {name: code for code, name in UNIT_NAMES.items()}


def to_counts(values: ArrayLike) -> tuple[Array, int]:
    """Dates or durations as int64, and their rh_time_unit. Other values stay, with RH_UNIT_NONE."""
    array = to_times(values)
    if array.dtype.kind not in "Mm":
        return array, lib.RH_UNIT_NONE
    name, _ = np.datetime_data(array.dtype)
    if name == "generic" and not np.isnat(array).all():
        raise ValueError("a timedelta64 needs a unit, as in np.timedelta64(7, 'D')")
    unit = name if name in _UNITS else "ns"
    counts = array.astype(f"{array.dtype.kind}8[{unit}]", copy=False)
    again = counts.astype(array.dtype, copy=False)
    if name != "generic" and not np.array_equal(again.view(np.int64), array.view(np.int64)):
        raise ValueError(f"these times of {array.dtype} cannot be counted exactly in '{unit}'")
    return counts.view(np.int64), _UNITS[unit]


def to_times(values: ArrayLike) -> Array:
    """As to_array(), but Python's and pandas's dates and durations become NumPy's."""
    array = to_array(values)
    has_objects = array.dtype == object and array.size > 0
    if has_objects and all(isinstance(each, date | timedelta) for each in array.flat):
        return np.array([_to_numpy(each) for each in array.flat]).reshape(array.shape)
    return array


def _to_numpy(time: Any) -> Any:
    if time != time:
        return np.datetime64("NaT")
    if hasattr(time, "to_numpy"):
        return time.to_numpy()
    if isinstance(time, datetime) and time.tzinfo:
        time = time.astimezone(timezone.utc).replace(tzinfo=None)
    return np.timedelta64(time) if isinstance(time, timedelta) else np.datetime64(time)
