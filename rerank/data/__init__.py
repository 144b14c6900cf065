"""What a method may be given besides a Ranking: vectors, judgments, and what it has learned."""
