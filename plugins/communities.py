"""A re-ranker on NetworkX. Try it:

rerank refine examples/ink.txt --plugins plugins -m communities --classes examples/classes.txt
"""

import numpy as np

from rerank import Count, Ranking, reranker
from rerank.toolbox import PADDING


@reranker(needs="collection")
def communities(ranking: Ranking, *, k: Count = 15, triangles: Count = 3) -> Ranking:
    """Move up the items of the query's own community in the graph of mutual neighbours.

    Communities are what stays connected once the edges in few triangles are gone: a truss. Unlike
    Louvain's, they do not depend on the order of the nodes.

    Args:
        k: The size of a neighbourhood, the query included.
        triangles: In how many triangles an edge must lie.
    """
    import networkx as nx  # here, so that listing the methods does not wait for it

    mutual = ranking.cut(k).to_networkx().to_undirected(reciprocal=True)
    community = np.arange(ranking.n_items)  # to begin with, each item is alone
    for members in map(list, nx.connected_components(nx.k_truss(mutual, triangles + 2))):
        community[members] = members[0]
    return ranking.reorder(
        (community[ranking.items] == community[:, None]) & (ranking.items != PADDING)
    )
