"""Compile the Cython modules. Everything else is declared in pyproject.toml."""

import os
import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

if sys.platform == "win32":
    compile_args, link_args = ["/O2", "/std:c++17"], []
else:
    link_args = ["-pthread"]
    compile_args = ["-std=c++17", "-O3", "-g0", "-fno-math-errno", *link_args]
    # GCC vectorizes neither a loop that compares numbers, if that may trap, nor
    # a loop over the solver's eight lanes, if it has unrolled it first.
    compile_args += [
        "-fno-trapping-math",
        "--param=max-completely-peel-times=4",
        "--param=unroll-jam-max-unroll=0",
    ]

kernels = Extension(
    "*",
    ["sklearn_gamlr/*/*.pyx"],
    language="c++",
    extra_compile_args=compile_args,
    extra_link_args=link_args,
)

setup(
    ext_modules=cythonize(
        kernels,
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": "SKLEARN_GAMLR_BOUNDS_CHECKS" in os.environ,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
