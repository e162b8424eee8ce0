# Which objects the sources make, and how. Needs ROOT, and nothing of PostgreSQL.

in_root = $(patsubst $(ROOT)/%,%,$(sort $(wildcard $(addprefix $(ROOT)/,$(1)))))

# A *.isa.c file is compiled once for each instruction set; kernels/simd.h picks one at run time.
TARGET_CPU := $(subst arm64,aarch64,$(shell uname -m))
ISAS_x86_64 = avx2 avx512
ISAS_aarch64 = neon
ISAS = portable $(ISAS_$(TARGET_CPU))
ISA_FLAGS_avx2 = -mavx2 -mfma -mf16c -mpopcnt -mbmi -mbmi2
ISA_FLAGS_avx512 = $(ISA_FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
KERNEL_FLAGS = -O3 -fno-strict-aliasing -ffp-contract=off -fno-math-errno -Wno-psabi
isa_flags = $(KERNEL_FLAGS) $(ISA_FLAGS_$(1)) -DISA=$(1) -DISA_$(1)

objects_of = $(patsubst %.c,%.o,$(filter-out %.isa.c,$(1))) \
	$(foreach isa,$(ISAS),$(patsubst %.isa.c,%.$(isa).o,$(filter %.isa.c,$(1))))

# Only sources are looked for, so a build elsewhere never takes objects from the checkout.
vpath %.c $(ROOT)

define isa_rule
%.$(1).o: %.isa.c
	$$(CC) $$(CFLAGS) $$(CPPFLAGS) $$(call isa_flags,$(1)) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

# Evaluate for a list of objects, to give them their directories and their headers.
define track_objects
$(1): $(ROOT)/objects.mk | $(sort $(dir $(1)))
$(sort $(dir $(1))):
	mkdir -p $$@
-include $(1:.o=.d)
endef

.DELETE_ON_ERROR:
