"""Names for the array types in use."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Complexes = NDArray[np.complex128]
# Python strings in an object array: a fixed-width array would pad every name to the longest.
Texts = NDArray[np.object_]
