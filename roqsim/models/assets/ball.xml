<!-- A ball of 0.15 m radius and 0.45 kg. All figures are assumed.
     Rolling friction (condim 6) brings it to rest. -->
<mujoco model="ball">
  <compiler angle="radian"/>

  <asset>
    <texture name="ball" type="cube" builtin="checker" rgb1="0.88 0.2 0.16" rgb2="0.96 0.95 0.92" width="128" height="128"/>
    <material name="ball" texture="ball" specular="0.4"/>
  </asset>

  <worldbody>
    <body name="ball">
      <geom name="ball" type="sphere" size="0.15" pos="0 0 0.15" mass="0.45" condim="6" friction="1 0.005 0.002" material="ball"/>
    </body>
  </worldbody>
</mujoco>
