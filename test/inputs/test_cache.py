"""The cache of results that depend on files."""

from roqsim.inputs.cache import FileCache, stamp
from roqsim.inputs.resources import Resolver


def test_the_least_recently_used_result_makes_room_and_an_oversized_one_is_not_kept():
    cache = FileCache[str](10)
    cache.put("a", "first", 4, {})
    cache.put("b", "second", 4, {})
    assert cache.get("a", Resolver()) == "first"
    cache.put("c", "third", 4, {})
    cache.put("d", "oversized", 11, {})
    assert [cache.get(key, Resolver()) for key in "abcd"] == ["first", None, "third", None]


def test_a_result_expires_when_its_file_changes(write):
    cache, path = FileCache[str](10), write("a.txt", "one")
    cache.put("a", "result", 1, {str(path): stamp(path)})
    assert cache.get("a", Resolver()) == "result"
    write("a.txt", "three")
    assert cache.get("a", Resolver()) is None
