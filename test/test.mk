# Targets for trying, testing and linting the extension; docs/testing.md describes them.

SHARED ?= ../shared
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
WITH_CLUSTER = test/scripts/with-cluster
VENV = test/scripts/venv
PYTEST = $(VENV) pytest -c test/pytest.ini
IN_PARALLEL = --numprocesses=$(JOBS) --maxprocesses=4 --dist=loadfile

include test/standalone/standalone.mk test/fuzz/fuzz.mk
TEST_PROGRAMS = dump damage rewrite

# Each pg_regress test gets its own copy of the sample warehouse.
REGRESS_OPTS += --launcher=test/scripts/with-warehouse

.PHONY: deps demo test test-shared test-java regress pytest conformance sample lint format

# These run make again, because PGXS may not have been there when this run began.
deps:
	@test/scripts/deps build python

demo:
	@test/scripts/deps build
	@echo "Building paimon_fdw"
	@$(MAKE) -s -j$(JOBS) all
	@$(WITH_CLUSTER) test/scripts/with-warehouse test/demo/run

test: deps
	@$(MAKE) -s -j$(JOBS) all $(TEST_PROGRAMS)
	@$(MAKE) -s regress
	@$(MAKE) -s pytest ARGS='$(IN_PARALLEL) $(addprefix test/integration/,$(AREAS))'

regress: all
	@$(WITH_CLUSTER) $(MAKE) -s installcheck || { cat regression.diffs; exit 1; }

pytest: all $(TEST_PROGRAMS)
	$(PYTEST) -m 'not shared' $(ARGS)

test-shared: all $(TEST_PROGRAMS)
	PAIMON_SHARED=$(abspath $(SHARED)) $(PYTEST) -m shared $(ARGS)

test-java: all $(TEST_PROGRAMS)
	@test/scripts/deps python java
	$(PYTEST) test/differential $(ARGS)

.PHONY: test-iceberg
test-iceberg: all
	@test/scripts/deps python java
	$(PYTEST) test/iceberg $(ARGS)

.PHONY: test-engines
test-engines: all
	@test/scripts/deps python java
	$(PYTEST) test/engines $(ARGS)

.PHONY: test-hadoop
test-hadoop: all
	@test/scripts/deps python java
	$(PYTEST) test/hadoop $(ARGS)

# Every supported version must compile without a warning.  Those that are not tested as well are
# not optimised, which would take several times as long.
MAJORS = 15 16 17 18
TESTED = $(lastword $(MAJORS))

.PHONY: test-majors test-packages test-clients test-upstream
test-majors: deps
	for major in $(filter-out $(TESTED),$(MAJORS)); do \
		test/scripts/with-postgresql $$major $(MAKE) -s -j$(JOBS) WERROR=1 COPT=-O0 all || exit; \
	done
	for major in $(TESTED); do \
		test/scripts/with-postgresql $$major $(MAKE) -s WERROR=1 test || exit; \
	done

test-packages: deps
	$(PYTEST) test/packages $(ARGS)

test-upstream: all deps
	$(if $(PAIMON_SOURCE),,$(error PAIMON_SOURCE must name a checkout of apache/paimon))
	PYTHONPATH=$(abspath $(PAIMON_SOURCE))/paimon-python $(PYTEST) test/upstream $(ARGS)

test-clients: all
	@test/scripts/deps python java
	test/clients/with-drivers $(PYTEST) test/clients $(ARGS)

# The last release is built from the history, once for each version of PostgreSQL.
RELEASE_COMMIT = a97965c
RELEASE = build/release-$(RELEASE_COMMIT)-$(MAJORVERSION)

$(RELEASE)/installed:
	@git cat-file -e $(RELEASE_COMMIT) || { echo 'This needs the history: git fetch --unshallow' >&2; exit 1; }
	rm -rf $(RELEASE) && mkdir -p $(RELEASE)/source
	git archive $(RELEASE_COMMIT) | tar -x -C $(RELEASE)/source
	$(MAKE) -s -j$(JOBS) -C $(RELEASE)/source COPT=-O0 install DESTDIR=$(abspath $@.partial)
	mv $@.partial $@

.PHONY: test-upgrade
test-upgrade: all deps $(RELEASE)/installed
	PAIMON_RELEASED=$(abspath $(RELEASE)/installed) $(PYTEST) test/upgrade $(ARGS)

conformance: all
	$(WITH_CLUSTER) $(SHARED)/tools/conformance $(ARGS)

# The module with ASan and UBSan, and the tests that reach most of it in the least time.
SANITIZED = build/sanitized-module
SANITIZED_TESTS = $(wildcard $(patsubst %,test/integration/*/test_%.py,query_shapes interrupts \
	limits reading foreign_tables versions deletion_vectors merge_engines system_tables writing \
	s3_tables changes subscriptions sys_resources archives resource_versions \
	absurd_metadata arguments checksums encodings buckets removing_rows compaction expiry \
	iceberg_rows file_cache))

$(SANITIZED)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -fPIC -O1 $(SANITIZERS) -c -o $@ $<

$(SANITIZED)/paimon_fdw.so: $(SOURCES:%.c=$(SANITIZED)/%.o)
	$(CC) -shared $(SANITIZERS) -o $@ $^ $(SHLIB_LINK)

# ASan must start before any library's constructor: one that starts it inside newlocale() deadlocks.
$(SANITIZED)/asan_start.so:
	@mkdir -p $(@D)
	ln -sf $(shell $(CC) -print-file-name=libasan.so) $(@D)/libasan.so
	$(CC) -shared -fPIC -fsanitize=address -Wl,-z,initfirst -o $@ -x c /dev/null

-include $(SOURCES:%.c=$(SANITIZED)/%.d)

.PHONY: test-sanitized test-load
test-sanitized: export PAIMON_SANITIZED = $(abspath $(SANITIZED))
test-sanitized: deps
	@$(MAKE) -s -j$(JOBS) all $(addprefix $(SANITIZED)/,paimon_fdw.so asan_start.so)
	@$(MAKE) -s regress $(if $(wildcard $(SHARED)),conformance) ARGS=
	$(PYTEST) -m 'not shared' $(or $(ARGS),$(SANITIZED_TESTS))

test-load: all
	PYTHONPATH=test $(VENV) python test/load/run.py $(ARGS)

.PHONY: test-writers
test-writers: all
	PYTHONPATH=test $(VENV) python test/load/writers.py kills $(ARGS)
	PYTHONPATH=test $(VENV) python test/load/writers.py maintenance $(ARGS)

sample:
	PYTHONPATH=test $(VENV) python test/sample/generate.py

# "make lint FILES=..." and "make format FILES=..." narrow the C files looked at.
FILES = $(shell find src test -name '*.[ch]')
LINTED = $(patsubst %.c,build/lint/%.o,$(filter $(SOURCES),$(FILES)))
SCRIPTS = $(wildcard .ci/run packaging/build-deb test/clients/with-drivers test/demo/run test/scripts/*)

lint:
	@test/scripts/deps build python lint
	@clang-format --dry-run --Werror $(FILES)
	$(VENV) ruff check --quiet test
	$(VENV) ruff format --quiet --diff test
	shellcheck $(SCRIPTS)
	@$(MAKE) -s -k -j$(JOBS) WERROR=1 lint-c

.PHONY: lint-c
lint-c: all $(LINTED)
	test/scripts/check-structure $(shlib)

# The object is made last and stands for "this file and its headers passed".
build/lint/%.o: %.c .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -std=gnu11 -fno-caret-diagnostics $(CPPFLAGS)
	@$(CC) $(CFLAGS) $(CPPFLAGS) -c -o $@ $<

-include $(LINTED:.o=.d)

format:
	@test/scripts/deps python lint
	@clang-format -i $(filter %.c %.h,$(FILES)) </dev/null
	$(VENV) ruff check --quiet --select I --fix test
	$(VENV) ruff format --quiet test

BENCHMARKS = $(addprefix bench-,scans queries merges large_values resources latency write growth \
	compaction expiry maintenance subscriptions interrupts iceberg)

.PHONY: bench bench-deps bench-java $(BENCHMARKS)
bench: $(BENCHMARKS)

bench-deps: deps
	@$(VENV) pip install --quiet --disable-pip-version-check -r test/bench/requirements.txt

bench-java:
	@test/scripts/deps python java

bench-write bench-compaction: bench-java
$(filter-out bench-latency bench-subscriptions bench-interrupts,$(BENCHMARKS)): bench-deps
$(BENCHMARKS): bench-%: all deps
	PYTHONPATH=test $(VENV) python -m bench.$* $(ARGS)
