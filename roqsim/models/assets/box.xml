<!-- A taped cardboard box: a 0.4 m cube of 2 kg. All figures are assumed. -->
<mujoco model="box">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0"/>
    </default>
  </default>

  <asset>
    <material name="cardboard" rgba="0.78 0.6 0.39 1" specular="0"/>
    <material name="tape" rgba="0.6 0.42 0.23 1" specular="0.4"/>
    <material name="label" rgba="0.95 0.95 0.93 1" specular="0"/>
  </asset>

  <worldbody>
    <body name="box">
      <geom name="box" type="box" size="0.2 0.2 0.2" pos="0 0 0.2" mass="2" material="cardboard"/>
      <geom class="visual" size="0.2005 0.025 0.05" pos="0 0 0.3505" material="tape"/>
      <geom class="visual" size="0.06 0.2005 0.04" pos="0.09 0 0.29" material="label"/>
    </body>
  </worldbody>
</mujoco>
