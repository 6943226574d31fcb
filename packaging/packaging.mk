# The source archive and the Debian package; docs/packaging.md describes them.

EXTENSION_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" paimon_fdw.control)
DIST_NAME = paimon_fdw-$(EXTENSION_VERSION)

.PHONY: dist deb

# PGXN takes the zip.
dist:
	@mkdir -p build
	git archive --prefix=$(DIST_NAME)/ -o build/$(DIST_NAME).tar.gz HEAD
	git archive --prefix=$(DIST_NAME)/ -o build/$(DIST_NAME).zip HEAD

deb: all
	@test/scripts/deps deb
	packaging/build-deb $(MAJORVERSION) $(EXTENSION_VERSION)
