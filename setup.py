"""Compile the solver. Everything else is declared in pyproject.toml."""

import os
import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

if sys.platform == "win32":
    openmp, compile_args = [], ["/O2", "/openmp"]
else:
    # Apple's compiler ships without OpenMP; the solver then runs on one thread.
    openmp = [] if sys.platform == "darwin" else ["-fopenmp"]
    # Without no-trapping-math, GCC will not vectorize a loop that compares numbers.
    compile_args = ["-O3", "-g0", "-fno-trapping-math", "-fno-math-errno", *openmp]

solver = Extension(
    "*",
    ["sklearn_gamlr/_solver/*.pyx"],
    language="c++",
    extra_compile_args=compile_args,
    extra_link_args=openmp,
)

setup(
    ext_modules=cythonize(
        solver,
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
