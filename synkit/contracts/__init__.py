"""The plugin contracts that `synkit.gp` and `synkit.fitting` depend on.

`synkit.plugin` adds those that depend on these two packages, and exports all of them.
"""
