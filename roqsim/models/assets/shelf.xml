<!-- A steel shelving unit, 1.2 x 0.5 x 1.8 m and 35 kg, open towards +y and -y. All figures are assumed.
     The boards collide one by one, so things can stand on them: their tops are at 0.4, 0.85, 1.3
     and 1.75 m. A closed plinth makes it an obstacle to a low lidar. -->
<mujoco model="shelf">
  <compiler angle="radian"/>

  <default>
    <default class="post">
      <geom type="box" size="0.02 0.02 0.72" mass="2" material="blue"/>
    </default>
    <default class="board">
      <geom type="box" size="0.595 0.245 0.015" mass="4" material="steel"/>
    </default>
  </default>

  <asset>
    <material name="blue" rgba="0.14 0.3 0.58 1" specular="0.3"/>
    <material name="steel" rgba="0.76 0.78 0.81 1" specular="0.4"/>
  </asset>

  <worldbody>
    <body name="shelf">
      <geom name="plinth" type="box" size="0.6 0.25 0.19" pos="0 0 0.19" mass="11" material="blue"/>
      <replicate count="2" offset="1.16 0 0">
        <geom class="post" pos="-0.58 -0.23 1.08"/>
        <geom class="post" pos="-0.58 0.23 1.08"/>
      </replicate>
      <replicate count="4" offset="0 0 0.45" sep="_">
        <geom name="board" class="board" pos="0 0 0.385"/>
      </replicate>
    </body>
  </worldbody>
</mujoco>
