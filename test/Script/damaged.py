# RUN: %python %s %S/Inputs %t
"""An archive whose records disagree is refused, with the cause."""

import subprocess
import sys
import zipfile

inputs, scratch = sys.argv[1:]


def refuses(release: str, record: str, old: bytes, new: bytes | None, message: str) -> None:
    """Replaces `old` in one record, or with None leaves the record out."""
    with zipfile.ZipFile(f"{inputs}/{release}.pt") as whole, zipfile.ZipFile(scratch, "w") as out:
        for name in whole.namelist():
            if name != f"{release}/{record}":
                out.writestr(name, whole.read(name))
            elif new is not None:
                out.writestr(name, whole.read(name).replace(old, new, 1))
    done = subprocess.run(
        ["ckpt-opt", scratch, "--pass=state-dict"], capture_output=True, text=True
    )
    assert done.returncode == 1 and message in done.stderr, (message, done.stderr)


refuses("1.0", "tensors/0", b"", None, '"gain": the record "tensors/0" is missing')
refuses("1.0", "tensors/0", b"", b"x", "does not hold float32 elements")
refuses("1.0", "model.json", b'"tensorId":"0"', b'"tensorId":"-1"', "not in the table of tensors")
refuses("1.0", "model.json", b'"offset":"1"', b'"offset":"5"', "storage")
refuses("1.0", "model.json", b'"FLOAT"', b'"STRING"', 'type "STRING" cannot be extracted')
refuses("1.0", "model.json", b'"name":"scale"', b'"name":"gain"', 'two tensors have the key "gain"')
refuses("1.0", "model.json", b"{", b"[" * 100_000, "nested more than")
refuses("1.1", "attributes.pkl", b"", None, '"scale": it is not in the table of attributes')
refuses("1.2", "model.json", b'"isQuantized":false', b'"isQuantized":true', "a quantized tensor")
refuses("1.2", "model.json", b'"optimize":true', b'"getStateAttributeId":"0"', "__setstate__")
refuses("2.13", "code/__torch__.py", b"", None, "does not declare the class __torch__.Net")
refuses("2.13", "code/__torch__.py", b"class Net", b"class Other", "class __torch__.Net")
refuses("2.13", "code/__torch__/torch/nn/modules/linear.py", b"class ", b"class X", "not declare")
refuses("2.13", "data/0", b"", None, '"data/0", which holds a storage, is missing')
