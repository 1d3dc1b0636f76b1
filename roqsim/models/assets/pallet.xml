<!-- A Euro pallet. The size (1.2 x 0.8 x 0.144 m) and mass (25 kg) are the usual ones.
     It collides as one box, so forks cannot enter it. -->
<mujoco model="pallet">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="wood"/>
    </default>
  </default>

  <asset>
    <material name="wood" rgba="0.84 0.71 0.5 1" specular="0"/>
    <material name="block" rgba="0.68 0.54 0.36 1" specular="0"/>
  </asset>

  <worldbody>
    <body name="pallet">
      <geom name="pallet" type="box" group="3" size="0.6 0.4 0.072" pos="0 0 0.072" mass="25"/>
      <!-- Runners and blocks, cross boards, deck -->
      <replicate count="3" offset="0 0.35 0">
        <geom class="visual" size="0.6 0.05 0.011" pos="0 -0.35 0.011"/>
        <replicate count="3" offset="0.5275 0 0">
          <geom class="visual" size="0.0725 0.05 0.039" pos="-0.5275 -0.35 0.061" material="block"/>
        </replicate>
      </replicate>
      <replicate count="3" offset="0.5275 0 0">
        <geom class="visual" size="0.0725 0.4 0.011" pos="-0.5275 0 0.111" material="block"/>
      </replicate>
      <replicate count="5" offset="0 0.17 0">
        <geom class="visual" size="0.6 0.06 0.011" pos="0 -0.34 0.133"/>
      </replicate>
    </body>
  </worldbody>
</mujoco>
