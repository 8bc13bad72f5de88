import pytest

from deskhand.backoff import backoff, retry_after


def test_the_wait_doubles_up_to_the_longest():
    assert 1 <= backoff(1, 1, 10) <= 1.25
    assert 4 <= backoff(3, 1, 10) <= 5
    assert backoff(5000, 1, 10) == 10


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": " 2.5"}, 2.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:30 GMT", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 30),
        ({"Retry-After": "Wed, 21 Oct 99999999999 07:28:30 GMT"}, None),
        ({"Retry-After": "-1"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(headers, seconds):
    assert retry_after(headers) == seconds
