"""The zip container, in the forms that PyTorch and other zip programs give it."""
# RUN: %python %s

import base64
import io
import struct
import unittest
import zipfile
from array import array
from unittest import mock

from converting import ROUTES, convert, fixture, refuse
from snapshots import assert_same
from standins import load

ORIGINAL = fixture("2.13", "value.dtypes")


def records_of(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}


def zipped(records, method=zipfile.ZIP_STORED, folder="model/", comment=b""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.comment = comment
        for name, content in records.items():
            archive.writestr(folder + name, content)
    return file.getvalue()


def data_offset(data, entry):
    return entry.header_offset + 30 + sum(struct.unpack_from("<HH", data, entry.header_offset + 26))


def patched(data, record, field, form, *numbers, local=False):
    """Overwrites a field of a record's header in the central directory, or of both its headers."""
    data = bytearray(data)
    if local:
        struct.pack_into(form, data, data.index(b"model/" + record.encode()) - 32 + field, *numbers)
    struct.pack_into(form, data, data.rindex(b"model/" + record.encode()) - 46 + field, *numbers)
    return bytes(data)


FLAGS, CRC, SIZES, OFFSET = 8, 16, 20, 42
RECORDS = records_of(ORIGINAL)


class Reading(unittest.TestCase):
    def check(self, data):
        for route in ROUTES:
            with self.subTest(route.__name__):
                assert_same(load(route(data)), load(ORIGINAL))

    def test_unaligned(self):
        self.check(zipped(RECORDS))

    def test_deflated(self):
        self.check(zipped(RECORDS, zipfile.ZIP_DEFLATED))

    def test_zip64(self):
        with mock.patch.multiple(zipfile, ZIP64_LIMIT=1, ZIP_FILECOUNT_LIMIT=1):
            data = zipped(RECORDS)
        self.assertIn(b"\xff" * 8, data[data.index(b"PK\1\2") :])
        self.check(data)

    def test_unpacked_and_zipped_again(self):
        records = {"a/": b"", "a/b/data/": b"", "__MACOSX/a/b/._data.pkl": b"\0"}
        records.update({"a/b/" + name: RECORDS[name] for name in reversed(RECORDS)})
        self.check(zipped(records, zipfile.ZIP_DEFLATED, folder=""))
        refuse(zipped(RECORDS, comment=b"a comment"), says="the 9 bytes of comments")
        self.check(zipped(RECORDS, folder=""))

    def test_without_checksums(self):
        data = zipped(RECORDS)
        for name in RECORDS:
            if name != "version":
                data = patched(data, name, CRC, "<I", 0)
        refuse(data, says="is damaged: its CRC is")
        self.check(patched(data, "version", CRC, "<I", 0))

    def test_big_endian(self):
        records = dict(RECORDS, byteorder=b"big")
        for key, code in enumerate("dfqihbB"):
            words = array(code, records[f"data/{key}"])
            words.byteswap()
            records[f"data/{key}"] = words.tobytes()
        self.check(zipped(records))
        self.check(zipped(records, zipfile.ZIP_DEFLATED))

    def test_extra_records(self):
        data = zipped({**RECORDS, "extra/notes.txt": b"mine" * 100}, zipfile.ZIP_DEFLATED)
        for route in ROUTES:
            self.assertEqual(records_of(route(data))["extra/notes.txt"], b"mine" * 100)
        refuse(data, "--target=1.5", says='other entries "extra/notes.txt"')


class Writing(unittest.TestCase):
    def test_records_are_stored_and_aligned(self):
        output = convert(zipped(RECORDS, zipfile.ZIP_DEFLATED))
        archive = zipfile.ZipFile(io.BytesIO(output))
        self.assertIsNone(archive.testzip())
        for entry in archive.infolist():
            self.assertEqual(entry.compress_type, zipfile.ZIP_STORED)
            self.assertEqual(data_offset(output, entry) % 64, 0)

    def test_promises_about_the_old_layout_are_dropped(self):
        self.assertIn(".format_version", RECORDS)
        self.assertNotIn(".format_version", records_of(convert(ORIGINAL)))

    def test_more_records_than_16_bits_count(self):
        count = 66000
        storages = ",".join(f"storage<1xi32>([{i}])" for i in range(count))
        output = convert(f"ckir 1 save<zip>([{storages}])")
        archive = zipfile.ZipFile(io.BytesIO(output))
        self.assertEqual(archive.read(f"archive/data/{count - 1}"), struct.pack("<i", count - 1))
        self.assertEqual(convert(output), output)


class Damage(unittest.TestCase):
    def test_flipped_bit(self):
        for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            for record in ("model/data.pkl", "model/data/1"):
                data = bytearray(zipped(RECORDS, method))
                data[data_offset(data, zipfile.ZipFile(io.BytesIO(data)).getinfo(record)) + 20] ^= 1
                for flags in ([], ["--emit=ckir"], ["--target=0.1.9"], ["--pass=cast{to=f16}"]):
                    refuse(data, *flags, says=f'record "{record}"')

    def test_missing_or_short_storage(self):
        refuse(zipped({**RECORDS, "data/1": b"1234"}), says="has 4 bytes, but its storage of 12")
        records = {name: content for name, content in RECORDS.items() if name != "data/1"}
        refuse(zipped(records), says='"data/1", which holds a storage, is missing')

    def test_lying_headers(self):
        stored, deflated = zipped(RECORDS), zipped(RECORDS, zipfile.ZIP_DEFLATED)
        for data, cause in [
            (patched(stored, "data/1", SIZES, "<I", 5), "stored in 5 bytes, but declares 48"),
            (patched(stored, "data/1", SIZES, "<II", 1 << 30, 1 << 30), "cut short"),
            (patched(stored, "data/1", SIZES, "<II", 100, 100, local=True), "overlap"),
            (patched(stored, "data/1", SIZES, "<II", 44, 44), "gives another size or method"),
            (patched(stored, "data/1", FLAGS + 2, "<H", 8), "gives another size or method"),
            (patched(stored, "data/1", OFFSET, "<I", 0), 'names it "model/data.pkl"'),
            (patched(stored, "data/1", OFFSET, "<I", 7), "header at byte 7 is damaged"),
            (patched(stored, "data/1", FLAGS, "<H", 1), "it is encrypted"),
            (patched(deflated, "data.pkl", SIZES + 4, "<I", 1 << 31), "deflated bytes can hold"),
            (
                patched(deflated, "data.pkl", SIZES + 4, "<I", 9, local=True),
                "the 9 bytes that it declares",
            ),
            (stored[:-14] + b"\2\0\2" + stored[-11:], "does not have the 2 entries"),
            (stored[:-12] + b"\2" + stored[-11:], "counts both 13 and 2 entries"),
            (stored[:-18] + b"\2\0\2" + stored[-15:], "one part of a split archive"),
            (ORIGINAL[:-12] + b"\2" + ORIGINAL[-11:], "disagree on the central directory"),
            (zipped(RECORDS, zipfile.ZIP_BZIP2), "method 12, not deflate"),
            (zipped({**RECORDS, "byteorder": b"middle"}), 'unknown byte order "middle"'),
        ]:
            with self.subTest(cause):
                refuse(data, says=cause)

    def test_duplicates(self):
        data = zipped({**RECORDS, "data/X": b""}).replace(b"data/X", b"data/1")
        refuse(data, says='two records named "model/data/1"')
        twice = {f"{folder}/{name}": RECORDS[name] for folder in "ab" for name in RECORDS}
        refuse(zipped(twice), says="several checkpoints")
        refuse('ckir 1 save<zip>(1, record = "data.pkl" base64"")', says='"data.pkl" is taken')

    def test_names_that_differ_in_case(self):
        """PyTorch might load the one that was never examined."""
        refuse(zipped({"DATA.PKL": b"N.", **RECORDS}), says='two records named "model/data.pkl"')
        for name in ("Data.pkl", "DATA/0", "constants.pkl"):
            refuse(f'ckir 1 save<zip>(1, record = "{name}" base64"")', says="is taken")

    def test_names_that_lead_outside(self):
        for name in ("../../x", "a/../../../x", "/x", "..\\..\\x"):
            refuse(zipped({**RECORDS, name: b"text"}), says="leads out of the archive's folder")

    def test_flipped_bit_in_what_is_left_out(self):
        """The archive is too large to be checked as it is opened."""
        big = base64.b64encode(b"big" + bytes(3 << 20)).decode()
        text = f'ckir 1 save<zip>({{a = 1, b = storage<{3 + (3 << 20)}xu8>(base64"{big}")}})'
        records = {**records_of(convert(text)), "data/9": b"unused", "notes": b"extra"}
        data = zipped(records)
        for content, record, flag in [
            (b"big", "data/0", "--pass=select{path=a}"),
            (b"unused", "data/9", "--quiet"),
            (b"extra", "notes", "--target=1.1"),
        ]:
            says = f'record "model/{record}" at byte {data.index(content)} is damaged'
            refuse(
                data.replace(content, content.title()), flag, "--accept=archive-entries", says=says
            )

    def test_other_archives(self):
        refuse(
            zipped({"best.pth": ORIGINAL}), says='convert a file of it, such as "model/best.pth"'
        )


unittest.main()
