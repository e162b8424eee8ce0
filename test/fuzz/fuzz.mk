# Builds the fuzzers in the working directory, and runs each for SECONDS.

ROOT := $(abspath $(dir $(firstword $(MAKEFILE_LIST)))../..)
include $(ROOT)/objects.mk

SANITIZERS = -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
CPPFLAGS := -I$(ROOT)/src -D_GNU_SOURCE -isystem $(shell $(PG_CONFIG) --includedir-server) \
	-isystem $(shell $(PG_CONFIG) --includedir) $(addprefix --sysroot=,$(shell $(PG_CC) -print-sysroot))
CFLAGS = -std=gnu11 -O1 -g -Wall -fno-strict-aliasing -fwrapv -MMD -MP $(SANITIZERS)
LDFLAGS := $(SANITIZERS) -L$(shell $(PG_CONFIG) --pkglibdir) -L$(shell $(PG_CONFIG) --libdir)
LDLIBS = -lpgcommon -lpgport -lm

FUZZERS := $(basename $(call in_root,test/fuzz/*_fuzzer.c))
OBJS := $(call objects_of,test/fuzz/backend.c test/fuzz/harness.c \
	$(addprefix src/kernels/,simd.c digits.isa.c element.isa.c) \
	$(addprefix src/types/,binary.c check.c convert.c parse.c print.c))

run: $(FUZZERS:=.run)

$(FUZZERS:=.run): %.run: %
	mkdir -p $<.corpus
	./$< -max_total_time=$(SECONDS) -dict=$(ROOT)/test/fuzz/words.dict -verbosity=0 \
		-print_funcs=0 -print_final_stats=1 -artifact_prefix=$(CURDIR)/ $<.corpus

$(FUZZERS): %: %.o $(OBJS)

$(eval $(call track_objects,$(OBJS) $(FUZZERS:=.o)))
