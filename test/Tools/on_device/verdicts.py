"""Runs ckpt-verify on sound conversions and on planted faults."""

import contextlib
import copy
import os
import shutil
import subprocess
import sys
import time

import recorded
import torch
from on_device.case import FIXTURES, OPTIONS, TOOLS, OnDevice
from torch import nn


def training_run():
    model = nn.ModuleDict(
        {
            "embed": nn.Embedding(8, 8),
            "body": nn.Sequential(
                nn.Conv2d(3, 4, 3, padding=1),
                nn.BatchNorm2d(4),
                nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
            ),
            "block": nn.TransformerEncoderLayer(8, 2, 16, norm_first=True),
            "rnn": nn.LSTM(8, 8, 2, dropout=0.5),
            "left": nn.Linear(8, 8),
            "right": nn.Linear(8, 8),
            "head": nn.Linear(8, 8),
        }
    )
    model.head.weight = model.embed.weight
    model.embed.register_parameter("spare", None)
    optimizer = torch.optim.Adam(model.parameters())
    sum(weight.square().sum() for weight in model.parameters()).backward()
    optimizer.step()
    heads = {"first": nn.ReLU(), "second": nn.Tanh()}
    offset = torch.zeros(2, requires_grad=True)
    return {"model": model, "optimizer": optimizer.state_dict(), "heads": heads, "offset": offset}


def flip_bit(run):
    run["model"].left.weight.data.view(torch.int32)[2, 5] ^= 1


def swap(run):
    model = run["model"]
    model.left.weight, model.right.weight = model.right.weight, model.left.weight


def transpose(run):
    run["model"].left.weight.data = run["model"].left.weight.data.t().contiguous()


def untie(run):
    run["model"].head.weight = nn.Parameter(run["model"].head.weight.detach().clone())


def unregister(run):
    norm = run["model"].body[1]
    vars(norm)["running_mean"] = norm._buffers.pop("running_mean")


def change(path, name, value):
    return lambda run: setattr(run["model"].get_submodule(path), name, value)


FAULTS = [
    (flip_bit, "elements", "model.left.weight"),
    (swap, "elements", "model.right.weight"),
    (transpose, "layer", "model.left"),
    (untie, "sharing", "model.head.weight"),
    (change("body.1", "eps", 2e-5), "layer", "model.body.1"),
    (change("body.0", "padding", (0, 1)), "layer", "model.body.0"),
    (change("body.2", "align_corners", False), "layer", "model.body.2"),
    (change("body.1", "momentum", 0.2), "layer", "model.body.1"),
    (change("block.dropout", "p", 0.2), "layer", "model.block.dropout"),
    (lambda run: delattr(run["model"].block, "norm_first"), "layer", "model.block"),
    (
        lambda run: run["optimizer"]["param_groups"][0].update(betas=(0.9, 0.998)),
        "optimizer",
        "optimizer",
    ),
    (lambda run: setattr(run["heads"]["first"], "inplace", True), "value", "heads.first.inplace"),
    (lambda run: run["heads"].update(first=run["heads"].pop("first")), "order", "heads"),
    (unregister, "type", "model.body.1.running_mean"),
    (lambda run: delattr(run["model"].embed, "spare"), "type", "model.embed.spare"),
    (lambda run: run["offset"].requires_grad_(False), "type", "offset"),
    (lambda run: delattr(run["model"].body[1], "track_running_stats"), "loading", "model.body.1"),
    (lambda run: delattr(run["model"].left, "_forward_hooks"), "loading", "model.left"),
]


class ProgramTests(OnDevice):
    def test_a_conversion_is_equivalent(self):
        source = self.save("a", training_run())
        report = self.verify(0, source, self.convert(source, "--target=1.11"), "--strict")
        self.assertEqual(report["device"], OPTIONS.device)
        self.assertEqual((report["layers"]["checked"], report["optimizers"]["checked"]), (21, 1))

    def test_each_fault_is_found_and_placed(self):
        original = training_run()
        source = self.save("a", original)
        for spoil, kind, path in FAULTS:
            with self.subTest(kind=kind, path=path):
                run = copy.deepcopy(original)
                spoil(run)
                found = self.verify(1, source, self.save("b", run))["differences"]
                self.assertIn((kind, path), [(each["kind"], each["path"]) for each in found])

    def test_a_file_that_was_not_converted(self):
        old = FIXTURES / "0.3" / "module.autoencoder.pth"
        found = self.verify(1, old, old, "--target=2.13")["differences"]
        self.assertIn("track_running_stats", " ".join(each["message"] for each in found))

    def test_decay_that_is_no_longer_decoupled(self):
        state = torch.optim.AdamW([nn.Parameter(torch.ones(2))]).state_dict()
        state["param_groups"][0]["decoupled_weight_decay"] = True
        source = self.save("a", state)
        del state["param_groups"][0]["decoupled_weight_decay"]
        found = self.verify(1, source, self.save("b", state), "--target=2.13")["differences"]
        self.assertIn("optimizer", [each["kind"] for each in found])

    def test_casts_of_what_lies_off_the_usual_path(self):
        block = nn.TransformerEncoderLayer(8, 2, 16, activation=nn.PReLU(init=0.3))
        optimizers = [kind(block.parameters()) for kind in (torch.optim.NAdam, torch.optim.ASGD)]
        block(torch.randn(3, 2, 8)).square().sum().backward()
        for optimizer in optimizers:
            optimizer.step()
        source = self.save("a", [block, *(optimizer.state_dict() for optimizer in optimizers)])
        cast = "--pass=cast{to=float16}"
        report = self.verify(0, source, self.convert(source, cast), cast)
        self.assertEqual(report["optimizers"]["checked"], 2)

    def test_adam_across_the_move_of_its_eps(self):
        for eps, status in ((1e-6, 0), (1e-3, 1)):
            state = torch.optim.Adam([nn.Parameter(torch.ones(2))], eps=eps).state_dict()
            source = self.save("a", state)
            flags = ["--target=1.1", "--accept=adam-eps-placement"]
            self.verify(status, source, self.convert(source, *flags), *flags)

    def test_state_dict_is_inferred(self):
        script = self.folder / "script"
        torch.jit.script(nn.Linear(2, 2)).save(script)
        for source in (script, self.save("a", {"model": nn.Linear(2, 2), "epoch": 3})):
            report = self.verify(0, source, self.convert(source, "--pass=state-dict"))
            self.assertEqual(report["inferred"], ["--pass=state-dict"])

    def test_a_tensor_of_many_pieces(self):
        """PyTorch makes the second file, so the edit is not only compared with itself."""
        weight = torch.randn(3001, 3500)
        source = self.save("a", {"w": weight})
        rules = self.folder / "turn.rules"
        rules.write_text('pass turn { reshape key "w" "a b -> b a" }')
        flags = [f"--rules={rules}", "--pass=turn", "--pass=cast{to=bfloat16}"]
        turned = weight.t().contiguous().bfloat16()
        report = self.verify(0, source, self.save("b", {"w": turned}), *flags)
        error = (turned.double() - weight.t()).abs().max().item()
        self.assertEqual(report["tensors"]["max_absolute_error"], error)
        turned.view(torch.int16)[3499, 2999] ^= 1
        (found,) = self.verify(1, source, self.save("b", {"w": turned}), *flags)["differences"]
        self.assertRegex(found["message"], r"^1 of 10503500 .* at \[3499, 2999\]")

    def test_options_cannot_ask_for_any_amount_of_memory(self):
        sound = nn.Linear(2, 2)
        for greedy in (
            nn.ZeroPad2d(1 << 22),
            nn.ZeroPad2d(3000),
            nn.Upsample(scale_factor=1000),
            nn.AdaptiveAvgPool3d(300),
            nn.ConvTranspose2d(1, 1, 1, stride=3000),
        ):
            with self.subTest(layer=greedy):
                source = self.save("a", [greedy, sound])
                report = self.verify(3, source, source, "--strict")
                self.assertEqual((report["layers"]["checked"], report["layers"]["total"]), (1, 2))
                self.assertIn("more than 1.0 GiB", report["unchecked"][0]["message"])
        small, huge = (self.save(f"{n}", nn.ZeroPad1d(n)) for n in (1, 1 << 30))
        self.assertEqual(self.differences(small, huge), [("value", f"padding.{i}") for i in (0, 1)])

    def test_numbers_of_other_types_differ(self):
        for a, b in ((1, 1.0), (1, True), (1.0, True), (0.0, -0.0), ({1.0: 2}, {True: 2})):
            with self.subTest(a=a, b=b):
                self.verify(1, self.save("a", {"x": a}), self.save("b", {"x": b}))

    def test_no_tensor_left_is_no_pass(self):
        model = nn.Module()
        model.register_buffer("table", torch.ones(2), persistent=False)
        source = self.save("a", {"sparse": torch.eye(2).to_sparse(), "epoch": 3})
        select = "--pass=select{path=epoch}"
        self.assertEqual(self.verify(0, source, self.save("b", 3), select)["tensors"]["total"], 0)
        for name, value in (("sparse", {"w": torch.eye(2).to_sparse()}), ("model", model)):
            with self.subTest(name):
                empty = self.folder / "empty.safetensors"
                empty.write_bytes((8).to_bytes(8, "little") + b"{}      ")
                self.verify(1, self.save(name, value), empty)
        self.verify(1, self.save("a", model), self.save("b", model.state_dict()))

    def test_the_layers_that_a_state_dict_is_said_to_hold(self):
        layers = [
            nn.Linear(2, 3), nn.Bilinear(2, 3, 4), nn.Conv2d(2, 3, 2), nn.ConvTranspose1d(2, 3, 2),
            nn.BatchNorm1d(2), nn.InstanceNorm2d(2, affine=True), nn.LayerNorm(3), nn.PReLU(2),
            nn.GroupNorm(1, 2), nn.Embedding(5, 2), nn.EmbeddingBag(5, 2), nn.GRUCell(2, 3),
            nn.LSTM(2, 3, 2, bidirectional=True, proj_size=2), nn.RNN(2, 3),
            nn.MultiheadAttention(4, 2, kdim=3),
        ]  # fmt: skip
        state = nn.ModuleList(layers).state_dict()
        flags = [f"--assume-at={i}=torch.nn.{type(m).__name__}" for i, m in enumerate(layers)]
        source = self.save("a", {"model": state})
        report = self.verify(0, source, source, "--strict", *flags)
        self.assertEqual(report["layers"]["checked"], len(layers))
        state["2.weight"] = state["2.weight"].flip(0)
        found = self.differences(source, self.save("b", {"model": state}), *flags)
        self.assertEqual(found, [("elements", "model.2.weight"), ("layer", "model.2")])

    def test_statistics_that_an_old_instance_norm_used(self):
        source = self.save(
            "a", dict(nn.InstanceNorm2d(2, affine=True, track_running_stats=True).state_dict())
        )
        flags = ["--target=2.13", "--assume-at==torch.nn.InstanceNorm2d"]
        converted = self.convert(source, *flags)
        self.verify(0, source, converted, *flags, "--source=0.3")
        self.assertIn(("layer", ""), self.differences(source, converted, *flags, "--source=0.1.12"))

    def test_sync_batch_norm_where_it_cannot_run(self):
        source = self.save("a", nn.Sequential(nn.Conv2d(2, 2, 1), nn.SyncBatchNorm(2)))
        flags = ["--target=1.13", "--accept=sync-bn-on-cpu"]
        found = self.differences(source, self.convert(source, *flags), *flags)
        self.assertEqual(found, [("layer", "1")])
        for device in ("cpu", "cuda"):
            flags = ["--target=1.13", f"--map-location={device}"]
            report = self.verify(0, source, self.convert(source, *flags), *flags, "--strict")
            self.assertEqual(report["layers"]["checked"], 3)

    def test_shapes_that_kernels_would_trust(self):
        window = nn.FractionalMaxPool2d(2, output_size=2)
        window.kernel_size = (0, 0)
        margin = nn.MultiMarginLoss()
        margin.weight = torch.ones(2)
        chain = nn.Sequential(nn.Linear(2, 2), nn.GRU(2, 2))
        a = self.save("a", [nn.FractionalMaxPool2d(2, output_size=2), nn.MultiMarginLoss(), chain])
        report = self.verify(1, a, self.save("b", [window, margin, chain]))
        found = [each["message"] for each in report["differences"] if each["kind"] == "layer"]
        self.assertRegex(" ".join(found), "window is empty.*one weight for each class")
        self.assertEqual(report["layers"]["checked"], 5)

    def test_an_index_out_of_range_spoils_no_other_layer(self):
        """On a GPU, each of these is an assertion that ends all further work."""
        shrunk = nn.Embedding(8, 4), nn.EmbeddingBag(8, 4)
        for table in shrunk:
            table.weight = nn.Parameter(table.weight[:2].detach())
        pairs = [
            (nn.Embedding(8, 4), shrunk[0]),
            (nn.EmbeddingBag(8, 4), shrunk[1]),
            (nn.NLLLoss(), nn.NLLLoss(ignore_index=0)),
            (nn.CrossEntropyLoss(), nn.CrossEntropyLoss(ignore_index=0)),
            (nn.MaxUnpool2d(3), nn.MaxUnpool2d(2)),
        ]
        sound = nn.Linear(2, 2)
        a, b = ([*side, sound] for side in zip(*pairs, strict=True))
        report = self.verify(1, self.save("a", a), self.save("b", b))
        found = [each for each in report["differences"] if each["kind"] == "layer"]
        self.assertEqual([each["path"] for each in found], ["0", "1", "2", "3", "4"])
        for each in found:
            self.assertIn("is not between 0 and", each["message"])
        self.assertEqual(report["layers"]["checked"], 6)

    def test_layers_that_draw_or_race_equal_themselves(self):
        layers = [
            nn.FractionalMaxPool2d(2, output_ratio=0.6),
            nn.FractionalMaxPool3d(2, output_size=3),
            nn.RReLU(),
            nn.GRU(4, 4, 3, dropout=0.5),
            *(nn.Embedding(3, 4096, max_norm=0.5) for _ in range(8)),
        ]
        source = self.save("a", layers)
        self.assertEqual(self.verify(0, source, source, "--strict")["layers"]["checked"], 12)

    def test_a_failed_backward_is_reported(self):
        norm = nn.GroupNorm(2, 4).to(OPTIONS.device)
        norm.weight = None
        with contextlib.suppress(RuntimeError):
            norm(torch.randn(3, 4, 2, device=OPTIONS.device)).sum().backward()
            self.skipTest("this PyTorch differentiates a GroupNorm that has only a bias")
        source = self.save("a", norm)
        done = self.run_verifier(source, source, "--strict")
        self.assertEqual(done.returncode, 3, done.stdout)
        self.assertRegex(done.stderr, "a gradient fails|backward failed on the GPU")

    def test_recorded_numbers(self):
        folders = sorted(FIXTURES.iterdir())
        count, faults = recorded.check("evaluate", OPTIONS.device, folders)
        self.assertEqual(faults, [])
        self.assertGreater(count, 1200)
        print(f"{count} recorded results reproduced", file=sys.stderr)

    def test_the_rest_of_the_zoo(self):
        """This PyTorch writes the layers, options and optimizers that the fixtures leave out."""
        folder = self.folder / ".".join(torch.__version__.split(".")[:2])
        folder.mkdir()
        write = [sys.executable, TOOLS / "in_release.py", "write", folder]
        left_out = subprocess.check_output(
            write, env={**os.environ, "ZOO": "zoo_layers"}, stderr=subprocess.STDOUT, text=True
        )
        if torch.__version__ >= (2, 13):
            self.assertEqual(left_out, "")
        count, faults = recorded.check("evaluate", OPTIONS.device, [folder])
        self.assertEqual(faults, [])
        self.assertGreater(count, 100)
        print(f"{count} results of this PyTorch reproduced", file=sys.stderr)
        self.verify_conversions(self.folder, "1.9")

    def test_conversions_of_the_fixtures(self):
        self.verify_conversions(
            FIXTURES, "2.13", f"--every={1 if OPTIONS.device == 'cuda' else 11}"
        )

    def verify_conversions(self, fixtures, *words):
        options = ["--tool=ckpt-opt", "--evaluate=evaluate", f"--device={OPTIONS.device}"]
        script = [sys.executable, TOOLS / "verify_matrix.py", f"--fixtures={fixtures}"]
        subprocess.run([*script, *options, *words], check=True)

    def test_a_large_file(self):
        """It prints the speed, and asserts nothing about it."""
        count = max(1, OPTIONS.megabytes // 64)
        source = self.save("a", {f"w{i}": torch.randn(4096, 4096) for i in range(count)})
        tiny = self.save("tiny", torch.ones(1))
        cast = "--pass=cast{to=bfloat16}"
        for name, words, size in (
            ("starting", (tiny, tiny), 4),
            ("bit for bit", (source, shutil.copy(source, self.folder / "b")), count << 26),
            ("after a cast", (source, self.convert(source, cast), cast), count << 25),
        ):
            start = time.perf_counter()
            report = self.verify(0, *words)
            seconds = time.perf_counter() - start
            self.assertEqual(report["tensors"]["bytes"], size)
            print(f"{name}: {size >> 20} MiB in {seconds:.2f} s", file=sys.stderr)
