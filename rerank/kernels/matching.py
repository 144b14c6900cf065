"""The cheapest one-to-one matching, by auction (Bertsekas and Castañon, 1992).

Every row and column has a price, and a pair may form if its cost and both prices add up to no more
than a `prize`. Rows bid for columns, and columns that are left over then bid for rows. Bids
overshoot by a step, which shrinks from one auction to the next.
"""

import numpy as np

from rerank.kernels.graphs import Graph, Rows, rows_of
from rerank.kernels.jit import helper, kernel
from rerank.kernels.types import PADDING, Ints

_SHRINK = 8


@helper
def _offer(costs: Rows, bidder: int, prices: Ints, prize: int) -> tuple[int, int, int, int]:
    """A bidder's best partner, its cost, and the best and second best of cost plus price."""
    starts, partners, values = costs
    partner, cost, best, second = 0, 0, prize, prize
    for edge in range(np.uint64(starts[bidder]), np.uint64(starts[bidder + 1])):
        total = int(values[edge]) + prices[np.uint32(partners[edge])]
        if total < best:
            partner, cost, best, second = partners[edge], int(values[edge]), total, best
        elif total < second:
            second = total
    return partner, cost, best, second


@kernel
def _best_totals(costs: Rows, prices: Ints, prize: int, out: Ints) -> None:
    for bidder in range(len(out)):
        out[bidder] = _offer(costs, bidder, prices, prize)[2]


@kernel
def _bid(
    costs: Rows, prize: int, step: int, out_waiting: Ints, out_own: Ints, out_other: Ints
) -> int:
    """Let those who wait bid in turn, for some rounds. Returns how many are left waiting.

    Each side has a row of prices and a row of partners.
    """
    prices, count = out_other[0], len(out_waiting)
    for _ in range(1 + 10_000 // count):  # Ctrl-C gets in between calls
        bidders, count = out_waiting[:count], 0
        for bidder in bidders:
            partner, cost, best, second = _offer(costs, bidder, prices, prize)
            out_own[0, bidder] = max(0, prize - second - step)
            if best + step < prize:
                prices[partner] = prize - cost - out_own[0, bidder]
                loser = out_other[1, partner]
                out_own[1, bidder], out_other[1, partner] = partner, bidder
                if loser != PADDING:
                    out_own[1, loser], out_waiting[count] = PADDING, loser
                    count += out_own[0, loser] > 0
    return count


def cheapest_matching(costs: Graph) -> Ints:
    """For each row, a column that no other row gets, or -1. Costs are whole numbers above 0.

    As many rows as possible get one, and no exchange among k rows would save more than k.
    """
    (count, width), edges = costs.shape, rows_of(costs)
    if not 0 < edges[2].min(initial=1) <= (dearest := edges[2].max(initial=1)) < 2**31:
        raise ValueError("expected costs between 0 and 2³¹")
    prize = (int(dearest) + 1) * (count + 1)  # one more pair outweighs all costs
    row_prices, row_partners = rows = np.repeat([[0], [PADDING]], count, axis=1)
    column_prices, column_partners = columns = np.repeat([[0], [PADDING]], width, axis=1)
    back, totals = rows_of(costs.T), np.empty(count, np.int64)
    step, fine = prize, max(1, int(dearest) // _SHRINK)
    while step > 1:
        step = max(1, step // _SHRINK)
        if step > fine and row_partners.min(initial=0) != PADDING:
            step = fine  # larger steps only settle who is left over, and no one is
            rows[:] = columns[:] = [[0], [PADDING]]
        _best_totals(edges, column_prices, prize, totals)
        waiting = np.flatnonzero(prize - totals - step > row_prices)
        freed = row_partners[waiting]
        freed = freed[freed != PADDING]
        row_partners[waiting], column_partners[freed] = PADDING, PADDING
        while len(waiting):
            waiting = waiting[: _bid(edges, prize, step, waiting, rows, columns)]
        # In their old owners' order, so that ties do not hang on column numbers.
        waiting = freed[(column_partners[freed] == PADDING) & (column_prices[freed] > 0)]
        while len(waiting):
            waiting = waiting[: _bid(back, prize, step, waiting, columns, rows)]
    return np.asarray(row_partners)
