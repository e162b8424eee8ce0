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

SQL_PARTS := $(call in_root,sql/[0-9]*.sql)
DATA_built = hnsw--$(EXTVERSION).sql

REGRESS := $(basename $(notdir $(call in_root,test/sql/*.sql)))
REGRESS_OPTS = --inputdir=$(ROOT)/test --load-extension=hnsw

PG_CPPFLAGS = -I$(ROOT)/src
EXTRA_CLEAN = $(OBJS:.o=.d)

# JIT inlining gains nothing here, and bitcode would need a matching clang.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

override CFLAGS += -std=gnu11 -Wno-declaration-after-statement -MMD -MP

$(OBJS): | $(sort $(dir $(OBJS)))
$(sort $(dir $(OBJS))):
	mkdir -p $@

define isa_rule
%.$(1).o: %.isa.c
	$$(CC) $$(CFLAGS) $$(CPPFLAGS) $$(KERNEL_FLAGS) $$(ISA_FLAGS_$(1)) -DISA=$(1) -DISA_$(1) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

hnsw--$(EXTVERSION).sql: $(SQL_PARTS)
	cat $^ > $@

-include $(OBJS:.o=.d)
