"""Context images: the distances between the top items of two lists, in black and white."""

import numpy as np

from rerank.kernels.graphs import Graph, Rows, check_fit, rows_of
from rerank.kernels.jit import Scratch, helper, kernel
from rerank.kernels.parts import Part, joined, room_for
from rerank.kernels.types import PADDING, Array, Ints, Items


@helper
def _far_pixels(closeness: Array, slots: Items, far: Array, counts: Array) -> None:
    """Threshold at the mean of the second row, in 8 bits, then smooth in place in reading order."""
    side = len(slots)
    mean, most = 0.0, 1e-30
    for v in range(1, side):
        distance = 1.0 - closeness[slots[v], 1]
        mean, most = mean + distance / (side - 1), max(most, distance)
    bar = np.float32(1 - (np.floor(255 * mean / most) + 1) * most / 255)
    for u in range(side):
        for v in range(side):
            far[u, v] = closeness[np.uint32(slots[v]), u] <= bar
    for u in range(1, side - 1):
        above, line, below = far[u - 1], far[u], far[u + 1]
        for v in range(side):
            counts[v] = above[v] + line[v] + below[v]
        left = line[0]
        for v in range(1, side - 1):
            rest = above[v - 1] + below[v - 1] + counts[v] + counts[v + 1]
            line[v] = left = np.int32(rest + left >= 4)


@kernel
def _vote(
    top: Items,
    graph: Rows,
    weights: Array,
    first: int,
    scratch_slot_of: Items,
    scratch_slots: Items,
    scratch_members: Items,
    scratch_tables: Array,
    scratch_far: Items,
    out_lengths: Ints,
    out_columns: Items,
    out_values: Array,
) -> int:
    starts, columns, values = graph
    slot_of, slots, members = scratch_slot_of, scratch_slots, scratch_members
    closeness, votes = scratch_tables[0], scratch_tables[1]
    side, k, written = top.shape[1], len(slots) - 1, 0
    for row in range(len(out_lengths)):
        own = top[first + row]
        # Number the items of the neighbours' lists from 1. Slot 0 takes all others.
        used = 1
        for a in range(k + 1):
            for v in range(side):
                item = PADDING if own[a] == PADDING else top[own[a], v]
                if item != PADDING and slot_of[item] == 0:
                    slot_of[item], members[used] = used, item
                    used += 1
                slots[a, v] = slot_of[item]
        for slot in range(used):
            for u in range(side):
                closeness[slot, u] = votes[slot, u] = 0
        for u in range(side):
            if own[u] != PADDING:
                for edge in range(np.uint64(starts[own[u]]), np.uint64(starts[own[u] + 1])):
                    closeness[np.uint32(slot_of[np.uint32(columns[edge])]), u] = values[edge]
        for u in range(side):
            closeness[0, u] = 0

        for a in range(1, k + 1):
            if own[a] == PADDING:
                break
            _far_pixels(closeness, slots[a], scratch_far[:side], scratch_far[side])
            for u in range(side):
                closeness[0, u] = 0
            for v in range(side):
                total, line = np.float32(0), votes[slots[a, v]]
                for u in range(side):
                    vote = np.float32((k + 1 - a) * (1 - scratch_far[u, v])) * weights[v, u]
                    line[u] += vote
                    scratch_tables[2, 0, u] += vote
                    total += vote
                line[0] += total / 4
                line[a] += total / 4
            for u in range(side):
                votes[slots[0, u], 0] += scratch_tables[2, 0, u] / 4
                votes[slots[0, u], a] += scratch_tables[2, 0, u] / 4
                scratch_tables[2, 0, u] = 0

        for u in range(side):
            before = written
            for slot in range(1, used):
                out_columns[written], out_values[written] = members[slot], votes[slot, u]
                written += votes[slot, u] > 0
            out_lengths[row, u] = written - before
        for slot in range(1, used):
            slot_of[members[slot]] = 0
    return written


def context_votes(top: Items, closeness: Graph, k: int) -> Graph:
    """The votes that each query's context images cast, with a row for each item of its top.

    Row q × side + u holds the votes for the items near `top[q, u]`. `closeness` is 1 − distance.
    """
    check_fit(top, closeness.shape)
    top, (count, side), rows = np.ascontiguousarray(top), top.shape, rows_of(closeness)
    k, places = min(k, side - 1), np.arange(1, side + 1)
    weights = (int(2**0.5 * side) / np.hypot(places[:, None], places)).astype(np.float32)
    slot_of, room = Scratch(count + 1, np.int32), (k + 1) * side + 1

    def vote(block: slice) -> Part:
        lengths = np.empty((block.stop - block.start, side), np.int64)
        _, columns, values = room_for(block, lengths.size * room)
        slots, members = np.empty((k + 1, side), np.int32), np.empty(room, np.int32)
        tables, far = np.zeros((3, room, side), np.float32), np.empty((side + 1, side), np.int32)
        scratches = slot_of.array, slots, members, tables, far
        written = _vote(top, rows, weights, block.start, *scratches, lengths, columns, values)
        return lengths, columns[:written], values[:written]

    return joined(vote, (count, side * room), 1 << 20, (count * side, count))
