"""Layers of one shape share one run of a rule, and must each get what a run of their own gives.

REQUIRES: torch-2.13
RUN: %{torch-2.13} %s
"""

import unittest
from collections import OrderedDict

import torch
from commands import InFolder
from torch import nn

COUNT = 40


class Shapes(InFolder):
    def edited(self, statements, prepare=lambda index, layer: None):
        model = nn.Sequential(*(nn.Linear(1, 1) for _ in range(COUNT)))
        for index, layer in enumerate(model):
            prepare(index, layer)
        torch.save(model, "in.pth")
        self.said = self.succeeds(f"in.pth {self.rules(statements)} -o out.pth")
        return list(torch.load("out.pth", weights_only=False))

    def test_values_decide_for_each_layer(self):
        values = [
            0,
            0,
            1,
            0.0,
            False,
            "",
            "a",
            None,
            [],
            [0],
            {},
            OrderedDict(),
            {"k": 1},
            (),
            2**70,
        ]

        def prepare(index, layer):
            layer.mark = values[index % len(values)]

        layers = self.edited("match module m: torch.nn.Linear if m.mark { drop m.mark }", prepare)
        for index, layer in enumerate(layers):
            self.assertEqual(hasattr(layer, "mark"), not values[index % len(values)], index)

    def test_a_hook_table_with_an_entry_is_not_taken_for_an_empty_one(self):
        def prepare(index, layer):
            if index == 30:
                layer._forward_hooks[7] = "hook"

        rule = "match module m: torch.nn.Linear add m.hooks = len(m._forward_hooks)"
        hooks = [layer.hooks for layer in self.edited(rule, prepare)]
        self.assertEqual(hooks, [index == 30 for index in range(COUNT)])
        self.assertIn(f"and {COUNT - 1} more", self.said)

    def test_the_keys_of_its_tables_count(self):
        def prepare(index, layer):
            if index % 7 == 5:
                layer.register_buffer("scale", torch.ones(1))

        layers = self.edited("match module m: torch.nn.Linear default m.scale = none", prepare)
        for index, layer in enumerate(layers):
            self.assertEqual(layer.scale is None, index % 7 != 5, index)

    def test_several_edits_keep_the_order_of_the_rest(self):
        layers = self.edited(
            "match module m: torch.nn.Linear\n"
            "drop m.training add m.a = 1 drop m.out_features set m.in_features = 5 add m.b = 2"
        )
        kept = [name for name in vars(nn.Linear(1, 1)) if name not in ("training", "out_features")]
        for layer in layers:
            self.assertEqual(list(vars(layer)), [*kept, "a", "b"])
            self.assertEqual((layer.in_features, layer.a, layer.b), (5, 1, 2))

    def test_new_containers_are_shared_as_the_rule_says(self):
        layers = self.edited(
            "let common = []\n"
            "match module m: torch.nn.Linear add m.own = []\n"
            "match module m: torch.nn.Linear add m.common = common\n"
            "match module m: torch.nn.Linear let x = {} add m.first = x add m.second = x\n"
            "match module m: torch.nn.Linear add m.alias = m._forward_hooks"
        )
        for name, count in [("own", COUNT), ("common", 1), ("first", COUNT), ("alias", COUNT)]:
            self.assertEqual(len({id(getattr(layer, name)) for layer in layers}), count, name)
        for layer in layers:
            self.assertIs(layer.first, layer.second)
            self.assertIs(layer.alias, layer._forward_hooks)

    def test_a_copied_table_has_the_layer_s_own_entries(self):
        def prepare(index, layer):
            layer.notes = {"index": index}

        rule = "match module m: torch.nn.Linear set m.notes = ordered_dict(m.notes)"
        for index, layer in enumerate(self.edited(rule, prepare)):
            self.assertEqual((type(layer.notes), layer.notes), (OrderedDict, {"index": index}))

    def test_what_earlier_layers_have_changed_is_seen(self):
        def prepare(index, layer):
            layer.last = index == 10

        layers = self.edited(
            "let seen = {}\n"
            "match module m: torch.nn.Linear\n"
            "if m.last { add seen.one = 1 } else if seen { add m.after = true }",
            prepare,
        )
        self.assertEqual([hasattr(x, "after") for x in layers], [i > 10 for i in range(COUNT)])

    def test_tensors_of_one_type_differ_in_their_elements(self):
        torch.save([torch.full((1,), index % 9) for index in range(COUNT)], "in.pth")
        rule = self.rules("match tensor t where shape(t) == (1,) and item(t) == 8 replace t with 0")
        self.succeeds(f"in.pth {rule} -o out.pth")
        replaced = [isinstance(value, int) for value in torch.load("out.pth")]
        self.assertEqual(replaced, [index % 9 == 8 for index in range(COUNT)])

    def test_empty_tables_keep_their_identity(self):
        shared = OrderedDict()

        def prepare(index, layer):
            if index < 2:
                layer._backward_hooks = shared

        rule = "match module m: torch.nn.Linear add m._forward_hooks[1] = m.in_features"
        layers = self.edited(rule, prepare)
        self.assertEqual(len({id(layer._backward_hooks) for layer in layers}), COUNT - 1)
        for layer in layers:
            self.assertEqual((layer._forward_hooks, layer._forward_pre_hooks), ({1: 1}, {}))


unittest.main()
