# Kernels in many styles, each held to a plain C reference.
