# RUN: %python %s
"""Each reported error gets its own explanation, alone and at the end of a traceback."""

import json
import subprocess
from pathlib import Path

KEYS = "Error(s) in loading state_dict for Net:\n\t"
RESTRICTED = (
    "Weights only load failed. In PyTorch 2.6, we changed the default value of the `weights_only`"
    " argument.\n\tWeightsUnpickler error: "
)
GLOBAL = RESTRICTED + "Unsupported global: GLOBAL {} was not an allowed global by default."
MISSING = KEYS + 'Missing key(s) in state_dict: "{}".'
UNEXPECTED = KEYS + 'Unexpected key(s) in state_dict: "{}".'
ABSENT = "Can't get attribute '{}' on <module '{}' from '/lib/x.py'>"
LACKS = "'{}' object has no attribute '{}'"
TRACEBACK = """Traceback (most recent call last):\r
  File "train.py", line 9, in <module>\r
    model.load_state_dict(torch.load(path, weights_only=True))\r
  File "torch/nn/modules/module.py", line 1614, in __getattr__\r
    raise AttributeError("'{}' object has no attribute '{}'".format(\r
\x1b[1;31mRuntimeError\x1b[0m: """

CASES = [
    (GLOBAL.format("numpy.core.multiarray.scalar"), "args['lr']"),
    (GLOBAL.format("argparse.Namespace"), "args['lr']"),
    (GLOBAL.format("models.yolo.Model"), "holds models.yolo.Model"),
    (GLOBAL.format("builtins.set"), "no sets before"),
    (RESTRICTED + "Unsupported operand 71", "no floats in 1.13"),
    (RESTRICTED + "Unsupported operand 118", "git lfs pull"),
    (RESTRICTED + "Unsupported operand 149", "--weights-only"),
    ("Attempting to deserialize object on a CUDA device but", "--map-location=cpu"),
    ("Attempting to deserialize object on CUDA device 2 but", "--map-location=cpu"),
    (MISSING.format("a.weight_v") + UNEXPECTED.format("module.a.weight_v"), "strip-prefix"),
    (MISSING.format("module.fc.weight") + UNEXPECTED.format("fc.weight"), "add-prefix"),
    (UNEXPECTED.format("_orig_mod.fc.weight"), "prefix=_orig_mod."),
    (UNEXPECTED.format("bert.embeddings.position_ids"), "--pass=transformers-position-ids"),
    (MISSING.format("bert.embeddings.position_ids"), "position-ids{direction=down}"),
    (UNEXPECTED.format("bn1.num_batches_tracked"), "torch 0.4.1"),
    (UNEXPECTED.format("features.denseblock1.denselayer1.norm.1.weight"), "densenet-keys"),
    (UNEXPECTED.format("0.parametrizations.weight.original0"), "state-dict-weight-norm"),
    (MISSING.format("LayerNorm.weight") + UNEXPECTED.format("LayerNorm.gamma"), "bert-layernorm"),
    (MISSING.format("layers.0.self_attn.q_proj.weight"), "split-in-proj"),
    (MISSING.format("mid.attentions.0.to_q.weight"), "whole segments"),
    (MISSING.format("conv.weight_v"), "spectral norm"),
    ("KeyError: 'block0.model.1.weight'", "spectral norm"),
    ("Unexpected running stats buffer(s) for InstanceNorm2d", "--assume-at"),
    ("size mismatch for transformer.h.0.attn.c_attn.weight: copying a param with shape", "Conv1D"),
    ("size mismatch for scale: copying a param with shape torch.Size([])", "reshape key"),
    ("PytorchStreamReader failed reading zip archive: failed finding central directory", "cut"),
    ("unexpected EOF, expected 877244 more bytes. The file might be corrupted.", "cut short"),
    ("invalid load key, 'v'.", "git lfs pull"),
    ("invalid load key, '<'.", "web page"),
    ("invalid load key, '\\x04'.", "Lua Torch"),
    ("No module named 'torch.utils.serialization'", "Lua Torch"),
    ("No module named 'models'", "rename-module{from=models,"),
    ("No module named 'numpy._core'", "--numpy=1"),
    ("No module named 'pathlib._local'; 'pathlib' is not a package", "Python 3.13"),
    ("No module named 'torch.nn.backends.thnn'", "_backend"),
    ("No module named '__torch__'", "torch.jit.load"),
    ("No module named 'torch._six'", "not involved"),
    ("cannot import name '_LinearWithBias' from 'torch.nn.modules.linear'", "not involved"),
    ("m.pth is a zip archive (did you mean to use torch.jit.load()?)", "torch 1.6"),
    ("Attempted to read a PyTorch file with version 3, but the maximum", "older container"),
    ("PytorchStreamReader failed locating file constants.pkl: file not found", "holds no code"),
    ('Expected hasRecord("version") to be true, but got false.', "version record"),
    ("Cannot use ``weights_only=True`` with files saved in the legacy .tar format.", "as a zip"),
    ("cannot instantiate 'PosixPath' on your system", "pure-posix-paths"),
    ("cannot instantiate 'WindowsPath' on your system", "pure-windows-paths"),
    ("'ascii' codec can't decode byte 0xc3 in position 5", "Python 2"),
    (ABSENT.format("RecorderMeter", "__main__"), "from=__main__.RecorderMeter"),
    (ABSENT.format("_rebuild_tensor_v2", "torch._utils"), "torch 0.4 "),
    (LACKS.format("module", "_rebuild_tensor_v2"), "torch 0.4 "),
    ("module 'torch._utils' has no attribute '_rebuild_tensor'", "torch 0.1.11"),
    (ABSENT.format("_rebuild_parameter", "torch._utils"), "torch 1.0"),
    (ABSENT.format("SiLU", "torch.nn.modules.activation"), "torch 1.7.1 and later"),
    (ABSENT.format("_LinearWithBias", "torch.nn.modules.linear"), "output projection"),
    (ABSENT.format("ConvBNReLU", "torchvision.models.mobilenet"), "torchvision-moved-classes"),
    (ABSENT.format("Conv2dNormActivation", "torchvision.ops.misc"), "container.Sequential"),
    (LACKS.format("BatchNorm2d", "track_running_stats"), "bn-track-stats"),
    (LACKS.format("SynchronizedBatchNorm3d", "track_running_stats"), "bn-track-stats"),
    (LACKS.format("MyLoader", "persistent_workers"), "torch 1.7"),
    (LACKS.format("Upsample", "recompute_scale_factor"), "torch 1.11"),
    (LACKS.format("ConvTranspose2d", "padding_mode"), "torch 1.1 "),
    (LACKS.format("GRU", "_flat_weights_names"), "torch 1.4"),
    (LACKS.format("LSTM", "proj_size"), "torch 1.8"),
    (LACKS.format("Conv", "_non_persistent_buffers_set"), "torch 1.6"),
    (LACKS.format("GELU", "approximate"), "torch 1.12"),
    (LACKS.format("AvgPool3d", "divisor_override"), "torch 1.2"),
    (LACKS.format("TransformerEncoderLayer", "norm_first"), "torch 1.10"),
    (LACKS.format("MultiheadAttention", "batch_first"), "torch 1.9"),
    (LACKS.format("ReLU", "threshold"), "Before torch 1.1"),
    (LACKS.format("Adam", "defaults"), "left out its defaults"),
    (LACKS.format("CrossEntropyLoss", "label_smoothing"), "torch 1.10.2 and later"),
    ("If capturable=False, state_steps should not be CUDA tensors.", "1.12.1"),
    ("KeyError: 'maximize'", "parameter groups"),
    ("Missing key in checkpoint state_dict: optim.fc.decoupled_weight_decay.", "--emit=dcp"),
    ("Default upsampling behavior when mode=bilinear is changed", "align_corners=True"),
    ('another output size with padding_mode="circular"', "each side"),
    ("the learning rate misses its milestones after resuming", "integers"),
    ("Expected at most 12 arguments but found 13 positional arguments.", "aten::_convolution"),
    ("Unknown builtin op: aten::scaled_dot_product_attention.", "--emit=python"),
    ("TorchScript archives are no longer supported by torch.load.", "--emit=python"),
    ("Could not run 'aten::conj.out' with arguments from the\n'CUDATensorId' backend.", "p=2"),
    ("Could not run 'aten::add' with arguments from the 'SparseMPS' backend.", "No rewrite"),
    ("No module named models", "rename-module{from=models,"),
    ("module '__main__' has no attribute 'Net'", "from=__main__.Net"),
    ("module 'torch.nn.modules.activation' has no attribute 'SiLU'", "torch 1.7.1 and later"),
    ("module 'torchvision.models.mobilenet' has no attribute 'ConvBNReLU'", "moved-classes"),
    (ABSENT.format("Focus", "models.common"), "from=models.common.Focus"),
    ("'utf-8' codec can't decode byte 0x80 in position 0: invalid start byte", "Python 2"),
    (RESTRICTED + "Unsupported class numpy.core.multiarray.scalar", "args['lr']"),
    (GLOBAL.format("omegaconf.listconfig.ListConfig"), "configuration object"),
    (GLOBAL.format("lightning_fabric.utilities.data.AttributeDict"), "configuration object"),
    (GLOBAL.format("pytorch_lightning.callbacks.early_stopping.EarlyStopping"), "by its class"),
    (UNEXPECTED.format("encoder._orig_mod.fc.weight"), "strip-compiled"),
    (UNEXPECTED.format("module._orig_mod.fc.weight"), "both prefixes"),
    (MISSING.format("_orig_mod.fc.weight"), "add-prefix{prefix=_orig_mod.}"),
    ("Default process group has not been initialized, please make sure", "--map-location=cpu"),
    ("Default process group is not initialized", "DistributedDataParallel"),
    ("SyncBatchNorm expected input tensor to be on GPU or XPU", "plain batch normalisation"),
    (LACKS.format("DeviceMesh", "_mesh_dim_names"), "DTensor"),
    (
        'Need to initialize default process group using "init_process_group" before loading'
        " ShardedTensor",
        "--weights-only",
    ),
    ("Local world size at save time was 2, but at load time was 1", "ShardedTensor"),
    (
        "Could not run 'aten::empty.memory_format' with arguments from the 'XLA' backend.",
        "--map-location=cpu",
    ),
    ("<class 'numpy.random._pcg64.PCG64'> is not a known BitGenerator module.", "--numpy=1"),
    ("__randomstate_ctor() takes from 0 to 1 positional arguments but 2 were given", "--numpy=1"),
    ("No module named 'torch.torch_version'", "TorchVersion"),
    ("No module named 'torch.ao'", "quantized layers moved"),
    ("No module named 'torch.ao.nn.quantized'", "quantized layers moved"),
    ("No module named 'torch.nn.utils.parametrize'", "keeps elsewhere or lacks"),
    (MISSING.format("0.weight_fake_quant.activation_post_process.min_val"), "min_vals"),
    (UNEXPECTED.format("0.weight_fake_quant.activation_post_process.min_vals"), "min_vals"),
    (LACKS.format("Conv2d", "_modules"), "quantized convolution"),
    (LACKS.format("ConvReLU2d", "_backward_hooks"), "quantized convolution"),
    ("Expected state_dict to be dict-like, got <class 'Net'>.", "--pass=state-dict"),
    (MISSING.format("LayerNorm.weight"), "If it is an early BERT port"),
    ("on CUDA device 2 but torch.cuda.device_count() is 1", "--map-location=cpu"),
    ("KeyError: '0.scale'", "--pass=state-dict"),
    ("KeyError: 'fc._packed_params.dtype'", "--pass=state-dict"),
]

# Each report's own symptom leads to a command.
for case in (Path(__file__).parents[1] / "Inputs" / "reports").glob("*/case.json"):
    CASES.append((json.loads(case.read_text())["symptom"], "ckpt-opt FILE"))


def explain(*words, given=""):
    done = subprocess.run(["ckpt-info", *words], input=given, capture_output=True, text=True)
    return done.returncode, " ".join(done.stdout.split())


wrong = [
    (message, answer)
    for message, wanted in CASES
    for answer in (explain(f"--explain={message}"), explain("--explain", given=TRACEBACK + message))
    if answer[0] != 0 or wanted not in answer[1]
]
assert not wrong, "\n".join(map(str, wrong))

for unknown in ("CUDA out of memory", LACKS.format("Net", "my_own_thing"), "$(reboot)"):
    assert explain(f"--explain={unknown}") == (1, "")
