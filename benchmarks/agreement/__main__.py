"""`python -m benchmarks.agreement` also lists the figures on which the two simulators agree."""

from benchmarks.agreement import motion

for figure in motion(everything=True):
    print(figure, flush=True)
