# Needs only Python and make: uv is installed here, and fetches the Python that the project wants.
UV := .tools/uv/bin/uv
BIN := .venv/bin
INSTALL := $(UV) pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt

.PHONY: run test lint programs bench constraints develop

run: .venv
	@$(INSTALL) --editable '.[local]'
	@$(BIN)/turnpost serve --chat

test:
	$(MAKE) --jobs 2 programs lint
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: develop
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

programs:
	tests/install-programs

bench: develop programs
	$(BIN)/python -m benchmarks

constraints: $(UV)
	$(UV) pip compile --quiet --upgrade --universal --all-extras --group dev --no-header \
		--no-annotate --output-file constraints.txt pyproject.toml

develop: .venv
	$(INSTALL) --editable '.[local,postgres,testing]' --group dev

.venv: .python-version | $(UV)
	@echo "Setting up .venv"
	@$(UV) venv --quiet --clear

$(UV):
	@python3 -m venv .tools/uv
	@.tools/uv/bin/pip install --quiet 'uv>=0.14'
