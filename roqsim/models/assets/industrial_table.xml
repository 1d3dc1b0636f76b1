<!-- A workbench, 1.4 x 0.8 m and 40 kg, with its top at 0.75 m. All figures are assumed. -->
<mujoco model="industrial_table">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="steel"/>
    </default>
    <default class="leg">
      <geom type="box" size="0.025 0.025 0.355" mass="4" material="steel"/>
    </default>
  </default>

  <asset>
    <material name="beech" rgba="0.84 0.7 0.5 1" specular="0.15"/>
    <material name="steel" rgba="0.25 0.29 0.35 1" specular="0.4"/>
  </asset>

  <worldbody>
    <body name="industrial_table">
      <geom name="top" type="box" size="0.7 0.4 0.02" pos="0 0 0.73" mass="24" material="beech"/>
      <geom class="visual" size="0.66 0.36 0.03" pos="0 0 0.68"/>
      <geom class="leg" pos="0.64 0.34 0.355"/>
      <geom class="leg" pos="0.64 -0.34 0.355"/>
      <geom class="leg" pos="-0.64 0.34 0.355"/>
      <geom class="leg" pos="-0.64 -0.34 0.355"/>
    </body>
  </worldbody>
</mujoco>
