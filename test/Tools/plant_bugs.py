"""Writes the source of planners with bugs in them. PLANTED_BUG=NAME switches one on at run time.

usage: plant_bugs.py SOURCE OUTPUT
"""

import sys
from pathlib import Path

# For each file: the right code, and the same with a choice in it.
BUGS = {
    "KeyPlanner.cpp": {
        "  return prefix + key;": '  return prefix + key + (has("rename") ? "x" : "");',
        "if (!matches(pattern, entry.key, captures))": 'if (!matches(pattern, entry.key, captures) || (has("drop") && position == 1))',
        "  TRY(addOutputs(": '  if (has("default")) values[0] = entry.value;\n'
        '  if (has("split")) std::swap(values[0], values[1]);\n  TRY(addOutputs(',
    },
    "TensorPlanner.cpp": {
        "concatTensors(graph, in,": 'concatTensors(graph, Tensors(llvm::reverse_conditionally(in, has("concat"))),',
        "reshapeTensor(graph, *in[0], formula, arguments.sizes)": 'has("reshape") ? reshapeTo(graph, *in[0], {in[0]->shape[1], -1}) : reshapeTensor(graph, *in[0], formula, arguments.sizes)',
        "return one(sliceTensor(graph, *in[0],": 'return one(sliceTensor(graph, has("slice") ? *TRY(restrideTensor(graph, *in[0], 4, {3, 4}, {4, 1})) : *in[0],',
        "fillTensor(graph, *in[0], arguments.value)": 'fillTensor(graph, *in[0], has("fill") ? graph.integer(7) : arguments.value)',
        "casts->cast(*in[0],": 'casts->cast(has("cast") ? *llvm::cantFail(casts->cast(*in[0], *DType::named("f8e5m2"), key)) : *in[0],',
        "if (reversed && !(": 'if (reversed && !has("down") && !(',
    },
    "TensorArithmetic.cpp": {
        "strides.push_back(extent == 1 ? 0 : stride);": 'strides.push_back(extent == 1 || has("broadcast") ? 0 : stride);',
        "function = function == Reduction::SumOfSquares ?": 'function = !has("norm") && function == Reduction::SumOfSquares ?',
        "elementsAs(graph, right, working)": 'elementsAs(graph, has("product") ? left : right, working)',
    },
}
SWITCH = """#include <cstdlib>
#include <string_view>
static bool has(std::string_view bug) { return bug == std::getenv("PLANTED_BUG"); }
"""

source, output = map(Path, sys.argv[1:])
text = source.read_text()
for right, wrong in BUGS[source.name].items():
    assert text.count(right) == 1, f"{source} no longer has one {right!r}"
    text = text.replace(right, wrong)
output.write_text(SWITCH + text)
