"""Layers of torch.nn, each with the shape of an input. Each must come back as its real class."""

from torch import nn

ROWS, LINE, IMAGE, VOLUME = (3, 4), (2, 4, 6), (2, 4, 6, 6), (2, 4, 4, 4, 4)
# The words that make one, after `nn.`; and the first release that has it so.
LAYERS = [
    *[("Linear(4, 2)", ROWS), ("Linear(6, 2, bias=False)", LINE), ("Identity()", ROWS)],
    *[("Flatten()", IMAGE), ("Flatten(0, 1)", IMAGE), ("Unflatten(1, (2, 2))", ROWS, "2.0")],
    ("Conv1d(4, 2, 3, stride=2, padding=1, dilation=2)", LINE),
    ("Conv2d(4, 6, (3, 1), padding=(1, 0), groups=2, bias=False)", IMAGE),
    ("Conv2d(4, 2, 3, padding='same')", IMAGE, "1.9"),
    ("Conv2d(4, 2, 3, padding=(1, 2), padding_mode='reflect')", IMAGE, "1.12"),
    ("Conv3d(4, 2, 2)", VOLUME),
    ("ConvTranspose1d(4, 2, 3, stride=2, output_padding=1)", LINE),
    ("ConvTranspose2d(4, 6, 2, stride=2, groups=2, bias=False)", IMAGE),
    *[("BatchNorm1d(4)", ROWS), ("BatchNorm2d(4, momentum=None)", IMAGE)],
    ("BatchNorm2d(4, eps=0.01, affine=False)", IMAGE),
    ("BatchNorm3d(4, track_running_stats=False)", VOLUME),
    *[("InstanceNorm2d(4)", IMAGE), ("InstanceNorm1d(4, affine=True)", LINE)],
    *[("LayerNorm(4)", ROWS), ("LayerNorm((4, 6), elementwise_affine=False)", LINE)],
    *[("LayerNorm(4, bias=False)", ROWS, "2.1"), ("GroupNorm(2, 4)", IMAGE)],
    ("RMSNorm(4)", ROWS, "2.4"),
    *[("Dropout(0.3)", ROWS), ("Dropout(inplace=True)", ROWS), ("Dropout2d(0.2)", IMAGE)],
    *[("Dropout1d()", LINE, "1.12"), ("AlphaDropout(0.1)", ROWS)],
    *[(f"{name}()", ROWS) for name in ("ReLU", "ReLU6", "SELU", "Sigmoid", "Tanh", "GELU")],
    *[(f"{name}()", ROWS) for name in ("LogSigmoid", "Softsign", "Tanhshrink", "PReLU", "GLU")],
    *[(f"{name}(inplace=True)", ROWS, "1.9") for name in ("SiLU", "Mish", "Hardswish", "ReLU6")],
    *[("Hardsigmoid()", ROWS), ("LeakyReLU(0.2, True)", ROWS), ("ELU(0.5)", ROWS)],
    *[("CELU(0.5)", ROWS), ("Hardtanh(-0.5, 0.25)", ROWS), ("Threshold(0.1, 2.0)", ROWS)],
    *[("GELU('tanh')", ROWS, "1.12"), ("Softplus(2, 10)", ROWS), ("Softshrink(0.25)", ROWS)],
    *[("Hardshrink()", ROWS), ("Softmax(-1)", ROWS), ("LogSoftmax(1)", ROWS)],
    *[("PixelShuffle(2)", IMAGE), ("PixelUnshuffle(2)", IMAGE, "1.8")],
    *[("MaxPool1d(2)", LINE), ("MaxPool2d(3, 2, 1, ceil_mode=True)", IMAGE)],
    *[("MaxPool3d(2)", VOLUME), ("AvgPool1d(2)", LINE), ("AvgPool2d((2, 3), 1)", IMAGE)],
    *[("AdaptiveAvgPool1d(2)", LINE), ("AdaptiveAvgPool2d((1, 2))", IMAGE)],
    *[("AdaptiveAvgPool3d(1)", VOLUME), ("AdaptiveMaxPool2d(2)", IMAGE)],
    *[("ReflectionPad2d(1)", IMAGE), ("ReplicationPad1d((0, 2))", LINE)],
    *[("ZeroPad2d((1, 0, 2, 0))", IMAGE), ("ConstantPad1d(1, 0.5)", LINE)],
    *[
        ("Upsample(scale_factor=2.0)", IMAGE, "1.7"),
        ("Upsample((8, 9), mode='bilinear')", IMAGE, "1.7"),
    ],
    ("Upsample(scale_factor=1.5, mode='bicubic', align_corners=True)", IMAGE, "1.7"),
    *[
        ("LSTM(6, 3, 2, batch_first=True, bidirectional=True)", LINE),
        ("GRU(6, 3, bias=False)", LINE),
    ],
    *[("LSTM(6, 3, proj_size=2)", LINE, "1.8"), ("RNN(6, 3, nonlinearity='relu')", LINE, "1.11")],
    *[("LSTMCell(4, 3)", ROWS), ("GRUCell(4, 3)", ROWS), ("RNNCell(4, 3, False)", ROWS)],
    *[("Embedding(9, 3, padding_idx=2)", None), ("Embedding(9, 3)", None)],
]


class Holder(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x * 1)
