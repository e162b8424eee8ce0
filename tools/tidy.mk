# Runs clang-tidy on every C source, and on each *.isa.c once for each instruction set.

ROOT := $(abspath $(dir $(firstword $(MAKEFILE_LIST)))..)
include $(ROOT)/objects.mk

FLAGS := -std=gnu11 -Wall -D_GNU_SOURCE -DUSE_ASSERT_CHECKING -DHNSW_STOP_POINTS -I$(ROOT)/src \
	-isystem $(shell $(PG_CONFIG) --includedir-server) -isystem $(shell $(PG_CONFIG) --includedir) \
	$(addprefix --sysroot=,$(shell $(CC) -print-sysroot)) -fno-caret-diagnostics

tidy: $(patsubst %.o,%.tidy,$(call objects_of,$(SOURCES)))

%.tidy: %.c
	$(CLANG_TIDY) --quiet $< -- $(FLAGS)

define tidy_rule
%.$(1).tidy: %.isa.c
	$$(CLANG_TIDY) --quiet $$< -- $$(FLAGS) $$(call isa_flags,$(1))
endef
$(foreach isa,$(ISAS),$(eval $(call tidy_rule,$(isa))))
