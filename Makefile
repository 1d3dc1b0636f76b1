PYTHON ?= python3
WORLD ?= worlds/turtlebot_ros2.yaml
# One more than two cores, since a test often waits for its processes.
JOBS ?= 3
BIN := .venv/bin

# A sourced ROS is used as it is. Without one, rclpy comes from wheels.
ifdef ROS_DISTRO
FLAVOUR := $(ROS_DISTRO)
VENV_FLAGS := --system-site-packages
EXTRAS := test,lint
# ROS's extensions cannot load a later major release of numpy than the system's.
KEEP := $(shell $(PYTHON) -c "import numpy; print(f'\"numpy<{int(numpy.__version__[0]) + 1}\"')" 2>/dev/null)
else
FLAVOUR := wheels
EXTRAS := test,lint,ros
endif
CREATED := .venv/created-for-$(FLAVOUR)
READY := .venv/ready
NATIVE := $(wildcard roqsim_ros_bridge/virtual_time/native/*)

.PHONY: setup run test lint bench soak docs clean

setup: $(READY)

$(CREATED):
	@echo "==> Creating .venv (ROS: $(FLAVOUR))"
	$(PYTHON) -m venv --clear $(VENV_FLAGS) .venv
	@touch .venv/COLCON_IGNORE $@

$(READY): $(CREATED) setup.py package.xml $(NATIVE)
	@echo "==> Installing the simulator and its dependencies"
	$(BIN)/python -m pip install --editable ".[$(EXTRAS)]" $(KEEP)
	@echo "==> Checking the ROS interface packages"
	$(BIN)/roqsim ros setup
	@touch $@

run: setup
	$(BIN)/python -m roqsim_ros_bridge.run_bridge --world $(WORLD) $(ARGS)

# A sourced ROS brings pytest plugins of its own, which need not fit this pytest.
test: setup
	$(BIN)/python -m compileall -q roqsim roqsim_ros_bridge scenario_execution_roqsim test/support
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest -p pytest_timeout -p xdist.plugin \
		--numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

soak:
	ROQSIM_SOAK_SECONDS=86400 $(MAKE) test JOBS=0 ARGS="test/ros_bridge/test_soak.py -s"

docs: setup
	$(BIN)/python test/docs/world_reference.py > docs/world-reference.md
	PYTHONPATH=test:$$PYTHONPATH $(BIN)/python test/docs/command_reference.py > docs/commands.md

clean:
	rm -rf .venv build dist *.egg-info
