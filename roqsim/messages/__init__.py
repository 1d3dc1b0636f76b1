"""What endpoints carry, in SI units and with the frame conventions of REP 103.

Each class is declared once, in one of the modules below. Its ROS message, its place in a bag, its
columns in `roqsim state` and what the viewer shows of it all follow from that declaration. See
docs/messages.md.
"""

# ruff: noqa: F403
from roqsim.messages.commands import *
from roqsim.messages.control import *
from roqsim.messages.declaration import Stamped as Stamped
from roqsim.messages.declaration import declare as declare
from roqsim.messages.motion import *
from roqsim.messages.navigation import *
from roqsim.messages.sensors import *
