"""The half of the sweep that runs inside one PyTorch release (1.1 and Python 3.7, or later).

    in_release.py write   saves drawn objects, and answers with the case of each
    in_release.py probe   loads files, uses them as their cases say, and answers with verdicts

The request is JSON on the standard input, and the answer JSON on the standard output.
"""

import gc
import json
import os
import random
import re
import signal
import sys
import warnings
from fnmatch import fnmatchcase
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple

import torch

import options
from observation import difference, observe
from subject import STATE, Subject
from subjects import all_subjects
from vocabulary import evaluate, restored, state_of

Json = Dict[str, Any]
Verdict = Tuple[str, str]

RELEASE = tuple(int(part) for part in torch.__version__.split(".")[:2])
DRAWS = 8  # Many combinations of options are illegal.
USES = 3
CPU_SECONDS, SECONDS = 5, 120
CRASH = "the interpreter crashed or hung"
SEVERITY = ("ok", "unsupported", "wrong", "broken")
# What a build of PyTorch leaves out is no fault of a file.
FAULTS_OF_THE_BUILD = ("Lapack library not found", "LAPACK library not found", "NoQEngine")


def isolated(action: Callable[[Any], Any], jobs: Sequence[Any], crashed: Any) -> List[Any]:
    """Does the jobs in a child process, and goes on in a new one after a crash or a hang."""
    results: List[Any] = []
    while len(results) < len(jobs):
        read_end, write_end = os.pipe()
        child = os.fork()
        if child == 0:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            with os.fdopen(write_end, "w") as pipe:
                for job in jobs[len(results) :]:
                    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
                    signal.alarm(SECONDS)
                    print(json.dumps(action(job)), file=pipe, flush=True)
            os._exit(0)
        os.close(write_end)
        with os.fdopen(read_end) as pipe:
            results += [json.loads(line) for line in pipe]
        if os.WIFEXITED(os.waitpid(child, 0)[1]) and len(results) < len(jobs):
            sys.exit("the sweep itself failed")
        results += [crashed] * (len(results) < len(jobs))
    return results


def attempt(action: Callable[..., Any], *arguments: Any) -> Tuple[Any, str]:
    """The result, or the error in words."""
    try:
        return action(*arguments), ""
    except Exception as error:
        return None, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


def load(path: str) -> Any:
    return torch.load(path, **({"weights_only": False} if RELEASE >= (1, 13) else {}))


def arguments_of(callee: str) -> options.Signature:
    return options.signature(evaluate(callee)) if callee else {}


def expression(template: str, given: options.Options) -> str:
    return template.format(", ".join(f"{name}={value}" for name, value in given.items()))


def build(text: str, seed: int) -> Any:
    torch.default_generator.manual_seed(seed)
    return evaluate(text)


# Probing


def native(case: Json, given: options.Options) -> Any:
    """The case's object as this release builds it, with other weights than the file's."""
    return build(expression(case["template"], given), seed=2)


def receiver(case: Json) -> Any:
    """What a user would load the case's state dict into."""
    given = case["options"]
    if not case["state_holds_options"]:
        return native(case, given)
    known = arguments_of(case["callee"])
    given = {name: value for name, value in given.items() if name in known}
    plain = options.plain(case["subject"], known)
    # The state brings its own options, so those that this release rejects can be left out.
    for left_out in [()] + [(name,) for name in given]:
        kept = {name: value for name, value in given.items() if name not in left_out}
        made, error = attempt(native, case, {**plain, **kept})
        if not error:
            return made
    return native(case, plain)


def use_file(case: Json, path: str, use: str) -> Any:
    loaded = load(path)
    return observe(use, restored(receiver(case), loaded) if case["form"] == STATE else loaded)


def native_error(case: Json, given: options.Options, use: str) -> Optional[str]:
    """How the use fails on a native object; empty if it works, and None if there is no object."""
    made, unbuilt = attempt(native, case, given)
    return None if unbuilt else attempt(observe, use, made)[1]


def without_sizes(error: Optional[str]) -> str:
    """Messages quote the shapes of weights, which depend on the options."""
    return re.sub(r"\d+", "", error or "")


def blame(case: Json, use: str, error: str) -> Verdict:
    """An input is unsupported if native objects reject it, with and without the case's options."""
    if any(fault in error for fault in FAULTS_OF_THE_BUILD):
        return "unsupported", error
    known, missing = attempt(arguments_of, case["callee"])
    if missing:
        return "broken", error
    twin = {name: value for name, value in case["options"].items() if name in known}
    twin_error = native_error(case, twin, use)
    plain_error = native_error(case, options.plain(case["subject"], known), use)
    if plain_error != "" and without_sizes(error) in map(without_sizes, (twin_error, plain_error)):
        return "unsupported", error
    return "broken", error + " (as does a native object with these options)" * (error == twin_error)


def judge_use(case: Json, path: str, use: str) -> Verdict:
    seen, error = attempt(use_file, case, path, use)
    if error:
        return blame(case, use, error)
    found = difference(seen, case["expected"][use], case["tolerance"], case["floor"])
    return ("wrong", found) if found else ("ok", "")


def judge(job: Json) -> Json:
    """The worst verdict of the case's uses."""
    case, path = job["case"], job["path"]
    error = attempt(receiver, case)[1] if case["form"] == STATE else ""
    if error:
        return {"verdict": "unsupported", "detail": "nothing to load it into: " + error, "use": ""}
    verdicts = [(*judge_use(case, path, use), use) for use in case["expected"]]
    worst = max(verdicts, key=lambda verdict: SEVERITY.index(verdict[0]))
    return dict(zip(("verdict", "detail", "use"), worst))


def probe(jobs: List[Json]) -> List[Json]:
    """A kernel can damage the heap, so a converted file that fails gets a process of its own."""
    crashed = {"verdict": "broken", "detail": CRASH, "use": ""}
    answers = isolated(judge, jobs, crashed)
    for index, job in enumerate(jobs):
        if job["path"] != job["case"]["path"] and answers[index]["verdict"] in ("broken", "wrong"):
            (answers[index],) = isolated(judge, [job], crashed)
    return answers


# Writing


def working_uses(subject: Subject, text: str, rng: random.Random) -> List[str]:
    uses: List[str] = []
    for use in rng.sample(list(subject.uses), len(subject.uses)):
        error = attempt(observe, use, build(text, seed=1))[1]
        uses += [] if error else [use]
        if len(uses) == USES:
            break
    if not uses:
        raise ValueError(f"it does not run: {error}")
    return uses


def write_case(subject: Subject, form: str, path: str, rng: random.Random) -> Json:
    """Keeps the uses under which the file gives, in this release, what the saved object gave."""
    template = rng.choice(subject.templates)
    given = options.draw(subject.name, arguments_of(subject.callee), rng)
    text = expression(template, given)
    uses = working_uses(subject, text, rng)
    warm_up = subject.warm_up.format(uses[0])

    def warmed() -> Any:
        made = build(text, seed=1)
        if warm_up:
            observe(warm_up, made)
        return made

    saved = warmed()
    if form == STATE and not state_of(saved):
        form = subject.forms[0]
    torch.save(state_of(saved) if form == STATE else saved, path)
    case: Json = {
        "subject": subject.name, "callee": subject.callee, "form": form, "template": template,
        "options": given, "expression": text, "warm_up": warm_up, "path": path, "expected": {},
        "state_holds_options": subject.state_holds_options,
        "tolerance": subject.tolerance, "floor": subject.floor,
    }  # fmt: skip
    for use in uses + [subject.upkeep] * bool(subject.upkeep):
        live, live_error = attempt(observe, use, warmed())
        loaded, error = attempt(use_file, case, path, use)
        if not (live_error or error or difference(loaded, live, 1e-6, subject.floor)):
            case["expected"][use] = loaded
    if not set(uses) & set(case["expected"]):
        raise ValueError("it does not survive saving and loading")
    return case


def deal(count: int, patterns: List[str], rng: random.Random) -> List[Tuple[Subject, str]]:
    """Each subject once, and then again in proportion to its options; its forms take turns."""
    subjects, weights = [], []
    for subject in all_subjects():
        known, missing = attempt(arguments_of, subject.callee)
        if not missing and any(fnmatchcase(subject.name, pattern) for pattern in patterns):
            subjects.append(subject)
            breadth = options.breadth(subject.name, known) + len(subject.templates) - 1
            weights.append(0.1 + breadth * (3 if subject.state_holds_options else 1))
    hand = rng.sample(subjects, len(subjects))[:count]
    hand += rng.choices(subjects, weights, k=count - len(hand)) if subjects else []
    turn = {subject.name: rng.randrange(len(subject.forms)) for subject in subjects}
    dealt = []
    for subject in hand:
        turn[subject.name] += 1
        dealt.append((subject, subject.forms[turn[subject.name] % len(subject.forms)]))
    return dealt


def write(request: Json) -> List[Json]:
    seed = f"{request['seed']}/{request['release']}"
    hand = deal(request["count"], request["only"], random.Random(seed))

    def write_one(index: int) -> Json:
        subject, form = hand[index]
        path = os.path.join(request["folder"], f"{request['release']}-{index}.pth")
        rng = random.Random(f"{seed}/{index}")
        # Some things cannot be saved whole, whatever their options.
        for tried in [form] * DRAWS + list(set(subject.forms) - {form}) * DRAWS:
            case, error = attempt(write_case, subject, tried, path, rng)
            if not error:
                return dict(case)
        return {"subject": subject.name, "form": form, "left_out": error}

    return [
        case or {"subject": subject.name, "form": form, "left_out": CRASH}
        for (subject, form), case in zip(hand, isolated(write_one, range(len(hand)), None))
    ]


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # On a processor with VNNI, the default engine gets grouped transposed convolutions wrong.
    if hasattr(torch.backends, "quantized"):
        torch.backends.quantized.engine = "fbgemm"
    # Pay for the optimizers' slow lazy imports once, not in each child.
    torch.optim.SGD([torch.zeros(1, requires_grad=True)], 0.1).step()
    request = json.load(sys.stdin)
    gc.freeze()  # Or each child would copy the pages that the collector visits.
    json.dump(write(request) if sys.argv[1] == "write" else probe(request), sys.stdout)


if __name__ == "__main__":
    main()
