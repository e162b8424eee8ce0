# The checkout, which differs from the working directory in a VPATH build.
ROOT := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
include $(ROOT)/objects.mk

EXTENSION = hnsw
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(ROOT)/hnsw.control)
MODULE_big = hnsw
OBJS := $(call objects_of,$(call in_root,src/*.c src/*/*.c))

SQL_PARTS := $(sort $(wildcard $(ROOT)/sql/[0-9]*.sql))
DATA_built = hnsw--$(EXTVERSION).sql

# CREATE EXTENSION vector, for software that asks for pgvector by name.
VECTOR_VERSION = 0.8.100
VECTOR_FILES = vector.control vector--$(VECTOR_VERSION).sql
VECTOR_MARK = the hnsw extension, not pgvector

REGRESS := $(basename $(notdir $(call in_root,test/sql/*.sql)))
REGRESS_OPTS = --inputdir=$(ROOT)/test --load-extension=hnsw
ISOLATION := $(basename $(notdir $(call in_root,test/specs/*.spec)))
ISOLATION_OPTS = --inputdir=$(ROOT)/test --load-extension=hnsw

PG_CPPFLAGS = -I$(ROOT)/src
EXTRA_CLEAN = $(OBJS:.o=.d) $(VECTOR_FILES)

# Before PostgreSQL 16 every symbol is exported, and another library's could replace one of ours.
ifeq ($(shell uname -s),Linux)
SHLIB_LINK = -Wl,-Bsymbolic
endif

# JIT inlining gains nothing here, and bitcode would need a matching clang.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
else
# The developer targets find a PostgreSQL of their own.
all install install-vector installcheck uninstall clean:
	$(error $(PG_CONFIG) finds no PGXS. Install PostgreSQL's server headers, or set PG_CONFIG)
endif

override CFLAGS += -std=gnu11 -Wno-declaration-after-statement -MMD -MP

# PGXS's VPATH would also find objects and directories.
override VPATH =
override srcdir = $(ROOT)
vpath hnsw.control $(ROOT)

$(eval $(call track_objects,$(OBJS)))

# The directory is a prerequisite so that removing a part counts as a change.
$(DATA_built) vector--$(VECTOR_VERSION).sql: $(ROOT)/sql/script.in $(SQL_PARTS) $(ROOT)/sql
	{ sed '/^@OBJECTS@$$/,$$d' $<; cat $(SQL_PARTS); sed '1,/^@OBJECTS@$$/d' $<; } | \
		sed 's/@EXTENSION@/$(firstword $(subst --, ,$@))/' > $@

vector.control: $(ROOT)/hnsw.control
	sed -e "s/^\(comment = '.*\)'/\1 ($(VECTOR_MARK))'/" \
		-e "s/^default_version = .*/default_version = '$(VECTOR_VERSION)'/" $< > $@

extension_dir = $(DESTDIR)$(datadir)/extension
pgvector_is_installed = { test -e '$(extension_dir)/vector.control' && \
	! grep -q '$(VECTOR_MARK)' '$(extension_dir)/vector.control'; }

ifdef PGXS
.PHONY: install-vector uninstall-vector
install-vector: install $(VECTOR_FILES)
	@if $(pgvector_is_installed); then \
		echo 'error: pgvector is installed in $(extension_dir); see docs/install.md' >&2; \
		exit 1; \
	fi
	$(INSTALL_DATA) $(VECTOR_FILES) '$(extension_dir)/'

uninstall: uninstall-vector
uninstall-vector:
	$(pgvector_is_installed) || rm -f $(foreach file,$(VECTOR_FILES),'$(extension_dir)/$(file)')
endif

-include $(ROOT)/tools/targets.mk
