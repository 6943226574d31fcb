# Programs that run the file decoders outside the server, on test/standalone/runtime.c.

WRITER_SOURCES = src/format/writer.c src/format/avro/avro_writer.c \
	$(wildcard src/format/parquet/write/*.c)
STANDALONE_SOURCES = $(filter-out src/base/pg_%,$(wildcard src/base/*.c)) \
	$(filter-out $(WRITER_SOURCES),$(wildcard src/vector/*.c src/format/*.c src/format/*/*.c)) \
	src/io/input_file.c src/spec/type_parser.c test/standalone/runtime.c
STANDALONE_FLAGS = -std=gnu11 -g -Isrc -Itest/standalone -Wall -Wextra -Wno-unused-parameter -MMD -MP
STANDALONE_LIBS = -Wl,--as-needed $(filter -l%,$(SHLIB_LINK))
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
DUMP_SOURCES = $(STANDALONE_SOURCES) test/standalone/counted_file.c test/standalone/dump.c
DAMAGE_SOURCES = $(STANDALONE_SOURCES) test/standalone/counted_file.c test/standalone/damage.c

.PHONY: dump dump-sanitized damage
damage: build/damage
dump: build/dump
dump-sanitized: build/dump-sanitized

build/plain/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(STANDALONE_FLAGS) -O2 -c -o $@ $<

build/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(STANDALONE_FLAGS) -O1 $(SANITIZERS) -c -o $@ $<

build/dump: $(DUMP_SOURCES:%.c=build/plain/%.o)
	$(CC) -o $@ $^ $(STANDALONE_LIBS)

build/dump-sanitized: $(DUMP_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^ $(STANDALONE_LIBS)

build/damage: $(DAMAGE_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^ $(STANDALONE_LIBS)

-include build/sanitized/test/standalone/damage.d
-include $(DUMP_SOURCES:%.c=build/plain/%.d) $(DUMP_SOURCES:%.c=build/sanitized/%.d)

# The DLF signers, for comparison with reference signatures.
DLF_SIGN_SOURCES = $(filter src/base/% test/%,$(STANDALONE_SOURCES)) src/io/crypto.c src/io/uri.c \
	src/catalog/rest/dlf_signer.c test/standalone/dlf_sign.c

test-shared: build/dlf-sign
build/dlf-sign: $(DLF_SIGN_SOURCES:%.c=build/plain/%.o)
	$(CC) -o $@ $^ $(STANDALONE_LIBS)

-include build/plain/src/catalog/rest/dlf_signer.d build/plain/test/standalone/dlf_sign.d

# The file writers, fed from any file that the decoders read.
REWRITE_SOURCES = $(STANDALONE_SOURCES) $(WRITER_SOURCES) src/spec/manifest_types.c \
	test/standalone/counted_file.c test/standalone/rewrite.c

.PHONY: rewrite
rewrite: build/rewrite-sanitized

build/rewrite: $(REWRITE_SOURCES:%.c=build/plain/%.o)
	$(CC) -o $@ $^ $(STANDALONE_LIBS)

build/rewrite-sanitized: $(REWRITE_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZERS) -o $@ $^ $(STANDALONE_LIBS)

-include $(REWRITE_SOURCES:%.c=build/plain/%.d) $(REWRITE_SOURCES:%.c=build/sanitized/%.d)
