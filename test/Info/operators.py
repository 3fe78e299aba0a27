# REQUIRES: torch-1.9, torch-2.13
# RUN: %{torch-2.13} -W ignore %s %t
# RUN: %{torch-1.9} -c 'import torch; torch.jit.load("%t")' 2>/dev/null && exit 1 || true
# RUN: not ckpt-info %t --target=1.9 2>&1 | FileCheck %s
# RUN: ckpt-info %t --target=2.13
# CHECK: error: torch 1.9.1 lacks the operator aten::scaled_dot_product_attention
# CHECK-NOT: lacks the operator

import sys

import torch


class Attend(torch.nn.Module):
    def forward(self, x):
        return torch.nn.functional.scaled_dot_product_attention(x, x, x).relu()


torch.jit.trace(Attend(), torch.ones(1, 2, 2)).save(sys.argv[1])
