"""Builds OpenCL programs with a GPU maker's compiler, and looks for spills in the product kernels.

    gpu_builds.py [--short] COMPILER FOLDER...

The folders hold the programs that the mimic has kept: see tools/test-gpus. The check fails if a
program does not build, if a product kernel keeps anything in scratch memory, or if the folders lack
one of the portable tier's kernels.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parents[1] / "kernels/opencl/portable"
KERNEL_NAME = re.compile(r"^(?:KERNEL )?(\w+)\(\w+_parameters p,", re.MULTILINE)
PRODUCTS = {"tiled_gemm", "integer_gemm", "gemv", "attention", "decode_attention", "recurrent"}
# The short form builds one program for each source and each setting of these macros.
REGISTER_MACROS = (
    "number",
    "ROW_QUADS",
    "COLUMN_QUADS",
    "TILE_DEPTH",
    "BITS",
    "ROWS",
    "HELD_DEPTH",
    "NEEDS_OPENCL_3",
)


@dataclass
class Program:
    path: Path
    options: list[str]
    kernels: frozenset[str]
    macros: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Program":
        text = path.read_text()
        # The plugin's own definitions end where the embedded source begins.
        definitions = text[: re.search(r"#define TENON_", text).start()]  # type: ignore[union-attr]
        return cls(
            path,
            text.partition("\n")[0].split()[1:],
            frozenset(KERNEL_NAME.findall(text)),
            dict(re.findall(r"^#define (\w+) (.*)", definitions, re.MULTILINE)),
        )


def run(command: list[str | Path]) -> None:
    subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


# Each compiler returns every kernel's bytes of scratch memory, for spills and for arrays.


def build_for_gen9(program: Program, output: Path) -> dict[str, int]:
    # Gen9 has no dot product, though a test's device may claim one.
    if "integer_gemm" in program.kernels and "NEEDS_OPENCL_3" in program.macros:
        return {}
    target = ["-device", "skl", "--format", "zebin", "-options", " ".join(program.options)]
    files = ["-file", str(program.path), "-out_dir", str(output.parent), "-output", output.name]
    run(["ocloc", "compile", *target, *files, "-output_no_suffix"])
    binary = output.read_bytes().decode("latin-1")
    description = binary[binary.index("\nkernels:") : binary.index("\nkernels_misc_info:")]
    kernels = re.findall(r"^  - name: +(\w+)\n((?:   .*\n?)*)", description, re.MULTILINE)
    return {
        name: sum(int(size) for size in re.findall(r"usage: +\w+_space\s+size: +(\d+)", facts))
        for name, facts in kernels
    }


def run_clang(program: Program, output: Path, options: list[str]) -> None:
    run(["clang-15", "-x", "cl", *program.options, *options, program.path, "-o", output])


def build_for_rdna2(program: Program, output: Path) -> dict[str, int]:
    # Only NVIDIA's cards get the deep tiles that are among the T4's programs.
    if program.macros.get("TILE_DEPTH") == "64":
        return {}
    libraries = next(Path("/usr/lib").glob("*/amdgcn/bitcode"))
    target = [
        "-target",
        "amdgcn-amd-amdhsa",
        "-mcpu=gfx1031",
        f"--rocm-device-lib-path={libraries}",
    ]
    run_clang(program, output, [*target, "-include", str(HERE / "amd_builtins.cl"), "-O3", "-S"])
    pattern = r"\.name: +(\w+)\s+\.private_segment_fixed_size: +(\d+)"
    return {name: int(size) for name, size in re.findall(pattern, output.read_text())}


def build_for_spir(program: Program, output: Path) -> dict[str, int]:
    """This is the first stage of rusticl's compiler, which knows nothing of registers."""
    extensions = ["-Xclang", "-cl-ext=-cl_khr_fp64,-__opencl_c_fp64"]
    run_clang(program, output, ["-target", "spir64", *extensions, "-O0", "-c", "-emit-llvm"])
    return dict.fromkeys(program.kernels, 0)


Compiler = Callable[[Program, Path], dict[str, int]]
COMPILERS: dict[str, Compiler] = {
    "gen9": build_for_gen9,
    "rdna2": build_for_rdna2,
    "spir": build_for_spir,
}


def check(compiler: Compiler, program: Program) -> tuple[set[str], list[str]]:
    """Returns the kernels that were built, and the faults."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            scratch = compiler(program, Path(folder) / "program")
        except subprocess.CalledProcessError as error:
            return set(), [f"{program.path} does not build:\n{error.output}"]
    return set(scratch), [
        f"{program.path}: {name} needs {size} bytes of scratch memory"
        for name, size in scratch.items()
        if size > 0 and name in PRODUCTS
    ]


def find_programs(folders: list[Path], is_short: bool) -> list[Program]:
    """Leaves out the NVIDIA tier. Of the programs that count as one, it keeps the longest."""
    paths = [path for folder in folders for path in folder.glob("*.cl")]
    chosen: dict[object, Program] = {}
    for path in sorted(paths, key=lambda path: (path.stat().st_size, path.name)):
        program = Program.read(path)
        variant = (program.kernels, *map(program.macros.get, REGISTER_MACROS))
        if "EMULATED" not in program.macros and program.macros.get("HAS_PTX") != "1":
            chosen[variant if is_short else path.name] = program
    return list(chosen.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--short", action="store_true")
    parser.add_argument("compiler", choices=COMPILERS)
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()

    programs = find_programs(arguments.folders, arguments.short)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        compiler = COMPILERS[arguments.compiler]
        results = list(pool.map(lambda program: check(compiler, program), programs))
    built = {
        re.sub(r"^generated_.*", "GENERATED_NAME", name) for names, _ in results for name in names
    }
    faults = [fault for _, found in results for fault in found]
    wanted = {
        name for path in KERNELS.glob("*.cl") for name in KERNEL_NAME.findall(path.read_text())
    }
    faults += [
        f"No program built the kernel {name}." for name in sorted((wanted | PRODUCTS) - built)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    print(f"{arguments.compiler}: {len(programs)} programs, {len(faults)} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
