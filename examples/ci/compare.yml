# A GitHub Actions workflow that fails a pull request if it makes navigation worse.
# Copy it to .github/workflows/, set CAMPAIGN, and set the repository's variable ROQSIM_REPOSITORY
# to the OWNER/NAME of your copy of roqsim_ros_bridge. docs/results.md explains the comparison.
name: Compare navigation
on: pull_request
permissions:
  contents: read

env:
  CAMPAIGN: test/campaign.yaml

jobs:
  compare:
    runs-on: ubuntu-24.04
    container: ros:jazzy
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v4  # The pull request, merged into its base
        with:
          path: change
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.ROQSIM_REPOSITORY }}
          path: simulator

      - name: Install the simulator and Nav2
        run: |
          apt-get update
          apt-get install -y python3-venv python3-dev
          rosdep update
          rosdep install --from-paths simulator --ignore-src -y
          python3 -m venv --system-site-packages venv
          venv/bin/pip install ./simulator "numpy<2"

      - name: Run the campaign before and after the change
        run: |
          . /opt/ros/jazzy/setup.bash
          . venv/bin/activate
          export AMENT_PREFIX_PATH="$VIRTUAL_ENV:$AMENT_PREFIX_PATH"
          for side in base change; do
            (
              cd "$side"
              # If the stack has packages of your own, build and source them here.
              # The exit code 5 only says that some runs did not pass.
              roqsim campaign "$CAMPAIGN" --out "../results/$side" || [ $? -eq 5 ]
            )
          done

      - name: Compare
        run: venv/bin/roqsim compare results/base results/change

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: |
            results
            !results/**/run.npz
