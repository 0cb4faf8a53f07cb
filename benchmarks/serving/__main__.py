"""Measures what tuning for a server gives, with a load program that shares no code with routetuner.

bert-traffic       searched profiles against the best single one, on requests that the job never saw
bert-throughput    searched streams and batch against a 4×4 grid, at a length of 128
resnet-throughput  the same for ResNet-50

Each step saves its result as it comes, and is skipped once that is saved. `run` needs a built
package, a GPU and nvcc, with TensorRT's headers on CPATH and its libraries on LD_LIBRARY_PATH.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import throughput
import traffic
from bench import Bench, Shape, read, result_file

ROOT = Path(__file__).resolve().parents[2]
TRAFFIC = "bert-traffic"
SAMPLES: dict[str, Shape] = {"bert-throughput": (128,), "resnet-throughput": (3, 224, 224)}
EXPERIMENTS = [TRAFFIC, *SAMPLES]
FP16 = " ".join(f"-precision:{kind}=fp16" for kind in ("matmul", "conv", "norm", "softmax", "pointwise"))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "benchmarks/serving", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    run, show = map(steps.add_parser, ("run", "table"))
    for step in (run, show):
        step.add_argument("--results", type=absolute, default=ROOT / "benchmarks/results/serving")
    run.add_argument("--experiments", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    run.add_argument("--bert", type=absolute, help="of any batch and length, as export_bert.py writes it")
    run.add_argument("--resnet", type=absolute, help="has one input, of any batch")
    run.add_argument("--route", default=FP16, help="of every engine, as --route=-builder:opt_level=1; default: fp16")
    run.add_argument("--timeLimit", type=float, default=3600, help="the seconds after which whatever runs is killed")
    run.add_argument("--scratch", type=absolute, default=ROOT / "target/serving", help="keeps engines and logs")
    run.add_argument("--package", type=absolute, default=ROOT / "ops/target/routetuner")
    run.add_argument("--loadProgram", type=absolute, help="default: load.cpp, compiled now")
    run.add_argument("flags", nargs="*", metavar="FLAG", help="after --, more flags for every tune: -- --fp16")
    options = parser.parse_args()
    for name in options.experiments if options.step == "run" else []:
        if getattr(options, model_of(name)) is None:
            parser.error(f"{name} needs --{model_of(name)}")
    return options


def absolute(path: str) -> Path:
    return Path(path).absolute()


def model_of(experiment: str) -> str:
    return experiment.partition("-")[0]


def compile_load(folder: Path) -> Path:
    program, link, source = folder / "load", folder / "libnvinfer.so", Path(__file__).with_name("load.cpp")
    # TensorRT's wheels have the library only under its versioned name, which -l does not find.
    places = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    library = next((file for place in places for file in Path(place).glob("libnvinfer.so*")), None)
    link.unlink(missing_ok=True)
    if library:
        link.symlink_to(library.absolute())
    subprocess.run(
        ["nvcc", "-std=c++17", "-O2", "-w", "-o", program, source, f"-L{folder}", "-lnvinfer", "-lpthread"], check=True
    )
    return program


def measure(options: argparse.Namespace) -> bool:
    """Says whether every experiment succeeded."""
    deadline = time.monotonic() + options.timeLimit
    for folder in (options.scratch, options.results):
        folder.mkdir(parents=True, exist_ok=True)
    load_program = options.loadProgram or compile_load(options.scratch)
    succeeded = True
    for name in options.experiments:
        bench = Bench(
            name,
            getattr(options, model_of(name)),
            options.route,
            options.flags,
            options.package,
            load_program,
            options.scratch,
            options.results,
            deadline,
        )
        try:
            if name == TRAFFIC:
                traffic.run(bench)
            else:
                throughput.run(bench, SAMPLES[name])
        except (RuntimeError, subprocess.SubprocessError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            succeeded = False
    return succeeded


def print_tables(results: Path) -> None:
    for name in EXPERIMENTS:
        if not result_file(results, name, "load").exists():
            print(f"{name} is not measured.\n")
            continue
        job, load = (read(result_file(results, name, step)) for step in ("job", "load"))
        profiles = len(job["serving"]["profiles"])
        print(f"{name} on {job['setting']['device']}, tuned in {job['seconds']:.0f} s. Profiles: {profiles}.\n")
        header, *rows = traffic.table(load) if name == TRAFFIC else throughput.table(job, load)
        for row in (header, ["---"] * len(header), *rows):
            print("| " + " | ".join(row) + " |")
        print()


def main() -> int:
    options = parse()
    succeeded = options.step == "table" or measure(options)
    print_tables(options.results)
    return int(not succeeded)


if __name__ == "__main__":
    sys.exit(main())
