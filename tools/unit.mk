# Builds and runs the C unit tests in the working directory. RUNNER names an emulator, if any.

ROOT := $(abspath $(dir $(firstword $(MAKEFILE_LIST)))..)
include $(ROOT)/objects.mk

CPPFLAGS = -I$(ROOT)/src -D_GNU_SOURCE
CFLAGS = -std=gnu11 -O2 -Wall -Wmissing-prototypes -fno-strict-aliasing -fwrapv -MMD -MP $(COPT)
LDFLAGS = $(COPT)
LDLIBS = -lm

TESTS := $(basename $(call in_root,test/unit/*_test.c))
# Any other source beside the tests is theirs to share.
SOURCES := $(filter-out %_test.c,$(call in_root,src/kernels/*.c src/graph/*.c test/unit/*.c))
OBJS := $(call objects_of,$(SOURCES))

run: $(TESTS:=.run)

$(TESTS:=.run): %.run: %
	$(RUNNER) ./$<
	@echo 'ok $(notdir $<)'

$(TESTS): %: %.o $(OBJS)

$(eval $(call track_objects,$(OBJS) $(TESTS:=.o)))
