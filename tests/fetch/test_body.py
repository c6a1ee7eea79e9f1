import gzip
import hashlib
import random
import subprocess
import sys
from contextlib import closing

import pytest

from sitemon.fetch import body
from sitemon.fetch.body import receive
from sitemon.model.file import Failure

TEXT = b"".join(b"https://shop.example/page-%d\n" % number for number in range(40))
PACKED = gzip.compress(TEXT)


def packed(data, layers):
    return packed(gzip.compress(data), layers - 1) if layers else data


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@pytest.mark.parametrize("chunk_size", [1, 3, 100_000])
@pytest.mark.parametrize(
    "sent",
    [
        pytest.param(TEXT, id="plain"),
        pytest.param(PACKED, id="one layer"),
        pytest.param(packed(TEXT, 8), id="eight layers"),
        pytest.param(gzip.compress(TEXT[:99]) + gzip.compress(b"") + gzip.compress(TEXT[99:]), id="members"),
        pytest.param(PACKED + b"<!-- cached -->", id="comment after"),
        pytest.param(PACKED + b"\n", id="line end after"),
        pytest.param(gzip.compress(PACKED + b"\0" * 20), id="padding in an inner layer"),
    ],
)
def test_the_same_bytes_come_out_however_they_were_packed(sent, chunk_size):
    with closing(receive([b"", *pieces(sent, chunk_size)])) as received:
        assert received.read() == received.read() == TEXT
        assert (received.size, received.digest) == (len(TEXT), hashlib.sha256(TEXT).hexdigest())


@pytest.mark.parametrize(
    "data", [b"", b"\x1f", b"a" * 3_000_000, random.Random(1).randbytes(2_000_000)], ids=len
)
def test_tiny_and_large_files_come_back_whole(data):
    for sent in (data, gzip.compress(data)):
        with closing(receive(pieces(sent, 70_000))) as received:
            assert received.read() == data


def test_no_start_of_a_gzip_file_passes_for_the_whole():
    for length in range(2, len(PACKED)):
        assert receive([PACKED[:length]]) == Failure("the gzip data is cut off")
    for length in range(1, len(PACKED)):
        assert receive([PACKED, PACKED[:length]]) == Failure("the gzip data is cut off")


def test_a_cut_inner_layer_fails():
    assert "cut off" in receive([gzip.compress(PACKED[:-4])]).cause


def test_a_wrong_checksum_fails():
    assert "damaged" in receive([PACKED[:-8] + b"\0" * 4 + PACKED[-4:]]).cause


@pytest.mark.parametrize("chunk_size", [1, 100_000])
def test_a_member_behind_a_comment_is_not_lost_in_silence(chunk_size):
    assert "damaged" in receive(pieces(PACKED + b"<!-- cached -->" + PACKED, chunk_size)).cause


def test_too_many_layers_fail():
    assert "layers" in receive([packed(TEXT, 9)]).cause


def test_endless_empty_members_fail():
    members = gzip.compress(b"") * 100
    assert "parts" in receive(iter(lambda: members, None)).cause


def test_the_size_limit_holds_in_an_outer_layer_too(monkeypatch):
    monkeypatch.setattr(body, "MAX_FILE_BYTES", 1_000_000)
    assert "limit of 1 MB" in receive([gzip.compress(PACKED + b" " * 1_000_000)]).cause
    with closing(receive([b" " * 1_000_000])) as received:
        assert received.size == 1_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_a_gzip_bomb_fails_under_a_cap_on_memory():
    program = """
import gzip, resource
from sitemon.fetch.body import receive
resource.setrlimit(resource.RLIMIT_DATA, (100_000_000, 100_000_000))
print(receive([gzip.compress(gzip.compress(b" " * 1_000_000) * 5000)]).cause)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "200 MB" in done.stdout


def test_a_local_error_is_not_the_files_failure():
    def unreadable():
        yield TEXT
        raise PermissionError

    with pytest.raises(PermissionError):
        receive(unreadable())
