"""What the readers and writers share.

From a file to a label: `text` parses it, `pictures` finds its pictures and `splits` their parts, `class_lists` and
`classes` say what its classes are, and `shapes` (or `regions`, for masks) gathers each eye's `parts` into an
`EyeLabel`. `attributes` holds what is said of an eye or a picture besides its geometry.
"""
