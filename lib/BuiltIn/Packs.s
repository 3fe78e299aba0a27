# Embeds the compiled profiles and rules. BuiltIn.cpp declares these symbols.
	.macro embed symbol, file
	.balign 16
	.globl \symbol\()Start, \symbol\()End
\symbol\()Start:
	.incbin "\file"
\symbol\()End:
	.endm

	.section .rodata
	embed ckptProfiles, profiles.pack
	embed ckptRules, rules.pack
	embed ckptOperators, script/operators.script
	embed ckptBindings, script/bindings.txt
	embed ckptLayers, script/layers.script
	embed ckptRuntime, script/runtime.py
	embed ckptSourceReader, python/read_sources.py

	.section .note.GNU-stack, "", %progbits
