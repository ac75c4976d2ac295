"""What a file keeps when its text is replaced."""

import os
import struct
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Needs extended attributes")


@pytest.mark.parametrize(
    ("old", "sent", "expected"),
    [
        ("\ufeffa\r\nb\r\n", "a\nB\nc", "\ufeffa\r\nB\r\nc"),
        ("\ufeffa\r\nb\r\n", "\ufeffa\r\nB\r\n", "\ufeffa\r\nB\r\n"),
        ("a\nb\n", "a\r\nB\r\n", "a\nB\n"),
        ("a\rb\r", "a\nB\n", "a\rB\r"),
        ("a\n", "a\n1%\r2%\n", "a\n1%\r2%\n"),
        ("a\r\nb\nc\r\nd\ne\r\n", "new\na\nb\nc\nD\ne\n", "new\r\na\r\nb\nc\r\nD\ne\r\n"),
        ("a", "a\r\nb\n", "a\r\nb\n"),
    ],
    ids=ascii,
)
def test_line_endings_and_mark_are_kept(caller, root, old, sent, expected):
    (root / "a").write_bytes(old.encode())
    caller.write(root / "a", sent)
    assert (root / "a").read_bytes().decode() == expected


def test_mixed_endings_are_kept_in_a_long_file(caller, root):
    old = "".join(f"{n}\n" if n % 3 else f"{n}\r\n" for n in range(5000))
    (root / "a").write_bytes(old.encode())
    caller.write(root / "a", "first\n" + old.replace("\r", "") + "last\n")
    assert (root / "a").read_bytes().decode() == f"first\n{old}last\n"


def test_repeated_lines_each_keep_their_own_ending_in_a_long_file(caller, root):
    old = "".join("same\n" if n % 3 else "same\r\n" for n in range(5000))
    (root / "a").write_bytes(f"a\n{old}z\n".encode())
    caller.write(root / "a", "first\n" + old.replace("\r", "") + "last\n")
    assert (root / "a").read_bytes().decode() == f"first\n{old}last\n"


@pytest.mark.parametrize("length", [30, 5000])
def test_lines_that_move_keep_their_own_endings(caller, root, length):
    lines = [f"{n}\n" if n % 3 else f"{n}\r\n" for n in range(length)]
    (root / "a").write_bytes("".join(lines).encode())
    moved = "".join(lines[10:] + lines[:10])
    caller.write(root / "a", moved.replace("\r", ""))
    assert (root / "a").read_bytes().decode() == moved


def test_hard_link_gets_the_new_text(caller, root):
    (root / "a").write_text("the old text")
    (root / "twin").hardlink_to(root / "a")
    caller.write(root / "a", "new")
    assert [each.read_text() for each in root.iterdir()] == ["new", "new"]


@pytest.mark.parametrize(
    ("failing", "left"), [({1}, ["old"] * 2), ({2}, ["old"] * 2), ({2, 3}, ["old"] * 3)]
)
def test_failed_write_in_place_loses_nothing(caller, root, monkeypatch, failing, left):
    def fsync(file):
        synced.append(file)
        if len(synced) in failing:
            raise OSError("The disk is full")

    synced = []
    (root / "a").write_text("old")
    (root / "twin").hardlink_to(root / "a")
    caller.read(root / "a")
    monkeypatch.setattr(os, "fsync", fsync)
    assert "disk is full" in caller.write(root / "a", "the new text")["message"]
    assert [each.read_text() for each in root.iterdir()] == left
    assert caller.write(root / "a", "the new text") == {}


@linux_only
@pytest.mark.parametrize("may_give_away", [True, False])
def test_owner_and_attributes_are_kept(caller, root, monkeypatch, may_give_away):
    def refuse(*_):
        raise PermissionError

    path, owner = root / "a", os.getuid() or 4321
    path.write_text("old")
    os.chown(path, owner, -1)
    # The folder's default access list, which a new file in it would get.
    entries = [(1, 6, -1), (2, 6, 99), (4, 4, -1), (16, 6, -1), (32, 4, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(path, "user.tag", b"kept")
        os.setxattr(root, "system.posix_acl_default", access)
    except OSError:
        pytest.skip("This disk has no extended attributes")
    keys = set(os.listxattr(path))
    if not may_give_away:
        monkeypatch.setattr(os, "fchown", refuse)

    caller.write(path, "new")

    assert (path.read_text(), path.stat().st_uid, set(os.listxattr(path))) == ("new", owner, keys)
    assert (os.getxattr(path, "user.tag"), os.listdir(root)) == (b"kept", ["a"])
