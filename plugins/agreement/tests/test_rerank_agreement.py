from pathlib import Path

from rerank.testing import assert_sound


def test_every_method_of_this_package_is_sound():
    assert_sound(Path(__file__).parent.parent)
