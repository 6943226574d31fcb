"""run.py SECONDS [TARGET]...: fuzzes each target in turn, and fails if any has a finding.

What a run learns stays in build/fuzz/corpus for the next. Inputs that once failed are kept in
test/fuzz/cases, and every run tries them first.
"""

import hashlib
import os
import re
import subprocess
import sys

from seeds import SEEDS

from support.cluster import ROOT

WORK = ROOT / "build/fuzz"


def fuzz(target, seconds):
    corpus = WORK / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[target]():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

    cases = ROOT / "test/fuzz/cases" / target
    options = [f"-max_total_time={seconds}", "-max_len=32768", "-timeout=10"]
    environment = os.environ | {"FUZZ_TARGET": target}
    if target == "archive":
        # libarchive reserves, and leaves untouched, any dictionary that a zip's member declares.
        environment["ASAN_OPTIONS"] = "allocator_may_return_null=1:max_allocation_size_mb=512"
    result = subprocess.run(
        [
            WORK / "fuzzer",
            *options,
            f"-seed={os.environ.get('FUZZ_SEED', 0)}",
            f"-artifact_prefix={WORK}/{target}-",
            corpus,
            *([cases] if cases.is_dir() else []),
        ],
        env=environment,
        stderr=subprocess.PIPE,
        errors="replace",
    )
    if result.returncode == 0:
        runs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr).groups()
        print(f"{target}: {runs} inputs, {edges} edges, no finding", flush=True)
    else:
        report = [line for line in result.stderr.splitlines() if not re.match(r"#\d", line)]
        print(f"{target}: FAILED", *report[-80:], sep="\n", flush=True)
    return result.returncode == 0


def main(seconds, *targets):
    if unknown := set(targets) - set(SEEDS):
        sys.exit(f"no target {', '.join(unknown)}; there are {', '.join(SEEDS)}")
    passed = [fuzz(target, seconds) for target in targets or SEEDS]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main(*sys.argv[1:])
