"""The cheapest one-to-one matching, by auction (Bertsekas and Castañon, 1992).

Every row and column has a price, and a pair may form if its cost and both prices add up to no more
than a `prize`. Rows bid for columns, and columns that are left over then bid for rows. Bids
overshoot by a step, which shrinks from one auction to the next.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from rerank.kernels.blocks import map_blocks
from rerank.kernels.graphs import KERNEL_CELLS, Graph, Rows, rows_of
from rerank.kernels.jit import helper, kernel
from rerank.kernels.types import PADDING, Ints

_CROWD = 1024  # fewer bidders are not worth a second thread
_SHRINK = 8
_LAPSED = 0, 0, 0, -1  # an offer that no price satisfies


@helper
def _consider(costs: Rows, bidder: int, prices: Ints, prize: int, offers: Ints) -> None:
    """Note a bidder's best partner, its cost, and the best and second best of cost plus price."""
    starts, partners, values = costs
    partner, cost, best, second = 0, 0, prize, prize
    for edge in range(np.uint64(starts[bidder]), np.uint64(starts[bidder + 1])):
        total = int(values[edge]) + prices[np.uint32(partners[edge])]
        if total < best:
            partner, cost, best, second = partners[edge], int(values[edge]), total, best
        elif total < second:
            second = total
    offers[bidder] = partner, cost, best, second


@kernel
def _consider_all(costs: Rows, bidders: Ints, prices: Ints, prize: int, out: Ints) -> None:
    for bidder in bidders:
        _consider(costs, bidder, prices, prize, out)


@kernel
def _bid(
    costs: Rows,
    prize: int,
    step: int,
    rounds: int,
    scratch: Ints,
    out_waiting: Ints,
    out_own: Ints,
    out_other: Ints,
) -> int:
    """Let those who wait bid in turn. Returns how many were outbid in the last round."""
    offers, prices, count = scratch, out_other[0], len(out_waiting)
    for _ in range(rounds):
        bidders, count = out_waiting[:count], 0
        for bidder in bidders:
            # Prices only rise, so an offer holds until its partner is dearer than the second best.
            if offers[bidder, 1] + prices[offers[bidder, 0]] > offers[bidder, 3]:
                _consider(costs, bidder, prices, prize, offers)
            partner, cost, best, second = offers[bidder]
            out_own[0, bidder] = max(0, prize - second - step)
            if best + step < prize:
                prices[partner] = prize - cost - out_own[0, bidder]
                loser = out_other[1, partner]
                out_own[1, bidder], out_other[1, partner] = partner, bidder
                if loser != PADDING:
                    out_own[1, loser], out_waiting[count] = PADDING, loser
                    offers[loser] = _LAPSED
                    count += out_own[0, loser] > 0
    return count


class _Side:
    """The rows or the columns. Whoever has a price but no partner has to bid."""

    def __init__(self, count: int, costs: Callable[[], Rows], prize: int) -> None:
        self.costs, self.prize = cache(costs), prize
        self.prices, self.partners = self.state = np.empty((2, count), np.int64)
        self.offers = np.empty((count, 4), np.int64)
        self.reset()

    def reset(self) -> None:
        self.prices[:], self.partners[:] = 0, PADDING

    def consider(self, bidders: Ints, other: "_Side") -> None:
        costs = self.costs()
        map_blocks(
            lambda b: _consider_all(costs, bidders[b], other.prices, self.prize, self.offers),
            (len(bidders), len(costs[1]) // max(1, len(self.prices))),
            2 * KERNEL_CELLS if len(bidders) > 8 * _CROWD else KERNEL_CELLS // 2,
        )

    def bid(self, waiting: Ints, other: "_Side", step: int) -> None:
        """Bid, from fresh offers, until no one waits."""
        while len(waiting):
            rounds = 1 if len(waiting) > _CROWD else 256  # Ctrl-C gets in between
            how = self.costs(), self.prize, step, rounds, self.offers
            waiting = waiting[: _bid(*how, waiting, self.state, other.state)]
            self.consider(waiting, other)


def cheapest_matching(costs: Graph) -> Ints:
    """For each row, a column that no other row gets, or -1. Costs are whole numbers above 0.

    As many rows as possible get one, and no exchange among k rows would save more than k.
    """
    (count, width), edges = costs.shape, rows_of(costs)
    if not 0 < edges[2].min(initial=1) <= (dearest := edges[2].max(initial=1)) < 2**31:
        raise ValueError("expected costs between 0 and 2³¹")
    prize = (int(dearest) + 1) * (count + 1)  # one more pair outweighs all costs
    rows = _Side(count, lambda: edges, prize)
    columns = _Side(width, lambda: rows_of(costs.T), prize)
    step, fine = prize, max(1, int(dearest) // _SHRINK)
    while step > 1:
        step = max(1, step // _SHRINK)
        if step > fine and rows.partners.min(initial=0) != PADDING:
            step = fine  # larger steps only settle who is left over, and no one is
            rows.reset()
            columns.reset()
        rows.consider(np.arange(count), columns)
        worth = prize - rows.offers[:, 2]
        unhappy = np.flatnonzero(worth - step > rows.prices)
        freed = rows.partners[unhappy]
        freed = freed[freed != PADDING]
        rows.partners[unhappy], columns.partners[freed] = PADDING, PADDING
        rows.bid(unhappy, columns, step)
        # In their old owners' order, so that ties do not hang on column numbers.
        freed = freed[(columns.partners[freed] == PADDING) & (columns.prices[freed] > 0)]
        if len(freed):
            columns.consider(freed, rows)
            columns.bid(freed, rows, step)
    return rows.partners
