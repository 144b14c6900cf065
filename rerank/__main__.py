from rerank.cli import run

run()
