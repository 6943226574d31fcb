# "make fuzz SECONDS=600 TARGETS='orc avro'" runs libFuzzer on the parsers; see docs/testing.md.

# Shells keep a SECONDS of their own, so the environment uses another name.
SECONDS = $(or $(FUZZ_SECONDS),60)
FUZZ_CC = clang
FUZZED_ICEBERG = datashard_bounds iceberg_list iceberg_manifest iceberg_metadata iceberg_types \
	iceberg_records iceberg_values metadata_check projection transform
FUZZ_SOURCES = $(sort $(STANDALONE_SOURCES) $(WRITER_SOURCES) src/io/uri.c src/io/xml.c \
	$(wildcard test/fuzz/*.c) $(patsubst %,src/iceberg/%.c,$(FUZZED_ICEBERG)) \
	$(wildcard src/catalog/archive/*.c) src/io/crypto.c src/io/file_stream.c \
	src/catalog/hive/hive_table.c src/catalog/hive/thrift_binary.c \
	$(filter-out %/table_dir.c %_write.c,$(wildcard src/spec/*.c)))

.PHONY: fuzz
fuzz:
	@test/scripts/deps build python fuzz
	@$(MAKE) -s -j$(JOBS) build/fuzz/fuzzer
	@PYTHONPATH=test $(VENV) python test/fuzz/run.py $(SECONDS) $(TARGETS)

build/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(STANDALONE_FLAGS) -O1 $(SANITIZERS) -fsanitize=fuzzer-no-link -c -o $@ $<

build/fuzz/fuzzer: $(FUZZ_SOURCES:%.c=build/fuzz/%.o)
	$(FUZZ_CC) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(STANDALONE_LIBS)

-include $(FUZZ_SOURCES:%.c=build/fuzz/%.d)
