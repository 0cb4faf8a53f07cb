"""Every fp32 output must have a signal-to-noise ratio of at least `db` decibels."""
import array, json, math, os, pathlib, sys, urllib.parse


def load(path):  # with NumPy: numpy.load(path).ravel()
    data = path.read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    if b"'<f4'" not in data[:start]:
        print(f"{path.name} is not fp32")
        sys.exit(2)
    return array.array("f", data[start:])


folder = pathlib.Path(sys.argv[1])
least = float(json.loads(os.environ["ROUTETUNER_PARAMETERS"]).get("db", 40))
for file in sorted((folder / "reference").iterdir()):
    reference, output = load(file), load(folder / "outputs" / file.name)
    signal = sum(r * r for r in reference)
    noise = sum((o - r) ** 2 for o, r in zip(output, reference))
    if not noise <= signal / 10 ** (least / 10):
        db = 10 * math.log10(signal / noise) if signal else -math.inf
        print(f"{urllib.parse.unquote(file.stem)} has {db:.1f} dB, less than {least:g}")
        sys.exit(1)
