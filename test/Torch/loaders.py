"""The options of a real torch.load work on what ckpt-opt writes."""
# REQUIRES: torch-2.13
# RUN: %{torch-2.13} %s

import io
import pickle
import unittest
import zipfile

import torch
from converting import convert, fixture, on_disk, refuse


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def loaded(data, **options):
    with on_disk(data) as path:
        return torch.load(path, **options)


torch.manual_seed(1)
STATE = torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.BatchNorm1d(5)).state_dict()


class Loaders(unittest.TestCase):
    def assert_state(self, state):
        self.assertEqual(list(state), list(STATE))
        self.assertEqual(state._metadata, STATE._metadata)
        torch.testing.assert_close(state, STATE, rtol=0, atol=0)

    def test_mmap(self):
        for data in (saved(STATE), saved(STATE, _use_new_zipfile_serialization=False)):
            output = convert(data, "--target=2.13")
            self.assert_state(loaded(output, mmap=True))
            self.assertEqual(loaded(output, map_location="meta")["0.weight"].shape, (5, 3))

    def test_checksums_turned_off(self):
        torch.serialization.set_crc32_options(False)
        self.addCleanup(torch.serialization.set_crc32_options, True)
        output = convert(saved(STATE))
        self.assertIsNone(zipfile.ZipFile(io.BytesIO(output)).testzip())
        self.assert_state(loaded(output))

    def test_big_endian_complex(self):
        value, file = torch.tensor([1 + 2j, 3 - 4j]), io.BytesIO()
        changes = {"byteorder": b"big", "0": value.numpy().byteswap().tobytes()}
        with zipfile.ZipFile(io.BytesIO(saved(value))) as old, zipfile.ZipFile(file, "w") as new:
            for name in old.namelist():
                new.writestr(name, changes.get(name.split("/")[-1], old.read(name)))
        self.assertTrue(torch.equal(loaded(convert(file.getvalue())), value))

    def test_weights_only(self):
        for data in (saved(STATE, pickle_protocol=4), pickle.dumps(STATE)):
            with self.assertRaises(pickle.UnpicklingError):
                loaded(data, weights_only=True)
            self.assert_state(
                loaded(convert(data, "--target=2.13", "--weights-only"), weights_only=True)
            )
        old = fixture("0.1.9", "value.views")
        torch.testing.assert_close(
            loaded(convert(old, "--target=2.13", "--weights-only"), weights_only=True),
            loaded(old, weights_only=False),
        )
        refuse(saved(torch.nn.ReLU()), "--target=2.13", "--weights-only", says="ReLU")

    def test_map_location(self):
        value = {"state": STATE, "device": torch.device("cpu")}
        for data, load in [(saved(value), loaded), (pickle.dumps(value), pickle.loads)]:
            on_gpu = convert(data, "--map-location=cuda:1")
            with self.assertRaisesRegex(RuntimeError, "CUDA"):
                load(on_gpu)
            back = load(convert(on_gpu, "--map-location=cpu"))
            self.assert_state(back["state"])
            self.assertEqual(back["device"], torch.device("cpu"))
        on_gpu = loaded(convert(saved(value), "--map-location=cuda:1"), map_location="cpu")
        self.assertEqual(on_gpu["device"], torch.device("cuda:1"))

    def test_several_saves(self):
        stream = saved(STATE, _use_new_zipfile_serialization=False)
        file = io.BytesIO(convert(stream * 2, "--target=2.13"))
        for _ in range(2):
            self.assert_state(torch.load(file))

    def test_storage_view_becomes_a_copy(self):
        text = """ckir 1 save<stream>([%base = storage<4xu8>([0, 1, 2, 3]),
          %view = storage<2xu8>(%base, offset = 1), tensor<2xu8>(%view, via = v1)])"""
        refuse(text, "--target=2.13", says="has no views of storages")
        output = convert(convert(text), "--target=2.13", "--accept=shared-storage", says="a copy")
        base, view, tensor = loaded(output)
        base.fill_(9)
        self.assertEqual((view.tolist(), tensor.tolist()), ([1, 2], [9, 9]))

    def test_integer_parameter_of_0_3(self):
        data = convert("ckir 1 save<stream>(parameter(tensor<1xi64>([5], via = v1), via = state))")
        parameter = loaded(convert(data, "--target=2.13", says="requires_grad became False"))
        self.assertEqual((type(parameter), parameter.tolist()), (torch.nn.Parameter, [5]))

    def test_quantized_tensor_of_1_2(self):
        text = """ckir 1 save<stream>(call @torch._utils._rebuild_qtensor(
          storage<2xqint8>(base64"AwU="), 0, (2), (1), 0.5, 1, false, ordered {}))"""
        self.assertEqual(loaded(convert(text, "--target=2.13")).dequantize().tolist(), [1, 2])

    def test_module_under_protocol_0(self):
        layer = torch.nn.Linear(2, 2)
        del layer._state_dict_pre_hooks
        output = convert(pickle.dumps(layer, 0), "--target=2.13")
        self.assertIn(b"_state_dict_pre_hooks", output)
        torch.testing.assert_close(pickle.loads(output).weight, layer.weight)


unittest.main()
