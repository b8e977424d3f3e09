import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.rules.hosts import is_listed, pattern_of


@pytest.mark.parametrize(
    ("typed", "pattern"),
    [
        (" Example.COM. ", "example.com"),
        ("https://me:secret@Example.com:8443/simple/?a=b", "example.com"),
        ("example.com/path", "example.com"),
        ("git@example.com:owner/name.git", "example.com"),
        ("BÜCHER.example", "xn--bcher-kva.example"),
        ("faß.example", "xn--fa-hia.example"),
        ("ｅｘａｍｐｌｅ。com", "example.com"),
        ("*.Example.com", "*.example.com"),
        ("https://*.example.com/", "*.example.com"),
        (".example.com", "*.example.com"),
        ("0x7f.1", "127.0.0.1"),
        ("2001:DB8:0::1", "2001:db8::1"),
        ("http://[2001:db8::1]:80", "2001:db8::1"),
    ],
)
def test_hosts_are_read_as_people_type_them(typed, pattern):
    assert pattern_of(typed) == pattern


@pytest.mark.parametrize(
    "typed", ["", "*", "*.com", "a.*.com", "*example.com", "a..com", "<b>x</b>", "x" * 64 + ".com"]
)
def test_what_is_no_host_is_refused(typed):
    with pytest.raises(ValueError, match=r"host|wildcard"):
        pattern_of(typed)


@given(st.text(st.sampled_from("aZ9.-_*:/@[]%üß。 "), max_size=12))
def test_a_pattern_reads_as_itself(typed):
    try:
        pattern = pattern_of(typed)
    except ValueError:
        return
    assert pattern_of(pattern) == pattern


def test_a_wildcard_covers_subdomains_only():
    hosts = ["a.example.com", "a.b.example.com", "example.com", "badexample.com", "example.com.bad.test"]
    assert [host for host in hosts if is_listed(host, ["*.example.com"])] == hosts[:2]
    assert [host for host in hosts if is_listed(host, ["example.com"])] == ["example.com"]
