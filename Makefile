# make && make install builds and installs the extension with PGXS.
# The targets for trying and testing it are in test/test.mk.

MODULE_big = paimon_fdw
EXTENSION = paimon_fdw
PGFILEDESC = "paimon_fdw - foreign data wrapper for Apache Paimon"

SOURCES = $(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c src/*/*/*/*.c))
OBJS = $(SOURCES:.c=.o)
DATA = $(wildcard sql/paimon_fdw--*.sql)
REGRESS = $(sort $(basename $(notdir $(filter-out $(DATA),$(wildcard sql/*.sql)))))
REGRESS_OPTS = --encoding=UTF8 --no-locale
EXTRA_CLEAN = $(OBJS:.o=.d) build

# libpq's header comes last, since its directory may hold other copies of the libraries below.
PG_CPPFLAGS = -Isrc -idirafter $(includedir)
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement -fno-semantic-interposition -MMD -MP
SHLIB_LINK = -lcurl -ljansson -lzstd -llz4 -lsnappy -lz -lbrotlidec -lbz2 -llzma \
	-lcrypto -lexpat -larchive -lxxhash -lpq -lm

# A newer compiler's new warnings must not break a user's build, so they are fatal on request only.
ifdef WERROR
PG_CPPFLAGS += -isystem $(includedir_server)
PG_CFLAGS += -Wall -Wextra -Wno-unused-parameter -Werror
endif

# The server loads modules into one namespace, so export only what it looks up.
ifneq ($(shell uname -s),Darwin)
SHLIB_LINK := -Wl,--version-script=src/exports.map -Wl,--as-needed $(SHLIB_LINK)
endif

# The JIT has nothing to inline from a module that it calls once per row at most.
override with_llvm = no

PG_CONFIG ?= pg_config
export PG_CONFIG
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))

ifdef PGXS
include $(PGXS)
-include $(OBJS:.o=.d)
$(shlib): src/exports.map
# The kernels are written for the compiler to vectorize.
src/compute/%.o: CFLAGS += $(CFLAGS_VECTORIZE)
src/vector/filter.o src/vector/selection.o: CFLAGS += $(CFLAGS_VECTORIZE)
else
all install installcheck:
	$(error PostgreSQL's development files were not found: run "make deps", or set PG_CONFIG)
endif

include packaging/packaging.mk test/test.mk
