"""Compares routetuner with fp16 and ModelOpt on six real models, at 99% of their score.

Each step saves its results as they come, and skips those that are saved.

prepare  fetches the models and the data, and writes ONNX files and data sets. It needs Debian 12's
         packages, npm, micromamba, and Python with the packages in requirements.txt
rivals   makes the rivals' models on the CPU. It needs nvidia-modelopt[onnx] 0.46.0, but not for fp16
run      tunes, times and scores. It needs a built package, numpy and onnxruntime, and no network
time     times the jobs themselves, beside a cold fp16 build. It needs what run needs, and onnx.
         The two share each workload's job: whichever comes first runs it
table    prints the results
"""

import argparse
import subprocess
import sys
from pathlib import Path

import rivals
import table
from catalog import ROOT, WORKLOADS, Files
from durations import STEPS, Durations
from first_job import FirstJob
from measure import Measurement
from tuner import Tuner


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "benchmarks/real", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    prepare, make_rivals, run, time, show = map(steps.add_parser, ("prepare", "rivals", "run", "time", "table"))
    for step in (prepare, make_rivals, run, time):
        step.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
        step.add_argument("--files", type=absolute, default=ROOT / "target/real", help="has a folder for each workload")
    prepare.add_argument("--sources", type=absolute, default=ROOT / "target/real-sources", help="keeps the downloads")
    prepare.add_argument("--samples", type=int, help="so many in each part, at a batch of 2: for trying the steps out")
    make_rivals.add_argument("--only", nargs="+", choices=rivals.NAMES, default=rivals.NAMES)
    time.add_argument("--only", nargs="+", choices=STEPS, default=STEPS, help="the steps after job run it too")
    for step in (run, time, show):
        step.add_argument("--results", type=absolute, help="default: benchmarks/results/real")
        step.add_argument(
            "--rehearsal",
            action="store_true",
            help="leaves the published part unread, as an experiment must; results go to target/real-rehearsal",
        )
    run.add_argument(
        "--rivalBuilds",
        type=int,
        choices=range(1, 6),
        default=5,
        help="how many rivals are built at once, as a job's routes are; 1 lets each time its tactics alone",
    )
    run.add_argument("--caches", type=absolute, help="timing caches for all jobs; by default each starts from none")
    test_classes = f"{ROOT}/ops/target/test-classes:{ROOT}/common/core/target/test-classes"
    for step in (run, time):
        step.add_argument("--backend", choices=["tensorrt", "onnxruntime"], default="tensorrt")
        step.add_argument("--scratch", type=absolute, default=ROOT / "target/real-jobs", help="keeps engines, reports")
        step.add_argument("--package", type=absolute, default=ROOT / "ops/target/routetuner")
        step.add_argument("--testClasses", default=test_classes)
        step.add_argument("flags", nargs="*", metavar="FLAG", help="after --, more flags for tune: -- --maxWorkers=4")
    options = parser.parse_args()
    if options.step == "prepare" and options.samples is not None and (options.samples < 2 or options.samples % 2):
        parser.error("--samples must be 2, 4, 6 or so on")
    if options.step in ("run", "time", "table") and options.results is None:
        options.results = ROOT / ("target/real-rehearsal" if options.rehearsal else "benchmarks/results/real")
    return options


def absolute(path: str) -> Path:
    return Path(path).absolute()


def take_step(options: argparse.Namespace, files: Files) -> None:
    if options.step == "rivals":
        rivals.write(files, options.only)
    elif options.step in ("run", "time"):
        scratch = options.scratch / files.workload.name
        tuner = Tuner(files, scratch, options.package, options.testClasses, options.backend, options.flags)
        if options.step == "time":
            Durations(FirstJob(tuner, options.results, None)).run(options.only)
        else:
            Measurement(FirstJob(tuner, options.results, options.caches), options.rehearsal, options.rivalBuilds).run()
    elif not files.summary.exists():
        # Only this step needs PyTorch.
        from prepare import prepare
        from sources import Sources

        prepare(files, Sources(options.sources), options.samples)
    elif files.prepared()["trial"] != bool(options.samples):
        raise RuntimeError(f"{files.folder} was prepared with other --samples; remove it, or choose other --files")


def main() -> int:
    options = parse()
    failed = False
    for name in [] if options.step == "table" else options.workloads:
        try:
            take_step(options, Files(WORKLOADS[name], options.files / name))
        except (RuntimeError, subprocess.CalledProcessError) as error:
            print(f"{options.step} of {name} failed: {error}", file=sys.stderr)
            failed = True
    if options.step in ("run", "time", "table"):
        print("\n".join([*table.lines(options.results), "", *table.duration_lines(options.results)]))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
