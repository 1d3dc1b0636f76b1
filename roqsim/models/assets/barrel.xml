<!-- An empty 200 litre steel drum. The size (0.58 x 0.88 m) and mass (18 kg) are typical ones. -->
<mujoco model="barrel">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="cylinder" group="2" contype="0" conaffinity="0" mass="0" material="paint"/>
    </default>
  </default>

  <asset>
    <material name="paint" rgba="0.13 0.35 0.7 1" specular="0.5"/>
    <material name="rib" rgba="0.09 0.25 0.54 1" specular="0.5"/>
    <material name="steel" rgba="0.75 0.77 0.8 1" specular="0.7"/>
  </asset>

  <worldbody>
    <body name="barrel">
      <geom name="barrel" type="cylinder" size="0.29 0.44" pos="0 0 0.44" mass="18" material="paint"/>
      <replicate count="4" offset="0 0 0.285">
        <geom class="visual" size="0.296 0.01" pos="0 0 0.01" material="rib"/>
      </replicate>
      <geom class="visual" size="0.03 0.004" pos="0.2 0 0.882" material="steel"/>
      <geom class="visual" size="0.016 0.004" pos="-0.22 0 0.882" material="steel"/>
    </body>
  </worldbody>
</mujoco>
