s/TABLES-1\.12/TABLES-1.8, _load_state_dict_post_hooks = ordered {}/
s/TABLES-1\.8/TABLES-1.6, _is_full_backward_hook = none/
s/TABLES-1\.6/TABLES-1.3, _non_persistent_buffers_set = call @builtins.set([])/
s/TABLES-1\.0/TABLES-1.3, _backend = call @torch.nn.backends.thnn._get_thnn_function_backend()/
s/TABLES-1\.3/TABLES-0.2, _state_dict_hooks = ordered {}, _load_state_dict_pre_hooks = ordered {}/
s/TABLES-0\.2/TABLES-0.1, _forward_pre_hooks = ordered {}/
s/TABLES-0\.1/training = true, _backward_hooks = ordered {}, _forward_hooks = ordered {}/
s/STATELESS/_parameters = ordered {}, _buffers = ordered {}, _modules = ordered {}/
