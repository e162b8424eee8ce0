# Targets for developers; docs/development.md describes them. PG=17 picks the PostgreSQL version.

# Not PYTHON, which PGXS sets.
TOOLS_PYTHON ?= python3
tools = cd $(ROOT) && $(TOOLS_PYTHON) -m tools $(if $(PG),--pg $(PG))

.PHONY: test stress sanitize fuzz lint format demo bench dist deb check-packages

test lint format demo dist deb check-packages:
	@$(tools) $@

stress:
	@$(tools) pytest test/python/stress --long --timeout=0

sanitize:
	@$(tools) --variant sanitize unit
	@$(tools) --variant sanitize regress
	@$(tools) --variant sanitize isolation

bench:
	@cd $(ROOT) && $(TOOLS_PYTHON) -m tools bench -- $(BENCH_ARGS)

fuzz:
	@cd $(ROOT) && PYTHONPATH=. $(TOOLS_PYTHON) test/fuzz/run.py $(FUZZ_SECONDS)
