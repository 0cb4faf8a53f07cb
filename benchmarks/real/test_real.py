"""Tests what decides the published table, without a model or a GPU."""

import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

import numpy as np
import rivals
import scores
import table
from catalog import ENTITY_F1, HELD_OUT, IGNORED, PERPLEXITY, PUBLISHED, TOP_1, WORDS, WORKLOADS, Files, save
from durations import STEPS, Durations
from first_job import FirstJob
from measure import Measurement
from tuner import Tuner, milestones


def one_hot(classes, count):
    return np.eye(count, dtype=np.float32)[np.array(classes)]


def engine(ms, meets=True):
    held_out = {"score": 0.7, "meetsLimit": meets, "agreement": 0.9}
    published = {"score": 0.6, "meetsLimit": True, "agreement": 0.8}
    return {"loadsMs": [ms, ms, 9 * ms], HELD_OUT: held_out, PUBLISHED: published}


class RealBenchmarkTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def files(self, name):
        return Files(WORKLOADS[name], self.folder)

    def test_an_unlabelled_picture_counts_for_agreement_alone(self):
        samples = {"class": np.array([0, 1, IGNORED, IGNORED])}
        verdict = scores.judge(self.files("vit"), samples, one_hot([0, 2, 0, 0], 3), one_hot([0, 1, 2, 2], 3), 1.0)
        self.assertEqual(verdict, {"score": 0.5, "meetsLimit": False, "agreement": 0.25})

    def test_an_engine_that_gives_nan_has_no_score(self):
        fp32 = one_hot([0, 0], 3)
        verdict = scores.judge(self.files("vit"), {"class": np.zeros(2)}, fp32 * np.nan, fp32, 1.0)
        self.assertEqual(verdict, {"score": None, "meetsLimit": False, "agreement": 0.0})

    def test_perplexity_pools_the_tokens(self):
        self.assertAlmostEqual(scores.score(self.files("gpt2"), {}, np.log([[1 / 2, 1 / 8], [1 / 4, 1 / 4]])), 4)

    def test_entity_f1_takes_misc_for_no_entity(self):
        samples = {"tags": np.array([[3, 4, 0, IGNORED], [7, 0, 0, 0]])}
        outputs = one_hot([[3, 4, 1, 5], [0, 0, 0, 0]], 9)
        self.assertAlmostEqual(scores.score(self.files("ner"), samples, outputs), 2 / 3)
        fp32 = one_hot([[3, 4, 1, 0], [7, 0, 0, 0]], 9)
        self.assertAlmostEqual(scores.agreement(ENTITY_F1, samples, outputs, fp32), 6 / 7)

    def test_word_accuracy_is_what_the_errors_leave(self):
        files = self.files("speech")
        files.tokens.write_text("<pad>\n|\nA\nB\n")
        outputs = one_hot([[2, 1, 3, 1, 2], [2, 0, 0, 0, 0]], 4)
        self.assertAlmostEqual(scores.score(files, {"text": np.array(["a b a", "b"])}, outputs), 0.75)

    def test_the_limit_is_99_percent_of_the_score(self):
        self.assertEqual([scores.keeps(WORDS, score, 0.5) for score in (0.496, 0.494)], [True, False])
        self.assertEqual([scores.keeps(PERPLEXITY, score, 99) for score in (99.9, 100.1)], [True, False])
        self.assertEqual(scores.flags(self.files("gpt2"), 40), ["--metric=perplexity:keep=0.99"])
        self.assertAlmostEqual(float(scores.flags(self.files("speech"), 0.8)[0].split("maxDrop=")[1]), 0.008)

    def test_modelopt_gets_its_best_options_and_its_defaults_on_a_tie(self):
        tried = [{"failure": "no"}, {"score": None}, {"score": 2, "n": 0}, {"score": 2, "n": 1}, {"score": 1}]
        self.assertIs(rivals.best(TOP_1, tried), tried[2])
        self.assertIs(rivals.best(PERPLEXITY, tried), tried[4])
        self.assertIsNone(rivals.best(TOP_1, tried[:2]))

    def test_a_few_samples_cannot_be_published(self):
        files = self.files("ocr")
        save(files.summary, {"trial": True})
        with self.assertRaisesRegex(RuntimeError, "only --rehearsal"):
            Measurement(self.first_job(files), False, 1).run()

    def first_job(self, files):
        return FirstJob(Tuner(files, self.folder, self.folder, "", "tensorrt", []), self.folder, None)

    def test_a_job_with_warm_caches_is_not_timed(self):
        files = self.files("ocr")
        save(files.summary, {})
        save(rivals.record(files, rivals.FP16), {})
        save(self.folder / "job-ocr.json", {"seconds": 9, "emptyCaches": False})
        save(self.folder / "build-ocr.json", {"seconds": 100})
        with self.assertRaisesRegex(RuntimeError, "had --caches"):
            Durations(self.first_job(files)).run(STEPS)
        self.assertEqual(table.duration_lines(self.folder), [])

    def test_the_job_can_be_timed_with_no_other_step(self):
        files = self.files("ner")
        save(files.summary, {})
        save(rivals.record(files, rivals.FP16), {})
        with patch.object(FirstJob, "search", return_value={"seconds": 9}):
            Durations(self.first_job(files)).run(["job"])
        self.assertEqual([file.name for file in self.folder.glob("*-ner.json")], ["job-ner.json"])

    def save_results(self, name, engines, code="a"):
        parts = {PUBLISHED: {"samples": 64}}
        job = {"setting": {"device": "a GPU"}, "seconds": 60, "prepared": {"parts": parts}, "code": code}
        save(self.folder / f"job-{name}.json", job)
        save(
            self.folder / f"engines-{name}.json", {"fp32Scores": {HELD_OUT: 0.75, PUBLISHED: 0.625}, "engines": engines}
        )

    def test_the_best_rival_is_the_fastest_that_meets_the_held_out_limit(self):
        engines = {"tuned": engine(2), "fp16": engine(4), "--fp16": engine(3), "modelopt-int8": engine(1, False)}
        self.save_results("vit", engines | {"modelopt-fp8": {"failure": "Cannot\nparse"}, "full-int8": engine(1)})
        lines = table.lines(self.folder)
        self.assertIn(
            "| ViT-B/16 | a GPU | top-1, model-labelled, 64 samples | 0.6250 | 2.00× | 1.50× `--fp16` | 60 |", lines
        )
        self.assertIn("| ViT-B/16 | ModelOpt int8 | 1.000 | 4.00× | 0.6000 | 80.00% | missed |", lines)
        self.assertIn("- ViT-B/16, ModelOpt fp8: Cannot parse", lines)
        self.assertIn("- GPT-2 is not measured.", lines)

    def test_rows_from_two_builds_are_marked(self):
        note = "- The rows come from 2 versions of routetuner."
        for name, code in (("vit", "a"), ("ner", "a"), ("ocr", "b")):
            self.assertNotIn(note, table.lines(self.folder))
            self.save_results(name, {"tuned": engine(1), "fp16": engine(1)}, code)
        self.assertIn(note, table.lines(self.folder))

    def test_a_duration_that_was_not_measured_is_a_dash(self):
        job = {"emptyCaches": True, "stages": {"searching": 10.4, "final": 70.8}}
        save(self.folder / "build-ocr.json", {"seconds": 80})
        save(self.folder / "job-ocr.json", job | {"seconds": 90})
        save(self.folder / "early-ocr.json", {})
        save(self.folder / "build-ner.json", {"seconds": 150})
        save(self.folder / "job-ner.json", job | {"seconds": 240})
        save(self.folder / "early-ner.json", {"engines": {"early": engine(5), "fp16": engine(4)}})
        save(self.folder / "deep-ner.json", {"engines": {"tuned": engine(2), "deep": engine(1)}})
        save(self.folder / "retuned-ner.json", {"seconds": 70})
        self.assertEqual(
            table.duration_lines(self.folder)[2:-1],
            [
                "| BERT-base NER | 150 | 240 | 10 + 61 + 169 | 0.80× | 0.500× | 70 |",
                "| PP-OCRv4 recognition | 80 | 90 | 10 + 61 + 19 | – | – | – |",
            ],
        )

    def test_a_milestone_is_the_first_sight_of_a_stage_or_an_engine(self):
        seen = [("searching", None), ("searching", 2.0), ("searching", 2.0), ("final", 1.0), ("final", 1.0)]
        events = [{"event": "start"}, *({"event": "progress", "stage": stage, "bestMs": ms} for stage, ms in seen)]
        self.assertEqual(
            milestones(enumerate(events)),
            {"stages": {"searching": 1, "final": 4}, "bestSoFar": [{"seconds": 2, "ms": 2}, {"seconds": 4, "ms": 1}]},
        )

    def test_the_mean_needs_all_six(self):
        for count, name in enumerate(WORKLOADS):
            self.assertNotIn("geometric mean", "".join(table.lines(self.folder)))
            self.save_results(name, {"tuned": engine(1), "fp16": engine(4 if count % 2 else 1)})
        self.assertIn("| geometric mean |  |  |  | 2.00× |  |  |", table.lines(self.folder))


if __name__ == "__main__":
    unittest.main()
