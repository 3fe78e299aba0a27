"""The tar container, judged by Python's tarfile."""
# RUN: %python %s

import io
import pickle
import struct
import tarfile
import unittest

from converting import ROUTES, convert, fixture, refuse
from snapshots import assert_same
from standins import load

ORIGINAL = fixture("0.1.9", "value.views")
with tarfile.open(fileobj=io.BytesIO(ORIGINAL)) as original:
    MEMBERS = {member.name: original.extractfile(member).read() for member in original}


def tarred(members, form=tarfile.PAX_FORMAT, extended=None, path=None):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=form) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            member.pax_headers = {"size": str(len(content))} if extended else {}
            if path and name == "x":
                member.pax_headers["path"] = path
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def with_member(name, content):
    return tarred({**MEMBERS, name: content}.items())


class Tar(unittest.TestCase):
    def test_dialects(self):
        for data in [
            tarred(MEMBERS.items(), tarfile.USTAR_FORMAT),
            tarred(reversed(MEMBERS.items()), tarfile.GNU_FORMAT),
            tarred(MEMBERS.items(), extended=True),
        ]:
            assert_same(load(convert(data)), load(ORIGINAL))

    def test_long_names_are_not_cut(self):
        """Each dialect has its own place for the rest of a name."""
        for form in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            others = [(f"{'x' * 120}/{name}", b"N.") for name in MEMBERS]
            data = tarred([*MEMBERS.items(), *others], form)
            output = convert(data, "--accept=archive-entries", says=others[0][0])
            assert_same(load(output), load(ORIGINAL))

    def test_storage_views(self):
        text = "ckir 1 save<tar>([%a = storage<3xu8>([4, 5, 6]), storage<2xu8>(%a, offset = 1)])"
        for route in ROUTES:
            base, view = load(route(convert(text))).root
            self.assertEqual((base.data, view), (b"\4\5\6", [base, 1, 2]))

    def test_damage(self):
        tensors, storages = MEMBERS["tensors"], MEMBERS["storages"]
        lying = storages.replace(struct.pack("<q", 24), struct.pack("<q", 1 << 62))
        for data, cause in [
            (b"X" + ORIGINAL[1:], "the tar header at byte 0 is damaged"),
            (tarred([*MEMBERS.items(), ("pickle", b"N.")]), 'two members named "pickle"'),
            (tarred(list(MEMBERS.items())[:-1]), 'without the member "storages"'),
            (tarred([("model.pth", ORIGINAL)]), 'convert a file of it, such as "model.pth"'),
            (with_member("pickle", b"P12\n."), 'no tensor or storage "12"'),
            (with_member("storages", lying), 'member "storages", near byte 3643: cut short'),
            (with_member("storages", pickle.dumps(0) + pickle.dumps([])), "not in the file"),
            (with_member("tensors", tensors[:-4]), 'member "tensors", near byte 2905: cut short'),
            (with_member("tensors", tensors + b"N."), "after the records that it counts"),
            (tarred([*MEMBERS.items(), ("x", b"N.")], path="pickle"), 'two members named "pickle"'),
            (with_member("tensors", tensors[:-8] + struct.pack("<q", 6)), "reads element 24 of 24"),
        ]:
            with self.subTest(cause):
                refuse(data, says=cause)


unittest.main()
