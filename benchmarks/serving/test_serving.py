import unittest
from collections import Counter

import throughput
import traffic


def profile(low, high):
    return {"ranges": [{"min": low, "max": high}]}


def point(samples, p99):
    return {"batch": 8, "streams": 2, "samplesPerSecond": samples, "p99Ms": p99}


class Traffic(unittest.TestCase):
    def test_fresh_requests_have_the_shares_and_lie_within_the_log(self):
        logged, fresh = traffic.draw(traffic.LOGGED, 1), traffic.draw(traffic.FRESH, 2)
        self.assertEqual(Counter(centre for centre, _ in fresh), {(1, 32): 60, (8, 128): 30, (32, 256): 10})
        sizes = list(zip(*(shape for _, shape in logged), strict=True))
        self.assertEqual([(min(each), max(each)) for each in sizes], [(1, 40), (24, 320)])

    def test_exactly_one_profile_must_take_a_shape(self):
        profiles = [profile([1, 8], [4, 64]), profile([4, 8], [32, 64])]
        self.assertEqual(traffic.profile_for(profiles, (5, 64)), 1)
        for shape in ((4, 8), (5, 65)):
            self.assertRaises(RuntimeError, traffic.profile_for, profiles, shape)

    def test_the_rival_is_the_best_over_all_requests(self):
        times = {"tuned": [1, 1, 4], "small": [1, 2, 12], "large": [3, 2, 4]}
        load = {
            "requests": [{"near": near} for near in ("1x32", "8x128", "32x256")],
            "engines": {name: dict.fromkeys(traffic.TIMINGS, ms) for name, ms in times.items()},
        }
        _, whole, smallest, *_ = traffic.table(load)
        self.assertEqual(whole[1:], ["all", "2.000", "large", "3.000", "1.50×"])
        self.assertEqual(smallest[1:], ["near 1x32", "1.000", "large", "3.000", "3.00×"])


class Throughput(unittest.TestCase):
    def test_only_points_within_the_bound_lead(self):
        grid = [point(90, 4), point(200, 5.1), point(100, 5)]
        self.assertEqual(throughput.ranked(grid, 5), [point(100, 5), point(90, 4)])

    def test_both_figures_are_set_against_the_load_programs(self):
        load = {"boundMs": 5, "tuned": point(100, 4), "leaders": [point(99, 4), point(102, 5.2)]}
        rows = throughput.table({"serving": point(96, 4)}, load)
        self.assertEqual([row[-2:] for row in rows[2:]], [["4.00", "-4.0%"], ["5.20 (over)", "+2.0%"]])


if __name__ == "__main__":
    unittest.main()
