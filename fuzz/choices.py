"""A fuzzer's bytes as a series of choices, so that mutating them changes a file's structure."""

import numpy as np

WHOLE = [0, 1, 2, 3, 4, 5, -1, -2, 6, 100, 2**31 - 2, 2**31 - 1, 2**31, 2**32, 2**40, -(2**31)]
REAL = [0.0, 1.0, 0.5, -1.0, 2.0, 1e-300, 1e300, -1e300, np.inf, -np.inf, np.nan, 3e38]
WORDS = ["a", "b", "c", "0", "1", "007", "", " ", "é x", "猫", "=1+1", "#", "a,b", '"', "a\nb"]
DTYPES = ["i4", "i8", "f8", "f4", "f2", "u1", "u8", "i1", ">i4", ">f8", "?", "U3", "S3", "c8", "O"]


class Choices:
    """Once the bytes run out, every choice is the first, which is the sound one."""

    def __init__(self, data):
        self._bytes = iter(data)

    def below(self, count):
        return next(self._bytes, 0) % count

    def one(self, options):
        return options[self.below(len(options))]

    def rarely(self):
        return self.below(8) == 7

    def rest(self):
        return bytes(self._bytes)

    def spoiled(self, sound):
        """An array with another value here and there, or another shape, type or layout."""
        array = np.array(sound)
        for _ in range(self.one([0, 0, 0, 1, 1, 2, 3])):
            try:
                with np.errstate(all="ignore"):
                    array = self._spoil(array)
            except (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError):
                break
        return array

    def _spoil(self, array):
        match self.below(8):
            case 0 | 1:
                array = array.copy()
                array.flat[self.below(array.size)] = self.one(self.one([WHOLE, REAL]))
                return array
            case 2:
                return array.real.astype(self.one(DTYPES))
            case 3:
                return array[: self.below(4)]
            case 4:
                return array[..., : self.below(4)]
            case 5:
                return self.one([array.T, array[None], array.reshape(-1), np.asfortranarray(array)])
            case 6:
                return np.flip(array, self.below(2))
        return np.array(self.one(self.one([WHOLE, REAL, WORDS])))

    def damaged(self, data):
        """Bytes with a few changed, or cut short."""
        data = bytearray(data)
        for _ in range(self.one([0, 0, 0, 1, 2, 4])):
            at = (self.below(256) << 8 | self.below(256)) % len(data)
            data[at] = self.below(256)
        return bytes(data[: self.below(256) * len(data) // 256] if self.rarely() else data)
