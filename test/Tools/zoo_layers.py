"""More cases for zoo.py: the layers, options and optimizers that its fixtures leave out."""

import torch
import zoo
from torch import nn, optim
from torch.nn.utils import prune
from zoo import IMAGE, LINE, SEQ, VEC, VOLUME, indices, layer, module, pair, wave

LARGE = (2, 4, 9, 10)


def chances():
    return [wave(VEC).sigmoid(), wave(VEC, 1).sigmoid()]


def triple():
    return [wave(VEC), wave(VEC, 1), wave(VEC, 2)]


def with_signs(shape):
    return lambda: [wave(shape), wave(shape, 1), wave((3,), 2).sign()]


def scores_and_signs():
    return [wave(VEC), wave(VEC, 1).sign()]


def bags():
    return [indices((8,), 9), torch.tensor([0, 3, 8])]


def pooled(rank, shape):
    return lambda: list(getattr(nn, f"MaxPool{rank}d")(2, return_indices=True)(wave(shape)))


def frozen_norm():
    norm = nn.BatchNorm2d(4)
    norm(wave(IMAGE))
    norm.track_running_stats = False
    return norm


def pruned():
    return prune.l1_unstructured(nn.Linear(4, 3), "weight", 0.5)


for kind in (
    *("CELU", "Hardshrink", "Hardsigmoid", "Hardswish", "LogSigmoid", "Mish"),
    *("Softsign", "Tanhshrink"),
):
    layer(kind, VEC)
layer("GELU-tanh", VEC, "tanh")
layer("Softmax-dim", LINE, 2)
layer("Softmax2d", IMAGE)
layer("PReLU-channels", IMAGE, 4)
layer("Dropout1d", LINE, train=False)
layer("Dropout3d", VOLUME, train=False)
layer("FeatureAlphaDropout", IMAGE, train=False)

for mode in ("reflect", "replicate", "circular"):
    layer("Conv2d-" + mode + "-uneven", IMAGE, 4, 2, 3, padding=(1, 2), padding_mode=mode)
layer("Conv1d-same-even", LINE, 4, 2, 4, padding="same")
layer("ConvTranspose2d-options", IMAGE, 4, 2, 3, 2, 1, 1, 2, dilation=2)
layer("Unfold", IMAGE, 2, padding=1)
layer("Fold", (2, 12, 9), (4, 4), 2)
layer("Unflatten", VEC, 1, (2, 2))
layer("PairwiseDistance", pair, 1.5)
layer("Embedding-renorm", zoo.tokens, 9, 4, max_norm=1.0, scale_grad_by_freq=True)
layer("EmbeddingBag-max", zoo.tokens, 9, 4, mode="max")
layer("EmbeddingBag-offsets", bags, 9, 4, mode="sum", include_last_offset=True, padding_idx=2)

layer("BatchNorm1d-cumulative", VEC, 4, momentum=None)
layer("InstanceNorm2d-tracked", IMAGE, 4, track_running_stats=True)
layer("SyncBatchNorm", IMAGE, 4, train=False)
layer("RMSNorm", VEC, 4)
layer("LocalResponseNorm-strong", IMAGE, 4, 0.5)
module("frozen-norm", frozen_norm, IMAGE)
module("pruned", pruned, VEC)
module("weight-norm-whole", lambda: nn.utils.weight_norm(nn.Linear(4, 3), dim=None), VEC)
module("spectral-transposed", lambda: nn.utils.spectral_norm(nn.ConvTranspose2d(4, 3, 2)), IMAGE)

layer("AvgPool2d-options", IMAGE, 3, 2, 1, True, False)
layer("AvgPool2d-divisor", IMAGE, 2, divisor_override=3)
layer("MaxPool2d-indices", IMAGE, 2, 1, 1, 2, return_indices=True)
layer("AdaptiveAvgPool2d-none", IMAGE, (None, 3))
layer("LPPool1d", LINE, 4, 3, 2)
layer("FractionalMaxPool2d", LARGE, (2, 3), (4, 5), _random_samples=wave((2, 4, 2)).sigmoid())
for rank, shape in ((1, LINE), (2, (2, 4, 4, 6)), (3, (2, 1, 4, 4, 4))):
    layer(f"MaxUnpool{rank}d", pooled(rank, shape), 2)
    for kind in ("Zero", "Reflection", "Replication", "Circular"):
        layer(f"{kind}Pad{rank}d-uneven", shape, (1, 2, 0, 1, 2, 0)[: 2 * rank])

for mode, shape in (("linear", LINE), ("bicubic", IMAGE), ("trilinear", VOLUME)):
    layer("Upsample-" + mode, shape, scale_factor=1.7, mode=mode)
    layer("Upsample-aligned-" + mode, shape, size=4, mode=mode, align_corners=True)
for mode in ("nearest", "nearest-exact", "area"):
    layer("Upsample-uneven-" + mode, IMAGE, scale_factor=(1.7, 0.7), mode=mode)
layer("Upsample-recomputed", IMAGE, None, 1.7, "bilinear", recompute_scale_factor=True)
layer("PixelUnshuffle", (2, 1, 4, 6), 2)
layer("ChannelShuffle", IMAGE, 2)

layer("LSTM-projected", SEQ, 4, 3, 2, False, proj_size=2)
layer("MultiheadAttention-extras", zoo.three_sequences, 4, 2, 0.0, False, True, True)
layer("MultiheadAttention-batch-first", zoo.three_sequences, 4, 2, batch_first=True)
layer(
    "MultiheadAttention-sizes",
    lambda: [wave(SEQ), wave((3, 2, 5)), wave((3, 2, 6))],
    *(4, 2),
    kdim=5,
    vdim=6,
)
layer("TransformerEncoderLayer-norm-first", SEQ, 4, 2, 8, 0.0, "gelu", norm_first=True)
layer("TransformerEncoderLayer-module", SEQ, 4, 2, 8, 0.0, nn.ReLU())
layer("TransformerDecoderLayer-norm-first", zoo.two_sequences, 4, 2, 8, 0.0, norm_first=True)
layer("Transformer", zoo.two_sequences, 4, 2, 2, 2, 8, 0.0)
module(
    "classifier",
    lambda: nn.Sequential(zoo.small_cnn(), nn.Flatten(), nn.Linear(27, 2)),
    (2, 4, 8, 8),
)

layer("MSELoss-none", pair, reduction="none")
layer("SmoothL1Loss-beta", pair, beta=0.3)
layer("HuberLoss", pair, delta=0.3)
layer("SoftMarginLoss", scores_and_signs)
layer("HingeEmbeddingLoss", scores_and_signs, 0.5)
layer("CrossEntropyLoss-options", zoo.scores_and_labels, wave((4,)).abs(), ignore_index=0)
layer("CrossEntropyLoss-smooth", zoo.scores_and_labels, label_smoothing=0.2)
layer("BCELoss", chances, wave((4,)).abs())
layer("BCEWithLogitsLoss", chances, pos_weight=wave((4,)).abs())
layer("MultiLabelSoftMarginLoss", chances, reduction="sum")
layer("KLDivLoss", chances, reduction="batchmean")
layer("KLDivLoss-log", pair, log_target=True)
layer("PoissonNLLLoss", lambda: [wave(VEC).sigmoid(), wave(VEC).abs() * 3], False, True)
layer("GaussianNLLLoss", lambda: [*pair(), wave(VEC, 2).abs()], full=True)
layer("MarginRankingLoss", with_signs((3,)), 0.5)
layer("CosineEmbeddingLoss", with_signs(VEC), 0.1)
layer("MultiMarginLoss", zoo.scores_and_labels, 2, 0.5)
layer("MultiLabelMarginLoss", lambda: [wave(VEC), indices(VEC, 5) - 1])
layer("TripletMarginLoss", triple, 2.0, 1.0, swap=True)
layer("TripletMarginWithDistanceLoss", triple, margin=3.0)

for name, options in {
    "SGD-nesterov": {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1},
    "SGD-damped": {"momentum": 0.5, "dampening": 0.3, "maximize": True},
    "Adam-amsgrad": {"amsgrad": True, "weight_decay": 0.1, "eps": 0.5},
    "AdamW-decay": {"weight_decay": 2.0},
    "Adamax": {"weight_decay": 0.1},
    "NAdam": {"momentum_decay": 0.5},
    "RAdam": {},
    "RMSprop-centered": {"centered": True, "momentum": 0.5},
    "Adagrad-decay": {"lr_decay": 0.5},
    "ASGD": {"lambd": 0.5},
    "Rprop": {},
}.items():
    zoo.resumed(name, lambda p, n=name, o=options: getattr(optim, n.split("-")[0])(p, 0.05, **o))
