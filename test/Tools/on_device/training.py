"""The evaluator's schedulers and L-BFGS, against this PyTorch's."""

import copy
import math
import warnings

import recorded
import torch
from on_device.case import OnDevice
from torch import nn, optim
from torch.optim import lr_scheduler as schedule

STEPS = 30
SCHEDULERS = {
    "step": lambda o: schedule.StepLR(o, 4, 0.5),
    "multi-step": lambda o: schedule.MultiStepLR(o, [2, 7, 7, 20], 0.5),
    "exponential": lambda o: schedule.ExponentialLR(o, 0.9),
    "constant": lambda o: schedule.ConstantLR(o, 0.3, 9),
    "linear": lambda o: schedule.LinearLR(o, 0.2, 0.9, 12),
    "polynomial": lambda o: schedule.PolynomialLR(o, 15, 2.0),
    "cosine": lambda o: schedule.CosineAnnealingLR(o, 8, 0.01),
    "restarts": lambda o: schedule.CosineAnnealingWarmRestarts(o, 4, 2, 0.01),
    "cyclic": lambda o: schedule.CyclicLR(o, 0.01, 0.1, 3, 5, mode="triangular2"),
    "cyclic-decay": lambda o: schedule.CyclicLR(o, 0.01, 0.1, 4, mode="exp_range", gamma=0.9),
    "one-cycle": lambda o: schedule.OneCycleLR(o, 1.0, 40),
    "three-phases": lambda o: schedule.OneCycleLR(
        o, 1.0, 40, anneal_strategy="linear", three_phase=True
    ),
    "averaging": lambda o: optim.swa_utils.SWALR(o, 0.05, 12),
    "plateau": lambda o: schedule.ReduceLROnPlateau(o, patience=2, cooldown=1, factor=0.5),
    "sequential": lambda o: schedule.SequentialLR(
        o, [schedule.LinearLR(o, 0.1, 1, 6), schedule.CosineAnnealingLR(o, 20)], [6]
    ),
    "chained": lambda o: schedule.ChainedScheduler(
        [schedule.ExponentialLR(o, 0.9), schedule.StepLR(o, 5)]
    ),
}
# The other state dicts leave something that the rates depend on to the optimizer's.
SELF_CONTAINED = list(SCHEDULERS)[:10]


def follow(scheduler, steps):
    """The numbers that followSchedule gives."""
    numbers, cycles = [], getattr(scheduler, "cycle_momentum", False)
    for step in range(1, steps + 1):
        scheduler.step(*[math.sin(step)] * isinstance(scheduler, schedule.ReduceLROnPlateau))
        for group in scheduler.optimizer.param_groups:
            numbers += [group["lr"], group["momentum"] if cycles else 0, 0]
    return numbers


def started(name):
    weights = [nn.Parameter(torch.ones(1)) for _ in range(2)]
    groups = [{"params": weights[:1]}, {"params": weights[1:], "lr": 0.3}]
    scheduler = SCHEDULERS[name](optim.SGD(groups, 0.1, momentum=0.9))
    follow(scheduler, 3)
    return scheduler


def fit(model, optimizer, given):
    def closure():
        optimizer.zero_grad()
        loss = model(given).square().sum()
        loss.backward()
        return loss

    optimizer.step(closure)


def fitted(steps, **options):
    model, given = nn.Linear(6, 3).double(), torch.randn(9, 6).double()
    optimizer = optim.LBFGS(model.parameters(), **options)
    for _ in range(steps):
        fit(model, optimizer, given)
    return model, optimizer, given


class TrainingTests(OnDevice):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("ignore")

    def test_the_rates_of_each_scheduler(self):
        jobs, wanted, nothing = [], [], self.save("nothing", [])
        for name in SCHEDULERS:
            scheduler = started(name)
            file = self.save(name, [scheduler, scheduler.state_dict()])
            numbers = follow(scheduler, STEPS)
            for form in "01" if name in SELF_CONTAINED else "0":
                job = {"file": file, "inputs": nothing, "scheduler": form, "steps": STEPS}
                jobs += [job, {**job, "source": torch.__version__}]
                wanted += [numbers] * 2
        for job, result, want in zip(jobs, self.evaluate(jobs), wanted, strict=True):
            with self.subTest(job["file"].name, form=job["scheduler"], source=job.get("source")):
                self.assertEqual(result["problem"], "")
                found = [float(number) for number in result["numbers"]]
                torch.testing.assert_close(found, list(map(float, want)), rtol=1e-9, atol=1e-12)

    def test_converted_schedulers_keep_their_rates(self):
        for target, lacking in (
            ("1.13", ()),
            ("1.6", ("constant", "linear", "polynomial", "three-phases", "sequential", "chained")),
        ):
            schedulers = [started(name) for name in SCHEDULERS if name not in lacking]
            source = self.save("a", [schedulers, [each.state_dict() for each in schedulers]])
            flags = [f"--target={target}"]
            report = self.verify(0, source, self.convert(source, *flags), *flags)
            self.assertGreaterEqual(report["schedulers"]["checked"], 2 * len(schedulers))
            self.assertEqual(report["schedulers"]["checked"], report["schedulers"]["total"])

    def test_a_wrong_rule_for_a_scheduler(self):
        """The verifier runs the rule too, so only the steps can show it."""
        rules = self.folder / "wrong.rules"
        for name, statement in (
            ("one-cycle", "match dict s where has s.total_steps  set s.total_steps = 30"),
            ("cosine", "match dict s where has s.T_max  set s.last_epoch = 2"),
            ("multi-step", "match dict s where has s.gamma  set s.milestones = [2, 7, 20]"),
        ):
            with self.subTest(name):
                rules.write_text(f"pass wrong {{ {statement} }}")
                source, flag = self.save("a", started(name).state_dict()), f"--rules={rules}"
                found = self.differences(source, self.convert(source, flag), flag)
                self.assertEqual(found, [("scheduler", "")])

    def test_the_next_step_of_lbfgs(self):
        for steps, options in (
            (0, {"max_iter": 4}),
            (1, {"max_iter": 4, "lr": 0.3}),
            (2, {"max_iter": 5, "lr": 0.1, "history_size": 3}),
            (1, {"max_iter": 9, "max_eval": 3, "lr": 0.5}),
        ):
            with self.subTest(steps=steps, **options):
                model, optimizer, given = fitted(steps, **options)
                job = {"model": "0", "optimizer": "1", "inputs": self.save("inputs", [given])}
                job["file"] = self.save("a", [model, optimizer.state_dict()])
                fit(model, optimizer, given)
                want = nn.utils.parameters_to_vector(model.parameters()).tolist()
                self.assertIsNone(recorded.fault_in(self.evaluate([job])[0], want))

    def test_the_history_of_lbfgs(self):
        state = fitted(1, max_iter=4, lr=0.3)[1].state_dict()
        source = self.save("a", state)
        for target in ("1.13", "1.1", "0.3"):
            flags = [f"--target={target}"]
            report = self.verify(0, source, self.convert(source, *flags), *flags)
            self.assertEqual(report["optimizers"]["checked"], 1)
        swapped = copy.deepcopy(state)
        held = swapped["state"][0]
        held["old_dirs"], held["old_stps"] = held["old_stps"], held["old_dirs"]
        self.assertIn(("optimizer", ""), self.differences(source, self.save("b", swapped)))
