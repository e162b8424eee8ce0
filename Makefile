EXTENSION = hnsw
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(dir $(firstword $(MAKEFILE_LIST)))hnsw.control)
MODULE_big = hnsw
PG_CONFIG ?= pg_config

# The checkout, which differs from the working directory in a VPATH build.
ROOT := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
in_root = $(patsubst $(ROOT)/%,%,$(sort $(wildcard $(addprefix $(ROOT)/,$(1)))))

# A *.isa.c file is compiled once for each instruction set; kernels/simd.h picks one at run time.
ISAS_x86_64 = avx2 avx512
ISAS_aarch64 = neon
ISAS = portable $(ISAS_$(subst arm64,aarch64,$(shell uname -m)))
ISA_FLAGS_avx2 = -mavx2 -mfma -mf16c -mpopcnt -mbmi -mbmi2
ISA_FLAGS_avx512 = $(ISA_FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
KERNEL_FLAGS = -O3 -ffp-contract=off -fno-math-errno -Wno-psabi

SOURCES := $(call in_root,src/*.c src/*/*.c)
ISA_SOURCES := $(filter %.isa.c,$(SOURCES))
OBJS = $(patsubst %.c,%.o,$(filter-out $(ISA_SOURCES),$(SOURCES))) \
	$(foreach isa,$(ISAS),$(ISA_SOURCES:.isa.c=.$(isa).o))

SQL_PARTS := $(sort $(wildcard $(ROOT)/sql/[0-9]*.sql))
DATA_built = hnsw--$(EXTVERSION).sql

# CREATE EXTENSION vector, for software that asks for pgvector by name.
VECTOR_VERSION = 0.8.100
VECTOR_FILES = vector.control vector--$(VECTOR_VERSION).sql
VECTOR_MARK = the hnsw extension, not pgvector

REGRESS := $(basename $(notdir $(call in_root,test/sql/*.sql)))
REGRESS_OPTS = --inputdir=$(ROOT)/test --load-extension=hnsw

PG_CPPFLAGS = -I$(ROOT)/src
EXTRA_CLEAN = $(OBJS:.o=.d) $(VECTOR_FILES)

# JIT inlining gains nothing here, and bitcode would need a matching clang.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

override CFLAGS += -std=gnu11 -Wno-declaration-after-statement -MMD -MP

# Look for sources only, so that a build elsewhere never takes objects from the checkout.
override VPATH =
override srcdir = $(ROOT)
vpath %.c $(ROOT)
vpath hnsw.control $(ROOT)

$(OBJS): | $(sort $(dir $(OBJS)))
$(sort $(dir $(OBJS))):
	mkdir -p $@

define isa_rule
%.$(1).o: %.isa.c
	$$(CC) $$(CFLAGS) $$(CPPFLAGS) $$(KERNEL_FLAGS) $$(ISA_FLAGS_$(1)) -DISA=$(1) -DISA_$(1) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

# The directory is a prerequisite so that removing a part counts as a change.
hnsw--$(EXTVERSION).sql vector--$(VECTOR_VERSION).sql: $(ROOT)/sql/script.in $(SQL_PARTS) $(ROOT)/sql
	cat $(SQL_PARTS) | sed -e 's/@EXTENSION@/$(firstword $(subst --, ,$@))/' \
		-e '/^@OBJECTS@$$/{r /dev/stdin' -e 'd;}' $< > $@

vector.control: $(ROOT)/hnsw.control
	sed -e "s/^\(comment = '.*\)'/\1 ($(VECTOR_MARK))'/" \
		-e "s/^default_version = .*/default_version = '$(VECTOR_VERSION)'/" $< > $@

extension_dir = $(DESTDIR)$(datadir)/extension
foreign_vector = test -e '$(extension_dir)/vector.control' && \
	! grep -q '$(VECTOR_MARK)' '$(extension_dir)/vector.control'

.PHONY: install-vector uninstall-vector
install-vector: install $(VECTOR_FILES)
	@if $(foreign_vector); then \
		echo 'error: pgvector is installed in $(extension_dir). Remove it first: see docs/install.md.' >&2; \
		exit 1; \
	fi
	$(INSTALL_DATA) $(VECTOR_FILES) '$(extension_dir)/'

uninstall: uninstall-vector
uninstall-vector:
	$(foreign_vector) || rm -f $(foreach file,$(VECTOR_FILES),'$(extension_dir)/$(file)')

-include $(OBJS:.o=.d)
